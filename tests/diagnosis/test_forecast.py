import numpy as np
import pytest

from forewarn.diagnosis.forecast import forecast

STEPS = np.arange(90.0)


def noisy(values, seed=0, size=0.05):
    return values + np.random.default_rng(seed).normal(0, size, len(values))


@pytest.mark.parametrize("side", [1, -1])
def test_a_straight_ramp_reaches_its_limit_on_time(side):
    trend = forecast(side * noisy(0.05 * np.maximum(STEPS - 29, 0)), limit=5)
    early, middle, late = trend.reached
    assert early < 40 < late
    assert middle == pytest.approx(40, rel=0.1)
    assert (trend.level, trend.slope) == pytest.approx((3 * side, 0.05 * side), rel=0.1)


def test_wear_that_speeds_up_arrives_before_its_tangent():
    trend = forecast(noisy(0.1 * np.expm1(STEPS / 25)), limit=0.1 * np.expm1(129 / 25))
    assert trend.reached[1] == pytest.approx(40, rel=0.2)  # the tangent takes 99 steps


@pytest.mark.parametrize(
    "shape",
    [0 * STEPS + 2, 2.0 * (STEPS > 40), np.clip(STEPS - 10, 0, 25) / 10, 4 - STEPS / 30],
    ids=["constant", "step", "ended ramp", "recovering"],
)
def test_no_forecast_without_growth(shape):
    assert sum(forecast(noisy(shape, seed), limit=5) is not None for seed in range(10)) <= 1


def test_a_rising_load_is_not_taken_for_wear():
    load = STEPS / 30 - 2 + 0.5 * np.sin(STEPS / 3)
    history = noisy((STEPS > 30) * (1.5 + load), size=0.02)
    assert forecast(history, 5, load) is None
    load = np.sin(STEPS / 3)
    trend = forecast(noisy(0.03 * STEPS * (1 + 0.4 * load)), 4, load)
    assert trend.reached[1] == pytest.approx(44, rel=0.1)


def test_gaps_keep_the_clock():
    history = noisy(0.04 * STEPS)
    history[30:60] = np.nan
    assert forecast(history, limit=5).reached[1] == pytest.approx(36, rel=0.15)


def test_a_passed_limit_has_no_time_and_a_short_history_no_trend():
    assert forecast(noisy(0.04 * STEPS), limit=2).reached is None
    assert forecast(STEPS[:11], limit=20) is None
