"""Times the reader beside polars' own CSV reader, on simulated files of 11 tags.

Usage: python benchmarks/reading.py [ROWS]   (default 4,100,000)
"""

import sys
import tempfile
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from forewarn.data.reading import read

TITLES = b"Unit 1 historian export\nInterval,1 s\n\n"


def write_files(folder: Path, rows: int) -> dict[str, tuple[Path, str, dict[str, object]]]:
    """Each form's file, and what polars must be told in order to read it."""
    rng = np.random.default_rng(0)
    stamps = np.datetime64("2025-07-01", "us") + np.arange(rows) * np.timedelta64(1, "s")
    tags = {f"tag{number}": rng.normal(300, 20, rows).round(3) for number in range(11)}
    table = pl.DataFrame({"time": stamps} | tags)
    iso, us, dotted = "%Y-%m-%d %H:%M:%S", "%m/%d/%Y %I:%M:%S %p", "%d.%m.%Y %H:%M:%S"
    table.write_csv(folder / "clean.csv", datetime_format=iso)
    table.write_csv(folder / "us.csv", datetime_format=us)
    german = {"separator": ";", "decimal_comma": True}
    table.write_csv(folder / "german.csv", datetime_format=dotted, **german)
    holed = table.with_columns(
        pl.when(pl.Series(rng.random(rows) > 0.005)).then(tag).alias(tag) for tag in tags
    )
    with (folder / "words.csv").open("wb") as file:
        file.write(TITLES)
        holed.write_csv(file, datetime_format=iso, null_value="I/O Timeout")
    return {
        "clean": (folder / "clean.csv", iso, {}),
        "title rows, 0.5% state words": (
            folder / "words.csv",
            iso,
            {"skip_lines": 3, "null_values": "I/O Timeout"},
        ),
        "month first, AM/PM": (folder / "us.csv", us, {}),
        "semicolons, decimal commas": (folder / "german.csv", dotted, german),
    }


def read_with_polars(path: Path, stamps: str, told: dict) -> pl.DataFrame:
    """Polars at its fastest: it is told the form of the file and of the stamps."""
    return pl.read_csv(path, **told).with_columns(
        pl.col("time").str.to_datetime(stamps, cache=False)
    )


def best_of_three(work: Callable[[], object]) -> float:
    return min(timeit.repeat(work, number=1, repeat=3))


def main(rows: int) -> None:
    print(f"{rows:,} rows; seconds, best of three.\n")
    print("| file | forewarn | polars, parsing the stamps | polars, leaving them as text |")
    print("|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for form, (path, stamps, told) in write_files(Path(folder), rows).items():
            ours = best_of_three(partial(read, path))
            text = best_of_three(partial(pl.read_csv, path, **told))
            parsed = best_of_three(partial(read_with_polars, path, stamps, told))
            peers = " | ".join(f"{each:.2f} (ratio {ours / each:.2f})" for each in (parsed, text))
            print(f"| {form} | {ours:.2f} | {peers} |")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 4_100_000)
