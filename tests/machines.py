"""A small made-up machine whose healthy behaviour is known exactly."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl
from scipy.signal import lfilter

START = datetime(2025, 1, 1)
NOISE = 0.1
"""The standard deviation of the noise on `outlet`."""


def machine(rows=6000, *, seed=0, minutes=1.0, load=None):
    """`outlet` depends on `flow` and `inlet`; those and `pressure` follow the load."""
    random = np.random.default_rng(seed)

    def noise(size):
        return random.normal(0, size, rows)

    def drift(size):
        return lfilter([1], [1, -0.98], noise(size * 0.2))

    if load is None:
        load = 80 + 15 * np.sin(np.arange(rows) / 47) + drift(2)
    flow, inlet = 5 * load + drift(4), 120 + 0.4 * load + drift(1)
    return pl.DataFrame(
        {
            "time": [at(row, minutes) for row in range(rows)],
            "load": load + noise(0.2),
            "flow": flow + noise(0.5),
            "pressure": 0.2 * load + noise(0.03),
            "inlet": inlet + noise(0.03),
            "outlet": 30 + 0.9 * inlet + 0.02 * flow + noise(NOISE),
        }
    )


def at(row, minutes=1.0):
    return START + timedelta(minutes=row * minutes)


def changed(frame, tag, first, stop=None, *, add=0.0, to=None):
    """The frame with `add` added to a tag's rows, or with those rows set `to` a value."""
    values = frame[tag].to_numpy().copy()
    values[first:stop] = values[first:stop] + add if to is None else to
    return frame.with_columns(pl.Series(tag, values))


def states(monitor, frame):
    return monitor.score(frame).samples["state"].to_numpy()
