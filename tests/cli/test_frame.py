import os
import subprocess
import sys

import pytest

from forewarn import progress
from forewarn.cli import terminal
from forewarn.cli.app import COMMANDS
from forewarn.cli.options import Fitting

FOREWARN = [sys.executable, "-m", "forewarn"]


def test_help_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", *FOREWARN[1:], "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"numpy", "polars", "numba", "jinja2", "pydantic", "rich"}


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_has_help(name, cli):
    assert cli(name, "--help").out.startswith(f"Usage: forewarn {name}")


def test_a_windows_code_page_does_not_break_a_name(tmp_path):
    (tmp_path / "a.csv").write_text(
        "time,温度,é\n2025-07-01 00:00,1,2\n2025-07-01 00:01,2,3\n", "utf-8"
    )
    windows = os.environ | {"PYTHONIOENCODING": "cp1252"}
    command = [*FOREWARN, "inspect", tmp_path / "a.csv"]
    done = subprocess.run(command, capture_output=True, env=windows, check=True)
    assert rb"\u6e29\u5ea6" in done.stdout
    assert "é".encode("cp1252") in done.stdout


def test_a_closed_pipe_is_no_failure():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*FOREWARN, "--version"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, b"")


@pytest.mark.parametrize(("failure", "status"), [(KeyboardInterrupt, 130), (RuntimeError, 3)])
def test_neither_ctrl_c_nor_a_crash_exits_like_an_alarm(failure, status, cli, monkeypatch):
    def fail(*_):
        raise failure

    monkeypatch.setattr("forewarn.api.places.protect", fail)
    assert cli("inspect", "a.csv").status == status


def test_text_is_neither_markup_nor_escape_codes(capsys):
    terminal.say("[red]a[/] :smile: \x1b[2J")
    terminal.table(("Tag", "Unit", "Rows"), [("[b]\r", "", "7"), ("温", "", "12")], right=["Rows"])
    assert capsys.readouterr().out.splitlines() == [
        r"[red]a[/] :smile: \x1b[2J",
        "Tag    Rows",
        r"[b]\r     7",
        "温       12",
    ]


def test_progress_is_drawn_only_on_a_terminal(capsys, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    for on_terminal in False, True:
        monkeypatch.setattr(sys.stderr, "isatty", lambda answer=on_terminal: answer)
        with terminal.progress_bars():
            progress.advance("Scoring", 0.5)
        out, err = capsys.readouterr()
        assert (out, "Scoring" in err) == ("", on_terminal)


def test_typed_options_become_keywords():
    fitting = Fitting(
        healthy=["2025-07-01", "2025-07-09"],
        tags=['a, "b, c"', "d"],
        settings=["hidden=7,4,7", "rate=1e-3", "loss=mse"],
        seed=0,
    )
    assert fitting.keywords() == {
        "healthy": "2025-07-01,2025-07-09",
        "tags": ["a", "b, c", "d"],
        "settings": {"hidden": [7, 4, 7], "rate": 0.001, "loss": "mse"},
        "seed": 0,
    }
