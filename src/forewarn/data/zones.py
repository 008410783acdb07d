"""From the plant's wall clock to UTC, through the hour that a clock change repeats."""

import numpy as np
import polars as pl

from forewarn.arrays import DAY, HOUR, MINUTE, Flags, Stamps
from forewarn.data.clock import distinct_stamps, show_time, time_series, usual_step
from forewarn.data.findings import Findings
from forewarn.data.options import option_hint
from forewarn.data.store import BLOCK_CELLS
from forewarn.errors import DataError, OptionError


def to_utc(stamps: Stamps, zone: str, findings: Findings, after: int | None = None) -> Stamps:
    """Convert one tag's or one table's stamps, which must be in the file's order.

    A stream's stamps rise, and follow the UTC stamp `after`.
    """
    utc = np.empty_like(stamps)
    for start in range(0, len(stamps), BLOCK_CELLS):
        piece = slice(start, start + BLOCK_CELLS)
        utc[piece] = _localised(stamps[piece], zone, "null")
    unclear = np.flatnonzero(utc == _UNCLEAR)
    if after is None and len(stamps) and stamps[0] > stamps[-1]:
        unclear = unclear[::-1]
    if not len(unclear):
        return utc
    wall = stamps[unclear]
    earlier, later = _localised(wall, zone, "earliest"), _localised(wall, zone, "latest")
    if (skipped := earlier == _UNCLEAR).any():
        raise DataError(
            f"The stamp {show_time(wall[skipped][0], None)} does not exist in {zone}, where the "
            "clocks skip that hour. If the historian ignores summer time, give a fixed zone: "
            f"{option_hint('timezone', 'Etc/GMT-1')} is one hour ahead of UTC all year."
        )
    for night in np.unique(wall // DAY):
        these = wall // DAY == night
        second = _second_pass(wall[these])
        if after is not None:
            second = second | (earlier[these] <= after)
        utc[unclear[these]] = np.where(second, later[these], earlier[these])
    findings.count(
        "Stamps in the repeated hour of a clock change, placed by their order", len(wall)
    )
    return utc


_UNCLEAR = np.iinfo(np.int64).min


def _localised(stamps: Stamps, zone: str, ambiguous: str) -> Stamps:
    try:
        zoned = time_series(stamps, None).dt.replace_time_zone(
            zone, ambiguous=pl.Series([ambiguous]), non_existent="null"
        )
    except pl.exceptions.PolarsError as error:
        raise OptionError(
            f"timezone '{zone}' is not usable. Give one such as Europe/Berlin."
        ) from error
    return zoned.to_physical().fill_null(_UNCLEAR).to_numpy()


def _second_pass(wall: Stamps) -> Flags:
    """Which stamps of one repeated hour come after the clocks went back."""
    turns = np.flatnonzero(np.diff(wall) < 0)
    if len(turns) == 1:
        return np.arange(len(wall)) > int(turns[0])
    return np.asarray(~pl.Series(wall).is_first_distinct())


def _refusal(stamp: int) -> DataError:
    return DataError(
        f"The hour around {show_time(stamp, None)} repeats with different values, as when the "
        "clocks go back at the end of summer time. Give the plant's zone, such as "
        f"{option_hint('timezone', 'Europe/Berlin')}."
    )


def _is_night_of_change(stamps: Stamps) -> Flags:
    """Clocks go back in the small hours of a Sunday, in autumn north or south."""
    months = stamps.astype("datetime64[us]").astype("datetime64[M]").astype(int) % 12 + 1
    since_sunday = (stamps + HOUR - 3 * DAY) % (7 * DAY)  # 1970 began on a Thursday.
    night: Flags = (since_sunday < 5 * HOUR) & np.isin(months, (3, 4, 10, 11))
    return night


def refuse_clock_change(in_file: Stamps, conflicting: Stamps) -> None:
    """Refuse naive stamps of which one hour comes twice.

    `conflicting` are the distinct stamps that have several different readings, sorted.
    """
    ordered = in_file if in_file[0] <= in_file[-1] else in_file[::-1]
    step = usual_step(distinct_stamps(in_file[:100_000]))
    hours, counts = np.unique(conflicting // HOUR, return_counts=True)
    alone = ~np.isin(hours + 1, hours) & ~np.isin(hours - 1, hours)
    whole = 2 * counts * step >= HOUR
    at_night = (hours + 1) % 24 < 5
    likely = _is_night_of_change(hours * HOUR) | (at_night & (counts > 1))
    years = 1 + (in_file.max() - in_file.min()) // (300 * DAY)
    if (found := alone & whole & likely).any() and np.sum(whole & (counts > 1)) <= years:
        raise _refusal(hours[found][0] * HOUR)
    # Stamps that never coincide still show the change, as one step back in a sorted file.
    back = np.flatnonzero(ordered[1:] < ordered[:-1])
    if len(back) <= years:
        after = ordered[back + 1]
        same_hour = after // HOUR == ordered[back] // HOUR
        found = same_hour & (ordered[back] - after > 30 * MINUTE) & _is_night_of_change(after)
        copies = np.count_nonzero(np.isin(in_file, after)) > len(after)
        if found.any() and not copies:
            raise _refusal(after[found][0])
