"""The protocols on years of real data: quietness, steps, ramps and a clogging filter."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import numpy as np
import polars as pl
from detection_cases import Detector, Figures, flagged, read, unjudged

AMBIENT = ("AT", "AP", "AH")
WIND = ("ambient_temp", "wind_speed", "power", "rotor_speed", "nacelle_temp")
FILTER_CHANGES = (datetime(2013, 8, 23), datetime(2014, 9, 19))


@dataclass(frozen=True)
class Record:
    file: str
    targets: dict[str, tuple[float, tuple[str, ...]]]
    """Each with its sigma and its inputs."""
    training_days: tuple[int, ...]
    rows_a_day: int
    step_rows: int
    end: datetime = datetime.max


RECORDS = {
    "gas turbine": Record(
        "gas-turbine/gas-turbine.csv",
        {
            "CDP": (0.076, (*AMBIENT, "TEY")),
            "GTEP": (0.223, (*AMBIENT, "TEY")),
            "TAT": (0.528, (*AMBIENT, "TEY", "TIT", "CDP")),
            "TEY": (0.495, (*AMBIENT, "TIT", "TAT")),
        },
        (14, 90, 365),
        24,
        168,
        datetime(2013, 8, 15),
    ),
    "wind turbine": Record(
        "wind-turbine/T01.csv",
        {
            "gear_oil_temp": (1.02, WIND),
            "gear_bearing_temp": (0.80, WIND),
            "stator_temp": (1.46, WIND),
        },
        (120, 365),
        1,
        14,
    ),
    "transformer": Record(
        "transformer/ETTh1.csv",
        {"OT": (3.71, ("HUFL", "HULL", "MUFL", "MULL", "LUFL", "LULL"))},
        (14, 90, 365),
        24,
        168,
    ),
}


def runs(detector: Detector, data: Path, record: Record) -> Iterator[Figures]:
    """The figures of each target and span of training."""
    whole = read(data / record.file).filter(pl.col("time") < record.end)
    for target, (sigma, inputs) in record.targets.items():
        for days in record.training_days:
            frame, first = whole.select("time", target, *inputs), days * record.rows_a_day
            judge = detector(frame[:first], target)
            yield _run(judge, frame[first:], target, sigma, record)


def _run(judge, later: pl.DataFrame, target: str, sigma: float, record: Record) -> Figures:
    def added(values):
        return judge(later[: len(values)].with_columns(pl.col(target) + values))

    length, day = record.step_rows, record.rows_a_day
    states, starts = judge(later)
    figures = {
        "in alarm": flagged(states),
        "events a month": len(starts) / (len(later) / day / 30),
        "unjudged": unjudged(states),
    }
    onsets = range(3 * length, len(later) - length, 6 * length)
    steps = np.zeros(len(later))
    for number, onset in enumerate(onsets):
        steps[onset : onset + length] = (-1) ** number
    for size in (6, 12):
        new = np.setdiff1d(added(size * sigma * steps)[1], starts)
        found = [((onset <= new) & (new < onset + length)).any() for onset in onsets]
        figures[f"{size} sigma steps"] = float(np.mean(found))
    ramp = 12 * sigma * np.maximum(np.arange(-3 * length, 120 * day), 0) / (120 * day)
    ends = (added(sign * ramp)[0][-14 * day :] for sign in (1, -1))
    return figures | {"ramp": float(np.mean([flagged(each) for each in ends]))}


def long_record(detector: Detector, data: Path, name: str) -> Figures:
    found = list(runs(detector, data, RECORDS[name]))
    return {figure: float(np.mean([each[figure] for each in found])) for figure in found[0]}


def filter_fouling(detector: Detector, data: Path) -> Figures:
    """The changes of filter are model-labelled: there the pressure drop falls in a step."""
    whole = read(data / RECORDS["gas turbine"].file)
    figures = {}
    for change in FILTER_CHANGES:
        year = pl.col("time").is_between(datetime(change.year, 1, 1), change, "left")
        frame = whole.filter(year).select("time", "AFDP", *AMBIENT, "TEY", "CDP")
        states, _ = detector(frame[:720], "AFDP")(frame[720:])
        figures[f"days in alarm, {change.year}"] = float((states == "alarm").sum() / 24)
    return figures
