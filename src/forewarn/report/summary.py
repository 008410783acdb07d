"""All that a back-test found, in a form small enough to keep, print and send."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import cached_property
from math import isfinite
from typing import Any

from forewarn.arrays import SECOND
from forewarn.data.recording import Recording
from forewarn.detection.events import Event
from forewarn.detection.states import STATES
from forewarn.monitor.learned import Learned
from forewarn.report.coverage import Coverage
from forewarn.report.doubts import Doubter
from forewarn.report.event_words import EventWords
from forewarn.report.monitor_words import monitor_json, monitor_notes
from forewarn.report.verdict import Verdict, verdict
from forewarn.report.wording import Clock


class Summary:
    """`str()` gives the verdict in a few lines, and `to_json()` everything for scripts."""

    def __init__(
        self, learned: Learned, recording: Recording, coverage: Coverage, events: Sequence[Event]
    ) -> None:
        self.learned, self.recording = learned, recording
        self.coverage = coverage
        self.events = sorted(events, key=lambda event: (event.start, event.id))
        self.clock = Clock.of(recording, learned.origin.interval)
        self.words = EventWords(learned, self.clock, coverage.healthy, recording.end)
        self.doubter = Doubter(learned, recording, coverage, self.clock)

    @cached_property
    def verdict(self) -> Verdict:
        return verdict(self.events, self.words, self.coverage, self.doubter.doubts())

    @property
    def notes(self) -> list[str]:
        """What bears on how far the verdict can be trusted."""
        notes = [*filter(None, [self.doubter.slower_rate()]), *monitor_notes(self.learned)]
        return [note for note in notes if note not in self.verdict.lines]

    def __str__(self) -> str:
        return "\n".join([self.verdict.headline, *self.verdict.lines])

    def __repr__(self) -> str:
        return f"<Summary {self.verdict.status}: {self.verdict.headline}>"

    def to_json(self) -> dict[str, Any]:
        recording, coverage, clock = self.recording, self.coverage, self.clock
        return {
            "name": self.learned.origin.name,
            "status": self.verdict.status,
            "headline": self.verdict.headline,
            "lines": list(self.verdict.lines),
            "events": [self._event_json(event) for event in self.events],
            "rows": recording.rows,
            "start": clock.moment(recording.start),
            "end": clock.moment(recording.end),
            "zone": recording.zone,
            "states": dict(zip(STATES, coverage.all_states.tolist(), strict=True)),
            "checked_states": dict(zip(STATES, coverage.states.tolist(), strict=True)),
            "absent_seconds": coverage.gap_time / SECOND,
            "dead_tags": dict(self.doubter.dead_tags()),
            "new_conditions": {
                tag: dict(zip(("learned", "reached", "for"), told, strict=True))
                for tag, *told in self.doubter.new_conditions()
            },
            "notes": self.notes,
            "reading_notes": list(recording.notes),
            "monitor": monitor_json(self.learned),
        }

    def _event_json(self, event: Event) -> dict[str, Any]:
        told: dict[str, Any] = asdict(event)
        told |= {"ranking": dict(event.ranking), "dead_tags": list(event.dead_tags)}
        for name in ("start", "end", "limit_earliest", "limit_expected", "limit_latest"):
            told[name] = None if told[name] is None else self.clock.moment(told[name])
        return {
            name: None if isinstance(value, float) and not isfinite(value) else value
            for name, value in told.items()
        }
