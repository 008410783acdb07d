"""What every alarm rule is given and must return."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Self

from forewarn.arrays import Floats, Memory, Saved, Stamps
from forewarn.models.base import Prediction, Statistic


@dataclass(frozen=True)
class Calibration:
    """A model's output on the healthy rows."""

    statistics: tuple[Statistic, ...]
    replay: Callable[[], Iterator[tuple[Stamps, Prediction]]]
    rows: int
    interval: int
    """The usual time between rows, in microseconds."""
    false_events_per_month: float


@dataclass(frozen=True)
class Timing:
    """How scores become alarms and alarms become events. Durations are in microseconds."""

    on_delay: int
    """How long the score stays above 1 before the alarm is raised."""
    release: float
    """The score below which a raised alarm clears."""
    rejoin: int
    """Alarms closer than this, or than a tenth of the event so far, are one event..."""
    longest_rejoin: int
    """...unless they are this far apart."""


@dataclass(frozen=True, slots=True)
class Assessment:
    """A rule's output for one chunk. Each array is (statistics, rows); NaN where unknown."""

    scores: Floats
    """Above 1: over the limit."""
    average: Floats
    """The statistic, smoothed as the rule sees it best."""
    limit: Floats
    """The limit on `average`."""


@dataclass(frozen=True)
class Reach:
    """The smallest lasting shift in a statistic that raises an alarm, and how long that takes."""

    shift: float
    delay: int


class Rule(ABC):
    timing: Timing

    @classmethod
    @abstractmethod
    def fit(cls, calibration: Calibration) -> Self:
        """Set the limits."""

    @abstractmethod
    def start(self) -> Memory:
        """The memory of a stream that has seen nothing."""

    @abstractmethod
    def step(self, memory: Memory, time: Stamps, prediction: Prediction) -> Assessment:
        """Assess further rows, and update `memory` in place."""

    @abstractmethod
    def reach(self, statistic: int) -> Reach:
        """What the rule can detect in this statistic under familiar conditions."""

    @abstractmethod
    def saved(self) -> Saved:
        """Everything that `restore` needs."""

    @classmethod
    @abstractmethod
    def restore(cls, saved: Saved) -> Self:
        """The rule that `saved` describes."""
