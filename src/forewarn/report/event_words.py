"""Events in sentences, and which of them matter most."""

from collections.abc import Sequence
from dataclasses import dataclass

from forewarn.data.spans import EARLIEST, Span
from forewarn.detection.events import SEVERITIES, Event
from forewarn.diagnosis.wording import amount, swinging
from forewarn.monitor.learned import Learned
from forewarn.report.wording import Clock, capital, share, tag_label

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
        return start, lasted, event.tag, self.deviation(event), event.severity, event.cause

    def ranked(self, events: Sequence[Event]) -> list[Event]:
        """By being open, then being after the healthy span, severity, and score times length."""
        healthy_end = max((span.end for span in self.healthy), default=EARLIEST)

        def weight(event: Event) -> tuple[bool, bool, int, float]:
            grade = SEVERITIES.index(event.severity)
            size = event.peak_score * self.duration(event)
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

    def deviation(self, event: Event) -> str:
        side = "below" if event.deviation < 0 else "above"
        return f"{amount(abs(event.deviation), event.unit)} {side} expected"

    def reading(self, event: Event) -> str:
        verb = "has read" if event.end is None else "read"
        how = (
            f"unsteadily, {self.deviation(event)}"
            if self._unsteady(event)
            else self.deviation(event)
        )
        return f"{tag_label(self.learned, event.tag)} {verb} {how} on average, {self.when(event)}."

    def title(self, event: Event, likely: str = "likely") -> str:
        asset = self.learned.asset
        # Only a kind of machine has named faults. Without one, the tag says more than the cause.
        has_faults = asset is not None and asset.kind != "generic"
        if event.kind == "sensor" or (event.kind == "equipment" and has_faults):
            return f"{likely} {event.cause}"
        how = "unsteadily" if self._unsteady(event) else self.deviation(event)
        return f"{event.tag} {'reads' if event.end is None else 'read'} {how}"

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
            ("Deviation", f"{tag_label(self.learned, event.tag)}: {self.deviation(event)}."),
            *self.findings(event),
        ]
        if any(cause not in event.cause for cause, _ in event.ranking):
            weighed = ", ".join(f"{cause} {share(part, 1)}" for cause, part in event.ranking)
            details.append(("Causes weighed", weighed))
        return details
