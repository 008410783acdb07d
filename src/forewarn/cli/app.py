"""The `forewarn` command: its subcommands, and how each outcome becomes an exit status."""

import gc
import io
import sys
import traceback
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated

import typer

import forewarn
from forewarn.cli import terminal
from forewarn.cli.options import with_option_groups
from forewarn.errors import ForewarnError

COMMANDS = (
    "demo",
    "inspect",
    "check",
    "fit",
    "score",
    "compare",
    "simulate",
    "papers",
    "serve",
    "fleet",
)
"""Each is the function `command` in the module of its name, which imports its work lazily."""

BAD_INPUT, CRASHED = 2, 3


def main(arguments: Sequence[str] | None = None) -> None:
    """Run one command and exit. Ctrl-C exits 130."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # A tag's name may hold letters that a Windows code page lacks.
            stream.reconfigure(errors="backslashreplace")
    try:
        with terminal.progress_bars():
            _app(sys.argv[1:] if arguments is None else arguments)(arguments, prog_name="forewarn")
    except ForewarnError as error:
        terminal.complain(str(error))
        sys.exit(BAD_INPUT)
    except Exception:
        # Python's own status for this is 1, which a script would take for an alarm.
        traceback.print_exc()
        sys.exit(CRASHED)
    finally:
        if arguments is None:
            gc.freeze()  # or the interpreter's exit sweeps numba's objects for a tenth of a second


def _app(arguments: Sequence[str]) -> typer.Typer:
    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    app.callback()(_top)
    for name in COMMANDS:
        command = import_module(f"forewarn.cli.{name}").command
        # The reading options need numpy, so only the command that is asked for gets options.
        run = with_option_groups(command) if name in arguments else lambda: None
        app.command(name, help=command.__doc__)(run)
    return app


def _show_version(asked: bool) -> None:
    if asked:
        terminal.say(f"forewarn {forewarn.__version__}")
        raise typer.Exit


def _top(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Warn of faults in power-plant equipment, from its healthy historian data.

    Start with `forewarn demo`.
    """
