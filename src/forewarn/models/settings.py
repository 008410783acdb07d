"""The range that each setting of the papers' models may take."""

from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any

from forewarn.errors import OptionError

RANGES: Mapping[str, tuple[float, float]] = {
    "batch": (8, 4096),
    "components": (0, 1000),
    "confidence": (0.5, 0.999999),
    "corruption": (0.0, 10.0),
    "depth": (1, 4),
    "epochs": (1, 100_000),
    "first_epochs": (1, 100_000),
    "second_epochs": (1, 100_000),
    "generations": (1, 1000),
    "hidden": (1, 1000),
    "first_hidden": (1, 1000),
    "second_hidden": (1, 1000),
    "l2": (0.0, 1000.0),
    "learning_rate": (1e-6, 1.0),
    "population": (2, 1000),
    "sparsity": (0.001, 0.999),
    "sparsity_weight": (0.0, 1000.0),
    "variance": (0.01, 1.0),
    "window": (2, 256),
}
"""Whole bounds ask for a whole number."""


def check(settings: Mapping[str, Any]) -> None:
    """Refuse a setting that is not a number in its range."""
    for name, value in settings.items():
        low, high = RANGES[name]
        whole = isinstance(low, int)
        is_number = isinstance(value, Integral if whole else Real) and not isinstance(value, bool)
        if not (is_number and low <= value <= high):
            raise OptionError(
                f"The setting {name} is {value!r}. "
                f"Give a {'whole ' if whole else ''}number from {low:g} to {high:g}."
            )
