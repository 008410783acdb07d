"""From paths and frames to a recording."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from forewarn.arrays import MINUTE
from forewarn.data.clock import TIME, time_series
from forewarn.data.findings import Findings
from forewarn.data.frames import tidy
from forewarn.data.options import ReadOptions
from forewarn.data.part import Part
from forewarn.data.recording import Recording
from forewarn.data.store import Store
from forewarn.errors import DataError

Paths = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]


def read(paths: Paths, **options: Any) -> Recording:
    """Read one or more exports as one recording."""
    return as_recording(paths, ReadOptions.from_mapping(options))


def as_recording(
    data: object, options: ReadOptions | None = None, *, step: int = MINUTE
) -> Recording:
    """A recording of paths or a frame. Rows without stamps count as `step` apart."""
    if isinstance(data, Recording):
        return data
    name = "data"
    if isinstance(data, str | os.PathLike):
        data = [data]
    if isinstance(data, list | tuple):
        name = Path(data[0]).stem
        table = pl.concat([tidy(_file(Path(path))) for path in data], how="diagonal")
    else:
        table = tidy(data)
    timed = TIME in table.columns
    if not timed:
        table = table.insert_column(0, time_series(np.arange(table.height) * step, None))
    zone = getattr(table[TIME].dtype, "time_zone", None)
    if not (np.diff(table[TIME].to_physical().to_numpy()) > 0).all():
        table = table.unique(TIME, keep="last").sort(TIME)
    store = Store.sharing(table.get_columns()[1:], table.height)
    columns = {tag: index for index, tag in enumerate(table.columns[1:])}
    part = Part(columns, table[TIME].to_physical().to_numpy(), store)
    return Recording(part, Findings(), zone=zone, timed=timed, name=name)


def _file(path: Path) -> pl.DataFrame:
    if not path.is_file():
        raise DataError(f"There is no file {path}.")
    if path.suffix == ".parquet":
        return pl.read_parquet(path)
    with path.open("rb") as file:
        separator = ";" if b";" in file.readline() else ","
    return pl.read_csv(path, separator=separator, infer_schema=False)
