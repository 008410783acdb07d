"""SDSAE-BP: two denoising sparse autoencoders, trained in turn and frozen, under a BP head.

Equation numbers and the defaults (Table 2) are those of the feedwater-heater paper.
"""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from forewarn.arrays import Floats
from forewarn.models.feedforward import Bp
from forewarn.models.layers import (
    Array,
    Weights,
    dense,
    folded,
    library,
    new_dense,
    sigmoid,
    standardising,
)
from forewarn.models.network import ROW_TRAINING, drawing, recoded, steps
from forewarn.models.per_target import Lesson, PerTarget

NOISE_ROWS = 16_384
"""Rows of white noise that batches draw from: picking a row is far quicker than making one."""


def divergence(wanted: Array, actual: Array) -> Array:
    """KL(rho || rho_i) between a wanted and an actual mean activation, in nats (equation 7)."""
    xp = library(actual)
    actual = xp.clip(actual, 1e-6, 1 - 1e-6)
    return wanted * xp.log(wanted / actual) + (1 - wanted) * xp.log((1 - wanted) / (1 - actual))


def sparse_loss(weights: Weights, x: Array, noise: Array, penalties: Array) -> Array:
    """Equation 8 for rows `x`. `penalties` holds lambda (L2), eta (sparsity weight) and rho."""
    l2, sparsity_weight, sparsity = penalties
    code = sigmoid(dense(weights["encoder"], x + noise))
    misfit = ((dense(weights["decoder"], code) - x) ** 2).sum() / len(x)
    size = sum((layer["matrix"] ** 2).sum() for layer in weights.values())
    return misfit + l2 * size + sparsity_weight * divergence(sparsity, code.mean(axis=0)).sum()


def pretrained(lesson: Lesson, x: Floats, hidden: int, epochs: int) -> Weights:
    """The encoder of one autoencoder of rows `x`, with their standardisation folded in."""
    from forewarn.models.descent import minimise

    settings, rng, width = lesson.settings, lesson.rng, x.shape[1]
    front = standardising(x)
    clean = drawing(lesson, dense(front, x))
    noise = drawing(lesson, rng.normal(0, settings["corruption"], (NOISE_ROWS, width)))
    penalties = np.array([settings[key] for key in ("l2", "sparsity_weight", "sparsity")], "f4")
    weights = minimise(
        sparse_loss,
        {"encoder": new_dense(rng, width, hidden), "decoder": new_dense(rng, hidden, width)},
        lambda count: (*clean(count), *noise(count), np.tile(penalties, (count, 1))),
        steps(lesson, epochs),
        settings["learning_rate"],
    )
    return folded(front, weights["encoder"])


def encode(encoders: list[Weights], x: Floats) -> Floats:
    for encoder in encoders:
        x = sigmoid(dense(encoder, x))
    return x


class SdsaeBp(PerTarget):
    defaults: ClassVar[Mapping[str, Any]] = {
        "corruption": 0.1,
        "first_hidden": 7,
        "second_hidden": 4,
        "hidden": 7,
        "first_epochs": 1000,
        "second_epochs": 500,
        "l2": 0.001,
        "sparsity_weight": 4.0,
        "sparsity": 0.05,
        **ROW_TRAINING,
    }

    @classmethod
    def learn(cls, lesson: Lesson) -> Weights:
        encoders: list[Weights] = []
        for stage in ("first", "second"):
            hidden, epochs = (lesson.settings[f"{stage}_{key}"] for key in ("hidden", "epochs"))
            x = encode(encoders, lesson.taught.x[:, -1])
            encoders.append(pretrained(lesson, x, hidden, epochs))
        head = Bp.learn(recoded(lesson, lambda x: encode(encoders, x)))
        return {"encoders": encoders, "head": head}

    @classmethod
    def predict(cls, weights: Weights, x: Floats) -> Floats:
        return Bp.predict(weights["head"], encode(weights["encoders"], x))
