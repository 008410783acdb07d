"""A model may predict a target in several ways. The view that sees a fault best speaks for it."""

import numpy as np
from numpy.typing import NDArray

from forewarn.arrays import Floats, kernel
from forewarn.detection import settings
from forewarn.detection.rule import Assessment


def best_views(
    owners: NDArray[np.int32], expected: Floats, residuals: Floats, found: Assessment
) -> tuple[Floats, Assessment]:
    """Each target's expected values and assessment. `owners` holds each view's target."""
    lines = _merge(owners, settings.RELEASE, expected, residuals, *found[:3])
    return lines[0], Assessment(lines[1], lines[2], lines[3], found.width[: len(expected)])


@kernel
def _merge(
    owners: NDArray[np.int32],
    telling: float,
    expected: Floats,
    residuals: Floats,
    scores: Floats,
    average: Floats,
    limit: Floats,
) -> Floats:
    targets, rows = expected.shape
    out = np.empty((4, targets, rows))
    for view, target in enumerate(owners):
        for row in range(rows):
            if view < targets or scores[view, row] > max(out[1, target, row], telling):
                apart = residuals[target, row] - residuals[view, row] if view >= targets else 0.0
                out[0, target, row] = expected[target, row] + apart
                out[1, target, row] = scores[view, row]
                out[2, target, row], out[3, target, row] = average[view, row], limit[view, row]
    return out
