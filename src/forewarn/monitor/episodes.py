"""The last stage: gives each event that detection opens its id, diagnosis and severity."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from datetime import timedelta
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from forewarn.arrays import HOUR, Floats, Memory, Records, Saved
from forewarn.data.clock import EPOCH
from forewarn.detection import ledger, settings
from forewarn.detection.dead_sensors import DeadSensors, Outage
from forewarn.detection.events import SEVERITIES, Event, Update
from forewarn.detection.sensor_health import FAULTS
from forewarn.diagnosis import tally, wording
from forewarn.diagnosis.diagnoser import find_conditions
from forewarn.diagnosis.examiner import Examiner, grade
from forewarn.diagnosis.gauges import Gauges
from forewarn.diagnosis.outlook import Outlook
from forewarn.diagnosis.relations import Relations
from forewarn.diagnosis.tally import Chunk, Frame, Stream, Tally
from forewarn.models.base import Training

if TYPE_CHECKING:
    from forewarn.equipment.asset import Asset

_ROWS_PER_BIN = 6
"""The history samples about this many rows in each of its narrowest bins."""
_FIRST_GRADING = 1 / 8
"""Of the tolerable deviation. An event is graded there and at each doubling, as a small one may
cost much."""
_KEPT_IDS = 32


@dataclass(frozen=True)
class Diagnostics:
    """What was learned in order to diagnose events."""

    tags: list[str]
    targets: list[str]
    units: dict[str, str]
    relations: Relations
    gauges: Gauges
    paces: Records
    row_step: int | None
    """The time between rows, for data without stamps."""
    asset: "Asset | None"

    @classmethod
    def fit(
        cls, training: Training, asset: "Asset | None", *, units: dict[str, str], timed: bool
    ) -> Self:
        tags, step = list(training.tags[: (~training.derived).sum()]), training.step
        targets = [training.tags[target] for target in training.targets]
        conditions = find_conditions(tags, targets, asset)
        relations = Relations.fit(training.sample.values[: len(tags)], conditions, step)
        gauges = Gauges.fit(relations, tags, targets, units, asset)
        rows = max(min(training.rows // 1000, HOUR // step), 1)
        memory = max(min(training.rows // 100, 2 * HOUR // step), 8)
        blip, settled, settling = (
            max(time // step, fewest)
            for time, fewest in (settings.BLIP, settings.SIZE_MEMORY, settings.SETTLING)
        )
        pace = rows * step, max(rows // _ROWS_PER_BIN, 1), memory, 1, blip, settled, settling // 2
        paces = np.array([pace], tally.PACE)
        return cls(tags, targets, units, relations, gauges, paces, None if timed else step, asset)

    def beside(self, shifts: Floats, ranges: Floats, on_delay_rows: int) -> Self:
        """Matched to a rule that finds these shifts in targets of these ranges, so late."""
        paces = self.paces.copy()
        paces["onset"] = max(on_delay_rows, 1)
        return replace(self, gauges=self.gauges.beside(shifts, ranges), paces=paces)

    @cached_property
    def frame(self) -> Frame:
        lines = np.array([self.tags.index(target) for target in self.targets])
        relations, gauges = self.relations, self.gauges
        shape = relations.shape, relations.reach
        return Frame(self.paces, lines, *shape, gauges.weights, gauges.tolerable, gauges.noise)

    @cached_property
    def examiner(self) -> Examiner:
        by_load = bool(self.relations.conditions.any())
        outlook = Outlook(self.gauges, int(self.paces["width"][0]), by_load, self.row_step)
        return Examiner(self.relations, self.gauges, outlook, self.tags, self.units, self.asset)

    def start(self) -> Memory:
        stream = tally.start(len(self.tags), len(self.gauges.names))
        return {"stream": stream, "open": [], "ids": []}

    def saved(self) -> Saved:
        return asdict(replace(self, asset=None))

    @classmethod
    def restore(cls, saved: Saved, asset: "Asset | None") -> Self:
        relations, gauges = Relations(**saved["relations"]), Gauges(**saved["gauges"])
        return replace(cls(**saved), relations=relations, gauges=gauges, asset=asset)


class Episodes:
    """The open events of one stream. Each is a record in `memory["open"]`, the oldest first."""

    def __init__(
        self, fitted: Diagnostics, memory: Memory, dead: DeadSensors, sensors: Memory, reads: Any
    ) -> None:
        """`sensors` is the memory of `dead`, whose tags are `reads`."""
        self._fitted, self._dead, self._sensors, self._reads = fitted, dead, sensors, reads
        self._stream, self._open, self._ids = (
            Stream(**memory["stream"]),
            memory["open"],
            memory["ids"],
        )
        self._idle = Tally.empty(len(self._stream.entries), len(fitted.targets))
        self._replaced: list[Memory] = []

    def step(self, chunk: Chunk, changes: Records, turns: Records) -> list[Update]:
        """What opened, worsened and cleared, from the tracker's changes and the sensors' turns."""
        updates: list[Update] = []
        done, rows = 0, len(chunk.time)
        marked = (
            sorted({*changes["row"].tolist(), *turns["row"].tolist()})
            if len(changes) + len(turns)
            else []
        )
        for row in marked:
            updates += self._follow(chunk, done, row + 1, row)
            done, now = row + 1, int(chunk.time[row])
            for change in changes[slice(*changes["row"].searchsorted([row, done]))]:
                updates += self._apply(change, chunk, now)
            if len(turned := turns[slice(*turns["row"].searchsorted([row, done]))]):
                updates += self._turn(turned, now)
        updates += self._follow(chunk, done, rows, rows)
        return updates

    def current(self, now: int, lapsed: dict[int, int]) -> list[Event]:
        """The open events, most severe first. Those in `lapsed` get that stamp as their end."""
        events = [self._event(each, now, lapsed.get(each["number"])) for each in self._open]
        events += map(self._outage_event, self._sensors["outages"])
        return sorted(events, key=lambda each: (-SEVERITIES.index(each.severity), each.start))

    def adopt(self, event: Event, number: int) -> None:
        """Carry on an event of which only its id, start, severity and size are known."""
        own = Tally.empty(len(self._stream.entries), len(self._fitted.targets))
        own.totals["rows"], own.totals["peak"] = 1, event.peak_score
        own.totals["lead"] = lead = self._fitted.targets.index(event.tag)
        own.targets[lead] = 1, event.deviation, abs(event.deviation), 1
        self._ids.append(event.id)
        self._keep(number, event.id, event.start, SEVERITIES.index(event.severity), own)

    def _follow(self, chunk: Chunk, first: int, stop: int, last: int) -> Iterator[Update]:
        frame = self._fitted.frame
        while first < stop:
            own = Tally(**self._open[-1]["tally"]) if self._open else self._idle
            first = tally.follow(chunk, first, stop, last, frame, self._stream, own) + 1
            if first <= stop:
                yield from self._regrade(self._open[-1], int(chunk.time[first - 1]))

    def _regrade(self, record: Memory, now: int) -> Iterator[Update]:
        totals, event = record["tally"]["totals"], self._event(record, now, None)
        sustained = float(totals["sustained"][0])
        reached = grade(sustained, event.loss_heat_rate_percent)
        doubled = 2.0 ** (np.floor(np.log2(max(sustained, _FIRST_GRADING / 2))) + 1)
        totals["graded"] = np.inf if reached == len(SEVERITIES) - 1 else doubled
        if reached > record["grade"]:
            record["grade"] = reached
            yield Update("worsened", now, replace(event, severity=SEVERITIES[reached]))

    def _apply(self, change: Records, chunk: Chunk, now: int) -> Iterator[Update]:
        row, kind, number, start, last_alarm, relative, factor = change.tolist()
        tallies = [Tally(**each["tally"]) for each in self._open]
        if kind == ledger.OPENED:
            under = tallies[-1] if tallies else None
            own = tally.begin(self._stream, self._fitted.frame, under, relative=relative)
            own.totals["lead"] = chunk.leading[row]
            own.totals["peak"] = own.targets["lead"][chunk.leading[row]] = chunk.score[row]
            record = self._keep(number, self._new_id(start), start, 0, own)
            yield Update("opened", now, self._event(record, now, None))
            return
        place = [each["number"] for each in self._open].index(number)
        if later := tallies[place + 1 :]:
            tally.resize(self._stream, tallies[place], later, factor, len(self._fitted.tags))
        elif kind != ledger.RESIZED:
            tally.end(self._stream, tallies[place])
        if kind == ledger.RESIZED:
            yield from self._regrade(self._open[place], now)
        elif kind == ledger.REPLACED:
            self._replaced.append(self._open.pop(place))
        else:
            yield Update("cleared", now, self._event(self._open.pop(place), now, last_alarm))

    def _turn(self, turns: Records, now: int) -> Iterator[Update]:
        """An event that a dying sensor raised goes on as that sensor's, under its own id."""
        for _, change, outage in self._dead.group(self._sensors, turns):
            if change == "opened" and self._replaced:
                outage["id"], change = self._replaced.pop()["id"], "worsened"
            elif change == "opened":
                outage["id"] = self._new_id(outage["start"])
            yield Update(change, now, self._outage_event(outage))
        while self._replaced:
            yield Update("cleared", now, self._event(self._replaced.pop(), now, now))

    def _keep(self, number: int, name: str, start: int, severity: int, own: Tally) -> Memory:
        own.totals["graded"] = _FIRST_GRADING
        record = {"number": number, "id": name, "start": start, "grade": severity}
        self._open.append(record | {"tally": own._asdict()})
        kept: Memory = self._open[-1]
        return kept

    def _new_id(self, start: int) -> str:
        name = digits = f"{EPOCH + timedelta(microseconds=start):%Y%m%dT%H%M%S}"
        count = 1
        while name in self._ids:
            count += 1
            name = f"{digits}-{count}"
        self._ids[:] = [*self._ids[-max(_KEPT_IDS, count) :], name]
        return name

    def _event(self, record: Memory, now: int, end: int | None) -> Event:
        own, fitted = Tally(**record["tally"]), self._fitted
        young = own.totals["rows"][0] < 2 * fitted.paces["memory"][0]
        young = young and bool(self._open) and record is self._open[-1]
        found = fitted.examiner.examine(own, self._stream, None if end else now, young=young)
        severity = SEVERITIES[record["grade"]]
        return Event(record["id"], record["start"], end, severity=severity, **found)

    def _outage_event(self, outage: Outage) -> Event:
        still = [at for at in outage["tags"] if outage["end"] or at not in outage["back"]]
        still.sort(key=lambda at: not self._dead.watched[at])
        tags = tuple(self._reads[at] for at in still)
        faults = [FAULTS[outage["faults"][outage["tags"].index(at)]] for at in still]
        return Event(
            outage["id"],
            outage["start"],
            outage["end"],
            tags[0],
            deviation=np.nan,
            peak_score=np.nan,
            kind="sensor",
            severity=SEVERITIES[outage["lasting"]],
            unit=self._fitted.units.get(tags[0], ""),
            dead_tags=tags,
            **wording.dead(tags, faults, watched=bool(self._dead.watched[still[0]])),
        )
