"""Lengths of time, as users type and read them."""

import re
from datetime import timedelta

from forewarn.arrays import DAY, HOUR, MINUTE, SECOND
from forewarn.errors import OptionError

_SPELLINGS = {
    1: "us µs microsecond microseconds",
    1000: "ms millisecond milliseconds",
    SECOND: "s sec secs second seconds",
    MINUTE: "m min mins minute minutes",
    HOUR: "h hr hrs hour hours",
    DAY: "d day days",
    7 * DAY: "w week weeks",
}
_LENGTH_OF = {word: length for length, words in _SPELLINGS.items() for word in words.split()}
_PART = r"(\d{1,15}(?:\.\d{1,15})?)\s*([a-zµ]+)\s*"
_LONGEST = 100 * 366 * DAY


def parse_duration(duration: str | timedelta) -> int:
    """Microseconds in a positive duration such as "10min", "1.5 h" or "1h30m"."""
    length = 0
    if isinstance(duration, timedelta):
        length = duration // timedelta(microseconds=1)
    elif isinstance(duration, str) and re.fullmatch(f"(?:{_PART})+", duration.strip().lower()):
        parts = re.findall(_PART, duration.lower())
        if all(unit in _LENGTH_OF for _, unit in parts):
            length = round(sum(float(count) * _LENGTH_OF[unit] for count, unit in parts))
    if not 0 < length <= _LONGEST:
        raise OptionError(
            f"'{duration}' is not a usable duration. "
            "Give a positive number with a unit, such as 30s, 10min, 2h or 7d."
        )
    return length


def describe_duration(length: float) -> str:
    """Microseconds in words, rounded for reading: "10 min", "3.5 days"."""
    for unit, name, least in (
        (DAY, "days", 2 * DAY),
        (HOUR, "h", HOUR),
        (MINUTE, "min", MINUTE),
        (SECOND, "s", SECOND),
    ):
        if abs(length) >= least:
            count = length / unit
            return f"{round(count, 1 if abs(count) < 100 else 0):,g} {name}"
    return f"{length / 1000:g} ms" if length else "0 s"
