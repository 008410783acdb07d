"""The first stage: blanks frozen readings, and tells when the machine is stopped or settling."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from forewarn.arrays import DAY, HOUR, MINUTE, Flags, Floats, Integers, Memory, Stamps, kernel
from forewarn.data.rows import Rows
from forewarn.detection.states import IN_TRANSIT, NORMAL, OFF, UNFAMILIAR, UNSURE, Codes
from forewarn.monitor.sampling import RUN
from forewarn.monitor.stops import stop_levels

_RUN_MARGIN = 4
_SHORTEST_FREEZE = 6
_FREEZING = 8
"""Rows before a reading counts as frozen in which it may mislead the model. The rule's memory of
that lasts as long, or for an on-delay."""
_SELDOM = 300
"""A tag that nearly freezes twice within this many rows does so by habit."""
_NO_FLAGS = np.zeros((0, 0), bool)


@dataclass(frozen=True)
class Screen:
    interval: int
    frozen_after: Integers
    """Per tag, then for all tags at once: how long readings may stay exactly the same."""
    collapse: Floats
    """Per tag: the level below which it speaks for a stop; -inf for one that cannot tell."""
    quorum: int
    settle: int
    """The longest wait after a stop. A short stop needs no longer than it lasted."""

    @classmethod
    def fit(cls, sample: Floats, interval: int, running: Flags | None, *, whole: bool) -> Self:
        """Learn from the `whole` healthy span or runs of it. `running` is the user's rule."""
        collapse, quorum = np.full(len(sample), -np.inf), 1
        if running is None:
            collapse, quorum = stop_levels(sample)
            running = (np.abs(sample) < collapse[:, None]).sum(axis=0) < quorum
        sample = sample[:, running]
        same = sample[:, 1:] == sample[:, :-1]
        all_same = (same | np.isnan(sample[:, 1:])).all(axis=0) & same.any(axis=0)
        runs = np.array([_longest_usual_run(line) for line in (*same, all_same)])
        frozen_after = np.maximum(_RUN_MARGIN * runs, _SHORTEST_FREEZE) * interval
        frozen_after[-1] = max(_RUN_MARGIN * runs[-1], 2) * interval
        if not whole:
            # The sample's runs cut flat stretches short, so a tag with long ones gets a day.
            frozen_after[runs > RUN // 4] = np.maximum(frozen_after[runs > RUN // 4], DAY)
        return cls(interval, frozen_after, collapse, quorum, max(2 * HOUR, 6 * interval))

    def start(self) -> Memory:
        tags = len(self.collapse)
        return {
            "last": np.full(tags, np.nan),
            "unchanged": np.zeros(tags + 1, np.int64),
            "freezes": np.full((tags, 2), -(2**62)),
            "clock": np.zeros(3, np.int64),
        }

    def step(self, memory: Memory, rows: Rows, stopped: Flags | None) -> tuple[Floats, Codes]:
        """The readings, NaN where frozen or off, and each row's condition."""
        return _screen(
            rows.time,
            rows.values,
            _NO_FLAGS if rows.held is None else rows.held,
            np.zeros(len(rows), bool) if stopped is None else stopped,
            (self.interval, self.quorum, self.settle),
            self.frozen_after,
            self.collapse,
            memory["last"],
            memory["unchanged"],
            memory["freezes"],
            memory["clock"],
        )


@kernel
def review_unsure(
    condition: Codes, scores: Floats, watched: Floats, before: Floats, new: Flags
) -> None:
    """A freezing tag is no excuse where it has the highest score: the alarm is about that tag.

    `watched` holds the targets' readings, and `before` those of the row before, which is updated.
    """
    for row in range(len(condition)):
        if condition[row] != UNSURE:
            continue
        leader, top, strange = 0, -1.0, False
        for target in range(min(len(watched), len(scores))):
            if scores[target, row] > top:
                leader, top = target, scores[target, row]
        for tag in range(len(new)):
            strange |= new[tag, row]
        if watched[leader, row] == (watched[leader, row - 1] if row else before[leader]):
            condition[row] = UNFAMILIAR if strange else NORMAL
        elif strange:
            condition[row] = IN_TRANSIT
    for target in range(len(watched)):
        before[target] = watched[target, -1]


def _longest_usual_run(same: Flags) -> int:
    """The most repeats in a row. One or two runs far longer than any other are freezes."""
    runs = np.sort(np.diff(np.flatnonzero(np.concatenate(([True], ~same, [True])))) - 1)
    return int(min(runs[-1], runs[-3] * min(runs[-3], 10)) if len(runs) >= 30 else len(same))


@kernel
def _screen(
    time: Stamps,
    values: Floats,
    held: Flags,
    stopped: Flags,
    settings: tuple[int, int, int],
    frozen_after: Integers,
    collapse: Floats,
    last: Floats,
    unchanged: Integers,
    freezes: Integers,
    clock: Integers,
) -> tuple[Floats, Codes]:
    interval, quorum, settle = settings
    tags, rows = values.shape
    passed = np.empty(rows, np.int64)
    for row in range(rows):
        passed[row] = abs(time[row] - (time[row - 1] if row else clock[0]))
    passed[0] = passed[0] if clock[2] else interval
    clock[0], clock[2] = time[-1], 1
    live = np.empty((tags, rows))
    moved, repeated = np.zeros(rows, np.int32), np.zeros(rows, np.int32)
    collapsed, freezing = np.zeros(rows, np.int32), np.zeros(rows, np.bool_)
    flats, repeats = np.empty(rows, np.int64), np.empty(rows, np.bool_)
    lingers = min(max(_FREEZING * interval, 10 * MINUTE), 3 * _FREEZING * interval)
    for tag in range(tags):
        line, out, level = values[tag], live[tag], collapse[tag]
        before, flat, longest = last[tag], unchanged[tag], frozen_after[tag]
        for row in range(rows):
            collapsed[row] += abs(line[row]) < level
        earliest = max(longest // 3, longest - _FREEZING * interval)
        if len(held) == 0 and _is_lively(line, before, (earliest - flat) // interval, repeats):
            for row in range(rows):
                out[row] = line[row]
                repeated[row] += repeats[row]
                moved[row] += not repeats[row]
            row, last[tag], unchanged[tag] = rows - 1, line[-1], 0
            while row >= 0 and repeats[row]:
                unchanged[tag] += min(passed[row], interval) + (0 if row else flat)
                row -= 1
            continue
        # Written without branches: whether a quantised reading repeats cannot be predicted.
        for row in range(rows):
            value = line[row]
            same = value == before
            fresh = same & (len(held) == 0 or not held[tag, row])
            changed = (value == value) & (not same)
            flat = (flat + fresh * min(passed[row], interval)) * (not changed)
            repeated[row] += fresh
            moved[row] += changed
            before = value if value == value else before
            out[row] = np.nan if flat >= longest else value
            flats[row] = flat
        last[tag], unchanged[tag] = before, flat
        flattest = 0
        for row in range(rows):
            flattest = max(flattest, flats[row])
        if flattest >= earliest:
            nearly = (flats >= earliest) & (flats < longest + lingers) & (line == line)
            _mark_freezing(time, nearly, interval, freezes[tag], freezing)
    condition = np.full(rows, NORMAL, np.int8)
    for row in range(rows):
        if moved[row]:
            unchanged[tags] = 0
        elif repeated[row] > tags // 2:
            unchanged[tags] += min(passed[row], interval)
        if stopped[row] or collapsed[row] >= quorum:
            clock[1] = min(max(clock[1] + passed[row], 6 * interval), settle)
            condition[row] = OFF
        elif clock[1] > 0 and moved[row] + repeated[row] == 0 and np.isnan(values[:, row]).all():
            clock[1] = min(clock[1] + passed[row], settle)  # nothing says that it has restarted
        elif clock[1] > 0:
            clock[1] = max(clock[1] - passed[row], 0)
            condition[row] = OFF
        elif freezing[row]:
            condition[row] = UNSURE
        if condition[row] == OFF or unchanged[tags] >= frozen_after[tags]:
            for tag in range(tags):
                live[tag, row] = np.nan
    return live, condition


@kernel
def _mark_freezing(
    time: Stamps, nearly: Flags, interval: int, memory: Integers, freezing: Flags
) -> None:
    """`memory` holds when the tag was last nearly frozen, and whether that was out of character."""
    for row in range(len(time)):
        if nearly[row]:
            passed = abs(time[row] - memory[0])
            if passed > 2 * interval:
                memory[1] = passed > _SELDOM * interval
            memory[0] = time[row]
            freezing[row] |= memory[1] > 0


@kernel
def _is_lively(line: Floats, before: float, run: int, repeats: Flags) -> bool:
    """Whether no reading is missing and fewer than `run` in a row repeat. Fills in `repeats`."""
    earlier, later, rest = line[:-1], line[1:], repeats[1:]
    repeats[0], missing = line[0] == before, int(np.isnan(line[0]))
    for row in range(len(later)):
        rest[row] = later[row] == earlier[row]
        missing += np.isnan(later[row])
    # Any such run covers a row that lies `run` after a change, so the others need no look.
    change = -1
    while not missing and run > 0 and change + run < len(line):
        row = change + run
        while row > change and repeats[row]:
            row -= 1
        if row == change:
            return False
        change = row
    return not missing and run > 0
