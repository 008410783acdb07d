"""From healthy rows to what a model trains on: which tags, how cleaned, predicted from what."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from forewarn import progress
from forewarn.arrays import Flags, Floats, thinned
from forewarn.data.clock import usual_step
from forewarn.data.rows import Rows
from forewarn.data.spans import Span
from forewarn.detection.operating_state import stop_spans
from forewarn.errors import DataError
from forewarn.models.base import Training
from forewarn.monitor.cleaning import Cleaner, Screen, breaks_rule, running_rule, with_running_tag
from forewarn.monitor.healthy import HealthyRows, usable_rows
from forewarn.monitor.request import Request
from forewarn.monitor.sampling import sample_rows
from forewarn.monitor.triage import set_aside
from forewarn.signals.filters import Filter
from forewarn.signals.selection import select
from forewarn.threads import ahead

_LIVE = " with live readings of a running machine"


@dataclass(frozen=True)
class Prepared:
    cleaner: Cleaner
    training: Training
    set_aside: dict[str, str]
    raw: Rows
    """A sample of the healthy rows as read, in the order of `cleaner.reads`."""
    raw_rows: int
    stops: list[Span]


def prepare(healthy: HealthyRows, request: Request, tags: tuple[str, ...]) -> Prepared:
    reads = with_running_tag(tags, request.asset)
    raw, raw_rows = sample_rows(healthy.raw(reads), len(reads))
    healthy.require(raw_rows, healthy.recording.step)
    interval = usual_step(raw.time)
    cleaner, unusable = _fit_cleaner(healthy, request, tags, raw, interval)
    raw = Rows(raw.time, raw.values[[reads.index(tag) for tag in cleaner.reads]])
    cleaned = cleaner.step(cleaner.start(), raw)
    sample = usable_rows(cleaned.rows)
    rows = len(sample) * raw_rows // len(raw)
    healthy.require(rows, interval, _LIVE)
    known = (~np.isnan(sample.values[len(cleaner.tags) :])).mean(axis=1)
    if (known < 0.25).any():
        raise DataError(
            f"The {cleaner.derived[known.argmin()]} cannot be computed on the healthy rows. "
            "Check the tags and units in the asset file."
        )

    def chunks() -> Iterator[Rows]:
        done = 0
        for chunk in ahead(healthy.cleaned(cleaner)) if len(raw) < raw_rows else [sample]:
            yield chunk
            done += len(chunk)
            progress.advance("Learning", min(done / rows, 1.0))

    targets = [tag for tag in request.watched or cleaner.tags if tag in cleaner.tags]
    lines = tuple(cleaner.tags.index(tag) for tag in targets)
    mean, scale = _mean_and_scale(thinned(sample.values))
    training = Training(
        tags=cleaner.tags + cleaner.derived,
        targets=lines,
        inputs=np.array([_inputs(cleaner, sample.values, line, request) for line in lines]),
        derived=np.arange(len(mean)) >= len(cleaner.tags),
        explained=np.isin(targets, [each.predicts or "" for each in cleaner.quantities]),
        mean=mean,
        scale=scale,
        rows=rows,
        step=interval,
        chunks=chunks,
        sample=sample,
        seed=int(request.seed),
    )
    return Prepared(cleaner, training, unusable, raw, raw_rows, stop_spans(raw, cleaned.operating))


def _fit_cleaner(
    healthy: HealthyRows, request: Request, tags: tuple[str, ...], raw: Rows, interval: int
) -> tuple[Cleaner, dict[str, str]]:
    asset = request.asset
    reads = with_running_tag(tags, asset)
    if rule := running_rule(reads, asset):
        holding = int((~breaks_rule(raw.values, rule)).sum())
        healthy.require(holding, interval, " on which the running rule holds")

    def screened(chosen: tuple[str, ...]) -> tuple[Screen, Floats]:
        needed = with_running_tag(chosen, asset)
        rows = Rows(raw.time, raw.values[[reads.index(tag) for tag in needed]])
        screen = Screen.fit(rows, interval, running_rule(needed, asset))
        live = screen.step(screen.start(), rows)[0][: len(chosen)]
        live = usable_rows(Rows(raw.time, live)).values
        healthy.require(live.shape[1], interval, _LIVE)
        return screen, live

    screen, live = screened(tags)
    unusable = set_aside(tags, live, request.watched)
    _require_usable(tags, unusable, request)
    used = tuple(tag for tag in tags if tag not in unusable)
    if unusable:
        screen, live = screened(used)
    quantities = asset.model_inputs if asset and request.uses_physics else ()
    derived = tuple(each.name for each in quantities if set(each.sources) <= set(used))
    noise_filter = Filter.fit(request.method.filter, live, interval)
    return Cleaner(used, derived, asset, screen, noise_filter), unusable


def _require_usable(tags: tuple[str, ...], unusable: dict[str, str], request: Request) -> None:
    lost = [tag for tag in request.watched if tag in unusable]
    if lost and (request.targets or len(lost) == len(request.watched)):
        raise DataError(
            f"The target '{lost[0]}' is {unusable[lost[0]]}, so nothing can be learned of it. "
            "Choose another target or another healthy span."
        )
    if len(tags) - len(unusable) < 2:
        reasons = "".join(f" '{tag}' is {reason}." for tag, reason in list(unusable.items())[:5])
        raise DataError(
            "At least two tags that vary are needed, since each is predicted from the others."
            f"{reasons} Export more of the machine's tags."
        )


def _mean_and_scale(sample: Floats) -> tuple[Floats, Floats]:
    """Of each tag, with wild readings such as 9999 pulled in so that they cannot set the scale."""
    low, high = np.nanquantile(sample, [0.1, 0.9], axis=1, keepdims=True)
    reach = np.where(high > low, 10 * (high - low), np.inf)
    tamed = np.clip(sample, low - reach, high + reach)
    scale = np.nanstd(tamed, axis=1)
    return np.nanmean(tamed, axis=1), np.where(scale > 0, scale, 1.0)


def _inputs(cleaner: Cleaner, sample: Floats, target: int, request: Request) -> Flags:
    method, measured = request.method, len(cleaner.tags)
    candidates = np.arange(measured) != target
    if request.asset and request.uses_physics:
        # Tags that a fault moves would follow it, and hide it from the residual.
        drivers = candidates & ~np.isin(cleaner.tags, request.asset.responses)
        if cleaner.tags[target] in request.asset.responses and drivers.sum() >= 2:
            candidates = drivers
    chosen = select(method.selection, sample[:measured], target, candidates, method.keep)
    derived = [
        each.predicts == cleaner.tags[target]
        or all(chosen[cleaner.tags.index(tag)] for tag in each.sources)
        for each in cleaner.quantities
    ]
    return np.concatenate((chosen, derived)).astype(bool)
