"""The papers' model selection: a full grid and restarts, judged by RMSE on the validation rows."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import islice, product
from math import inf, isnan, prod
from numbers import Integral
from typing import Any, NamedTuple, TypeVar

from forewarn.errors import DataError, OptionError, suggest
from forewarn.models.registry import model_class
from forewarn.monitor.learned import Learned
from forewarn.monitor.model_file import from_bytes
from forewarn.monitor.request import choose_method
from forewarn.monitor.storage import pack
from forewarn.parallel import map_jobs
from forewarn.progress import advance, listening
from forewarn.study.case import Case
from forewarn.study.metrics import rmse

STAGES = ("filter", "selection", "keep", "model", "rule")
MOST_FITS = 10_000

Grid = Mapping[str, Sequence[Any]]
"""Values to try, by the name of a stage or of a model's setting."""

_Job = TypeVar("_Job")
_Outcome = TypeVar("_Outcome")


@dataclass(frozen=True)
class Workers:
    """Where independent fits run: a Dask scheduler, or `count` local processes (None: all)."""

    scheduler: str | None = None
    count: int | None = 1

    def map(self, task: str, work: Callable[[_Job], _Outcome], jobs: Sequence[_Job]) -> list[Any]:
        outcomes = []
        advance(task, 0)
        quiet = partial(_quietly, work)
        for outcome in map_jobs(quiet, jobs, scheduler=self.scheduler, workers=self.count):
            outcomes.append(outcome)
            advance(task, len(outcomes) / len(jobs))
        return outcomes


@dataclass(frozen=True)
class Entry:
    """One contestant: a method, what is fixed about it, and what is searched."""

    method: str
    fixed: Mapping[str, Any] = field(default_factory=dict)
    """Stages and settings, by name."""
    grid: Grid = field(default_factory=dict)
    seeds: Sequence[int] = (0,)

    def candidates(self) -> list[dict[str, Any]]:
        """The grid's points, each with every seed."""
        names = [*self.grid, "seed"]
        points = product(*self.grid.values(), self.seeds)
        return [dict(zip(names, point, strict=True)) for point in points]

    def keywords(self, candidate: Mapping[str, Any]) -> dict[str, Any]:
        """One candidate as keywords of `forewarn.fit`."""
        settings = {**self.fixed, **candidate}
        own = {name: settings.pop(name) for name in (*STAGES, "seed") if name in settings}
        return {"method": self.method, "settings": settings, **own}


@dataclass(frozen=True)
class Choice:
    """The best of an entry's candidates."""

    packed: bytes
    """Its monitor, as in a saved file."""
    trials: Sequence[tuple[Mapping[str, Any], float]]
    """Every candidate, with its validation RMSE, best first."""

    @property
    def candidate(self) -> Mapping[str, Any]:
        return self.trials[0][0]

    @property
    def learned(self) -> Learned:
        return from_bytes(self.packed, "The fitted monitor")


def entries(
    methods: Iterable[str], fixed: Mapping[str, Any], grid: Grid, seed: int = 0, restarts: int = 1
) -> list[Entry]:
    """An entry for each method, with those of the stages and settings that its model has."""
    for name, count, least in (("seed", seed, 0), ("restarts", restarts, 1)):
        if not isinstance(count, Integral) or count < least:
            raise OptionError(f"{name} must be a whole number from {least} up, not {count!r}.")
    for name, values in grid.items():
        if isinstance(values, str) or not isinstance(values, Sequence) or not values:
            raise OptionError(f"The grid needs a list of values for {name}, such as [4, 7].")
    found, known = [], set(STAGES)
    for method in methods:
        model = choose_method(method, None, **{name: fixed.get(name) for name in STAGES}).model
        known |= (has := {*STAGES, *model_class(model).defaults})
        own, searched = ({k: v for k, v in each.items() if k in has} for each in (fixed, grid))
        found.append(Entry(method, own, searched, range(seed, seed + restarts)))
    for name in {*fixed, *grid} - known:
        raise OptionError(f"None of the methods has '{name}'. {suggest(name, sorted(known))}")
    fits = sum(restarts * prod(map(len, entry.grid.values())) for entry in found)
    if fits > MOST_FITS:
        raise OptionError(
            f"That is {fits:,} fits, and the limit is {MOST_FITS:,}. "
            "Use a smaller grid, or fewer restarts or methods."
        )
    return found


def choose(case: Case, contestants: Sequence[Entry], workers: Workers) -> list[Choice | DataError]:
    """Each entry's best candidate, or why it has none on this data."""
    jobs = [entry.keywords(each) for entry in contestants for each in entry.candidates()]
    fitted = iter(workers.map("Fitting", partial(_fit, case), jobs))
    choices: list[Choice | DataError] = []
    for entry in contestants:
        candidates = entry.candidates()
        tried = list(zip(candidates, islice(fitted, len(candidates)), strict=True))
        done = [(each, got) for each, got in tried if isinstance(got, _Fit)]
        if done:
            done.sort(key=lambda trial: inf if isnan(trial[1].rmse) else trial[1].rmse)
            choices.append(Choice(done[0][1].packed, [(each, got.rmse) for each, got in done]))
        else:
            choices.append(tried[0][1])
    return choices


class _Fit(NamedTuple):
    packed: bytes
    rmse: float


def _fit(case: Case, keywords: Mapping[str, Any]) -> _Fit | DataError:
    try:
        learned = case.learn(keywords)
    except DataError as error:
        return error
    spans = case.split.validation
    return _Fit(pack(learned.saved()), rmse(case.source.scored(learned, spans), spans))


def _quietly(work: Callable[[_Job], _Outcome], job: _Job) -> _Outcome:
    with listening(None):
        return work(job)
