"""The detection protocols. Each takes a detector and returns its figures by name."""

from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

import forewarn
from forewarn.arrays import DAY
from forewarn.equipment.asset import load_asset
from forewarn.simulation.plants import Fault, simulate

States = NDArray[np.str_]
Judge = Callable[[pl.DataFrame], tuple[States, NDArray[np.int64]]]
"""Gives each row's state, and the rows on which events start."""
Detector = Callable[[pl.DataFrame, str | None], Judge]
"""Learns from a frame, with or without a named target."""
Figures = dict[str, float]

COAL_GROUPS = {"heater6": "PERFTEST-FW608", "hp-turbine": "S614"}
KNOWN_RANGE_ROWS, NEW_RANGE_ROWS, SETTLING_ROWS = 1150, 528, 50
SKAB_ROWS, SKAB_HEALTHY_ROWS = 400, 5000
TENNESSEE_ONSET = 160
CRANFIELD_FAULTS = {
    "run1_3": (691, 3691),
    "run2_2": (476, 2656),
    "run3_2": (333, 5871),
    "run4_1": (953, 6294),
}
FORTNIGHT = 14 * 1440
LOSSES = {"heater": ("fouling", 0.6), "turbine": ("efficiency-loss", 0.3)}

simulation = lru_cache(maxsize=200)(simulate)


@cache
def read(path: Path) -> pl.DataFrame:
    return forewarn.read(path).frame


def ours(**options) -> Detector:
    def detector(train, target):
        monitor = forewarn.fit(train, target, **options)

        def judge(frame):
            result = monitor.score(frame)
            starts = result.samples["time"].search_sorted(result.events["start"])
            return result.samples["state"].to_numpy(), starts.to_numpy()

        return judge

    return detector


def flagged(states: States) -> float:
    return float((states == "alarm").mean())


def unjudged(states: States) -> float:
    return float((~np.isin(states, ["normal", "alarm"])).mean())


def shifted(frame: pl.DataFrame, tag: str, onset: int, size: float) -> pl.DataFrame:
    return frame.with_columns(pl.col(tag) + size * (pl.int_range(pl.len()) >= onset))


def caught(
    judge: Judge, frame: pl.DataFrame, tag: str, onset: int, size: float, wait: int
) -> float:
    """The share of rows flagged from `wait` rows after a shift, for the worse of its two signs."""
    states = (judge(shifted(frame, tag, onset, sign * size))[0] for sign in (1, -1))
    return min(flagged(each[onset + wait :]) for each in states)


def smallest(finds: Callable[[float], bool], low: float, high: float) -> float:
    """The smallest size between `low` and `high` that is found, to about 3%."""
    if not finds(high):
        return np.inf
    while high / low > 1.03:
        middle = (low * high) ** 0.5
        low, high = (low, middle) if finds(middle) else (middle, high)
    return high


def smallest_shift(judge: Judge, frame: pl.DataFrame, tag: str, onset: int) -> float:
    spread = float(frame[tag].to_numpy().std())
    return smallest(
        lambda size: caught(judge, frame, tag, onset, size, SETTLING_ROWS) >= 0.9,
        spread / 500,
        spread * 30,
    )


def smallest_loss(judge: Judge, plant: str, seed: int) -> float:
    """The smallest share of heat transfer or efficiency whose loss flags 90% of the rows."""
    kind, largest = LOSSES[plant]

    def finds(size: float) -> bool:
        run = simulation(plant, days=28, seed=seed, faults=(Fault(kind, size, 14 * DAY),))
        return flagged(judge(run.frame[FORTNIGHT:])[0][SETTLING_ROWS:]) >= 0.9

    return smallest(finds, 0.001, largest)


def simulated(detector: Detector, plant: str, seeds: Sequence[int]) -> Figures:
    """14 days' training, then 14 healthy days, or the same days with a fault."""
    shifts, losses, events = [], [], []
    for seed in seeds:
        run = simulation(plant, days=28, seed=seed)
        judge = detector(run.frame[:FORTNIGHT], run.target)
        later = run.frame[FORTNIGHT:]
        events.append(len(judge(later)[1]))
        shifts.append(smallest_shift(judge, later, run.target, 0))
        losses.append(100 * smallest_loss(judge, plant, seed))
    return {
        "smallest shift": float(np.median(shifts)),
        "smallest loss, %": float(np.median(losses)),
        "false events": float(np.mean(events)),
    }


def coal_frame(data: Path, group: str) -> pl.DataFrame:
    tags = load_asset(data.parent / "assets" / f"{group}.toml").tags
    return read(data / "coal-unit" / "unit.csv").select("time", *tags)


def known_range(detector: Detector, frame: pl.DataFrame, target: str) -> Figures:
    judge = detector(frame[:KNOWN_RANGE_ROWS], target)
    states = judge(frame)[0][KNOWN_RANGE_ROWS:]
    return {
        "smallest shift": smallest_shift(judge, frame, target, KNOWN_RANGE_ROWS),
        "false": flagged(states),
        "unjudged": unjudged(states),
    }


def new_range(detector: Detector, frame: pl.DataFrame, target: str, fault: float = 40) -> Figures:
    judge = detector(frame[:NEW_RANGE_ROWS], target)
    states = judge(frame)[0][NEW_RANGE_ROWS:]
    return {
        "false": flagged(states),
        "fault flagged": caught(judge, frame, target, NEW_RANGE_ROWS, fault, 0),
        "smallest shift": smallest_shift(judge, frame, target, NEW_RANGE_ROWS),
        "unjudged": unjudged(states),
    }


def skab(detector: Detector, data: Path) -> Figures:
    alarms, labels = [], []
    for path in sorted((data / "skab").glob("*/[0-9]*.csv")):
        frame = read(path)
        labels.append(frame["anomaly"].to_numpy()[SKAB_ROWS:] > 0)
        frame = frame.drop("anomaly", "changepoint")
        alarms.append(detector(frame[:SKAB_ROWS], None)(frame[SKAB_ROWS:])[0] == "alarm")
    alarm, faulty = np.concatenate(alarms), np.concatenate(labels)
    frame = read(data / "skab" / "anomaly-free" / "anomaly-free.csv")
    states, _ = detector(frame[:SKAB_HEALTHY_ROWS], None)(frame[SKAB_HEALTHY_ROWS:])
    return {
        "F1": float(2 * (alarm & faulty).sum() / (alarm.sum() + faulty.sum())),
        "false": float(alarm[~faulty].mean()),
        "false in the healthy run": flagged(states),
    }


def tennessee(detector: Detector, data: Path) -> Figures:
    def run(name: str) -> pl.DataFrame:
        return read(data / "tennessee-eastman" / f"{name}.csv")

    judge = detector(run("d00"), None)
    found = [flagged(judge(run(f"d{fault:02}_te"))[0][TENNESSEE_ONSET:]) for fault in range(1, 22)]
    return {"detected": float(np.mean(found)), "false": flagged(judge(run("d00_te"))[0])}


def cranfield(detector: Detector, data: Path) -> Figures:
    found, false = [], []
    for name, (onset, end) in CRANFIELD_FAULTS.items():
        frame, first = read(data / "cranfield" / f"{name}.csv"), int(0.8 * onset)
        states, _ = detector(frame[:first], None)(frame[first:])
        false.append(flagged(states[: onset - first]))
        found.append(flagged(states[onset - first : end - first]))
    return {"detected": float(np.mean(found)), "false": float(np.mean(false))}
