import numpy as np
import pandas as pd
import pytest

from forewarn.data.alignment import MOST_ROWS, Aligner
from forewarn.data.resampling import Resampler
from forewarn.data.rows import Rows

NAN = np.nan


def push(aligner, memory, readings, until):
    tag, stamp, value = np.array(readings, float).reshape(-1, 3).T
    return aligner.push(memory, tag.astype(int), stamp.astype(int), value, until)


def test_a_reading_is_held_up_to_the_longest_gap_and_never_across_a_bad_one():
    aligner = Aligner(tags=2, step=10, longest_gap=25)
    readings = [(0, 3, 1.0), (1, 10, 5.0), (1, 21, NAN), (1, 41, 6.0)]
    _, rows = push(aligner, aligner.start(), readings, until=59)
    assert rows.time.tolist() == [10, 20, 30, 40, 50]
    np.testing.assert_array_equal(rows.values, [[1, 1, NAN, NAN, NAN], [5, 5, NAN, NAN, 6]])
    assert rows.held.tolist() == [[False, True, False, False, False]] * 2


def test_late_repeated_and_out_of_order_readings_are_counted():
    aligner = Aligner(tags=1, step=10)
    memory, rows = push(aligner, aligner.start(), [(0, 5, 1), (0, 5, 2)], until=10)
    assert rows.values.tolist() == [[2]]
    memory, rows = push(aligner, memory, [(0, 8, 3), (0, 4, 9)], until=30)
    assert rows.values.tolist() == [[3, 3]]
    assert rows.held.tolist() == [[False, True]]
    assert (memory["repeated"], memory["late"], memory["out_of_order"]) == (1, 1, 1)


def test_a_long_silence_comes_in_bounded_pieces():
    aligner = Aligner(tags=1, step=1)
    memory, rows = push(aligner, aligner.start(), [(0, 0, 1)], until=10**15)
    assert len(rows) == MOST_ROWS
    assert push(aligner, memory, [], until=10**15)[1].time[0] == MOST_ROWS


@pytest.mark.parametrize("seed", range(10))
def test_any_chunking_agrees_with_a_pandas_asof_join(seed):
    rng = np.random.default_rng(seed)
    stamp = np.sort(rng.choice(3000, 200, replace=False))
    tag, value = rng.integers(3, size=200), rng.normal(size=200)
    value[rng.random(200) < 0.1] = NAN
    aligner = Aligner(tags=3, step=20, longest_gap=70)
    memory, emitted = aligner.start(), []
    for piece in np.split(np.arange(200), np.unique(rng.integers(1, 200, 30))):
        mixed = rng.permutation(piece)
        memory, rows = aligner.push(
            memory, tag[mixed], stamp[mixed], value[mixed], stamp[piece[-1]]
        )
        emitted.append(rows)
    grid = pd.DataFrame({"stamp": np.hstack([rows.time for rows in emitted])})
    assert grid.stamp.tolist() == [t for t in range(0, stamp[-1] + 1, 20) if t >= stamp[0]]
    for index, got in enumerate(np.hstack([rows.values for rows in emitted])):
        readings = pd.DataFrame({"stamp": stamp, "value": value})[tag == index]
        np.testing.assert_array_equal(got, pd.merge_asof(grid, readings, tolerance=70).value)


@pytest.mark.parametrize("size", [1, 7, 500])
def test_resampling_agrees_with_pandas(size):
    rng = np.random.default_rng(size)
    time = np.sort(rng.choice(2000, 300, replace=False)) * 10**6
    values = rng.normal(size=(2, 300))
    values[0, rng.random(300) < 0.5] = NAN
    chunks = [Rows(time[i : i + size], values[:, i : i + size]) for i in range(0, 300, size)]
    got = list(Resampler(2, 15 * 10**6).over(chunks))
    frame = pd.DataFrame(values.T, index=pd.to_datetime(time, unit="us"))
    expected = frame.resample("15s", closed="right", label="right").mean().dropna(subset=[1])
    assert np.hstack([r.time for r in got]).tolist() == expected.index.as_unit("us").asi8.tolist()
    np.testing.assert_allclose(np.hstack([r.values for r in got]), expected.T)
