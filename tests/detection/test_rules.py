"""The two rules and the recent chart, on series whose behaviour is known."""

import numpy as np
import pytest
from scipy.signal import lfilter

from forewarn.arrays import HOUR, MINUTE
from forewarn.detection import limits
from forewarn.detection.baseline_chart import STEADY, BaselineChart
from forewarn.detection.recent_chart import RecentChart
from forewarn.detection.rule import Calibration, Interval
from forewarn.detection.sigma import SigmaRule
from forewarn.models.base import Prediction, Statistic

RESIDUAL = Statistic("residual", 0)
MONTH_OF_ROWS = 30 * 1440
NONE = np.array([np.inf])


def stamps(series, step=MINUTE):
    return np.arange(1, len(series) + 1) * step


def calibration(series, rate=0.5, statistic=RESIDUAL, user_limit=np.inf, step=MINUTE):
    def replay():
        yield stamps(series, step), Prediction(series[None], series[None])

    return Calibration((statistic,), replay, len(series), step, rate, NONE, np.array([user_limit]))


def assessed(rule, series, leverage=1.0, variance=0.0, time=None):
    interval = Interval(np.full(len(series), leverage), np.full((1, len(series)), variance))
    return rule.step(rule.start(), stamps(series) if time is None else time, series[None], interval)


def noise(rows, seed=0, memory=0.0):
    white = np.random.default_rng(seed).normal(size=rows)
    return lfilter([np.sqrt(1 - memory**2)], [1, -memory], white)


def test_three_sigma_by_hand():
    rule = SigmaRule.fit(calibration(np.array([-2.0, 2.0] * 50)))
    assert assessed(rule, np.array([3.0, -9.0])).scores.tolist() == [[0.5, 1.5]]


def test_a_models_own_limit_stands():
    rule = SigmaRule.fit(calibration(np.ones(100), statistic=Statistic("T2", None, False, 9.21)))
    assert rule.limits.tolist() == [9.21]


def test_the_plotted_average_matches_scipy():
    series = noise(3000)
    rule = BaselineChart.fit(calibration(series))
    keep = np.exp(-1 / rule.rules["scales"][0, STEADY])
    wanted, _ = lfilter([1 - keep], [1, -keep], series, zi=keep * series[:1])
    np.testing.assert_allclose(assessed(rule, series).average[0], wanted)


def test_the_spread_of_an_ewma_of_white_noise_is_the_textbooks():
    """sqrt(lambda / (2 - lambda)), as in Montgomery's Statistical Quality Control."""
    scales = np.array([1.0, 4, 16, 64, 24])
    gains = np.append(1, -np.expm1(-1 / scales[1:-1]))
    found = limits.measure(calibration(noise(MONTH_OF_ROWS)), scales)
    assert found.averages[0] == pytest.approx(np.sqrt(gains / (2 - gains)), rel=0.08)
    assert found.moving_range[0] == pytest.approx(2 / np.sqrt(np.pi), rel=0.05)


def test_leverage_multiplies_the_variance_of_a_limit_and_the_rest_adds_to_it():
    series = noise(3000)
    rule = BaselineChart.fit(calibration(series))
    plain = assessed(rule, series).limit[0, -1]
    assert assessed(rule, series, 4.0, 0.25).limit[0, -1] == pytest.approx(np.hypot(2 * plain, 1.5))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("memory", [0.0, 0.97])
def test_a_few_wild_rows_hardly_move_a_limit(seed, memory):
    series = noise(20_000, seed, memory)
    spoilt = series.copy()
    for first in (3000, 11_000):
        spoilt[first : first + 50] += 1e4
    plain, robust = (
        BaselineChart.fit(calibration(each)).reach(0).shift for each in (series, spoilt)
    )
    assert robust == pytest.approx(plain, rel=0.3)


def test_more_healthy_rows_do_not_ruin_the_limits():
    series = noise(4 * MONTH_OF_ROWS, memory=0.97)
    day, fortnight, months = (
        BaselineChart.fit(calibration(series[:rows])).reach(0).shift
        for rows in (1440, 20_000, None)
    )
    assert day > months
    assert months < 1.4 * fortnight


def test_the_accepted_rate_of_false_events_is_kept_and_matters():
    series = noise(13 * MONTH_OF_ROWS, 1, 0.97)
    healthy, year = series[:MONTH_OF_ROWS], series[MONTH_OF_ROWS:]
    strict, lax = (BaselineChart.fit(calibration(healthy, rate)) for rate in (0.5, 30))
    crossings = [
        (np.diff(np.flatnonzero(assessed(rule, year).scores > 1), prepend=-999) > 480).sum()
        for rule in (strict, lax)
    ]
    assert crossings[0] <= 6 < crossings[1] <= 360
    assert lax.reach(0).shift < 0.8 * strict.reach(0).shift


def test_a_one_sided_statistic_is_over_its_limit_only_when_it_rises():
    series = np.random.default_rng(2).chisquare(20, 4000)
    rule = BaselineChart.fit(calibration(series[:2000], statistic=Statistic("T2", None, False)))
    over = [(assessed(rule, series[2000:] + shift).scores > 1).mean() for shift in (-15, 0, 15)]
    assert over == pytest.approx([0, 0, 1], abs=0.02)


def test_an_ewma_finds_a_shift_that_three_sigma_cannot():
    series = noise(2 * MONTH_OF_ROWS, 3)
    rule = BaselineChart.fit(calibration(series[:MONTH_OF_ROWS]))
    assert rule.reach(0).shift < 0.4
    assert (assessed(rule, series[MONTH_OF_ROWS:] + 0.6).scores[0, 500:] > 1).all()


@pytest.mark.parametrize("kind", [BaselineChart, SigmaRule])
def test_the_users_limit_holds_however_wide_the_healthy_rows_wander(kind):
    rule = kind.fit(calibration(10 * noise(5000, memory=0.999), user_limit=4))
    assert (assessed(rule, np.full(10, 4.5)).scores > 1).all()


def test_evidence_fades_across_a_gap_by_the_time_that_passed():
    rule, series = BaselineChart.fit(calibration(noise(20_000))), np.full(2001, 0.5)
    time = stamps(series)
    scores = [
        assessed(rule, series, time=np.append(time[:-1], time[-1] + gap)).scores[0, -1]
        for gap in (0, 8 * HOUR, 99 * HOUR)
    ]
    assert scores == pytest.approx([scores[0], scores[0] / np.e, 0], abs=0.1)


@pytest.fixture(scope="module")
def seasonal():
    """A year of hourly residuals with the weather in them, and a recent chart for them."""
    series = 10 * np.sin(np.arange(8760) * 2 * np.pi / 8760) + noise(8760, memory=0.7)
    found = calibration(series, step=HOUR)
    chart = RecentChart.beside(BaselineChart.fit(found), limits.sigmas(found), np.array([20.0]))

    def steps(added):
        values, width = (series + added)[None], np.ones((1, len(series)))
        return chart.step(chart.start(), stamps(series, HOUR), values, values, width)

    return steps


def test_the_recent_chart_follows_the_seasons(seasonal):
    assert not len(seasonal(0))


@pytest.mark.parametrize("row", [2000, 4000, 6500])
@pytest.mark.parametrize("size", [-9, 9])
def test_the_recent_chart_finds_a_step_in_any_season_and_then_the_next(seasonal, row, size):
    rows = np.arange(8760)
    steps = seasonal(size * (rows >= row) + size * (rows >= row + 500))
    assert steps["row"] - [row, row + 500] == pytest.approx([15, 15], abs=15)
    assert steps["size"] == pytest.approx([size, size], abs=3)
