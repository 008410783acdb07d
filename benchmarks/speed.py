"""Times forewarn beside its peers, on simulated heaters, and prints Markdown tables.

    pip install -r benchmarks/requirements.txt
    python benchmarks/speed.py FOLDER [--coal-unit unit.csv] [--parts targets cli] [--quick]

FOLDER keeps the generated exports, which take 6 GB. It runs on Linux and macOS.
"""

import argparse
import json
import os
import platform
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from speed_runner import HERE, Failed, Runner, Size, forewarn, python

GB, MB = 10**9, 10**6
SMALL = Size(2_000)
SIZES = [Size(rows, tags) for rows in (2_000, 120_000) for tags in (10, 100, 500)]
MILLIONS = 1_000_000
"""From this many rows on, only one target is watched."""
FLEET = 8
COAL_HEALTHY = "..2020-03-04T10:50"
"""The first 1,150 rows."""


def duration(seconds):
    unit, size = ("s", 1) if seconds >= 0.1 else ("ms", 1e-3) if seconds >= 1e-3 else ("us", 1e-6)
    value = seconds / size
    return f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2}f} {unit}"


def memory(peak):
    return f"{peak / GB:.2f} GB"


def verdict(goal, met):
    return [goal, "met" if met else "**missed**"]


def versus(ours, name, theirs, times):
    ratio = theirs / ours
    words = f"{ratio:,.1f} times faster" if ratio >= 1 else f"{1 / ratio:,.1f} times as long"
    measured = [duration(ours), f"{name}: {duration(theirs)}", words]
    return measured + verdict(f"{times} times faster", ratio >= times)


def at_most(value, limit, show):
    return [show(value), "", "", *verdict(show(limit), value <= limit)]


def within(ours, name, theirs, times):
    measured = [duration(ours), f"{name}: {duration(theirs)}", f"{ours / theirs:.1f} times as long"]
    return measured + verdict(f"within {times} times", ours <= times * theirs)


