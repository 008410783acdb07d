"""events.csv and the workbook: stamps on the plant's clock, and text that stays text."""

from datetime import date
from pathlib import Path
from typing import cast

import numpy as np
import polars as pl

from forewarn.api.event_table import event_table
from forewarn.arrays import HOUR, Floats, Stamps
from forewarn.data.clock import time_series
from forewarn.data.writing import spreadsheet_text
from forewarn.errors import OptionError
from forewarn.monitor.learned import Learned
from forewarn.monitor.scored import Scored
from forewarn.report.indicator_sampler import IndicatorSampler
from forewarn.report.summary import Summary
from forewarn.report.wording import Clock

_SHEET_ROWS, _SHEET_COLUMNS = 2**20, 2**14
_INDICATOR_ROWS = 12
"""The fewest rows an hour on which the steam tables are worked out."""


def write_events_csv(summary: Summary, path: Path) -> None:
    events = _events(summary)
    texts = events.select(pl.col(pl.String))
    events = events.with_columns(
        pl.Series(
            column.name, [spreadsheet_text(each) if each else None for each in column], pl.String
        )
        for column in texts
    )
    text = events.write_csv(datetime_format="%Y-%m-%d %H:%M:%S%.f")
    # Without the byte-order mark, Excel garbles what is not ASCII.
    path.write_text(text, "ascii" if text.isascii() else "utf-8-sig", newline="")


class Hourly:
    """Hourly means of actual and expected values, over the rows that have both."""

    def __init__(self, learned: Learned, clock: Clock) -> None:
        self._learned, self._clock = learned, clock
        self._indicators = IndicatorSampler(learned, HOUR // clock.step // _INDICATOR_ROWS)
        self._hours: list[Stamps] = []
        self._sums: list[Floats] = []

    def add(self, scored: Scored) -> None:
        zone = self._clock.zone
        # Some zones are half an hour off UTC, and their hours with them.
        wall = _wall_time(time_series(scored.time, zone), zone)
        hour = scored.time - wall.to_physical().to_numpy() % HOUR
        starts = np.flatnonzero(np.append(True, hour[1:] != hour[:-1]))
        figures = self._indicators.sample(scored)
        actual = np.vstack([scored.actual, figures[0]])
        expected = np.vstack([scored.expected, figures[1]])
        both = np.isfinite(actual - expected)
        values = np.where(both, [actual, expected, both], 0.0)
        self._hours.append(hour[starts])
        self._sums.append(np.add.reduceat(values, starts, axis=2))

    def frame(self) -> pl.DataFrame:
        hours, starts = np.unique(np.concatenate(self._hours), return_index=True)
        actual, expected, count = np.add.reduceat(np.concatenate(self._sums, 2), starts, axis=2)
        count[count == 0] = np.nan
        columns = [_as_shown(time_series(hours, self._clock.zone), self._clock).alias("hour from")]
        names = [(tag, self._learned.origin.units.get(tag)) for tag in self._learned.targets]
        names += [(each.label, each.unit) for each in self._indicators.kinds]
        for line, (tag, unit) in enumerate(names):
            for name, sums in (("actual", actual), ("expected", expected)):
                heading = f"{tag} {name} ({unit})" if unit else f"{tag} {name}"
                columns.append(pl.Series(heading, sums[line] / count[line], nan_to_null=True))
        return pl.DataFrame(columns)


def write_workbook(summary: Summary, hourly: Hourly, path: Path) -> None:
    import xlsxwriter

    told = [summary.verdict.headline, *summary.verdict.lines, *summary.notes]
    if summary.clock.zone:
        told.append(f"Times are in {summary.clock.zone}.")
    sheets = {
        "Verdict": pl.DataFrame({summary.learned.origin.name: told}),
        "Events": _events(summary),
        "Hourly": hourly.frame(),
    }
    with path.open("wb") as file, xlsxwriter.Workbook(file, {"constant_memory": True}) as workbook:
        heading = workbook.add_format({"bold": True, "text_wrap": True, "valign": "top"})
        prose = workbook.add_format({"text_wrap": True, "valign": "top"})
        stamp = workbook.add_format({"num_format": "yyyy-mm-dd hh:mm:ss", "align": "left"})
        for name, frame in sheets.items():
            if frame.height >= _SHEET_ROWS or frame.width > _SHEET_COLUMNS:
                raise OptionError(f"The sheet '{name}' is too large for Excel. Leave out --xlsx.")
            sheet = workbook.add_worksheet(name)
            sheet.freeze_panes(1, 0)
            for column, series in enumerate(frame):
                longest = series.str.len_chars().max() if series.dtype == pl.String else 0
                width = 120 if name == "Verdict" else min(max(cast(int, longest or 0) + 2, 20), 60)
                sheet.set_column(column, column, width)
                sheet.write_string(0, column, series.name, heading)
            for line, cells in enumerate(frame.iter_rows(), 1):
                for column, cell in enumerate(cells):
                    if isinstance(cell, str):
                        sheet.write_string(line, column, cell, prose)
                    elif cell is not None:
                        sheet.write(line, column, cell, stamp if isinstance(cell, date) else None)


def _events(summary: Summary) -> pl.DataFrame:
    clock = summary.clock
    events = event_table(summary.events, clock.zone)
    events = events.with_columns(
        *(_as_shown(column, clock) for column in events if column.dtype == pl.Datetime),
        pl.col(pl.Float64).replace([np.inf, -np.inf], None).round_sig_figs(5),
    )
    return events.with_columns(timezone=pl.lit(clock.zone)) if clock.zone else events


def _as_shown(time: pl.Series, clock: Clock) -> pl.Series:
    """On the plant's wall clock, since Excel knows no zones; or row numbers if there is none."""
    return _wall_time(time, clock.zone) if clock.timed else time.to_physical() // clock.step + 1


def _wall_time(time: pl.Series, zone: str | None) -> pl.Series:
    return time.dt.convert_time_zone(zone).dt.replace_time_zone(None) if zone else time
