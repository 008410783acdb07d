"""Learns each stage in turn from the healthy rows."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from forewarn import progress
from forewarn.alarms.base import Calibration
from forewarn.arrays import Flags, Floats
from forewarn.data.clock import usual_step
from forewarn.data.options import ReadOptions
from forewarn.data.recording import Recording
from forewarn.data.rows import Rows
from forewarn.data.spans import EARLIEST, LATEST, Span, parse_spans
from forewarn.errors import DataError, OptionError, suggest
from forewarn.models.base import Training
from forewarn.models.registry import model_class
from forewarn.monitor.cleaning import Cleaner, stopped_by_rule, with_running_tag
from forewarn.monitor.episodes import Episodes
from forewarn.monitor.familiarity import Familiarity
from forewarn.monitor.healthy import HealthyRows
from forewarn.monitor.learned import Learned, Origin
from forewarn.monitor.methods import RULES
from forewarn.monitor.request import Request
from forewarn.monitor.sampling import sample_rows
from forewarn.monitor.screening import Screen
from forewarn.monitor.triage import set_aside
from forewarn.signals.filters import Filter
from forewarn.signals.selection import select


def learn(recording: Recording, request: Request, options: ReadOptions) -> Learned:
    spans = parse_spans(request.healthy, recording.zone) or [Span(EARLIEST, LATEST)]
    healthy = HealthyRows(recording, spans, parse_spans(request.exclude, recording.zone))
    named = request.targets or tuple(request.asset.targets if request.asset else ())
    cleaner, unusable = _fit_cleaner(healthy, request, _candidates(recording, request, named), named)
    targets = tuple(tag for tag in named or cleaner.tags if tag in cleaner.tags)
    training, sample = _training(healthy, cleaner, targets, request)

    method = request.method
    kind = model_class(method.model)
    model = kind.fit(training, {**kind.defaults, **method.settings})
    rule = RULES[method.rule].fit(
        Calibration(
            model.statistics,
            lambda: model.replay(training),
            training.rows,
            training.step,
            request.false_events_per_month,
        )
    )
    measured = len(cleaner.tags)
    familiarity = Familiarity.fit(sample.values[:measured], training.inputs.any(axis=0)[:measured])
    units = recording.units | dict(request.asset.units if request.asset else {})
    origin = Origin(
        name=request.asset.name if request.asset else recording.name,
        method=request.name,
        seed=int(request.seed),
        false_events_per_month=float(request.false_events_per_month),
        zone=recording.zone,
        timed=recording.timed,
        interval=training.step,
        rows=training.rows,
        healthy=_cut(spans, recording),
        excluded=_cut(list(healthy.excluded), recording),
        suspect=[],
        units={tag: unit for tag, unit in units.items() if tag in cleaner.tags},
        descriptions={t: text for t, text in recording.descriptions.items() if t in cleaner.tags},
        read_options={name: str(value) for name, value in options.given().items()},
        set_aside=unusable,
        notes=[],
    )
    episodes = Episodes.fit(training, sample, request.asset)
    return Learned(origin, method, targets, cleaner, familiarity, model, rule, episodes)


def _candidates(recording: Recording, request: Request, named: tuple[str, ...]) -> tuple[str, ...]:
    """The tags to learn from, sorted so that the order of columns cannot matter."""
    chosen = request.tags or (request.asset.tags if request.asset else recording.tags)
    tags = tuple(sorted({*chosen, *named}))
    if request.asset:
        request.asset.check(recording)
    for tag in tags:
        if tag not in recording.tags:
            raise OptionError(f"The data has no tag '{tag}'. {suggest(tag, recording.tags)}")
    return tags


def _fit_cleaner(
    healthy: HealthyRows, request: Request, tags: tuple[str, ...], named: tuple[str, ...]
) -> tuple[Cleaner, dict[str, str]]:
    asset = request.asset
    reads = with_running_tag(tags, asset)
    sample, rows = sample_rows(healthy.raw(reads), len(reads))
    healthy.require(rows, healthy.recording.step)
    interval = usual_step(sample.time)
    values, stopped = sample.values[: len(tags)], None
    if asset and asset.running:
        stopped = stopped_by_rule(asset, sample.values, reads)
        healthy.require(int((~stopped).sum()), interval, " on which the running rule holds")

    def screened(values: Floats) -> tuple[Screen, Floats]:
        screen = Screen.fit(values, interval, None if stopped is None else ~stopped)
        live, _ = screen.step(screen.start(), Rows(sample.time, values), stopped)
        live = live[:, ~np.isnan(live).all(axis=0)]
        healthy.require(live.shape[1], interval, " with live readings of a running machine")
        return screen, live

    screen, live = screened(values)
    unusable = set_aside(tags, live, named)
    _require_usable(tags, unusable, named, must_have_all=bool(request.targets))
    if unusable:
        screen, live = screened(values[[tag not in unusable for tag in tags]])
    used = tuple(tag for tag in tags if tag not in unusable)
    # Physics is part of the default model; the papers' methods take the tags as measured.
    quantities = asset.model_inputs if asset and request.method.model == "auto" else ()
    derived = tuple(each.name for each in quantities if set(each.sources) <= set(used))
    noise_filter = Filter.fit(request.method.filter, live, interval)
    return Cleaner(used, derived, asset, screen, noise_filter), unusable


def _require_usable(
    tags: tuple[str, ...], unusable: dict[str, str], named: tuple[str, ...], *, must_have_all: bool
) -> None:
    lost = [tag for tag in named if tag in unusable]
    if lost and (must_have_all or len(lost) == len(named)):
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


def _training(
    healthy: HealthyRows, cleaner: Cleaner, targets: tuple[str, ...], request: Request
) -> tuple[Training, Rows]:
    tags = cleaner.tags + cleaner.derived
    interval = cleaner.screen.interval
    sample, rows = sample_rows(healthy.cleaned(cleaner), len(tags))
    healthy.require(rows, interval, " with live readings of a running machine")
    known = ~np.isnan(sample.values[len(cleaner.tags) :])
    if not (known.mean(axis=1) > 0.9).all():
        raise DataError(
            f"The {cleaner.derived[known.mean(axis=1).argmin()]} cannot be computed on the healthy "
            "rows. Check the tags and units in the asset file."
        )

    def chunks() -> Iterator[Rows]:
        done = 0
        for chunk in healthy.cleaned(cleaner):
            yield chunk
            done += len(chunk)
            progress.advance("Reading healthy rows", done / rows)

    lines = tuple(tags.index(target) for target in targets)
    scale = np.nanstd(sample.values, axis=1)
    return Training(
        tags=tags,
        targets=lines,
        inputs=np.array([_inputs(cleaner, sample.values, line, request) for line in lines]),
        derived=np.arange(len(tags)) >= len(cleaner.tags),
        mean=np.nanmean(sample.values, axis=1),
        scale=np.where(scale > 0, scale, 1.0),
        rows=rows,
        step=interval,
        chunks=chunks,
        seed=int(request.seed),
    ), sample


def _inputs(cleaner: Cleaner, sample: Floats, target: int, request: Request) -> Flags:
    measured = len(cleaner.tags)
    others = np.arange(measured) != target
    chosen = select(request.method.selection, sample[:measured], target, others, request.method.keep)
    allowed = {tag for tag, kept in zip(cleaner.tags, chosen, strict=True) if kept}
    derived = [set(each.sources) <= allowed for each in cleaner.quantities]
    return np.array([*chosen, *derived], bool)


def _cut(spans: list[Span], recording: Recording) -> list[Span]:
    cut = [Span(max(start, recording.start), min(end, recording.end)) for start, end in spans]
    return sorted(span for span in cut if span.start <= span.end)
