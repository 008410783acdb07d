"""Events as a polars frame."""

from collections.abc import Sequence

import polars as pl

from forewarn.alarms.events import Event


def event_table(events: Sequence[Event], zone: str | None) -> pl.DataFrame:
    stamp = pl.Datetime("us", "UTC" if zone else None)
    schema = pl.Schema(
        {
            "start": stamp,
            "end": stamp,
            "tag": pl.String(),
            "deviation": pl.Float64(),
            "kind": pl.String(),
            "cause": pl.String(),
            "severity": pl.String(),
            "peak_score": pl.Float64(),
            "id": pl.String(),
        }
    )
    return pl.DataFrame({name: [getattr(e, name) for e in events] for name in schema}, schema)
