"""The one scoring path. A batch is a stream with large chunks."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from forewarn import progress
from forewarn.arrays import Flags, Memory, Stamps, kernel
from forewarn.data.clock import show_time
from forewarn.data.durations import describe_duration
from forewarn.data.recording import Recording
from forewarn.data.rows import Rows
from forewarn.detection import aftermath, states
from forewarn.detection.events import SEVERITIES, Event, Update
from forewarn.diagnosis import tally
from forewarn.errors import DataError, suggest
from forewarn.models.base import Prediction
from forewarn.monitor.learned import Learned
from forewarn.monitor.sampling import chunk_rows
from forewarn.monitor.scored import Scored
from forewarn.monitor.views import Views
from forewarn.threads import ahead, one_blas_thread

_CONDITIONS = np.array([states.NORMAL, states.IN_TRANSIT, states.OFF, states.IN_TRANSIT], np.int8)
"""For each operating state."""
_FAST_ROWS = 30
"""This many rows in a row at twice the learned rate or more are another rate, not jitter."""


class Cleaned(NamedTuple):
    as_read: Rows
    rows: Rows
    condition: states.Codes
    new: Flags


class Scorer:
    """Runs rows through a monitor's stages. `memory` is all that it carries between chunks."""

    def __init__(self, learned: Learned, memory: Memory | None = None) -> None:
        self.learned = learned
        self._views = Views(learned.model.statistics, learned.rule.timing.release)
        self.memory = memory or {
            "last": None,
            "fast_rows": 0,
            "cleaner": learned.cleaner.start(),
            "model": learned.model.start(),
            "rule": learned.rule.start(),
            "states": states.start(len(self._views.statistics)),
            "aftermath": aftermath.start(len(self._views.statistics)),
            "episodes": learned.episodes.start(),
        }
        owners = [statistic.target for statistic in self._views.statistics]
        # The last entry serves a row with no leader; -2 marks a statistic of the whole machine.
        self._owners = np.array([*(-2 if at is None else at for at in owners), -1], np.int32)
        self._has_shared = None in owners

    def step(self, rows: Rows) -> tuple[Scored, list[Update]]:
        """Score further rows of `learned.cleaner.reads`. A refusal leaves the memory as it was."""
        return self.judge(*self.predict(self.clean(rows)))

    # The three parts of `step` share no memory, so each can run ahead of the next.

    def clean(self, rows: Rows) -> Cleaned:
        self._admit(rows.time)
        cleaned, operating, *_ = self.learned.cleaner.step(self.memory["cleaner"], rows)
        condition = _CONDITIONS[operating]
        new = self.learned.familiarity.step(cleaned.values, condition)
        return Cleaned(rows, cleaned, condition, new)

    def predict(self, cleaned: Cleaned) -> tuple[Cleaned, Prediction]:
        return cleaned, self.learned.model.step(self.memory["model"], cleaned.rows)

    def judge(self, given: Cleaned, prediction: Prediction) -> tuple[Scored, list[Update]]:
        learned, memory = self.learned, self.memory
        rows, cleaned, condition, new = given
        assessment = learned.rule.step(memory["rule"], rows.time, prediction)
        scores = self._views.merge(prediction, assessment)
        top = np.fmax.reduce(scores, axis=0) if len(scores) > 1 else scores[0]
        timing, interval = learned.rule.timing, learned.origin.interval
        actual = rows.values.take(learned.target_lines, axis=0)
        aftermath.allow_for_echoes(memory["aftermath"], rows.time, scores, top, timing)
        verdicts = states.judge(memory["states"], rows.time, scores, condition, timing, interval)
        leading = self._owners.take(verdicts.leader)
        if self._has_shared:
            spread = (learned.familiarity.high - learned.familiarity.low)[learned.target_lines]
            misfit = np.nan_to_num(np.abs(actual - prediction.expected) / spread[:, None])
            leading[leading == -2] = misfit.argmax(axis=0)[leading == -2]
        scored = Scored(
            rows.time,
            verdicts.state,
            verdicts.score,
            leading,
            verdicts.open,
            rows.values[: len(learned.tags)],
            cleaned.values,
            new,
            actual,
            prediction.expected,
            assessment,
            condition < states.IN_TRANSIT,
        )
        return scored, learned.episodes.step(memory["episodes"], scored)

    @property
    def open_event(self) -> Event | None:
        return self.learned.episodes.current(self.memory["episodes"])

    @property
    def final_event(self) -> Event | None:
        """The open event where the data ends, with an end of its own if its alarm is long gone."""
        lapsed = states.has_lapsed(self.memory["states"], self.learned.rule.timing)
        return self.learned.episodes.current(self.memory["episodes"], as_ended=lapsed)

    @property
    def open_events(self) -> list[Event]:
        """The most severe first."""
        return [*filter(None, [self.open_event])]

    @property
    def final_events(self) -> list[Event]:
        return [*filter(None, [self.final_event])]

    def adopt(self, events: Sequence[Event], last: int | None) -> None:
        """On a new scorer: carry on these open events. `last` stamps the last row seen."""
        self.memory["last"] = last
        for event in events[:1]:
            target = self.learned.targets.index(event.tag)
            episodes, judged = self.memory["episodes"], self.memory["states"]
            grade, now = SEVERITIES.index(event.severity), last or event.start
            episodes["counters"][: tally.NOW + 1] = 1, event.start, now, 0, grade, now
            episodes["targets"][:, target] = 1, event.deviation, abs(event.deviation), 1
            episodes["totals"][tally.PEAK] = judged["peaks"][-1] = event.peak_score
            judged["counters"][:4] = now, 1, 1, 1

    def _admit(self, time: Stamps) -> None:
        origin, last = self.learned.origin, self.memory["last"]
        last = int(time[0]) - origin.interval if last is None else last
        row, fast_rows = _first_misfit(time, last, self.memory["fast_rows"], origin.interval)
        if row < 0:
            self.memory["last"], self.memory["fast_rows"] = int(time[-1]), fast_rows
            return
        before, now = int(time[row - 1]) if row else last, int(time[row])
        if now <= before:
            raise DataError(
                f"Stamps must increase, but {show_time(now, origin.zone)} follows "
                f"{show_time(before, origin.zone)}. Sort the rows and push each one once."
            )
        usual = describe_duration(origin.interval)
        raise DataError(
            f"Around {show_time(now, origin.zone)} the rows are {describe_duration(now - before)} "
            f"apart, but the monitor learned from rows {usual} apart. Average them with "
            f'--every "{usual}" (every="{usual}"), or fit again at the new rate.'
        )


