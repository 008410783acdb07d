"""An event's life: from scores to alarms, with on-delay and deadband, to states and to events."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from forewarn.arrays import Flags, Floats, Memory, Records, Stamps, inner_kernel, kernel
from forewarn.data.spans import EARLIEST
from forewarn.detection import ledger, operating_state, settings
from forewarn.detection.attribution import in_question, review
from forewarn.detection.baseline_chart import QUICK, SLOW, STEADY, BaselineChart
from forewarn.detection.ledger import (
    CHANGE,
    CLEARED,
    MOST_OPEN,
    REPLACED,
    Ledger,
    beneath,
    close_event,
    learn_shape_again,
    open_event,
)
from forewarn.detection.level_fit import fall_back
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
        ("aged_share", np.float64),
        ("weak_wait", np.int64),
        ("quick", np.float64),  # gains per row
        ("steady", np.float64),
        ("fading", np.float64),  # of a bar, per row: half as fast as the slowest EWMA
        ("block", np.int64),  # rows; 0 where alarms are never told apart
        ("memory", np.float64),  # blocks
        ("settling", np.int64),
        ("shaping", np.int64),
        ("hold", np.int64),
        ("lasting", np.float64),
        ("step_release", np.float64),
        ("leeway", np.float64),
        ("least_step", np.float64),
        ("scatters", np.float64),
    ]
)


class Evidence(NamedTuple):
    """What the earlier stages found in a chunk."""

    time: Stamps
    operating: Codes
    doubt: Codes
    """Per row: its state if the interval is too wide. That is `NO_DATA` with a dead input, and
    `UNFAMILIAR` beyond the healthy range or while the machine settles."""
    load: Floats
    statistics: Floats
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
    """Whether the row is in alarm, and that is the newest event's doing."""
    changes: Records


