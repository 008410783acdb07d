"""Networks of dense layers that read the present row alone."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from forewarn.models.layers import Array, Weights, new_stack, relu, stack, tanh
from forewarn.models.network import ROW_TRAINING, Network


class Bp(Network):
    """The heater paper's back-propagation network: one hidden layer."""

    defaults: ClassVar[Mapping[str, Any]] = {"hidden": 30, **ROW_TRAINING}
    activation = staticmethod(tanh)

    @classmethod
    def widths(cls, settings: Mapping[str, Any]) -> list[int]:
        return [settings["hidden"]]

    @classmethod
    def new(cls, rng: np.random.Generator, inputs: int, settings: Mapping[str, Any]) -> Weights:
        return {"stack": new_stack(rng, [inputs, *cls.widths(settings), 1])}

    @classmethod
    def forward(cls, weights: Weights, x: Array) -> Array:
        return stack(weights["stack"], x[:, -1], cls.activation)


class DeepBp(Bp):
    """The shape of SDSAE-BP, trained all at once."""

    defaults: ClassVar[Mapping[str, Any]] = {
        "first_hidden": 7,
        "second_hidden": 4,
        "hidden": 7,
        **ROW_TRAINING,
    }

    @classmethod
    def widths(cls, settings: Mapping[str, Any]) -> list[int]:
        return [settings["first_hidden"], settings["second_hidden"], settings["hidden"]]


class Mlp(Bp):
    """The turbine paper's multilayer perceptron."""

    defaults: ClassVar[Mapping[str, Any]] = {"hidden": 32, "depth": 2, **ROW_TRAINING}
    activation = staticmethod(relu)

    @classmethod
    def widths(cls, settings: Mapping[str, Any]) -> list[int]:
        return [settings["hidden"] for _ in range(settings["depth"])]
