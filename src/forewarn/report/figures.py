"""Builds the JSON that static/plots.js draws: linked panels of lines over shaded bands."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, TypeAlias

import numpy as np

from forewarn.arrays import Flags, Floats, Stamps
from forewarn.report.envelope import Slots

Json: TypeAlias = dict[str, Any]
Role: TypeAlias = Literal["actual", "expected", "residual", "average", "limit", "score"]
Band: TypeAlias = Literal["healthy", "suspect", "faulty", "alarm", "unfamiliar", "off", "no_data"]


class Figure:
    """Plots of an envelope's lines. Without `row_step`, x is the time; with it, the row number."""

    def __init__(self, slots: Slots, zone: str | None, *, row_step: int | None = None) -> None:
        self._slots, self._zone, self._row_step = slots, zone, row_step
        self._bands: dict[str, list[list[float]]] = {}
        self._panels: list[Json] = []

    def x(self, stamps: Stamps | Sequence[int]) -> list[float]:
        """Stamps as positions on the axis: milliseconds, or row numbers from 1."""
        time = np.asarray(stamps)
        positions = time // self._row_step + 1 if self._row_step else time / 1000
        return _listed(positions)

    def line(
        self, index: int, label: str, role: Role, *, spread: bool = True, mirror: bool = False
    ) -> Json:
        """One of the envelope's lines. `spread` shades its extremes; `mirror` adds its negative."""
        slots = self._slots
        low, high, mean = slots.low[index], slots.high[index], slots.mean[index]
        decimals = _decimals(mean)
        line: Json = {"label": label, "role": role, "mean": _listed(mean.round(decimals))}
        if spread and (low < high).any():
            line |= {"low": _listed(low.round(decimals)), "high": _listed(high.round(decimals))}
        return line | {"mirror": True} if mirror else line

    def panel(self, title: str, unit: str, lines: Iterable[Json], **more: Any) -> None:
        """Add a plot. See plots.js for `more`: group, height, level, log."""
        self._panels.append({"title": title, "unit": unit, "lines": list(lines), **more})

    def shade(self, band: Band, spans: Iterable[tuple[int, int]]) -> None:
        """Shade these spans of stamps in every panel."""
        if positions := [self.x(span) for span in spans]:
            self._bands.setdefault(band, []).extend(positions)

    def shade_slots(self, band: Band, chosen: Flags) -> None:
        """Shade each run of chosen slots. A gap ends a run."""
        slots = self._slots
        joined = chosen[1:] & chosen[:-1] & ~slots.after_gap[1:]
        starts, ends = chosen & np.append(True, ~joined), chosen & np.append(~joined, True)
        self.shade(band, zip(slots.first[starts], slots.last[ends], strict=True))

    def shade_states(self, lines: Mapping[Band, int]) -> None:
        """Shade by lines of flags: an alarm wherever it occurs, another state where it prevails."""
        for band, index in lines.items():
            share = self._slots.mean[index]
            self.shade_slots(band, share > 0 if band == "alarm" else share >= 0.5)

    @property
    def resolution(self) -> int:
        """The longest time between the rows that share a point; 0 if each row has its own."""
        return int((self._slots.last - self._slots.first).max(initial=0))

    def json(self) -> Json:
        slots = self._slots
        return {
            "zone": self._zone,
            "rows": self._row_step is not None,
            "x": self.x(slots.first + (slots.last - slots.first) // 2000 * 1000),
            "gaps": np.flatnonzero(slots.after_gap).tolist(),
            "bands": self._bands,
            "panels": self._panels,
        }


def _decimals(values: Floats) -> int:
    """Enough to show a thousandth of the usual range, which one wild reading does not widen."""
    known = values[np.isfinite(values)]
    if not len(known):
        return 0
    usual = np.subtract(*np.quantile(known, [0.75, 0.25])) or np.abs(known).max() or 1.0
    return int(np.clip(np.ceil(2.5 - np.log10(usual)), 0, 15))


def _listed(values: Any) -> list[Any]:
    """JSON numbers, as short as they can be written; null for a missing one."""
    known = np.isfinite(values)
    whole = (values[known] % 1 == 0).all() and (np.abs(values[known]) < 2**53).all()
    listed = np.where(known, values, 0).astype(np.int64 if whole else float).astype(object)
    listed[~known] = None
    return list(listed)
