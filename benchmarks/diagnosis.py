"""Scores the verdicts on simulated faults of random kind, size and onset.

    python benchmarks/diagnosis.py [DATA_FOLDER] [--first-seed 9000] [--seeds 12]

Each plant is learned from 14 healthy days. A fault then begins on day 15 to 18, at once or over up
to two days, and runs to day 22. It counts as seen if it puts a further tenth of that time in alarm,
and its verdict is that of the event that covers most of it. Each plant is also run with only the
roles that the real coal unit has. With the data folder, biases are added to each tag of that unit.
"""

import argparse
import tomllib
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

import forewarn
from forewarn.arrays import DAY
from forewarn.simulation.plants import PLANTS, Fault, simulate

HEALTHY, DAYS = "2025-07-01..2025-07-14", 22
CAUSES = {
    "fouling": ("fouling", 0.04, 0.35),
    "tube-leak": ("tube leak", 0.005, 0.04),
    "bypass": ("bypass", 0.01, 0.12),
    "level-high": ("level too high", 60, 400),
    "level-low": ("level too low", 40, 250),
    "improvement": ("improved after maintenance", 0.05, 0.35),
    "efficiency-loss": ("efficiency loss", 0.005, 0.05),
    "deposits": ("deposits", 0.005, 0.06),
    "erosion": ("erosion", 0.01, 0.08),
}
"""The simulated faults, with the cause that should be named and the range of sizes."""
BIASES = {"degC": (0.5, 6), "degF": (5, 20), "mm": (30, 200), "%": (2, 10)}
"""By unit. Any other tag is off by 1 to 8% of its mean."""

LOAD = {"load": ("1JT66801S", "MW")}
COAL_UNIT = {
    "heater": LOAD
    | {
        "feedwater_flow": ("1FWS-FWFLW-A", "klb/h"),
        "feedwater_pressure": ("FW451", "psig"),
        "inlet_temperature": ("PERFTEST-FW603", "degF"),
        "steam_pressure": ("S613", "psig"),
        "steam_temperature": ("S602", "degF"),
        "drain_temperature": ("PERFTEST-D608", "degF"),
        "outlet_temperature": ("PERFTEST-FW608", "degF"),
    },
    "turbine": LOAD
    | {
        "main_steam_flow": ("1FWS-STMFLW-A", "klb/h"),
        "main_steam_pressure": ("S833", "psig"),
        "main_steam_temperature": ("S834", "degF"),
        "first_stage_pressure": ("S839C", "psig"),
        "exhaust_pressure": ("S613", "psig"),
        "reheat_pressure": ("S633", "psig"),
        "reheat_temperature": ("S634", "degF"),
        "exhaust_temperature": ("S614", "degF"),
    },
}


@dataclass(frozen=True)
class Case:
    truth: str
    """The cause that should be named."""
    event: dict | None

    @property
    def kind(self):
        return "sensor" if self.truth.startswith("sensor") else "equipment"

    @property
    def named(self):
        return self.event["cause"].split(" or ")


def main_event(monitor, faulty, healthy, onset):
    """The event that covers most of the time from `onset` on; None if the fault went unseen."""
    result = monitor.score(faulty)
    flagged = [
        (each.samples.filter(pl.col("time") >= onset)["state"] == "alarm").mean()
        for each in (result, healthy)
    ]
    if flagged[0] < flagged[1] + 0.1:
        return None
    last = result.samples["time"][-1]
    covered = pl.col("end").fill_null(last) - pl.max_horizontal("start", pl.lit(onset))
    return result.events.sort(covered).row(-1, named=True)


def draw(random, low, high):
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def draw_bias(random, unit, mean):
    return int(random.choice([-1, 1])) * draw(random, *BIASES.get(unit, (0.01 * mean, 0.08 * mean)))