def score_chunks(scorer: Scorer, recording: Recording) -> Iterator[tuple[Scored, list[Update]]]:
    """Score a whole recording, a chunk at a time."""
    learned = scorer.learned
    require_same_clock(learned, recording.zone is not None, timed=recording.timed)
    if not set(learned.targets) & set(recording.tags):
        target = learned.targets[0]
        raise DataError(
            f"The data lacks the watched tag '{target}'. {suggest(target, recording.tags)}"
        )
    reads, done = learned.cleaner.reads, 0
    chunks = ahead(map(scorer.clean, recording.chunks(reads, chunk_rows(len(reads)))))
    with one_blas_thread():
        for cleaned, prediction in ahead(map(scorer.predict, chunks)):
            yield scorer.judge(cleaned, prediction)
            done += len(cleaned.rows)
            progress.advance("Scoring", done / recording.rows)


def require_same_clock(learned: Learned, zoned: bool, *, timed: bool = True) -> None:
    origin = learned.origin
    if timed and origin.timed and zoned != (origin.zone is not None):
        have, lack = ("data", "monitor") if zoned else ("monitor", "data")
        raise DataError(
            f"The {have}'s stamps have a time zone and the {lack}'s have none. Give the plant's "
            f"zone with --timezone (timezone=) when you {'fit' if zoned else 'score'}."
        )


@kernel
def _first_misfit(time: Stamps, last: int, fast_rows: int, interval: int) -> tuple[int, int]:
    for row in range(len(time)):
        passed = time[row] - (time[row - 1] if row else last)
        fast_rows = fast_rows + 1 if passed <= 0.55 * interval else 0
        if passed <= 0 or fast_rows >= _FAST_ROWS:
            return row, fast_rows
    return -1, fast_rows
