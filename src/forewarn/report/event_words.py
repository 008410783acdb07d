"""Events in sentences, and which of them matter most."""

from collections.abc import Sequence
from dataclasses import dataclass

from forewarn.alarms.events import Event
from forewarn.data.spans import Span
from forewarn.monitor.learned import Learned
from forewarn.report.wording import Clock, amount, tag_label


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
        """The open event, then those that were furthest over the limit for longest."""
        return sorted(
            events,
            key=lambda event: (event.end is not None, -event.peak_score * self.duration(event)),
        )

    def duration(self, event: Event) -> int:
        return (self.last if event.end is None else event.end) - event.start + self.clock.step

    def in_healthy_span(self, event: Event) -> bool:
        end = self.last if event.end is None else event.end
        return any(span.start <= event.start and end <= span.end for span in self.healthy)

    def when(self, event: Event) -> str:
        length = self.clock.length(self.duration(event))
        if event.end is None:
            return f"since {self.clock.moment(event.start)} ({length} to the end of the data)"
        return f"from {self.clock.span(event.start, event.end)} ({length})"

    def deviation(self, event: Event) -> str:
        side = "below" if event.deviation < 0 else "above"
        unit = self.learned.origin.units.get(event.tag, "")
        return f"{amount(abs(event.deviation), unit)} {side} expected"

    def reading(self, event: Event) -> str:
        verb = "has read" if event.end is None else "read"
        label = tag_label(self.learned, event.tag)
        return f"{label} {verb} {self.deviation(event)} on average, {self.when(event)}."

    def title(self, event: Event) -> str:
        return f"{event.tag} {self.deviation(event)}"

    def details(self, event: Event) -> list[tuple[str, str]]:
        """Labelled sentences."""
        return [("Reading", self.reading(event))]