@dataclass(frozen=True)
class Tracker:
    rules: Records
    units: Floats
    """Per statistic: its smallest shift, in which levels are measured."""
    limits: Floats
    """(3, statistics), in that unit: the limits on its quick and its steady EWMA, and the
    deviation that must always alarm."""

    @classmethod
    def beside(cls, rule: Rule, statistics: int, primary: int, interval: int) -> Self:
        units = np.array([max(rule.reach(at).shift, 1e-300) for at in range(statistics)])
        limits, rules = np.ones((3, statistics)), np.zeros(1, _RULES)
        rules["interval"], rules["primary"], rules["on_delay"] = interval, primary, rule.on_delay
        rules["unfamiliar"] = settings.UNFAMILIAR_WIDTH
        rules["settling"] = max(settings.SETTLING[0], settings.SETTLING[1] * interval)
        if isinstance(rule, BaselineChart):
            gains = -np.expm1(-1 / rule.rules["scales"][0])
            bounds = [*rule.limits["limits"].T[[QUICK, STEADY]], rule.limits["ceiling"]]
            limits = np.maximum(np.array(bounds) / units, 1.0)
            rules["release"], rules["collapse"] = settings.RELEASE, settings.COLLAPSE
            rules["least_wait"] = settings.OFF_DELAY * rule.on_delay
            rules["weak_wait"] = settings.WEAK_OFF_DELAY
            rules["aged_share"], rules["aged_wait"] = settings.AGED_OFF_DELAY
            rules["quick"], rules["steady"] = gains[QUICK], gains[STEADY]
            rules["fading"] = 1 - gains[SLOW] / 2
            rules["block"] = block = max(settings.BLOCK[0] // interval, settings.BLOCK[1])
            rules["memory"] = max(settings.FIT_MEMORY[0] / interval / block, settings.FIT_MEMORY[1])
            rules["shaping"] = 2 * rules["memory"] * block * interval
            rules["hold"] = max(settings.STEP_HOLD[0], settings.STEP_HOLD[1] * interval)
            rules["lasting"], rules["step_release"] = settings.LASTING_STEP, settings.STEP_RELEASE
            rules["leeway"], rules["scatters"] = settings.LEEWAY, settings.SCATTERS
            rules["least_step"] = settings.LEAST_CHANGE
        else:
            rules["release"], rules["aged_share"] = 1.0, settings.PAPERS_SHARE
            rules["least_wait"], rules["aged_wait"] = np.multiply(settings.PAPERS_WAIT, interval)
        return cls(rules, units, limits)

    def fits(self, statistics: int) -> bool:
        """Whether the arrays have the sizes that the compiled loops trust."""
        found = self.rules.dtype, self.rules.shape, self.units.shape, self.limits.shape
        return bool(found == (_RULES, (1,), (statistics,), (3, statistics)))

    def start(self) -> Memory:
        book = ledger.empty(len(self.units))
        book.clocks["stamp"] = book.clocks["outage"] = book.clocks["closed"] = EARLIEST
        return book._asdict()

    def step(self, memory: Memory, found: Evidence) -> Verdicts:
        book = Ledger(**memory)
        # On one row, three events can open or be resized. Each can close.
        changes = np.empty(6 * len(found.time) + MOST_OPEN, CHANGE)
        fitted = self.rules, self.units, self.limits
        charted = found.assessment.scores, found.assessment.width, found.steps, found.turns
        state, score, leader, newest, count = _track(*found[:5], *charted, *fitted, book, changes)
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
        open_event(book, changes, 0, start, lead, 0.0, 0)
        return int(changes["number"][0])


@kernel
def _track(
    time: Stamps,
    operating: Codes,
    doubt: Codes,
    load: Floats,
    statistics: Floats,
    scores: Floats,
    widths: Floats,
    steps: Records,
    turns: Records,
    all_rules: Records,
    units: Floats,
    limits: Floats,
    book: Ledger,
    changes: Records,
) -> tuple[Codes, Floats, NDArray[np.int32], Flags, int]:
    rules, clock, lines, rows = all_rules[0], book.clocks[0], book.lines, len(time)
    states, highest = np.empty(rows, np.int8), np.empty(rows)
    leaders, newest = np.empty(rows, np.int32), np.zeros(rows, np.bool_)
    levels, width = np.empty(len(lines)), np.empty(len(lines))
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
        collapsed = 0.0
        # A sensor event tells of a dead input. Rows are judged as long as a gross fault would show.
        coping = doubt[row] == NO_DATA and not clock.open
        state, top, leader, raised, any_on = NORMAL, np.nan, -1, -1, False
        for at in range(len(lines)):
            score, line = scores[at, row], lines[at]
            if np.isnan(score):
                state = NO_DATA if at < rules.primary else state
                continue
            if not score <= top:
                top, leader = score, at
            widest = max(limits[2, at] * coping, rules.unfamiliar)
            if state == NORMAL and at < rules.primary and widths[at, row] > widest:
                state = doubt[row]
            if line.on:
                # The deadband holds a score that hovers at its limit, not one that has collapsed.
                line.peak = max(line.peak, min(score, line.score))
                line.on = score > min(max(rules.release, rules.collapse * line.peak), 1.0)
                collapsed = collapsed if line.on else max(collapsed, rules.collapse * line.peak)
            else:
                line.bar = min(line.bar * rules.fading, score + 1) if line.bar > 1 else 0.0
                line.over = (line.over + passed if line.over else 1) * (score > max(line.bar, 1))
                line.peak = max(line.peak, min(score, line.score)) if line.over else 1.0
                if line.over and line.over + rules.interval // 2 > rules.on_delay:
                    line.on, line.over = True, 0
                    raised = at if raised < 0 or score > scores[raised, row] else raised
            any_on, line.score = any_on | line.on, score
        if collapsed > 2 and any_on and clock.open == 1:
            any_on = _drop_echoes(lines, collapsed / 2)
        step = next_step if next_step < len(steps) and steps[next_step].row <= row else -1
        while next_step < len(steps) and steps[next_step].row <= row:
            next_step += 1
        clock.alarm = sustained = False
        if clock.open or any_on or step >= 0:
            clock.load = load[row]
            for at in range(len(lines)):
                levels[at], width[at] = statistics[at, row] / units[at], widths[at, row]
            _follow(book, rules, levels, width)
            _raise(book, changes, row, rules, raised, leader if any_on else -1)
            if step >= 0 and not any_on:
                _raise_step(book, changes, row, rules, steps[step], units[steps[step].statistic])
            if clock.open and 0 < rules.block <= clock.block_rows:
                review(book, changes, row, rules, limits[1])
        if clock.open:
            own = _sustain(book, rules, levels, width, limits[0], any_on, top)
            if own > 0:
                event = book.events[clock.open - 1]
                top, sustained = max(top, own), True
                newest[row] = not in_question(book, limits[0], width)
                leader = event.lead if event.limit else leader
            _age(book, changes, row, rules, passed, levels, width, any_on, doubt[row])
        while next_turn < len(turns) and turns[next_turn].row <= row:
            turn, next_turn = turns[next_turn], next_turn + 1
            if turn.fault and clock.open and not sustained:
                place = clock.open - 1
                if book.events[place].start >= turn.since:
                    close_event(book, changes, row, REPLACED, place)
        states[row], highest[row], leaders[row] = ALARM if clock.alarm else state, top, leader
    return states, highest, leaders, newest, clock.changes


@inner_kernel
def _drop_echoes(lines: Records, faint: float) -> bool:
    """A large fault has ended, and with it the alarms that it faintly raised in slow averages.

    Gives whether any alarm is left.
    """
    any_on = False
    for line in lines:
        if line.on and line.peak < faint:
            line.on, line.bar = False, np.inf
        any_on |= line.on
    return any_on


@inner_kernel
def _follow(book: Ledger, rules: Records, levels: Floats, widths: Floats) -> None:
    """Smooth the levels, which start from this row if no event is open, and sum the block."""
    clock = book.clocks[0]
    gain = rules.quick if clock.open else 1.0
    counts = clock.open > 0 and clock.stamp - clock.outage > rules.settling
    clock.block_rows += counts
    clock.block_load += counts * clock.load
    for at in range(len(levels)):
        line = book.lines[at]
        if not np.isnan(levels[at] + widths[at]):
            line.level += gain * (levels[at] - line.level)
            line.total += counts * levels[at]
            line.widths += counts * widths[at]
            line.rows += counts


@inner_kernel
def _raise(book: Ledger, changes: Records, row: int, rules: Records, raised: int, on: int) -> None:
    """Open an event for the baseline's alarm, unless it belongs to one that is open.

    `raised` is a statistic whose alarm begins on this row, and `on` the leader if any is on.
    """
    clock = book.clocks[0]
    event = book.events[clock.open - 1]
    if clock.open and event.quiet > 2 * rules.on_delay and raised >= 0 and rules.block:
        # An event that only waits for its alarm to come back is not kept by another's.
        added = book.lines[raised].level - beneath(book, raised, clock.open - 1, clock.load)
        elsewhere = book.lines[raised].size < abs(added) * rules.leeway / 2
        turned = added * book.lines[raised].mean < 0 and event.quiet > rules.settling
        if abs(added) > 1 and event.rows and (elsewhere or turned):
            close_event(book, changes, row, CLEARED, clock.open - 1)
            book.lines[raised].on = True
    if on >= 0 and not clock.open:
        open_event(book, changes, row, clock.stamp, on, 0.0, 0)


@inner_kernel
def _raise_step(
    book: Ledger, changes: Records, row: int, rules: Records, step: Records, unit: float
) -> None:
    """Open an event for a step of the recent chart, unless it is the end of another."""
    clock, line = book.clocks[0], book.lines[step.statistic]
    before, after, limit = step.before / unit, (step.before + step.size) / unit, step.limit / unit
    # For some days, what a repair has left in the recent level may still step back.
    echo = 2 * rules.shaping if abs(after) < abs(before) else rules.settling
    ended = clock.stamp - clock.closed < echo
    # An event that only waits for its alarm gives way to a step past its floor, to the other side.
    past = (line.floor - after) * np.sign(line.mean) > rules.step_release * limit
    if clock.open == 1 and book.events[0].quiet and past:
        close_event(book, changes, row, CLEARED, 0)
    if not (clock.open or ended):
        line.floor, line.level, limit = before, after, np.copysign(limit, step.size)
        open_event(book, changes, row, clock.stamp, step.statistic, limit, rules.hold)


@inner_kernel
def _sustain(
    book: Ledger,
    rules: Records,
    levels: Floats,
    widths: Floats,
    noise: Floats,
    any_on: bool,
    top: float,
) -> float:
    """The newest event's score if it is in alarm, else 0."""
    clock, lines = book.clocks[0], book.lines
    place, event = clock.open - 1, book.events[clock.open - 1]
    score, lead = top if any_on else 0.0, event.lead
    if any_on and not place:  # the baseline takes over from a step
        event.limit, event.held_until = 0.0, 0
    if event.limit:
        added = lines[lead].level - beneath(book, lead, place, clock.load)
        leapt = abs(added - event.level) > noise[lead] * widths[lead]
        event.level += (1.0 if leapt else rules.steady) * (added - event.level)
        score = event.level / event.limit
        if score > rules.lasting:
            event.held_until = max(event.held_until, clock.stamp + rules.shaping)
        backed = any_on or clock.stamp < event.held_until
        if not (backed and score > rules.step_release) or np.isnan(levels[lead]):
            score = 0.0
    if not score:
        return 0.0
    event.last_alarm, event.quiet, event.rows = clock.stamp, 0, event.rows + 1
    event.peak = max(event.peak, score if event.limit else lines[lead].peak)
    for at in range(len(lines)):
        added = lines[at].level - beneath(book, at, place, clock.load)
        lines[at].mean += (added - lines[at].mean) / event.rows
        lines[at].size += (abs(added) - lines[at].size) / event.rows
        lines[at].highest = max(lines[at].highest * (event.rows > 1), abs(added))
        if not event.limit and lines[at].size > lines[event.lead].size:
            event.lead = at
    event.width = widths[event.lead] if widths[event.lead] < event.width else event.width
    return score


@inner_kernel
def _age(
    book: Ledger,
    changes: Records,
    row: int,
    rules: Records,
    passed: int,
    levels: Floats,
    widths: Floats,
    any_on: bool,
    doubt: int,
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
        added = book.lines[lead].level - beneath(book, lead, place, clock.load)
        still_there = place == newest and added / book.lines[lead].mean > rules.leeway
        hidden = still_there and widths[lead] > 2 * event.width
        blind = np.isnan(levels[lead]) or (doubt == NO_DATA and widths[lead] > 2 * event.width)
        event.quiet += 1 if hidden or blind else passed
        # A fault may swing through zero, and a weak one may show at some loads only.
        aged = min((event.age - event.quiet) * rules.aged_share, rules.aged_wait)
        wait = max(aged, rules.weak_wait / event.peak**2)
        if event.quiet > max(rules.least_wait, wait):
            close_event(book, changes, row, CLEARED, place)
            if place == clock.open > 0:
                fall_back(book)
                learn_shape_again(book)
