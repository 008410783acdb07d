"""An open event's trend and time to limit, from the gauges' history."""

from math import inf
from typing import Any

import numpy as np

from forewarn.arrays import DAY, Memory
from forewarn.diagnosis import history
from forewarn.diagnosis.forecast import Trend, forecast
from forewarn.diagnosis.gauges import Gauges
from forewarn.diagnosis.wording import trend_sentence

_EVIDENT = 2.0
"""A trend counts once the deviation is this many healthy standard deviations."""
_MOST_GAUGES = 8
_HORIZON = 30
"""Nothing is foreseen beyond this many times the history that shows it."""


def outlook(
    gauges: Gauges,
    memory: Memory,
    sizes: np.ndarray,
    lead: int,
    now: int,
    width: int,
    by_load: bool,
) -> dict[str, Any]:
    """The forecast fields of an `Event`: of the limit that comes first, else of the `lead` gauge.

    `sizes` holds the gauges' deviations in the event, and `width` is that of the narrowest bin.
    """
    nearness = np.nan_to_num(np.abs(sizes) / gauges.limits)
    limited = [int(at) for at in np.argsort(-nearness)[:_MOST_GAUGES] if nearness[at] > 0]
    found: list[tuple[float, dict[str, Any]]] = []
    for gauge in dict.fromkeys([*limited, lead]):
        if not abs(sizes[gauge]) > _EVIDENT * gauges.usual[gauge]:
            continue
        values, loads, last, factor = history.recall(memory, 1 + gauge)
        limit = float(gauges.limits[gauge]) if gauge in limited else None
        if trend := forecast(values, limit, loads if by_load else None):
            step = factor * width
            found.append(_fields(gauges, gauge, trend, limit, step, (last + 0.5) * step - now, now))
    return min(found, key=lambda each: each[0])[1] if found else {}


def _fields(
    gauges: Gauges, gauge: int, trend: Trend, limit: float | None, step: int, lag: float, now: int
) -> tuple[float, dict[str, Any]]:
    """The time left, by which gauges are ranked, and the fields."""
    name, per_day, left = gauges.names[gauge], trend.slope * DAY / step, None
    fields: dict[str, Any] = {"trend_of": name, "trend_per_day": float(per_day), "limit": limit}
    if trend.reached:
        horizon = _HORIZON * history.BINS
        left = [max(steps * step + lag, 0.0) if steps < horizon else inf for steps in trend.reached]
        for key, time in zip(("earliest", "expected", "latest"), left, strict=True):
            fields[f"limit_{key}"] = None if time == inf else now + round(time)
    fields["forecast"] = trend_sentence(name, gauges.units[gauge], per_day, limit, left)
    return (inf if limit is None else left[1] if left else 0.0), fields
