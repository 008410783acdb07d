"""Fixtures that several packages' tests share."""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import polars as pl
import pytest


@pytest.fixture
def released(tmp_path):
    """The files that format1/make.py made with forewarn 0.1.0, and what that said of them."""
    folder = tmp_path / "released"
    shutil.unpack_archive(Path(__file__).parent / "format1" / "files.zip", folder)
    return SimpleNamespace(
        folder=folder,
        facts=json.loads((folder / "facts.json").read_text()),
        later=pl.read_parquet(folder / "later.parquet"),  # 3 K warm in rows 1,000 to 1,499
    )


@pytest.fixture
def page():
    """A Chromium page. The test fails if a script throws or the page logs an error."""
    api = pytest.importorskip("playwright.sync_api")
    installed = filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome")))
    with api.sync_playwright() as playwright:
        try:
            browser = playwright.chromium.launch(executable_path=next(installed, None))
        except api.Error:
            pytest.skip("Chromium is absent: install it, or run `playwright install chromium`")
        opened = browser.new_page(viewport={"width": 1200, "height": 900})
        errors = []
        opened.on("pageerror", lambda error: errors.append(str(error)))
        opened.on("console", lambda line: line.type == "error" and errors.append(line.text))
        yield opened
        browser.close()
    assert not errors


@dataclass
class Outcome:
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capsys):
    """Runs `forewarn` with these arguments, in this process."""
    from forewarn.cli.app import main

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Outcome(stop.value.code or 0, *capsys.readouterr())

    return run
