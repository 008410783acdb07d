import numpy as np
import polars as pl
import pytest


@pytest.fixture
def export(tmp_path):
    """Writes ten days of a pump at 10 min. From the eighth day on, its head reads `shift` high."""

    def write(name, shift=0.0, dead=False):
        random, row = np.random.default_rng(0), np.arange(1440)
        flow = 50 + 10 * np.sin(row / 23) + random.normal(0, 1, 1440)
        tags = pl.DataFrame(
            {
                "flow": flow,
                "power": 2 * flow + random.uniform(-0.2, 0.2, 1440),
                "head": 90 - flow + random.uniform(-0.2, 0.2, 1440) + shift * (row >= 1008),
            }
        )
        if dead:
            tags = tags.select(pl.when(pl.Series(row < 720)).then(pl.all()))
        time = pl.Series("time", np.datetime64("2025-07-01", "us") + row * np.timedelta64(10, "m"))
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        tags.insert_column(0, time).write_csv(path, float_precision=3)
        return path

    return write


@pytest.fixture
def plant(tmp_path):
    """Writes a plant file of pumps. Each keyword is an asset's name, with any further lines."""

    def write(**assets):
        lines = ['name = "Works"', "[defaults]", 'healthy = "..2025-07-05"', 'targets = "head"']
        for name, more in assets.items():
            lines += ["[[assets]]", f'name = "{name}"', f'data = "{name}.csv"', more]
        path = tmp_path / "plant.toml"
        path.write_text("\n".join(lines), "utf-8")
        return path

    return write


@pytest.fixture
def in_process(monkeypatch):
    """Runs the assets without worker processes, each of which takes seconds to start."""
    monkeypatch.setattr(
        "forewarn.fleet.run.as_finished", lambda work, jobs, **_: enumerate(map(work, jobs))
    )
