import numpy as np
import pytest
from scipy.stats import median_abs_deviation

import forewarn
from forewarn.arrays import MINUTE
from forewarn.data.rows import Rows
from forewarn.signals.correlation import effective_size
from forewarn.signals.filters import WINDOWS, Filter


def test_hand_worked_window():
    # Median 3, deviations 2 1 0 1 x, so the MAD is 1 and the limit 3 + 3 x 1.4826 = 7.4478.
    assert forewarn.hampel([1, 2, 3, 4, 7.44], window=5)[-1] == 7.44
    assert forewarn.hampel([1, 2, 3, 4, 7.45], window=5)[-1] == 3


@pytest.mark.parametrize("window", [5, 6, 21])
def test_agrees_with_scipy(window):
    random = np.random.default_rng(window)
    values = random.standard_t(2, 600)
    values[random.random(600) < 0.05] = np.nan
    wanted = values.copy()
    for row, value in enumerate(values):
        part = values[max(row - window + 1, 0) : row + 1]
        part = part[~np.isnan(part)]
        if len(part) >= 5 and abs(value - np.median(part)) > 3 * 1.4826 * median_abs_deviation(
            part
        ):
            wanted[row] = np.median(part)
    np.testing.assert_array_equal(forewarn.hampel(values, window), wanted)


def test_a_spike_on_a_flat_signal_goes_and_a_step_comes_through():
    values = np.r_[np.zeros(40), 9, np.zeros(40), np.full(40, 5.0)]
    cleaned = forewarn.hampel(values)
    assert not cleaned[:81].any()
    assert (cleaned[82:] == 5).all()


def test_a_quantised_signal_keeps_its_changes():
    values = np.random.default_rng(0).normal(0, 0.35, 3000).round()
    assert (forewarn.hampel(values) == values)[200:].all()


def test_tables_short_series_and_the_input_is_left_alone():
    table = np.random.default_rng(1).standard_t(1, (50, 3))
    before = table.copy()
    np.testing.assert_array_equal(forewarn.hampel(table)[:, 1], forewarn.hampel(table[:, 1]))
    np.testing.assert_array_equal(table, before)
    assert forewarn.hampel([]).shape == (0,)
    assert forewarn.hampel([1, 99]).tolist() == [1, 99]


@pytest.mark.parametrize(
    ("values", "options"),
    [([1], {"window": 0}), ([1], {"window": 2.5}), ([1], {"threshold": -1}), (["a"], {}), (1, {})],
)
def test_bad_arguments(values, options):
    with pytest.raises(forewarn.ForewarnError):
        forewarn.hampel(values, **options)


def filtered(name, values, edges=(), time=None):
    time = np.arange(values.shape[1]) * MINUTE if time is None else time
    stage = Filter.fit(name, values, MINUTE)
    memory = stage.start()
    parts = zip(np.split(time, edges), np.split(values, edges, axis=1), strict=True)
    return np.hstack([stage.step(memory, Rows(stamps, part.copy())) for stamps, part in parts])


@pytest.mark.parametrize("name", WINDOWS)
def test_any_chunking_filters_alike(name):
    random = np.random.default_rng(2)
    values = random.standard_t(1.5, (3, 900)).round(1)
    values[random.random(values.shape) < 0.01] = np.nan
    time = np.cumsum(random.choice([1, 1, 1, 1, 1, 1, 40], 900)) * MINUTE
    edges = np.unique(random.integers(1, 900, 300))
    np.testing.assert_array_equal(
        filtered(name, values, edges, time), filtered(name, values, (), time)
    )


def test_the_moving_average_is_of_twenty_rows():
    assert filtered("moving-average", np.arange(30.0)[None])[0, [0, 3, 29]].tolist() == [
        0,
        1.5,
        19.5,
    ]


def test_the_spike_filter_spares_a_move_of_several_tags():
    values = np.random.default_rng(3).normal(size=(3, 400))
    values[0, 100] += 50
    values[:2, 300:] += 50
    cleaned = filtered("spike", values)
    assert abs(cleaned[0, 100]) < 4
    np.testing.assert_array_equal(cleaned[:, 102:], values[:, 102:])


def test_effective_size_of_a_first_order_process():
    from scipy.signal import lfilter

    series = lfilter([1], [1, -0.9], np.random.default_rng(4).normal(size=100_000))
    assert effective_size(series) == pytest.approx(100_000 * (1 - 0.9) / (1 + 0.9), rel=0.15)
