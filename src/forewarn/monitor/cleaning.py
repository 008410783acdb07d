"""From raw rows to what a model sees. Fit and score share this path."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from forewarn.arrays import Flags, Floats, Memory, Saved
from forewarn.data.rows import Rows
from forewarn.detection.states import Codes
from forewarn.monitor.screening import Screen
from forewarn.monitor.stops import Transit
from forewarn.signals.filters import Filter

if TYPE_CHECKING:
    from forewarn.equipment.asset import Asset, Quantity

_STAGES = ("screen", "transit", "filter")


@dataclass(frozen=True)
class Cleaner:
    tags: tuple[str, ...]
    """The measured tags that the model uses."""
    derived: tuple[str, ...]
    """The asset's physical quantities that follow them."""
    asset: "Asset | None"
    screen: Screen
    transit: Transit
    filter: Filter

    @cached_property
    def reads(self) -> tuple[str, ...]:
        """The tags to read: the model's, then the running rule's if the model lacks it."""
        return with_running_tag(self.tags, self.asset)

    @cached_property
    def quantities(self) -> list["Quantity"]:
        offered = {each.name: each for each in self.asset.model_inputs} if self.asset else {}
        return [offered[name] for name in self.derived]

    def start(self) -> Memory:
        return {name: getattr(self, name).start() for name in _STAGES}

    def step(self, memory: Memory, rows: Rows) -> tuple[Rows, Codes]:
        """The model's tags, filtered, then the derived ones; and each row's condition."""
        stopped = None
        if self.asset and self.asset.running:
            stopped = stopped_by_rule(self.asset, rows.values, self.reads)
            count = len(self.tags)
            held = None if rows.held is None else rows.held[:count]
            rows = Rows(rows.time, rows.values[:count], held)
        live, condition = self.screen.step(memory["screen"], rows, stopped)
        self.transit.step(memory["transit"], rows.time, live, condition)
        values = self.filter.step(memory["filter"], Rows(rows.time, live))
        if self.derived:
            by_tag = dict(zip(self.tags, values, strict=True))
            values = np.vstack([values, *(each.compute(by_tag) for each in self.quantities)])
        return Rows(rows.time, values), condition

    def saved(self) -> Saved:
        stages = {name: asdict(getattr(self, name)) for name in _STAGES}
        return {"tags": self.tags, "derived": self.derived, **stages}

    @classmethod
    def restore(cls, saved: Saved, asset: "Asset | None") -> Self:
        stages = Screen(**saved["screen"]), Transit(**saved["transit"]), Filter(**saved["filter"])
        return cls(tuple(saved["tags"]), tuple(saved["derived"]), asset, *stages)


def with_running_tag(tags: tuple[str, ...], asset: "Asset | None") -> tuple[str, ...]:
    if asset and asset.running and asset.running.tag not in tags:
        return (*tags, asset.running.tag)
    return tags


def stopped_by_rule(asset: "Asset", values: Floats, tags: tuple[str, ...]) -> Flags:
    """Where the running rule fails. A missing reading is no evidence of a stop."""
    assert asset.running is not None
    line = values[tags.index(asset.running.tag)]
    stopped: Flags = ~(asset.running.holds(line) | np.isnan(line))
    return stopped
