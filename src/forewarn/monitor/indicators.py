"""An asset's physical indicators, each beside its expected value at the current conditions."""

from dataclasses import dataclass

from forewarn.arrays import Floats, Integers, Stamps
from forewarn.monitor.learned import Learned
from forewarn.monitor.scored import Scored


@dataclass(frozen=True, slots=True)
class Indicator:
    name: str
    label: str
    unit: str
    limit: float | None
    """The asset's limit on actual minus expected."""
    time: Stamps
    actual: Floats
    expected: Floats
    """NaN, like `actual`, where a tag is dead or the machine is off."""


def indicators(
    learned: Learned, scored: Scored, rows: slice | Integers = slice(None)
) -> list[Indicator]:
    """The same indicators for every chunk of a monitor. Steam tables are slow: pass few `rows`."""
    asset = learned.asset
    if asset is None or not asset.indicators:
        return []
    relations, values = learned.diagnostics.relations, scored.cleaned[: len(learned.tags), rows]
    actual = dict(zip(learned.tags, values, strict=True))
    # The model's word stands for a target, and the relations' for a response that is not watched.
    expected = dict(zip(learned.tags, relations.expected(values), strict=True))
    expected |= dict(zip(learned.targets, scored.expected[:, rows], strict=True))
    return [
        Indicator(
            each.name,
            each.label,
            each.unit,
            asset.limits.get(each.name),
            scored.time[rows],
            each.compute(actual),
            each.compute(expected),
        )
        for each in asset.indicators
        if actual.keys() >= set(each.sources)
    ]