class Benchmark:
    """Each part yields its title and header, then per row a label and a function for the cells."""

    def __init__(self, runner, options):
        self.runner, self.case, self.options = runner, runner.case, options
        shrink = 100 if options.quick else 1
        self.medium, self.large = Size(121_000 // shrink), Size(4_100_000 // shrink)
        self.huge = Size(10 * self.large.rows)
        self.sizes = options.sizes or [
            *SIZES[: 2 if options.quick else None],
            self.large,
            self.huge,
        ]

    def targets(self):
        yield "Targets", ["work", "forewarn", "peer", "ratio", "target", ""]
        case, command, large, huge = self.case, self.runner.command, self.large, self.huge

        def fit_and_score(name):
            return case(name, large)["fit"] + case(name, large)["score"]

        def from_files(size):
            return [command(name, size, False) for name in ("fit", "score")]

        def total(size):
            return sum(run.seconds for run in from_files(size))

        def autoencoder():
            ours, theirs = (case(name, self.medium) for name in ("in_memory", "pyod_autoencoder"))
            return versus(ours["fit"], "PyOD AutoEncoder", theirs["fit"], 100)

        def hampel():
            run = case("hampel", large)
            rate = f"hampel-filter, {run['values']:,} values"
            cells = versus(run["seconds"], rate, run["peer"], 20)
            cells[1] += f" ({duration(run['parallel peer'])} with parallel=True)"
            return cells

        def training(network, times):
            return versus(
                self._training(network)["seconds"],
                "PyTorch",
                self._training(network)["peer"],
                times,
            )

        def push():
            ours, theirs = case("stream", self.medium, False), case("pyod_pca", self.medium)
            return versus(ours["one row"], "PyOD PCA", theirs["one row"], 2)

        def check():
            ours = command("check", large, False).seconds
            return within(ours, "polars, reading only", case("polars_read", large)["seconds"], 3)

        def report():
            command("check", large, False)
            size = (self.runner.results(large) / "report.html").stat().st_size
            return at_most(size, 10 * MB, lambda size: f"{size / MB:.1f} MB")

        yield (
            f"`auto`, fit and score with events, {large} in memory",
            lambda: versus(fit_and_score("in_memory"), "PyOD PCA", fit_and_score("pyod_pca"), 2),
        )
        yield f"`auto`, fit, {self.medium}", autoencoder
        yield "`forewarn.hampel`, window 21", hampel
        yield "training SDSAE-BP", lambda: training("SDSAE-BP", 10)
        yield "training the CAE", lambda: training("CAE", 2)
        yield "`stream.push` of one row", push
        yield f"`forewarn check`, {large} from CSV to the report", check
        yield (
            "its peak memory",
            lambda: at_most(command("check", large, False).peak, 1.5 * GB, memory),
        )
        yield "its report", report
        yield (
            f"`forewarn fit` and `score`, {huge} from CSV",
            lambda: within(total(huge), str(large), total(large), 11),
        )
        yield (
            "their peak memory",
            lambda: at_most(max(run.peak for run in from_files(huge)), 2 * GB, memory),
        )
        yield (
            "`forewarn --help`",
            lambda: at_most(forewarn("--help", runs=5).seconds, 0.3, duration),
        )
        where, arguments = self._small_check()
        yield (
            f"`forewarn check` on {where}, warm",
            lambda: at_most(forewarn(*arguments, runs=3).seconds, 2, duration),
        )

    def library(self):
        steps = ["fit", "score", "report", "save and load"]
        yield "Library, from Parquet", ["rows x tags", *steps, "peak"]

        def cells(size, every_tag):
            run = self.case("library", size, every_tag)
            return [*(duration(run[step]) for step in steps), memory(run.peak)]

        yield from self._per_size(self.sizes, cells)

    def cli(self):
        names = ["inspect", "check", "fit", "score"]
        yield "Command line, from CSV, with start-up", ["rows x tags", *names]

        def cell(name, size, every_tag):
            if (name == "inspect" and every_tag) or (
                name in names[:2] and size.rows > 5 * MILLIONS
            ):
                return ""
            run = self.runner.command(name, size, every_tag)
            return f"{duration(run.seconds)}, {memory(run.peak)}"

        yield from self._per_size(self.sizes, lambda *which: [cell(name, *which) for name in names])

    def stream(self):
        yield "Stream, per push", ["fitted on", "one row", "100 rows", "PyOD PCA, one row"]

        def cells(size, every_tag):
            run, peer = self.case("stream", size, every_tag), self.case("pyod_pca", size)
            return map(duration, (run["one row"], run["100 rows"], peer["one row"]))

        # A push costs the same however long the history, so one length serves.
        rows = min(size.rows for size in self.sizes)
        yield from self._per_size([size for size in self.sizes if size.rows == rows], cells)

    def compiling(self):
        yield "First run, which compiles", ["work", "first", "later", "compile time"]

        def cells(first, later):
            return map(duration, (first, later, max(first - later, 0)))

        def check():
            arguments = self.runner.arguments("check", SMALL)
            empty = {"NUMBA_CACHE_DIR": str(self.runner.scratch / "compiled")}
            return cells(*(forewarn(*arguments, **empty).seconds for _ in range(2)))

        def training(network):
            return cells(self._training(network)["first"], self._training(network)["seconds"])

        yield f"`forewarn check`, {SMALL}, once after installing", check
        yield "training SDSAE-BP, once in each process", lambda: training("SDSAE-BP")
        yield "training the CAE, once in each process", lambda: training("CAE")

    def fleet(self):
        yield f"`forewarn fleet`, {FLEET} assets of {self.medium}", ["run", "time"]
        export, plant = self.runner.export(self.medium), self.runner.scratch / "plant.toml"
        shared = {"data": export["path"], "healthy": export["healthy"], "targets": export["target"]}
        lines = ["[defaults]", *(f"{key} = {json.dumps(value)}" for key, value in shared.items())]
        lines += [f'[[assets]]\nname = "Heater {number}"' for number in range(FLEET)]
        plant.write_text("\n".join(lines))

        def cells(*options):
            run = forewarn("fleet", plant, "-o", plant.with_suffix(""), *options)
            return [duration(run.seconds)]

        yield "one worker", lambda: cells("--force", "--workers", 1)
        yield "a worker per core", lambda: cells("--force")
        yield "again, unchanged", cells

    def _training(self, network):
        return self.case("training", SMALL, network, 0.02 if self.options.quick else 1.0)

    def _small_check(self):
        if not self.options.coal_unit:
            return f"{SMALL} (no --coal-unit given)", self.runner.arguments("check", SMALL)
        output = self.runner.scratch / "coal"
        return "the coal unit", [
            "check",
            self.options.coal_unit,
            "--healthy",
            COAL_HEALTHY,
            "-o",
            output,
        ]

    def _per_size(self, sizes, cells):
        for size in sizes:
            for every_tag in (False, True) if size.rows < MILLIONS else (False,):
                label = f"{size}, {'every tag' if every_tag else 'one target'}"
                yield label, lambda size=size, every_tag=every_tag: cells(size, every_tag)


def print_table(part, only):
    """Print the rows as they are measured. Returns the number that failed."""
    title, header = next(part)
    print(f"\n## {title}\n\n| {' | '.join(header)} |\n{'|---' * len(header)}|", flush=True)
    failures = 0
    for label, measure in part:
        if only not in label:
            continue
        try:
            cells = list(measure())
        except Failed as error:
            cells, failures = [f"**failed**: {error}"], failures + 1
        print(f"| {' | '.join([label, *cells])} |", flush=True)
    return failures


def print_reading(rows):
    print("\n## Reading\n", flush=True)
    try:
        print(python(HERE / "reading.py", rows).output.strip())
    except Failed as error:
        print(f"**failed**: {error}")
        return 1
    return 0


def main():
    parts = ["targets", "library", "cli", "stream", "compiling", "fleet", "reading"]
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path, help="keeps the generated exports")
    parser.add_argument("--coal-unit", type=Path, help="the coal unit's unit.csv")
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument(
        "--sizes",
        nargs="+",
        type=lambda text: Size(*map(int, text.split("x"))),
        help="for the library, cli and stream parts, such as 120000x100",
    )
    parser.add_argument("--only", default="", help="only the rows whose label holds this text")
    parser.add_argument("--quick", action="store_true", help="small sizes, to try the benchmark")
    options = parser.parse_args()
    start, failures = time.perf_counter(), 0
    print(f"Simulated data. {os.cpu_count()} cores, Python {platform.python_version()}.")
    with TemporaryDirectory() as scratch:
        benchmark = Benchmark(Runner(options.folder, Path(scratch)), options)
        with suppress(Failed):  # compiles; a failure shows in the tables
            benchmark.runner.command("check", SMALL, False)
        for name in options.parts:
            if name == "reading":
                failures += print_reading(410_000 if options.quick else benchmark.large.rows)
            else:
                failures += print_table(getattr(benchmark, name)(), options.only)
    print(f"\nThe benchmark took {(time.perf_counter() - start) / 60:.1f} min.")
    sys.exit(bool(failures))


if __name__ == "__main__":
    main()
