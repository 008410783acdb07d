"""Sensitivity and false alarms of `auto`, the other methods and the open peers.

    python benchmarks/detection.py DATA [--methods auto ...] [--cases SKAB ...] [--efd PYTHON]

DATA is the folder of public data sets, with `assets` beside it. A method named `elm+evidence` is
that preset under the default rule, and `presets` stands for all of those. docs/detection.md has the
protocols. The exit status is 1 if `auto` misses a target.
"""

import argparse
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import detection_cases as cases
import event_cases
import long_records
import numpy as np
import own_cases
from detection_targets import misses
from peers import EFD, PEERS, fit_peer

from forewarn.monitor.presets import PRESETS

SEEDS = range(100, 105)
"""None of them was used to choose a default."""
PLANTS = ("heater", "turbine")
UNDER_DEFAULT_RULE = [f"{name}+evidence" for name in PRESETS if name != "auto"]
METHODS = ("auto", "sdsae-bp", "cae-hig", *UNDER_DEFAULT_RULE, *PEERS)
NO_SHARES = ("smallest", "F1", "events a", "false events", "days", "times", "at ")
"""Figures that begin otherwise are shown as percentages."""

Case = Callable[[cases.Detector, Path], cases.Figures]


def coal(protocol, group: str, detector: cases.Detector, data: Path) -> cases.Figures:
    return protocol(detector, cases.coal_frame(data, group), cases.COAL_GROUPS[group])


CASES: dict[str, Case] = {
    **{name: partial(long_records.long_record, name=name) for name in long_records.RECORDS},
    "filter fouling": long_records.filter_fouling,
    **{
        f"coal {group}, {name}": partial(coal, protocol, group)
        for group in cases.COAL_GROUPS
        for name, protocol in (("known range", cases.known_range), ("new range", cases.new_range))
    },
    "SKAB": cases.skab,
    "Tennessee Eastman": cases.tennessee,
    "Cranfield": cases.cranfield,
    **{
        f"simulated {plant}": lambda detector, _, plant=plant: cases.simulated(
            detector, plant, SEEDS
        )
        for plant in PLANTS
    },
}
OWN_CASES: dict[str, Callable[[Path], cases.Figures]] = {
    **{
        f"coal {group}, asset file": partial(own_cases.physics, group)
        for group in cases.COAL_GROUPS
    },
    "coal, each tag": own_cases.each_tag,
    **{
        f"faults in turn, {plant}": lambda _, plant=plant: event_cases.two_faults(plant, SEEDS)
        for plant in PLANTS
    },
    "stability": lambda data: own_cases.stability(data, SEEDS),
    **{
        f"rate, {how}": lambda _, how=how: own_cases.rate(how, SEEDS)
        for how in own_cases.WAYS_TO_WATCH
    },
    "severity": own_cases.severity,
}
"""Those that only `auto` takes, as they need asset files, causes or its own settings."""


def peer(name: str, efd: str | None) -> cases.Detector:
    def detector(train, _):
        flag = fit_peer(name, train, efd)

        def judge(frame):
            flags = flag(frame)
            # Flags within ten rows of each other are one event, as under the papers' rule.
            rows = np.flatnonzero(flags)
            return np.where(flags, "alarm", "normal"), rows[np.diff(rows, prepend=-99) > 10]

        return judge

    return detector


def detector_of(name: str, efd: str | None) -> cases.Detector:
    if name in PEERS:
        return peer(name, efd)
    method, _, rule = name.partition("+")
    return cases.ours(method=method, rule=rule or None)


def shown(figure: str, value: float) -> str:
    if not figure.startswith(NO_SHARES):
        return f"{value:.1%}"
    return "none" if np.isinf(value) else f"{value:.3g}"


def print_row(cells) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--efd", help="the Python of EnergyFaultDetector's environment")
    parser.add_argument("--methods", nargs="+", default=METHODS, choices=[*METHODS, "presets"])
    parser.add_argument("--cases", nargs="+", default=[""], help="those whose names begin so")
    given = parser.parse_args()
    names = [
        each
        for name in given.methods
        for each in (UNDER_DEFAULT_RULE if name == "presets" else [name])
    ]
    names = [name for name in names if name != EFD or given.efd]
    print_row(["case", "figure", *names])
    print_row(["---"] * (2 + len(names)))
    missed = []
    for case in [*CASES, *(OWN_CASES if "auto" in names else ())]:
        if not case.startswith(tuple(given.cases)):
            continue
        if case in CASES:
            found = {name: CASES[case](detector_of(name, given.efd), given.data) for name in names}
        else:
            found = {"auto": OWN_CASES[case](given.data)}
        for figure in next(iter(found.values())):
            cells = (shown(figure, found[name][figure]) if name in found else "" for name in names)
            print_row([case, figure, *cells])
        missed += misses(case, found.get("auto", {}))
    print("", *missed, sep="\n")
    return int(bool(missed))


if __name__ == "__main__":
    sys.exit(main())
