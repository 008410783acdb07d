"""The array types that all stages share, and the decorator for their compiled loops."""

from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Flags: TypeAlias = NDArray[np.bool_]
Integers: TypeAlias = NDArray[np.int64]
Stamps: TypeAlias = NDArray[np.int64]
"""Microseconds since 1970: UTC where the data has a zone, else the plant's wall clock."""

Records: TypeAlias = Any
"""A numpy array with named numeric fields. Compiled loops read these as attributes."""

Saved: TypeAlias = dict[str, Any]
"""What goes into a model file: JSON values and numeric arrays, nested in dicts and lists."""

Memory: TypeAlias = dict[str, Any]
"""What a stage carries from one chunk to the next. It has the form of `Saved`."""

SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
MONTH = 30 * DAY

_Function = TypeVar("_Function", bound=Callable[..., Any])


def kernel(function: _Function) -> _Function:
    """Compile a loop on first use and cache it on disk. Division by zero follows numpy."""
    import numba

    return cast(_Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def inner_kernel(function: _Function) -> _Function:
    """A kernel that another calls for each row. It makes no array, so it need count no references,
    which would take longer than its work."""
    import numba

    options: dict[str, Any] = {"cache": True, "nogil": True, "error_model": "numpy", "_nrt": False}
    return cast(_Function, numba.njit(**options)(function))


def thinned(values: Floats, most: int = 16_384) -> Floats:
    """Evenly spread entries along the last axis: enough for a quantile or a correlation."""
    return values[..., :: max(-(-values.shape[-1] // most), 1)]
