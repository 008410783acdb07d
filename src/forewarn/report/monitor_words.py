"""What a monitor learned from and what it can detect, for `fit` and the report."""

from typing import Any

from forewarn.diagnosis.wording import amount, joined
from forewarn.monitor.learned import Learned
from forewarn.report.wording import Clock, counted, tag_label

REACH_HEADER = ("Watched tag", "Smallest lasting shift", "Found within", "Change accepted")
ABSORBED = (
    "Change accepted is how far the expected value has moved from the old monitor's. "
    "A fault of that size no longer raises an alarm."
)


def own_clock(learned: Learned) -> Clock:
    origin = learned.origin
    return Clock(origin.zone, origin.interval, origin.timed)


def training_sentence(learned: Learned) -> str:
    origin, clock = learned.origin, own_clock(learned)
    spans = joined([clock.span(*span) for span in origin.healthy])
    left_out = joined([clock.span(*span) for span in origin.excluded])
    return (
        f"Learned from {counted(origin.rows, 'healthy row')} of {len(learned.tags)} tags, {spans}"
        f"{f', without {left_out}' if left_out else ''} (method {origin.method})."
    )


def monitor_notes(learned: Learned) -> list[str]:
    """What cannot be watched usefully, then what was noticed in the healthy data."""
    return [*learned.origin.blunt.values(), *learned.origin.notes]


def reach_rows(learned: Learned) -> list[tuple[str, ...]]:
    """Rows under `REACH_HEADER`. A method that judges no residual has no shift to state."""
    origin, clock = learned.origin, own_clock(learned)
    rows: list[tuple[str, ...]] = []
    for tag in learned.targets:
        unit = origin.units.get(tag, "")
        reach, change = learned.reach.get(tag), origin.absorbed.get(tag)
        found = (amount(reach.shift, unit), clock.length(reach.delay)) if reach else ("", "")
        accepted = "" if change is None else "+" * (change > 0) + amount(change, unit)
        if reach or accepted:
            rows.append((tag_label(learned, tag), *found, accepted))
    return rows


def monitor_json(learned: Learned) -> dict[str, Any]:
    origin, clock = learned.origin, own_clock(learned)
    spans = {"healthy": origin.healthy, "excluded": origin.excluded, "suspect": origin.suspect}
    return {
        "name": origin.name,
        "method": origin.method,
        "rows": origin.rows,
        "targets": list(learned.targets),
        "tags": list(learned.tags),
        **{
            name: [{"start": clock.moment(start), "end": clock.moment(end)} for start, end in found]
            for name, found in spans.items()
        },
        "detects": {
            tag: {
                "shift": float(reach.shift),
                "unit": origin.units.get(tag, ""),
                "seconds": reach.delay / 1e6,
            }
            for tag, reach in learned.reach.items()
        },
        "absorbed": dict(origin.absorbed),
        "set_aside": dict(origin.set_aside),
        "blunt": dict(origin.blunt),
        "notes": monitor_notes(learned),
    }
