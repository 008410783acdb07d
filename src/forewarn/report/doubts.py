"""What kept the monitor from seeing. Any doubt keeps a verdict from sounding healthy."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from forewarn.arrays import HOUR
from forewarn.data.recording import Recording
from forewarn.detection.states import NO_DATA, OFF, UNFAMILIAR
from forewarn.diagnosis.wording import amount, joined
from forewarn.monitor.learned import Learned
from forewarn.report.coverage import Coverage
from forewarn.report.wording import Clock, counted, share, tag_label

_BLIND_SHARE = 0.1
"""Of the running time: more than this without live data or rows, or unfamiliar, is a doubt."""
_AWAY_SHARE = 0.5
"""Of the whole time: more than this off is a doubt."""
_SLOWER = 1.5
_MOST_BLUNT = 3
_CONDITION = {
    NO_DATA: "readings were missing or frozen",
    UNFAMILIAR: "conditions were unfamiliar",
    OFF: "the machine was off",
}


@dataclass(frozen=True)
class Doubt:
    clause: str
    """Follows "but" in a headline."""
    sentence: str


@dataclass(frozen=True)
class Doubter:
    learned: Learned
    recording: Recording
    coverage: Coverage
    clock: Clock

    def doubts(self) -> list[Doubt]:
        """The weightiest first."""
        if not self.coverage.rows:
            return []
        return [*self._states(), *self._ending(), *self._tags(), *self._blunt(), *self._extent()]

    def new_conditions(self) -> list[tuple[str, str, str, str]]:
        """Per tag that left its learned range: that range, how far it went, and for how long."""
        coverage, conditions = self.coverage, self.learned.conditions
        rows = []
        for line in np.argsort(-coverage.new, kind="stable")[: np.count_nonzero(coverage.new)]:
            tag, low, high = self.learned.tags[line], conditions.low[line], conditions.high[line]
            unit = self.learned.origin.units.get(tag, "")
            lowest, highest = coverage.lowest_new[line], coverage.highest_new[line]
            reached = [f"down to {amount(lowest, unit, 3)}"] if lowest < low else []
            reached += [f"up to {amount(highest, unit, 3)}"] if highest > high else []
            learned = f"{amount(low, '', 3)} to {amount(high, unit, 3)}"
            reach = " and ".join(reached) or "within it, in a new combination"
            rows.append((tag, learned, reach, self.clock.rows(coverage.new[line])))
        return rows

    def dead_tags(self) -> list[tuple[str, str]]:
        """Per tag that was ever dead while the machine ran: how, and for how long."""
        dead = self.coverage.missing + self.coverage.frozen
        lines = np.argsort(-dead, kind="stable")[: np.count_nonzero(dead)]
        return [(self.learned.tags[line], self._how_dead(line)) for line in lines]

    def slower_rate(self) -> str | None:
        interval, step = self.learned.origin.interval, self.recording.step
        if step < _SLOWER * interval:
            return None
        return (
            f"The rows are {self.clock.length(step)} apart, but the monitor learned from rows "
            f"{self.clock.length(interval)} apart, so it is slower and less sensitive than stated. "
            "Export at the learned rate, or fit again at this one."
        )

    def _states(self) -> list[Doubt]:
        """The longest first."""
        coverage = self.coverage
        found = [
            (float(coverage.states[state]), self._state(state))
            for state in _CONDITION
            if coverage.states[state] and self._prevails(state)
        ]
        if coverage.gap_time and self._prevails(NO_DATA):
            found.append((coverage.absent_rows, self._absence()))
        return [doubt for _, doubt in sorted(found, key=lambda each: -each[0])]

    def _state(self, state: int) -> Doubt:
        count = self.coverage.states[state]
        part = share(count, self.coverage.due_rows)
        clause = f"{_CONDITION[state]} {part} of the time".replace("100% of the", "the whole")
        sentence = f"{_CONDITION[state].capitalize()} for {self.clock.rows(count)} ({part})"
        if state == UNFAMILIAR:
            for tag, learned, reached, _ in self.new_conditions()[:1]:
                label = tag_label(self.learned, tag)
                sentence += f": {label} went {reached}, where the monitor learned {learned}"
            sentence += ". A small fault can hide there"
        return Doubt(clause, f"{sentence}.")

    def _absence(self) -> Doubt:
        coverage, clock = self.coverage, self.clock
        whole = coverage.rows * clock.step + coverage.gap_time
        return Doubt(
            f"the data covers only {share(coverage.rows, coverage.due_rows)} of the time",
            f"The data has no rows for {clock.length(coverage.gap_time)} of the "
            f"{clock.length(whole)} to be checked.",
        )

    def _prevails(self, state: int) -> bool:
        """Time without rows counts as running, and as without data."""
        coverage = self.coverage
        if state == OFF:
            return bool(coverage.states[OFF] > _AWAY_SHARE * coverage.due_rows)
        count = coverage.states[state] + (coverage.absent_rows if state == NO_DATA else 0)
        return bool(count > _BLIND_SHARE * (coverage.running_rows + coverage.absent_rows))

    def _ending(self) -> Iterator[Doubt]:
        coverage = self.coverage
        rows = coverage.rows_since_judged
        # A state that fills nearly all the time has been told already.
        if self._lasts(rows) and not (
            rows > 0.9 * coverage.rows and self._prevails(coverage.last_state)
        ):
            condition = _CONDITION[coverage.last_state]
            yield Doubt(
                f"{condition} at the end",
                f"The last {self.clock.rows(rows)} could not be judged: {condition}.",
            )

    def _lasts(self, rows: int) -> bool:
        """Whether this many rows at the end are more than a dropout."""
        return rows > min(max(HOUR / self.clock.step, 3), _BLIND_SHARE * self.coverage.rows)

    def _tags(self) -> Iterator[Doubt]:
        coverage, tags = self.coverage, self.learned.tags
        dead = coverage.missing + coverage.frozen
        lines = [
            line
            for line in np.argsort(-dead, kind="stable")
            if dead[line] > _BLIND_SHARE * coverage.running_rows
            or self._lasts(coverage.rows_since_alive[line])
        ]
        if not lines:
            return
        lines.sort(key=lambda line: tags[line] not in self.learned.targets)
        names = [tags[line] for line in lines]
        told = "; ".join(f"{tags[line]} was {self._how_dead(line)}" for line in lines[:2])
        others = f". Also without live readings: {joined(names[2:])}" if names[2:] else ""
        which = names[0] if len(names) == 1 else counted(len(names), "tag")
        when = "" if dead[lines].min() == coverage.running_rows else " for a time"
        yield Doubt(f"{which} gave no live reading{when}", f"{told}{others}.")

    def _how_dead(self, line: int) -> str:
        if self.learned.tags[line] not in self.recording.tags:
            return "absent from the data"
        coverage = self.coverage
        ways = {"missing": coverage.missing[line], "frozen": coverage.frozen[line]}
        how = " and ".join(f"{way} for {self.clock.rows(n)}" for way, n in ways.items() if n)
        return f"{how}, up to the end" if coverage.rows_since_alive[line] else how

    def _blunt(self) -> Iterator[Doubt]:
        blunt = self.learned.origin.blunt
        clause = f"{joined(list(blunt))} cannot be watched usefully"
        for sentence in list(blunt.values())[:_MOST_BLUNT]:
            yield Doubt(clause, sentence)
        if rest := list(blunt)[_MOST_BLUNT:]:
            yield Doubt(clause, f"Nor can {joined(rest)} be watched usefully.")

    def _extent(self) -> Iterator[Doubt]:
        coverage, clock = self.coverage, self.clock
        covered = coverage.rows * clock.step
        if coverage.relation == "outside":
            yield Doubt(
                "no data follows the healthy span",
                "The data ends with the healthy span, so it says nothing of the time since.",
            )
        delays = [reach.delay for reach in self.learned.reach.values()]
        needed = min(delays, default=self.learned.rule.on_delay)
        if covered < needed or coverage.rows < 3:
            yield Doubt(
                "there is too little data to be sure",
                f"A small fault takes {clock.length(max(needed, 3 * clock.step))} to show, and "
                f"only {clock.length(covered)} of data could be checked.",
            )
