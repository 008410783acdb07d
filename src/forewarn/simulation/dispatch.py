"""The load of a unit that follows the grid, with its shutdowns."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from forewarn.arrays import DAY, HOUR, MINUTE, Flags, Floats, Integers
from forewarn.simulation.timeline import Timeline

Shutdowns: TypeAlias = Sequence[tuple[int, int]]

IDLE_LOAD = 0.2
"""The share of rated load at which the unit leaves and rejoins the grid."""

_SOAK = HOUR
_START_RATE = 0.005 / MINUTE
_DAILY_HOURS = (0, 4, 7, 10, 13, 16, 19, 22, 24)
_DAILY_DEMAND = (0.25, 0.05, 0.45, 0.85, 0.55, 0.7, 1.0, 0.6, 0.25)


def follow_load(timeline: Timeline, load_range: tuple[float, float], stops: Shutdowns) -> Floats:
    """Load as a share of rated: set points held and ramped, and frequency control on top."""
    low, high = load_range
    random = timeline.random("dispatch")
    times, loads = [0.0], [low + (high - low) * _DAILY_DEMAND[0]]
    weather = 0.0
    while times[-1] <= timeline.elapsed[-1]:
        held_until = times[-1] + random.uniform(20, 150) * MINUTE
        weather = 0.95 * weather + random.normal(0, 0.04)
        daily = np.interp(held_until % DAY / HOUR, _DAILY_HOURS, _DAILY_DEMAND)
        load = low + (high - low) * min(max(daily + weather + random.normal(0, 0.15), 0), 1)
        ramp = abs(load - loads[-1]) / random.uniform(0.006, 0.015) * MINUTE
        times += [held_until, held_until + ramp]
        loads += [loads[-1], load]
    elapsed = timeline.elapsed
    demand = np.interp(elapsed, times, loads) + timeline.wander("frequency", 0.004, 5 * MINUTE)
    for begin, end in stops:
        away = np.maximum(np.maximum(begin - elapsed, elapsed - end - _SOAK), 0)
        demand = np.minimum(demand, IDLE_LOAD + _START_RATE * away)
    return timeline.lag(demand, MINUTE)


def on_line(elapsed: Integers, stops: Shutdowns) -> Flags:
    running = np.ones(len(elapsed), np.bool_)
    for begin, end in stops:
        running &= (elapsed < begin) | (elapsed >= end)
    return running


def share_left(elapsed: Integers, stops: Shutdowns, fall: int, rise: int) -> Floats:
    """1 in service; decays with time constant `fall` in a shutdown and recovers with `rise`."""
    share = np.ones(len(elapsed))
    for begin, end in stops:
        lost = -np.expm1(-np.clip(elapsed - begin, 0, end - begin) / fall)
        share *= 1 - lost * np.exp(-np.maximum(elapsed - end, 0) / rise)
    return share
