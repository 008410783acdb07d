"""Events for sensors that stay dead. Tags that die together are one event."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple, Self, TypedDict

import numpy as np

from forewarn.arrays import Flags, Memory, Records, Stamps, kernel
from forewarn.detection import settings
from forewarn.detection.operating_state import RUNNING
from forewarn.detection.states import Codes

TURN = np.dtype(
    [
        ("row", np.int64),
        ("tag", np.int64),
        ("fault", np.int64),  # 0 where the tag is back
        ("since", np.int64),  # when it died, or when it was last dead
        ("lasting", np.bool_),  # it is a target, and has now been dead for more than a blip
    ]
)
_SENSOR = np.dtype(
    [
        ("told", np.int64),  # 1 once it is reported dead, 2 once as lasting
        ("since", np.int64),
        ("last_dead", np.int64),
        ("dead_rows", np.int64),
        ("live_rows", np.int64),
    ]
)
NO_TURNS = np.empty(0, TURN)


class Outage(TypedDict):
    """Sensors that died together."""

    start: int
    end: int | None
    tags: list[int]
    faults: list[int]
    back: list[int]
    """Those of the tags that are alive again."""
    lasting: bool
    id: str


class OutageChange(NamedTuple):
    row: int
    change: Literal["opened", "worsened", "cleared"]
    outage: Outage
    """The record itself, which stays as it is until the next change is asked for."""


@dataclass(frozen=True)
class DeadSensors:
    matters: Flags
    """Per tag read: whether its death is worth an event."""
    watched: Flags
    interval: int
    delay: int
    """For how long a tag is dead before that is an event, and alive before it ends."""
    lasting: int

    @classmethod
    def of(cls, matters: Flags, watched: Flags, interval: int) -> Self:
        delay, lasting = (
            max(time, rows * interval) for time, rows in (settings.DEAD_DELAY, settings.SETTLING)
        )
        return cls(matters | watched, watched, interval, delay, lasting)

    def start(self) -> Memory:
        return {"sensors": np.zeros(len(self.matters), _SENSOR), "pending": False, "outages": []}

    def step(
        self, memory: Memory, time: Stamps, operating: Codes, faults: Codes, since: Stamps | None
    ) -> Records:
        """The rows on which a tag is found dead or back, in time order."""
        if since is None and not memory["pending"]:
            return NO_TURNS
        sensors, fewest = memory["sensors"], settings.DEAD_DELAY[1]
        turns = np.empty(3 * len(sensors) * (len(time) // fewest + 1), TURN)
        since = np.zeros((0, 0), np.int64) if since is None else since
        timing = self.interval, self.delay, self.lasting, fewest
        count = _turns(
            time, operating, faults, since, self.matters, self.watched, timing, sensors, turns
        )
        memory["pending"] = bool(sensors["dead_rows"].any())
        return turns[np.argsort(turns["row"][:count], kind="stable")]

    def group(self, memory: Memory, turns: Records) -> Iterator[OutageChange]:
        """What the turns of one row do to the open outages."""
        outages: list[Outage] = memory["outages"]
        before = [(outage, outage["lasting"]) for outage in outages]
        for _, tag, fault, since, lasting in turns.tolist():
            own = (each for each in outages if tag in each["tags"] and tag not in each["back"])
            near = (each for each in outages if abs(each["start"] - since) <= self.delay)
            if (outage := next(own, None) or next(near, None)) is None:
                outage = Outage(
                    start=since, end=None, tags=[], faults=[], back=[], lasting=False, id=""
                )
                outages.append(outage)
            if not fault:
                outage["back"].append(tag)
                outage["end"] = since if len(outage["back"]) == len(outage["tags"]) else None
            elif tag not in outage["tags"]:
                outage["tags"].append(tag)
                outage["faults"].append(fault)
            outage["lasting"] |= lasting
        row, new = int(turns["row"][0]), outages[len(before) :]
        outages[:] = [outage for outage in outages if outage["end"] is None]
        for outage, was_lasting in before:
            if outage["end"] is not None:
                yield OutageChange(row, "cleared", outage)
            elif outage["lasting"] and not was_lasting:
                yield OutageChange(row, "worsened", outage)
        yield from (OutageChange(row, "opened", outage) for outage in new)


@kernel
def _turns(
    time: Stamps,
    operating: Codes,
    faults: Codes,
    since: Stamps,
    matters: Flags,
    watched: Flags,
    timing: tuple[int, int, int, int],
    sensors: Records,
    turns: Records,
) -> int:
    (interval, delay, lasting, fewest), count = timing, 0
    for tag in range(len(sensors)):
        sensor = sensors[tag]
        for row in range(len(time) if matters[tag] else 0):
            fault, told = faults[tag, row], sensor.told
            if not (fault or sensor.dead_rows) or operating[row] != RUNNING:
                continue
            if fault:
                sensor.since = sensor.since if sensor.dead_rows else since[tag, row]
                sensor.dead_rows, sensor.live_rows = sensor.dead_rows + 1, 0
                sensor.last_dead = time[row]
                if sensor.dead_rows >= fewest and time[row] - sensor.since >= delay:
                    sensor.told = 1 + (watched[tag] and sensor.dead_rows * interval >= lasting)
            else:
                sensor.live_rows += 1
                if not told or sensor.live_rows * interval >= delay:
                    sensor.told = sensor.dead_rows = 0
            if sensor.told != told:
                turn, count = turns[count], count + 1
                turn.row, turn.tag, turn.fault, turn.lasting = row, tag, fault, sensor.told == 2
                turn.since = sensor.since if fault else sensor.last_dead
    return count
