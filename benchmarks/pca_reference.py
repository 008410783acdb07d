"""Checks PCA against published detection rates on the Tennessee Eastman process.

    python benchmarks/pca_reference.py DATA_FOLDER

Russell, Chiang and Braatz (2000) keep 11 components and put the limit at the tenth-highest value
on the healthy test run. Their rates are quoted second-hand. Exits 1 if ours differ by over 0.02.
"""

import argparse
import sys
from pathlib import Path

import numpy as np

import forewarn

PUBLISHED = {"pca-t2": 0.514, "pca-spe": 0.628}
TOLERANCE = 0.02
ONSET = 160


def detection(folder, method):
    """The share of faulty rows over the limit, averaged over the 21 faults."""
    monitor = forewarn.fit(folder / "d00.csv", method=method, settings={"components": 11})
    healthy, *faulty = (
        monitor.score(folder / f"d{run:02}_te.csv").samples["score"].to_numpy() for run in range(22)
    )
    limit = np.sort(healthy[~np.isnan(healthy)])[-10]
    return np.mean([(scores[ONSET:] > limit).mean() for scores in faulty])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds tennessee-eastman/")
    folder = parser.parse_args().data / "tennessee-eastman"
    misses = []
    for method, published in PUBLISHED.items():
        found = detection(folder, method)
        print(f"{method}: {found:.3f} (published: {published})")
        misses.append(abs(found - published))
    sys.exit(int(max(misses) > TOLERANCE))


if __name__ == "__main__":
    main()
