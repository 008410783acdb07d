"""Numbers, times and tags in the words of pages and of the terminal."""

from dataclasses import dataclass
from math import floor, log10
from typing import Self

from forewarn.arrays import MINUTE
from forewarn.data.clock import show_time
from forewarn.data.durations import describe_duration
from forewarn.data.recording import Recording
from forewarn.monitor.learned import Learned


@dataclass(frozen=True)
class Clock:
    """Says when and how long: on the plant's clock, or in rows for data without stamps."""

    zone: str | None
    step: int
    timed: bool

    @classmethod
    def of(cls, recording: Recording, step: int = MINUTE) -> Self:
        """`step` serves a single row, which has none of its own."""
        return cls(recording.zone, recording.step or step, recording.timed)

    @property
    def row_step(self) -> int | None:
        return None if self.timed else self.step

    def moment(self, stamp: int) -> str:
        if not self.timed:
            return f"row {stamp // self.step + 1:,}"
        # A span that ends on a bare date ends a microsecond before midnight.
        return show_time(stamp - stamp % MINUTE if (stamp + 1) % MINUTE == 0 else stamp, self.zone)

    def span(self, start: int, end: int) -> str:
        first, last = self.moment(start), self.moment(end)
        day = first.partition(" ")[0]
        return f"{first} to {last.removeprefix(f'{day} ') if self.timed else last}"

    def length(self, duration: float) -> str:
        if self.timed:
            return describe_duration(duration)
        return counted(round(duration / self.step), "row")

    def rows(self, count: int) -> str:
        """The time that this many rows cover."""
        return self.length(count * self.step)


def capital(text: str) -> str:
    """With a capital first letter, and the rest, such as a tag's name, as it is."""
    return text[:1].upper() + text[1:]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def alike(actual: float, expected: float) -> tuple[str, str, str]:
    """Both values and their difference, to three digits of the larger; four if they are close."""
    decimals = _decimals(3, actual, expected)
    decimals += abs(actual - expected) < 10 ** (1 - decimals)
    form = f"z,.{decimals}f"
    return f"{actual:{form}}", f"{expected:{form}}", f"{actual - expected:+{form}}"


def in_step(*values: float | None) -> list[str]:
    """Values of one tag to the same decimals: four digits of the largest."""
    decimals = _decimals(4, *filter(None, values))
    return [
        "–" if value is None else f"{value:z,.{decimals}f}" if abs(value) < 1e12 else f"{value:.3e}"
        for value in values
    ]


def _decimals(digits: int, *values: float) -> int:
    largest = max(map(abs, values), default=0) or 10 ** (digits - 1)
    return min(max(digits - 1 - floor(log10(min(largest, 1e12))), 0), 15)


def share(part: float, whole: float) -> str:
    """A percentage that shows 0% and 100% only when they are exact."""
    percent = 100 * part / whole if whole else 0.0
    if 0 < percent < 1:
        return "under 1%"
    return "over 99%" if 99 < percent < 100 else f"{percent:.0f}%"


def tag_label(learned: Learned, tag: str) -> str:
    """The tag with its description, or else with its role in the asset."""
    roles = learned.asset.roles if learned.asset else {}
    role = next((role for role, source in roles.items() if source.tag == tag), "")
    about = learned.origin.descriptions.get(tag) or role.replace("_", " ").capitalize()
    if about.casefold() == tag.replace("_", " ").casefold():
        return about
    return f"{about} ({tag})" if about else tag
