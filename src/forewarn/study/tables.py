"""A table of text, for the terminal and for a page alike."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import isfinite, isinf
from typing import Any

from forewarn.arrays import SECOND
from forewarn.data.durations import describe_duration
from forewarn.diagnosis.wording import amount
from forewarn.report.wording import counted


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""
    words: int = 1
    """How many of the first columns hold words rather than numbers."""
    heat: bool = False
    """Whether the cells are values from 0 to 1, to be shaded."""

    @property
    def numeric(self) -> Sequence[str]:
        return self.header[self.words :]


def fraction(value: float) -> str:
    return f"{value:.4f}" if isfinite(value) else "–"


def size(value: float, unit: str = "") -> str:
    """The size of a smallest fault."""
    if not isfinite(value):
        return "not found" if isinf(value) else "–"
    return f"{value:g} {unit}".strip()


def error(value: float) -> str:
    return amount(value, digits=3)


def delay(seconds: float, row_step: int | None = None) -> str:
    """A delay as a duration, or in rows of `row_step` where the data has no stamps."""
    if not isfinite(seconds):
        return "missed" if isinf(seconds) else "–"
    length = seconds * SECOND
    return counted(round(length / row_step), "row") if row_step else describe_duration(length)


def of_trials(title: str, trials: Sequence[tuple[Mapping[str, Any], float]]) -> Table:
    rows = [[*map(str, candidate.values()), error(rmse)] for candidate, rmse in trials]
    return Table(title, [*trials[0][0], "Validation RMSE"], rows, words=0)
