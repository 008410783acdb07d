"""Scored chunks and events as polars frames."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from forewarn.alarms.states import STATES
from forewarn.arrays import Floats, Stamps
from forewarn.data.clock import time_series
from forewarn.monitor.scored import Scored



class Tables:
    """Builds the frames of one monitor's results."""

    def __init__(self, targets: Sequence[str], zone: str | None) -> None:
        self._targets, self._zone = targets, zone
        self._states = pl.Series("state", STATES)
        self._tags = pl.Series("tag", [*targets, None], pl.String)

    def samples(self, scored: Scored) -> pl.DataFrame:
        return pl.DataFrame(
            [
                time_series(scored.time, self._zone),
                self._states.gather(scored.state),
                pl.Series("score", scored.score, nan_to_null=True),
                self._tags.gather(scored.leading),
            ]
        )

    def no_samples(self) -> pl.DataFrame:
        time, score = time_series(np.empty(0, np.int64), self._zone), pl.Series("score", [], float)
        return pl.DataFrame([time, self._states.clear(), score, self._tags.clear()])

    def per_target(self, time: Stamps, values: Floats) -> pl.DataFrame:
        columns = map(pl.Series, self._targets, values)
        frame = pl.DataFrame([time_series(time, self._zone), *columns])
        return frame.fill_nan(None)
