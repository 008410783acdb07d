"""Turns an event's tally into its tag, size, cause, loss and outlook."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from forewarn.arrays import Floats
from forewarn.detection import settings
from forewarn.diagnosis import tally, wording
from forewarn.diagnosis.diagnoser import Diagnoser
from forewarn.diagnosis.gauges import Gauges
from forewarn.diagnosis.outlook import Outlook
from forewarn.diagnosis.relations import Relations
from forewarn.diagnosis.tally import Stream, Tally

if TYPE_CHECKING:
    from forewarn.equipment.asset import Asset

_SWINGING = 0.3
"""A residual swings if its mean is under this share of its mean size."""


class Examiner:
    def __init__(
        self,
        relations: Relations,
        gauges: Gauges,
        outlook: Outlook,
        tags: Sequence[str],
        units: Mapping[str, str],
        asset: "Asset | None",
    ) -> None:
        self._relations, self._gauges, self._outlook = relations, gauges, outlook
        self._tags, self._units, self._asset = tags, units, asset
        self._targets = gauges.names[: len(gauges.noise)]

    @cached_property
    def _diagnoser(self) -> Diagnoser:
        return Diagnoser(self._relations, self._tags, self._units, self._asset)

    def examine(
        self, own: Tally, stream: Stream, now: int | None, *, young: bool
    ) -> dict[str, Any]:
        """Fields of an `Event`. An open one has a `now`, and a `young` one few rows of its own."""
        lead = int(own.totals["lead"][0])
        tag, found = self._targets[lead], self._findings(own, stream, lead, now, young)
        sensor, deviation = found.pop("sensor", None), found.pop("bias", 0.0)
        if found.get("kind") == "sensor":
            tag = sensor
        elif sensor in self._targets:
            # A leading tag whose own reading stepped too is no mere echo of the sensor's fault.
            steps = np.abs(own.sums["onset"])[[self._tags.index(tag), self._tags.index(sensor)]]
            tag = tag if steps[0] > max(steps[1] / 2, 1.0) else sensor
        first_gauge = len(self._tags) + 1
        latest: Floats = own.present()[first_gauge:]
        if tag in self._targets:
            lead = self._targets.index(tag)
            deviation = own.targets["total"][lead] / max(own.targets["rows"][lead], 1)
            present = latest[lead]
        else:  # An input's error is known from its worst stretch, and goes with the residual.
            worst = own.worst_stretch()[0][first_gauge + lead]
            present = deviation * latest[lead] / worst if worst else np.nan
        return found | {
            "tag": tag,
            "unit": self._units.get(tag, ""),
            "deviation": float(deviation),
            "present_deviation": float(present) if np.isfinite(present) else None,
            "peak_score": float(own.totals["peak"][0]),
        }

    def _findings(
        self, own: Tally, stream: Stream, lead: int, now: int | None, young: bool
    ) -> dict[str, Any]:
        tag = self._targets[lead]
        found = {"evidence": wording.TOO_BRIEF, "check": wording.WATCH.format(tag=tag)}
        if own.totals["rows"][0] < tally.FEWEST_ROWS:
            return found
        _, total, size, rows = own.targets[lead].tolist()
        if abs(total) < _SWINGING * size and size > 2 * self._gauges.noise[lead] * rows:
            return wording.swinging(tag, size / rows, self._units.get(tag, ""))
        found["evidence"], stretches = wording.NO_SHIFT, [own.worst_stretch()]
        if now is not None:
            sizes = stretches[0][0][len(self._tags) + 1 :]
            found |= self._outlook.findings(stream._asdict(), sizes, lead, now)
            if young:
                stretches.append(tally.lately(stream, own, len(self._tags)))
        return found | self._diagnoser.findings(stretches, own.sums["onset"])


def grade(sustained: float, loss_percent: float | None) -> int:
    """The position in `SEVERITIES` of an event that has outlasted a blip.

    `sustained` is its share of the tolerable deviation, and `loss_percent` its cost in heat rate.
    """
    share = max(sustained, (loss_percent or 0.0) / settings.TOLERABLE_LOSS)
    return int(np.searchsorted(settings.GRADES, share, "right"))
