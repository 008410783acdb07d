import numpy as np
import pytest
from scipy.signal import lfilter

from forewarn.arrays import MINUTE
from forewarn.detection import states
from forewarn.detection.base import Calibration
from forewarn.detection.evidence import EvidenceRule
from forewarn.detection.sigma import SigmaRule
from forewarn.models.base import Prediction, Statistic

RESIDUAL = Statistic("residual", 0)
MONTH_OF_ROWS = 30 * 1440


def replayed(series):
    return np.arange(len(series)) * MINUTE, Prediction(series[None], series[None])


def fitted(kind, series, rate=0.5, statistic=RESIDUAL):
    return kind.fit(
        Calibration((statistic,), lambda: iter([replayed(series)]), len(series), MINUTE, rate)
    )


def events(rule, series):
    time, prediction = replayed(series)
    scores = rule.step(rule.start(), time, prediction).scores
    condition = np.zeros(len(time), np.int8)
    found = states.judge(states.start(1), time, scores, condition, rule.timing, MINUTE)
    return int((np.diff(found.open * 1, prepend=0) == 1).sum())


def test_three_sigma_by_hand():
    rule = fitted(SigmaRule, np.array([-2.0, 2.0] * 50))
    assert rule.step({}, *replayed(np.array([3.0, -9.0]))).scores.tolist() == [[0.5, 1.5]]


def test_a_models_own_limit_stands():
    rule = fitted(SigmaRule, np.ones(100), statistic=Statistic("T2", None, False, 9.21))
    assert rule.limits.tolist() == [9.21]


def test_a_fading_average_matches_scipy():
    series = np.random.default_rng(0).normal(size=3000)
    rule = fitted(EvidenceRule, series)
    rule.shown[:] = 2
    keep = np.exp(-1 / 16)
    wanted = lfilter([1], [1, -keep], series) / lfilter([1], [1, -keep], np.ones(3000))
    np.testing.assert_allclose(rule.step(rule.start(), *replayed(series)).average[0], wanted)


def test_the_accepted_rate_of_false_events_is_kept_and_matters():
    random = np.random.default_rng(1)
    series = lfilter([1], [1, -0.97], random.normal(size=13 * MONTH_OF_ROWS))
    healthy, year = series[:MONTH_OF_ROWS], series[MONTH_OF_ROWS:]
    strict, lax = (fitted(EvidenceRule, healthy, rate) for rate in (0.5, 30))
    assert events(strict, year) <= 6
    assert 12 < events(lax, year) <= 360
    assert lax.reach(0).shift < 0.8 * strict.reach(0).shift


def test_a_one_sided_statistic_alarms_only_when_it_rises():
    series = np.random.default_rng(2).chisquare(20, 4000)
    rule = fitted(EvidenceRule, series[:2000], statistic=Statistic("T2", None, False))
    assert [events(rule, series[2000:] + shift) for shift in (-15, 0, 15)] == [0, 0, 1]


def test_evidence_finds_a_shift_that_three_sigma_cannot():
    series = np.random.default_rng(3).normal(size=2 * MONTH_OF_ROWS)
    rule = fitted(EvidenceRule, series[:MONTH_OF_ROWS])
    assert rule.reach(0).shift == pytest.approx(0.4, abs=0.2)
    assert events(rule, series[MONTH_OF_ROWS:] + 0.6) == 1
