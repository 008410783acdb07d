"""The open events of one asset, as compiled loops keep them, and how one opens and closes.

The events form a stack. Each older one stays as it was when the next one began, and the newest
takes what is left. Levels are in multiples of each statistic's smallest shift.
"""

from typing import NamedTuple

import numpy as np

from forewarn.arrays import Floats, Records, inner_kernel

MOST_OPEN = 8
OPENED, CLEARED, RESIZED, REPLACED = range(4)
"""An event is replaced when a dead sensor turns out to have raised it."""
SHAPE, TERMS = 3, 5
"""A fault's effect is a parabola in the load. Its first two terms may each have a trend."""

CHANGE = np.dtype(
    [
        ("row", np.int64),
        ("kind", np.int64),
        ("number", np.int64),
        ("start", np.int64),
        ("last_alarm", np.int64),
        ("relative", np.bool_),  # opened: it is measured from the level before it, not from zero
        ("factor", np.float64),  # resized: its new size over the old
    ]
)
EVENT = np.dtype(
    [
        ("number", np.int64),
        ("start", np.int64),
        ("last_alarm", np.int64),
        ("age", np.int64),  # judged time since it opened, and since its last alarm
        ("quiet", np.int64),
        ("held_until", np.int64),  # till then a step keeps it in alarm without the baseline
        ("lead", np.int64),  # the statistic that shows it best
        ("limit", np.float64),  # signed: what the lead passed, if it is relative; else 0
        ("level", np.float64),  # what it adds to the lead now
        ("peak", np.float64),  # its highest score
        ("width", np.float64),  # the narrowest interval of the lead in alarm
        ("rows", np.int64),  # in alarm
        ("shaped", np.bool_),  # whether its shape is known, and the age since which it is learned
        ("upset", np.int64),
    ]
)
CLOCK = np.dtype(
    [
        ("stamp", np.int64),
        ("load", np.float64),
        ("open", np.int64),
        ("opened", np.int64),  # ever
        ("changes", np.int64),  # noted in this chunk
        ("alarm", np.bool_),
        ("outage", np.int64),  # the last stamp of the last stop or long gap
        ("closed", np.int64),  # when an event last closed
        ("block_rows", np.int64),  # so far, and the sum of their loads
        ("block_load", np.float64),
        ("blocks", np.int64),  # that the fit has learned from
        ("usual_load", np.float64),
        ("breaks", np.int64),  # blocks in a row that the fit did not foresee, and since when
        ("broke", np.int64),
        ("strays", np.int64),  # blocks in a row on which the fit had left the events' shapes
        ("straying", np.bool_),  # whether that may yet become an event
    ]
)
LINE = np.dtype(
    [
        ("on", np.bool_),  # the baseline's alarm
        ("over", np.int64),  # for how long the score has been above 1
        ("score", np.float64),  # on the last row
        ("peak", np.float64),  # over two rows, so that a spike is none
        ("bar", np.float64),  # what the score must pass while an ended fault fades from it
        ("level", np.float64),  # a quick EWMA, while an event is open
        ("floor", np.float64),  # the level under the oldest event
        ("mean", np.float64),  # what the newest event has added in alarm
        ("size", np.float64),  # the like, without its sign
        ("most", np.float64),  # the most that it added before the blocks now in question
        ("highest", np.float64),  # and including those
        ("total", np.float64),  # the block's sums of levels, widths and rows
        ("widths", np.float64),
        ("rows", np.float64),
        ("earlier", np.float64),  # the fit at the usual load, averaged over a day
        ("error", np.float64),  # of the fit, on the last block
        ("scatter", np.float64),  # its mean size
        ("allowed", np.float64),  # the largest that is no news
    ]
)


class Ledger(NamedTuple):
    clocks: Records
    events: Records
    """Oldest first."""
    shapes: Floats
    """(events, statistics, SHAPE): what each event adds."""
    lines: Records
    """Per statistic."""
    fit: Floats
    """(statistics, TERMS): the recent levels, as a function of load and time."""
    covariance: Floats
    """Of those terms, over that of a block's level."""


def empty(statistics: int) -> Ledger:
    events, lines = np.zeros(MOST_OPEN, EVENT), np.zeros(statistics, LINE)
    fit = np.zeros((statistics, TERMS)), np.zeros((TERMS, TERMS))
    return Ledger(np.zeros(1, CLOCK), events, np.zeros((MOST_OPEN, statistics, SHAPE)), lines, *fit)


@inner_kernel
def at_load(terms: Floats, load: float) -> float:
    return float(terms[0] + load * (terms[1] + load * terms[2]))


@inner_kernel
def beneath(ledger: Ledger, at: int, place: int, load: float) -> float:
    """The level of a statistic under the event at this place in the stack."""
    level: float = ledger.lines[at].floor
    for older in range(place):
        level += at_load(ledger.shapes[older, at], load)
    return level


@inner_kernel
def note(ledger: Ledger, changes: Records, row: int, kind: int, place: int, factor: float) -> None:
    clock, event = ledger.clocks[0], ledger.events[place]
    change = changes[clock.changes]
    change.row, change.kind, change.number, change.factor = row, kind, event.number, factor
    change.start, change.last_alarm = event.start, event.last_alarm
    change.relative = event.limit != 0
    clock.changes += 1


@inner_kernel
def open_event(
    ledger: Ledger, changes: Records, row: int, start: int, lead: int, limit: float, hold: int
) -> None:
    clock = ledger.clocks[0]
    place, event = clock.open, ledger.events[clock.open]
    event.number, event.start, event.last_alarm = clock.opened, start, clock.stamp
    event.age, event.quiet, event.held_until, event.lead = 0, 0, start + hold, lead
    event.limit, event.peak, event.width, event.rows, event.shaped = limit, 1.0, np.inf, 0, False
    event.upset, clock.straying = 0, False
    event.level = ledger.lines[lead].level - beneath(ledger, lead, place, clock.load)
    clock.open, clock.opened, clock.breaks, clock.strays = place + 1, clock.opened + 1, 0, 0
    clock.blocks *= place > 0
    note(ledger, changes, row, OPENED, place, 1.0)


@inner_kernel
def learn_shape_again(ledger: Ledger) -> None:
    newest = ledger.events[ledger.clocks[0].open - 1]
    newest.shaped, newest.upset = False, newest.age


@inner_kernel
def close_event(ledger: Ledger, changes: Records, row: int, kind: int, place: int) -> None:
    note(ledger, changes, row, kind, place, 0.0)
    clock = ledger.clocks[0]
    clock.open, clock.strays, clock.closed = clock.open - 1, 0, clock.stamp
    for later in range(place, clock.open):
        ledger.events[later] = ledger.events[later + 1]
        for at in range(len(ledger.lines)):
            for term in range(SHAPE):
                ledger.shapes[later, at, term] = ledger.shapes[later + 1, at, term]
    if clock.open:
        ledger.events[clock.open - 1].rows *= place < clock.open
        return
    clock.block_rows, clock.block_load = 0, 0.0
    for line in ledger.lines:  # what is still over the limit must raise its alarm anew
        line.on, line.floor, line.bar = False, 0.0, np.inf if line.on else line.bar
        line.total = line.widths = line.rows = 0.0
