"""The work on one asset, as a worker process does it."""

import traceback
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal, TypeAlias

import forewarn
from forewarn.arrays import Saved
from forewarn.errors import ForewarnError, OptionError
from forewarn.fleet.entry import Entry
from forewarn.fleet.outcome import Outcome
from forewarn.fleet.rerun import Receipt, digest, earlier_monitor, inputs_of, refresh_monitor

if TYPE_CHECKING:
    from forewarn.data.recording import Recording

Mode: TypeAlias = Literal["check", "fit", "score"]


@dataclass(frozen=True)
class Job:
    entry: Entry
    folder: Path
    """The asset's own folder of results."""
    mode: Mode
    force: bool
    xlsx: bool
    version: str


def run_job(job: Job) -> Outcome:
    """Whatever goes wrong becomes this asset's outcome."""
    try:
        return _run(job)
    except ForewarnError as error:
        return Outcome.failed(job.entry, str(error))
    except Exception as error:
        traceback.print_exc()
        return Outcome.failed(job.entry, f"Unexpected {type(error).__name__}: {error}")


def _run(job: Job) -> Outcome:
    entry = job.entry
    if job.version != forewarn.__version__:
        raise OptionError(
            f"The worker has forewarn {forewarn.__version__}. Install {job.version} there."
        )
    if job.mode == "fit":
        monitor, recording = refresh_monitor(entry, job.folder, force=job.force)
        return Outcome(entry, _fitted(monitor), skipped=recording is None)

    files = entry.data_files()
    # Taken before anything is read, so that a file that changes meanwhile is done again next time.
    inputs = inputs_of([entry.name, entry.read, entry.default_read, job.xlsx], files)
    if job.mode == "score":
        monitor, recording = earlier_monitor(entry, job.folder), None
    else:
        monitor, recording = refresh_monitor(entry, job.folder, force=job.force)
    inputs["monitor"] = digest(monitor)
    receipt = Receipt(job.folder, "score")
    if not job.force and (summary := receipt.summary(inputs)):
        return Outcome(entry, summary, skipped=recording is None)
    summary, outputs = _score(job, monitor, files, None if entry.healthy_data else recording)
    receipt.write(inputs, outputs, summary)
    return Outcome(entry, summary)


def _fitted(monitor: Path) -> Saved:
    from forewarn.report.monitor_words import monitor_json, monitor_notes, training_sentence

    learned = forewarn.load(monitor).learned
    return {
        "status": "fitted",
        "headline": training_sentence(learned),
        "lines": monitor_notes(learned),
        "monitor": monitor_json(learned),
    }


def _score(
    job: Job, monitor_file: Path, files: list[Path], recording: "Recording | None"
) -> tuple[Saved, list[str]]:
    from forewarn.api.outputs import output_paths, write_outputs

    monitor = forewarn.load(monitor_file)
    if recording is None:
        recording = monitor.read(files, **job.entry.reading_for(monitor))
    # Several assets may share one export or one monitor, whose name would not tell them apart.
    named = replace(monitor.learned, origin=replace(monitor.learned.origin, name=job.entry.name))
    summary = write_outputs(named, recording, job.folder, xlsx=job.xlsx, inputs=files)
    return summary.to_json(), [path.name for path in output_paths(job.folder, xlsx=job.xlsx)]
