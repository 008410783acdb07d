"""The quality of a recording in words, for `inspect` and the report."""

from collections.abc import Mapping

from forewarn.diagnosis.wording import joined
from forewarn.report.quality import Quality, Stretches, TagQuality
from forewarn.report.wording import Clock, counted, in_step, share

HEADER = ("Tag", "Unit", "Lowest", "Mean", "Highest", "Missing", "Remarks")
NUMBERS = HEADER[2:6]


def overview(quality: Quality) -> list[str]:
    """The extent of the data, its gaps, and what the reader did."""
    recording, gaps = quality.recording, quality.gaps
    clock = Clock.of(recording)
    extent = f"{counted(recording.rows, 'row')} of {counted(len(recording.tags), 'tag')}"
    if not recording.timed:
        return [f"{extent}, without stamps.", *recording.notes]
    extent += f", {clock.span(recording.start, recording.end)}"
    lines = [
        f"{extent}, usually {clock.length(clock.step)} apart." if recording.step else f"{extent}."
    ]
    if gaps.count:
        lines.append(
            f"{counted(gaps.count, 'gap')} without rows, {clock.length(gaps.duration)} in all. "
            f"The longest runs from {clock.span(*gaps.longest[0])}."
        )
    return lines + recording.notes


def tag_rows(quality: Quality, units: Mapping[str, str] = {}) -> list[tuple[str, ...]]:
    """Rows under `HEADER`. `units` adds those that the file does not state."""
    clock = Clock.of(quality.recording)
    return [
        (
            f"{each.tag} ({each.description})" if each.description else each.tag,
            units.get(each.tag, each.unit),
            *in_step(each.minimum, each.mean, each.maximum),
            share(each.missing, each.missing + each.readings),
            "; ".join(_remarks(each, clock)),
        )
        for each in quality.tags
    ]


def _remarks(tag: TagQuality, clock: Clock) -> list[str]:
    remarks = []
    if not tag.readings:
        remarks.append("no readings")
    elif tag.minimum == tag.maximum:
        remarks.append("constant")
    else:
        remarks += [_stretches(what, dead, clock) for what, dead in tag.dead.items() if dead.count]
    if tag.readings and tag.gaps.count:
        remarks.append(_stretches("missing", tag.gaps, clock))
    for what, found in (("words", tag.words), ("stand-ins", tag.sentinels)):
        if found:
            remarks.append(f"{what}: " + joined([f"{text} ({n:,})" for text, n in found.items()]))
    if tag.marked_bad:
        remarks.append(f"{tag.marked_bad:,} marked bad")
    return remarks


def _stretches(what: str, stretches: Stretches, clock: Clock) -> str:
    start, end = stretches.longest[0]
    longest = f"{clock.length(end - start)} from {clock.moment(start)}"
    if stretches.count == 1:
        return f"{what} for {longest}"
    return f"{what} {stretches.count:,} times, at longest {longest}"
