"""Sets aside the tags from which nothing can be learned, and says why."""

from collections.abc import Collection, Sequence

import numpy as np

from forewarn.arrays import Floats, thinned

_BRIEF = 3
"""Rows for which a missing reading is only a dropout."""


def set_aside(tags: Sequence[str], sample: Floats, named: Collection[str]) -> dict[str, str]:
    """The reason for each unusable tag. Of two copies, a `named` target is the one kept."""
    reasons: dict[str, str] = {}
    present = ~np.isnan(sample)
    for tag, line, there in zip(tags, sample, present, strict=True):
        if there.mean() < 0.5:
            reasons[tag] = f"empty in {1 - there.mean():.0%} of the healthy rows"
        elif np.subtract(*np.quantile(thinned(line[there]), [0.995, 0.005], method="nearest")) == 0:
            reasons[tag] = "constant in the healthy rows"
    order = sorted(range(len(tags)), key=lambda index: tags[index] not in named)
    order = [index for index in order if tags[index] not in reasons]
    if not order:
        return reasons
    for copy, original in _copies(thinned(sample)[order]).items():
        if tags[order[copy]] not in named:
            reasons[tags[order[copy]]] = f"a copy of {tags[order[original]]}"
    # Models learn from rows on which every tag is alive, so those must stay the majority.
    alive = present.copy()
    for lag in range(1, _BRIEF):
        alive[:, lag:] |= present[:, :-lag]
    used = [index for index in order if tags[index] not in reasons]
    while alive[used].all(axis=0).mean() < 0.5 and (
        spare := [index for index in used if tags[index] not in named]
    ):
        worst = min(spare, key=lambda index: alive[index].sum())
        reasons[tags[worst]] = f"empty in {1 - present[worst].mean():.0%} of the healthy rows"
        used.remove(worst)
    return reasons


def _copies(sample: Floats) -> dict[int, int]:
    """Each line that repeats an earlier one, in any unit, with that earlier one."""
    present = (~np.isnan(sample)).astype(float)
    centred = np.nan_to_num(sample - np.nanmean(sample, axis=1, keepdims=True))
    centred /= np.abs(centred).max(axis=1, keepdims=True)
    count = np.maximum(present @ present.T, 1)
    sums = centred @ present.T
    spread = centred**2 @ present.T - sums**2 / count
    covariance = centred @ centred.T - sums * sums.T / count
    alike = (covariance**2 > (1 - 1e-10) * spread * spread.T) & (count > sample.shape[1] / 4)
    earlier = np.tril(alike & (spread * spread.T > 0), -1)
    return {int(line): int(earlier[line].argmax()) for line in np.flatnonzero(earlier.any(axis=1))}
