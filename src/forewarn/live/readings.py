"""Readings on their way from a source to an asset, and the clock that stamps them."""

import time
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from forewarn.data.rows import Rows

READING = np.dtype([("tag", "<i8"), ("stamp", "<i8"), ("value", "<f8")])
"""`tag` is a position among the tags that the asset reads. A bad reading's value is NaN."""

Readings: TypeAlias = NDArray[np.void]
Delivery: TypeAlias = tuple[str, Readings]
"""An asset's id, and readings that arrived together."""


def now() -> int:
    """Microseconds since 1970, UTC."""
    return time.time_ns() // 1000


def readings_of(rows: Rows) -> Readings:
    """What a source would have sent for these rows: everything that is not merely held."""
    sent = np.ones(rows.values.shape, bool) if rows.held is None else ~rows.held
    row, tag = np.nonzero(sent.T)
    readings = np.empty(len(row), READING)
    readings["tag"], readings["stamp"] = tag, rows.time[row]
    readings["value"] = rows.values[tag, row]
    return readings
