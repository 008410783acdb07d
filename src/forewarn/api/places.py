"""Checks where results are to go, before any long work starts."""

import os
from collections.abc import Iterable
from pathlib import Path

from forewarn.errors import OptionError


def protect(inputs: Iterable[str | os.PathLike[str] | None], outputs: Iterable[Path]) -> None:
    """Refuse outputs that would replace an input, or that cannot be files."""
    sources = [Path(path) for path in inputs if path and Path(path).exists()]
    for output in outputs:
        if output.is_dir():
            raise OptionError(f"{output} is a folder. Give the name of a file to write.")
        if blocker := next((part for part in output.parents if part.is_file()), None):
            raise OptionError(f"{blocker} is a file, not a folder. Choose another place.")
        if output.exists() and any(output.samefile(source) for source in sources):
            raise OptionError(f"{output} is an input and would be lost. Choose another place.")
