"""A diagnosis in sentences."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import floor, isfinite, log10
from typing import TYPE_CHECKING, Any

import numpy as np

from forewarn.arrays import DAY, HOUR, MINUTE, SECOND, Floats
from forewarn.data.durations import describe_duration
from forewarn.diagnosis.loss import Cost
from forewarn.diagnosis.verdict import Explanation, Verdict

if TYPE_CHECKING:
    from forewarn.equipment.asset import Asset

TOO_BRIEF = "The alarm has been too brief to tell its cause."
NO_SHIFT = "No lasting shift stands out from the tags' usual wander."
WATCH = "Look at the trend of {tag} for noise, spikes or a load change, and watch whether it lasts."
_DEAD = {
    "missing": (
        "did not arrive, or had a bad quality",
        "Check the tag's quality in the historian.",
    ),
    "stuck": (
        "stayed far stiller than ever in health",
        "Check for a forced value, a blocked impulse line or a transmitter left in test.",
    ),
    "zeroed": ("fell to zero while the machine ran", "Check the transmitter's loop and power."),
    "interpolated": (
        "followed a straight line, as a historian draws across an outage",
        "Check the historian's collector, and export recorded values.",
    ),
}
"""Per fault of a sensor: what was seen, and what to check."""


def amount(value: float | None, unit: str = "", digits: int = 2) -> str:
    """A number to at least `digits` significant digits, with its unit."""
    if value is None or not isfinite(value):
        return "–"
    if value and not 1e-5 <= abs(value) < 1e10:
        return f"{value:.{digits - 1}e} {unit}".strip()
    decimals = max(digits - 1 - floor(log10(abs(value))), 0) if value else 0
    return f"{value:,.{decimals}f} {unit}".strip()


def joined(names: Sequence[str], most: int = 3) -> str:
    """ "a, b and c", or the first few and how many more."""
    if len(names) > most:
        names = [*names[:most], f"{len(names) - most:,} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


@dataclass(frozen=True)
class Wording:
    tags: Sequence[str]
    units: Mapping[str, str]
    asset: "Asset | None"

    def name(self, explanation: Explanation) -> str:
        if explanation.sensor is not None:
            return f"sensor fault in {self.tags[explanation.sensor]}"
        if explanation.shown_by is not None:
            return f"equipment change seen only in {self.tags[explanation.shown_by]}"
        return explanation.cause.name if explanation.cause else "change in equipment or operation"

    def evidence(self, verdict: Verdict, shifts: Mapping[int, float], sigmas: Floats) -> str:
        """`shifts` holds the deviations to tell of, and `sigmas` every tag's deviation in healthy
        standard deviations, NaN if it is dead."""
        if verdict.sensor is not None:
            bias = self._off(verdict.sensor, shifts[verdict.sensor], "high", "low")
            told = f"If {self._label(verdict.sensor)} reads {bias}, the other tags agree with it."
        else:
            told = self._pattern(verdict.first[0], shifts, sigmas)
        if verdict.ties == 1:
            return told
        names = joined([self.name(each) for each in verdict.first], verdict.ties)
        told += f" The tags at hand cannot tell apart {names}."
        wanted = (role for each in verdict.first if each.cause for role in each.cause.told_by)
        live = {tag for tag, sigma in zip(self.tags, sigmas, strict=True) if not np.isnan(sigma)}
        roles = self.asset.roles if self.asset else {}
        lacking = [
            at for at in dict.fromkeys(wanted) if at not in roles or roles[at].tag not in live
        ]
        return f"{told} A live tag for {' or '.join(lacking)} would help." if lacking else told

    def check(self, verdict: Verdict) -> str:
        """Sensors first, since they are quickest to rule out."""
        in_order = sorted(verdict.first, key=lambda each: each.sensor is None)
        sensors = [self.tags[each.sensor] for each in in_order if each.sensor is not None]
        steps = [self._step(each, verdict.ties > 1) for each in in_order[len(sensors) :]]
        if sensors:
            compare = f"Compare {joined(sensors, len(sensors))} with a local or test instrument"
            steps.insert(0, f"{compare}, and look for recent work on the loop.")
        return " ".join(steps)

    def _step(self, explanation: Explanation, named: bool) -> str:
        if cause := explanation.cause:
            return (
                f"For {cause.name}: {cause.check[0].lower()}{cause.check[1:]}"
                if named
                else cause.check
            )
        if explanation.shown_by is not None:
            return f"If {self.tags[explanation.shown_by]} is right, inspect what it measures."
        return "Check the log for a change of line-up or set point, then inspect the machine."

    def _pattern(self, first: Explanation, shifts: Mapping[int, float], sigmas: Floats) -> str:
        parts = [
            f"{self._label(line)} is {self._off(line, shift, 'above', 'below')} expected"
            for line, shift in shifts.items()
        ]
        roles = self.asset.roles if self.asset else {}
        telling = (
            [roles[at].tag for at in first.cause.told_by if at in roles] if first.cause else []
        )
        lines = [self.tags.index(tag) for tag in telling if tag in self.tags]
        steady = [self._label(line) for line in lines if sigmas[line] < 1 and line not in shifts]
        told = f"Where it shows most, {joined(parts, len(parts))}"
        if steady:
            told += f", with no change in {' or '.join(steady)}"
        return f"{told}. No one faulty sensor explains that as well."

    def _label(self, line: int) -> str:
        tag = self.tags[line]
        roles = self.asset.roles if self.asset else {}
        role = next((role for role, source in roles.items() if source.tag == tag), tag)
        return tag if role == tag else f"{role.replace('_', ' ')} ({tag})"

    def _off(self, line: int, deviation: float, up: str, down: str) -> str:
        size = amount(abs(deviation), self.units.get(self.tags[line], ""))
        return f"{size} {up if deviation > 0 else down}"


def swinging(tag: str, size: float, unit: str) -> dict[str, str]:
    """Fields of an `Event` whose tag strays to both sides."""
    return {
        "cause": f"erratic reading of {tag} or unsteady operation",
        "evidence": f"{tag} swings by about {amount(size, unit)} to both sides of expected.",
        "check": f"Look for a loose connection at {tag}, a sticking valve or a hunting controller.",
    }


def dead(tags: Sequence[str], faults: Sequence[str], *, watched: bool) -> dict[str, Any]:
    """Fields of an `Event` about dead tags. `watched` tells whether a target is among them."""
    fault = max(faults, key=faults.count)
    seen, check = _DEAD[fault]
    readings = "readings" if tags[1:] or fault == "missing" else "reading"
    cost = (
        "A watched tag cannot be judged while it is dead"
        if watched
        else "Without this input the limits are wider"
    )
    if tags[1:]:
        check = (
            "They died together, so check what they share: an I/O card, a link or the historian."
        )
    return {
        "cause": f"{'no' if fault == 'missing' else fault} {readings} of {joined(tags)}",
        "evidence": f"The {readings} {seen}. {cost}.",
        "check": check,
    }


def loss_sentence(cost: Cost, certain: bool) -> str:
    lead = "About" if certain else "If the readings are right, about"
    way, heat_rate = ("lost", "worse") if cost.megawatts >= 0 else ("gained", "better")
    told = f"{lead} {amount(abs(cost.megawatts), 'MW')} is {way} at the same heat input"
    if cost.heat_rate_percent is not None:
        told += f": heat rate is {amount(abs(cost.heat_rate_percent))}% {heat_rate}"
    return f"{told}. This assumes that {joined(cost.assumptions, len(cost.assumptions))}."


def trend_sentence(
    label: str,
    unit: str,
    per_day: float,
    limit: float | None,
    left: Sequence[float] | None,
    row_step: int | None,
) -> str:
    """`left` holds the earliest, expected and latest time to the limit, in microseconds.

    Data without stamps has a `row_step`, and is told of in rows.
    """
    pace, period = (per_day * row_step / DAY, "row") if row_step else (per_day, "day")
    way = "above" if pace > 0 else "below"
    told = f"{label} is moving {amount(abs(pace), unit)} a {period} further {way} expected"
    if limit is None:
        return f"{told}. For a time to limit, give it a limit under [limits] in an asset file."
    bound = f"its limit of {limit:g} {unit}".strip()
    if left is None:
        return f"{told}, and is already past {bound}."
    early, middle, late = (_roughly(each, row_step) if isfinite(each) else "" for each in left)
    if not left[1] > 0:
        return f"{told}, and is reaching {bound} now."
    if not middle:
        return f"{told}, too slowly to foresee when it reaches {bound}."
    early = early if left[0] > 0 else "now"
    between = f"{early} to {late}" if late else f"{early} or later"
    return f"{told}, and should reach {bound} in {middle} (80% interval: {between})."


def _roughly(duration: float, row_step: int | None) -> str:
    if row_step:
        return f"{duration / row_step:,.0f} rows"
    grain = next((each for each in (DAY, HOUR, MINUTE) if duration > 5 * each), SECOND)
    return describe_duration(round(duration / grain) * grain)
