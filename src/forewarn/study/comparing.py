"""Sets up a comparison of methods on a user's data, and runs it."""

from collections.abc import Iterable, Mapping, Sequence
from math import inf, isfinite, isnan
from numbers import Real
from typing import Any

import numpy as np

from forewarn.api.monitor import as_asset
from forewarn.arrays import Flags, Floats
from forewarn.data.options import ReadOptions
from forewarn.data.reading import as_recording
from forewarn.data.recording import Recording
from forewarn.data.spans import Spans, parse_spans, within
from forewarn.errors import DataError, OptionError, suggest
from forewarn.monitor.request import FALSE_EVENTS_PER_MONTH, names
from forewarn.study.case import ALWAYS, Bias, Case, Source
from forewarn.study.comparison import Comparison
from forewarn.study.metrics import BIAS, QUIET, bias_ladder
from forewarn.study.outcome import Outcome, study
from forewarn.study.search import Grid, Workers, entries
from forewarn.study.split import SHARES, Split

METHODS = ("auto", "sdsae-bp", "cae-hig", "elm", "bp", "pca-spe")
INJECTED_SHARE = 0.2
"""Of the healthy rows, the last that are given an injected fault."""


def compare(
    data: object,
    target: str | Iterable[str] | None = None,
    *,
    methods: str | Iterable[str] = METHODS,
    healthy: Spans = None,
    exclude: Spans = None,
    faulty: Spans = None,
    label: str | None = None,
    inject: float | Mapping[str, float] | None = None,
    tags: str | Iterable[str] | None = None,
    asset: Any = None,
    split: Sequence[float] = SHARES,
    settings: Mapping[str, Any] | None = None,
    grid: Grid | None = None,
    restarts: int = 1,
    seed: int = 0,
    false_events_per_month: float = FALSE_EVENTS_PER_MONTH,
    workers: int | None = 1,
    scheduler: str | None = None,
    **reading: Any,
) -> "Comparison":
    """Fit each method on the earliest healthy rows, and test it on later ones and on the fault.

    The fault is the spans `faulty`, the rows where the tag `label` is not 0, or a constant that
    `inject` adds to the target or to the tags it names. `settings` fixes stages and settings, and
    `grid` lists values of them to try; the least validation RMSE wins, over `restarts` seeds.
    """
    if sum(given is not None for given in (faulty, label, inject)) > 1:
        raise OptionError("Give one of faulty spans, a label column and an injected fault.")
    if not names(methods):
        raise OptionError("Name at least one method to compare.")
    contestants = entries(names(methods), settings or {}, grid or {}, seed, restarts)
    asset = as_asset(asset)
    options = ReadOptions.from_mapping(reading).over(asset.read if asset else None)
    recording = as_recording(data, options)
    label = label and _tag(recording, label)
    targets = [_tag(recording, tag) for tag in names(target) or (asset.targets if asset else ())]
    offered = names(tags) or (asset.tags if asset else recording.tags)
    used = [tag for tag in (_tag(recording, each) for each in offered) if tag != label]
    if label in targets:
        raise OptionError(f"'{label}' is the label, so it cannot be a target too.")

    time = recording.part.stamps
    good, bad = _known_rows(recording, healthy, exclude, faulty, label)
    sizes = _injected(recording, inject, targets, [*used, *targets])
    if sizes:
        bad = good & (np.cumsum(good) > (1 - INJECTED_SHARE) * good.sum())
    parts = Split.in_time_order(time, good & ~bad, bad, split)
    source = Source(recording, [Bias(tag, size, parts.faulty) for tag, size in sizes.items()])
    ladders = []
    if len(targets) == 1:
        readings = _column(recording, targets[0])[good]
        spread = float(np.nanstd(readings)) if np.isfinite(readings).any() else 1.0
        ladders = [bias_ladder(source, targets[0], parts.test, spread)]
    shared = {"target": names(target), "tags": used, "asset": asset, **reading}
    case = Case(source, parts, shared | {"false_events_per_month": false_events_per_month}, ladders)

    found = study(case, contestants, Workers(scheduler, workers))
    named = {entry.method: each for entry, each in zip(contestants, found, strict=True)}
    done = {name: each for name, each in named.items() if isinstance(each, Outcome)}
    failed = {name: each for name, each in named.items() if isinstance(each, DataError)}
    if not done:
        raise next(iter(failed.values()))
    ranked = dict(sorted(done.items(), key=lambda item: _standing(item[1])))
    return Comparison(case, ranked, {name: str(error) for name, error in failed.items()})


def _standing(outcome: Outcome) -> tuple[float, ...]:
    """Accuracy ranks, or keeping quiet where there is no fault; then smallest fault and RMSE."""
    marks = outcome.marks
    first = not marks.acc_nor >= QUIET if isnan(marks.acc_abn) else -round(marks.accuracy, 3)
    keys = first, outcome.smallest.get(BIAS, inf), marks.validation_rmse
    return tuple(inf if isnan(key) else key for key in keys)


def _known_rows(
    recording: Recording, healthy: Spans, exclude: Spans, faulty: Spans, label: str | None
) -> tuple[Flags, Flags]:
    """Which rows are known to be healthy, and which to be faulty."""
    time, zone = recording.part.stamps, recording.zone
    good = within(time, parse_spans(healthy, zone) or ALWAYS)
    bad = within(time, parse_spans(faulty, zone))
    if label:
        marks = _column(recording, label)
        good, bad = good & (marks == 0), ~np.isnan(marks) & (marks != 0)
    elif healthy is None and bad.any():
        # What follows a fault is not known to be healthy.
        good[bad.argmax() :] = False
    kept = ~within(time, parse_spans(exclude, zone))
    if (label or faulty is not None) and not (bad & kept).any():
        where = f"'{label}' is 0 or empty on every row" if label else "no row is in the faulty span"
        raise DataError(f"There is no fault to find: {where}. Check it, or inject a fault.")
    return good & kept & ~bad, bad & kept


def _injected(
    recording: Recording, inject: Any, targets: Sequence[str], used: Sequence[str]
) -> dict[str, float]:
    if inject is None:
        return {}
    if not isinstance(inject, Mapping):
        if len(targets) != 1:
            raise OptionError("Name the tag that is to get the injected fault, as TAG=SIZE.")
        inject = {targets[0]: inject}
    sizes = {_tag(recording, tag): size for tag, size in inject.items()}
    for tag, size in sizes.items():
        if not isinstance(size, Real) or not isfinite(size) or not size:
            raise OptionError(f"The fault in '{tag}' must be a number other than 0, not {size!r}.")
        if tag not in used:
            raise OptionError(f"No method would see a fault in '{tag}'. Add it to the tags.")
    return sizes


def _tag(recording: Recording, name: str) -> str:
    if (tag := recording.tag_named(name)) not in recording.tags:
        raise OptionError(f"The data has no tag '{name}'. {suggest(name, recording.tags)}")
    return tag


def _column(recording: Recording, tag: str) -> Floats:
    column: Floats = next(recording.chunks([tag], recording.rows)).values[0]
    return column
