"""What every alarm rule is given and must return."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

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
    ranges: Floats
    """Per statistic: the width of its target's healthy range; infinite where it has no target."""
    user_limits: Floats
    """Per statistic: the deviation that the user tolerates; infinite where none is given."""


class Interval(NamedTuple):
    """How far each row's prediction interval is wider than in the healthy rows."""

    leverage: Floats
    """Per row: the factor on the healthy variance, at least 1."""
    variance: Floats
    """(statistics, rows): the variance that is added to that."""


class Assessment(NamedTuple):
    """A rule's output for one chunk. Each array is (statistics, rows); NaN where unknown."""

    scores: Floats
    """Above 1: over the limit."""
    average: Floats
    """The statistic, smoothed as the rule sees it best."""
    limit: Floats
    """The limit on `average`."""
    width: Floats
    """The prediction interval, in multiples of that in the healthy rows."""


@dataclass(frozen=True)
class Reach:
    """The smallest lasting shift in a statistic that raises an alarm, and how long that takes."""

    shift: float
    delay: int


class Rule(ABC):
    """Judges each statistic against the baseline."""

    on_delay: int
    """How long a score stays above 1 before the alarm is raised, in microseconds. With 0, each
    row is judged by itself."""

    @classmethod
    @abstractmethod
    def fit(cls, calibration: Calibration) -> Self:
        """Set the limits."""

    @abstractmethod
    def fits(self, statistics: int) -> bool:
        """Whether the arrays have the sizes that the compiled loops trust."""

    @abstractmethod
    def start(self) -> Memory:
        """The memory of a stream that has seen nothing."""

    @abstractmethod
    def step(
        self, memory: Memory, time: Stamps, statistics: Floats, interval: Interval
    ) -> Assessment:
        """Assess further rows, and update `memory` in place."""

    @abstractmethod
    def reach(self, statistic: int) -> Reach:
        """What the rule can detect in this statistic under familiar conditions."""

    @abstractmethod
    def narrowed(self, factors: Floats) -> Self:
        """The rule with each statistic's limits multiplied by its factor."""

    @abstractmethod
    def saved(self) -> Saved:
        """Everything that `restore` needs."""

    @classmethod
    @abstractmethod
    def restore(cls, saved: Saved) -> Self:
        """The rule that `saved` describes."""
