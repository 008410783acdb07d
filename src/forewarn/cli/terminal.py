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
    from rich.console import Console, RenderableType
    from rich.progress import Progress

_CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_UNLIMITED = 10_000


def say(text: str = "", style: str = "") -> None:
    """Print a line, in a rich style such as "bold red" where the output is a terminal."""
    from rich.text import Text

    _print(Text(_printable(text), style))


def complain(message: str) -> None:
    from rich.text import Text

    _print(Text.assemble(("Error: ", "bold red"), _printable(message)), stderr=True)


def table(
    header: Sequence[str], rows: Iterable[Sequence[str]], *, right: Collection[str] = ()
) -> None:
    """Print columns of text. Those named in `right` are aligned to the right."""
    from rich.table import Table
    from rich.text import Text

    grid = Table(box=None, pad_edge=False)
    for name in header:
        justify = "right" if name in right else "left"
        grid.add_column(Text(_printable(name)), justify=justify, overflow="fold")  # type: ignore[arg-type]
    for row in rows:
        grid.add_row(*(Text(_printable(cell)) for cell in row))
    _print(grid, wrap=True)


def print_json(value: object) -> None:
    """Print strict JSON in ASCII, which every code page carries."""
    say(json.dumps(value, indent=2, allow_nan=False))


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

    return Forgiving(file=stream, width=None if stream.isatty() else _UNLIMITED)


def _print(what: "RenderableType", *, stderr: bool = False, wrap: bool = False) -> None:
    _bar.hide()
    _console(stderr=stderr).print(what, soft_wrap=not wrap)
