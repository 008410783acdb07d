"""A convolutional network: the autoencoder's two convolutions, trained on the target."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from forewarn.models import layers
from forewarn.models.layers import Array, Weights, relu
from forewarn.models.network import WINDOW_TRAINING, Network

FILTERS = (16, 32)


class Cnn(Network):
    defaults: ClassVar[Mapping[str, Any]] = {"hidden": 16, **WINDOW_TRAINING}

    @classmethod
    def new(cls, rng: np.random.Generator, inputs: int, settings: Mapping[str, Any]) -> Weights:
        first, second = FILTERS
        return {
            "first": layers.new_convolution(rng, inputs, first),
            "second": layers.new_convolution(rng, first, second),
            "head": layers.new_stack(
                rng, [settings["window"] // 2 * second, settings["hidden"], 1]
            ),
        }

    @classmethod
    def forward(cls, weights: Weights, x: Array) -> Array:
        x = relu(layers.convolve(weights["first"], x))
        # An odd window loses its oldest step to the pooling, never its newest.
        x = relu(layers.convolve(weights["second"], layers.pool(x[:, x.shape[1] % 2 :])))
        return layers.stack(weights["head"], x.reshape(len(x), -1), relu)
