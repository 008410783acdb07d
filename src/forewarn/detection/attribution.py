"""Whose is a change under an open event: one that has ended, one that has grown, or a new fault."""

import numpy as np

from forewarn.arrays import Floats, Records, inner_kernel, kernel
from forewarn.detection.ledger import (
    CLEARED,
    MOST_OPEN,
    RESIZED,
    SHAPE,
    Ledger,
    at_load,
    beneath,
    close_event,
    learn_shape_again,
    note,
    open_event,
)
from forewarn.detection.level_fit import foresee, learn, loosen

_STEP_BLOCKS = 3
"""A step comes in the first block, and is level from the second to the third."""
_TWO_LEVELS = 2**0.5
"""The difference of two levels wanders this much further than one."""

_FULL_SWING = -2.3
"""The growth of an event that swings to the other side, and a little further."""


@inner_kernel
def in_question(ledger: Ledger, noise: Floats, widths: Floats) -> bool:
    """Whether a level has just left the fit, so that the row may belong to another fault.

    `noise` holds the limits on the quick levels, and `widths` the row's intervals.
    """
    clock = ledger.clocks[0]
    for at in range(len(noise) if clock.blocks > _STEP_BLOCKS else 0):
        line = ledger.lines[at]
        error = abs(line.level - at_load(ledger.fit[at], clock.load))
        if error > max(line.allowed, noise[at] * widths[at]):
            return True
    return bool(clock.straying)


@kernel
def review(ledger: Ledger, changes: Records, row: int, rules: Records, limits: Floats) -> None:
    """Judge a finished block of rows. `limits` are those on a healthy block's levels."""
    clock, lines = ledger.clocks[0], ledger.lines
    load, clock.block_rows, clock.block_load = clock.block_load / clock.block_rows, 0, 0.0
    pulls, spread = foresee(ledger, rules, load)
    # A scatter from few blocks may be far too small.
    scatters = rules.scatters * (1 + (rules.memory / 2 / max(clock.blocks, 1)) ** 2)
    tolerances, worst, lead, limit, flat = np.full(len(lines), np.inf), 0.0, 0, 0.0, False
    for at in range(len(lines)):
        line, foreseen, error = lines[at], at_load(ledger.fit[at], load), 0.0
        if 2 * line.rows > rules.block:
            error, tolerances[at] = (
                line.total / line.rows - foreseen,
                limits[at] * line.widths / line.rows,
            )
            # A level that has lately moved may stop or go on.
            moved = 2 * abs(at_load(ledger.fit[at], clock.usual_load) - line.earlier)
            own = max(scatters * line.scatter, rules.least_step * abs(foreseen - line.floor), moved)
            line.allowed = allowed = spread * max(tolerances[at], own)
            if abs(error) > worst * allowed:
                worst, lead, limit = abs(error) / allowed, at, np.copysign(allowed, error)
                flat = abs(error - line.error) < rules.leeway * abs(error)
        line.error, line.total, line.widths, line.rows = error, 0.0, 0.0, 0.0
    clock.breaks = (clock.breaks + 1) * (worst > 1)
    if clock.breaks == 1:
        clock.broke = clock.stamp
    if not clock.breaks:
        learn(ledger, rules, pulls, spread)
        clock.usual_load += (load - clock.usual_load) / min(clock.blocks, 2 * rules.memory)
        for at in range(len(lines)):
            lines[at].most = lines[at].highest
            gain = 1.0 if clock.blocks <= _STEP_BLOCKS else 1 / (2 * rules.memory)
            lines[at].earlier += gain * (
                at_load(ledger.fit[at], clock.usual_load) - lines[at].earlier
            )
        _look_for_drift(ledger, changes, row, rules, tolerances)
    elif clock.breaks >= _STEP_BLOCKS:
        clock.straying = not flat and ledger.events[clock.open - 1].shaped
        if flat:
            _place_step(ledger, changes, row, rules, load, lead, limit)
        for at in range(len(lines)):
            ledger.fit[at, 0] += lines[at].error
            lines[at].earlier += lines[at].error * flat
        loosen(ledger)
        clock.breaks = 0


@inner_kernel
def _place_step(
    ledger: Ledger, changes: Records, row: int, rules: Records, load: float, lead: int, limit: float
) -> None:
    """Close or shrink the event that the step takes back, or else open a new one.

    An outage is a chance for repairs, so after one any event that is not as it was has ended.
    """
    clock, lines = ledger.clocks[0], ledger.lines
    after_outage, before = clock.broke - clock.outage < 2 * rules.settling, clock.open
    _take_shape(ledger, clock.open - 1)
    best, nearest, remains, step, swapped = -1, np.inf, 0.0, 1e-18, -1
    for at in range(len(lines)):
        step += lines[at].error ** 2
    for place in range(before - 1, -1, -1):
        along, length = 0.0, 1e-18
        for at in range(len(lines)):
            level = at_load(ledger.shapes[place, at], load)
            along, length = along + level * lines[at].error, length + level**2
        factor, aside = 1 + along / length, 1 - along**2 / length / step
        # Of events that look alike, the step goes to one that it undoes, or else to the newest.
        distance, own = min(abs(factor), rules.leeway), ledger.events[place].lead
        shown = at_load(ledger.shapes[place, own], load)
        if after_outage and abs(along) > rules.leeway * length:
            ledger.events[place].last_alarm = min(ledger.events[place].last_alarm, clock.outage)
            close_event(ledger, changes, row, CLEARED, place)
        elif -rules.leeway < factor < 1 and aside < rules.leeway**2 and distance < nearest:
            best, nearest, remains = place, distance, factor
        elif max(abs(factor), abs(1 + lines[own].error / shown)) < rules.leeway / 2:
            swapped = place  # it has gone, and something else has come
    if clock.open < before:
        return
    newest = ledger.events[before - 1]
    # The first hours of an event are all its own.
    settled = newest.start + rules.settling < clock.broke < newest.last_alarm + rules.settling
    # An event that has been this large before, and had all but gone, has come back.
    line = lines[lead]
    its_own = line.size > rules.leeway * lines[newest.lead].size
    gone = abs(at_load(ledger.shapes[before - 1, lead], load)) < rules.leeway * line.most
    back = its_own and gone and abs(line.error) < (1 + rules.leeway) * line.most
    if best >= 0:
        if remains < rules.leeway / 2:
            ledger.events[best].last_alarm = min(ledger.events[best].last_alarm, clock.broke)
        _resize(ledger, changes, row, best, remains, rules.leeway / 2)
    elif settled and not back and before < MOST_OPEN:
        open_event(ledger, changes, row, clock.broke, lead, limit, rules.hold)
        if swapped >= 0:
            ledger.events[swapped].last_alarm = clock.broke
            close_event(ledger, changes, row, CLEARED, swapped)
    else:
        learn_shape_again(ledger)


