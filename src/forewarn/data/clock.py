"""Stamps as users see them: in the plant's zone."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl

from forewarn.arrays import SECOND, Stamps

TIME = "time"
EPOCH = datetime(1970, 1, 1)

GAP_STEPS = 1.5
"""Rows further apart than this many usual steps have a gap between them."""


def time_series(stamps: Stamps, zone: str | None) -> pl.Series:
    """The `time` column for these stamps: UTC if the data has a zone, else naive."""
    return pl.Series(TIME, stamps).cast(pl.Datetime("us", "UTC" if zone else None))


def show_time(stamp: int, zone: str | None) -> str:
    """A stamp on the plant's clock. Seconds are shown only where there are some."""
    moment = EPOCH + timedelta(microseconds=int(stamp))
    if zone:
        moment = moment.replace(tzinfo=UTC).astimezone(ZoneInfo(zone))
    detail = "milliseconds" if stamp % SECOND else "seconds" if moment.second else "minutes"
    text = moment.replace(tzinfo=None).isoformat(" ", detail)
    return f"{text} {moment.tzname()}" if zone else text


def known_zone(zone: str | None) -> str:
    """A frame's zone if it has an IANA name, else UTC."""
    try:
        return ZoneInfo(zone or "UTC").key
    except (LookupError, ValueError, OSError):
        return "UTC"


def distinct_stamps(stamps: Stamps) -> Stamps:
    """Sorted, and each once. Far quicker than numpy's `unique` on stamps that are nearly sorted."""
    stamps = np.sort(stamps, kind="stable")
    fresh = stamps[1:] != stamps[:-1]
    return stamps if fresh.all() else stamps[np.append(True, fresh)]


def usual_step(stamps: Stamps) -> int:
    """The median time between sorted stamps (the lower of two middles); 0 for a single one."""
    if len(stamps) < 2:
        return 0
    stride = len(stamps) // 100_000 | 1
    steps = stamps[1::stride] - stamps[:-1:stride]
    middle = (len(steps) - 1) // 2
    return int(np.partition(steps, middle)[middle])
