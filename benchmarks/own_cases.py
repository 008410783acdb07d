"""The protocols that need forewarn's own asset files, settings or statements."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime, timedelta
from pathlib import Path

import detection_cases as cases
import numpy as np
import polars as pl
from detection_cases import FORTNIGHT, Figures
from long_records import RECORDS

import forewarn
from forewarn.detection.events import SEVERITIES
from forewarn.simulation.plants import PLANTS, simulate

WAYS_TO_WATCH = {
    "target named": lambda run: {"target": run.target},
    "asset file": lambda run: {"asset": run.asset},
    "every tag": lambda _: {},
}


def physics(group: str, data: Path) -> Figures:
    """The coal unit's new range with an asset file, watching all the asset's targets."""
    detector = cases.ours(asset=data.parent / "assets" / f"{group}.toml")
    frame, target = cases.coal_frame(data, group), cases.COAL_GROUPS[group]
    return cases.new_range(lambda train, _: detector(train, None), frame, target, 10)


def each_tag(data: Path) -> Figures:
    """False alarms on the coal unit with each tag as the target in turn, and with all at once."""
    frames = [cases.coal_frame(data, group) for group in cases.COAL_GROUPS]
    figures = {}
    for name, rows in (("known", cases.KNOWN_RANGE_ROWS), ("new", cases.NEW_RANGE_ROWS)):
        for how, pick in (
            ("in turn", lambda frame: frame.columns[1:]),
            ("at once", lambda _: [None]),
        ):
            states = [cases.ours()(f[:rows], tag)(f)[0][rows:] for f in frames for tag in pick(f)]
            figures[f"false, {name} range, {how}"] = cases.flagged(np.concatenate(states))
    return figures


def rate(how: str, seeds: Sequence[int], rates: Sequence[float] = (0.1, 0.5, 2, 10)) -> Figures:
    """False events a month at each accepted rate: 14 days' training, then 60 healthy days."""
    runs = [cases.simulation(plant, days=74, seed=seed) for plant in PLANTS for seed in seeds]
    figures = {}
    for accepted in rates:
        count = 0
        for run in runs:
            options = WAYS_TO_WATCH[how](run) | {"false_events_per_month": accepted}
            target = options.pop("target", None)
            judge = cases.ours(**options)(run.frame[:FORTNIGHT], target)
            count += len(judge(run.frame[FORTNIGHT:])[1])
        figures[f"at {accepted:g}"] = count / (2 * len(runs))
    return figures


def stability(data: Path, seeds: Sequence[int]) -> Figures:
    """How far the stated smallest shift varies, as the ratio of the largest to the least.

    Seeds: the worst target of the simulated plants with their asset files. Spans: the worst among
    those plants, the coal unit, the gas turbine and Petrobras, each begun 0, 12 and 24 hours later.
    """
    by_seed: dict[tuple[str, str], list[float]] = {}
    by_span, off = [], []
    for plant in PLANTS:
        for seed in seeds:
            run = simulate(plant, days=28, seed=seed)
            healthy, later = run.frame[:FORTNIGHT], run.frame[FORTNIGHT:]
            judge = cases.ours(asset=run.asset)(healthy, None)
            for tag, (shift, _) in forewarn.fit(healthy, asset=run.asset).detectable.items():
                by_seed.setdefault((plant, tag), []).append(shift)
                off.append(shift / cases.smallest_shift(judge, later, tag, 0))
            by_span.append(_across_spans(healthy, run.target))
    for group, target in cases.COAL_GROUPS.items():
        frame = cases.coal_frame(data, group)
        healthy = frame[: cases.KNOWN_RANGE_ROWS]
        measured = cases.known_range(cases.ours(), frame, target)["smallest shift"]
        off.append(forewarn.fit(healthy, target).detectable[target][0] / measured)
        by_span.append(_across_spans(healthy, target))
    gas = cases.read(data / RECORDS["gas turbine"].file)[: 14 * 24]
    for target, (_, inputs) in RECORDS["gas turbine"].targets.items():
        by_span.append(_across_spans(gas.select("time", target, *inputs), target))
    petrobras = cases.read(data / "petrobras" / "real_process_data.csv")
    span = pl.col("time").is_between(datetime(2017, 12, 24, 12), datetime(2018, 1, 2), "left")
    by_span.append(_across_spans(petrobras.filter(span), "tag100"))
    return {
        "times across seeds": max(max(each) / min(each) for each in by_seed.values()),
        "times across spans": max(by_span),
        "times off what injection measures": float(np.exp(np.abs(np.log(off)).max())),
    }


def _across_spans(healthy: pl.DataFrame, target: str) -> float:
    starts = (healthy["time"][0] + timedelta(hours=hours) for hours in (0, 12, 24))
    monitors = (forewarn.fit(healthy.filter(pl.col("time") >= start), target) for start in starts)
    shifts = [monitor.detectable[target][0] for monitor in monitors]
    return max(shifts) / min(shifts)


def severity(data: Path) -> Figures:
    """The share of each grade among the gas turbine's events."""
    record, grades = RECORDS["gas turbine"], Counter()
    whole = cases.read(data / record.file).filter(pl.col("time") < record.end)
    for target, (_, inputs) in record.targets.items():
        for rows in (24 * days for days in record.training_days):
            frame = whole.select("time", target, *inputs)
            grades.update(forewarn.fit(frame[:rows], target).score(frame[rows:]).events["severity"])
    return {grade: grades[grade] / grades.total() for grade in SEVERITIES}
