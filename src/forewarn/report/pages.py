"""Renders pages that are one offline file each. Templates escape everything they are given."""

import os
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

import forewarn
from forewarn.files import replacing


def render(template: str, /, package: str = "forewarn.report", **values: Any) -> str:
    """Fill a template from `package`'s templates folder, which may extend page.html."""
    return _environment(package).get_template(template).render(values)


def write_page(
    path: str | os.PathLike[str], template: str, /, package: str = "forewarn.report", **values: Any
) -> None:
    page = render(template, package, **values)
    with replacing(path) as scratch:
        save_page(page, scratch)


def save_page(page: str, path: Path) -> None:
    # A file's name can hold bytes that are no text.
    path.write_text(page, "utf-8", "backslashreplace")


def stylesheet() -> str:
    return _static("uplot.min.css", "page.css")


def plot_script() -> str:
    """uPlot under its licence, then `forewarn.plots`."""
    return f"/*\n{_static('uplot.LICENSE')}*/\n{_static('uplot.min.js', 'plots.js')}"


def _static(*names: str) -> str:
    folder = files("forewarn.report") / "static"
    return "\n".join((folder / name).read_text("utf-8") for name in names)


@cache
def _environment(package: str) -> Environment:
    environment = Environment(
        loader=ChoiceLoader([PackageLoader(package), PackageLoader("forewarn.report")]),
        extensions=["jinja2.ext.do"],
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.globals |= {
        "version": forewarn.__version__,
        "stylesheet": lambda: Markup(stylesheet()),
        "plot_script": lambda: Markup(plot_script()),
    }
    return environment
