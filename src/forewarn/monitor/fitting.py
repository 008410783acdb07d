"""Learns each stage in turn from the healthy rows."""

from dataclasses import replace

import numpy as np

from forewarn.data.options import ReadOptions
from forewarn.data.recording import Recording
from forewarn.data.rows import Rows
from forewarn.data.spans import Span, merged
from forewarn.errors import OptionError, suggest
from forewarn.monitor.blunt import blunt_targets
from forewarn.monitor.calibrating import calibrate
from forewarn.monitor.caveats import caveats
from forewarn.monitor.episodes import Diagnostics
from forewarn.monitor.healthy import FEWEST_ROWS, HealthyRows
from forewarn.monitor.learned import Learned, Origin
from forewarn.monitor.preparing import Prepared, prepare
from forewarn.monitor.request import Request
from forewarn.monitor.suspects import suspect_spans
from forewarn.threads import one_blas_thread

_CLEANING_ROUNDS = 3
_LEAST_KEPT = 0.75
"""The share of the complete healthy rows that is kept however many stretches look suspect."""
_LEAST_RUNNING = 0.4
"""With less left between them, run-ups and run-downs are how the machine works."""


def learn(recording: Recording, request: Request, options: ReadOptions) -> Learned:
    request = replace(
        request,
        targets=tuple(map(recording.tag_named, request.targets)),
        tags=tuple(map(recording.tag_named, request.tags)),
    )
    with one_blas_thread():
        return learn_from(
            HealthyRows.of(recording, request.healthy, request.exclude), request, options
        )


def learn_from(
    healthy: HealthyRows, request: Request, options: ReadOptions, *, trusting: bool = False
) -> Learned:
    """Unless `trusting`, stretches that do not look healthy are left out."""
    recording, asset = healthy.recording, request.asset
    tags = _candidates(recording, request)
    whole = prepared = prepare(healthy, request, tags)
    raw_rows, running = whole.raw_rows, healthy.without(whole.stops)
    if whole.stops and _leaves_enough(running, whole, whole.training.sample, _LEAST_RUNNING):
        whole = prepared = prepare(running, request, tags)
    else:
        running = healthy
    model = request.fit_model(prepared.training)
    suspect: list[Span] = []
    complete = model.misfits or whole.training.sample
    for _ in range(0 if trusting else _CLEANING_ROUNDS):
        found = suspect_spans(model.misfits, prepared.training.sample) if model.misfits else []
        trial = merged([*suspect, *found])
        rest = running.without(trial)
        if trial == suspect or not _leaves_enough(rest, whole, complete, _LEAST_KEPT):
            break
        suspect, prepared = trial, prepare(rest, request, tags)
        model = request.fit_model(prepared.training)

    cleaner, training = prepared.cleaner, prepared.training
    units = recording.units | dict(asset.units if asset else {})
    origin = Origin(
        name=asset.name if asset else recording.name,
        method=request.name,
        seed=int(request.seed),
        false_events_per_month=float(request.false_events_per_month),
        zone=recording.zone,
        timed=recording.timed,
        interval=training.step,
        rows=training.rows,
        healthy=healthy.cut(healthy.spans),
        excluded=healthy.cut(healthy.excluded),
        suspect=suspect,
        units={tag: unit for tag, unit in units.items() if tag in cleaner.tags},
        descriptions={t: text for t, text in recording.descriptions.items() if t in cleaner.tags},
        read_options={name: str(value) for name, value in options.given().items()},
        set_aside=prepared.set_aside,
        notes=[],
    )
    origin.notes.extend(caveats(origin, request.method, 1 - whole.training.rows / raw_rows))
    diagnostics = Diagnostics.fit(training, asset, units=origin.units, timed=origin.timed)
    detector = calibrate(model, training, cleaner, diagnostics.gauges, request)
    targets = tuple(diagnostics.targets)
    shifts = np.array([detector.rule.reach(at).shift for at in range(len(model.statistics))])
    shifts = shifts[: len(targets)] if model.statistics[0].two_sided else np.zeros(len(targets))
    ranges = (detector.conditions.high - detector.conditions.low)[list(training.targets)]
    diagnostics = diagnostics.beside(shifts, ranges, detector.rule.on_delay // training.step)
    stages = cleaner, detector.dead_sensors, model, *detector[1:], diagnostics
    learned = Learned(origin, request.method, targets, *stages, prepared.raw)
    origin.blunt.update(blunt_targets(learned, training, recording, named=bool(request.watched)))
    return learned


def _leaves_enough(part: HealthyRows, whole: Prepared, counted: Rows, least: float) -> bool:
    rows = part.share_of(whole.training.sample.time) * whole.training.rows
    return part.share_of(counted.time) >= least and rows >= 1.2 * FEWEST_ROWS


def _candidates(recording: Recording, request: Request) -> tuple[str, ...]:
    """The tags to learn from, sorted so that the order of columns cannot matter."""
    asset = request.asset
    if asset:
        asset.check(recording)
    chosen = request.tags or (asset.tags if asset and asset.inputs else recording.tags)
    tags = tuple(sorted({*chosen, *request.watched}))
    for tag in tags:
        if tag not in recording.tags:
            raise OptionError(f"The data has no tag '{tag}'. {suggest(tag, recording.tags)}")
    return tags
