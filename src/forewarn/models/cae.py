"""The one-dimensional convolutional autoencoder of the steam-turbine paper's Table 3."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any, ClassVar, Self

import numpy as np

from forewarn.arrays import Floats
from forewarn.errors import OptionError
from forewarn.models import layers
from forewarn.models.base import Training
from forewarn.models.layers import Array, Weights, dense, new_dense, relu
from forewarn.models.network import WINDOW_TRAINING, drawing, steps
from forewarn.models.per_target import Lesson, PerTarget
from forewarn.models.settings import check

FIRST_FILTERS = 16
"""Each further convolution has twice as many."""
EPSILON = 1e-5
SETTLING_WINDOWS = 1024


def new(rng: np.random.Generator, tags: int, depth: int, hidden: int) -> Weights:
    def blocks(widths: list[int]) -> list[Weights]:
        return [
            {**layers.new_convolution(rng, channels, filters), "gain": np.ones(filters)}
            for channels, filters in pairwise(widths)
        ]

    filters = [FIRST_FILTERS << level for level in range(depth)]
    return {
        "encoder": blocks([tags, *filters]),
        "code": new_dense(rng, filters[-1], hidden),
        "decoder": blocks([hidden, *filters[::-1]]),
        "output": new_dense(rng, FIRST_FILTERS, tags),
    }


def reconstruct(weights: Weights, x: Array, settled: list[Weights] | None = None) -> Array:
    """Windows in, windows out (equations 10 to 13).

    A block with a `gain` is normalised over the batch. `settled` then receives the block as a
    plain convolution that does the same to any window alone.
    """

    def block(convolve: Any, layer: Weights, x: Array) -> Array:
        if "gain" not in layer:
            return relu(convolve(layer, x))
        x = convolve({**layer, "bias": 0}, x)
        flat = x.reshape(-1, x.shape[2])
        mean = flat.mean(axis=0)
        gain = layer["gain"] / (((flat - mean) ** 2).mean(axis=0) + EPSILON) ** 0.5
        bias = layer["bias"] - mean * gain
        if settled is not None:
            settled.append({"matrix": layer["matrix"] * gain, "bias": bias})
        return relu(x * gain + bias)

    for layer in weights["encoder"]:
        x = layers.pool(block(layers.convolve, layer, x))
    x = dense(weights["code"], x)
    for layer in weights["decoder"]:
        x = block(layers.convolve_transposed, layer, layers.upsample(x))
    return dense(weights["output"], x)


def reconstruction_loss(weights: Weights, x: Array) -> Array:
    """The mean square of equation 14, over every step and tag."""
    return ((reconstruct(weights, x) - x) ** 2).mean()


def settle(weights: Weights, x: Floats) -> Weights:
    """The weights with the normalisation of windows `x` folded into each convolution."""
    blocks: list[Weights] = []
    reconstruct(weights, x, blocks)
    depth = len(weights["encoder"])
    return {**weights, "encoder": blocks[:depth], "decoder": blocks[depth:]}


class Cae(PerTarget):
    defaults: ClassVar[Mapping[str, Any]] = {
        "depth": 2,
        "hidden": 16,
        **WINDOW_TRAINING,
        # At the others' rate, one seed in four ends with a bias that flags 2% of healthy rows.
        "learning_rate": 0.002,
        "epochs": 300,
    }
    sees_target = True

    @classmethod
    def fit(cls, training: Training, settings: Mapping[str, Any]) -> Self:
        check(settings)
        if settings["window"] % (halvings := 2 ** settings["depth"]):
            raise OptionError(
                f"Each level of depth halves the window, so a depth of {settings['depth']} needs "
                f"a window that is a multiple of {halvings}, not {settings['window']}."
            )
        return super().fit(training, settings)

    @classmethod
    def learn(cls, lesson: Lesson) -> Weights:
        from forewarn.models.descent import minimise

        taught, settings = lesson.taught, lesson.settings
        typical = taught.thinned(SETTLING_WINDOWS).x
        weights = minimise(
            reconstruction_loss,
            new(lesson.rng, taught.x.shape[2], settings["depth"], settings["hidden"]),
            drawing(lesson, taught.x),
            steps(lesson, settings["epochs"]),
            settings["learning_rate"],
            judge=lambda weights: cls.error(settle(weights, typical), lesson.held_out),
        )
        return settle(weights, typical)

    @classmethod
    def predict(cls, weights: Weights, x: Floats) -> Floats:
        found: Floats = reconstruct(weights, x)[:, -1, 0]
        return found
