"""Chooses each contestant's best candidate, and measures it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from math import nan

from forewarn.errors import DataError
from forewarn.study.case import Case
from forewarn.study.metrics import Marker, Marks, smallest_fault
from forewarn.study.pictures import Picture, Sketch
from forewarn.study.search import Choice, Entry, Workers, choose


@dataclass(frozen=True)
class Outcome:
    choice: Choice
    marks: Marks
    smallest: Mapping[str, float]
    """By the name of each of the case's ladders."""
    picture: Picture


def study(case: Case, entries: Sequence[Entry], workers: Workers) -> list[Outcome | DataError]:
    """Each entry's outcome, or why this data allows none."""
    choices = choose(case, entries, workers)
    chosen = [choice for choice in choices if isinstance(choice, Choice)]
    measured = iter(workers.map("Testing", partial(_measure, case), chosen))
    return [next(measured) if isinstance(choice, Choice) else choice for choice in choices]


def _measure(case: Case, choice: Choice) -> Outcome:
    learned = choice.learned
    marker = Marker(case.split, learned.origin.interval)
    sketch = Sketch(learned, case.split, case.source.recording.rows)
    for scored, updates in case.source.steps(learned):
        marker.add(scored, updates)
        sketch.add(scored)
    marks = marker.marks()
    # A method that alarms on most healthy rows would seem to find a fault of any size.
    tells = marks.acc_nor >= 0.5
    smallest = {each.name: smallest_fault(learned, each) if tells else nan for each in case.ladders}
    return Outcome(choice, marks, smallest, sketch.picture())
