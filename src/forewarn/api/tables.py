"""Scored chunks as polars frames."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from forewarn.arrays import Floats, Stamps
from forewarn.data.clock import time_series
from forewarn.detection.states import STATES, Codes
from forewarn.monitor.scored import Scored


class Samples(NamedTuple):
    """The part of a scored chunk that the samples table shows."""

    time: Stamps
    state: Codes
    score: Floats
    leading: NDArray[np.int32]


class Tables:
    """Builds the frames of one monitor's results."""

    def __init__(self, targets: Sequence[str], zone: str | None) -> None:
        self._targets, self._zone = targets, zone
        self._states = pl.Series("state", STATES)
        self._tags = pl.Series("tag", [*targets, None], pl.String)
        self._single: dict[tuple[str, int], pl.Series] = {}

    def samples(self, scored: Scored | Samples) -> pl.DataFrame:
        columns = [
            self._named("state", self._states, scored.state),
            pl.Series("score", scored.score, nan_to_null=True),
            self._named("tag", self._tags, scored.leading),
        ]
        return time_series(scored.time, self._zone).to_frame().hstack(columns, in_place=True)

    def no_samples(self) -> pl.DataFrame:
        time, score = (
            time_series(np.empty(0, np.int64), self._zone),
            pl.Series("score", [], pl.Float64),
        )
        return pl.DataFrame([time, self._states.clear(), score, self._tags.clear()])

    def per_target(self, time: Stamps, values: Floats) -> pl.DataFrame:
        named = zip(self._targets, values, strict=True)
        columns = (pl.Series(tag, line, nan_to_null=True) for tag, line in named)
        return pl.DataFrame([time_series(time, self._zone), *columns])

    def _named(self, column: str, names: pl.Series, codes: NDArray[np.integer]) -> pl.Series:
        if len(codes) > 1:
            return names.gather(codes)
        # A gather takes longer than all the scoring of one row.
        key = column, codes.item()
        if key not in self._single:
            self._single[key] = names.gather(codes)
        return self._single[key]
