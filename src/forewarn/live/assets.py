"""The assets of a running plant: what the plant file says of each, and how each stands."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from forewarn.arrays import HOUR, MINUTE
from forewarn.data.alignment import LONGEST_GAP
from forewarn.data.durations import parse_duration
from forewarn.data.spans import LATEST
from forewarn.errors import OptionError
from forewarn.live.feed import Feed
from forewarn.live.settings import Source
from forewarn.monitor.learned import Learned
from forewarn.report.event_words import EventWords
from forewarn.report.wording import Clock

if TYPE_CHECKING:
    from forewarn.live.watch import Watch

ZONE_REMEDY = (
    'Give the plant\'s zone in the plant file, as in read = { timezone = "Europe/Berlin" } '
    "under [defaults]."
)
_CLOCK_ERROR = 5 * MINUTE
_WIDEST_OFFSET = 14 * HOUR


class NotFoundError(OptionError):
    """There is no such asset, event or preview."""


@dataclass(frozen=True)
class Unwatched:
    """An asset whose monitor could not be had."""

    id: str
    name: str
    problem: str


@dataclass(eq=False)
class LiveAsset:
    id: str
    name: str
    source_name: str
    source: Source
    reading: dict[str, Any]
    """The options with which its exports are read."""
    zone: str | None
    """With a zone, the stream's stamps are UTC; without, they are the plant's wall clock."""
    watch: "Watch"
    silent: bool = False
    """Whether its silence has been notified."""
    problem: str = ""
    """Why its last delivery was refused."""

    @property
    def tags(self) -> tuple[str, ...]:
        return self.watch.feed.tags

    @property
    def silence(self) -> int:
        """How long it may go without usable data."""
        least = 2 * HOUR if self.source.kind == "folder" else MINUTE
        return self.source.silence or max(least, 3 * self.watch.feed.step + self.source.lateness)

    @property
    def words(self) -> EventWords:
        clock = Clock(self.zone, self.watch.feed.step, timed=True)
        return EventWords(self.watch.learned, clock, (), self.watch.newest_row or 0)

    def state(self, now: int) -> str:
        """The last verdict, for as long as that is recent."""
        latest, heard = self.watch.latest, self.watch.heard
        recent = heard is not None and abs(now - heard) <= self.silence
        return latest.state if latest and recent else "no_data"

    def latest_possible(self, now: int) -> int:
        """The stamp beyond which a reading must have a wrong clock."""
        return now + _CLOCK_ERROR + (0 if self.zone else _WIDEST_OFFSET)


def feed_for(learned: Learned, source: Source, reading: dict[str, Any]) -> Feed:
    if not learned.origin.timed:
        raise OptionError("Its monitor learned from rows without stamps. Fit it on stamped rows.")
    every, gap = reading.get("every"), reading.get("longest_gap")
    step = parse_duration(every) if every else learned.origin.interval
    # An OPC UA server says when a value turns bad, and an export has an empty cell. A sender that
    # merely leaves a tag out may have lost it.
    usual = {"opcua": LATEST, "folder": LONGEST_GAP}.get(source.kind, max(MINUTE, 3 * step))
    longest_gap = source.longest_gap or (parse_duration(gap) if gap else usual)
    return Feed(learned.cleaner.reads, step, source.lateness, longest_gap, bool(every))
