"""Runs the speed benchmark's cases and commands, each in a process whose memory is measured.

It imports no numerical library, because a child's peak memory starts from its parent's.
"""

import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from tempfile import TemporaryFile
from typing import NamedTuple

HERE = Path(__file__).parent
FOREWARN = ("-c", "from forewarn.cli.app import main; main()")


class Size(NamedTuple):
    rows: int
    tags: int = 11

    def __str__(self):
        return f"{self.rows:,} x {self.tags}"


@dataclass(frozen=True)
class Run:
    seconds: float
    peak: int
    """The most resident memory, in bytes. Pages of files mapped into memory count too."""
    output: str
    figures: dict = field(default_factory=dict)

    def __getitem__(self, name):
        return self.figures[name]


class Failed(Exception):
    pass


def python(*arguments, **environment):
    with TemporaryFile("w+") as output, TemporaryFile("w+") as errors:
        start = time.perf_counter()
        process = subprocess.Popen(
            [sys.executable, *map(str, arguments)],
            stdout=output,
            stderr=errors,
            env=os.environ | environment,
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if process.returncode:
            message = errors.read() or f"exit status {process.returncode}"
            print(message, file=sys.stderr)
            raise Failed(message.strip().splitlines()[-1])
        return Run(
            seconds, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024), output.read()
        )


def forewarn(*arguments, runs=1, **environment):
    """The command's run of median time."""
    done = [python(*FOREWARN, *arguments, **environment) for _ in range(runs)]
    return sorted(done, key=lambda run: run.seconds)[runs // 2]


@dataclass(frozen=True)
class Runner:
    """Remembers each run, since several tables show the same one."""

    folder: Path
    scratch: Path

    @cache  # noqa: B019
    def case(self, name, size, *arguments):
        if name != "prepare":
            self.export(size, ".parquet")
        run = python(HERE / "speed_cases.py", json.dumps([name, str(self.folder), size, arguments]))
        return Run(run.seconds, run.peak, run.output, json.loads(run.output.splitlines()[-1]))

    def export(self, size, suffix=".csv"):
        return self.case("prepare", size, suffix)

    def results(self, size, every_tag=False):
        return self.scratch / f"{size.rows}x{size.tags}-{every_tag}"

    def arguments(self, name, size, every_tag=False):
        export, results = self.export(size), self.results(size, every_tag)
        data, monitor = export["path"], results.with_suffix(".fw")
        fitting = ["--healthy", export["healthy"]]
        fitting += [] if every_tag else ["--target", export["target"]]
        return {
            "inspect": ["inspect", data],
            "check": ["check", data, *fitting, "-o", results],
            "fit": ["fit", data, *fitting, "-o", monitor],
            "score": ["score", monitor, data, "-o", results.with_suffix(".scored")],
        }[name]

    @cache  # noqa: B019
    def command(self, name, size, every_tag, /):
        if name == "score":
            self.command("fit", size, every_tag)
        return forewarn(*self.arguments(name, size, every_tag))
