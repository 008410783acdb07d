"""Monitors and streams of format 1, whose detector is gone.

A monitor is fitted again from the healthy rows that it holds. A stream starts with a new memory,
and keeps its place in time and its open event.
"""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta

import numpy as np
import polars as pl

from forewarn.arrays import Memory, Saved
from forewarn.data.clock import EPOCH, time_series
from forewarn.data.options import ReadOptions
from forewarn.data.recording import Recording
from forewarn.data.rows import Rows
from forewarn.detection.events import SEVERITIES, Event
from forewarn.errors import DataError, ModelFileError, OptionError
from forewarn.models.registry import model_class
from forewarn.monitor.fitting import learn_from
from forewarn.monitor.healthy import HealthyRows
from forewarn.monitor.learned import Learned, Origin
from forewarn.monitor.methods import Method
from forewarn.monitor.request import Request, Trained
from forewarn.threads import one_blas_thread


def refitted(saved: Saved, fingerprint: str, source: str) -> Learned:
    """Today's monitor for the content of a format 1 file. `source` names it in messages."""
    old, request = Origin.restore(saved["origin"]), _request(saved)
    reads, examples = request.tags, Rows(**saved["examples"])
    if (asset := request.asset) and asset.running and asset.running.tag not in reads:
        reads = (*reads, asset.running.tag)
    lines = (pl.Series(tag, line) for tag, line in zip(reads, examples.values, strict=True))
    frame = pl.DataFrame([time_series(examples.time, old.zone), *lines])
    recording = Recording.from_frame(frame, units=old.units)
    recording.zone, recording.timed = old.zone, old.timed
    try:
        with one_blas_thread():
            # Suspect stretches were left out at the first fit, and what a refit added stands apart.
            new = learn_from(
                HealthyRows.of(recording), request, ReadOptions(**old.read_options), trusting=True
            )
    except (DataError, OptionError) as error:
        raise ModelFileError(
            f"{source} comes from an older forewarn, and cannot be fitted again from the rows that "
            f"it holds. Fit it from an export. The reason: {error}"
        ) from error
    notes = list(old.notes)
    if len(examples) < old.rows:
        notes.append(
            f"This monitor comes from an older forewarn, and held {len(examples):,} of its "
            f"{old.rows:,} healthy rows. For the best result, fit it again from the export."
        )
    origin = replace(
        new.origin,
        name=old.name,
        rows=old.rows,
        healthy=old.healthy,
        excluded=old.excluded,
        suspect=old.suspect,
        units=old.units,
        descriptions=old.descriptions,
        read_options=old.read_options,
        set_aside=old.set_aside | new.origin.set_aside,
        notes=notes,
        absorbed=old.absorbed,
        format_1={"fingerprint": fingerprint, "targets": saved["targets"], "reads": list(reads)},
    )
    return replace(new, origin=origin)


def _request(saved: Saved) -> Request:
    origin, method, asset = saved["origin"], Method(**saved["method"]), None
    tags, targets = tuple(saved["cleaner"]["tags"]), tuple(saved["targets"])
    if saved["asset"]:
        from forewarn.equipment.asset import Asset

        asset = Asset.restore(saved["asset"])
    trained = None
    if method.model != "auto":  # The other models are saved as they were, and slow to train.
        trained = Trained(model_class(method.model).restore(saved["model"]), tags, targets)
    return Request(
        origin["method"],
        method,
        targets=targets if asset or targets != tags else (),
        tags=tags,
        asset=asset,
        seed=origin["seed"],
        false_events_per_month=origin["false_events_per_month"],
        trained=trained,
    )


def open_events_in(memory: Memory, learned: Learned) -> list[Event]:
    """The open event in a format 1 scorer's memory, as `learned`, its refit, can carry it on."""
    episodes = memory["episodes"]
    is_open, start, _, _, grade = episodes["counters"][:5].tolist()
    if not is_open:
        return []
    scores, residuals, _, rows = episodes["targets"]
    targets = learned.origin.format_1["targets"]
    lead = int(np.where(np.isin(targets, learned.targets), scores, -1.0).argmax())
    event = Event(
        id=f"{EPOCH + timedelta(microseconds=start):%Y%m%dT%H%M%S}",
        start=start,
        end=None,
        tag=targets[lead],
        deviation=float(residuals[lead] / max(rows[lead], 1)),
        peak_score=float(episodes["totals"][0]),
        severity=SEVERITIES[grade],
        unit=learned.origin.units.get(targets[lead], ""),
    )
    return [event]


def places_before(learned: Learned) -> Sequence[int]:
    """Where each tag that a refitted monitor reads stood before. It may have set some aside."""
    return [learned.origin.format_1["reads"].index(tag) for tag in learned.cleaner.reads]
