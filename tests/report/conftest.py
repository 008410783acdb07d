from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

import forewarn


@pytest.fixture(scope="package")
def machine():
    """Twenty days at 10 min: three tags follow a daily load. The first ten days are to learn."""
    random, rows = np.random.default_rng(0), 2880
    load = 70 + 20 * np.sin(np.arange(rows) * 2 * np.pi / 144) + random.normal(0, 2, rows)
    first, step = datetime(2025, 7, 1), timedelta(minutes=10)
    return pl.DataFrame(
        {
            "time": [first + row * step for row in range(rows)],
            "load": load,
            "flow": 3 * load + random.normal(0, 0.5, rows),
            "pressure": 20 + 0.8 * load + random.normal(0, 0.2, rows),
            "outlet": 150 + 0.5 * load + random.normal(0, 0.1, rows),
        }
    )


@pytest.fixture(scope="package")
def monitor(machine):
    recording = forewarn.Recording.from_frame(machine, units={"outlet": "degC", "load": "MW"})
    return forewarn.fit(recording, "outlet", healthy="2025-07-01..2025-07-10")
