"""Checks every file of an exports folder against the right result in its index.csv.

Usage: python benchmarks/exports.py FOLDER
"""

import csv
import sys
from pathlib import Path

import numpy as np
import polars as pl

from forewarn.data.reading import read
from forewarn.errors import ForewarnError


def check(folder: Path, name: str, right: str) -> tuple[bool, str]:
    """Whether the file gives its right result, and what it gave."""
    try:
        frame = read(folder / name).frame
    except ForewarnError as error:
        return right.startswith("refusal"), str(error)
    if right.startswith("refusal"):
        return False, "read, but should be refused"
    expected = pl.read_csv(folder / right, try_parse_dates=True, infer_schema_length=None)
    if sorted(frame.columns) != sorted(expected.columns):
        return False, f"tags {frame.columns[1:]}"
    if not frame["time"].dt.replace_time_zone(None).equals(expected["time"]):
        return False, "other stamps"
    tags = expected.columns[1:]
    same = np.array_equal(frame[tags].to_numpy(), expected[tags].to_numpy(), equal_nan=True)
    return same, f"{frame.height} rows" if same else "other values"


def main(folder: Path) -> int:
    with (folder / "index.csv").open(encoding="utf-8", newline="") as index:
        entries = list(csv.DictReader(index))
    wrong = 0
    for entry in entries:
        right, outcome = check(folder, entry["file"], entry["right result"])
        wrong += not right
        print(f"{'right' if right else 'WRONG'}  {entry['file']:32} {outcome}")
    print(f"{len(entries) - wrong} of {len(entries)} files give their right result.")
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])) if len(sys.argv) == 2 else __doc__)
