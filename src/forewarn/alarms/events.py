"""An event: one alarm episode, as an engineer would count it."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Event:
    id: str
    """Its start as digits, so that a rerun gives the same id."""
    start: int
    end: int | None
    """The last row in alarm; None while the event is open."""
    tag: str
    deviation: float
    """Actual minus expected in the tag's unit, averaged over the rows in alarm."""
    peak_score: float
    kind: str = "undetermined"
    cause: str = ""
    severity: str = ""


@dataclass(frozen=True)
class Update:
    """A change to an event, on the row stamped `time`."""

    change: Literal["opened", "worsened", "cleared"]
    time: int
    event: Event
