"""Ranks the tags that a target may be predicted from, and keeps the best.

Every measure is unchanged by a tag's unit, offset or sign. Equation numbers are those of the
steam-turbine paper in docs/papers.md.
"""

from collections.abc import Callable

import numpy as np

from forewarn.arrays import Flags, Floats, Integers
from forewarn.errors import OptionError, suggest

KEEP = 10
"""Tags kept by a ranking, the target among them, where no number is given."""
WEAKEST_SPEARMAN = 0.2
FEWEST_SCREENED = 4
"""Inputs that the Spearman screen leaves, however weak they are."""
COSINE_WEIGHT = 0.5
MOST_ROWS = 20_000
MOST_BINS = 32


def cosine(target: Floats, tag: Floats) -> float:
    """Size of the cosine between two signals, each less its mean (equation 5), from 0 to 1."""
    if len(tag) < 2 or np.ptp(tag) == 0 or np.ptp(target) == 0:
        return 0.0
    a, b = target - target.mean(), tag - tag.mean()
    return float(abs((a * b).sum()) / np.sqrt((a * a).sum() * (b * b).sum()))


def spearman(target: Floats, tag: Floats) -> float:
    """Size of Spearman's rank correlation, from 0 to 1."""
    return cosine(_ranks(target), _ranks(tag))


def conditional_entropy(target: Floats, tag: Floats) -> float:
    """H(target | tag) in bits (equation 6), over bins that hold equally many rows."""
    # About five rows a cell of the joint table, below which counts say little.
    bins = int(np.clip(np.sqrt(len(tag) / 5), 2, MOST_BINS))
    given = _binned(tag, bins)
    return _entropy(_binned(target, bins) * bins + given) - _entropy(given)


def hybrid_gain(cosines: Floats, entropies: Floats) -> Floats:
    """K cos + (1 - K)(1 - H / max H), with K = 0.5 (equation 7)."""
    return COSINE_WEIGHT * cosines + (1 - COSINE_WEIGHT) * _certainty(entropies)


def gains(name: str, sample: Floats, target: int, candidates: Flags) -> Floats:
    """Each candidate's worth for the target by the named measure, from 0 to 1; others are NaN."""
    rows = np.flatnonzero(np.isfinite(sample[target]))
    rows = rows[:: max(1, -(-len(rows) // MOST_ROWS))]
    wanted = sample[target, rows]

    def measured(measure: Callable[[Floats, Floats], float]) -> Floats:
        found = []
        for position in np.flatnonzero(candidates):
            tag = sample[position, rows]
            present = np.isfinite(tag)
            # A few shared rows agree by chance, so a mostly missing tag counts as a flat one.
            if 2 * present.sum() < len(tag):
                found.append(measure(wanted, np.zeros_like(wanted)))
            else:
                found.append(measure(wanted[present], tag[present]))
        return np.array(found)

    rankings: dict[str, Callable[[], Floats]] = {
        "hig": lambda: hybrid_gain(measured(cosine), measured(conditional_entropy)),
        "spearman": lambda: measured(spearman),
        "cosine": lambda: measured(cosine),
        "entropy": lambda: _certainty(measured(conditional_entropy)),
    }
    worth = np.full(len(sample), np.nan)
    worth[candidates] = rankings[name]()
    return worth


SELECTIONS = ("hig", "spearman", "cosine", "entropy", "none")


def select(name: str, sample: Floats, target: int, candidates: Flags, keep: int | None) -> Flags:
    """The target's inputs among `candidates`, judged on `sample` (tags, rows; may hold NaN).

    `keep` counts the target. Without it, Spearman drops only weak tags and the rest keep ten.
    """
    if name not in SELECTIONS:
        raise OptionError(f"There is no selection '{name}'. {suggest(name, SELECTIONS)}")
    if keep is not None and not (isinstance(keep, int | np.integer) and keep >= 2):
        raise OptionError(f"keep is {keep!r}. It counts the target: give 2 or more tags.")
    candidates = candidates.copy()
    candidates[target] = False
    if name == "none":
        return candidates
    worth = gains(name, sample, target, candidates)
    if keep is None and name == "spearman":
        count = max(int((worth >= WEAKEST_SPEARMAN).sum()), FEWEST_SCREENED)
    else:
        count = (keep or KEEP) - 1
    chosen = np.zeros(len(candidates), np.bool_)
    # Rounded, so that a tie goes to the earlier tag whatever the units.
    chosen[np.argsort(-worth.round(9), kind="stable")[:count]] = True
    chosen &= candidates
    return chosen


def _ranks(values: Floats) -> Floats:
    """Ranks from 0.5 up; equal values share their mean rank."""
    _, which, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(counts) - counts / 2)[which]


def _binned(values: Floats, bins: int) -> Integers:
    return (_ranks(values) * bins / max(len(values), 1)).astype(np.int64)


def _entropy(cells: Integers) -> float:
    counts = np.bincount(cells)
    shares = counts[counts > 0] / len(cells)
    return float(-(shares * np.log2(shares)).sum())


def _certainty(entropies: Floats) -> Floats:
    return 1 - entropies / (entropies.max(initial=0.0) or 1.0)
