"""Finds the targets that cannot be watched usefully, and the input that each probably lacks."""

from collections.abc import Iterator

import numpy as np

from forewarn.arrays import DAY, Floats
from forewarn.data.recording import Recording
from forewarn.data.rows import Rows
from forewarn.detection import settings
from forewarn.diagnosis.wording import amount
from forewarn.models.base import Training
from forewarn.monitor.learned import Learned
from forewarn.monitor.sampling import chunk_rows, few_runs

_TELLING = 0.5
"""The correlation from which a tag is named as the missing input."""


def blunt_targets(
    learned: Learned, training: Training, recording: Recording, *, named: bool
) -> Iterator[tuple[str, str]]:
    """Each such target, with a sentence. Among tags that nobody `named`, some are always mere
    conditions, such as the weather, so they count only if they are the most."""
    ranges, gauges = learned.conditions.high - learned.conditions.low, learned.diagnostics.gauges
    wide = [
        (at, tag, reach.shift)
        for at, (tag, line) in enumerate(zip(learned.targets, learned.target_lines, strict=True))
        if (reach := learned.reach.get(tag))
        and reach.shift > settings.BLUNT * ranges[line]
        and (gauges.guessed[at] or reach.shift > gauges.tolerable[at])
    ]
    if not wide or (not named and 2 * len(wide) <= len(learned.targets)):
        return
    sample = few_runs(training.sample)
    residuals = learned.model.step(learned.model.start(), sample).statistics
    spare = [tag for tag in recording.tags if tag not in {*learned.tags, *learned.origin.set_aside}]
    readings = _readings(recording, spare, sample)
    slow = learned.origin.timed and training.rows * training.step > 2 * DAY
    for at, tag, shift in wide:
        likeness = np.nan_to_num([_correlation(line, residuals[at]) for line in readings])
        if spare and likeness.max() > _TELLING:
            advice = f"It probably depends on {spare[likeness.argmax()]}: add that to the tags."
        elif slow:
            advice = (
                "An input is probably missing, such as the ambient or cooling-water temperature, "
                "or a load or set point: export it too."
            )
        else:
            advice = "Give a longer healthy span, or add the load or set point that it follows."
        size = amount(shift, learned.origin.units.get(tag, ""))
        told = f"{tag} cannot be watched usefully: the other tags explain so little of it"
        yield tag, f"{told} that a slow change must reach {size} to be found. {advice}"


def _readings(recording: Recording, tags: list[str], sample: Rows) -> Floats:
    """Of these tags, at the sample's stamps."""
    chunks = recording.chunks(tags, chunk_rows(len(tags))) if tags else ()
    parts = [rows.values[:, np.isin(rows.time, sample.time)] for rows in chunks]
    return np.hstack(parts) if parts else np.empty((0, len(sample)))


def _correlation(first: Floats, second: Floats) -> float:
    known = np.isfinite(first + second)
    if known.sum() < len(known) / 2 or not np.ptp(first[known]) * np.ptp(second[known]):
        return 0.0
    return float(abs(np.corrcoef(first[known], second[known])[0, 1]))
