import numpy as np
import pytest
from scipy import stats

from forewarn.errors import OptionError
from forewarn.signals import selection
from forewarn.signals.selection import SELECTIONS, gains, select

RANKINGS = [name for name in SELECTIONS if name != "none"]


def graded(rows=2000, tags=13):
    """Tag 0 is the target; each later tag follows it less closely than the one before."""
    rng = np.random.default_rng(0)
    noise = np.linspace(0, 2, tags)[:, None] * rng.normal(size=(tags, rows))
    return rng.normal(size=rows) + noise


def everything(sample):
    return np.ones(len(sample), bool)


def test_hig_matches_a_hand_worked_case():
    # Eight rows give two bins, the low four and the high four.
    sample = np.array(
        [
            [0, 0, 0, 0, 1, 1, 1, 1],
            [5, 5, 5, 5, 3, 3, 3, 3],  # the target mirrored: |cos| 1, H 0
            [0, 0, 0, 1, 1, 1, 1, 0],  # agrees in 6 of 8: cos 0.5, H = H(1/4, 3/4) = 0.811278
            [0, 1, 0, 1, 0, 1, 0, 1],  # independent: cos 0, H 1 bit, which is the maximum
        ],
        float,
    )
    others = np.array([False, True, True, True])
    assert gains("cosine", sample, 0, others)[1:] == pytest.approx([1, 0.5, 0])
    assert gains("entropy", sample, 0, others)[1:] == pytest.approx([1, 0.188722, 0], abs=1e-6)
    assert gains("hig", sample, 0, others)[1:] == pytest.approx([1, 0.344361, 0], abs=1e-6)


def test_entropy_is_that_of_the_target_given_the_tag():
    target = np.repeat([0.0, 1.0], 4)
    assert selection.conditional_entropy(target, np.zeros(8)) == pytest.approx(1)
    assert selection.conditional_entropy(np.zeros(8), target) == pytest.approx(0)


def test_spearman_agrees_with_scipy_on_tied_values():
    a, b = graded(tags=2).round()
    assert selection.spearman(a, -b) == pytest.approx(stats.spearmanr(a, b).statistic)


@pytest.mark.parametrize("name", RANKINGS)
def test_keep_counts_the_target(name):
    sample = graded()
    assert np.flatnonzero(select(name, sample, 0, everything(sample), 4)).tolist() == [1, 2, 3]
    assert select(name, sample, 0, everything(sample), 99).sum() == 12


@pytest.mark.parametrize("name", RANKINGS)
def test_units_do_not_change_the_gains(name):
    sample = graded()
    converted = sample * np.linspace(-9, 5, 13)[:, None] + 273.15
    others = np.arange(13) > 0
    np.testing.assert_allclose(gains(name, converted, 0, others), gains(name, sample, 0, others))


@pytest.mark.parametrize("name", RANKINGS)
def test_flat_missing_and_barred_tags_are_passed_over(name):
    sample = graded()
    sample[1], sample[2, 3:], sample[4, ::7], sample[0, ::11] = 7.1, np.nan, np.nan, np.nan
    chosen = select(name, sample, 0, np.arange(13) != 3, 3)
    assert np.flatnonzero(chosen).tolist() == [4, 5]


def test_without_keep_spearman_drops_only_weak_tags_and_hig_keeps_ten():
    sample = graded()
    sample[5] = np.random.default_rng(1).normal(size=2000)
    dropped = ~select("spearman", sample, 0, everything(sample), None)
    assert np.flatnonzero(dropped).tolist() == [0, 5]
    assert select("hig", sample, 0, everything(sample), None).sum() == 9


@pytest.mark.parametrize("name", SELECTIONS)
def test_a_lone_tag_has_no_inputs(name):
    assert not select(name, graded(tags=1), 0, np.ones(1, bool), None).any()


def test_wrong_options_name_the_remedy():
    sample = graded()
    with pytest.raises(OptionError, match="Did you mean 'spearman'"):
        select("spearmen", sample, 0, everything(sample), None)
    for keep in (1, 2.5, "ten"):
        with pytest.raises(OptionError, match="2 or more"):
            select("hig", sample, 0, everything(sample), keep)
