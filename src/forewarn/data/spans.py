"""Periods of time as users type them: `2025-07-01..2025-07-14`."""

import re
from collections.abc import Iterable, Sequence
from datetime import UTC, date, datetime, timedelta
from typing import NamedTuple, TypeAlias
from zoneinfo import ZoneInfo

import numpy as np

from forewarn.arrays import Flags, Stamps
from forewarn.errors import OptionError

Moment: TypeAlias = str | date | None
SpanLike: TypeAlias = str | tuple[Moment, Moment]
Spans: TypeAlias = SpanLike | Iterable[SpanLike] | None

EARLIEST, LATEST = -(2**62), 2**62

_DATE = re.compile(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?:[ T]+(\d\d?)(:.*))?")
_EXAMPLE = "Write it as 2025-07-01..2025-07-14, or with times: 2025-07-01T06:00..2025-07-14T18:00."


class Span(NamedTuple):
    """From `start` to `end` in microseconds, both included."""

    start: int
    end: int


def parse_spans(spans: Spans, zone: str | None) -> list[Span]:
    """Read one span or several in the plant's zone. A bare date stands for its whole day."""
    if spans is None:
        return []
    if isinstance(spans, str):
        return [_span(text, zone) for text in re.split("[,;]", spans)]
    if not isinstance(spans, Iterable):
        raise OptionError(f"{spans!r} is not a span of time. {_EXAMPLE}")
    parts = list(spans)
    if len(parts) == 2 and all(_is_moment(part) for part in parts):
        return [_span(parts, zone)]
    return [_span(part, zone) for part in parts]


def within(time: Stamps, spans: Sequence[Span]) -> Flags:
    """Which of these rising stamps fall in any span."""
    inside = np.zeros(len(time), bool)
    for start, end in spans:
        inside[time.searchsorted(start) : time.searchsorted(end, "right")] = True
    return inside


def merged(spans: Iterable[Span]) -> list[Span]:
    """The same times as sorted spans that do not overlap."""
    joined: list[Span] = []
    for span in sorted(spans):
        if joined and span.start <= joined[-1].end + 1:
            joined[-1] = Span(joined[-1].start, max(span.end, joined[-1].end))
        else:
            joined.append(span)
    return joined


def _is_moment(part: object) -> bool:
    return part is None or isinstance(part, date) or (isinstance(part, str) and ".." not in part)


def _span(given: object, zone: str | None) -> Span:
    ends = re.split(r"\.{2,}|…", given) if isinstance(given, str) else given
    if isinstance(given, str) and ends == [given] and isinstance(_moment(given), datetime):
        raise OptionError(f"The span '{given}' has only one end. {_EXAMPLE}")
    if ends == [given]:
        ends = [given, given]
    if not isinstance(ends, Sequence) or len(ends) != 2:
        raise OptionError(f"{given!r} is not a span of time. {_EXAMPLE}")
    first, last = (_moment(end) for end in ends)
    span = Span(
        EARLIEST if first is None else _stamp(first, zone, whole_day=False),
        LATEST if last is None else _stamp(last, zone, whole_day=True),
    )
    if span.end < span.start:
        raise OptionError(f"The span {first}..{last} ends before it starts. Swap its two ends.")
    return span


def _moment(given: object) -> date | None:
    if given is None or isinstance(given, date):
        return given
    text = str(given).strip()
    if not text:
        return None
    if not (match := _DATE.fullmatch(text)):
        raise OptionError(f"'{text}' is not a date with the year first. {_EXAMPLE}")
    year, month, day, hour, rest = match.groups()
    try:
        day_only = date(int(year), int(month), int(day))
        return datetime.fromisoformat(f"{day_only}T{hour:0>2}{rest}") if hour else day_only
    except ValueError as error:
        raise OptionError(f"'{text}' is not a date: {error}. {_EXAMPLE}") from error


def _stamp(moment: date, zone: str | None, *, whole_day: bool) -> int:
    if not isinstance(moment, datetime):
        clock = datetime.max.time() if whole_day else datetime.min.time()
        moment = datetime.combine(moment, clock)
    if moment.tzinfo is None:
        moment = moment.replace(tzinfo=ZoneInfo(zone) if zone else UTC)
    elif zone is None:
        raise OptionError(
            f"{moment} has a time zone and the data's stamps have none. "
            "Leave the offset out, or give the data's zone with --timezone."
        )
    return (moment - datetime(1970, 1, 1, tzinfo=UTC)) // timedelta(microseconds=1)
