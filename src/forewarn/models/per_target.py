"""What the papers' predictors share: one small learner per target, fed with windows of its tags."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from forewarn.arrays import Flags, Floats, Integers, Memory, Saved
from forewarn.data.rows import Rows
from forewarn.errors import DataError
from forewarn.models import windows
from forewarn.models.base import Model, Prediction, Statistic, Training
from forewarn.models.layers import Weights
from forewarn.models.settings import check
from forewarn.progress import advance
from forewarn.threads import one_blas_thread

FEWEST_EXAMPLES = 20
BLOCKS, HELD_OUT_BLOCKS = 20, (3, 10, 17)
MOST_JUDGED = 2048
SLOW_PARTS = 4 * len(HELD_OUT_BLOCKS)
BLOCK_CELLS = 65_536
"""Readings scored at once, which keeps a network's layers within the processor's cache."""


@dataclass(frozen=True)
class Examples:
    """Standardised, complete and in time order."""

    x: Floats
    """(examples, steps, inputs)."""
    y: Floats
    """(examples,): the target at the last step."""

    def __len__(self) -> int:
        return len(self.y)

    def thinned(self, most: int) -> "Examples":
        stride = -(-len(self) // most)
        return Examples(self.x[::stride], self.y[::stride])


@dataclass(frozen=True)
class Lesson:
    """All that one target's learner is given."""

    taught: Examples
    held_out: Examples
    """Stretches that are not trained on, by which to choose among weights."""
    settings: Mapping[str, Any]
    rng: np.random.Generator


