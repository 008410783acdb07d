import numpy as np
import polars as pl
import pytest

from forewarn.arrays import DAY, MINUTE
from forewarn.report.envelope import Envelope
from forewarn.report.figures import Figure


def gathered(time, values, capacity, size):
    envelope = Envelope(MINUTE, capacity)
    for start in range(0, len(time), size):
        envelope.add(time[start : start + size], values[:, start : start + size])
    return envelope.slots()


@pytest.mark.parametrize("seed", range(6))
def test_slots_equal_a_group_by_in_any_chunking(seed):
    random = np.random.default_rng(seed)
    time = np.cumsum(random.choice([1, 1, 1, 2, 500], 3000)) * MINUTE
    values = random.normal(size=(2, 3000))
    values[0, random.random(3000) < 0.4] = np.nan
    values[0, 1000:1400] = np.nan
    whole = gathered(time, values, 100, 3000)
    slots = gathered(time, values, 100, int(random.integers(1, 400)))
    assert 25 <= len(slots.first) <= 100
    np.testing.assert_array_equal(slots.first, whole.first)
    frame = pl.DataFrame({"slot": slots.first.searchsorted(time, "right"), "value": values[0]})
    groups = frame.fill_nan(None).group_by("slot", maintain_order=True)
    for ours, theirs in (slots.low, groups.min()), (slots.high, groups.max()):
        np.testing.assert_array_equal(ours[0], theirs["value"].to_numpy())
    np.testing.assert_allclose(slots.mean[0], groups.mean()["value"].to_numpy())


def test_one_spike_and_one_gap_survive():
    time = np.arange(200_000) * MINUTE
    time[150_000:] += 3 * DAY
    values = np.zeros((1, 200_000))
    values[0, 77_777], values[0, 5] = 9, np.inf
    slots = gathered(time, values, 300, 7000)
    assert slots.high.max() == 9
    assert slots.first[slots.after_gap].tolist() == [time[150_000]]


def test_a_short_record_stays_exact_beside_a_stamp_from_1970():
    time = np.append(0, 20_000 * DAY + np.arange(50) * MINUTE)
    values = np.arange(51.0)[None]
    np.testing.assert_array_equal(gathered(time, values, 300, 7).mean, values)


def test_a_gap_splits_a_band_and_a_missing_value_is_null():
    time = np.array([0, 1, 2, 50, 51, 52]) * MINUTE
    slots = gathered(time, np.array([[0, 1, 1, 1, 1, 0], [1, np.nan, 3, 4, 5, 6]]), 300, 6)
    figure = Figure(slots, None, row_step=MINUTE)
    figure.shade_states({"alarm": 0})
    assert figure.json()["bands"] == {"alarm": [[2, 3], [51, 52]]}
    assert figure.line(1, "x", "actual")["mean"] == [1, None, 3, 4, 5, 6]
