"""Network layers, written once for two array libraries.

JAX differentiates them in single precision while a network trains. numpy runs them in double
precision when it scores, so that scoring compiles nothing and no chunk length changes a result.
Windows are (examples, steps, channels), oldest step first.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np

from forewarn.arrays import Floats

Array: TypeAlias = Any
"""A numpy or a JAX array."""
Weights: TypeAlias = dict[str, Any]
"""Arrays, nested in dicts and lists."""

KERNEL = 3


def library(x: Array) -> Any:
    """numpy or jax.numpy, whichever `x` belongs to."""
    return x.__array_namespace__()


def tanh(x: Array) -> Array:
    return library(x).tanh(x)


def sigmoid(x: Array) -> Array:
    # The usual 1 / (1 + exp(-x)) overflows on wild readings.
    return 0.5 + 0.5 * tanh(0.5 * x)


def relu(x: Array) -> Array:
    return library(x).maximum(x, 0)


def new_dense(rng: np.random.Generator, inputs: int, outputs: int) -> Weights:
    """Uniform weights after Glorot and Bengio (2010), and no bias."""
    reach = np.sqrt(6 / (inputs + outputs))
    return {"matrix": rng.uniform(-reach, reach, (inputs, outputs)), "bias": np.zeros(outputs)}


def dense(layer: Weights, x: Array) -> Array:
    """An affine map of the last axis."""
    flat = x.reshape(-1, x.shape[-1]) @ layer["matrix"] + layer["bias"]
    return flat.reshape(*x.shape[:-1], flat.shape[-1])


def new_stack(rng: np.random.Generator, widths: Sequence[int]) -> list[Weights]:
    return [new_dense(rng, inputs, outputs) for inputs, outputs in pairwise(widths)]


def stack(layers: Sequence[Weights], x: Array, activation: Callable[[Array], Array]) -> Array:
    """Dense layers in turn, of which the last is linear."""
    for layer in layers[:-1]:
        x = activation(dense(layer, x))
    return dense(layers[-1], x)


def folded(first: Weights, second: Weights) -> Weights:
    """The one dense layer that does `first`, then `second`."""
    return {"matrix": first["matrix"] @ second["matrix"], "bias": dense(second, first["bias"])}


def standardising(x: Floats, spread: float = 1.0) -> Weights:
    """The dense layer that centres each column of `x` and gives it this standard deviation."""
    deviation = x.std(axis=0)
    factor = spread / np.where(deviation > 1e-9, deviation, 1)
    return {"matrix": np.diag(factor), "bias": -x.mean(axis=0) * factor}


def new_convolution(rng: np.random.Generator, channels: int, filters: int) -> Weights:
    return new_dense(rng, KERNEL * channels, filters)


def convolve(layer: Weights, x: Array) -> Array:
    """Each step gathers from its neighbours, as one matrix product. The end steps are repeated."""
    before, after = _neighbours(x, x[:, :1], x[:, -1:])
    return dense(layer, library(x).concatenate([before, x, after], axis=2))


def convolve_transposed(layer: Weights, x: Array) -> Array:
    """Each step spreads to its neighbours, which at stride 1 mirrors the kernel."""
    # Nothing comes from beyond the ends, which also tells a decoder which step is the last.
    nothing = library(x).zeros_like(x[:, :1])
    before, after = _neighbours(x, nothing, nothing)
    return dense(layer, library(x).concatenate([after, x, before], axis=2))


def pool(x: Array) -> Array:
    """The larger of each two steps."""
    pairs = x.reshape(len(x), x.shape[1] // 2, 2, x.shape[2])
    return library(x).maximum(pairs[:, :, 0], pairs[:, :, 1])


def upsample(x: Array) -> Array:
    return library(x).repeat(x, 2, axis=1)


def _neighbours(x: Array, first: Array, last: Array) -> tuple[Array, Array]:
    join = library(x).concatenate
    return join([first, x[:, :-1]], axis=1), join([x[:, 1:], last], axis=1)
