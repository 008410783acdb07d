"""From misfits to a verdict: which explanations stand, and whether they agree on a kind."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import log, sqrt
from typing import TYPE_CHECKING

import numpy as np

from forewarn.arrays import Flags, Floats
from forewarn.diagnosis.signatures import Cone
from forewarn.diagnosis.weighing import Misfits

if TYPE_CHECKING:
    from forewarn.equipment.template import Cause

_TIE = 4.0
"""Explanations this close in misfit tie: odds of about 7 to 1."""
_EVIDENT = 6.0
"""The least misfit that an explanation has to remove."""
_LEFT_BY_SENSOR, _LEFT_BY_CAUSE = 0.05, 0.2
"""The share of a large misfit that may stay unexplained. A signature is only approximate."""
_LEFT_ALONE = 0.15
_RANKED = 4


@dataclass(frozen=True, slots=True)
class Explanation:
    """A faulty sensor, a named cause or a change in the equipment that has no name."""

    belief: float
    sensor: int | None = None
    cause: "Cause | None" = None
    shown_by: int | None = None
    """The one tag that shows a change with no name."""


@dataclass(frozen=True, slots=True)
class Verdict:
    ranking: tuple[Explanation, ...]
    """The likeliest first. Empty where no lasting shift stands out."""
    ties: int
    """How many tie for first."""

    @property
    def first(self) -> tuple[Explanation, ...]:
        return self.ranking[: self.ties]

    @property
    def sensor(self) -> int | None:
        """The likeliest sensor among the first."""
        return next((each.sensor for each in self.first if each.sensor is not None), None)

    @property
    def kind(self) -> str:
        kinds = {"equipment" if each.sensor is None else "sensor" for each in self.first}
        return kinds.pop() if len(kinds) == 1 else "undetermined"

    def by_onset(self, explained: Floats) -> "Verdict":
        """Of tied sensors, such as twins, one whose own step clearly began the event comes first.

        `explained` is, per tag, the misfit at the onset that a step in it removes.
        """
        tied = [each.sensor for each in self.first if each.sensor is not None]
        best = max(tied, key=explained.__getitem__)
        if explained[best] < explained[tied[0]] + _TIE:
            return self
        swap = {best: tied[0], tied[0]: best}
        ranking = (
            replace(each, sensor=swap[each.sensor]) if each.sensor in swap else each
            for each in self.ranking
        )
        return Verdict(tuple(ranking), self.ties)


def decide(misfits: Misfits, cones: Sequence[Cone], exposed: Flags) -> Verdict:
    """`exposed` marks the tags that a fault with no signature could move alone."""
    best = min(misfits.sensors.min(), misfits.causes.min(initial=np.inf))
    free = max(int(np.isfinite(misfits.sensors).sum()) - 1, 1)
    noise = free + 4 * sqrt(2 * free)
    if misfits.healthy - best < _EVIDENT and misfits.healthy < noise + _EVIDENT:
        return Verdict((), 0)
    # Where even the best leaves more than noise, the relations hold less well than was learned.
    unit = max((best + 2) / (free + 2), 1.0)

    def fits(misfit: float, share: float) -> bool:
        return (
            misfit <= noise + share * misfits.healthy and misfits.healthy - misfit >= _EVIDENT / 2
        )

    found: dict[tuple[int | None, Cause | None, int | None], float] = {}
    for tag in map(int, np.argsort(misfits.sensors, kind="stable")[:_RANKED]):
        if fits(misfits.sensors[tag], _LEFT_BY_SENSOR):
            found[tag, None, None] = misfits.sensors[tag] / unit
            if exposed[tag]:
                found[None, None, tag] = misfits.sensors[tag] / unit
    for cone, misfit in zip(cones, misfits.causes, strict=True):
        if fits(misfit, _LEFT_BY_CAUSE):
            key = None, cone.cause, None
            found[key] = min(found.get(key, np.inf), misfit / unit - 2 * log(cone.likelihood))
    if not found:
        return Verdict((Explanation(1.0),), 1)
    # With no signatures to compete, a sensor that leaves much may be one of many tags that moved.
    left = best - max(free / 4, free - 10)
    if not cones and left > _LEFT_ALONE * (misfits.healthy - best):
        found[None, None, None] = best / unit
    order = sorted(found, key=found.__getitem__)
    costs = np.array([found[key] for key in order]) - found[order[0]]
    beliefs = np.exp(-costs / 2) / np.exp(-costs / 2).sum()
    ties = int((costs < _TIE).sum())
    count = max(ties, min(int((beliefs > 0.005).sum()), _RANKED))
    return Verdict(tuple(Explanation(float(beliefs[at]), *order[at]) for at in range(count)), ties)
