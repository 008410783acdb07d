"""Brings the parts of a recording onto one time axis."""

from collections.abc import Iterator, Sequence

import numpy as np

from forewarn.arrays import DAY, HOUR, MINUTE, SECOND, Stamps
from forewarn.data import limits
from forewarn.data.alignment import LONGEST_GAP, Aligner
from forewarn.data.clock import usual_step
from forewarn.data.durations import describe_duration, parse_duration
from forewarn.data.findings import Findings
from forewarn.data.merging import all_stamps, all_tags, merge
from forewarn.data.options import ReadOptions, option_hint
from forewarn.data.part import Part
from forewarn.data.resampling import Resampler
from forewarn.data.rows import Rows
from forewarn.data.store import block_rows

SILENT_STEPS = 10
"""When every tag is silent for this many usual intervals, the source is down, not steady."""

_ROUND_STEPS = np.array(
    [count * 10**power for power in range(6) for count in (1, 2, 5)]
    + [250_000]
    + [count * unit for unit in (SECOND, MINUTE) for count in (1, 2, 3, 5, 10, 15, 20, 30)]
    + [count * HOUR for count in (1, 2, 3, 4, 6, 8, 12)]
    + [DAY]
)


def one_axis(parts: Sequence[Part], options: ReadOptions, findings: Findings) -> Part:
    """Join sorted parts: by stamp where they share tags or stamps, else by holding readings."""
    limits.check(len(all_tags(parts)), limits.TAGS, "tags")
    groups = [
        merge(_without_summaries(group, findings), findings) for group in _sharing_tags(parts)
    ]
    if _are_in_step(groups):
        return merge(groups, findings)
    return _aligned(groups, options, findings)


def resampled(part: Part, every: int, findings: Findings) -> Part:
    result = Part.of(part.tags, Resampler(len(part.tags), every).over(r for _, r in part.chunks()))
    findings.say(
        f"{len(part):,} rows are averaged into {len(result):,} of {describe_duration(every)}, "
        "each stamped at the end of its interval."
    )
    return result


def _sharing_tags(parts: Sequence[Part]) -> list[list[Part]]:
    """Group the parts that are periods of the same tags, keeping their order."""
    leader = list(range(len(parts)))

    def root(index: int) -> int:
        while leader[index] != index:
            index = leader[index]
        return index

    first_with: dict[str, int] = {}
    for index, part in enumerate(parts):
        for other in {first_with.setdefault(tag, index) for tag in part.columns}:
            low, high = sorted((root(index), root(other)))
            leader[high] = low
    groups: dict[int, list[Part]] = {}
    for index, part in enumerate(parts):
        groups.setdefault(root(index), []).append(part)
    return list(groups.values())


def _without_summaries(parts: list[Part], findings: Findings) -> list[Part]:
    """A sheet or file of daily means must not replace the readings that share its stamps."""
    steps = [usual_step(part.stamps) for part in parts]
    finest = min(filter(None, steps), default=0)
    fine = [part for part, step in zip(parts, steps, strict=True) if 0 < step < 2 * finest]
    if len(fine) in (0, len(parts)):
        return parts
    stamps, tags = all_stamps(fine), set.intersection(*(set(part.tags) for part in fine))
    kept = []
    for part, step in zip(parts, steps, strict=True):
        regular = len(part) > 2 and np.mean(np.diff(part.stamps) == step) > 0.5
        if step >= 2 * finest and regular and tags.issuperset(part.tags):
            covered = np.isin(part.stamps, stamps)
            findings.count("Rows of a coarser table, left out for finer ones", int(covered.sum()))
            kept += [] if covered.all() else [part.where(~covered)]
        else:
            kept.append(part)
    return kept


def _are_in_step(groups: Sequence[Part]) -> bool:
    """Whether each has every stamp between its first and last, so that none is silent by choice."""
    if all(np.array_equal(group.stamps, groups[0].stamps) for group in groups[1:]):
        return True
    stamps = all_stamps(groups)
    for group in groups:
        low, high = stamps.searchsorted(group.stamps[[0, -1]])
        if high - low + 1 > len(group) or len(group) < min(len(stamps), 10):
            return False
    return True


