"""Checks where results are to go, before any long work starts."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from forewarn.data.sources import find_sources
from forewarn.errors import DataError, OptionError


def protect(inputs: Iterable[str | os.PathLike[str] | None], outputs: Iterable[Path]) -> None:
    """Refuse outputs that would replace an input, or that cannot be files."""
    sources = [source for path in inputs if path for source in _behind(Path(path))]
    for output in outputs:
        try:
            _check(output, sources)
        except OSError as error:
            raise OptionError(
                f"Cannot write {output}: {error.strerror}. Choose another place."
            ) from error


def _check(output: Path, sources: list[Path]) -> None:
    if output.is_dir():
        raise OptionError(f"{output} is a folder. Give the name of a file to write.")
    if blocker := next((part for part in output.parents if part.is_file()), None):
        raise OptionError(f"{blocker} is a file, not a folder. Choose another place.")
    if output.exists() and any(output.samefile(source) for source in sources):
        raise OptionError(f"{output} is an input and would be lost. Choose another place.")
    is_table = output.suffix.lower() in (".csv", ".parquet", ".xlsx")
    if is_table and output.parent.exists() and any(map(output.parent.samefile, sources)):
        raise OptionError(
            f"{output} would be read as data next time, since its folder is the input. "
            "Choose another place."
        )


def _behind(path: Path) -> list[Path]:
    """The path, and the files that it stands for as a folder or a wildcard."""
    found = [path] if os.path.exists(path) else []  # noqa: PTH110 (Path's own raises if too long)
    if not found or path.is_dir():
        with suppress(DataError):  # Reading will say what is wrong with it.
            found += [source.path for source in find_sources([path]) if source.path]
    return found
