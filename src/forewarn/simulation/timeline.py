"""The time axis of a simulation, with the lags and the random processes that run along it."""

import zlib
from dataclasses import dataclass
from functools import cached_property
from math import exp, sqrt

import numpy as np

from forewarn.arrays import MINUTE, Floats, Integers, kernel


@dataclass(frozen=True)
class Timeline:
    """`rows` times, `step` microseconds apart."""

    rows: int
    step: int
    seed: int

    @cached_property
    def elapsed(self) -> Integers:
        return np.arange(self.rows, dtype=np.int64) * self.step

    def random(self, name: str) -> np.random.Generator:
        """A generator for one named purpose, so that no draw shifts those of another."""
        return np.random.default_rng([self.seed, zlib.crc32(name.encode())])

    def lag(self, values: Floats, time_constant: int) -> Floats:
        """The response of a first-order lag, exact for an input that is linear between rows."""
        steps = self.step / time_constant
        kept = exp(-steps)
        newest = 1 - (1 - kept) / steps
        return _recur(values, kept, newest, 1 - kept - newest)

    def wander(self, name: str, sigma: float, time_constant: int) -> Floats:
        """An Ornstein-Uhlenbeck process, drawn by the minute so as to be the same at any step."""
        minutes = (self.rows - 1) * self.step // MINUTE + 2
        kept = exp(-MINUTE / time_constant)
        shocks = self.random(name).standard_normal(minutes)
        path = sigma * _recur(shocks, kept, sqrt(1 - kept**2), 0.0)
        return self.resample(path, MINUTE)

    def resample(self, values: Floats, step: int) -> Floats:
        """Values that are `step` apart, interpolated to this timeline."""
        if self.step % step == 0:
            return values[:: self.step // step][: self.rows].copy()
        return np.interp(self.elapsed, np.arange(len(values)) * step, values)


@kernel
def _recur(values: Floats, kept: float, newest: float, previous: float) -> Floats:
    result = np.empty_like(values)
    result[0] = values[0]
    for i in range(1, len(values)):
        result[i] = kept * result[i - 1] + newest * values[i] + previous * values[i - 1]
    return result
