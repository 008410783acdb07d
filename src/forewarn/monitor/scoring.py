"""The one scoring path. A batch is a stream with large chunks."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from forewarn import progress
from forewarn.arrays import Flags, Floats, Memory, Records, Stamps, kernel
from forewarn.data.clock import show_time
from forewarn.data.durations import describe_duration
from forewarn.data.recording import Recording
from forewarn.data.rows import Rows
from forewarn.detection import warm_up
from forewarn.detection.events import Event, Update
from forewarn.detection.operating_state import RUNNING
from forewarn.detection.recent_chart import STEP
from forewarn.detection.rule import Interval
from forewarn.detection.states import UNFAMILIAR, Codes
from forewarn.detection.tracking import Evidence
from forewarn.detection.views import best_views
from forewarn.diagnosis.tally import Chunk
from forewarn.errors import DataError, suggest
from forewarn.monitor.cleaning import Cleaned
from forewarn.monitor.episodes import Episodes
from forewarn.monitor.learned import Learned
from forewarn.monitor.sampling import chunk_rows
from forewarn.monitor.scored import Scored
from forewarn.threads import ahead, one_blas_thread

_FAST_ROWS = 30
"""This many rows in a row at twice the learned rate or more are another rate, not jitter."""
_NO_STEPS = np.empty(0, STEP)


class Screened(NamedTuple):
    as_read: Rows
    cleaned: Cleaned
    turns: Records
    """Where sensors die or come back."""
    new: Flags
    """Per tag and row: beyond the healthy range."""
    doubt: Codes


class Scorer:
    """Runs rows through a monitor's stages. `memory` is all that it carries between chunks."""

    def __init__(self, learned: Learned, memory: Memory | None = None) -> None:
        self.learned = learned
        self.memory = memory = memory or {
            "last": None,
            "fast_rows": 0,
            "cleaner": learned.cleaner.start(),
            "sensors": learned.dead_sensors.start(),
            "model": learned.model.start(),
            "warm_up": warm_up.start(len(learned.model.statistics)),
            "rule": learned.rule.start(),
            "recent": learned.recent and learned.recent.start(),
            "tracker": learned.tracker.start(),
            "episodes": learned.diagnostics.start(),
        }
        sensors = learned.dead_sensors, memory["sensors"], learned.cleaner.reads
        self._episodes = Episodes(learned.diagnostics, memory["episodes"], *sensors)
        owners = [statistic.target for statistic in learned.model.statistics]
        # The last entry serves a row with no leader; -2 marks a statistic of the whole machine.
        self._owners = np.array([*(-2 if at is None else at for at in owners), -1], np.int32)
        self._has_shared = None in owners

    def step(self, rows: Rows) -> tuple[Scored, list[Update]]:
        """Score further rows of `learned.cleaner.reads`. A refusal leaves the memory as it was."""
        return self.judge(*self.chart(self.screen(rows)))

    # The three parts of `step` share no memory, so each can run ahead of the next.

    def screen(self, rows: Rows) -> Screened:
        learned, memory = self.learned, self.memory
        self._admit(rows.time)
        cleaned = learned.cleaner.step(memory["cleaner"], rows)
        found = cleaned.operating, cleaned.faults, cleaned.dead_since
        turns = learned.dead_sensors.step(memory["sensors"], rows.time, *found)
        return Screened(rows, cleaned, turns, *learned.conditions.beyond(cleaned.rows.values))

    def chart(self, screened: Screened) -> tuple[Screened, Floats, Evidence]:
        learned, memory, cleaned = self.learned, self.memory, screened.cleaned
        time, operating = cleaned.rows.time, cleaned.operating
        prediction = learned.model.step(memory["model"], cleaned.rows)
        statistics, doubt = prediction.statistics, screened.doubt
        interval = learned.conditions.interval(
            cleaned.rows.values, cleaned.reading_errors, prediction
        )
        if (warming := warm_up.step(memory["warm_up"], time, operating, statistics)) is not None:
            interval = Interval(interval.leverage, interval.variance + warming)
            doubt = np.maximum(doubt, np.int8(UNFAMILIAR) * warming.any(axis=0))
        # Only a running machine tells of its health.
        stopped = operating.tobytes().count(RUNNING) < len(time)  # quicker than numpy on one row
        running = np.where(operating, np.nan, statistics) if stopped else statistics
        assessment = learned.rule.step(memory["rule"], time, running, interval)
        steps = _NO_STEPS
        if learned.recent:
            steps = learned.recent.step(
                memory["recent"],
                time,
                running,
                cleaned.rows.values.take(learned.conditions.own, axis=0),
                assessment.width,
            )
        load = learned.conditions.load(cleaned.rows.values)
        found = load, statistics, assessment, steps, screened.turns
        return screened, prediction.expected, Evidence(time, operating, doubt, *found)

    def judge(
        self, screened: Screened, expected: Floats, found: Evidence
    ) -> tuple[Scored, list[Update]]:
        learned, rows, cleaned = self.learned, screened.as_read, screened.cleaned.rows.values
        verdicts = learned.tracker.step(self.memory["tracker"], found)
        assessment = found.assessment
        if len(found.statistics) > len(expected):
            owners = self._owners[:-1]
            expected, assessment = best_views(owners, expected, found.statistics, assessment)
        actual = rows.values.take(learned.target_lines, axis=0)
        leading = self._owners.take(verdicts.leader)
        if self._has_shared:
            leading[leading == -2] = self._worst_targets(actual - expected)[leading == -2]
        chunk = Chunk(rows.time, verdicts.score, leading, verdicts.newest, cleaned, expected)
        updates = self._episodes.step(chunk, verdicts.changes, screened.turns)
        per_row = rows.time, verdicts.state, verdicts.score, leading
        per_tag = rows.values[: len(learned.tags)], cleaned, screened.new
        return Scored(*per_row, *per_tag, actual, expected, assessment), updates

    @property
    def open_events(self) -> list[Event]:
        """The most severe first."""
        return self._episodes.current(self.memory["last"], {})

    @property
    def final_events(self) -> list[Event]:
        """The same where the data ends: one whose alarm is long gone has an end of its own."""
        lapsed = self.learned.tracker.lapsed(self.memory["tracker"])
        return self._episodes.current(self.memory["last"], lapsed)

    def adopt(self, events: Sequence[Event], last: int | None) -> None:
        """On a new scorer: carry on these open events. `last` stamps the last row seen."""
        self.memory["last"], tracker = last, self.learned.tracker
        for event in events:
            lead = self.learned.residual_statistics.get(event.tag, 0)
            when = event.start, last or event.start
            number = tracker.adopt(self.memory["tracker"], *when, lead, event.deviation)
            self._episodes.adopt(event, number)

    def _worst_targets(self, residuals: Floats) -> Any:
        conditions = self.learned.conditions
        ranges = (conditions.high - conditions.low)[self.learned.target_lines]
        return np.nan_to_num(np.abs(residuals) / ranges[:, None]).argmax(axis=0)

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
    chunks = ahead(map(scorer.screen, recording.chunks(reads, chunk_rows(len(reads)))))
    with one_blas_thread():
        for screened, expected, found in ahead(map(scorer.chart, chunks)):
            yield scorer.judge(screened, expected, found)
            done += len(found.time)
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
