"""The last stage: follows each event from its opening to its end, and diagnoses it."""

from dataclasses import asdict, dataclass, replace
from datetime import timedelta
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from forewarn.arrays import HOUR, Memory, Saved
from forewarn.data.clock import EPOCH
from forewarn.detection.events import SEVERITIES, Event, Update
from forewarn.diagnosis import tally, wording
from forewarn.diagnosis.diagnoser import Diagnoser, find_conditions
from forewarn.diagnosis.gauges import Gauges
from forewarn.diagnosis.outlook import Outlook
from forewarn.diagnosis.relations import Relations
from forewarn.models.base import Training
from forewarn.monitor.scored import Scored

if TYPE_CHECKING:
    from forewarn.equipment.asset import Asset

_SWINGING = 0.3
"""A residual swings if its mean is under this share of its mean size."""
_ROWS_PER_BIN = 6
"""The history samples about this many rows in each of its narrowest bins."""


@dataclass(frozen=True)
class Episodes:
    tags: list[str]
    targets: list[str]
    units: dict[str, str]
    relations: Relations
    gauges: Gauges
    width: int
    """Of the history's narrowest bins, in microseconds."""
    stride: int
    """One row in this many is sampled."""
    memory: int
    """The rows over which a deviation is averaged for its grade."""
    row_step: int | None
    """The time between rows, for data without stamps."""
    asset: "Asset | None"

    @classmethod
    def fit(
        cls,
        training: Training,
        asset: "Asset | None",
        *,
        units: dict[str, str],
        timed: bool,
    ) -> Self:
        tags = [
            tag for tag, derived in zip(training.tags, training.derived, strict=True) if not derived
        ]
        targets = [training.tags[target] for target in training.targets]
        conditions = find_conditions(tags, targets, asset)
        relations = Relations.fit(training.sample.values[: len(tags)], conditions, training.step)
        gauges = Gauges.fit(relations, tags, targets, units, asset)
        rows = max(min(training.rows // 1000, HOUR // training.step), 1)
        stride = max(rows // _ROWS_PER_BIN, 1)
        memory = max(min(training.rows // 100, 2 * HOUR // training.step), 8)
        steps = rows * training.step, stride, memory, None if timed else training.step
        return cls(tags, targets, units, relations, gauges, *steps, asset)

    def start(self) -> Memory:
        return tally.start(len(self.tags), len(self.targets), len(self.gauges.names))

    def step(self, memory: Memory, scored: Scored) -> list[Update]:
        """What opened, worsened and cleared in this chunk."""
        updates: list[Update] = []
        row = -1
        while True:
            row, change = tally.follow(
                row + 1,
                scored.time,
                scored.state,
                scored.score,
                scored.leading,
                scored.open,
                scored.steady,
                scored.cleaned,
                scored.expected,
                *self._settings,
                *memory.values(),
            )
            if row == len(scored.time):
                return updates
            updates.append(
                Update(tally.CHANGES[change], int(scored.time[row]), self._event(memory))
            )

    def current(self, memory: Memory, *, as_ended: bool = False) -> Event | None:
        """The open event as it stands, or as it would if it had just been closed."""
        counters = memory["counters"].copy()
        if not counters[tally.IS_OPEN]:
            return None
        counters[tally.IS_OPEN] = not as_ended
        return self._event(memory | {"counters": counters})

    @cached_property
    def _settings(self) -> tuple[Any, ...]:
        lines = np.array([self.tags.index(target) for target in self.targets])
        relations, gauges = self.relations, self.gauges
        steps = self.width, self.stride, self.memory
        return lines, *relations.shape, relations.reach, gauges.weights, gauges.tolerable, *steps

    @cached_property
    def _diagnoser(self) -> Diagnoser:
        return Diagnoser(self.relations, self.tags, self.units, self.asset)

    @cached_property
    def _outlook(self) -> Outlook:
        by_load = bool(self.relations.conditions.any())
        return Outlook(self.gauges, self.width, by_load, self.row_step)

    def _event(self, memory: Memory) -> Event:
        counters, per_target = memory["counters"].tolist(), memory["targets"]
        lead = int(per_target[tally.LEAD].argmax())
        tag, found = self.targets[lead], self._findings(memory, counters, lead)
        sensor, deviation = found.pop("sensor", None), found.pop("bias", 0.0)
        if found.get("kind") == "sensor":
            tag = sensor
        elif sensor in self.targets:
            # A leading tag whose own reading stepped too is no mere echo of the sensor's fault.
            steps = np.abs(tally.onset(memory))[[self.tags.index(tag), self.tags.index(sensor)]]
            tag = tag if steps[0] > max(steps[1] / 2, 1.0) else sensor
        if tag in self.targets:
            _, total, _, rows = per_target[:, self.targets.index(tag)]
            deviation = total / max(rows, 1)
        return Event(
            id=f"{EPOCH + timedelta(microseconds=counters[tally.START]):%Y%m%dT%H%M%S}",
            start=counters[tally.START],
            end=None if counters[tally.IS_OPEN] else counters[tally.LAST_ALARM],
            tag=tag,
            deviation=float(deviation),
            peak_score=float(memory["totals"][tally.PEAK]),
            severity=SEVERITIES[counters[tally.GRADE]],
            unit=self.units.get(tag, ""),
            **found,
        )

    def _findings(self, memory: Memory, counters: list[int], lead: int) -> dict[str, Any]:
        tag = self.targets[lead]
        found = {"evidence": wording.TOO_BRIEF, "check": wording.WATCH.format(tag=tag)}
        if counters[tally.ROWS] < tally.FEWEST_ROWS:
            return found
        _, total, size, rows = memory["targets"][:, lead]
        if abs(total) < _SWINGING * size and size > 2 * self.gauges.noise[lead] * rows:
            return wording.swinging(tag, size / rows, self.units.get(tag, ""))
        found["evidence"], stretches = wording.NO_SHIFT, [tally.worst_stretch(memory)]
        if counters[tally.IS_OPEN]:
            sizes = stretches[0][0][len(self.tags) + 1 :]
            found |= self._outlook.findings(memory, sizes, lead, counters[tally.NOW])
            if counters[tally.ROWS] < 2 * self.memory:
                stretches.append(tally.lately(memory))
        return found | self._diagnoser.findings(stretches, tally.onset(memory))

    def saved(self) -> Saved:
        return asdict(replace(self, asset=None))

    @classmethod
    def restore(cls, saved: Saved, asset: "Asset | None") -> Self:
        relations, gauges = Relations(**saved["relations"]), Gauges(**saved["gauges"])
        return replace(cls(**saved), relations=relations, gauges=gauges, asset=asset)
