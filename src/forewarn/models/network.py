"""What the networks that are trained on their target share."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from forewarn.arrays import Floats
from forewarn.models.layers import Array, Weights, dense, standardising
from forewarn.models.per_target import Examples, Lesson, PerTarget

EPOCH = 40
"""Mini-batches to an epoch, or one pass over the examples where that is fewer."""
INPUT_SPREAD = 0.5
"""Puts most inputs within -1 to 1, where activations do not saturate."""

ROW_TRAINING = {"epochs": 500, "batch": 128, "learning_rate": 0.01}
WINDOW_TRAINING = {"window": 16, "epochs": 150, "batch": 64, "learning_rate": 0.01}


def steps(lesson: Lesson, epochs: int) -> int:
    return int(epochs * min(EPOCH, -(-len(lesson.taught) // lesson.settings["batch"])))


def drawing(lesson: Lesson, *arrays: Floats) -> Callable[[int], tuple[Array, ...]]:
    """count -> that many mini-batches, drawn at random from the same rows of all `arrays`."""
    singles = [np.ascontiguousarray(array, np.float32) for array in arrays]

    def draw(count: int) -> tuple[Array, ...]:
        rows = lesson.rng.integers(len(singles[0]), size=(count, lesson.settings["batch"]))
        return tuple(array.take(rows, axis=0) for array in singles)

    return draw


class Network(PerTarget):
    """A subclass gives its layers. They are trained on squared error."""

    @classmethod
    @abstractmethod
    def new(cls, rng: np.random.Generator, inputs: int, settings: Mapping[str, Any]) -> Weights:
        """Untrained weights."""

    @classmethod
    @abstractmethod
    def forward(cls, weights: Weights, x: Array) -> Array:
        """(examples, steps, inputs) -> (examples, 1)."""

    @classmethod
    def loss(cls, weights: Weights, x: Array, y: Array) -> Array:
        return ((cls.forward(weights, x)[:, 0] - y) ** 2).mean()

    @classmethod
    def learn(cls, lesson: Lesson) -> Weights:
        from forewarn.models.descent import minimise

        taught, settings = lesson.taught, lesson.settings
        front = standardising(taught.x[:, -1], INPUT_SPREAD)
        layers = minimise(
            cls.loss,
            cls.new(lesson.rng, taught.x.shape[2], settings),
            drawing(lesson, dense(front, taught.x), taught.y),
            steps(lesson, settings["epochs"]),
            settings["learning_rate"],
            judge=lambda layers: cls.error({"front": front, "layers": layers}, lesson.held_out),
        )
        return {"front": front, "layers": layers}

    @classmethod
    def predict(cls, weights: Weights, x: Floats) -> Floats:
        found: Floats = cls.forward(weights["layers"], dense(weights["front"], x))[:, 0]
        return found


def recoded(lesson: Lesson, code: Callable[[Floats], Floats]) -> Lesson:
    """The same lesson on a code of the inputs, for a network that follows a frozen stage."""
    taught, held_out = (Examples(code(part.x), part.y) for part in (lesson.taught, lesson.held_out))
    return Lesson(taught, held_out, lesson.settings, lesson.rng)
