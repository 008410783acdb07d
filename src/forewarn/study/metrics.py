"""The papers' measures of a method, and those that a plant adds. They gather chunk by chunk."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from math import floor, inf, isfinite, log10, nan

import numpy as np

from forewarn.arrays import MONTH, SECOND, Flags, Floats
from forewarn.data.spans import Span, within
from forewarn.detection.events import Update
from forewarn.detection.states import ALARM, NO_DATA, OFF, STATES, UNFAMILIAR
from forewarn.monitor.learned import Learned
from forewarn.monitor.scored import Scored
from forewarn.study.case import Bias, Ladder, Source
from forewarn.study.split import Split

CAUGHT = 0.995
"""The Acc_abn at which a fault counts as found."""
QUIET = 0.98
"""The Acc_nor from which a method counts as keeping quiet on healthy rows."""
GRACE = 0.1
"""The first share of a trial fault's rows, on which a rule may still gather evidence."""
BIAS = "target bias"
_PREFERRED = (1, 1.25, 1.6, 2, 2.5, 3.2, 4, 5, 6.3, 8)


@dataclass(frozen=True)
class Marks:
    """One method on one split. NaN marks what the data cannot tell."""

    train_rmse: float
    validation_rmse: float
    test_rmse: float
    """In the target's unit; for several targets, in their standard deviations."""
    train_acc: float
    validation_acc: float
    acc_nor: float
    """The share of judged healthy rows without an alarm."""
    acc_abn: float
    """The share of faulty rows with one. A row without data is a miss."""
    false_events_per_month: float
    delay_seconds: float
    """From a fault's first row to its first alarm: the median fault's, infinite if missed."""
    unfamiliar: float
    no_data: float
    """Shares of the healthy test rows."""

    @property
    def accuracy(self) -> float:
        return (self.acc_nor + self.acc_abn) / 2


class Tally:
    """The states, events and errors of the rows within some spans."""

    def __init__(self, spans: Sequence[Span]) -> None:
        self._spans = spans
        self._states = np.zeros(len(STATES), np.int64)
        self._sums: Floats = np.zeros((4, 1))
        self._level: Floats | None = None
        self._opened = 0

    def add(self, scored: Scored, updates: Sequence[Update] = ()) -> None:
        inside = within(scored.time, self._spans)
        # A dead sensor is a fact of the data, which no method is to blame for.
        opened = [u.time for u in updates if u.change == "opened" and not u.event.dead_tags]
        self._opened += int(within(np.array(opened, np.int64), self._spans).sum())
        self._states += np.bincount(scored.state[inside], minlength=len(STATES))
        actual, errors = scored.actual[:, inside], (scored.actual - scored.expected)[:, inside]
        known = np.isfinite(errors)
        if self._level is None and known.any():
            # Spread is summed about a reading, lest a large level swamp it.
            self._level = np.where(known, actual, 0).sum(axis=1) / np.maximum(known.sum(axis=1), 1)
        if self._level is not None:
            moves = actual - self._level[:, None]
            terms = np.where(known, [known, errors**2, moves, moves**2], 0)
            self._sums = self._sums + terms.sum(axis=2)

    @property
    def events(self) -> int:
        """Those that opened here. An alarm that began earlier and never ends is one too."""
        return self._opened or int(self._states[ALARM] > 0)

    @property
    def running(self) -> int:
        return int(self._states.sum() - self._states[OFF])

    @property
    def judged(self) -> int:
        return self.running - int(self._states[NO_DATA])

    def share(self, state: int) -> float:
        return _ratio(self._states[state], self.running)

    @property
    def quiet(self) -> float:
        return 1 - _ratio(self._states[ALARM], self.judged)

    @property
    def rmse(self) -> float:
        count, *sums = self._sums
        if not count.any():
            return nan
        squares, mean, raw = (each[count > 0] / count[count > 0] for each in sums)
        if len(count) > 1:
            spread = raw - mean**2
            squares = squares[spread > 0] / spread[spread > 0]
        return float(np.sqrt(squares.mean())) if len(squares) else nan


class Marker:
    """Gathers a method's marks from its verdicts on the whole recording."""

    def __init__(self, split: Split, interval: int) -> None:
        self._interval = interval
        self._parts = [Tally(s) for s in (split.train, split.validation, split.test, split.faulty)]
        self._faults = np.array(split.faulty, np.int64).reshape(-1, 2)
        self._delays = np.full(len(self._faults), inf)

    def add(self, scored: Scored, updates: Sequence[Update]) -> None:
        for part in self._parts:
            part.add(scored, updates)
        alarms = np.append(scored.time[scored.state == ALARM], np.iinfo(np.int64).max)
        starts, ends = self._faults.T
        first = alarms[alarms.searchsorted(starts)]
        found = first <= ends
        self._delays[found] = np.minimum(self._delays[found], first[found] - starts[found])

    def marks(self) -> Marks:
        train, validation, test, faulty = self._parts
        delays = np.sort(self._delays) / SECOND
        return Marks(
            train_rmse=train.rmse,
            validation_rmse=validation.rmse,
            test_rmse=test.rmse,
            train_acc=train.quiet,
            validation_acc=validation.quiet,
            acc_nor=test.quiet,
            acc_abn=faulty.share(ALARM),
            false_events_per_month=_ratio(test.events * MONTH, test.judged * self._interval),
            delay_seconds=float(delays[(len(delays) - 1) // 2]) if len(delays) else nan,
            unfamiliar=test.share(UNFAMILIAR),
            no_data=test.share(NO_DATA),
        )


def rmse(chunks: Iterable[Scored], spans: Sequence[Span]) -> float:
    tally = Tally(spans)
    for scored in chunks:
        tally.add(scored)
    return tally.rmse


def smallest_fault(learned: Learned, ladder: Ladder) -> float:
    """The least size that reaches Acc_abn 0.995; infinite if none does."""

    def caught(source: Source) -> bool:
        states = np.concatenate([scored.state for scored in source.scored(learned, ladder.spans)])
        alarms: Flags = states[states != OFF] == ALARM
        return bool(len(alarms) and alarms[int(GRACE * len(alarms)) :].mean() >= CAUGHT)

    def found(size: float) -> bool:
        return all(map(caught, ladder.rungs[size]))

    sizes = sorted(ladder.rungs)
    if ladder.monotone:
        return [*sizes, inf][bisect_left(sizes, True, key=found)]
    return next(filter(found, sizes), inf)


def bias_ladder(source: Source, tag: str, spans: Sequence[Span], spread: float) -> Ladder:
    """Constants of either sign added to `tag`, from about 0.001 to 30 times its `spread`."""
    power = floor(log10(spread)) if isfinite(spread) and spread > 0 else 0
    sizes = [float(f"{size}e{at}") for at in range(power - 3, power + 2) for size in _PREFERRED]
    rungs = {
        size: [replace(source, biases=[Bias(tag, sign * size)]) for sign in (1, -1)]
        for size in sizes
    }
    return Ladder(BIAS, rungs, spans, monotone=True)


def _ratio(part: float, whole: float) -> float:
    return float(part / whole) if whole else nan
