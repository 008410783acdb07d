"""Everything that commands print. Text is never read as markup or as escape codes."""

import json
import os
import re
import sys
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from forewarn import progress

if TYPE_CHECKING:
    from rich.console import Console
    from rich.progress import Progress
    from rich.text import Text

_CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_WIDEST = 70
"""A longer cell pushes its own row out of line, instead of widening the column."""


def say(text: str = "", style: str = "", *, wrap: bool = True) -> None:
    """Print a line. On a terminal it gets the rich `style`, such as "bold red", and is wrapped.

    What is to be copied, such as a path or a command, must not `wrap`.
    """
    from rich.text import Text

    _print(Text(_printable(text), style), wrap=wrap)


def complain(message: str) -> None:
    from rich.text import Text

    _print(Text.assemble(("Error: ", "bold red"), _printable(message)), stderr=True)


def table(
    header: Sequence[str], rows: Iterable[Sequence[str]], *, right: Collection[str] = ()
) -> None:
    """Print the columns that hold any text. Those named in `right` are aligned to the right."""
    from rich.cells import cell_len

    lines = [[_printable(cell).replace("\n", " ") for cell in row] for row in (header, *rows)]
    columns = []
    for name, cells in zip(header, zip(*lines, strict=True), strict=True):
        if any(cells[1:]):
            width = max(length for length in (0, *map(cell_len, cells)) if length <= _WIDEST)
            padded = [(" " * (width - cell_len(cell)), cell) for cell in cells]
            columns.append([pad + cell if name in right else cell + pad for pad, cell in padded])
    for number, cells in enumerate(zip(*columns, strict=True)):
        say("  ".join(cells).rstrip(), "" if number else "bold", wrap=False)


def print_json(value: object) -> None:
    """Print strict JSON in ASCII, which every code page carries."""
    say(json.dumps(value, indent=2, allow_nan=False), wrap=False)


@contextmanager
def progress_bars() -> Iterator[None]:
    """Draw the progress of the work in the block, if stderr is a terminal."""
    try:
        with progress.listening(_bar.show if sys.stderr.isatty() else None):
            yield
    finally:
        _bar.hide()


class _Bar:
    """One bar, for the task that spoke last. It makes way whenever something is printed."""

    def __init__(self) -> None:
        self._drawn: Progress | None = None

    def show(self, task: str, share: float) -> None:
        if share >= 1:
            self.hide()
            return
        if self._drawn is None:
            from rich import progress as bars

            self._drawn = bars.Progress(
                bars.TextColumn("{task.description}", markup=False),
                bars.BarColumn(),
                bars.TaskProgressColumn(),
                console=_console(stderr=True),
                transient=True,
                redirect_stdout=False,
            )
            self._drawn.add_task("", total=1)
            self._drawn.start()
        self._drawn.update(self._drawn.task_ids[0], description=_printable(task), completed=share)

    def hide(self) -> None:
        if self._drawn:
            self._drawn.stop()
            self._drawn = None


_bar = _Bar()


def _printable(text: str) -> str:
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def _console(*, stderr: bool) -> "Console":
    from rich.console import Console

    stream = sys.stderr if stderr else sys.stdout

    class Forgiving(Console):
        def on_broken_pipe(self) -> None:
            # The reader (`| head`) has had enough. The work and its exit status still count.
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())

    return Forgiving(file=stream)


def _print(text: "Text", *, stderr: bool = False, wrap: bool = True) -> None:
    _bar.hide()
    console = _console(stderr=stderr)
    console.print(text, soft_wrap=not (wrap and console.is_terminal))
