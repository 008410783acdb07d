"""Simulated heater exports for the speed benchmark, made once and kept in a folder."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

import polars as pl

from forewarn.arrays import DAY, MINUTE, SECOND
from forewarn.files import replacing
from forewarn.simulation.plants import PLANTS, Fault, simulate

TARGET = PLANTS["heater"].target
HEATER_TAGS = len(PLANTS["heater"].sensors)
START = datetime(2025, 7, 1)
PIECE = 4_100_000
"""The most rows that are simulated at once."""


@dataclass(frozen=True)
class Export:
    """Heaters side by side. The first one fouls in the last tenth of the last piece of rows."""

    folder: Path
    rows: int
    tags: int = HEATER_TAGS

    @property
    def step(self) -> int:
        return SECOND if self.rows > 1_000_000 else MINUTE

    @property
    def healthy_rows(self) -> int:
        return self.rows - (self.rows - self._starts[-1]) // 10

    @property
    def healthy(self) -> str:
        return f"{START.isoformat()}..{self._stamp(self.healthy_rows - 1).isoformat()}"

    def file(self, suffix: str) -> Path:
        """The export as .csv or .parquet."""
        path = self.folder / f"heater-{self.rows}x{self.tags}{suffix}"
        if not path.exists():
            write = self._write_csv if suffix == ".csv" else self._write_parquet
            with replacing(path) as scratch:
                write(scratch)
        return path

    def frame(self) -> pl.DataFrame:
        return pl.read_parquet(self.file(".parquet"))

    @property
    def _starts(self) -> range:
        return range(0, self.rows, PIECE)

    def _stamp(self, row: int) -> datetime:
        return START + timedelta(microseconds=row * self.step)

    def _write_csv(self, path: Path) -> None:
        rows = pl.scan_parquet(self.file(".parquet"))
        rows.sink_csv(path, datetime_format="%Y-%m-%d %H:%M:%S")

    def _write_parquet(self, path: Path) -> None:
        pl.concat(map(self._piece, self._starts), rechunk=False).write_parquet(path)

    def _piece(self, first: int) -> pl.DataFrame:
        rows = min(PIECE, self.rows - first)
        onset = (self.healthy_rows - first) * self.step
        fouling = [Fault("fouling", 0.2, onset)] if first == self._starts[-1] else []
        columns = []
        for heater in range(-(-self.tags // HEATER_TAGS)):
            frame = simulate(
                "heater",
                days=(rows + 1) * self.step / DAY,
                step=self.step,
                faults=[] if heater else fouling,
                seed=first + heater,
                start=self._stamp(first),
            ).frame[:rows]
            for tag in reversed(frame.columns[1:]):  # the target comes first, and is never cut off
                columns.append(frame[tag].round(3).alias(f"{tag}_{heater + 1}" if heater else tag))
        return pl.DataFrame([frame["time"], *columns[: self.tags]])
