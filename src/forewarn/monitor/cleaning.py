"""From raw rows to what a model sees. Fit and score share this path."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from forewarn.arrays import Flags, Floats, Memory, Saved, Stamps
from forewarn.data.rows import Rows
from forewarn.detection.operating_state import OFF, OperatingState, RunningRule
from forewarn.detection.sensor_health import MISSING, Codes, Findings, SensorHealth
from forewarn.detection.stop_signs import seems_off
from forewarn.signals.filters import Filter

if TYPE_CHECKING:
    from forewarn.equipment.asset import Asset, Quantity


@dataclass(frozen=True)
class Screen:
    """The first two stages. The scorer and the data summary both ask it what is dead."""

    health: SensorHealth
    operation: OperatingState

    @classmethod
    def fit(cls, sample: Rows, interval: int, rule: RunningRule | None = None) -> Self:
        off = seems_off(sample.values) if rule is None else breaks_rule(sample.values, rule)
        running = Rows(sample.time, np.where(off, np.nan, sample.values), sample.held)
        health = SensorHealth.fit(running.values, interval)
        live = np.where(health.step(health.start(), running).faults, np.nan, running.values)
        return cls(health, OperatingState.fit(live, interval, rule))

    def start(self) -> Memory:
        return {"health": self.health.start(), "operation": self.operation.start()}

    def step(self, memory: Memory, rows: Rows) -> tuple[Floats, Codes, Findings]:
        """The readings, NaN where dead or off; the operating states; and the sensors' faults."""
        found = self.health.step(memory["health"], rows)
        operating = self.operation.step(memory["operation"], rows, found.faults)
        live = rows.values
        if found.dead_since is not None:
            live = np.where(found.faults, np.nan, live)
        if operating.tobytes().count(OFF):  # quicker than numpy on a single row
            off = operating == OFF
            live = np.where(off, np.nan, live)
            # A stop explains any reading that is there.
            faults = found.faults * (~off | (found.faults == MISSING))
            found = Findings(
                faults, found.dead_since if faults.any() else None, found.reading_errors
            )
        return live, operating, found


class Cleaned(NamedTuple):
    rows: Rows
    """The model's tags, filtered, then the derived ones; NaN where dead or off."""
    operating: Codes
    """Per row: the position in `OPERATING_STATES`."""
    faults: Codes
    dead_since: Stamps | None
    reading_errors: Floats | None
    """These three are as in `Findings`. The errors have a line for each of `Cleaner.tags`, and
    the others for each of `Cleaner.reads`."""


@dataclass(frozen=True)
class Cleaner:
    tags: tuple[str, ...]
    """The measured tags that the model uses."""
    derived: tuple[str, ...]
    """The asset's physical quantities that follow them."""
    asset: "Asset | None"
    screen: Screen
    """Of the tags in `reads`."""
    filter: Filter

    @cached_property
    def reads(self) -> tuple[str, ...]:
        """The tags to read: the model's, then the running rule's if the model lacks it."""
        return with_running_tag(self.tags, self.asset)

    @cached_property
    def quantities(self) -> list["Quantity"]:
        offered = {each.name: each for each in self.asset.model_inputs} if self.asset else {}
        return [offered[name] for name in self.derived]

    def fits(self) -> bool:
        """Whether the stages' arrays have the sizes that their compiled loops trust."""
        stages = self.screen.health, self.screen.operation
        floors = self.filter.floor.shape == (len(self.tags),)
        return floors and all(stage.fits(len(self.reads)) for stage in stages)

    def start(self) -> Memory:
        return {"screen": self.screen.start(), "filter": self.filter.start()}

    def step(self, memory: Memory, rows: Rows) -> Cleaned:
        """Clean further rows of `reads`."""
        live, operating, found = self.screen.step(memory["screen"], rows)
        count, (faults, dead_since, errors) = len(self.tags), found
        errors = None if errors is None else errors[:count]
        values = self.filter.step(memory["filter"], Rows(rows.time, live[:count]))
        if self.derived:
            by_tag = dict(zip(self.tags, values, strict=True))
            values = np.vstack([values, *(each.compute(by_tag) for each in self.quantities)])
        return Cleaned(Rows(rows.time, values), operating, faults, dead_since, errors)

    def saved(self) -> Saved:
        stages = asdict(self.screen) | {"filter": asdict(self.filter)}
        return {"tags": self.tags, "derived": self.derived, **stages}

    @classmethod
    def restore(cls, saved: Saved, asset: "Asset | None") -> Self:
        screen = Screen(SensorHealth(**saved["health"]), OperatingState(**saved["operation"]))
        tags, derived = tuple(saved["tags"]), tuple(saved["derived"])
        return cls(tags, derived, asset, screen, Filter(**saved["filter"]))


def with_running_tag(tags: tuple[str, ...], asset: "Asset | None") -> tuple[str, ...]:
    if asset and asset.running and asset.running.tag not in tags:
        return (*tags, asset.running.tag)
    return tags


def running_rule(reads: tuple[str, ...], asset: "Asset | None") -> RunningRule | None:
    if not (asset and (rule := asset.running)):
        return None
    above = -np.inf if rule.above is None else rule.above
    return reads.index(rule.tag), above, np.inf if rule.below is None else rule.below


def breaks_rule(values: Floats, rule: RunningRule) -> Flags:
    """Where the running rule fails. A missing reading is no evidence of a stop."""
    tag, above, below = rule
    breaks: Flags = (values[tag] <= above) | (values[tag] >= below)
    return breaks
