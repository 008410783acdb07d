"""`forewarn demo --serve`: a simulated heater and turbine, running fast, as the heater fouls."""

import tomllib
from datetime import datetime
from functools import partial
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from forewarn.api.monitor import fit
from forewarn.arrays import DAY, MINUTE
from forewarn.data.rows import Rows
from forewarn.live.readings import readings_of
from forewarn.live.server import require_extra, serve
from forewarn.simulation.plants import Fault, Simulation, simulate

if TYPE_CHECKING:
    from forewarn.live.service import Service

_HEALTHY_DAYS, _DAYS = 28, 44
_HEAD_START_DAYS = 2
_ROWS_PER_TICK, _TICK_SECONDS = 15, 0.5
_START = datetime(2020, 7, 1)
"""Long ago, since the simulated clock gains a day in under a minute and must not pass ours."""
_LIMITS = {"heater": "[limits]\nttd = 2"}
_FOULING = Fault("fouling", 0.4, onset=round((_HEALTHY_DAYS + 1.7) * DAY), ramp=7 * DAY)
"""It begins shortly before the end of the head start, so the event opens within a minute."""


def serve_demo(port: int) -> None:
    require_extra()
    print("Simulating a heater and a turbine, and learning their healthy days.", flush=True)
    with TemporaryDirectory(prefix="forewarn-demo-", ignore_cleanup_errors=True) as scratch:
        folder, lines = Path(scratch), ['name = "Simulated plant (half an hour per second)"']
        plants = {
            "heater": simulate("heater", days=_DAYS, start=_START, faults=[_FOULING]),
            "turbine": simulate("turbine", days=_DAYS, start=_START),
        }
        for key, plant in plants.items():
            healthy = plant.frame.head(_HEALTHY_DAYS * DAY // MINUTE)
            fit(healthy, asset=tomllib.loads(plant.asset_text + _LIMITS.get(key, ""))).save(
                folder / f"{key}.fw"
            )
            name = plant.plant.name
            lines += ["[[assets]]", f'name = "{name}"', f'id = "{key}"', f'monitor = "{key}.fw"']
        (path := folder / "demo.toml").write_text("\n".join(lines), "utf-8")
        serve(path, alongside=partial(_play, plants), port=port)


def _play(plants: dict[str, Simulation], service: "Service") -> None:
    """Deliver the days after the healthy ones, again and again: each round begins repaired."""
    from forewarn.live.engine import Receipt

    whole = {
        key: next(plant.recording.chunks(service.engine.assets[key].tags, plant.recording.rows))
        for key, plant in plants.items()
    }
    start, end = _HEALTHY_DAYS * DAY // MINUTE, _DAYS * DAY // MINUTE
    first, size = start, _HEAD_START_DAYS * DAY // MINUTE
    for shift in count(0, (end - start + DAY // MINUTE) * MINUTE):
        while first < end:
            part = slice(first, first + size)
            deliveries = [
                (key, readings_of(Rows(rows.time[part] + shift, rows.values[:, part])))
                for key, rows in whole.items()
            ]
            service.sources[0].deliver_surely(deliveries, Receipt())
            if service.stop.wait(_TICK_SECONDS):
                return
            first, size = first + size, _ROWS_PER_TICK
        first = start
