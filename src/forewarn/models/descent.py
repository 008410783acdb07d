"""The one training loop of all networks: Adam on mini-batches, under `lax.scan`.

Importing this module imports JAX, so only code that is about to train does.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import numpy as np
import optax
from jax.flatten_util import ravel_pytree

from forewarn.models.layers import Array, Weights

ROUND = 50
"""Steps to a compiled call. It is fixed, so that one compilation serves any length of training."""
CHECKS = 10
WARM_UP = 0.03
"""Share of the steps over which the learning rate rises."""

Loss = Callable[..., Array]
"""(weights, *batch) -> a number. It keys the compiled code, so it must outlive the call."""
Batches = Callable[[int], tuple[Array, ...]]
"""count -> single-precision arrays, each with `count` mini-batches along its first axis."""


def minimise(
    loss: Loss,
    weights: Weights,
    batches: Batches,
    steps: int,
    learning_rate: float,
    judge: Callable[[Weights], float] | None = None,
) -> Weights:
    """The weights after `steps` (rounded up to whole rounds), or those that `judge` put lowest."""
    rates = learning_rates(steps, learning_rate).reshape(-1, ROUND)
    weights = jax.tree.map(lambda leaf: np.asarray(leaf, np.float32), weights)
    zeros = np.zeros(sum(leaf.size for leaf in jax.tree.leaves(weights)), np.float32)
    moments = optax.ScaleByAdamState(count=np.zeros((), np.int32), mu=zeros, nu=zeros)
    checkpoints = []
    for part in np.array_split(rates, min(CHECKS, len(rates))):
        for round_rates in part:
            # The next batches are drawn while this round runs; waiting keeps them from piling up.
            drawn = batches(ROUND)
            jax.block_until_ready(moments)  # type: ignore[no-untyped-call]
            weights, moments = _round(loss, weights, moments, round_rates, drawn)
        checkpoints.append(jax.tree.map(lambda leaf: np.asarray(leaf, np.float64), weights))
    best: Weights = min(checkpoints, key=judge) if judge else checkpoints[-1]
    return best


def learning_rates(steps: int, peak: float) -> Array:
    """A rate for each step: a short ramp up to `peak`, then half a cosine down to zero."""
    steps = -(-steps // ROUND) * ROUND
    done = (np.arange(steps) + 0.5) / steps
    shape = np.minimum(done / WARM_UP, 1) * (1 + np.cos(np.pi * done)) / 2
    return (peak * shape).astype(np.float32)


@partial(jax.jit, static_argnums=0)
def _round(loss: Loss, weights: Weights, moments: Any, rates: Array, batches: Any) -> Any:
    # One flat vector makes Adam a single kernel, whatever the number of layers.
    start, unravel = ravel_pytree(weights)

    def step(carried: Any, given: Any) -> tuple[Any, None]:
        (flat, moments), (rate, batch) = carried, given
        gradient, _ = ravel_pytree(jax.grad(loss)(unravel(flat), *batch))
        direction, moments = optax.scale_by_adam().update(gradient, moments)
        return (flat - rate * direction, moments), None

    (end, moments), _ = jax.lax.scan(step, (start, moments), (rates, batches))
    return unravel(end), moments
