"""What became of one asset, and its place in the ranking."""

from dataclasses import dataclass
from typing import Any, Self

from forewarn.arrays import Saved
from forewarn.detection.events import SEVERITIES
from forewarn.fleet.entry import Entry

LABELS = {
    "alarm": "in alarm",
    "failed": "failed",
    "unchecked": "not checked",
    "cleared": "had events",
    "partial": "partly checked",
    "normal": "normal",
    "fitted": "fitted",
}
"""Each status in words, worst first. An unwatched machine may be in any state, so it ranks high."""

REPORT = "report.html"


@dataclass(frozen=True)
class Outcome:
    entry: Entry
    summary: Saved
    """`status`, `headline` and `lines`; for a scored asset, all that `check --json` prints."""
    skipped: bool = False
    """Whether nothing had changed since an earlier run."""

    @classmethod
    def failed(cls, entry: Entry, reason: str) -> Self:
        return cls(entry, {"status": "failed", "headline": reason, "lines": []})

    @property
    def status(self) -> str:
        return str(self.summary["status"])

    @property
    def events(self) -> list[Saved]:
        return list(self.summary.get("events", []))

    @property
    def open_events(self) -> list[Saved]:
        return [event for event in self.events if event["end"] is None]

    @property
    def report(self) -> str | None:
        """Relative to the overview. A failed asset has none, whatever an earlier run left."""
        return None if self.status in ("failed", "fitted") else f"{self.entry.id}/{REPORT}"

    @property
    def worst_event(self) -> Saved | None:
        """The most severe of the open events, or else of all."""
        return max(self.events, key=lambda e: (e["end"] is None, *_gravity(e)), default=None)

    @property
    def rank(self) -> tuple[float, ...]:
        """Lower is worse."""
        grade, score = _gravity(self.worst_event) if self.worst_event else (0, 0)
        return list(LABELS).index(self.status), -grade, -score

    def to_json(self) -> dict[str, Any]:
        own = {"name": self.entry.name, "id": self.entry.id}
        return own | self.summary | own | {"report": self.report, "skipped": self.skipped}


def _gravity(event: Saved) -> tuple[int, float]:
    grade = SEVERITIES.index(event["severity"]) if event["severity"] in SEVERITIES else -1
    return grade, event["peak_score"] or 0.0
