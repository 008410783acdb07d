"""The deviations by which an event is graded and forecast, and how much of each is tolerable."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from forewarn.arrays import Flags, Floats
from forewarn.detection import settings
from forewarn.diagnosis.relations import Relations
from forewarn.diagnosis.signatures import role_lines, signature_unit
from forewarn.equipment.units import recognise

if TYPE_CHECKING:
    from forewarn.equipment.asset import Asset, Quantity

_TOLERABLE_TEMPERATURE = {"degC": 5.0, "kelvin": 5.0, "degF": 9.0, "degR": 9.0}
_TOLERABLE_SPREADS, _TOLERABLE_ERRORS = 0.5, 10.0


@dataclass(frozen=True)
class Gauges:
    """The targets, then any other tag or indicator that has a limit."""

    names: list[str]
    labels: list[str]
    units: list[str]
    limits: Floats
    """The user's; NaN where there is none."""
    tolerable: Floats
    guessed: Flags
    """Per target: whether that is only a share of its spread, for want of a known unit."""
    usual: Floats
    """The standard deviation in health."""
    noise: Floats
    """Per target: the like for single rows."""
    weights: Floats
    """(gauges after the targets, tags + 1 + targets): from offsets, position and residuals."""

    @classmethod
    def fit(
        cls,
        relations: Relations,
        tags: Sequence[str],
        targets: Sequence[str],
        units: Mapping[str, str],
        asset: "Asset | None",
    ) -> Self:
        limits = asset.limits if asset else {}
        lines = [tags.index(target) for target in targets]
        own = relations.deviations()
        usual = relations.scatter()
        # A target's deviation is the model's residual; any other tag's comes from the relations.
        by_tag = np.hstack([own, np.zeros((len(tags), 1 + len(targets)))])
        by_tag[lines] = np.eye(by_tag.shape[1])[len(tags) + 1 :]
        slopes = {tag: np.eye(len(tags))[tags.index(tag)] for tag in limits if tag in tags}
        units, labels = dict(units), {}
        for each in asset.indicators if asset else ():
            if each.name in limits and set(each.sources) <= set(tags):
                slopes[each.name], units[each.name] = _slopes(each, tags, relations), each.unit
                labels[each.name] = each.label
        further = [name for name in slopes if name not in targets]
        matrix = np.reshape([slopes[name] for name in further], (-1, len(tags)))
        known = _known_tolerances(relations, tags, units, asset)
        guess = np.maximum(_TOLERABLE_SPREADS * relations.scale, _TOLERABLE_ERRORS * usual)
        defaults = np.where(np.isnan(known), guess, known)
        # A limit on TTD is the user's word on the outlet too.
        covered = (matrix != 0).any(axis=0)
        names = [*targets, *further]
        tolerable = [np.inf if covered[line] else defaults[line] for line in lines]
        given = np.array([limits.get(name, np.nan) for name in names], float)
        return cls(
            names,
            [labels.get(name, name) for name in names],
            [units.get(name, "") for name in names],
            given,
            np.where(np.isnan(given), tolerable + [np.inf] * len(further), given),
            (np.isnan(known) & ~covered)[lines] & np.isnan(given[: len(lines)]),
            np.concatenate([usual[lines], np.linalg.norm(matrix * usual, axis=1)]),
            relations.scatter(span=0)[lines],
            matrix @ by_tag,
        )

    def beside(self, shifts: Floats, ranges: Floats) -> Self:
        """A deviation that a rule can only just find, as these `shifts`, is not a severe one.
        One as large as the target's whole healthy range is."""
        tolerable, count = self.tolerable.copy(), len(shifts)
        guess = np.maximum(tolerable[:count], settings.TOLERABLE_SHIFTS * shifts)
        guess = np.minimum(guess, np.maximum(ranges, shifts))
        tolerable[:count] = np.where(self.guessed, guess, tolerable[:count])
        return replace(self, tolerable=tolerable)

    def residual_limits(self) -> Floats:
        """Per target: the residual that by itself reaches a user's limit; infinite if none does."""
        targets = len(self.noise)
        slopes = np.abs(np.vstack([np.eye(targets), self.weights[:, -targets:]]))
        with np.errstate(divide="ignore"):
            reached = np.nan_to_num(self.limits, nan=np.inf, posinf=np.inf)[:, None] / slopes
        return np.asarray(reached.min(axis=0))


def _slopes(indicator: "Quantity", tags: Sequence[str], relations: Relations) -> Floats:
    """The indicator's change per unit of each response, at the mean healthy conditions."""
    steps = 0.01 * relations.scale
    nudged = relations.mean[:, None] + np.pad(np.diag(steps), ((0, 0), (1, 0)))
    values = indicator.compute(dict(zip(tags, nudged, strict=True)))
    return np.where(relations.conditions, 0.0, np.nan_to_num((values[1:] - values[0]) / steps))


def _known_tolerances(
    relations: Relations, tags: Sequence[str], units: Mapping[str, str], asset: "Asset | None"
) -> Floats:
    """Per tag: what its role or unit makes tolerable, or NaN."""
    tolerable = np.full(len(tags), np.nan)
    for line, tag in enumerate(tags):
        if spelling := recognise(units.get(tag, "")):
            tolerable[line] = _TOLERABLE_TEMPERATURE.get(spelling.name, tolerable[line])
    if asset:
        for role, line in role_lines(asset, tags).items():
            if amount := asset.template.roles[role].tolerable:
                mean, scale = relations.mean[line], relations.scale[line]
                tolerable[line] = amount * abs(signature_unit(asset, role, mean, scale))
    return tolerable