@kernel
def _look_for_drift(
    ledger: Ledger, changes: Records, row: int, rules: Records, tolerances: Floats
) -> None:
    """See whether the levels have slowly left the proportions of the newest event."""
    clock, lines = ledger.clocks[0], ledger.lines
    place, load = clock.open - 1, clock.usual_load
    newest, moved, size = ledger.events[place], np.empty(len(lines)), 0.0
    clock.straying = False
    if not newest.shaped:
        if newest.age - newest.upset >= rules.shaping:
            _take_shape(ledger, place)
        return
    for at in range(len(lines)):
        level = beneath(ledger, at, clock.open, load)
        moved[at] = at_load(ledger.fit[at], load) - level
        share = rules.least_step * (level - lines[at].floor)
        tolerances[at] = np.hypot(_TWO_LEVELS * max(tolerances[at], 2 * lines[at].scatter), share)
        size = max(size, abs(at_load(ledger.shapes[place, at], load)))
    misfit, lead, limit, growth = _leftover(ledger, place, moved, tolerances)
    for older in range(place if (np.abs(moved) > tolerances / 2).any() else 0):
        other, _, _, change = _leftover(ledger, older, moved, tolerances)
        # Drift comes in small parts. Only a shape that is all noise must be multiplied to fit.
        if other < min(misfit / 2, 1.0) and abs(change) < 1 + rules.leeway:
            _resize(ledger, changes, row, older, 1 + change, rules.leeway / 2)
            for at in range(len(lines) if change > 0 else 0):  # a larger shape is a truer one
                rest = at_load(ledger.fit[at], load) - beneath(ledger, at, clock.open, load)
                ledger.shapes[older, at, 0] += rest * np.isfinite(tolerances[at])
            return
    clock.strays = (clock.strays + 1) * (misfit > 1)
    if clock.strays == 1:
        clock.broke = clock.stamp
    if misfit <= 1 and growth > rules.leeway and size * rules.leeway < 1:
        _take_shape(ledger, place)  # a faint shape is mostly noise, and a larger one is better
    lasted = clock.strays * rules.block * rules.interval >= rules.settling
    clock.straying = clock.strays > 0 and not lasted
    if lasted and clock.open < MOST_OPEN and lines[lead].on:
        open_event(ledger, changes, row, clock.broke, lead, limit, 0)


@inner_kernel
def _leftover(
    ledger: Ledger, place: int, moved: Floats, tolerances: Floats
) -> tuple[float, int, float, float]:
    """Let one event grow or shrink, by weighted least squares, to explain what has moved.

    Gives the worst statistic's misfit in tolerances, which that is, its tolerance with the sign of
    what is left, and the growth as a share of the event.
    """
    load, along, length = ledger.clocks[0].usual_load, 0.0, 1e-18
    for at in range(len(moved)):
        level = at_load(ledger.shapes[place, at], load) / tolerances[at]
        along, length = along + moved[at] / tolerances[at] * level, length + level**2
    growth, misfit, lead, limit = max(along / length, _FULL_SWING), 0.0, 0, 0.0
    for at in range(len(moved)):
        left = moved[at] - growth * at_load(ledger.shapes[place, at], load)
        allowed = tolerances[at] * max(abs(1 + growth), 1.0)  # the error in a shape grows with it
        if abs(left) > misfit * allowed:
            misfit, lead, limit = abs(left) / allowed, at, np.copysign(allowed, left)
    return misfit, lead, limit, growth


@inner_kernel
def _take_shape(ledger: Ledger, place: int) -> None:
    """Give the newest event what the fit holds beyond the older ones."""
    ledger.events[place].shaped = True
    for at in range(len(ledger.lines)):
        for term in range(SHAPE):
            own = ledger.fit[at, term] - (0.0 if term else ledger.lines[at].floor)
            for older in range(place):
                own -= ledger.shapes[older, at, term]
            ledger.shapes[place, at, term] = own


@inner_kernel
def _resize(
    ledger: Ledger, changes: Records, row: int, place: int, factor: float, least: float
) -> None:
    """An event has grown or shrunk. Below the `least` factor it has ended."""
    ledger.clocks[0].strays = 0
    if factor < least:
        close_event(ledger, changes, row, CLEARED, place)
        return
    note(ledger, changes, row, RESIZED, place, factor)
    for at in range(len(ledger.lines)):
        for term in range(SHAPE):
            ledger.shapes[place, at, term] *= factor
