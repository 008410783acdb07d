import numpy as np

from forewarn.detection import states
from forewarn.detection.base import Timing

TIMING = Timing(on_delay=20, release=0.7, rejoin=30, longest_rejoin=100)
nan = np.nan


def judged(*scores, time=None, off=()):
    """The first letter of each row's state ("x" for no data), and where an event is open."""
    scores = np.array(scores, float)
    rows = scores.shape[1]
    condition = np.zeros(rows, np.int8)
    condition[list(off)] = states.OFF
    time = np.arange(rows) * 10 if time is None else np.array(time)
    found = states.judge(states.start(len(scores)), time, scores, condition, TIMING, 10)
    return "".join("nauox"[code] for code in found.state), "".join(".E"[int(x)] for x in found.open)


def test_an_alarm_waits_for_the_on_delay():
    assert judged([0, 9, 9, 0, 2, 2, 2, 2])[0] == "nnnnnnaa"


def test_hysteresis_holds_a_hovering_score_but_not_a_collapsed_one():
    assert judged([2, 2, 2, 0.8, 0.6, 0.8])[0] == "nnaann"
    assert judged([9, 9, 9, 0.8])[0] == "nnan"


def test_only_the_statistic_that_alarmed_holds_the_alarm():
    assert judged([2, 2, 2, 0], [0.9, 0.9, 0.9, 0.9])[0] == "nnan"


def test_an_event_closes_after_a_quiet_time_and_spans_a_shorter_one():
    assert judged([2, 2, 2, 0, 0, 0, 0, 0])[1] == "..EEEE.."
    assert judged([2, 2, 2, 0, 2, 2, 2, 2])[1] == "..EEEEEE"


def test_a_fault_just_under_its_limit_keeps_its_event_open():
    assert judged([1.1] * 3 + [0.5] * 20)[1] == ".." + "E" * 21


def test_an_alarm_on_another_tag_is_another_event():
    assert judged([2, 2, 2, 0, 0, 0, 0], [0, 0, 0, 0, 2, 2, 2, 2][1:]) == ("nnaaaaa", "..EEEEE")
    assert judged([2, 2, 2, 0, 0, 0, 0, 0], [0, 0, 0, 0, 2, 2, 2, 2]) == ("nnannnaa", "..EEEE.E")


def test_an_open_event_survives_gaps_missing_data_and_stops():
    assert judged([2, 2, 2, 2], time=[0, 10, 20, 9000]) == ("nnaa", "..EE")
    assert judged([2, 2, 2, *[nan] * 6, 2]) == ("nnaxxxxxxa", "..EEEEEEEE")
    assert judged([2, 2, 2, *[nan] * 6, 2], off=range(3, 9)) == ("nnaooooooa", "..EEEEEEEE")


def test_a_missing_statistic_is_never_normal_and_hides_no_alarm():
    assert judged([0, 2, 2, 2], [nan] * 4)[0] == "xxxa"


def test_a_marginal_fault_that_came_back_once_is_waited_for():
    def events(score):
        _, opened = judged(([score] * 5 + [0.1] * 10) * 4)
        return len(opened.replace(".", " ").split())

    assert (events(1.2), events(5)) == (2, 4)


def test_with_no_on_delay_a_run_down_holds_no_alarm_back():
    condition = np.full(2, states.IN_TRANSIT, np.int8)
    scores, timing = np.array([[0.5, 2.0]]), Timing(0, 1.0, 30, 100)
    found = states.judge(states.start(1), np.arange(2) * 10, scores, condition, timing, 10)
    assert found.state.tolist() == [states.UNFAMILIAR, states.ALARM]
