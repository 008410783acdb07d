"""Extreme learning machines: a random hidden layer, and an output layer by least squares."""

from collections.abc import Mapping
from functools import cache
from typing import Any, ClassVar

import numpy as np

from forewarn.arrays import Flags, Floats
from forewarn.models.layers import Weights, dense, sigmoid, stack
from forewarn.models.per_target import Examples, Lesson, PerTarget

RIDGES = 10.0 ** np.arange(-9, 0)
"""Penalties per example, of which the held-out rows choose one."""
SEARCH_EXAMPLES = 4096


class Elm(PerTarget):
    defaults: ClassVar[Mapping[str, Any]] = {"hidden": 35}

    @classmethod
    def learn(cls, lesson: Lesson) -> Weights:
        return cls.solved(_random_layer(lesson), lesson.taught, lesson.held_out)

    @classmethod
    def solved(cls, hidden: Weights, taught: Examples, held_out: Examples) -> Weights:
        """The machine with this hidden layer."""
        code, judged = (sigmoid(dense(hidden, part.x[:, -1])) for part in (taught, held_out))
        centre, level = code.mean(axis=0), taught.y.mean()
        code -= centre
        variances, axes = np.linalg.eigh(code.T @ code / len(code))
        pull = axes.T @ (code.T @ (taught.y - level)) / len(code)
        options = axes @ (pull[:, None] / (variances[:, None] + RIDGES))
        errors = (((judged - centre) @ options + level - held_out.y[:, None]) ** 2).mean(axis=0)
        best = options[:, [errors.argmin()]]
        return {"stack": [hidden, {"matrix": best, "bias": level - centre @ best}]}

    @classmethod
    def predict(cls, weights: Weights, x: Floats) -> Floats:
        found: Floats = stack(weights["stack"], x[:, -1], sigmoid)[:, 0]
        return found


class GaElm(Elm):
    """A genetic algorithm picks the inputs that give the least error on held-out rows."""

    defaults: ClassVar[Mapping[str, Any]] = {"hidden": 35, "population": 20, "generations": 15}

    @classmethod
    def learn(cls, lesson: Lesson) -> Weights:
        rng, size = lesson.rng, lesson.settings["population"]
        layer, inputs = _random_layer(lesson), lesson.taught.x.shape[2]
        taught, held_out = (p.thinned(SEARCH_EXAMPLES) for p in (lesson.taught, lesson.held_out))

        def reading(genes: Flags) -> Weights:
            return {**layer, "matrix": layer["matrix"] * genes[:, None]}

        @cache
        def error(genes: bytes) -> float:
            machine = Elm.solved(reading(np.frombuffer(genes, bool)), taught, held_out)
            return Elm.error(machine, held_out)

        def ranked(population: Flags) -> Flags:
            return np.array(sorted(population, key=lambda genes: error(genes.tobytes())))

        population = ranked(
            np.vstack([np.ones(inputs, bool), rng.random((size - 1, inputs)) < 0.5])
        )
        for _ in range(lesson.settings["generations"]):
            # Tournaments of two, uniform crossover, one mutation a child; the best survives.
            mothers, fathers = population[rng.integers(size, size=(2, 2, size - 1)).min(axis=0)]
            children = np.where(rng.random(mothers.shape) < 0.5, mothers, fathers)
            children ^= rng.random(children.shape) < 1 / inputs
            population = ranked(np.vstack([population[0], children]))
        machine = cls.solved(reading(population[0]), lesson.taught, lesson.held_out)
        return {**machine, "genes": population[0].astype(np.float64)}

    @classmethod
    def predict(cls, weights: Weights, x: Floats) -> Floats:
        # A tag that was not picked may be missing.
        return super().predict(weights, np.where(weights["genes"] > 0, x, 0))


def _random_layer(lesson: Lesson) -> Weights:
    """Weights scaled to the number of inputs, so that the sigmoids do not saturate."""
    inputs, hidden = lesson.taught.x.shape[2], lesson.settings["hidden"]
    matrix = lesson.rng.uniform(-1, 1, (inputs, hidden)) / np.sqrt(inputs)
    return {"matrix": matrix, "bias": lesson.rng.uniform(-1, 1, hidden)}
