"""Times the reader beside polars' own CSV reader, on simulated files of 11 tags.

Usage: python benchmarks/reading.py [ROWS]   (default 4,100,000)
"""

import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from forewarn.data.reading import read

TITLES = b"Unit 1 historian export\nInterval,1 s\n\n"


def write_files(folder: Path, rows: int) -> dict[str, tuple[Path, dict[str, object]]]:
    """Each form's file, and what polars must be told in order to read it."""
    rng = np.random.default_rng(0)
    stamps = np.datetime64("2025-07-01", "us") + np.arange(rows) * np.timedelta64(1, "s")
    tags = {f"tag{number}": rng.normal(300, 20, rows).round(3) for number in range(11)}
    table = pl.DataFrame({"time": stamps} | tags)
    iso = "%Y-%m-%d %H:%M:%S"
    table.write_csv(folder / "clean.csv", datetime_format=iso)
    table.write_csv(folder / "us.csv", datetime_format="%m/%d/%Y %I:%M:%S %p")
    german = {"separator": ";", "decimal_comma": True}
    table.write_csv(folder / "german.csv", datetime_format="%d.%m.%Y %H:%M:%S", **german)
    holed = table.with_columns(
        pl.when(pl.Series(rng.random(rows) > 0.005)).then(tag).alias(tag) for tag in tags
    )
    with (folder / "words.csv").open("wb") as file:
        file.write(TITLES)
        holed.write_csv(file, datetime_format=iso, null_value="I/O Timeout")
    return {
        "clean": (folder / "clean.csv", {}),
        "title rows, 0.5% state words": (
            folder / "words.csv",
            {"skip_lines": 3, "null_values": "I/O Timeout"},
        ),
        "month first, AM/PM": (folder / "us.csv", {}),
        "semicolons, decimal commas": (folder / "german.csv", german),
    }


def best_of_three(work: Callable[[], object]) -> tuple[float, float]:
    """Seconds on the clock, and of CPU."""
    times = []
    for _ in range(3):
        wall, cpu = time.perf_counter(), time.process_time()
        work()
        times.append((time.perf_counter() - wall, time.process_time() - cpu))
    return min(wall for wall, _ in times), min(cpu for _, cpu in times)


def main(rows: int) -> None:
    print(f"{rows:,} rows; seconds, best of three. Polars leaves the stamps as text.\n")
    print("| file | polars | forewarn | ratio | ratio of CPU time |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for form, (path, told) in write_files(Path(folder), rows).items():
            theirs, their_cpu = best_of_three(partial(pl.read_csv, path, **told))
            ours, our_cpu = best_of_three(partial(read, path))
            ratios = f"{ours / theirs:.2f} | {our_cpu / their_cpu:.2f}"
            print(f"| {form} | {theirs:.2f} | {ours:.2f} | {ratios} |")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 4_100_000)
