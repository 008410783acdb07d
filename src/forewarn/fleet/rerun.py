"""Remembers what each file was made from, so that a rerun skips what is unchanged."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import forewarn
from forewarn.arrays import Saved
from forewarn.errors import DataError, OptionError
from forewarn.files import replacing
from forewarn.fleet.entry import Entry
from forewarn.monitor.storage import VERSION

if TYPE_CHECKING:
    from forewarn.data.recording import Recording

MONITOR = "monitor.fw"


@dataclass(frozen=True)
class Receipt:
    """A small file beside the outputs of one step: what went in, what came out, and a summary."""

    folder: Path
    step: str

    @property
    def path(self) -> Path:
        return self.folder / f".{self.step}.json"

    def summary(self, inputs: Saved) -> Saved | None:
        """The stored summary, if it came from these inputs and every output is as it was left."""
        try:
            kept = json.loads(self.path.read_bytes())
            same = all(kept["inputs"][name] == value for name, value in inputs.items())
            if same and kept["outputs"] == self._digests(kept["outputs"]):
                return dict(kept["summary"])
        except (OSError, ValueError, KeyError, TypeError, DataError):
            pass
        return None

    def write(self, inputs: Saved, outputs: Iterable[str], summary: Saved) -> None:
        kept = {"inputs": inputs, "outputs": self._digests(outputs), "summary": summary}
        with replacing(self.path) as scratch:
            scratch.write_text(json.dumps(kept), "ascii")

    def _digests(self, names: Iterable[str]) -> dict[str, str]:
        return {name: digest(self.folder / name) for name in names}


def digest(path: Path) -> str:
    """Of the content: a file's time changes when it is copied, and may not when it is edited."""
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise DataError(f"Cannot read {path}: {error.strerror}. Check the path.") from None


def inputs_of(settings: Any, files: Iterable[Path]) -> Saved:
    return {
        "settings": _text(settings),
        "data": [[file.name, digest(file)] for file in files],
        "version": forewarn.__version__,
        "format": VERSION,
    }


def refresh_monitor(
    entry: Entry, folder: Path, *, force: bool = False
) -> tuple[Path, "Recording | None"]:
    """The file of the entry's monitor and, if it had to be fitted now, what it learned from."""
    if entry.monitor_file:
        return entry.monitor_file, None
    receipt = Receipt(folder, "fit")
    inputs = inputs_of(_fit_settings(entry), entry.healthy_files())
    if not force and receipt.summary(inputs) is not None:
        return folder / MONITOR, None
    monitor, recording = entry.fit()
    monitor.save(folder / MONITOR)
    receipt.write(inputs, [MONITOR], {})
    return folder / MONITOR, recording


def earlier_monitor(entry: Entry, folder: Path) -> Path:
    """The file of the monitor that an earlier run fitted, whatever has become of its data."""
    if entry.monitor_file:
        return entry.monitor_file
    if not (folder / MONITOR).is_file():
        raise OptionError(f"There is no monitor in {folder} yet. Run with --mode fit first.")
    if Receipt(folder, "fit").summary({"settings": _text(_fit_settings(entry))}) is None:
        raise OptionError(
            "Its monitor, its settings or its asset file changed after the fit. "
            "Run with --mode fit again."
        )
    return folder / MONITOR


def _fit_settings(entry: Entry) -> list[Any]:
    asset = entry.asset_file and digest(entry.asset_file)
    return [asset, entry.fit_options, entry.read, entry.default_read]


def _text(settings: Any) -> str:
    return json.dumps(settings, sort_keys=True, default=str)
