"""What an equipment fault costs in output and heat rate."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from forewarn.arrays import Floats
from forewarn.diagnosis.signatures import role_lines

if TYPE_CHECKING:
    from forewarn.equipment.asset import Asset


@dataclass(frozen=True, slots=True)
class Cost:
    megawatts: float
    """At the same heat input; negative for a gain."""
    heat_rate_percent: float | None
    assumptions: tuple[str, ...]


def estimate_cost(
    asset: "Asset", tags: Sequence[str], readings: Floats, deviations: Floats
) -> Cost | None:
    """From each tag's reading and deviation, NaN if it is dead. None with too few roles."""
    lines = {role: at for role, at in role_lines(asset, tags).items() if np.isfinite(readings[at])}
    base = {
        role: asset.roles[role].unit.to_base(readings[at : at + 1]) for role, at in lines.items()
    }
    parts: dict[str, tuple[float, tuple[str, ...]]] = {}
    for loss in asset.template.losses:
        if loss.response not in parts and lines.keys() >= {loss.response, *loss.roles}:
            deviation = deviations[[lines[loss.response]]] * asset.roles[loss.response].unit.factor
            lost = loss.function(deviation, *(base[role] for role in loss.roles))
            parts[loss.response] = float(lost[0]), loss.assumptions
    total = sum(lost for lost, _ in parts.values())
    if not parts or not np.isfinite(total):
        return None
    load = float(base["load"][0]) if "load" in base and asset.roles["load"].unit.text else 0.0
    percent = 100 * total / load if load > 0 else None
    assumed = dict.fromkeys(each for _, assumptions in parts.values() for each in assumptions)
    return Cost(total, percent, tuple(assumed))
