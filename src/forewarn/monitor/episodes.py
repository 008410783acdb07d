"""The last stage: follows each event from its opening to its end."""

from dataclasses import dataclass
from datetime import timedelta
from typing import TYPE_CHECKING, Self

import numpy as np

from forewarn.alarms.events import Event, Update
from forewarn.alarms.states import ALARM
from forewarn.arrays import Memory, Saved
from forewarn.data.clock import EPOCH
from forewarn.models.base import Training
from forewarn.monitor.scored import Scored

if TYPE_CHECKING:
    from forewarn.equipment.asset import Asset


@dataclass(frozen=True)
class Episodes:
    targets: tuple[str, ...]

    @classmethod
    def fit(
        cls, training: Training, sample: object, asset: "Asset | None", *, units: object = None
    ) -> Self:
        return cls(tuple(training.tags[target] for target in training.targets))

    def start(self) -> Memory:
        return {"event": None}

    def step(self, memory: Memory, scored: Scored) -> list[Update]:
        """What opened, worsened and cleared in this chunk."""
        if memory["event"] is None and not scored.open.any():
            return []
        updates = []
        edges = [0, *(np.flatnonzero(np.diff(scored.open)) + 1), len(scored)]
        for first, stop in zip(edges, edges[1:], strict=False):
            now = int(scored.time[first])
            if not scored.open[first]:
                if event := self.current(memory, ended=True):
                    updates.append(Update("cleared", now, event))
                    memory["event"] = None
                continue
            if memory["event"] is None:
                sums = np.zeros((3, len(self.targets)))
                memory["event"] = {"start": now, "last": now, "peak": 0.0, "sums": sums}
                self._gather(memory["event"], scored, first, first + 1)
                updates.append(Update("opened", now, self._event(memory["event"], ended=False)))
                first += 1
            self._gather(memory["event"], scored, first, stop)
        return updates

    def current(self, memory: Memory, *, ended: bool = False) -> Event | None:
        """The open event as it stands."""
        return self._event(memory["event"], ended=ended) if memory["event"] else None

    def _gather(self, tally: Memory, scored: Scored, first: int, stop: int) -> None:
        rows = first + np.flatnonzero(scored.state[first:stop] == ALARM)
        if len(rows):
            residuals = scored.actual[:, rows] - scored.expected[:, rows]
            lead = np.bincount(scored.leading[rows], scored.score[rows], len(self.targets))
            tally["sums"] += [lead, np.nansum(residuals, 1), np.isfinite(residuals).sum(1)]
            tally["last"] = int(scored.time[rows[-1]])
            tally["peak"] = max(tally["peak"], float(scored.score[rows].max()))

    def _event(self, tally: Memory, *, ended: bool) -> Event:
        lead, total, count = tally["sums"]
        target = int(lead.argmax())
        return Event(
            f"{EPOCH + timedelta(microseconds=tally['start']):%Y%m%dT%H%M%S}",
            tally["start"],
            tally["last"] if ended else None,
            self.targets[target],
            float(total[target] / max(count[target], 1)),
            tally["peak"],
        )

    def saved(self) -> Saved:
        return {"targets": self.targets}

    @classmethod
    def restore(cls, saved: Saved, asset: "Asset | None") -> Self:
        return cls(tuple(saved["targets"]))
