"""A finished comparison: its ranking as a frame, as words and as a page."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from math import isfinite
from typing import Any

import polars as pl

from forewarn.api.monitor import Monitor
from forewarn.arrays import MONTH
from forewarn.data.clock import show_time
from forewarn.data.durations import describe_duration
from forewarn.data.spans import Span, within
from forewarn.diagnosis.wording import amount
from forewarn.report.pages import write_page
from forewarn.report.wording import share
from forewarn.study import tables
from forewarn.study.case import Case
from forewarn.study.metrics import BIAS, QUIET
from forewarn.study.outcome import Outcome
from forewarn.study.tables import Table


@dataclass(frozen=True)
class Comparison:
    case: Case
    outcomes: Mapping[str, Outcome]
    """By method, best first."""
    failures: Mapping[str, str]
    """Why each of the other methods could not be fitted."""

    @property
    def ranking(self) -> pl.DataFrame:
        """A row per method, best first. Null marks what was not measured or never happened."""
        rows = self._rows()
        numbers = {
            name: pl.Float64 for name in rows[0] if name not in ("method", "chosen", "trials")
        }
        return pl.DataFrame(rows, {"method": pl.String, **numbers})

    def monitor(self, method: str | None = None) -> Monitor:
        """The named method's chosen monitor, or the best method's, fitted on the training rows."""
        return Monitor(self.outcomes[method or next(iter(self.outcomes))].choice.learned)

    def to_json(self) -> dict[str, Any]:
        return {"ranking": self._rows(), "failures": dict(self.failures), "notes": self.notes()}

    def report(self, path: str | os.PathLike[str]) -> None:
        """Write the ranking, with each method's residuals, as one offline page."""
        name = self.case.source.recording.name
        write_page(path, "comparison.html", "forewarn.study", name=name, comparison=self)

    def table(self) -> Table:
        learned = self.monitor().learned
        unit = learned.origin.units.get(learned.targets[0], "")
        step = None if learned.origin.timed else learned.origin.interval
        rows = [
            {
                "Method": name,
                "Acc_nor": tables.fraction(each.marks.acc_nor),
                "Acc_abn": tables.fraction(each.marks.acc_abn),
                "False events a month": "–" if step else amount(each.marks.false_events_per_month),
                "First alarm after": tables.delay(each.marks.delay_seconds, step),
                "Smallest fault": tables.size(each.smallest[BIAS], unit) if each.smallest else "–",
                "RMSE": tables.error(each.marks.test_rmse),
            }
            for name, each in self.outcomes.items()
        ]
        header = [name for name in rows[0] if any(row[name] != "–" for row in rows)]
        return Table("Ranking", header, [[row[name] for name in header] for row in rows])

    def searches(self) -> list[Table]:
        """For each method that had several candidates, all of them, best first."""
        found = []
        for name, outcome in self.outcomes.items():
            if len(trials := outcome.choice.trials) > 1:
                found.append(tables.of_trials(name, trials))
        return found

    def parts(self) -> Table:
        recording, split = self.case.source.recording, self.case.split

        def row(name: str, spans: Sequence[Span]) -> list[str]:
            ends = [
                show_time(stamp, recording.zone)
                if recording.timed
                else f"row {recording.part.stamps.searchsorted(stamp) + 1:,}"
                for stamp in (spans[0].start, spans[-1].end)
            ]
            return [name, *ends, f"{within(recording.part.stamps, spans).sum():,}"]

        parts = {"Training": split.train, "Validation": split.validation, "Test": split.test}
        rows = [row(*part) for part in (parts | {"Fault": split.faulty}).items() if part[1]]
        return Table("The rows", ["Part", "From", "To", "Rows"], rows, words=3)

    def notes(self) -> list[str]:
        units = self.monitor().learned.origin.units
        notes = [
            f"The fault is injected: {tables.size(bias.size, units.get(bias.tag, ''))} is added "
            f"to '{bias.tag}'."
            for bias in self.case.source.biases
        ]
        recording = self.case.source.recording
        tested = within(recording.part.stamps, self.case.split.test).sum() * recording.step
        if recording.timed and tested < MONTH / 4:
            notes.append(
                f"The test rows cover only {describe_duration(tested)}, "
                f"so each false event counts as {amount(MONTH / tested)} a month."
            )
        if not any(each.marks.acc_nor >= QUIET for each in self.outcomes.values()):
            notes.append(
                "Every method alarms on over 2% of the healthy test rows. They may not be healthy, "
                "or the training rows may lack their operating conditions."
            )
        for name, each in self.outcomes.items():
            if len(each.choice.trials) > 1:
                chosen = ", ".join(f"{key}={value}" for key, value in each.choice.candidate.items())
                notes.append(f"{name}: {chosen} is the best of {len(each.choice.trials)} fits.")
            for state in ("no_data", "unfamiliar"):
                if (part := getattr(each.marks, state)) > 0.05:
                    notes.append(f"{name}: {share(part, 1)} of the test rows are {state}.")
        return notes + [f"{name} could not be fitted. {why}" for name, why in self.failures.items()]

    def _rows(self) -> list[dict[str, Any]]:
        timed = self.case.source.recording.timed
        rows = []
        for name, each in self.outcomes.items():
            marks = asdict(each.marks) | {"smallest_fault": each.smallest.get(BIAS)}
            if not timed:
                marks |= {"false_events_per_month": None, "delay_seconds": None}
            trials = [{**c, "validation_rmse": _finite(error)} for c, error in each.choice.trials]
            search = {"chosen": dict(each.choice.candidate), "trials": trials}
            rows.append({"method": name, **{k: _finite(v) for k, v in marks.items()}, **search})
        return rows


def _finite(value: float | None) -> float | None:
    return value if value is not None and isfinite(value) else None
