"""An event's life: from scores to alarms, with on-delay and deadband, to states and to events."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from forewarn.arrays import Flags, Floats, Integers, Memory, Records, Stamps, kernel
from forewarn.data.spans import EARLIEST
from forewarn.detection import ledger, operating_state, settings
from forewarn.detection.attribution import place_step, review
from forewarn.detection.baseline_chart import QUICK, STEADY, BaselineChart
from forewarn.detection.ledger import (
    CHANGE,
    CLEARED,
    MOST_OPEN,
    REPLACED,
    Ledger,
    accounted,
    close_event,
    open_event,
)
from forewarn.detection.rule import Assessment, Rule
from forewarn.detection.states import ALARM, NO_DATA, NORMAL, OFF, UNFAMILIAR, Codes

_RUNNING, _STOPPING = operating_state.RUNNING, operating_state.STOPPING
_RULES = np.dtype(
    [
        ("interval", np.int64),
        ("primary", np.int64),  # how many statistics are no further view
        ("unfamiliar", np.float64),
        ("on_delay", np.int64),
        ("release", np.float64),
        ("collapse", np.float64),
        ("least_wait", np.int64),  # the off-delay, and what age and a low peak add to it
        ("aged_wait", np.int64),
        ("weak_wait", np.int64),
        ("quick", np.float64),  # gains per row
        ("steady", np.float64),
        ("sizing", np.float64),
        ("review", np.int64),  # rows between reviews; 0 for none
        ("settling", np.int64),
        ("hold", np.int64),
        ("step_release", np.float64),
        ("leeway", np.float64),
        ("scatters", np.float64),
    ]
)


class Evidence(NamedTuple):
    """What the earlier stages found in a chunk."""

    time: Stamps
    operating: Codes
    strange: Flags
    """Per row: whether a tag is beyond its healthy range, or the machine still settles."""
    statistics: Floats
    expected: Floats
    assessment: Assessment
    steps: Records
    """Of the recent chart."""
    turns: Records
    """Of the dead sensors."""


class Verdicts(NamedTuple):
    state: Codes
    """Position in `STATES`."""
    score: Floats
    """The highest score on the row; NaN where there is none."""
    leader: NDArray[np.int32]
    """The statistic that shows the newest event best, else that with the highest score, or -1."""
    newest: Flags
    """Whether the newest event is in alarm on the row."""
    changes: Records


@dataclass(frozen=True)
class Tracker:
    rules: Records
    units: Floats
    """Per statistic: its smallest shift, in which levels are measured."""
    noise: Floats
    """The limit on its quick EWMA, in that unit."""
    owners: Integers
    """Its target, or 0."""

    @classmethod
    def beside(cls, rule: Rule, owners: Integers, primary: int, interval: int) -> Self:
        units = np.array([max(rule.reach(at).shift, 1e-300) for at in range(len(owners))])
        noise, rules = np.ones(len(units)), np.zeros(1, _RULES)
        rules["interval"], rules["primary"], rules["on_delay"] = interval, primary, rule.on_delay
        rules["unfamiliar"] = settings.UNFAMILIAR_WIDTH
        rules["settling"] = max(settings.SETTLING[0], settings.SETTLING[1] * interval)
        if isinstance(rule, BaselineChart):
            gains = -np.expm1(-1 / rule.rules["scales"][0])
            noise = np.maximum(rule.limits["limits"][:, QUICK] / units, 1.0)
            rules["release"], rules["collapse"] = settings.RELEASE, settings.COLLAPSE
            rules["least_wait"] = settings.OFF_DELAY * rule.on_delay
            rules["weak_wait"] = settings.WEAK_OFF_DELAY
            rules["quick"], rules["steady"] = gains[QUICK], gains[STEADY]
            rules["sizing"] = 1 / max(settings.SIZE_MEMORY[0] / interval, settings.SIZE_MEMORY[1])
            rules["review"] = settings.OFF_DELAY * rule.on_delay // interval
            rules["hold"] = max(settings.STEP_HOLD[0], settings.STEP_HOLD[1] * interval)
            rules["step_release"] = settings.STEP_RELEASE
            rules["leeway"], rules["scatters"] = settings.LEEWAY, settings.SCATTERS
        else:
            rules["release"] = 1.0
            rules["least_wait"], rules["aged_wait"] = np.multiply(settings.PAPERS_WAIT, interval)
        return cls(rules, units, noise, owners)

    def fits(self, statistics: int, targets: int) -> bool:
        """Whether the arrays have the sizes that the compiled loops trust."""
        return bool(
            (self.rules.dtype, self.rules.shape) == (_RULES, (1,))
            and self.units.shape == self.noise.shape == self.owners.shape == (statistics,)
            and np.isin(self.owners, range(targets)).all()
        )

    def start(self) -> Memory:
        book = ledger.empty(len(self.units))
        book.clocks["outage"] = EARLIEST
        return book._asdict()

    def step(self, memory: Memory, found: Evidence) -> Verdicts:
        book = Ledger(**memory)
        # A row can open two events and resize one, a step can open one, and each can close.
        room = 5 * len(found.time) + 2 * len(found.steps) + MOST_OPEN
        changes, fitted = np.empty(room, CHANGE), (self.rules, self.units, self.noise, self.owners)
        charted = found.assessment.scores, found.assessment.width, found.steps, found.turns
        *verdicts, count = _track(*found[:5], *charted, *fitted, book, changes)
        state, score, leader, newest = verdicts
        return Verdicts(state, score, leader, newest, changes[:count])

    def lapsed(self, memory: Memory) -> dict[int, int]:
        """The open events that only wait in case their alarm comes back, with its last stamp."""
        events = memory["events"][: memory["clocks"]["open"][0]]
        waiting = events[events["quiet"] > self.rules["least_wait"]]
        return dict(waiting[["number", "last_alarm"]].tolist())

    def adopt(self, memory: Memory, start: int, last: int, lead: int, deviation: float) -> int:
        """Carry on an event that is in alarm, and give its number."""
        book, changes = Ledger(**memory), np.empty(1, CHANGE)
        book.clocks["stamp"], book.clocks["alarm"] = last, True
        book.lines["on"][lead], book.lines["level"][lead] = True, deviation / self.units[lead]
        open_event(book, changes, 0, lead, 0.0, 0)
        book.events["start"][book.clocks["open"][0] - 1] = start
        return int(changes["number"][0])


@kernel
def _track(
    time: Stamps,
    operating: Codes,
    strange: Flags,
    statistics: Floats,
    expected: Floats,
    scores: Floats,
    widths: Floats,
    steps: Records,
    turns: Records,
    all_rules: Records,
    units: Floats,
    noise: Floats,
    owners: Integers,
    book: Ledger,
    changes: Records,
) -> tuple[Codes, Floats, NDArray[np.int32], Flags, int]:
    rules, clock, lines, rows = all_rules[0], book.clocks[0], book.lines, len(time)
    states, highest = np.empty(rows, np.int8), np.empty(rows)
    leaders, newest = np.empty(rows, np.int32), np.zeros(rows, np.bool_)
    clock.changes, next_step, next_turn = 0, 0, 0
    for row in range(rows):
        gap = abs(time[row] - clock.stamp)
        # A gap counts as one row: time without data is evidence neither for nor against a fault.
        passed, clock.stamp = min(gap, rules.interval * 3 // 2), time[row]
        if operating[row] > _STOPPING or gap > rules.settling:
            clock.outage = time[row]
        if operating[row] != _RUNNING:
            stopping = ALARM if clock.alarm else UNFAMILIAR
            states[row] = stopping if operating[row] == _STOPPING else OFF
            highest[row], leaders[row] = np.nan, -1
            continue
        state, top, leader, raised, any_on = NORMAL, np.nan, -1, -1, False
        for at in range(len(lines)):
            score, line = scores[at, row], lines[at]
            if np.isnan(score):
                state = NO_DATA if at < rules.primary else state
                continue
            if not score <= top:
                top, leader = score, at
            if state == NORMAL and strange[row] and at < rules.primary:
                state = UNFAMILIAR if widths[at, row] > rules.unfamiliar else NORMAL
            if line.on:
                # The deadband holds a score that hovers at its limit, not one that has collapsed.
                line.peak = max(line.peak, score)
                line.on = score > min(max(rules.release, rules.collapse * line.peak), 1.0)
            else:
                line.over = (line.over + passed if line.over else 1) * (score > 1)
                if line.over and line.over + rules.interval // 2 > rules.on_delay:
                    line.on, line.over, line.peak = True, 0, score
                    raised = at if raised < 0 or score > scores[raised, row] else raised
            any_on |= line.on
        stepped = next_step < len(steps) and steps[next_step].row <= row
        clock.alarm = False
        if clock.open or any_on or stepped:
            levels, width = statistics[:, row] / units, widths[:, row].copy()
            _follow(book, rules, levels)
            _raise(book, changes, row, rules, raised, leader if any_on else -1)
            while next_step < len(steps) and steps[next_step].row <= row:
                step, next_step = steps[next_step], next_step + 1
                unit = units[step.statistic]
                if clock.open:
                    load = expected[owners[book.events[clock.open - 1].lead], row]
                    place_step(book, changes, row, rules, noise, width, step, unit, load)
                elif step.abrupt and not step.undoes:
                    lines[step.statistic].floor = step.before / unit
                    lines[step.statistic].level = (step.before + step.size) / unit
                    limit, until = np.copysign(step.limit / unit, step.size), time[row] + rules.hold
                    open_event(book, changes, row, step.statistic, limit, until)
            clock.review += 1
            if clock.open and any_on and 0 < rules.review <= clock.review:
                clock.review = 0
                review(book, changes, row, rules, noise, width)
        if clock.open:
            event = book.events[clock.open - 1]
            load = expected[owners[event.lead], row]
            own = _sustain(book, rules, levels, width, noise, any_on, top, load)
            if own > 0:
                newest[row], top = True, max(top, own)
                leader = event.lead if event.limit else leader
            _age(book, changes, row, rules, passed, levels, width, any_on)
        while next_turn < len(turns) and turns[next_turn].row <= row:
            turn, next_turn = turns[next_turn], next_turn + 1
            if turn.fault and clock.open and not newest[row]:
                place = clock.open - 1
                if book.events[place].start >= turn.since:
                    close_event(book, changes, row, REPLACED, place)
        states[row], highest[row], leaders[row] = ALARM if clock.alarm else state, top, leader
    return states, highest, leaders, newest, clock.changes


@kernel
def _follow(book: Ledger, rules: Records, levels: Floats) -> None:
    """Smooth the levels. With no event open, they start from this row."""
    gain = rules.quick if book.clocks[0].open else 1.0
    for at in range(len(levels)):
        if not np.isnan(levels[at]):
            book.lines[at].level += gain * (levels[at] - book.lines[at].level)


@kernel
def _raise(book: Ledger, changes: Records, row: int, rules: Records, raised: int, on: int) -> None:
    """Open an event for the baseline's alarm, unless it belongs to one that is open.

    `raised` is a statistic whose alarm begins on this row, and `on` the leader if any is on.
    """
    clock = book.clocks[0]
    if clock.open and raised >= 0 and rules.review and book.events[clock.open - 1].quiet:
        # An event that only waits for its alarm to come back is not kept by another's.
        level, own = book.lines[raised].level, accounted(book, raised, clock.open)
        lead = book.events[clock.open - 1].lead
        if abs(level) > 1 and own / level < rules.leeway / 2 and (raised != lead or own * level < -1):
            close_event(book, changes, row, CLEARED, clock.open - 1)
            book.lines[raised].on = True
    if on >= 0 and not clock.open:
        open_event(book, changes, row, on, 0.0, 0)


@kernel
def _sustain(
    book: Ledger,
    rules: Records,
    levels: Floats,
    widths: Floats,
    noise: Floats,
    any_on: bool,
    top: float,
    load: float,
) -> float:
    """The newest event's score if it is in alarm, and then learn its signature; else 0."""
    place = book.clocks[0].open - 1
    event, signature, lead = book.events[place], book.signatures[place], book.events[place].lead
    score = top if any_on else 0.0
    if event.limit:
        added = book.lines[lead].level - accounted(book, lead, place)
        leapt = abs(added - event.level) > noise[lead] * widths[lead]
        event.level += (1.0 if leapt else rules.steady) * (added - event.level)
        score = event.level / event.limit
        backed = any_on or book.clocks[0].stamp < event.held_until
        if not (backed and score > rules.step_release) or np.isnan(levels[lead]):
            score = 0.0
    if not score:
        return 0.0
    event.last_alarm, event.quiet = book.clocks[0].stamp, 0
    event.peak = max(event.peak, score)
    event.width = widths[lead] if widths[lead] > 0 else event.width
    event.lowest = load if load < event.lowest else event.lowest
    event.highest = load if load > event.highest else event.highest
    event.rows += 1
    along, length = 0.0, 1e-18
    for at in range(len(levels) if rules.review else 0):
        line = book.lines[at]
        added = line.level - accounted(book, at, place)
        signature[at] += (added - signature[at]) / event.rows
        line.scatter += (abs(added - event.size * signature[at]) - line.scatter) / event.rows
        along, length = along + added * signature[at], length + signature[at] ** 2
    event.size += rules.sizing * (max(along / length, 1e-9) - event.size)
    return score


@kernel
def _age(
    book: Ledger,
    changes: Records,
    row: int,
    rules: Records,
    passed: int,
    levels: Floats,
    widths: Floats,
    any_on: bool,
) -> None:
    """Close each event that has been out of alarm for its off-delay."""
    clock = book.clocks[0]
    newest = clock.open - 1
    for place in range(newest, -1, -1):
        event, lead = book.events[place], book.events[place].lead
        if place < newest and (any_on or clock.stamp < event.held_until):
            event.last_alarm, event.quiet = clock.stamp, 0
        event.age += passed
        if event.last_alarm == clock.stamp:
            clock.alarm = True
            continue
        # Time in which the fault could not have been seen does not count.
        level = event.size * book.signatures[place, lead]
        still_there = (book.lines[lead].level - accounted(book, lead, place)) / level > rules.leeway
        hidden = still_there and widths[lead] * rules.leeway > event.width
        event.quiet += 1 if hidden or np.isnan(levels[lead]) else passed
        # A weak fault may show at some loads only, and so come back.
        wait = max(min(event.age // 10, rules.aged_wait), rules.weak_wait / event.peak**2)
        if event.quiet > max(rules.least_wait, wait):
            close_event(book, changes, row, CLEARED, place)