class PerTarget(Model):
    """A subclass says how one target is learned and predicted."""

    sees_target: ClassVar[bool] = False
    """Whether the target is an input too (the first), as in an autoencoder."""

    def __init__(self, saved: Saved) -> None:
        self._saved = saved
        self.statistics = tuple(Statistic("residual", n) for n in range(len(saved["learners"])))

    @classmethod
    @abstractmethod
    def learn(cls, lesson: Lesson) -> Weights:
        """The weights of one target."""

    @classmethod
    @abstractmethod
    def predict(cls, weights: Weights, x: Floats) -> Floats:
        """The standardised target at the last step of each window."""

    @classmethod
    def error(cls, weights: Weights, examples: Examples) -> float:
        """The mean squared error on a bounded share of `examples`."""
        examples = examples.thinned(MOST_JUDGED)
        error = np.mean((cls.predict(weights, examples.x) - examples.y) ** 2)
        return float(np.nan_to_num(error, nan=np.inf))

    @classmethod
    def doubt(cls, weights: Weights, taught: Examples, held_out: Examples) -> float:
        """The lasting error to expect on new rows, which residuals on taught rows do not show.

        Its square is what the held-out error exceeds the taught one by, plus the mean square of
        the held-out error's slow part.
        """
        flattery = max(cls.error(weights, held_out) - cls.error(weights, taught), 0)
        judged = held_out.thinned(MOST_JUDGED)
        errors = cls.predict(weights, judged.x) - judged.y
        slow = [part.mean() for part in np.array_split(errors, min(SLOW_PARTS, len(errors)))]
        return float(np.sqrt(flattery + np.mean(np.square(slow))))

    @classmethod
    def fit(cls, training: Training, settings: Mapping[str, Any]) -> Self:
        check(settings)
        length = settings.get("window", 1)
        training, read = _narrowed(training)
        sample = windows.sample(training, length)
        present = ~np.isnan(sample[:, -1])
        chosen = [
            [target] * cls.sees_target + usable(present, target, inputs)
            for target, inputs in zip(training.targets, training.inputs, strict=True)
        ]
        # One width for all targets lets them share one compiled training loop.
        width = max(1, *map(len, chosen))
        learners: list[Saved] = []
        for target, columns in zip(training.targets, chosen, strict=True):
            advance("Training", len(learners) / len(chosen))
            complete = complete_rows(present[:, [target, *columns]], training.tags[target])
            x, y = _padded(sample[:, :, columns][complete], width), sample[complete, -1, target]
            held = np.isin(np.arange(len(y)) * BLOCKS // len(y), HELD_OUT_BLOCKS)
            taught, held_out = Examples(x[~held], y[~held]), Examples(x[held], y[held])
            rng = np.random.default_rng([training.seed, target])
            weights = cls.learn(Lesson(taught, held_out, settings, rng))
            doubt = cls.doubt(weights, taught, held_out)
            learners.append(
                {"target": target, "columns": columns, "weights": weights, "doubt": doubt}
            )
        advance("Training", 1)
        shape = {"read": read, "length": int(length), "step": int(training.step), "width": width}
        return cls({"mean": training.mean, "scale": training.scale, "learners": learners, **shape})

    def start(self) -> Memory:
        return windows.no_past(len(self._saved["mean"]))

    def step(self, memory: Memory, rows: Rows) -> Prediction:
        mean, scale, learners = (self._saved[key] for key in ("mean", "scale", "learners"))
        length, step, width = (self._saved[key] for key in ("length", "step", "width"))
        readings = rows.values[self._saved["read"]]
        standard = windows.standardised(readings, mean, scale)
        time, values = windows.with_past(memory, rows.time, standard, length * step)
        expected = np.empty((len(learners), len(rows)))
        block, past = max(BLOCK_CELLS // (length * width), 1), len(time) - len(rows)
        for first in range(0, len(rows), block):
            ends = np.arange(first, min(first + block, len(rows)))
            recent = windows.windows(time, values, past + ends, length, step)
            for learner, found in zip(learners, expected, strict=True):
                x = _padded(recent.take(learner["columns"], axis=2), width)
                # A missing input reaches the output as NaN, through the first matrix product.
                with one_blas_thread():
                    found[first : first + block] = self.predict(learner["weights"], x)
        targets = [learner["target"] for learner in learners]
        expected = expected * scale[targets, None] + mean[targets, None]
        doubt = np.array([learner["doubt"] for learner in learners]) * scale[targets]
        variance = np.repeat(doubt[:, None] ** 2, len(rows), axis=1)
        return Prediction(expected, readings[targets] - expected, variance)

    def saved(self) -> Saved:
        return self._saved

    @classmethod
    def restore(cls, saved: Saved) -> Self:
        return cls(saved)


def usable(present: Flags, target: int, inputs: Flags) -> list[int]:
    """The inputs, less the emptiest ones until half of the target's rows are complete."""
    present = present[present[:, target]]
    columns = sorted(np.flatnonzero(inputs).tolist(), key=lambda tag: -present[:, tag].sum())
    while columns and 2 * present[:, columns].all(axis=1).sum() < len(present):
        columns.pop()
    return sorted(columns)


def complete_rows(present: Flags, tag: str) -> Integers:
    """The rows that lack no reading. Too few are refused in the name of `tag`."""
    complete = np.flatnonzero(present.all(axis=1))
    if len(complete) < FEWEST_EXAMPLES:
        raise DataError(
            f"Only {len(complete)} healthy rows have '{tag}' together with its inputs, and this "
            f"method needs {FEWEST_EXAMPLES}. Give a longer healthy span, or leave the tag out."
        )
    return complete


def _narrowed(training: Training) -> tuple[Training, list[int]]:
    """Only the tags in use, with their old positions. Others would crowd rows out of the sample."""
    read = sorted({*training.targets, *np.nonzero(training.inputs)[1].tolist()})
    narrow = replace(
        training,
        tags=tuple(training.tags[tag] for tag in read),
        targets=tuple(map(read.index, training.targets)),
        inputs=training.inputs[:, read],
        derived=training.derived[read],
        mean=training.mean[read],
        scale=training.scale[read],
        chunks=lambda: (Rows(rows.time, rows.values[read]) for rows in training.chunks()),
        sample=Rows(training.sample.time, training.sample.values[read]),
    )
    return narrow, read


def _padded(x: Floats, width: int) -> Floats:
    spare = width - x.shape[2]
    return np.pad(x, ((0, 0), (0, 0), (0, spare))) if spare else x
