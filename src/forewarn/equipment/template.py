"""What a kind of machine declares: its roles, its physics, its faults and what cannot be true.

A kind is one module in `kinds/` with a `KIND`. Its functions take an array per role, in the base
units of `units.py` (degC, MPa absolute, t/h, MW).
"""

import importlib
import pkgutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from math import inf

from forewarn.arrays import Flags, Floats
from forewarn.equipment import kinds
from forewarn.equipment.units import POWER, Dimension, Unit


@dataclass(frozen=True)
class Role:
    """A part that a tag can play."""

    dimension: Dimension | None
    """None where the unit is only a label."""
    clues: str
    """A pattern for the words of a tag's name and description, for starter files."""
    possible: tuple[float, float] = (-inf, inf)
    """What it can read on any running machine of the kind."""
    responds: bool = False
    """Whether the machine's own condition moves it, rather than the plant around it."""
    tolerable: float | None = None
    """The deviation that is graded high where the user sets no limit, in a `Signature`'s units."""

    @property
    def needs_unit(self) -> bool:
        return self.dimension not in (None, POWER)


LOAD = Role(POWER, r"\b(load|megawatts?|mw|power)\b", (-inf, 2000))


@dataclass(frozen=True)
class Like:
    """Show a result in the unit of a role, or as a difference in that unit."""

    role: str
    difference: bool = False


@dataclass(frozen=True)
class Fixed:
    """Show a result in `si`, or in `us` where the asset's temperatures are in degF."""

    si: Unit
    us: Unit | None = None


@dataclass(frozen=True)
class Formula:
    """A quantity computed from roles. Of several with one name, the first that can be is used."""

    name: str
    label: str
    roles: tuple[str, ...]
    function: Callable[..., Floats]
    shown: Like | Fixed
    predicts: str | None = None
    """The role of which this is a first estimate."""


@dataclass(frozen=True)
class Necessity:
    """Something that is true of every running machine of the kind, healthy or not."""

    roles: tuple[str, ...]
    broken: Callable[..., Flags]
    complaint: str


def above(higher: str, lower: str, slack: float = 0.0) -> Necessity:
    """`higher` reads more than `lower`, give or take `slack`."""
    return Necessity(
        (higher, lower), lambda high, low: high + slack < low, f"{higher} is below {lower}"
    )


def flow_fits_load(flow: str) -> Necessity:
    """A steam plant takes about 3 t/h per MW; this catches a slip by a factor of a thousand."""
    return Necessity(
        (flow, "load"),
        lambda tonnes, load: (load > 0) & ((tonnes < 0.05 * load) | (tonnes > 200 * load)),
        f"{flow} is out of all proportion to load",
    )


@dataclass(frozen=True)
class Signature:
    """How a fault moves the roles: a range for each, all scaled by the fault's unknown size.

    Temperatures are in K; pressures, flows and load in percent; other roles in healthy standard
    deviations. A role that responds moves at unchanged conditions. Any other role is a condition
    that really changes, and takes the responses with it. A role that is left out stays put.
    """

    moves: Mapping[str, tuple[float, float]]
    likelihood: float = 1.0
    """Below 1 for a less usual form of the fault."""


@dataclass(frozen=True, eq=False)
class Cause:
    name: str
    signatures: tuple[Signature, ...]
    check: str
    """What to check next, in whole sentences."""
    told_by: tuple[str, ...] = ()
    """The roles that best tell it from the faults that resemble it."""


@dataclass(frozen=True)
class Follower:
    """A role that moves by a share of any real change in `leader`, unless a signature lists it."""

    role: str
    leader: str
    share: tuple[float, float]
    proof: tuple[str, ...] = ()
    """Roles that reach it only through the leader. Where the healthy rows show it to follow what
    they do to the leader, it is known to follow by more than half."""


@dataclass(frozen=True)
class Loss:
    """MW lost at the same heat input. Of several with one `response`, the first possible is used.

    `function` takes the deviation of `response`, then the readings of `roles`.
    """

    response: str
    roles: tuple[str, ...]
    function: Callable[..., Floats]
    assumptions: tuple[str, ...]


@dataclass(frozen=True)
class Kind:
    name: str
    roles: Mapping[str, Role] = field(default_factory=dict)
    targets: tuple[str, ...] = ()
    """The roles that are watched, the most telling first."""
    indicators: tuple[Formula, ...] = ()
    model_inputs: tuple[Formula, ...] = ()
    necessities: tuple[Necessity, ...] = ()
    causes: tuple[Cause, ...] = ()
    followers: tuple[Follower, ...] = ()
    losses: tuple[Loss, ...] = ()


@cache
def known_kinds() -> Mapping[str, Kind]:
    """Every kind in `kinds/`, by name."""
    modules = (
        importlib.import_module(f"{kinds.__name__}.{module.name}")
        for module in pkgutil.iter_modules(kinds.__path__)
    )
    return {module.KIND.name: module.KIND for module in modules}
