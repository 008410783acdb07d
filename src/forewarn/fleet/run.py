"""Runs every asset of a plant file, on the local cores or a cluster."""

import os
from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path

import forewarn
from forewarn import progress
from forewarn.api.places import protect
from forewarn.fleet.job import Job, Mode, run_job
from forewarn.fleet.outcome import Outcome
from forewarn.fleet.overview import Overview
from forewarn.fleet.plant_file import load_plant
from forewarn.fleet.rerun import Receipt
from forewarn.parallel import ClusterError, WorkerDied, as_finished

OVERVIEW = "index.html"


def run_fleet(
    plant_file: str | os.PathLike[str],
    output: str | os.PathLike[str],
    mode: Mode = "check",
    *,
    scheduler: str | None = None,
    workers: int | None = None,
    force: bool = False,
    xlsx: bool = False,
) -> Overview:
    """Write a folder per asset and the overview page into `output`."""
    plant, folder = load_plant(plant_file), Path(output).absolute()
    protect([plant_file], [folder / OVERVIEW])
    jobs = [
        Job(entry, folder / entry.id, mode, force, xlsx, forewarn.__version__)
        for entry in plant.entries
    ]
    outcomes: dict[int, Outcome] = {}
    progress.advance(f"0 of {len(jobs)} assets", 0)
    for index, outcome in _outcomes(jobs, scheduler, workers):
        outcomes[index] = outcome
        progress.advance(f"{len(outcomes)} of {len(jobs)} assets", len(outcomes) / len(jobs))
    ranked = sorted((outcomes[index] for index in sorted(outcomes)), key=lambda each: each.rank)
    overview = Overview(plant.name, tuple(ranked), datetime.now().astimezone())
    overview.write(folder / OVERVIEW)
    return overview


def _outcomes(
    jobs: Sequence[Job], scheduler: str | None, workers: int | None
) -> Iterator[tuple[int, Outcome]]:
    left = dict(enumerate(jobs))
    try:
        for index, outcome in as_finished(run_job, jobs, scheduler=scheduler, workers=workers):
            job = left.pop(index)
            if isinstance(outcome, WorkerDied):
                yield index, Outcome.failed(job.entry, str(outcome))
            else:
                yield index, _seen_from_here(job, outcome) if scheduler else outcome
    except ClusterError as error:
        if len(left) == len(jobs):
            raise
        # What was finished may hold an alarm, which must still be shown.
        yield from ((index, Outcome.failed(job.entry, str(error))) for index, job in left.items())


def _seen_from_here(job: Job, outcome: Outcome) -> Outcome:
    if outcome.report and Receipt(job.folder, "score").summary({}) is None:
        return Outcome.failed(
            job.entry,
            f"The worker's results are not in {job.folder} here. "
            "Choose a folder that all machines share under the same path.",
        )
    return outcome