def draw_faults(plant, healthy, random):
    """One fault of each of the plant's causes, and as many in sensors."""
    chosen = PLANTS[plant]
    tags = random.choice(list(chosen.sensors), 6, replace=False)
    kinds = [*chosen.faults] * (6 // len(chosen.faults))
    for name in [*kinds, *map(str, tags)]:
        onset, ramp = int(random.uniform(15, 18) * DAY), int(random.uniform(-2, 2) * DAY)
        if name in CAUSES:
            cause, low, high = CAUSES[name]
            yield cause, Fault(name, draw(random, low, high), onset, max(ramp, 0))
        else:
            size = draw_bias(random, chosen.sensors[name].unit, healthy[name].mean())
            kind, size = ("sensor-drift", size / 4) if ramp > 0 else ("sensor-bias", size)
            yield f"sensor fault in {name}", Fault(kind, size, onset, tag=name)


def simulated_cases(plant, seeds):
    """The cases with every role, and with the coal unit's."""
    whole = tomllib.loads(PLANTS[plant].asset_text)
    few = whole | {"tags": {r: tag for r, tag in whole["tags"].items() if r in COAL_UNIT[plant]}}
    cases = {"all roles": [], "the coal unit's roles": []}
    for seed in seeds:
        healthy = simulate(plant, days=DAYS, seed=seed).frame
        monitors = [forewarn.fit(healthy, healthy=HEALTHY, asset=each) for each in (whole, few)]
        plain = [monitor.score(healthy) for monitor in monitors]
        for truth, fault in draw_faults(plant, healthy, np.random.default_rng(seed)):
            run = simulate(plant, days=DAYS, seed=seed, faults=[fault])
            onset = run.labels.filter("faulty")["time"][0]
            for monitor, twin, found in zip(monitors, plain, cases.values(), strict=True):
                if fault.tag in (None, *monitor.tags):
                    found.append(Case(truth, main_event(monitor, run.recording, twin, onset)))
    return cases


def coal_cases(folder, plant, seed):
    """Biases from row 1,150 on, ten in each tag, with the rows before as healthy."""
    frame = forewarn.read(folder / "coal-unit" / "unit.csv").frame
    roles = {role: {"tag": tag, "unit": unit} for role, (tag, unit) in COAL_UNIT[plant].items()}
    asset = {"kind": PLANTS[plant].kind, "ambient_pressure": "23.4 inHg", "tags": roles}
    monitor, random = forewarn.fit(frame[:1150], asset=asset), np.random.default_rng(seed)
    cases, twin = [], monitor.score(frame)
    for tag, unit in list(COAL_UNIT[plant].values()) * 10:
        bias = draw_bias(random, unit, frame[tag].mean()) * (pl.int_range(pl.len()) >= 1150)
        event = main_event(
            monitor, frame.with_columns(pl.col(tag) + bias), twin, frame["time"][1150]
        )
        cases.append(Case(f"sensor fault in {tag}", event))
    return cases


def share(hits):
    return f"{np.mean(hits):.0%} of {len(hits)}" if hits else "none"


def show(title, cases):
    seen = [case for case in cases if case.event]
    decided = [case for case in seen if case.event["kind"] != "undetermined"]
    print(f"\n## {title}\n")
    print(f"- seen: {share([bool(case.event) for case in cases])}")
    print(f"- undetermined: {share([case.event['kind'] == 'undetermined' for case in seen])}")
    print(f"- kind right when decided: {share([c.event['kind'] == c.kind for c in decided])}")
    for kind in ("sensor", "equipment"):
        if own := [case for case in seen if case.kind == kind]:
            print(
                f"- {kind}: first or tied {share([case.truth in case.named for case in own])}, "
                f"listed first {np.mean([case.named[0] == case.truth for case in own]):.0%}, "
                f"alone {np.mean([case.named == [case.truth] for case in own]):.0%}"
            )
    print("\n| fault | verdicts |\n|---|---|")
    table = {}
    for case in seen:
        short = ("that sensor" if name == case.truth else name for name in case.named)
        verdict = " or ".join(sorted(short if case.kind == "sensor" else case.named))
        row = case.truth if case.kind == "equipment" else "a sensor"
        table.setdefault(row, Counter())[verdict or "no cause"] += 1
    for row, verdicts in table.items():
        print(f"| {row} | {'; '.join(f'{n} {verdict}' for verdict, n in verdicts.most_common())} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", nargs="?", type=Path)
    parser.add_argument("--first-seed", type=int, default=9000)
    parser.add_argument("--seeds", type=int, default=12)
    parser.add_argument("--plant", choices=list(PLANTS))
    given = parser.parse_args()
    seeds = range(given.first_seed, given.first_seed + given.seeds)
    for plant in [given.plant] if given.plant else PLANTS:
        for roles, cases in simulated_cases(plant, seeds).items():
            show(f"Simulated {plant}, {roles}", cases)
        if given.data:
            show(f"The coal unit's {plant}", coal_cases(given.data, plant, given.first_seed))


if __name__ == "__main__":
    main()
