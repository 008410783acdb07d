"""From the paths that a user gives to the files behind them: wildcards, folders, gzip and zip."""

import glob
import gzip
import os
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePath
from typing import IO, Any, cast

from forewarn.data import limits
from forewarn.errors import DataError, suggest

_ENDINGS = (".csv", ".tsv", ".txt", ".dat", ".parquet", ".xlsx", ".xlsm", ".xls", ".gz", ".zip")
_ZIP, _GZIP, _XLS, _PARQUET = b"PK\x03\x04", b"\x1f\x8b", b"\xd0\xcf\x11\xe0", b"PAR1"
_DAMAGE = (OSError, EOFError, zlib.error, zipfile.BadZipFile, NotImplementedError)


@dataclass(frozen=True)
class Source:
    """One file, on disk or inside an archive."""

    name: str
    kind: str
    """"text", "workbook" or "parquet", by the file's first bytes."""
    size: int
    """Bytes as stored."""
    opener: Callable[[], Any]
    path: Path | None = None
    """Set unless the file is packed."""

    @property
    def stem(self) -> str:
        name = PurePath(self.name).name
        while name.lower().endswith(_ENDINGS):
            name = name.rpartition(".")[0]
        return name or self.name

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        with _reporting_damage(), self.opener() as file:
            yield cast(IO[bytes], file)

    def whole(self) -> bytes:
        """All the bytes, for formats that cannot be read front to back."""
        pieces: list[bytes] = []
        with self.open() as file:
            while piece := file.read(2**24):
                pieces.append(piece)
                self.check_unpacked(file)
        return b"".join(pieces)

    def check_unpacked(self, file: IO[bytes]) -> None:
        """Judge what has been unpacked so far. A gzip file does not say its size beforehand."""
        packed = getattr(file, "fileobj", None)
        limits.check_unpacked(file.tell(), packed.tell() if packed else self.size)


@contextmanager
def naming(name: str) -> Iterator[None]:
    """Say in any refusal which file or sheet it is about."""
    try:
        yield
    except DataError as error:
        error.args = (f"{name}: {error}" if name else str(error),)
        raise


@contextmanager
def _reporting_damage() -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        if isinstance(error, OSError) and error.errno:
            raise DataError(
                f"The file cannot be read: {error.strerror}. Close it if it is open elsewhere."
            ) from error
        raise DataError(f"The file is damaged ({error}). Copy or export it again.") from error


def find_sources(paths: Sequence[str | os.PathLike[str]]) -> list[Source]:
    """The files that the paths stand for, in the order given, and by name within each."""
    if not paths:
        raise DataError("No data was given. Name at least one file.")
    files = dict.fromkeys(file for path in paths for file in _expand(Path(path)))
    limits.check(len(files), limits.FILES, "files")
    sources = []
    for file in files:
        with naming(file.name), _reporting_damage():
            sources += _unpack(file)
    return sources


def _is_table(name: str) -> bool:
    """Leaves out Excel's lock files, hidden files and read-me texts."""
    base = PurePath(name).name.lower()
    return base.endswith(_ENDINGS) and not base.startswith((".", "~$", "readme", "license"))


def matching_files(pattern: Path) -> list[Path]:
    """The files that `*` and `?` stand for, less the lock file beside an open workbook."""
    # Brackets are common in the names of exports, and are no wildcards on Windows.
    found = map(Path, glob.glob(str(pattern).replace("[", "[[]"), recursive=True))  # noqa: PTH207
    return sorted(file for file in found if file.is_file() and not file.name.startswith("~$"))


def _expand(path: Path) -> list[Path]:
    path = Path(os.path.expanduser(path))  # noqa: PTH111 (Path's own raises for unknown users)
    try:
        if path.is_file():
            return [path]
        if path.is_dir():
            if found := sorted(f for f in path.iterdir() if _is_table(f.name) and f.is_file()):
                return found
            raise DataError(f"The folder {path} holds no CSV, Excel or Parquet file.")
        if found := matching_files(path):
            return found
        nearby = [f.name for f in path.parent.glob("*") if _is_table(f.name)]
    except (OSError, ValueError) as error:
        raise DataError(f"Cannot look for {path}: {error}. Check the path.") from error
    hint = suggest(path.name, sorted(nearby)) if nearby else "Check the path."
    raise DataError(f"There is no file {path}. {hint}")


def _kind(opener: Callable[[], Any]) -> str:
    with opener() as file:
        lead = file.read(4)
    return {_ZIP: "workbook", _XLS: "workbook", _PARQUET: "parquet"}.get(lead, "text")


def _unpack(path: Path) -> list[Source]:
    size = path.stat().st_size
    with path.open("rb") as file:
        lead = file.read(4)
    if lead.startswith(_GZIP):
        unzipped = partial(gzip.open, path)
        return [Source(path.name, _kind(unzipped), size, unzipped)]
    if lead == _ZIP and (members := _members(path, size)):
        return members
    plain = partial(path.open, "rb")
    return [Source(path.name, _kind(plain), size, plain, path)]


def _members(path: Path, size: int) -> list[Source]:
    """The tables in a zip archive; none if the archive is itself a workbook."""

    def open_member(member: zipfile.ZipInfo) -> IO[bytes]:
        with zipfile.ZipFile(path) as archive:
            return archive.open(member)

    try:
        with zipfile.ZipFile(path) as archive:
            members = sorted(archive.infolist(), key=lambda member: member.filename)
    except ValueError as error:
        raise zipfile.BadZipFile(error) from error
    if any(member.filename in ("[Content_Types].xml", "mimetype") for member in members):
        return []
    members = [member for member in members if _is_table(member.filename)]
    if not members:
        raise DataError("The archive holds no CSV, Excel or Parquet file.")
    limits.check(len(members), limits.FILES, "files")
    limits.check_unpacked(sum(member.file_size for member in members), size)
    if any(m.flag_bits & 1 or m.filename.lower().endswith((".zip", ".gz")) for m in members):
        raise DataError("The archive has a password or holds other archives. Unpack it first.")
    if any(m.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for m in members):
        raise DataError("The archive is packed by an unusual method. Unpack it first.")
    openers = [(member, partial(open_member, member)) for member in members]
    return [Source(f"{path.name}/{m.filename}", _kind(o), m.file_size, o) for m, o in openers]
