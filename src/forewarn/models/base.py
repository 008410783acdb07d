"""What every model is given and must return."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from forewarn.arrays import Flags, Floats, Memory, Saved, Stamps
from forewarn.data.rows import Rows


@dataclass(frozen=True)
class Training:
    """The healthy rows, already filtered, and what is known of them."""

    tags: tuple[str, ...]
    targets: tuple[int, ...]
    """Positions in `tags` of the watched tags."""
    inputs: Flags
    """(targets, tags): what each target may be predicted from. Never the target itself."""
    derived: Flags
    """Per tag: true for one that physics computed from the others."""
    mean: Floats
    scale: Floats
    """Per tag: a standard deviation, above zero."""
    rows: int
    """How many there are: exact if `sample` holds them all, else close."""
    step: int
    """The usual time between rows, in microseconds."""
    chunks: Callable[[], Iterator[Rows]]
    """Each call starts again. Rows have gaps in time, and any reading may be NaN."""
    sample: Rows
    """All the rows if they are few, else evenly spread runs of them."""
    explained: Flags
    """Per target: true where a derived tag is a first estimate of it."""
    seed: int = 0


@dataclass(frozen=True)
class Statistic:
    """One quantity that a model offers to the alarm rule."""

    name: str
    """`residual`, in the tag's unit, or a model's own such as `T2`."""
    target: int | None
    """Position among the targets, or None for a statistic of the whole machine."""
    two_sided: bool = True
    limit: float | None = None
    """The model's own limit, where its theory gives one."""


@dataclass(frozen=True, slots=True)
class Prediction:
    """A model's output for one chunk. NaN marks what it cannot tell."""

    expected: Floats
    """(targets, rows), in engineering units."""
    statistics: Floats
    """(statistics, rows)."""
    variance: Floats | None = None
    """(statistics, rows): the variance of the prediction beyond what the healthy rows show, as
    with a dead input. None where there is none."""


class Model(ABC):
    """Predicts the watched tags. A row's output depends on no later row, nor on the chunking."""

    defaults: ClassVar[Mapping[str, Any]] = {}
    """The settings that `fit` takes, with their default values."""

    statistics: tuple[Statistic, ...]
    """Each target's own comes first. Further residuals of a target, its views, may follow."""
    misfits: Rows | None = None
    """Just after `fit`, if the model can tell: on evenly spread healthy rows, how far each target
    was from what the others predict, in any unit."""

    @classmethod
    @abstractmethod
    def fit(cls, training: Training, settings: Mapping[str, Any]) -> Self:
        """Learn from the healthy rows. `settings` has every key of `defaults`."""

    @abstractmethod
    def start(self) -> Memory:
        """The memory of a stream that has seen nothing."""

    @abstractmethod
    def step(self, memory: Memory, rows: Rows) -> Prediction:
        """Predict one or more further rows, and update `memory` in place."""

    @abstractmethod
    def saved(self) -> Saved:
        """Everything that `restore` needs."""

    @classmethod
    @abstractmethod
    def restore(cls, saved: Saved) -> Self:
        """The model that `saved` describes."""

    def replay(self, training: Training) -> Iterator[tuple[Stamps, Prediction]]:
        """The predictions on healthy rows from which a rule sets its limits."""
        memory = self.start()
        for rows in training.chunks():
            yield rows.time, self.step(memory, rows)
