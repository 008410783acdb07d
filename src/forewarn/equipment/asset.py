"""One machine: its kind, which tag plays which role, and when it is running."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from math import inf, isclose
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

import numpy as np

from forewarn.arrays import Flags, Floats, Saved
from forewarn.data.options import ReadOptions
from forewarn.equipment import asset_file
from forewarn.equipment.checks import check_mapping
from forewarn.equipment.template import Formula, Kind, Like, known_kinds
from forewarn.equipment.units import TEMPERATURE, Unit
from forewarn.errors import ModelFileError, OptionError, suggest

if TYPE_CHECKING:
    from forewarn.data.recording import Recording


@dataclass(frozen=True, slots=True)
class Source:
    """The tag that plays a role."""

    tag: str
    unit: Unit
    trust_unit: bool = False
    """Whether `unit` stands even where the export states another."""


@dataclass(frozen=True, slots=True)
class Running:
    """The machine runs while `tag` is above one level, below another, or between the two."""

    tag: str
    above: float | None = None
    below: float | None = None

    def holds(self, values: Floats) -> Flags:
        """False for a missing reading as well, which the caller must tell from a stop."""
        low = -inf if self.above is None else self.above
        high = inf if self.below is None else self.below
        return (values > low) & (values < high)


@dataclass(frozen=True)
class Quantity:
    """A formula bound to an asset's tags and units."""

    name: str
    label: str
    predicts: str | None
    """The tag of which this is a first estimate, in the same unit."""
    _function: Callable[..., Floats]
    _arguments: tuple[Source, ...]
    _shown: Unit

    @property
    def unit(self) -> str:
        return self._shown.text

    @property
    def sources(self) -> tuple[str, ...]:
        """The tags that it needs."""
        return tuple(source.tag for source in self._arguments)

    def compute(self, values: Mapping[str, Floats]) -> Floats:
        """From one array of readings per tag, all in the user's units; NaN where undefined."""
        with np.errstate(all="ignore"):
            arguments = [source.unit.to_base(values[source.tag]) for source in self._arguments]
            result = self._shown.from_base(self._function(*arguments))
        result[np.isinf(result)] = np.nan
        return result


@dataclass(frozen=True)
class Asset:
    name: str
    kind: str
    roles: Mapping[str, Source]
    targets: tuple[str, ...]
    """The watched tags. Empty where a generic asset leaves the choice open."""
    inputs: tuple[str, ...]
    """The other tags. Empty where a generic asset leaves the choice open."""
    units: Mapping[str, str]
    running: Running | None
    read: ReadOptions
    limits: Mapping[str, float]
    """The tolerable deviation from expected, by tag or indicator name, in the user's units."""
    ambient_pressure: float
    """In MPa."""

    @property
    def tags(self) -> tuple[str, ...]:
        """Targets, then inputs. The tag of `running` is among them only if it is one of those."""
        return self.targets + self.inputs

    @property
    def template(self) -> Kind:
        return known_kinds()[self.kind]

    @cached_property
    def responses(self) -> tuple[str, ...]:
        """The tags that the machine's own faults move. As inputs they would hide part of one."""
        roles = self.template.roles
        return tuple(source.tag for role, source in self.roles.items() if roles[role].responds)

    @cached_property
    def indicators(self) -> tuple[Quantity, ...]:
        """The performance figures that the roles allow."""
        return self._bind(self.template.indicators)

    @cached_property
    def model_inputs(self) -> tuple[Quantity, ...]:
        """Quantities that carry a model beyond its trained range. None serves its own sources."""
        return self._bind(self.template.model_inputs)

    def check(self, data: "Recording | Mapping[str, Floats]") -> None:
        """Raise OptionError, with the likely fix, if the data cannot be this machine's."""
        check_mapping(self, data)

    def saved(self) -> Saved:
        """JSON values only."""
        return {
            "name": self.name,
            "kind": self.kind,
            "roles": {role: asdict(source) for role, source in self.roles.items()},
            "targets": list(self.targets),
            "inputs": list(self.inputs),
            "units": dict(self.units),
            "running": self.running and asdict(self.running),
            "read": self.read.given(),
            "limits": dict(self.limits),
            "ambient_pressure": self.ambient_pressure,
        }

    @classmethod
    def restore(cls, saved: Saved) -> "Asset":
        if saved["kind"] not in known_kinds():
            raise ModelFileError(f"This forewarn has no asset kind '{saved['kind']}'. Upgrade it.")
        roles = {
            role: Source(source["tag"], Unit(**source["unit"]), source["trust_unit"])
            for role, source in saved["roles"].items()
        }
        return cls(
            name=saved["name"],
            kind=saved["kind"],
            roles=MappingProxyType(roles),
            targets=tuple(saved["targets"]),
            inputs=tuple(saved["inputs"]),
            units=MappingProxyType(dict(saved["units"])),
            running=Running(**saved["running"]) if saved["running"] else None,
            read=ReadOptions.from_mapping(saved["read"]),
            limits=MappingProxyType(dict(saved["limits"])),
            ambient_pressure=saved["ambient_pressure"],
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return Asset.restore, (self.saved(),)

    def __hash__(self) -> int:
        return hash((self.name, self.kind, self.tags))

    def _bind(self, formulas: Iterable[Formula]) -> tuple[Quantity, ...]:
        bound: dict[str, Quantity] = {}
        for formula in formulas:
            shown = self._unit_of(formula)
            if formula.name in bound or not shown or not self.roles.keys() >= set(formula.roles):
                continue
            bound[formula.name] = Quantity(
                formula.name,
                formula.label,
                self.roles[formula.predicts].tag if formula.predicts else None,
                formula.function,
                tuple(self.roles[role] for role in formula.roles),
                shown,
            )
        return tuple(bound.values())

    def _unit_of(self, formula: Formula) -> Unit | None:
        shown = formula.shown
        if isinstance(shown, Like):
            if shown.role not in self.roles:
                return None
            unit = self.roles[shown.role].unit
            return unit.difference if shown.difference else unit
        in_fahrenheit = any(
            self.template.roles[role].dimension == TEMPERATURE
            and isclose(source.unit.factor, 5 / 9)
            for role, source in self.roles.items()
        )
        return shown.us if shown.us and in_fahrenheit else shown.si


def load_asset(source: str | os.PathLike[str] | Mapping[str, Any]) -> Asset:
    """An asset from its TOML file, or from a mapping of the same form."""
    if isinstance(source, Mapping):
        table, origin, name = source, "Asset", "Asset"
    else:
        path = Path(source)
        table, origin, name = asset_file.read_toml(path), str(path), path.stem
    try:
        asset = Asset.restore(asset_file.interpret(table, name))
        known = [*asset.tags, *(indicator.name for indicator in asset.indicators)]
        for key in asset.limits:
            if key not in known:
                raise OptionError(
                    f"[limits] names '{key}', which is no tag, role or indicator of this asset. "
                    + suggest(key, [*known, *asset.roles])
                )
    except OptionError as error:
        raise OptionError(f"{origin}: {error}") from None
    return asset
