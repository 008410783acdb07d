"""Frames in memory."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from forewarn.arrays import Floats, Stamps
from forewarn.data.clock import TIME
from forewarn.errors import DataError


def tidy(frame: Any) -> pl.DataFrame:
    if not isinstance(frame, pl.DataFrame):
        if not hasattr(frame, "iloc"):
            raise DataError("Give a path, a pandas frame or a polars frame.")
        if frame.index.dtype.kind == "M":
            frame = frame.reset_index()
        columns = []
        for name, column in frame.items():
            if getattr(column.dtype, "tz", None):
                naive = column.dt.tz_convert(None).to_numpy()
                columns.append(pl.Series(str(name), naive).dt.replace_time_zone("UTC"))
            elif column.dtype.kind in "Mfiub":
                columns.append(pl.Series(str(name), column.to_numpy()))
            else:
                columns.append(pl.Series(str(name), [str(cell) for cell in column]))
        frame = pl.DataFrame(columns)
    time = [c for c in frame if c.dtype == pl.Datetime][:1]
    first = frame[:, 0]
    if not time and first.dtype == pl.String:
        form = "%m/%d/%Y %H:%M" if "/" in first[0] else None
        time = [first.str.to_datetime(form)]
    tags = frame.drop([c.name for c in time]).cast(pl.Float64, strict=False)
    tags = tags.select(pl.all().replace([np.inf, -np.inf], None))
    stamps = [c.dt.cast_time_unit("us").alias(TIME) for c in time]
    return pl.DataFrame([*stamps, *tags])


def rows_of(frame: object, tags: Sequence[str]) -> tuple[Stamps | None, Floats, bool]:
    """The stamps (None without any), the values as (tags, rows), and whether stamps have a zone."""
    table = tidy(frame)
    values = np.empty((len(tags), table.height))
    for row, tag in zip(values, tags, strict=True):
        row[:] = table[tag].to_numpy() if tag in table.columns else np.nan
    if TIME not in table.columns:
        return None, values, False
    zoned = getattr(table[TIME].dtype, "time_zone", None) is not None
    return table[TIME].to_physical().to_numpy(writable=True), values, zoned
