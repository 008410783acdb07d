"""Catching an asset file that cannot describe its data, and finding the likely fix."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import combinations
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from forewarn.arrays import Flags, Floats
from forewarn.equipment.template import Kind, Necessity
from forewarn.equipment.units import recognise, resolve
from forewarn.errors import OptionError, suggest

if TYPE_CHECKING:
    from forewarn.data.recording import Recording
    from forewarn.equipment.asset import Asset, Source

_Roles: TypeAlias = Mapping[str, "Source"]
_Sample: TypeAlias = Mapping[str, Floats]

_SAMPLE_ROWS = 500
_MOSTLY = 0.75  # faults, start-ups and spikes break the rules too, but not on this share of rows


def check_mapping(asset: "Asset", data: "Recording | _Sample") -> None:
    present = list(data) if isinstance(data, Mapping) else data.tags
    _check_names(asset, dict.fromkeys(present))
    if not isinstance(data, Mapping):
        _check_stated_units(asset, data.units)
    sample = _running_sample(asset, data)
    broken = _broken(asset.template, asset.roles, sample)
    if not broken:
        return
    readings = ", ".join(
        f"{source.tag} reads about {np.nanmedian(sample[source.tag]):.5g} {source.unit.text}"
        for source in (asset.roles[role] for role in broken[0].roles)
    )
    raise OptionError(
        f"{asset.name}: {broken[0].complaint} ({readings}). {_likely_fix(asset, sample, broken)}"
    )


def _check_names(asset: "Asset", present: Mapping[str, None]) -> None:
    named = dict.fromkeys([*asset.tags, *([asset.running.tag] if asset.running else [])])
    missing = [tag for tag in named if tag not in present]
    unused = [tag for tag in present if tag not in named] or list(present)
    if missing:
        problems = [f"The data has no tag '{tag}'. {suggest(tag, unused)}" for tag in missing[:3]]
        more = f" {len(missing) - 3} more are missing." if len(missing) > 3 else ""
        raise OptionError(f"{asset.name}: {' '.join(problems)}{more}")


def _check_stated_units(asset: "Asset", stated: Mapping[str, str]) -> None:
    for role, source in asset.roles.items():
        ours, theirs = recognise(source.unit.text), recognise(stated.get(source.tag, ""))
        if not ours or not theirs or source.trust_unit:
            continue
        # A bare unit in the asset file is taken as absolute, so it must not pass for gauge.
        if replace(ours, reference=ours.reference or "absolute").contradicts(theirs):
            raise OptionError(
                f"{asset.name}: {role} is in {source.unit.text}, but the data gives {source.tag} "
                f'in {stated[source.tag]}. Write unit = "{stated[source.tag]}" or, if the '
                "data's label is wrong, add trust_unit = true."
            )


def _running_sample(asset: "Asset", data: "Recording | _Sample") -> _Sample:
    """Rows from all along the data on which the machine runs."""
    running = asset.running
    tags = [source.tag for source in asset.roles.values()] + ([running.tag] if running else [])
    if not tags:
        return {}
    if isinstance(data, Mapping):
        chunks = iter([np.array([data[tag] for tag in tags], np.float64)])
    else:
        chunks = (rows.values for rows in data.chunks(tags, 100_000))
    parts, lowest, highest = [], np.inf, -np.inf
    for values in chunks:
        if running:
            lowest = np.fmin.reduce(values[-1], initial=lowest)
            highest = np.fmax.reduce(values[-1], initial=highest)
            values = values[:, running.holds(values[-1])]
        parts.append(_thinned(values))
    sample = _thinned(np.hstack(parts))
    if running and not sample.size:
        reads = f"reads {lowest:.5g} to {highest:.5g}" if lowest <= highest else "has no readings"
        raise OptionError(
            f"{asset.name} is never running in this data, where {running.tag} {reads}. "
            "Correct the line running = ... in the asset file."
        )
    return dict(zip(tags, sample, strict=True))


def _thinned(values: Floats) -> Floats:
    return values[:, :: values.shape[1] // _SAMPLE_ROWS + 1].copy()


def _broken(kind: Kind, roles: _Roles, sample: _Sample) -> list[Necessity]:
    values = {
        role: source.unit.to_base(sample[source.tag])
        for role, source in roles.items()
        if source.unit.text
    }
    ranges = [_in_range(kind, role) for role in values]
    broken = []
    for necessity in (*ranges, *kind.necessities):
        if values.keys() >= set(necessity.roles):
            arguments = [values[role] for role in necessity.roles]
            rows = np.isfinite(arguments).all(axis=0).sum()
            with np.errstate(all="ignore"):
                if rows and necessity.broken(*arguments).sum() > _MOSTLY * rows:
                    broken.append(necessity)
    return broken


def _in_range(kind: Kind, role: str) -> Necessity:
    low, high = kind.roles[role].possible

    def outside(values: Floats) -> Flags:
        return (values < low) | (values > high)

    return Necessity((role,), outside, f"{role} is beyond what any running {kind.name} reads")


def _likely_fix(asset: "Asset", sample: _Sample, broken: list[Necessity]) -> str:
    """The single changes that mend most and, among those, mix the fewest units and touch least."""
    costs = {
        advice: (
            len(_broken(asset.template, roles, sample)),
            len({source.unit.text.casefold() for source in roles.values()}),
            sum(roles[role] != source for role, source in asset.roles.items()),
        )
        for advice, roles in _repairs(asset, set(broken[0].roles))
    }
    least = min(costs.values(), default=(len(broken), 0, 0))
    if least[0] < len(broken):
        best = [advice for advice, cost in costs.items() if cost == least]
        return f"Likely fix: {', or '.join(best[:3])}."
    stopped = "" if asset.running else " If the machine was mostly stopped, add running = ..."
    return f"Check these tags and their units, and leave out a failed sensor.{stopped}"


def _repairs(asset: "Asset", suspects: set[str]) -> Iterator[tuple[str, _Roles]]:
    """The usual slips, undone: two tags swapped, and one unit wrong once or throughout."""
    roles = dict(asset.roles)
    for one, other in combinations(roles, 2):
        if suspects & {one, other} and roles[one].unit == roles[other].unit:
            swapped = {one: roles[other], other: roles[one]}
            yield f"swap the tags of {one} and {other}", roles | swapped
    for role, source in roles.items():
        dimension = asset.template.roles[role].dimension
        if role not in suspects or dimension is None:
            continue
        alike = [other for other in roles if roles[other].unit == source.unit]
        groups = {f'write unit = "{{}}" for {role}': [role]}
        if len(alike) > 1:
            groups = {f'write "{{}}" for every "{source.unit.text}"': alike} | groups
        for advice, group in groups.items():
            for text in dimension.usual:
                unit = resolve(text, dimension, asset.ambient_pressure)
                changed = {name: replace(roles[name], unit=unit) for name in group}
                yield advice.format(text), roles | changed
