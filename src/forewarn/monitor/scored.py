"""Everything that scoring found out about one chunk."""

from dataclasses import dataclass

from numpy import int32
from numpy.typing import NDArray

from forewarn.arrays import Flags, Floats, Stamps
from forewarn.detection.rule import Assessment
from forewarn.detection.states import Codes


@dataclass(frozen=True, slots=True)
class Scored:
    time: Stamps
    state: Codes
    """Position in `STATES`."""
    score: Floats
    """Above 1: over the limit. NaN where there is none."""
    leading: NDArray[int32]
    """The leading tag's position among the targets, or -1."""
    readings: Floats
    """(tags, rows), as read."""
    cleaned: Floats
    """(tags then derived quantities, rows), as the model saw them: NaN if dead or off."""
    new: Flags
    """(tags, rows): outside the learned conditions."""
    actual: Floats
    expected: Floats
    """(targets, rows), in engineering units."""
    assessment: Assessment
    """Per statistic of the model, each target's at its best view."""

    def __len__(self) -> int:
        return len(self.time)
