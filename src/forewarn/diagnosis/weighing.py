"""Weighs each sensor and each cause against the tags' mean offsets during an event.

In coordinates where healthy variation is white, a sensor fault is a line and a cause is a cone. The
misfit of either is its squared distance from the offsets: chi-squared, if it is the true one.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from forewarn.arrays import Flags, Floats, Integers
from forewarn.diagnosis.relations import Relations
from forewarn.diagnosis.signatures import Cone

_COINCIDENCE = 12.0
"""The misfit charged for supposing that a condition happens to be far from its usual value."""


@dataclass(frozen=True, slots=True)
class Misfits:
    healthy: float
    """With no fault at all."""
    sensors: Floats
    """Per tag; infinite for a dead one."""
    biases: Floats
    """Per tag: the error that fits best, in its unit."""
    causes: Floats
    """Per cone."""


@dataclass(frozen=True)
class Scales:
    """What is needed to weigh events that have the same live tags and a similar length."""

    whitening: Floats
    """(live tags, tags)."""
    cones: list[Floats]
    conditions: Integers
    real_changes: Floats
    """(live tags, conditions): a unit vector for a real change in each, responses and all."""
    scale: Floats
    deviations: Floats
    """See `Relations.deviations`."""
    usual_deviations: Floats
    """Per tag: the standard deviation of that in health."""

    @classmethod
    def of(cls, relations: Relations, cones: Sequence[Cone], alive: Flags, span: int) -> Self:
        covariance = relations.covariance(span)
        whitening = np.zeros((alive.sum(), len(alive)))
        whitening[:, alive] = np.linalg.inv(np.linalg.cholesky(covariance[np.ix_(alive, alive)]))
        given = np.flatnonzero(relations.conditions & alive)
        changes = whitening @ np.linalg.solve(covariance[np.ix_(given, given)], covariance[given]).T
        return cls(
            whitening,
            [_unit_columns(whitening @ cone.edges) for cone in cones],
            given,
            _unit_columns(changes),
            relations.scale,
            relations.deviations(alive, span),
            relations.scatter(alive, span),
        )

    def weigh(self, offsets: Floats, doubt: float) -> Misfits:
        """`offsets` is 0 for a dead tag. Healthy variation is taken as `doubt` times the usual."""
        whitening = self.whitening / doubt
        seen = whitening @ offsets
        plain = self._misfits(seen, whitening, self.cones)
        oddities = (seen @ self.real_changes) ** 2
        if not (oddities > _COINCIDENCE).any():
            return plain
        # A condition that has really changed, with the season say, must not take the blame.
        odd = self.real_changes[:, oddities.argmax()]
        cones = [_without(odd, cone) for cone in self.cones]
        excused = self._misfits(_without(odd, seen), _without(odd, whitening), cones)
        better = excused.sensors + _COINCIDENCE < plain.sensors
        return Misfits(
            excused.healthy + _COINCIDENCE,
            np.minimum(plain.sensors, excused.sensors + _COINCIDENCE),
            np.where(better, excused.biases, plain.biases),
            np.minimum(plain.causes, excused.causes + _COINCIDENCE),
        )

    def fewest_shifts(self, offsets: Floats, most: int) -> dict[int, float]:
        """The few tags that best explain the offsets together, with the shift of each in its unit.

        Forward selection by least squares.
        """
        seen = self.whitening @ offsets
        left, lines, chosen = seen, self.whitening, list[int]()
        for _ in range(min(most, len(seen) - 1)):
            gains = (left @ lines) ** 2 / np.maximum((lines**2).sum(axis=0), 1e-9)
            if chosen and gains.max() < max(_COINCIDENCE, 0.02 * seen @ seen):
                break
            chosen.append(int(gains.argmax()))
            along = _unit_columns(lines[:, chosen[-1]])
            left, lines = _without(along, left), _without(along, lines)
        shifts = np.linalg.lstsq(self.whitening[:, chosen], seen)[0] * self.scale[chosen]
        return dict(zip(chosen, shifts.tolist(), strict=True))

    def _misfits(self, seen: Floats, lines: Floats, cones: list[Floats]) -> Misfits:
        healthy, along, lengths = float(seen @ seen), seen @ lines, (lines**2).sum(axis=0)
        sizes = along / np.maximum(lengths, 1e-12)
        sensors = np.where(lengths > 0, np.maximum(healthy - sizes * along, 0), np.inf)
        causes = np.array([_distance(seen, cone) ** 2 for cone in cones])
        return Misfits(healthy, sensors, sizes * self.scale, causes)


def _without(unit_vector: Floats, vectors: Floats) -> Floats:
    return vectors - np.multiply.outer(unit_vector, unit_vector @ vectors)


def _unit_columns(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=0), 1e-12))


def _distance(point: Floats, edges: Floats) -> float:
    from scipy.optimize import nnls

    return float(nnls(edges, point, maxiter=1000 + 10 * edges.shape[1])[1])
