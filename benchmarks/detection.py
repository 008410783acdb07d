"""Sensitivity and false alarms of `auto`, both papers' methods and the open peers.

    python benchmarks/detection.py DATA [--efd PYTHON] [--methods auto ...] [--parts table ...]

DATA is the folder of public data sets, with `assets` beside it. docs/auto.md has the protocols.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import detection_cases as cases
import numpy as np
from peers import EFD, PEERS, fit_peer

import forewarn
from forewarn.arrays import DAY
from forewarn.simulation.plants import simulate

METHODS = ("auto", "sdsae-bp", "cae-hig", *PEERS)
SEEDS = range(100, 105)
"""None of them was used to choose a default."""
SHARES = ("false", "fault flagged", "unfamiliar or no data", "false in the healthy run")


def ours(**options) -> cases.Detector:
    def detector(train, target):
        monitor = forewarn.fit(train, target, **options)

        def judge(frame):
            result = monitor.score(frame)
            starts = result.samples["time"].search_sorted(result.events["start"])
            return result.samples["state"].to_numpy(), starts.to_numpy()

        return judge

    return detector


def peer(name: str, efd: str | None) -> cases.Detector:
    def detector(train, _):
        flag = fit_peer(name, train, efd)

        def judge(frame):
            flags = flag(frame)
            # Flags within ten rows of each other are one event, as under the papers' rule.
            events = int((np.diff(np.flatnonzero(flags), prepend=-99) > 10).sum())
            return np.where(flags, "alarm", "normal"), events

        return judge

    return detector


def figures(detector: cases.Detector, data: Path) -> Iterator[tuple[str, cases.Figures]]:
    for plant in ("heater", "turbine"):
        yield f"simulated {plant}", cases.simulated(detector, plant, SEEDS)
    for group, target in cases.COAL_GROUPS.items():
        frame = cases.coal_frame(data, group)
        yield f"coal {group}, known range", cases.known_range(detector, frame, target)
        yield f"coal {group}, new range", cases.new_range(detector, frame, target)
    yield "SKAB", cases.skab(detector, data)
    yield "Tennessee Eastman", cases.tennessee(detector, data)


def shown(name: str, value: float) -> str:
    return f"{value:.1%}" if name in SHARES else "none" if np.isinf(value) else f"{value:.3g}"


def print_table(header, rows) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(row), "|", flush=True)
    print()


def table(options) -> None:
    names = [name for name in options.methods if name != EFD or options.efd]
    cells: dict[tuple[str, str], list[str]] = {}
    for name in names:
        detector = peer(name, options.efd) if name in PEERS else ours(method=name)
        for case, found in figures(detector, options.data):
            for figure, value in found.items():
                cells.setdefault((case, figure), []).append(shown(figure, value))
    print_table(["case", "figure", *names], [[*key, *row] for key, row in cells.items()])


def physics(options) -> None:
    """The coal unit's new range with an asset file, watching all the asset's targets."""
    rows = []
    for group, target in cases.COAL_GROUPS.items():
        detector = ours(asset=options.data.parent / "assets" / f"{group}.toml")
        frame = cases.coal_frame(options.data, group)
        found = cases.new_range(lambda train, _, fit=detector: fit(train, None), frame, target, 10)
        rows.append([group, *(shown(name, found[name]) for name in ("false", "fault flagged"))])
    print_table(["coal unit with its asset file", "false", "10 degF flagged"], rows)


def other_tags(options) -> None:
    """Every tag of both coal groups as the target, to see whether the gain carries over."""
    rows, found = [], {}
    for method in ("auto", "sdsae-bp"):
        detector, each = ours(method=method), []
        for group in cases.COAL_GROUPS:
            frame = cases.coal_frame(options.data, group)
            for tag in frame.columns[1:]:
                known = cases.known_range(detector, frame, tag)
                new = cases.new_range(detector, frame, tag)
                each.append((known["smallest shift"], known["false"], new["false"]))
        found[method] = shifts, known_false, new_false = np.array(each).T
        ratio = shifts / found["auto"][0]
        rows.append(
            [
                method,
                f"{np.median(ratio):.1f} ({ratio.min():.1f} to {ratio.max():.1f})",
                f"{known_false.mean():.1%} ({known_false.max():.1%})",
                f"{new_false.mean():.1%} ({new_false.max():.1%})",
            ]
        )
    header = ["smallest shift over auto's: median (range)", "false, known range: mean (worst)"]
    print_table([f"{len(each)} targets", *header, "false, new range"], rows)


def rate(_) -> None:
    """False events per month on simulated plants: 14 days' training, then 60 healthy days."""
    runs = [
        simulate(plant, days=74, seed=seed) for plant in ("heater", "turbine") for seed in SEEDS
    ]
    rows = []
    for accepted in (0.1, 0.5, 2, 10):
        counts = np.zeros(3)
        for run in runs:
            rows_a_day = DAY // run.recording.step
            healthy, later = run.frame[: 14 * rows_a_day], run.frame[14 * rows_a_day :]
            for column, how in enumerate(({"target": run.target}, {"asset": run.asset}, {})):
                monitor = forewarn.fit(healthy, false_events_per_month=accepted, **how)
                counts[column] += monitor.score(later).events.height
        rows.append([f"{accepted:g}", *(f"{count / (2 * len(runs)):.2f}" for count in counts)])
    print_table(["accepted", "target named", "asset file", "every tag watched"], rows)


PARTS = {"table": table, "physics": physics, "other-tags": other_tags, "rate": rate}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--efd", help="the Python of EnergyFaultDetector's environment")
    parser.add_argument("--methods", nargs="+", default=METHODS, choices=METHODS)
    parser.add_argument("--parts", nargs="+", default=PARTS, choices=PARTS)
    arguments = parser.parse_args()
    for part in arguments.parts:
        PARTS[part](arguments)
