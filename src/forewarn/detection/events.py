"""An event: one alarm episode, as an engineer would count it."""

from dataclasses import dataclass
from typing import Literal

SEVERITIES = ("low", "medium", "high", "critical")


@dataclass(frozen=True, slots=True)
class Event:
    """Times are stamps. A text that does not apply is empty, and such a number is None."""

    id: str
    """Its start as digits, so that a rerun gives the same id."""
    start: int
    end: int | None
    """The last row in alarm; None while the event is open."""
    tag: str
    """The blamed sensor where `kind` is "sensor", else the leading target."""
    deviation: float
    """Actual minus expected of `tag`, in `unit`, averaged over the rows in alarm.

    For a blamed input, its estimated error.
    """
    peak_score: float
    kind: str = "undetermined"
    """Or "equipment", or "sensor"."""
    cause: str = ""
    """Every cause that ties for first, joined by " or "."""
    severity: str = SEVERITIES[0]
    """The highest grade that the event has reached."""
    unit: str = ""
    evidence: str = ""
    check: str = ""
    """What to check next."""
    ranking: tuple[tuple[str, float], ...] = ()
    """The likeliest causes, each with its share of the belief."""
    trend_of: str = ""
    """The tag or indicator whose deviation is growing."""
    trend_per_day: float | None = None
    limit: float | None = None
    """The asset's limit on that deviation."""
    limit_earliest: int | None = None
    limit_expected: int | None = None
    limit_latest: int | None = None
    """When the limit will be reached: the median and an 80% interval, whose far end may be open."""
    forecast: str = ""
    """The trend and the time to the limit, in a sentence."""
    loss_mw: float | None = None
    """Output lost at the same heat input; negative for a gain."""
    loss_heat_rate_percent: float | None = None
    loss: str = ""
    """The loss and its assumptions, in a sentence."""
    present_deviation: float | None = None
    """Like `deviation`, on the event's latest rows in alarm."""
    dead_tags: tuple[str, ...] = ()
    """The tags that gave no live reading, if that is what the event is about. `tag` is the first,
    and `deviation` is NaN."""


@dataclass(frozen=True, slots=True)
class Update:
    """A change to an event, on the row stamped `time`."""

    change: Literal["opened", "worsened", "cleared"]
    time: int
    event: Event
