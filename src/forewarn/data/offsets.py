"""A column beside the stamps that gives their offset from UTC."""

import re

import polars as pl

from forewarn.data.dates import read_day

_CLOCK_LIKE = re.compile(r"([-+]?)(\d\d?):(\d\d)(?::00)?|([-+])(\d\d)(\d\d)")
_COUNT = re.compile(r"[-+]?\d{1,5}(?:[.,]\d+)?")
_MOST_MINUTES = 14 * 60


def offset_text(cell: str) -> str | None:
    """As it would stand in a stamp; None if it is no offset.

    A bare number counts hours, minutes or seconds, whose sizes do not overlap.
    """
    bare = re.sub(r"^(UTC|GMT) ?", "", cell)
    if match := _CLOCK_LIKE.fullmatch(bare):
        sign, hours, rest = (part for part in match.groups() if part is not None)
        minutes = float(f"{sign}{int(hours) * 60 + int(rest)}")
    elif _COUNT.fullmatch(bare):
        count = float(bare.replace(",", "."))
        minutes = count * (60 if abs(count) <= 14 else 1 if abs(count) <= _MOST_MINUTES else 1 / 60)
    else:
        day = read_day(f"2000-01-01 {cell}")
        return cell if day and (day.ahead is not None or day.unclear_zone) else None
    whole, part = divmod(round(abs(minutes), 6), 60)
    if whole > 14 or part not in (0, 30, 45):
        return None
    return f"{'-' if minutes < 0 else '+'}{whole:02.0f}:{part:02.0f}"


def with_offset(stamps: pl.Series, offsets: pl.Series) -> pl.Series:
    cells = offsets.str.strip_chars().fill_null("")
    texts = {cell: offset_text(cell) or "" for cell in cells.unique()}
    return stamps + " " + cells.replace_strict(texts, return_dtype=pl.String)
