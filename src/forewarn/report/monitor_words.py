"""What a monitor learned from and what it can detect, for `fit` and the report."""

from typing import Any

from forewarn.monitor.learned import Learned
from forewarn.report.wording import Clock, amount, counted, joined, tag_label

REACH_HEADER = ("Watched tag", "Smallest lasting shift", "Found within")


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


def reach_rows(learned: Learned) -> list[tuple[str, str, str]]:
    """Rows under `REACH_HEADER`; none for a method that judges no residual."""
    units, clock = learned.origin.units, own_clock(learned)
    return [
        (tag_label(learned, tag), amount(each.shift, units.get(tag, "")), clock.length(each.delay))
        for tag, each in learned.reach.items()
    ]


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
        "set_aside": dict(origin.set_aside),
        "notes": list(origin.notes),
    }
