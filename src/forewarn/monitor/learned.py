"""What `fit` learned for one asset."""

from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from forewarn.arrays import Integers, Saved
from forewarn.data.rows import Rows
from forewarn.data.spans import Span
from forewarn.detection.conditions import Conditions
from forewarn.detection.dead_sensors import DeadSensors
from forewarn.detection.recent_chart import RecentChart
from forewarn.detection.rule import Reach, Rule
from forewarn.detection.tracking import Tracker
from forewarn.models.base import Model
from forewarn.models.registry import model_class
from forewarn.monitor.cleaning import Cleaner
from forewarn.monitor.episodes import Diagnostics
from forewarn.monitor.methods import RULES, Method
from forewarn.monitor.storage import pack

if TYPE_CHECKING:
    from forewarn.equipment.asset import Asset


@dataclass(frozen=True)
class Origin:
    """The data that a monitor learned from, and what was noticed in it."""

    name: str
    method: str
    seed: int
    false_events_per_month: float
    zone: str | None
    timed: bool
    interval: int
    """The usual time between rows, in microseconds."""
    rows: int
    """The healthy rows that were used."""
    healthy: list[Span]
    """The healthy spans, cut to the data."""
    excluded: list[Span]
    """What the user left out."""
    suspect: list[Span]
    """Stretches of the healthy spans that did not look healthy, and were left out."""
    units: dict[str, str]
    descriptions: dict[str, str]
    read_options: dict[str, Any]
    set_aside: dict[str, str]
    """The reason for each tag that is not used."""
    notes: list[str]
    absorbed: dict[str, float] = field(default_factory=dict)
    """After `extend` or `rebaseline`, per target: the mean change in its expected value on the
    newly accepted rows, in the tag's unit."""
    first_shifts: dict[str, float] = field(default_factory=dict)
    """After `extend`, per target: its smallest shift before the first extension."""
    blunt: dict[str, str] = field(default_factory=dict)
    """Per target that cannot be watched usefully: a sentence that says so, and what is missing."""
    format_1: dict[str, Any] = field(default_factory=dict)
    """For the refit of a format 1 file: that monitor's `fingerprint`, `targets` and `reads`."""

    @classmethod
    def restore(cls, saved: Saved) -> Self:
        spans: Saved = {
            key: [Span(*span) for span in saved[key]] for key in ("healthy", "excluded", "suspect")
        }
        return cls(**(saved | spans))


@dataclass(frozen=True)
class Learned:
    origin: Origin
    method: Method
    targets: tuple[str, ...]
    cleaner: Cleaner
    dead_sensors: DeadSensors
    model: Model
    conditions: Conditions
    rule: Rule
    recent: RecentChart | None
    """Only the default rule has one."""
    tracker: Tracker
    diagnostics: Diagnostics
    examples: Rows
    """Healthy rows as read, all or a sample, so that `extend` needs no old data."""

    @property
    def asset(self) -> "Asset | None":
        return self.cleaner.asset

    @property
    def tags(self) -> tuple[str, ...]:
        return self.cleaner.tags

    @property
    def charted(self) -> int:
        """How many lines a scored chunk's assessment has: a target's views count as one."""
        return min(len(self.model.statistics), len(self.targets))

    @cached_property
    def target_lines(self) -> Integers:
        """Each target's position in `tags`."""
        return np.array([self.tags.index(target) for target in self.targets])

    @cached_property
    def residual_statistics(self) -> dict[str, int]:
        """Per target that has one: which of the model's statistics is its residual."""
        found: dict[str, int] = {}
        for index, statistic in enumerate(self.model.statistics):
            if statistic.target is not None and statistic.name == "residual":
                found.setdefault(self.targets[statistic.target], index)
        return found

    @cached_property
    def reach(self) -> dict[str, Reach]:
        """Per target: the smallest lasting shift that raises an alarm, in the tag's unit."""
        return {tag: self.rule.reach(index) for tag, index in self.residual_statistics.items()}

    @cached_property
    def fingerprint(self) -> str:
        """The checksum of the monitor's file: equal only for equal monitors."""
        return pack(self.saved())[-16:].hex()

    def saved(self) -> Saved:
        return {
            "origin": asdict(self.origin),
            "method": asdict(self.method),
            "targets": self.targets,
            "asset": self.asset and self.asset.saved(),
            "cleaner": self.cleaner.saved(),
            "dead_sensors": asdict(self.dead_sensors),
            "model": self.model.saved(),
            "conditions": asdict(self.conditions),
            "rule": self.rule.saved(),
            "recent": self.recent and asdict(self.recent),
            "tracker": asdict(self.tracker),
            "diagnostics": self.diagnostics.saved(),
            "examples": {"time": self.examples.time, "values": self.examples.values},
        }

    @classmethod
    def restore(cls, saved: Saved) -> Self:
        method, asset = Method(**saved["method"]), None
        if saved["asset"]:
            from forewarn.equipment.asset import Asset

            asset = Asset.restore(saved["asset"])
        return cls(
            Origin.restore(saved["origin"]),
            method,
            tuple(saved["targets"]),
            Cleaner.restore(saved["cleaner"], asset),
            DeadSensors(**saved["dead_sensors"]),
            model_class(method.model).restore(saved["model"]),
            Conditions(**saved["conditions"]),
            RULES[method.rule].restore(saved["rule"]),
            saved["recent"] and RecentChart(**saved["recent"]),
            Tracker(**saved["tracker"]),
            Diagnostics.restore(saved["diagnostics"], asset),
            Rows(**saved["examples"]),
        )
