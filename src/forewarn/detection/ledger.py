"""The open events of one asset, as compiled loops keep them, and how one opens and closes.

The events form a stack. Each older one stays at the level that it had when the next one began, and
the newest takes what is left. Levels are in multiples of each statistic's smallest shift.
"""

from typing import NamedTuple

import numpy as np

from forewarn.arrays import Floats, Records, kernel

MOST_OPEN = 8
OPENED, CLEARED, RESIZED, REPLACED = range(4)
"""An event is replaced when a dead sensor turns out to have raised it."""

CHANGE = np.dtype(
    [
        ("row", np.int64),
        ("kind", np.int64),
        ("number", np.int64),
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
        ("width", np.float64),  # of the lead's interval at the last alarm
        ("rows", np.int64),  # in its signature
        ("size", np.float64),  # its present level, as a multiple of the signature
        ("lowest", np.float64),  # of the lead's expected values, which stand for the load
        ("highest", np.float64),
    ]
)
CLOCK = np.dtype(
    [
        ("stamp", np.int64),
        ("open", np.int64),
        ("opened", np.int64),  # ever
        ("changes", np.int64),  # noted in this chunk
        ("alarm", np.bool_),
        ("outage", np.int64),  # the last stamp of the last stop or long gap
        ("review", np.int64),  # rows since the last one
        ("unexplained", np.int64),  # reviews in a row that found something new
    ]
)
LINE = np.dtype(
    [
        ("on", np.bool_),  # the baseline's alarm
        ("over", np.int64),  # for how long the score has been above 1
        ("peak", np.float64),
        ("level", np.float64),  # a quick EWMA, while an event is open
        ("floor", np.float64),  # the level under the oldest event
        ("scatter", np.float64),  # its mean distance from what the events account for
    ]
)


class Ledger(NamedTuple):
    clocks: Records
    events: Records
    """Oldest first."""
    signatures: Floats
    """(events, statistics): the mean of what each event adds."""
    lines: Records
    """Per statistic."""


def empty(statistics: int) -> Ledger:
    signatures = np.zeros((MOST_OPEN, statistics))
    events, lines = np.zeros(MOST_OPEN, EVENT), np.zeros(statistics, LINE)
    return Ledger(np.zeros(1, CLOCK), events, signatures, lines)


@kernel
def accounted(ledger: Ledger, at: int, events: int) -> float:
    """The level of a statistic that the floor and the oldest so many events account for."""
    level: float = ledger.lines[at].floor
    for place in range(events):
        level += ledger.events[place].size * ledger.signatures[place, at]
    return level


@kernel
def note(ledger: Ledger, changes: Records, row: int, kind: int, place: int, factor: float) -> None:
    clock, event = ledger.clocks[0], ledger.events[place]
    change = changes[clock.changes]
    change.row, change.kind, change.number, change.factor = row, kind, event.number, factor
    change.last_alarm, change.relative = event.last_alarm, event.limit != 0
    clock.changes += 1


@kernel
def open_event(
    ledger: Ledger, changes: Records, row: int, lead: int, limit: float, held_until: int
) -> None:
    clock = ledger.clocks[0]
    place, event = clock.open, ledger.events[clock.open]
    event.number, event.start, event.last_alarm = clock.opened, clock.stamp, clock.stamp
    event.age, event.quiet, event.held_until, event.lead = 0, 0, held_until, lead
    event.limit, event.peak, event.width, event.rows, event.size = limit, 1.0, 1.0, 0, 1.0
    event.level = ledger.lines[lead].level - accounted(ledger, lead, place)
    event.lowest, event.highest = np.inf, -np.inf
    clock.open, clock.opened, clock.review, clock.unexplained = place + 1, clock.opened + 1, 0, 0
    note(ledger, changes, row, OPENED, place, 1.0)


@kernel
def close_event(ledger: Ledger, changes: Records, row: int, kind: int, place: int) -> None:
    note(ledger, changes, row, kind, place, 0.0)
    clock = ledger.clocks[0]
    clock.open, clock.unexplained = clock.open - 1, 0
    for later in range(place, clock.open):
        ledger.events[later] = ledger.events[later + 1]
        for at in range(len(ledger.lines)):
            ledger.signatures[later, at] = ledger.signatures[later + 1, at]
    # What is still over the limit must raise its alarm anew.
    for at in range(0 if clock.open else len(ledger.lines)):
        line = ledger.lines[at]
        line.on, line.floor = False, 0.0
