"""From scores to states and events. A row is 10 long, and the on-delay 20."""

import numpy as np

from forewarn.detection import ledger, operating_state
from forewarn.detection.dead_sensors import NO_TURNS
from forewarn.detection.recent_chart import STEP
from forewarn.detection.rule import Assessment
from forewarn.detection.sigma import SigmaRule
from forewarn.detection.states import UNFAMILIAR
from forewarn.detection.tracking import Evidence, Tracker

nan = np.nan


def judged(*scores, time=None, operating=(), width=1.0, strange=False, weak_wait=0):
    """The first letter of each row's state ("x" for no data), and where an event is open."""
    scores = np.array(scores, float)
    count, rows = scores.shape
    tracker = Tracker.beside(SigmaRule(np.ones(count), np.zeros(count)), count, count, 10)
    rules = {"on_delay": 20, "release": 0.7, "collapse": 0.25, "least_wait": 30, "aged_wait": 0}
    for name, value in (rules | {"weak_wait": weak_wait, "quick": 1, "leeway": 0.3}).items():
        tracker.rules[name] = value
    codes = np.zeros(rows, np.int8)
    codes[3 : 3 + len(operating)] = operating
    time = np.arange(1, rows + 1) * 10 if time is None else np.array(time)
    widths = np.broadcast_to(width, scores.shape).astype(float, order="C")
    charted = Assessment(scores, scores, scores, widths), np.empty(0, STEP), NO_TURNS
    found = Evidence(
        time,
        codes,
        np.full(rows, UNFAMILIAR * strange, np.int8),
        np.zeros(rows),
        scores * widths,
        *charted,
    )
    verdicts, open_events = tracker.step(tracker.start(), found), np.zeros(rows, int)
    for row, kind in verdicts.changes[["row", "kind"]].tolist():
        open_events[row:] += 1 if kind == ledger.OPENED else -1
    return "".join("nauox"[code] for code in verdicts.state), "".join(".E"[n] for n in open_events)


def test_an_alarm_waits_for_the_on_delay():
    assert judged([0, 9, 9, 0, 2, 2, 2, 2])[0] == "nnnnnnaa"


def test_the_deadband_holds_a_hovering_score_but_not_a_collapsed_one():
    assert judged([2, 2, 2, 0.8, 0.6, 0.8])[0] == "nnaann"
    assert judged([9, 9, 9, 9, 0.8])[0] == "nnaan"


def test_a_spike_amid_a_weak_fault_does_not_end_its_alarm():
    assert judged([1.1, 1.1, 1.1, 50, 0.8, 0.8])[0] == "nnaaaa"


def test_only_the_statistic_that_alarmed_holds_the_alarm():
    assert judged([2, 2, 2, 0], [0.9, 0.9, 0.9, 0.9])[0] == "nnan"


def test_an_event_closes_after_its_off_delay_and_spans_a_shorter_quiet():
    assert judged([2, 2, 2, 0, 0, 0, 0, 0])[1] == "..EEEE.."
    assert judged([2, 2, 2, 0, 2, 2, 2, 2])[1] == "..EEEEEE"


def test_a_weak_fault_is_waited_for_and_a_strong_one_is_not():
    def events(score):
        _, opened = judged(([score] * 5 + [0.1] * 10) * 4, weak_wait=300)
        return len(opened.replace(".", " ").split())

    assert (events(1.2), events(5)) == (1, 4)


def test_an_open_event_survives_gaps_missing_data_and_stops():
    assert judged([2, 2, 2, 2], time=[10, 20, 30, 9000]) == ("nnaa", "..EE")
    assert judged([2, 2, 2, *[nan] * 6, 2]) == ("nnaxxxxxxa", "..EEEEEEEE")
    stop = [operating_state.STOPPING, *[operating_state.OFF] * 4, operating_state.WARMING]
    assert judged([2, 2, 2, *[nan] * 6, 2], operating=stop) == ("nnaaoooooa", "..EEEEEEEE")


def test_an_event_stays_open_while_a_wide_interval_hides_its_fault():
    scores, width = [2, 2, 2, *[0.2] * 6], [1, 1, 1, *[10] * 6]
    assert judged(scores, width=width, strange=True) == ("nnauuuuuu", "..EEEEEEE")


def test_a_missing_statistic_is_never_normal_and_hides_no_alarm():
    assert judged([0, 2, 2, 2], [nan] * 4)[0] == "xxxa"


def test_no_alarm_is_raised_in_a_run_down():
    assert judged([0, 0, 0, 9, 9, 9, 9], operating=[operating_state.STOPPING] * 4)[0] == "nnnuuuu"
