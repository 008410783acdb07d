"""How large a rerun is, and the simulated history that it runs on."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import Any

from forewarn.arrays import DAY, MINUTE, SECOND, Floats, Stamps
from forewarn.data.recording import Recording
from forewarn.data.spans import Span, within
from forewarn.errors import DataError
from forewarn.models.registry import model_class
from forewarn.monitor.presets import PRESETS
from forewarn.simulation.plants import PLANTS, Fault, simulate
from forewarn.study.case import Case, Ladder, Source
from forewarn.study.metrics import bias_ladder
from forewarn.study.outcome import Outcome, study
from forewarn.study.search import Entry, Grid, Workers
from forewarn.study.split import Split

PERCENTS = (0.5, 1, 1.5, 2, 3, 4, 5, 7, 10, 15, 20, 30, 40, 50, 70, 90, 100)
"""The sizes at which a plant's faults are tried, as far as its equations reach."""
MOST_SAMPLED = 70_000


@dataclass(frozen=True)
class Size:
    """Every size has the papers' length of history. A smaller one records it less often."""

    name: str
    heater_step: int
    turbine_step: int
    restarts: int
    """The heater paper takes the best of 20."""
    repeats: int
    depth_repeats: int
    """The turbine paper takes the mean of six."""
    grid: Grid = field(default_factory=dict)
    """Of SDSAE-BP's settings."""
    epochs: int | None = None
    """Replaces every network's own, for a trial run."""

    def entry(self, method: str, seeds: Sequence[int], **fixed: Any) -> Entry:
        defaults = model_class(PRESETS[method].model).defaults
        brief = {key: self.epochs for key in defaults if self.epochs and key.endswith("epochs")}
        return Entry(method, brief | fixed, seeds=seeds)


SIZES = {
    "quick": Size(
        "quick", MINUTE, 10 * SECOND, 3, 1, 3, {"corruption": (0.05, 0.1, 0.2), "hidden": (7, 14)}
    ),
    "paper": Size(
        "paper",
        SECOND,
        SECOND,
        20,
        6,
        6,
        {
            "corruption": (0.05, 0.1, 0.2),
            "second_hidden": (3, 4, 5),
            "hidden": (7, 14),
            "sparsity_weight": (1.0, 4.0),
        },
    ),
}


@dataclass(frozen=True)
class Scenario:
    """A plant that runs healthy through three parts, and has a fault throughout the fourth."""

    plant: str
    seconds: tuple[int, int, int, int]
    """The length of the training, validation, test and faulty parts."""
    step: int
    fault: str
    size: float
    seed: int

    @property
    def target(self) -> str:
        return PLANTS[self.plant].target

    @property
    def recording(self) -> Recording:
        return _whole(self)

    @property
    def split(self) -> Split:
        start, parts = self.recording.start, []
        for seconds in self.seconds:
            parts.append([Span(start, start + seconds * SECOND - 1)] if seconds else [])
            start += seconds * SECOND
        return Split(*parts)

    def sample(self, spans: Sequence[Span]) -> tuple[Stamps, dict[str, Floats]]:
        """Evenly spread rows within `spans`, by tag."""
        recording = self.recording
        rows = within(recording.part.stamps, spans).nonzero()[0]
        rows = rows[:: -(-len(rows) // MOST_SAMPLED)]
        frame = recording.frame[rows]
        return recording.part.stamps[rows], {tag: frame[tag].to_numpy() for tag in recording.tags}

    def faulty_part(self, fault: str, size: float) -> Recording:
        """The last part's rows, with another fault in place of the scenario's own."""
        return _faulty_part(self, fault, size)

    def run(
        self, entries: Sequence[Entry], faults: Sequence[str], workers: Workers
    ) -> list[Outcome]:
        """Each entry's outcome, with its smallest size of these `faults` and of a target bias."""
        split, source = self.split, Source(partial(_whole, self))
        ladders = [
            Ladder(
                fault,
                {
                    percent: [Source(partial(self.faulty_part, fault, percent / 100))]
                    for percent in PERCENTS
                    if percent / 100 <= PLANTS[self.plant].faults[fault].largest
                },
                split.faulty,
            )
            for fault in faults
        ]
        spread = float(self.sample(split.train)[1][self.target].std())
        ladders.append(bias_ladder(source, self.target, split.test, spread))
        outcomes = []
        for found in study(Case(source, split, {"target": self.target}, ladders), entries, workers):
            if isinstance(found, DataError):
                raise found
            outcomes.append(found)
        return outcomes


def _simulated(scenario: Scenario, fault: str, size: float) -> Recording:
    return simulate(
        scenario.plant,
        days=sum(scenario.seconds) * SECOND / DAY,
        step=scenario.step,
        faults=[Fault(fault, size, onset=sum(scenario.seconds[:3]) * SECOND)],
        seed=scenario.seed,
    ).recording


@lru_cache(maxsize=1)
def _whole(scenario: Scenario) -> Recording:
    return _simulated(scenario, scenario.fault, scenario.size)


@lru_cache(maxsize=len(PERCENTS) * 2)
def _faulty_part(scenario: Scenario, fault: str, size: float) -> Recording:
    whole = _simulated(scenario, fault, size)
    return Recording.from_frame(
        whole.frame.filter(within(whole.part.stamps, scenario.split.faulty))
    )
