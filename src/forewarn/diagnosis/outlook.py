"""An open event's trend and time to limit, from the gauges' history."""

from dataclasses import dataclass
from math import inf
from typing import Any

import numpy as np

from forewarn.arrays import DAY, Floats, Memory
from forewarn.diagnosis import history
from forewarn.diagnosis.forecast import forecast
from forewarn.diagnosis.gauges import Gauges
from forewarn.diagnosis.wording import trend_sentence

_EVIDENT = 2.0
"""A trend counts once the deviation is this many healthy standard deviations."""
_MOST_LIMITS = 3
_HORIZON = 30 * history.BINS
"""Nothing is foreseen further than this many bins."""


@dataclass(frozen=True)
class Outlook:
    gauges: Gauges
    width: int
    """Of the history's narrowest bins, in microseconds."""
    by_load: bool
    """Whether the position along the curves is free of the fault, and so stands for the load."""
    row_step: int | None
    """The time between rows, for data without stamps."""

    def findings(self, memory: Memory, sizes: Floats, lead: int, now: int) -> dict[str, Any]:
        """The forecast fields of an `Event`: of the limit that comes first, else of gauge `lead`.

        `sizes` holds the gauges' deviations in the event.
        """
        nearness = np.nan_to_num(np.abs(sizes) / self.gauges.limits)
        limited = [int(at) for at in np.argsort(-nearness)[:_MOST_LIMITS] if nearness[at] > 0]
        for chosen in (limited, [] if lead in limited else [lead]):
            trends = (self._trend(memory, gauge, now) for gauge in chosen)
            if found := [each for each in trends if each]:
                return min(found, key=lambda each: each[0])[1]
        return {}

    def _trend(self, memory: Memory, gauge: int, now: int) -> tuple[float, dict[str, Any]] | None:
        """The time left, and the fields."""
        gauges = self.gauges
        values, loads, last, factor = history.recall(memory, 1 + gauge)
        latest = values[np.isfinite(values)][-4:]
        if abs(latest.sum()) <= _EVIDENT * gauges.usual[gauge] * len(latest):
            return None
        limit = None if np.isnan(gauges.limits[gauge]) else float(gauges.limits[gauge])
        trend = forecast(values, limit, loads if self.by_load else None)
        if trend is None:
            return None
        step, left = factor * self.width, None
        per_day = float(trend.slope * DAY / step)
        fields: dict[str, Any] = {"trend_of": gauges.names[gauge], "trend_per_day": per_day}
        if trend.reached:
            stamps = [
                (last + 0.5 + bins) * step if bins < _HORIZON else inf for bins in trend.reached
            ]
            left = [max(stamp - now, 0.0) for stamp in stamps]
            for key, time in zip(("earliest", "expected", "latest"), left, strict=True):
                fields[f"limit_{key}"] = None if time == inf else now + round(time)
        named = gauges.labels[gauge], gauges.units[gauge]
        told = trend_sentence(*named, per_day, limit, left, self.row_step)
        return left[1] if left else 0.0, fields | {"limit": limit, "forecast": told}
