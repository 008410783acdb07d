import re
from types import SimpleNamespace

import numpy as np
import pytest

from forewarn.arrays import DAY
from forewarn.data.spans import Span
from forewarn.detection.events import Event, Update
from forewarn.detection.states import ALARM, NO_DATA, NORMAL, OFF, UNFAMILIAR
from forewarn.errors import DataError, OptionError
from forewarn.study.metrics import Marker, rmse
from forewarn.study.pictures import histogram
from forewarn.study.split import Split

CODES = {".": NORMAL, "A": ALARM, "u": UNFAMILIAR, "o": OFF, "-": NO_DATA}


def verdicts(states, actual, expected, size):
    """Chunks of `size` daily rows."""
    state = np.array([CODES[letter] for letter in states], np.int8)
    for first in range(0, len(states), size):
        rows = slice(first, first + size)
        yield SimpleNamespace(
            time=np.arange(len(states))[rows] * DAY,
            state=state[rows],
            actual=np.array(actual, float)[:, rows],
            expected=np.array(expected, float)[:, rows],
        )


def days(first, last):
    return Span(first * DAY, last * DAY)


def opening(day, **more):
    return Update("opened", day * DAY, Event(str(day), day * DAY, None, "outlet", 1, 2, **more))


def marks(states, split, size=100, errors=None, more=()):
    """An event opens with each alarm, and `more` are further updates."""
    marker, zeros = Marker(split, DAY), [[0] * len(states)]
    updates = [*(opening(alarm.start()) for alarm in re.finditer("A+", states)), *more]
    for chunk in verdicts(states, [errors] if errors else zeros, zeros, size):
        marker.add(chunk, [update for update in updates if update.time in chunk.time])
    return marker.marks()


def test_an_event_under_another_counts_and_a_dead_sensor_does_not():
    split = Split([], [], [days(0, 9)], [])
    more = opening(4), opening(8, dead_tags=("flow",))
    assert marks("..AAAA....", split, more=more).false_events_per_month == 2 / 10 * 30


@pytest.mark.parametrize("size", [1, 3, 100])
def test_marks_match_a_hand_worked_case(size):
    split = Split([days(0, 3)], [days(4, 5)], [days(6, 15)], [days(16, 21)])
    errors = [1, -1, 1, -1, 3, 4, *[2] * 8, np.nan, np.nan, *[9] * 6]
    found = marks("...A" + ".A" + "A.AA.uA.-o" + "..AA-A", split, size, errors)
    assert (found.train_acc, found.validation_acc) == (0.75, 0.5)
    assert (found.acc_nor, found.acc_abn) == (4 / 8, 3 / 6)
    assert (found.unfamiliar, found.no_data) == (1 / 9, 1 / 9)
    # The first alarm of the test rows goes on with an event that opened before them.
    assert found.false_events_per_month == 2 / 8 * 30
    assert found.delay_seconds == 2 * 86_400
    errors = found.train_rmse, found.validation_rmse, found.test_rmse
    assert errors == pytest.approx((1, 12.5**0.5, 2))


def test_the_delay_is_the_median_faults_and_a_later_alarm_does_not_count():
    def delay(states):
        faults = [days(1, 3), days(5, 7), days(9, 11)]
        return marks(states, Split([], [], [], faults)).delay_seconds / 86_400

    assert delay(".A....A....A") == 1
    assert delay(".A..A...A...A") == np.inf


def test_rows_without_data_earn_no_credit():
    found = marks("------", Split([], [], [days(0, 2)], [days(3, 5)]))
    assert np.isnan(found.acc_nor)
    assert found.acc_abn == 0


def test_the_rmse_of_several_targets_is_in_their_standard_deviations():
    actual = np.array([[1e9 - 2, 1e9 + 2], [0, 200]])
    chunks = verdicts("..", actual, actual + [[1], [50]], 1)  # noqa: RUF005
    assert rmse(chunks, [days(0, 1)]) == pytest.approx(0.5)


def test_the_split_keeps_time_order_and_steps_round_faults():
    row = np.arange(250)
    faulty = (row >= 100) & (row < 150)
    assert Split.in_time_order(10 * row, ~faulty, faulty) == Split(
        [Span(0, 990), Span(1500, 1690)], [Span(1700, 2090)], [Span(2100, 2490)], [Span(1000, 1490)]
    )


@pytest.mark.parametrize(
    "shares", [(60, 40), (60, 0, 40), (1, 1, "x"), (1e9, 1, 1), (1, 1, np.nan)]
)
def test_a_wrong_split_is_refused(shares):
    with pytest.raises(OptionError, match="split"):
        Split.in_time_order(np.arange(200), np.ones(200, bool), np.zeros(200, bool), shares)


def test_too_few_healthy_rows_are_refused():
    with pytest.raises(DataError, match="there are 50"):
        Split.in_time_order(np.arange(50), np.ones(50, bool), np.zeros(50, bool))


def test_a_spike_does_not_squeeze_the_histogram():
    values = np.append(np.random.default_rng(0).normal(size=5000), [1e9, np.nan])
    drawn = histogram({"healthy": values, "faulty": np.array([np.nan])}, limit=3)
    assert list(drawn["bars"]) == ["healthy"]
    assert [text for _, text in drawn["ticks"]] == ["-3.5", "0", "3.5"]
    assert 25 < np.argmax(drawn["bars"]["healthy"]) < 35
