"""Events in sentences, and which of them matter most."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import isfinite, isnan

from forewarn.data.spans import EARLIEST, Span
from forewarn.detection.events import SEVERITIES, Event
from forewarn.diagnosis.wording import amount, joined, swinging
from forewarn.monitor.learned import Learned
from forewarn.report.wording import Clock, capital, share, tag_label

_MOST_TAGS = 8
_KINDS = {
    "equipment": "not a sensor",
    "sensor": "not the equipment",
    "undetermined": "undetermined with these tags",
}


@dataclass(frozen=True)
class EventWords:
    learned: Learned
    clock: Clock
    healthy: Sequence[Span]
    last: int
    """The data's last stamp."""

    HEADER = ("Start", "Lasted", "Tag", "Deviation", "Severity", "Cause")

    def row(self, event: Event) -> tuple[str, ...]:
        """Cells under `HEADER`."""
        lasted = self.clock.length(self.duration(event)) + (", open" if event.end is None else "")
        start = self.clock.moment(event.start)
        if event.dead_tags:
            tag, size = joined(event.dead_tags), "no live reading"
        else:
            tag, size = event.tag, _offset(event.deviation, event.unit)
            if present := self._present(event):
                when = "now" if event.end is None else "finally"
                size = f"{size.removesuffix(' expected')}, {when} {present}"
        return start, lasted, tag, size, event.severity, event.cause

    def ranked(self, events: Sequence[Event]) -> list[Event]:
        """By being open, then being after the healthy span, severity, and score times length."""
        healthy_end = max((span.end for span in self.healthy), default=EARLIEST)

        def weight(event: Event) -> tuple[bool, bool, int, float]:
            grade = SEVERITIES.index(event.severity)
            size = (0 if isnan(event.peak_score) else event.peak_score) * self.duration(event)
            return event.end is None, (event.end or self.last) > healthy_end, grade, size

        return sorted(events, key=weight, reverse=True)

    def duration(self, event: Event) -> int:
        return (self.last if event.end is None else event.end) - event.start + self.clock.step

    def in_healthy_span(self, event: Event) -> bool:
        end = self.last if event.end is None else event.end
        return any(span.start <= event.start and end <= span.end for span in self.healthy)

    def when(self, event: Event) -> str:
        length = self.clock.length(self.duration(event))
        if event.end is None:
            return f"since {self.clock.moment(event.start)} ({length} to the end of the data)"
        if event.end == event.start:
            return f"at {self.clock.moment(event.start)}"
        return f"from {self.clock.span(event.start, event.end)} ({length})"

    def finding(self, event: Event) -> str:
        """What is wrong with which tags, in a sentence that stands by itself."""
        if event.dead_tags:
            start = self.clock.moment(event.start)
            when = f"since {start}" if event.end is None else self.when(event)
            return f"{self._dead(event, len(event.dead_tags))}: no live reading {when}."
        size = _offset(event.deviation, event.unit)
        if present := self._present(event):
            size += f" on average, and {present} {'now' if event.end is None else 'at its end'}"
        return f"{tag_label(self.learned, event.tag)}: {size}."

    def reading(self, event: Event) -> str:
        is_open, when = event.end is None, self.when(event)
        if event.dead_tags:
            verb = f"{'have' if event.dead_tags[1:] else 'has'} given" if is_open else "gave"
            return f"{self._dead(event, _MOST_TAGS)} {verb} no live reading {when}."
        how = "unsteadily, " * self._unsteady(event) + _offset(event.deviation, event.unit)
        verb = "has read" if is_open else "read"
        told = f"{tag_label(self.learned, event.tag)} {verb} {how} on average, {when}."
        if is_open and (present := self._present(event)):
            told += f" It now reads {present}."
        return told

    def title(self, event: Event, likely: str = "likely") -> str:
        """`likely` has a capital where the title begins a line."""
        if event.dead_tags:
            cause = event.cause or f"no live reading of {joined(event.dead_tags)}"
            return capital(cause) if likely[0].isupper() else cause
        asset = self.learned.asset
        # Only a kind of machine has named faults. Without one, the tag says more than the cause.
        has_faults = asset is not None and asset.kind != "generic"
        if event.kind == "sensor" or (event.kind == "equipment" and has_faults):
            return f"{likely} {event.cause}"
        size = _offset(event.deviation, event.unit)
        if event.end is None and self._present(event):
            size = _offset(event.present_deviation, event.unit)
        how = "unsteadily" if self._unsteady(event) else size
        return f"{event.tag} {'reads' if event.end is None else 'read'} {how}"

    def _dead(self, event: Event, most: int) -> str:
        return joined([tag_label(self.learned, tag) for tag in event.dead_tags], most)

    def _present(self, event: Event) -> str:
        """The latest size, such as "4.0 K above". That of a swinging reading says nothing."""
        present = event.present_deviation
        if present is None or not isfinite(present) or self._unsteady(event):
            return ""
        return _offset(present, event.unit).removesuffix(" expected")

    def _unsteady(self, event: Event) -> bool:
        """Whether swings raised the alarm: diagnosis says so, or the mean is far too small to."""
        if event.cause:
            return event.cause == swinging(event.tag, 0, "")["cause"]
        reach = self.learned.reach.get(event.tag)
        return reach is not None and abs(event.deviation) < reach.shift / 4

    def findings(self, event: Event) -> list[tuple[str, str]]:
        """What diagnosis says, as labelled sentences."""
        told = {
            "Cause": event.cause and f"{capital(event.cause)} ({_KINDS[event.kind]}).",
            "Evidence": event.evidence,
            "Outlook": event.forecast,
            "Loss": event.loss,
            "Check next": event.check,
        }
        return [(label, text) for label, text in told.items() if text]

    def details(self, event: Event) -> list[tuple[str, str]]:
        details = [
            ("When", f"{capital(self.when(event))}."),
            ("Tags" if event.dead_tags else "Deviation", self.finding(event)),
            *self.findings(event),
        ]
        if any(cause not in event.cause for cause, _ in event.ranking):
            weighed = ", ".join(f"{cause} {share(part, 1)}" for cause, part in event.ranking)
            details.append(("Causes weighed", weighed))
        return details


def _offset(value: float | None, unit: str) -> str:
    if value is None or not isfinite(value):
        return "other than expected"
    return f"{amount(abs(value), unit)} {'below' if value < 0 else 'above'} expected"
