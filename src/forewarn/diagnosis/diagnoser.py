"""Diagnoses an event from its tags' mean offsets."""

from collections.abc import Mapping, Sequence
from math import sqrt
from typing import TYPE_CHECKING, Any

import numpy as np

from forewarn.arrays import Flags, Floats
from forewarn.diagnosis import wording
from forewarn.diagnosis.loss import estimate_cost
from forewarn.diagnosis.relations import Relations, doubt
from forewarn.diagnosis.signatures import bind_causes
from forewarn.diagnosis.verdict import decide
from forewarn.diagnosis.weighing import Scales

if TYPE_CHECKING:
    from forewarn.equipment.asset import Asset

_KEPT_SCALES = 16
_UNSETTLED_ROWS = 6
"""A few rows stray further than a Gaussian allows: over this many, by twice the variance."""
_MOST_TOLD = 4
_MOVED = 2.5
"""Healthy standard deviations from which a deviation is worth telling."""
_TWIN_GAP = 0.1
"""Twin sensors read alike to within this share of their standard deviation."""


def find_conditions(tags: Sequence[str], targets: Sequence[str], asset: "Asset | None") -> Flags:
    """The tags that are neither watched nor known to respond to the machine's state."""
    responses = {*targets, *(asset.targets + asset.responses if asset else ())}
    if asset and asset.roles:
        responses -= {source.tag for source in asset.roles.values()} - set(asset.responses)
    return np.array([tag not in responses for tag in tags])


class Diagnoser:
    def __init__(
        self,
        relations: Relations,
        tags: Sequence[str],
        units: Mapping[str, str],
        asset: "Asset | None",
    ) -> None:
        self._relations, self._tags, self._asset = relations, tags, asset
        self._cones = bind_causes(asset, tags, relations) if asset and asset.roles else []
        self._wording = wording.Wording(tags, units, asset)
        self._scales: dict[tuple[bytes, int], Scales] = {}
        # No signature says what a fault does to a response that has no role, such as a bearing's
        # temperature. Only a twin sensor can show that a change in it is not real.
        with_role = {source.tag for source in asset.roles.values()} if asset else set()
        self._unknown = ~relations.conditions & [tag not in with_role for tag in tags]
        self._twins = _twins(relations)

    def findings(self, stretches: Sequence[tuple[Floats, float]], onset: Floats) -> dict[str, Any]:
        """Fields of an `Event`, from the stretch that shows the fault most clearly.

        A stretch is a mean vector of `tally`, and its number of rows. `onset` is the step in
        that vector when the event began. `sensor` and `bias` are further keys, for a sensor that
        is among the first.
        """
        count = len(self._tags)
        usable = [each for each in stretches if np.isfinite(each[0][:count]).sum() >= 2]
        if not usable:
            return {}
        vector, rows = (
            max(usable, key=lambda each: self._clarity(*each)) if usable[1:] else usable[0]
        )
        alive, known = np.isfinite(vector[:count]), np.nan_to_num(vector[:count])
        scales = self._scales_for(alive, rows)
        misfits = scales.weigh(known, self._doubt(vector[count], rows))
        verdict = decide(misfits, self._cones, self._unknown & ~self._twins[:, alive].any(axis=1))
        if not verdict.ties:
            return {}
        if sum(each.sensor is not None for each in verdict.first) > 1:
            steps = self._relations.steps(onset[:count], alive) * np.sign(misfits.biases)
            verdict = verdict.by_onset(np.maximum(steps, 0) ** 2)
        deviations = np.where(alive, scales.deviations @ known, np.nan)
        sigmas, words = np.abs(deviations) / scales.usual_deviations, self._wording
        if verdict.sensor is not None:
            shifts = {verdict.sensor: float(misfits.biases[verdict.sensor])}
        elif verdict.first[0].cause:
            order = np.argsort(-sigmas)[:_MOST_TOLD].tolist()
            shifts = {at: deviations[at] for at in order if sigmas[at] > _MOVED or at == order[0]}
        else:
            shifts = scales.fewest_shifts(known, _MOST_TOLD)
        found: dict[str, Any] = {
            "kind": verdict.kind,
            "cause": " or ".join(map(words.name, verdict.first)),
            "ranking": tuple((words.name(each), round(each.belief, 3)) for each in verdict.ranking),
            "evidence": words.evidence(verdict, shifts, sigmas),
            "check": words.check(verdict),
        }
        if verdict.sensor is not None:
            found |= {"sensor": self._tags[verdict.sensor], "bias": shifts[verdict.sensor]}
        if self._asset and self._cones and verdict.kind != "sensor":
            readings = self._relations.readings(vector[:count], vector[count])
            if cost := estimate_cost(self._asset, self._tags, readings, deviations):
                found["loss"] = wording.loss_sentence(cost, verdict.kind == "equipment")
                found["loss_mw"] = cost.megawatts
                found["loss_heat_rate_percent"] = cost.heat_rate_percent
        return found

    def _clarity(self, vector: Floats, rows: float) -> float:
        """How far a stretch lies from health, in standard deviations."""
        offsets, position = vector[: len(self._tags)], vector[len(self._tags)]
        seen = self._scales_for(np.isfinite(offsets), rows).whitening @ np.nan_to_num(offsets)
        return float(np.linalg.norm(seen)) / self._doubt(position, rows)

    def _doubt(self, position: float, rows: float) -> float:
        learned = self._relations.low, self._relations.high, self._relations.reach
        return doubt(position, *learned) * sqrt(1 + _UNSETTLED_ROWS / rows)

    def _scales_for(self, alive: Flags, rows: float) -> Scales:
        span = self._relations.span(rows)
        key = alive.tobytes(), span
        if key not in self._scales:
            if len(self._scales) >= _KEPT_SCALES:
                self._scales.clear()
            self._scales[key] = Scales.of(self._relations, self._cones, alive, span)
        return self._scales[key]


def _twins(relations: Relations) -> Flags:
    """(tags, tags): the pairs that measure the same thing."""
    scale = relations.scale
    covariance = (np.atleast_2d(np.cov(relations.curves)) + relations.covariances[0]) * np.outer(
        scale, scale
    )
    variance = np.diag(covariance)
    apart = variance[:, None] + variance - 2 * covariance
    apart += np.subtract.outer(relations.mean, relations.mean) ** 2
    return np.asarray((apart < _TWIN_GAP**2 * variance) & ~np.eye(len(scale), dtype=bool))
