"""What a rerun of one paper yields, and the parts that both papers' findings share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean, median_high

import numpy as np

from forewarn.arrays import Floats
from forewarn.diagnosis.wording import amount
from forewarn.report.figures import Json
from forewarn.study import tables
from forewarn.study.metrics import BIAS, CAUGHT, QUIET
from forewarn.study.outcome import Outcome
from forewarn.study.pictures import Picture
from forewarn.study.tables import Table, fraction

HOLDS, FAILS, CLOSE = "holds", "does not hold", "too close to tell"
LEAST_MARGIN = 0.002

Runs = Sequence[Outcome]
"""One contestant's repeats. Their accuracies are averaged."""


@dataclass(frozen=True)
class Claim:
    text: str
    verdict: str
    evidence: str


@dataclass(frozen=True)
class Findings:
    title: str
    setting: str
    """The data and the fault, in a few sentences."""
    claims: Sequence[Claim]
    tables: Sequence[Table]
    pictures: Mapping[str, Picture]
    figures: Mapping[str, Json]

    @property
    def verdicts(self) -> Table:
        rows = [[claim.text, claim.verdict, claim.evidence] for claim in self.claims]
        return Table("Claims", ["The paper's claim", "Here", "Evidence"], rows, words=3)


def mean(runs: Runs, mark: str) -> float:
    return fmean(getattr(run.marks, mark) for run in runs)


def threshold(runs: Runs) -> float:
    return fmean(run.picture.limit for run in runs)


def smallest(runs: Runs, fault: str) -> str:
    """The median run's smallest fault."""
    size = median_high(run.smallest[fault] for run in runs)
    return tables.size(size, "K" if fault == BIAS else "%").replace(" %", "%")


def beside(ours: float, theirs: float | None, digits: int = 4) -> str:
    """Our figure, and the paper's in brackets."""
    return f"{ours:.{digits}f}" + ("" if theirs is None else f" ({theirs:.{digits}f})")


def plain_claim(text: str, holds: object, evidence: str) -> Claim:
    return Claim(text, HOLDS if holds else FAILS, evidence)


def accuracy_claims(method: str, runs: Runs, fault: str) -> list[Claim]:
    nor, abn = mean(runs, "acc_nor"), mean(runs, "acc_abn")
    found = f"Acc_abn {fraction(abn)}; smallest {fault} at {CAUGHT}: {smallest(runs, fault)}"
    return [
        plain_claim(f"{method} passes healthy rows", nor >= QUIET, f"Acc_nor {fraction(nor)}"),
        plain_claim(f"{method} flags every faulty row", abn >= CAUGHT, found),
    ]


def lead_claim(text: str, leader: str, field: Mapping[str, Runs], noise: float = 0) -> Claim:
    """Whether `leader` has the field's best mean of Acc_nor and Acc_abn, by more than `noise`."""
    scores = {name: mean(runs, "accuracy") for name, runs in field.items()}
    ours = scores.pop(leader)
    rival = max(scores, key=lambda name: scores[name])
    evidence = f"mean accuracy {ours:.3f} for {leader}, {scores[rival]:.3f} for {rival}"
    return Claim(text, judge(ours - scores[rival], noise), evidence)


def judge(margin: float, noise: float) -> str:
    if abs(margin) <= max(noise, LEAST_MARGIN):
        return CLOSE
    return HOLDS if margin > 0 else FAILS


def sensitivity(field: Mapping[str, Runs]) -> Table:
    """What a plant asks of each method, beyond the papers' two accuracies."""
    faults = list(next(iter(field.values()))[0].smallest)
    header = ["Method", "Acc_nor", "Acc_abn", "Test RMSE, K", "False events a month"]
    header += ["First alarm after", *(f"Smallest {fault}" for fault in faults)]
    rows = [
        [
            name,
            fraction(mean(runs, "acc_nor")),
            fraction(mean(runs, "acc_abn")),
            tables.error(mean(runs, "test_rmse")),
            amount(mean(runs, "false_events_per_month")),
            tables.delay(median_high(run.marks.delay_seconds for run in runs)),
            *(smallest(runs, fault) for fault in faults),
        ]
        for name, runs in field.items()
    ]
    note = (
        f"A smallest fault puts {CAUGHT:.1%} of its rows in alarm, not counting their first tenth. "
        "A target bias must do so with either sign. Not found: at none of the sizes tried."
    )
    return Table("Smallest faults, false events and delays", header, rows, note)


def matrix(title: str, tags: Sequence[str], values: Floats, note: str = "") -> Table:
    numbers = [str(number) for number in range(1, len(tags) + 1)]
    rows = [
        [f"{number} {tag}", *(f"{value:.2f}" for value in line)]
        for number, tag, line in zip(numbers, tags, np.asarray(values), strict=True)
    ]
    return Table(title, ["Tag", *numbers], rows, note, heat=True)
