"""Counts how much of a recording the monitor could really judge."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from forewarn.arrays import Flags
from forewarn.data.clock import GAP_STEPS
from forewarn.data.recording import Recording
from forewarn.data.spans import Span, within
from forewarn.detection.states import ALARM, NORMAL, OFF, STATES
from forewarn.monitor.learned import Learned
from forewarn.monitor.scored import Scored


class Coverage:
    """Tallies the rows that the verdict is about: those after the healthy span.

    Where none follow it, they are those outside it. Per-tag counts leave out rows that are `off`.
    """

    def __init__(self, learned: Learned, recording: Recording, healthy: Sequence[Span]) -> None:
        self.healthy = [
            span for span in healthy if span.start <= recording.end and span.end >= recording.start
        ]
        self.relation: Literal["after", "outside", "apart"] = "apart"
        """How the tallied rows lie to the healthy span; "apart" if the data does not touch it."""
        self._skipped = self.healthy
        self._step = recording.step
        self._before: int | None = None
        if self.healthy:
            healthy_end = max(span.end for span in self.healthy)
            self.relation = "after" if recording.end > healthy_end else "outside"
            if self.relation == "after":
                self._skipped, self._before = [Span(recording.start, healthy_end)], healthy_end
        self.all_states = np.zeros(len(STATES), np.int64)
        """Rows per state in the whole recording."""
        self.states = np.zeros(len(STATES), np.int64)
        self.gap_time = 0
        self.first: int | None = None
        self.last, self.last_state = 0, NORMAL
        self.rows_since_judged = 0
        """The rows at the end that were neither normal nor in alarm."""
        tags = len(learned.tags)
        self.missing, self.frozen, self.new, self.rows_since_alive = np.zeros((4, tags), np.int64)
        self.lowest_new, self.highest_new = np.full((2, tags), np.nan)

    @property
    def rows(self) -> int:
        return int(self.states.sum())

    @property
    def absent_rows(self) -> float:
        """The time without rows, in rows."""
        return self.gap_time / self._step if self.gap_time else 0.0

    @property
    def due_rows(self) -> float:
        """The whole time to be checked, in rows. Shares of time are shares of this."""
        return self.rows + self.absent_rows

    @property
    def running_rows(self) -> int:
        return self.rows - int(self.states[OFF])

    def add(self, scored: Scored) -> None:
        self.all_states += np.bincount(scored.state, minlength=len(STATES))
        keep = ~within(scored.time, self._skipped)
        if not keep.any():
            return
        time, state = scored.time[keep], scored.state[keep]
        self.states += np.bincount(state, minlength=len(STATES))
        if self.relation != "outside":
            steps = np.diff(time, prepend=time[0] if self._before is None else self._before)
            self.gap_time += int((steps[steps > GAP_STEPS * self._step] - self._step).sum())
        self.first = int(time[0]) if self.first is None else self.first
        self._before = self.last = int(time[-1])
        self.last_state = int(state[-1])
        unjudged = (state != NORMAL) & (state != ALARM)
        self.rows_since_judged = _trailing(unjudged, self.rows_since_judged)
        running = keep & (scored.state != OFF)
        if running.any():
            self._add_tags(scored, running)

    def _add_tags(self, scored: Scored, running: Flags) -> None:
        dead = np.isnan(scored.cleaned[: len(self.missing)]) & running
        some_dead = dead.any(axis=1)
        self.rows_since_alive[~some_dead] = 0
        for tag in np.flatnonzero(some_dead):
            missing = np.count_nonzero(dead[tag] & np.isnan(scored.readings[tag]))
            self.missing[tag] += missing
            self.frozen[tag] += np.count_nonzero(dead[tag]) - missing
            self.rows_since_alive[tag] = _trailing(dead[tag][running], self.rows_since_alive[tag])
        for tag in np.flatnonzero(scored.new.any(axis=1)):
            values = scored.cleaned[tag][scored.new[tag] & running]
            self.new[tag] += len(values)
            self.lowest_new[tag] = np.fmin.reduce(values, initial=self.lowest_new[tag])
            self.highest_new[tag] = np.fmax.reduce(values, initial=self.highest_new[tag])


def _trailing(flags: Flags, before: int) -> int:
    """The length of the run of true flags at the end, given that of the flags before."""
    return before + len(flags) if flags.all() else int(flags[::-1].argmin())
