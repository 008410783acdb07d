"""Exports that appear in a folder. Files are only read: never moved, changed or deleted."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from forewarn.api.matching import require_same_units
from forewarn.arrays import SECOND
from forewarn.data.reading import read
from forewarn.data.recording import Recording
from forewarn.errors import DataError, ForewarnError
from forewarn.live import settings
from forewarn.live.assets import ZONE_REMEDY, LiveAsset
from forewarn.live.engine import Receipt
from forewarn.live.readings import readings_of
from forewarn.live.sources.base import Source

_VALUES_AT_ONCE = 50_000
"""Other assets get their turn between the parts of a large export."""
_PATIENCE = 5
"""Looks for which reading is put off while more files keep appearing."""
_UNFINISHED = (".tmp", ".part", ".partial", ".filepart", ".crdownload")

Options: TypeAlias = tuple[tuple[str, Any], ...]


class Folder(Source):
    table: settings.Folder

    def read(self) -> None:
        query = "SELECT name, mark FROM exports WHERE source = ?"
        done = {row["name"]: row["mark"] for row in self.engine.store.rows(query, (self.name,))}
        rejected: dict[Path, str] = {}
        before: dict[Path, str] = {}
        patience = _PATIENCE
        while True:
            marks = _marks(self.table.path, self.table.pattern)
            self.now_connected()
            # A file that has not changed between two looks is taken to be complete.
            steady = [path for path, mark in marks.items() if before.get(path) == mark]
            rejected = {path: rejected[path] for path in steady if path in rejected}
            new = [p for p in steady if done.get(p.as_uri()) != marks[p] and p not in rejected]
            # One that another program still holds open is tried at the next look.
            new = list(filter(_opens, new))
            # Files that belong together are copied one by one, so wait a little for the last.
            patience = patience - 1 if marks.keys() - before.keys() else _PATIENCE
            new = new if patience <= 0 or patience == _PATIENCE else []
            rejected |= self._take(new) if new else {}
            if self.stop.is_set():
                return
            taken = {path.as_uri(): marks[path] for path in new if path not in rejected}
            self._remember(done, taken, gone=done.keys() - map(Path.as_uri, marks))
            reasons = [f"{path.name} was not read. {why}" for path, why in rejected.items()]
            self.complain(" ".join(reasons[-3:]))
            before = marks
            if self.stop.wait(self.table.poll / SECOND):
                return

    def _take(self, paths: list[Path]) -> dict[Path, str]:
        """Deliver the files' rows in time order. Returns the reason for each file of no use."""
        reasons = dict.fromkeys(paths, "It lacks half or more of each asset's tags.")
        used: set[Path] = set()
        alike: dict[Options, list[LiveAsset]] = defaultdict(list)
        for asset in self.assets:
            alike[_options(asset)].append(asset)
        for options, assets in alike.items():
            files: dict[LiveAsset, list[Path]] = defaultdict(list)
            tags: dict[LiveAsset, set[str]] = defaultdict(set)
            for path in paths:
                try:
                    recording = _recording((path,), options)
                    for asset in _addressees(assets, path, recording):
                        require_same_units(recording, asset.watch.learned)
                        files[asset].append(path)
                        tags[asset].update(recording.tags)
                except ForewarnError as error:
                    reasons[path] = str(error)
            for asset, own in files.items():
                if 2 * len(tags[asset].intersection(asset.tags)) <= len(asset.tags):
                    continue
                for recording in _in_order(tuple(own), options):
                    self._deliver(asset, recording)
                used.update(own)
        _recording.cache_clear()
        return {path: reason for path, reason in reasons.items() if path not in used}

    def _deliver(self, asset: LiveAsset, recording: Recording) -> None:
        begun = np.zeros((len(asset.tags), 1), bool)
        for rows in recording.chunks(asset.tags, max(_VALUES_AT_ONCE // len(asset.tags), 1)):
            known = ~np.isnan(rows.values)
            if rows.held is not None:
                # Until its first change in this file, a tag keeps its value from the one before.
                so_far = begun | np.logical_or.accumulate(known, axis=1)
                rows, begun = replace(rows, held=rows.held | ~so_far), so_far[:, -1:]
            # A file that grows is read whole each time, and only its new rows count.
            new = rows.time > (asset.watch.newest_row or 0)
            # A shared tag in another machine's export must not use up this asset's rows.
            rows = rows.where(new & (2 * known.sum(axis=0) > len(asset.tags)))
            if self.stop.is_set():
                return
            if len(rows):
                self.deliver_surely([(asset.id, readings_of(rows))], Receipt())

    def _remember(self, done: dict[str, str], taken: dict[str, str], gone: set[str]) -> None:
        if not taken and not gone:
            return
        with self.engine.store.writing() as db:
            for name in gone:
                db.execute("DELETE FROM exports WHERE source = ? AND name = ?", (self.name, name))
                del done[name]
            for name, mark in taken.items():
                db.execute("REPLACE INTO exports VALUES (?, ?, ?)", (self.name, name, mark))
        done |= taken


def _marks(folder: Path, pattern: str) -> dict[Path, str]:
    """The size and time of change of each export."""
    if not folder.is_dir():
        raise DataError(f"There is no folder {folder}. Create it, or connect its drive.")
    marks = {}
    for path in sorted(folder.glob(pattern)):
        hidden = path.name.startswith((".", "~$")) or path.suffix.lower() in _UNFINISHED
        if not hidden and path.is_file():
            with suppress(FileNotFoundError):
                status = path.stat()
                marks[path] = f"{status.st_size} {status.st_mtime_ns}"
    return marks


def _opens(path: Path) -> bool:
    with suppress(OSError), path.open("rb"):
        return True
    return False


def _options(asset: LiveAsset) -> Options:
    """Its reading options, less the averaging, which the feed does across files."""
    options = asset.reading | {"timezone": asset.zone, "every": None}
    return tuple(sorted((key, value) for key, value in options.items() if value is not None))


@lru_cache(maxsize=1)
def _recording(paths: tuple[Path, ...], options: Options) -> Recording:
    return read(list(paths), **dict(options))


def _addressees(assets: list[LiveAsset], path: Path, recording: Recording) -> list[LiveAsset]:
    """Those that read its tags. Assets that watch the same tags go by their id in its name."""
    if not recording.timed:
        raise DataError("It has no time column.")
    if recording.zone and not assets[0].zone:
        raise DataError(f"Its stamps have a zone, and the monitor's had none. {ZONE_REMEDY}")
    tags, found = set(recording.tags), []
    twins: dict[frozenset[str], list[LiveAsset]] = defaultdict(list)
    for asset in assets:
        if not tags.isdisjoint(asset.tags):
            twins[frozenset(asset.watch.learned.targets)].append(asset)
    for group in twins.values():
        named = [asset for asset in group if len(group) == 1 or asset.id in path.stem.lower()]
        found += sorted(named, key=lambda asset: len(asset.id))[-1:]
    if twins and not found:
        raise DataError("Several assets have its tags. Put the asset's id in the file's name.")
    return found


def _in_order(paths: tuple[Path, ...], options: Options) -> Iterator[Recording]:
    """The files as one recording, so that files of one tag each give whole rows; else singly."""
    try:
        yield _recording(paths, options)
    except DataError:
        for path in sorted(paths, key=lambda path: _recording((path,), options).start):
            yield _recording((path,), options)
