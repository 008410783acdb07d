"""Events as a polars frame."""

from collections.abc import Sequence

import polars as pl

from forewarn.detection.events import Event


def event_table(events: Sequence[Event], zone: str | None) -> pl.DataFrame:
    """A column per field of `Event`, none of them nested, so that any file format can hold it."""
    stamp, text, number = pl.Datetime("us", "UTC" if zone else None), pl.String(), pl.Float64()
    schema = pl.Schema(
        {
            "start": stamp,
            "end": stamp,
            "tag": text,
            "deviation": number,
            "unit": text,
            "kind": text,
            "cause": text,
            "severity": text,
            "evidence": text,
            "check": text,
            "ranking": text,
            "forecast": text,
            "trend_of": text,
            "trend_per_day": number,
            "limit": number,
            "limit_earliest": stamp,
            "limit_expected": stamp,
            "limit_latest": stamp,
            "loss": text,
            "loss_mw": number,
            "loss_heat_rate_percent": number,
            "peak_score": number,
            "id": text,
            "present_deviation": number,
            "dead_tags": text,
        }
    )
    columns = {name: [getattr(event, name) for event in events] for name in schema}
    columns["ranking"] = [
        "; ".join(f"{cause} {share:.0%}" for cause, share in event.ranking) for event in events
    ]
    columns["dead_tags"] = ["; ".join(event.dead_tags) for event in events]
    return pl.DataFrame(columns, schema).with_columns(pl.col(pl.Float64).fill_nan(None))
