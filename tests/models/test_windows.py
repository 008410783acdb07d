import numpy as np
import pytest

from forewarn.data.rows import Rows
from forewarn.models import windows
from forewarn.models.base import Training


def last_window(time, values):
    column, end = np.array(values, float)[:, None], np.array([len(time) - 1])
    return windows.windows(np.array(time), column, end, length=4, step=10).ravel()


@pytest.mark.parametrize(
    ("time", "values", "wanted"),
    [
        ([0, 10, 20, 30, 40], [1, 2, 3, 4, 5], [2, 3, 4, 5]),
        ([0, 12, 19, 33, 40], [1, 2, 3, 4, 5], [2, 3, 4, 5]),
        ([0], [1], [1, 1, 1, 1]),
        ([0, 10, 30], [1, 2, 4], [1, 2, 4, 4]),
        ([0, 10, 900, 910], [1, 2, 3, 4], [3, 3, 3, 4]),
        ([0, 10, 20, 30], [1, np.nan, 3, 4], [1, 3, 3, 4]),
        ([0, 10, 20, 30], [1, 2, 3, np.nan], [1, 2, 3, np.nan]),
    ],
    ids=["even", "jitter", "start", "short gap", "long gap", "missing", "missing now"],
)
def test_a_window_follows_the_clock(time, values, wanted):
    np.testing.assert_array_equal(last_window(time, values), wanted)


def counting(rows, chunk):
    def chunks():
        for first in range(0, rows, chunk):
            time = np.arange(first, min(first + chunk, rows))
            yield Rows(10 * time, time[None].astype(float))

    flags = np.zeros((1, 1), bool)
    return Training(
        ("n",), (0,), flags, flags[0], np.zeros(1), np.ones(1), rows, 10, chunks, None, None
    )


def test_the_sample_is_bounded_even_and_the_same_in_any_chunking(monkeypatch):
    monkeypatch.setattr(windows, "MOST_CELLS", 400)
    sample = windows.sample(counting(5000, 5000), 4)[:, :, 0]
    assert (sample[:, -1] // 50).tolist() == list(range(100))
    assert (np.diff(sample[1:], axis=1) == 1).all()
    np.testing.assert_array_equal(windows.sample(counting(5000, 7), 4)[:, :, 0], sample)
