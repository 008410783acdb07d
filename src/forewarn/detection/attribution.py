"""Whose is a change under an open event: one that has ended, one that has grown, or a new fault."""

import numpy as np

from forewarn.arrays import Floats, Records, kernel
from forewarn.detection.ledger import (
    CLEARED,
    MOST_OPEN,
    RESIZED,
    Ledger,
    accounted,
    close_event,
    note,
    open_event,
)


@kernel
def review(
    ledger: Ledger, changes: Records, row: int, rules: Records, noise: Floats, widths: Floats
) -> None:
    """Look for a slow change that the newest event's growth does not explain.

    `noise` holds the limits on the statistics' levels, and `widths` this row's intervals.
    """
    clock = ledger.clocks[0]
    newest = ledger.events[clock.open - 1]
    if not newest.limit:
        newest.lead = np.abs(ledger.signatures[clock.open - 1]).argmax()
    moved, tolerance = _moved(ledger, rules, noise, widths)
    misfit, lead, left, _ = _leftover(moved, tolerance, ledger.signatures[clock.open - 1], newest)
    # Twice in a row, since a change of load passes.
    clock.unexplained = (clock.unexplained + 1) * (misfit > 1 and newest.age >= rules.settling)
    if clock.unexplained < 2 or _close_ended(ledger, changes, row, rules, moved):
        return
    for place in range(clock.open - 2, -1, -1):
        event = ledger.events[place]
        misfit, _, _, growth = _leftover(moved, tolerance, ledger.signatures[place], event)
        if misfit <= 1:
            note(ledger, changes, row, RESIZED, place, 1 + growth / event.size)
            event.size, clock.unexplained = max(event.size + growth, 1e-9), 0
            return
    if clock.open < MOST_OPEN and ledger.lines[lead].on:
        open_event(ledger, changes, row, lead, np.copysign(tolerance[lead], left), 0)


@kernel
def place_step(
    ledger: Ledger,
    changes: Records,
    row: int,
    rules: Records,
    noise: Floats,
    widths: Floats,
    step: Records,
    unit: float,
    expected: Floats,
) -> None:
    """Account for a step of the recent chart. `expected` is that of the newest event's lead."""
    clock, at = ledger.clocks[0], step.statistic
    newest = ledger.events[clock.open - 1]
    moved, _ = _moved(ledger, rules, noise, widths)
    if newest.age < rules.settling:
        # A young event has no level yet. The step is its own start, unless it ends an older one.
        for line in range(len(moved)):
            moved[line] = step.size / unit * (line == at)
    # Most faults show more at some loads than at others.
    margin = (newest.highest - newest.lowest) / 4
    known = newest.lowest - margin <= expected <= newest.highest + margin
    stands_out = abs(step.size / unit) > rules.scatters * ledger.lines[at].scatter
    after_outage = clock.stamp - clock.outage < 2 * rules.settling
    if not (known and stands_out and (step.abrupt or after_outage)):
        return
    if _close_ended(ledger, changes, row, rules, moved) or step.undoes:
        return
    if newest.age >= rules.settling and clock.open < MOST_OPEN:
        limit = np.copysign(step.limit / unit, step.size)
        open_event(ledger, changes, row, at, limit, clock.stamp + rules.hold)


@kernel
def _moved(ledger: Ledger, rules: Records, noise: Floats, widths: Floats) -> tuple[Floats, Floats]:
    """Per statistic: how far it is from what the events account for, and how far it may be."""
    moved, tolerance = np.zeros(len(noise)), np.full(len(noise), np.inf)
    for at in range(len(noise)):
        if not np.isnan(widths[at]):
            line, level = ledger.lines[at], accounted(ledger, at, ledger.clocks[0].open)
            moved[at] = line.level - level
            own = rules.leeway * abs(level - line.floor) + rules.scatters * line.scatter
            tolerance[at] = np.hypot(noise[at] * widths[at], own)
    return moved, tolerance


@kernel
def _leftover(
    moved: Floats, tolerance: Floats, signature: Floats, event: Records
) -> tuple[float, int, float, float]:
    """Let one event grow or shrink, by weighted least squares, to explain what has moved.

    Gives the worst statistic's misfit in tolerances, which that is, what is left, and the growth.
    """
    along, length = 0.0, 1e-18
    for at in range(len(moved)):
        along += moved[at] * signature[at] / tolerance[at] ** 2
        length += (signature[at] / tolerance[at]) ** 2
    growth = max(along / length, -event.size)
    # The error in a signature grows with it.
    stretch = max(1 + growth / event.size, 1.0)
    misfit, lead = 0.0, 0
    for at in range(len(moved)):
        left = abs(moved[at] - growth * signature[at]) / (tolerance[at] * stretch)
        if left > misfit:
            misfit, lead = left, at
    return misfit, lead, moved[lead] - growth * signature[lead], growth


@kernel
def _close_ended(ledger: Ledger, changes: Records, row: int, rules: Records, moved: Floats) -> bool:
    """Close the event whose level the change takes back. An outage is a chance for repairs, so
    after one, any event that no longer reads as it did has ended."""
    clock = ledger.clocks[0]
    after_outage = clock.stamp - clock.outage < 2 * rules.settling
    best, nearest, closed = -1, rules.leeway / 2, False
    for place in range(clock.open - 1, -1, -1):
        event = ledger.events[place]
        level = event.size * ledger.signatures[place, event.lead]
        if after_outage and event.start < clock.outage:
            if abs(moved[event.lead]) > rules.leeway * abs(level):
                event.last_alarm = min(event.last_alarm, clock.outage)
                close_event(ledger, changes, row, CLEARED, place)
                closed = True
        elif abs(moved[event.lead] + level) < nearest * abs(level):
            best, nearest = place, abs(moved[event.lead] / level + 1)
    if best >= 0 and not closed:
        close_event(ledger, changes, row, CLEARED, best)
    return closed or best >= 0
