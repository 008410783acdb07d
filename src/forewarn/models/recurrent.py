"""Recurrent networks, which read each window from its oldest step to its newest."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from forewarn.models.layers import Array, Weights, dense, library, new_dense, sigmoid, tanh
from forewarn.models.network import WINDOW_TRAINING, Network

State = tuple[Array, ...]
"""The output, then whatever else a cell carries; each (examples, hidden)."""


class Recurrent(Network):
    defaults: ClassVar[Mapping[str, Any]] = {"hidden": 30, **WINDOW_TRAINING}
    gates: ClassVar[int]
    carried: ClassVar[int]

    @classmethod
    @abstractmethod
    def cell(cls, weights: Weights, state: State, x: Array) -> State:
        """The state after one more step `x` (examples, inputs)."""

    @classmethod
    def new(cls, rng: np.random.Generator, inputs: int, settings: Mapping[str, Any]) -> Weights:
        hidden = settings["hidden"]
        return {
            "input": new_dense(rng, inputs, cls.gates * hidden),
            "loop": new_dense(rng, hidden, cls.gates * hidden),
            "output": new_dense(rng, hidden, 1),
        }

    @classmethod
    def forward(cls, weights: Weights, x: Array) -> Array:
        blank = library(x).zeros((len(x), len(weights["output"]["matrix"])), x.dtype)
        state, steps = (blank,) * cls.carried, x.swapaxes(0, 1)
        if isinstance(x, np.ndarray):
            for step in steps:
                state = cls.cell(weights, state, step)
        else:
            from jax import lax

            state, _ = lax.scan(lambda old, step: (cls.cell(weights, old, step), ()), state, steps)
        return dense(weights["output"], state[0])


class Lstm(Recurrent):
    """Long short-term memory (Hochreiter and Schmidhuber 1997), with a forget gate."""

    gates, carried = 4, 2

    @classmethod
    def cell(cls, weights: Weights, state: State, x: Array) -> State:
        output, memory = state
        drive = dense(weights["input"], x) + dense(weights["loop"], output)
        admit, retain, news, show = library(x).split(drive, 4, axis=1)
        memory = sigmoid(retain) * memory + sigmoid(admit) * tanh(news)
        return sigmoid(show) * tanh(memory), memory


class Gru(Recurrent):
    """Gated recurrent units (Cho and others 2014), reset after the product."""

    gates, carried = 3, 1

    @classmethod
    def cell(cls, weights: Weights, state: State, x: Array) -> State:
        (output,) = state
        now = library(x).split(dense(weights["input"], x), 3, axis=1)
        past = library(x).split(dense(weights["loop"], output), 3, axis=1)
        reset, retain = sigmoid(now[0] + past[0]), sigmoid(now[1] + past[1])
        news = tanh(now[2] + reset * past[2])
        return (news + retain * (output - news),)
