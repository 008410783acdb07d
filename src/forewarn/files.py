"""Writing a file so that a failure never leaves half of it, nor harms the one before."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from forewarn.errors import OptionError


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a scratch path beside `path`, and move it into place once the block succeeds."""
    final = Path(path)
    scratch = final.parent / f".{secrets.token_hex(4)}.{final.name}"
    try:
        final.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield scratch
            with scratch.open("rb+") as written:
                os.fsync(written.fileno())
            scratch.replace(final)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise OptionError(
            f"Cannot write {final}: {error.strerror or error}. "
            "Close it if it is open in another program, or choose another place."
        ) from error
