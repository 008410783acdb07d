"""One asset of a plant file, and the way from its settings to its monitor."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from typing import TYPE_CHECKING, Any

import forewarn
from forewarn.data.options import ReadOptions
from forewarn.data.sources import matching_files
from forewarn.equipment.asset import load_asset
from forewarn.errors import DataError, OptionError

if TYPE_CHECKING:
    from forewarn.api.monitor import Monitor
    from forewarn.data.recording import Recording


@dataclass(frozen=True)
class Entry:
    """No file is opened before it is needed, so that a fault in one concerns this asset alone."""

    name: str
    id: str
    """Safe as a folder name and in a URL, and the same wherever the entry stands in the file."""
    folder: Path
    """Where relative paths start."""
    data: tuple[str, ...] = ()
    """Paths as typed; `*` and `?` are wildcards."""
    healthy_data: tuple[str, ...] = ()
    """What to learn from, where that is not `data`."""
    asset_file: Path | None = None
    monitor_file: Path | None = None
    fit_options: Mapping[str, Any] = field(default_factory=dict)
    """Keywords of `forewarn.fit`."""
    read: Mapping[str, Any] = field(default_factory=dict)
    default_read: Mapping[str, Any] = field(default_factory=dict)
    """The plant's reading options, which yield to the asset file's and the saved monitor's."""
    live: Mapping[str, Any] = field(default_factory=dict)
    """The keys that belong to the live service, unchecked."""

    def data_files(self) -> list[Path]:
        if not self.data:
            raise OptionError('There is nothing to score. Add data = "export.csv" to this asset.')
        return self._files(self.data)

    def healthy_files(self) -> list[Path]:
        if not self.healthy_data and not self.data:
            raise OptionError(
                'There is nothing to learn from. Add data = "export.csv" with its healthy span, '
                'or monitor = "saved.fw", to this asset.'
            )
        return self._files(self.healthy_data or self.data)

    def monitor(self) -> "Monitor":
        """The saved monitor that the entry names, or else one fitted to its healthy data."""
        return forewarn.load(self.monitor_file) if self.monitor_file else self.fit()[0]

    def fit(self) -> tuple["Monitor", "Recording"]:
        """A new monitor, and the recording that it learned from."""
        asset = load_asset(self.asset_file) if self.asset_file else None
        reading = self._reading(asset.read.given() if asset else {})
        recording = forewarn.read(self.healthy_files(), **reading)
        return forewarn.fit(recording, asset=asset, **self.fit_options, **reading), recording

    def reading_for(self, monitor: "Monitor") -> dict[str, Any]:
        """The keywords with which `monitor` reads or scores this asset's data."""
        return self._reading(monitor.learned.origin.read_options)

    def _reading(self, own: Mapping[str, Any]) -> dict[str, Any]:
        return ReadOptions.from_mapping({**self.default_read, **own, **self.read}).given()

    def _files(self, patterns: Sequence[str]) -> list[Path]:
        return list(dict.fromkeys(file for each in patterns for file in self._matches(each)))

    def _matches(self, pattern: str) -> list[Path]:
        path = locate(self.folder, pattern)
        if path.is_file():
            return [path]
        if files := matching_files(path):
            return files
        if path.is_dir():
            raise DataError(f"{path} is a folder. Name its files, as in {path / '*.csv'}.")
        raise DataError(f"There is no file {path}. Paths start from the plant file's folder.")


def locate(folder: Path, typed: str) -> Path:
    """A path from a plant file, written with either kind of slash."""
    return folder / Path(PureWindowsPath(typed).as_posix()).expanduser()
