"""Everything that scoring found out about one chunk."""

from dataclasses import dataclass, field

from numpy import empty, int32
from numpy.typing import NDArray

from forewarn.arrays import Flags, Floats, Stamps
from forewarn.detection.base import Assessment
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
    open: Flags
    """Whether an event is open after the row."""
    readings: Floats
    """(tags, rows), as read."""
    cleaned: Floats
    """(tags then derived quantities, rows), as the model saw them: NaN if frozen or off."""
    new: Flags
    """(tags, rows): outside the learned conditions."""
    actual: Floats
    expected: Floats
    """(targets, rows), in engineering units."""
    assessment: Assessment
    """Per statistic of the model: its score, its smoothed value and the limit on that."""
    steady: Flags = field(default_factory=lambda: empty(0, bool))
    """Whether a row tells of the machine's health, as those around a stop do not."""

    def __len__(self) -> int:
        return len(self.time)
