"""Life after an event: a monitor accepts more healthy rows, or starts again from new ones."""

from dataclasses import replace

import numpy as np
import polars as pl

from forewarn.arrays import Stamps
from forewarn.data.clock import time_series
from forewarn.data.options import ReadOptions
from forewarn.data.recording import Recording
from forewarn.data.spans import Spans, merged, within
from forewarn.detection import settings
from forewarn.detection.states import ALARM
from forewarn.diagnosis.wording import amount
from forewarn.errors import DataError, OptionError
from forewarn.monitor.fitting import learn_from
from forewarn.monitor.healthy import HealthyRows
from forewarn.monitor.learned import Learned
from forewarn.monitor.request import Request
from forewarn.monitor.sampling import sample_rows
from forewarn.monitor.scoring import Scorer, require_same_clock, score_chunks


def extended(old: Learned, recording: Recording, healthy: Spans, exclude: Spans) -> Learned:
    """A monitor that has learned from the old one's healthy rows and from the accepted ones."""
    accepted, reads = _accepted(old, recording, healthy, exclude), old.cleaner.reads
    new, _ = sample_rows(accepted.raw(reads), len(reads))
    if not len(new):
        raise DataError(f"The accepted span holds no rows. {accepted.extent}.")
    time = new.time
    if not recording.timed:
        time = time - time[0] + old.examples.time[-1] + old.origin.interval
    kept = old.examples.where(~np.isin(old.examples.time, time))
    stamps = time_series(np.concatenate((kept.time, time)), old.origin.zone)
    values = np.concatenate((kept.values, new.values), axis=1)
    frame = pl.DataFrame([stamps, *map(pl.Series, reads, values)])
    both = Recording.from_frame(frame, units=old.origin.units)
    both.zone, both.timed = old.origin.zone, old.origin.timed
    # The accepted rows may well stand apart from the old ones: that is why they are added.
    first = old.origin.first_shifts or {tag: each.shift for tag, each in old.reach.items()}
    largest = {tag: settings.MOST_BLUNTED * shift for tag, shift in first.items()}
    learned = _learn_like(old, HealthyRows.of(both), largest)
    _require_quiet(learned, both, time, largest)
    origin = replace(
        learned.origin,
        first_shifts=first,
        healthy=merged([*old.origin.healthy, *accepted.cut(accepted.spans)]),
        excluded=merged([*old.origin.excluded, *accepted.cut(accepted.excluded)]),
        suspect=[span for span in old.origin.suspect if not within(time, [span]).any()],
    )
    return _compared(old, replace(learned, origin=origin), accepted)


def rebaselined(old: Learned, recording: Recording, healthy: Spans, exclude: Spans) -> Learned:
    """A monitor with the old one's tags and method that has learned from the new rows alone."""
    accepted = _accepted(old, recording, healthy, exclude)
    return _compared(old, _learn_like(old, accepted, None), accepted)


def _accepted(old: Learned, recording: Recording, healthy: Spans, exclude: Spans) -> HealthyRows:
    require_same_clock(old, recording.zone is not None, timed=recording.timed)
    if lacking := [tag for tag in old.cleaner.reads if tag not in recording.tags]:
        raise OptionError(
            f"The data lacks the monitor's tag '{lacking[0]}'. Export it, or fit a new monitor."
        )
    return HealthyRows.of(recording, healthy, exclude)


def _require_quiet(
    learned: Learned, both: Recording, accepted: Stamps, largest: dict[str, float]
) -> None:
    """Refuse if limits that were narrowed to keep the sensitivity alarm on healthy rows."""
    narrowed = [
        tag
        for tag, most in largest.items()
        if tag in learned.reach and learned.reach[tag].shift > 0.999 * most
    ]
    if not narrowed:
        return
    parts = [scored for scored, _ in score_chunks(Scorer(learned), both)]
    leading = np.concatenate([np.where(each.state == ALARM, each.leading, -1) for each in parts])
    is_new = np.isin(np.concatenate([each.time for each in parts]), accepted)
    for tag in narrowed:
        alarm = leading == learned.targets.index(tag)
        shares = [alarm[side].mean() for side in (is_new, ~is_new) if side.any()]
        if max(shares) > settings.MOST_IN_ALARM:
            size = amount(largest[tag], learned.origin.units.get(tag, ""))
            raise DataError(
                f"In these rows '{tag}' differs too much from the healthy ones for one monitor to "
                f"hold both: it would no longer find a shift of {size}. If the machine has changed "
                "for good, start again from the new rows with rebaseline (fit --rebaseline)."
            )


def _learn_like(old: Learned, healthy: HealthyRows, largest: dict[str, float] | None) -> Learned:
    """An extension gives the `largest` shifts that it must find, and trusts all its rows."""
    origin, trusting = old.origin, largest is not None
    request = Request(
        origin.method,
        old.method,
        targets=old.targets if old.asset or old.targets != old.tags else (),
        tags=old.tags,
        asset=old.asset,
        seed=origin.seed,
        false_events_per_month=origin.false_events_per_month,
        largest_shifts=largest or {},
    )
    return learn_from(healthy, request, ReadOptions(**origin.read_options), trusting=trusting)


def _compared(old: Learned, new: Learned, accepted: HealthyRows) -> Learned:
    """`new`, with how far its expected values on the accepted rows lie from the old ones."""
    means = []
    for learned in (old, new):
        scorer, total, count = Scorer(learned), 0.0, 0
        for rows in accepted.raw(learned.cleaner.reads):
            expected = scorer.step(rows)[0].expected
            total, count = total + np.nansum(expected, 1), count + np.isfinite(expected).sum(1)
        means.append(dict(zip(learned.targets, total / np.maximum(count, 1), strict=True)))
    before, after = means
    absorbed = {tag: float(after[tag] - before[tag]) for tag in after if tag in before}
    origin = replace(
        new.origin,
        name=old.origin.name,
        descriptions=old.origin.descriptions | new.origin.descriptions,
        set_aside=old.origin.set_aside | new.origin.set_aside,
        absorbed=absorbed,
    )
    return replace(new, origin=origin)
