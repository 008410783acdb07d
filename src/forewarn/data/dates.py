"""What one stamp's text can mean. `stamps` settles the meaning for a whole column."""

import re
from dataclasses import dataclass
from datetime import date
from functools import lru_cache

from forewarn.arrays import DAY, HOUR
from forewarn.data.vocabulary import folded

# Written to suit both Python's and polars' regular expressions.
CLOCK = (
    r"(?:^|[^0-9])(?:(?P<before>上午|下午|午前|午後|오전|오후)\s*)?"
    r"(?P<hour>[0-9]{1,2}):(?P<minute>[0-9]{1,2})"
    r"(?::(?P<second>[0-9]{1,2})(?:[.,:](?P<fraction>[0-9]{1,9}))?)?"
    r"(?:\s*(?P<after>[AaPp])\.?\s?[Mm]\b\.?)?"
    r"(?:\s*(?P<utc>Z\b|UTC|GMT))?"
    r"(?:\s?(?P<sign>[+-])(?P<ahead>[01]?[0-9]):?(?P<ahead_minutes>00|30|45)?\b)?"
)
INTERVAL_END = r"(:[0-9]{2}.*?)(?:\s+(?:-|–|to|bis)\s+|\s*[~/]\s*).*[0-9]:[0-9]{2}.*$"
CLOCK_WITHOUT_COLONS = (
    r"([0-9日][ T_]+)([0-9]{1,2})[.h时時-]?([0-9]{2})[.分-]?([0-9]{2})?[分秒]?"
    r"((?:[.,][0-9]+)?(?:\s*[AaPp][Mm]|Z|[+-][0-9]{4})?)$"
)

FIRST_DAY, LAST_DAY = -135_140, 2_932_890
"""The years 1600 to 9999 in days since 1970, less a margin for zones."""

_MONTHS = (
    "january januar janvier janv enero ene gennaio gen janeiro januari",
    "february februar fevrier febrero febbraio fevereiro februari",
    "march marz mrz mars marzo marco maart mrt",
    "april avril abril aprile",
    "may mai mayo maggio maio mei",
    "june juni juin junio giugno junho",
    "july juli juillet julio luglio julho",
    "august aout agosto augustus",
    "september septembre septiembre settembre setembro",
    "october oktober octobre octubre ottobre outubro",
    "november novembre noviembre novembro",
    "december dezember decembre diciembre dicembre dezembro",
)
_MONTH_OF = {
    name[:length]: number
    for number, names in enumerate(_MONTHS, 1)
    for name in names.split()
    for length in range(3, len(name) + 1)
}
_FILLER = re.compile(
    r"(mon|tues?|wed(nes)?|thu(rs?)?|fri|sat(ur)?|sun)(day)?|mo|di|mi|do|fr|sa|so|[a-z]+tag|mittwoch"
    r"|st|nd|rd|th|t|at|of|de|um|uhr|h|[年月日]"
)
_HOURS_AHEAD = {
    **{"utc": 0, "gmt": 0, "wet": 0, "west": 1, "bst": 1, "cet": 1, "cest": 2, "mez": 1, "mesz": 2},
    **{"eet": 2, "eest": 3, "est": -5, "edt": -4, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8},
    **{"pdt": -7, "jst": 9, "kst": 9, "aest": 10, "aedt": 11, "awst": 8, "sast": 2, "msk": 3},
}
_UNCLEAR_ZONES = ("cst", "ist", "ast")


@dataclass(frozen=True)
class Day:
    """The date part of a stamp."""

    text: str
    starts: dict[str, int]
    """Its midnight, for each order in which it is a date; under "" if the order is evident."""
    ahead: int | None = None
    """How far its named zone is ahead of UTC."""
    unclear_zone: str | None = None


@lru_cache(maxsize=8192)
def read_day(text: str) -> Day | None:
    """Read what is left of a stamp without its time of day; None if that is no date."""
    if len(text) > 100:
        return None
    numbers: list[str] = []
    month = ahead = unclear = None
    for token in re.findall(r"[0-9]+|[^\W\d_]+", folded(re.sub(r"\[.*\]|\(.*\)", "", text))):
        if token.isascii() and token.isdigit():
            numbers.append(token)
        elif token in _MONTH_OF and month is None:
            month = _MONTH_OF[token]
        elif token in _HOURS_AHEAD:
            ahead = _HOURS_AHEAD[token] * HOUR
        elif token in _UNCLEAR_ZONES:
            unclear = token.upper()
        elif not _FILLER.fullmatch(token):
            return None
    readings = _readings(numbers, month, "年" in text)
    starts = {order: start for order, r in readings.items() if (start := _midnight(*r)) is not None}
    return Day(text.strip(), starts, ahead, unclear) if starts else None


def _readings(
    numbers: list[str], month: int | None, year_first: bool
) -> dict[str, tuple[str, str, str]]:
    """Year, month and day for each order."""
    if month and len(numbers) == 2:
        year, day = numbers if len(numbers[0]) == 4 else reversed(numbers)
        return {"": (year, str(month), day)}
    if month is None and len(numbers) == 1 and len(digits := numbers[0]) == 8:
        return {"": (digits[:4], digits[4:6], digits[6:])}
    if month or len(numbers) != 3:
        return {}
    a, b, c = numbers
    if len(a) == 4 or year_first:
        return {"": (a, b, c)}
    return {"dmy": (c, b, a), "mdy": (c, a, b), "ymd": (a, b, c)}


def _midnight(year: str, month: str, day: str) -> int | None:
    if len(year) not in (2, 4) or len(month) > 2 or len(day) > 2:
        return None
    number = int(year) + (0 if len(year) == 4 else 2000 if int(year) < 69 else 1900)
    try:
        days = (date(number, int(month), int(day)) - date(1970, 1, 1)).days
    except ValueError:
        return None
    return days * DAY if FIRST_DAY <= days <= LAST_DAY else None


_clock = re.compile(CLOCK)
_PLAIN_NUMBER = re.compile(
    r"[-+]?[0-9]*[.,]?[0-9]*(?:[eE][-+]?[0-9]+)?|[-+]?[0-9]{1,3}(\D[0-9]{3})+(\D[0-9]+)?"
)
_EXCEL_CLOCK = re.compile(r"1899-12-3[01] ")


def is_stamp(text: str) -> bool:
    """Whether a cell is a date, with or without a time of day."""
    if not 6 <= len(text) <= 100 or _PLAIN_NUMBER.fullmatch(text) or _EXCEL_CLOCK.match(text):
        return False
    if ":" not in text:
        text = re.sub(CLOCK_WITHOUT_COLONS, r"\1\2:\3", text)
    return read_day(_clock.sub(" ", re.sub(INTERVAL_END, r"\1", text), count=1)) is not None


def is_clock(text: str) -> bool:
    """Whether a cell is a time of day alone. Excel puts such cells on the eve of its first day."""
    text = _EXCEL_CLOCK.sub("", text[:100])
    return ":" in text and _clock.fullmatch(re.sub(INTERVAL_END, r"\1", text)) is not None


def has_clock(text: str) -> bool:
    """Whether a stamp says more than its date."""
    return _clock.search(text) is not None and not re.search(r"[ T]00:00:00(\.0+)?$", text)


def has_zone(text: str) -> bool:
    """Whether a stamp has an offset or names its zone."""
    clock, day = _clock.search(text), read_day(_clock.sub(" ", text, count=1))
    return bool(clock and (clock["utc"] or clock["sign"])) or bool(day and day.ahead is not None)