def _step_and_origin(groups: Sequence[Part], stamps: Stamps) -> tuple[int, int]:
    """The lattice that nearly all readings lie on, else a round step near the busiest tag's."""
    spacings = np.concatenate([np.diff(group.stamps[:20_000]) for group in groups])
    if not len(spacings):
        spacings = np.diff(stamps)
    most = max(map(len, groups))
    busy = [usual_step(group.stamps) for group in groups if len(group) > max(most // 4, 1)]
    busiest = min(busy, default=usual_step(stamps))
    sample = stamps[:: len(stamps) // 100_000 + 1]
    lengths, counts = np.unique(spacings, return_counts=True)
    # Stamps rounded to milliseconds lie on a lattice too, but one far finer than the readings.
    common = lengths[(counts >= counts.max() / 10) & (lengths >= busiest / 6)][:20]
    for step in common[::-1].tolist():
        phases, counts = np.unique(sample % step, return_counts=True)
        if counts.max() >= (0.9 if step == common[0] else 0.99) * len(sample):
            return step, int(phases[counts.argmax()])
    return int(_ROUND_STEPS[abs(np.log(_ROUND_STEPS / busiest)).argmin()]), 0


def _grid(stamps: Stamps, step: int, origin: int, silence: int, width: int) -> Stamps:
    """Lattice points from each reading until the source has been silent for too long."""
    cells = -((origin - stamps) // step)
    ends = np.minimum(cells + max(silence // step, 1), cells[-1])
    breaks = np.flatnonzero(cells[1:] > ends[:-1])
    firsts, lasts = cells[np.append(0, breaks + 1)], ends[np.append(breaks, -1)]
    lengths = lasts - firsts + 1
    most = min(limits.GRID_ROWS, limits.GRID_CELLS // width)
    remedy = f"Give a shorter {option_hint('longest_gap', '1h')}, or a longer --every."
    limits.check(int(lengths.sum()), most, "rows on the time grid", remedy)
    grid: Stamps = np.repeat(firsts - (lengths.cumsum() - lengths), lengths)
    grid += np.arange(len(grid))
    grid *= step
    grid += origin
    return grid


def _aligned(groups: Sequence[Part], options: ReadOptions, findings: Findings) -> Part:
    tags, stamps = all_tags(groups), all_stamps(groups)
    step, origin = _step_and_origin(groups, stamps)
    if options.every is not None:
        every = parse_duration(options.every)
        if every < step or (every > 1000 * step and every % 100 == 0):
            step, origin = every if every < step else every // 100, 0
    if options.longest_gap is None:
        longest_gap = max(LONGEST_GAP, step)
        quiet = int(np.quantile(np.diff(stamps[:100_000]), 0.9, method="lower"))
        silence = min(SILENT_STEPS * max(step, quiet), longest_gap)
    else:
        silence = longest_gap = parse_duration(options.longest_gap)
    grid = _grid(stamps, step, origin, silence, len(tags))
    findings.say(
        f"The tags have stamps of their own. They are put on a grid of {describe_duration(step)}, "
        "where each row has every tag's latest reading, "
        f"if at most {describe_duration(longest_gap)} old."
    )
    aligner = Aligner(len(tags), step, longest_gap)
    return Part.of(tags, _aligned_rows(aligner, groups, grid, findings))


def _aligned_rows(
    aligner: Aligner, groups: Sequence[Part], grid: Stamps, findings: Findings
) -> Iterator[Rows]:
    memory, size = aligner.start(), block_rows(4 * aligner.tags)
    done = [0] * len(groups)
    for start in range(0, len(grid), size):
        time = grid[start : start + size]
        numbers, stamps, values, first_tag = [], [], [], 0
        for index, group in enumerate(groups):
            stop = int(group.stamps.searchsorted(time[-1], "right"))
            rows = group.rows(group.tags, done[index], stop)
            done[index], width = stop, len(group.columns)
            numbers.append(np.repeat(np.arange(first_tag, first_tag + width), len(rows)))
            stamps.append(np.tile(rows.time, width))
            values.append(rows.values.ravel())
            first_tag += width
            passed_over = int(np.count_nonzero(np.diff(time.searchsorted(rows.time)) == 0))
            findings.count(
                "Readings that a newer one replaced before the next row", passed_over * width
            )
        readings = np.concatenate(numbers), np.concatenate(stamps), np.concatenate(values)
        memory, rows = aligner.onto(memory, *readings, time)
        findings.count(
            "Values held from an earlier row", 0 if rows.held is None else rows.held.sum()
        )
        yield rows
