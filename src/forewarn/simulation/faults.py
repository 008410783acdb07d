"""Faults of known kind, size and timing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import inf, isfinite

import numpy as np

from forewarn.arrays import DAY, Flags, Floats, Integers
from forewarn.errors import OptionError, suggest


@dataclass(frozen=True, slots=True)
class FaultKind:
    """What the size of a fault means, and the largest that the plant's equations can carry."""

    meaning: str
    largest: float = inf


SENSOR_FAULTS = {
    "sensor-bias": FaultKind("offset, in the tag's unit"),
    "sensor-drift": FaultKind("offset gained per day, in the tag's unit"),
    "sensor-freeze": FaultKind("not used"),
}


@dataclass(frozen=True, slots=True)
class Fault:
    """One fault. `onset`, `ramp` and `end` are in microseconds, counted from the first row.

    The fault grows evenly to `size` during `ramp`, and is repaired at `end`. A sensor fault names
    its `tag`.
    """

    kind: str
    size: float
    onset: int
    ramp: int = 0
    end: int | None = None
    tag: str | None = None

    @property
    def name(self) -> str:
        return self.kind if self.tag is None else f"{self.kind}:{self.tag}"

    def present(self, elapsed: Integers) -> Flags:
        return (elapsed >= self.onset) & (elapsed < (inf if self.end is None else self.end))

    def size_at(self, elapsed: Integers) -> Floats:
        """The size reached at each time; for a drift, the offset gathered so far."""
        age = elapsed - float(self.onset)
        if self.kind == "sensor-drift":
            share = age / DAY
        else:
            share = np.minimum(age / self.ramp, 1.0) if self.ramp else np.ones(len(age))
        return np.where(self.present(elapsed), self.size * share, 0.0)


def check_faults(
    faults: Sequence[Fault], kinds: Mapping[str, FaultKind], tags: Sequence[str], length: int
) -> None:
    """Refuse faults that a plant with these fault kinds and tags cannot show within `length`."""
    for fault in faults:
        if fault.kind in SENSOR_FAULTS:
            if fault.tag not in tags:
                hint = suggest(fault.tag or "", tags)
                raise OptionError(f"A {fault.kind} needs one of the plant's tags. {hint}")
        elif fault.kind not in kinds:
            hint = suggest(fault.kind, [*kinds, *SENSOR_FAULTS])
            raise OptionError(f"This plant has no fault '{fault.kind}'. {hint}")
        elif fault.tag is not None:
            raise OptionError(f"Only a sensor fault takes a tag. Leave it out of {fault.kind}.")
        if not isfinite(fault.size):
            raise OptionError(f"The size of {fault.kind} must be a number.")
        if not 0 <= fault.onset < length:
            raise OptionError(
                f"The onset of {fault.kind} must lie within the {length / DAY:g} days simulated."
            )
        if fault.ramp < 0 or (fault.end is not None and fault.end <= fault.onset):
            raise OptionError(f"The ramp and the end of {fault.kind} must follow its onset.")
    for name, kind in kinds.items():
        alike = [fault for fault in faults if fault.kind == name]
        moments = np.array([length, *(fault.end - 1 for fault in alike if fault.end)])
        if any(fault.size < 0 for fault in alike) or (
            total_size(alike, name, moments).max() > kind.largest
            or any(fault.size > kind.largest for fault in alike)
        ):
            raise OptionError(
                f"The size of {name} is the {kind.meaning}. Give 0 to {kind.largest:g} in all."
            )


def total_size(faults: Sequence[Fault], kind: str, elapsed: Integers) -> Floats:
    """The summed size of all the faults of one kind, at each time."""
    sizes = (fault.size_at(elapsed) for fault in faults if fault.kind == kind)
    return sum(sizes, np.zeros(len(elapsed)))
