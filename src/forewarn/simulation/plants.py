"""Simulated plants: recordings whose faults are known."""

import tomllib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

import numpy as np
import polars as pl

from forewarn.arrays import DAY, MINUTE, SECOND, Floats, Integers
from forewarn.data.recording import Recording
from forewarn.equipment.asset import Asset, load_asset
from forewarn.errors import OptionError, suggest
from forewarn.simulation import heater, turbine
from forewarn.simulation.dispatch import Shutdowns, follow_load, on_line, share_left
from forewarn.simulation.faults import Fault, FaultKind, check_faults, total_size
from forewarn.simulation.sensors import Sensor
from forewarn.simulation.timeline import Timeline

__all__ = ["PLANTS", "Fault", "Plant", "Simulation", "simulate"]

MOST_ROWS = 20_000_000
MOST_DAYS = 3660


@dataclass(frozen=True)
class Plant:
    name: str
    kind: str
    target: str
    running_above: tuple[str, float]
    sensors: Mapping[str, Sensor]
    faults: Mapping[str, FaultKind]
    run: Callable[[Timeline, Floats, Mapping[str, Floats]], dict[str, Floats]]

    @property
    def asset_text(self) -> str:
        """The asset file for this plant's recordings."""
        tag, least = self.running_above
        lines = [
            f'name = "{self.name}"',
            f'kind = "{self.kind}"',
            f'running = {{ tag = "{tag}", above = {least:g} }}',
            "\n[tags]",
        ]
        for tag, sensor in self.sensors.items():
            lines.append(f'{tag} = {{ tag = "{tag}", unit = "{sensor.unit}" }}')
        return "\n".join(lines) + "\n"


PLANTS = {
    "heater": Plant(
        "Simulated HP heater 2",
        "feedwater-heater",
        "outlet_temperature",
        ("feedwater_flow", 450),
        heater.SENSORS,
        heater.FAULTS,
        heater.run,
    ),
    "turbine": Plant(
        "Simulated HP turbine",
        "steam-turbine",
        "extraction_temperature",
        ("load", 165),
        turbine.SENSORS,
        turbine.FAULTS,
        turbine.run,
    ),
}


@dataclass(frozen=True)
class Simulation:
    plant: Plant
    recording: Recording
    labels: pl.DataFrame
    """Per row: time, running, faulty, and the `fault` that began last with its present `size`."""

    @property
    def frame(self) -> pl.DataFrame:
        return self.recording.frame

    @property
    def target(self) -> str:
        return self.plant.target

    @property
    def asset_text(self) -> str:
        return self.plant.asset_text

    @cached_property
    def asset(self) -> Asset:
        return load_asset(tomllib.loads(self.asset_text))


def simulate(
    plant: str,
    *,
    days: float,
    step: int = MINUTE,
    faults: Sequence[Fault] = (),
    seed: int = 0,
    start: datetime = datetime(2025, 7, 1),
    load_range: tuple[float, float] = (0.45, 1.0),
    shutdowns: Shutdowns = (),
) -> Simulation:
    """Run the "heater" or the "turbine" for `days`, with a row every `step` microseconds.

    `load_range` is in shares of rated load. `shutdowns` holds (begin, end) pairs, in microseconds
    from `start`. A seed gives the same load, disturbances and noise whatever the faults.
    """
    if plant not in PLANTS:
        raise OptionError(f"There is no simulated plant '{plant}'. {suggest(plant, PLANTS)}")
    chosen = PLANTS[plant]
    _check_options(days, step, seed, load_range, shutdowns)
    length = round(days * DAY)
    check_faults(faults, chosen.faults, list(chosen.sensors), length)
    rows = Timeline(-(-length // step), step, seed)
    # The plant itself is too slow to need a finer step than this, and too quick for a coarser one.
    plant_step = min(max(step, 10 * SECOND), MINUTE)
    moments = Timeline(length // plant_step + 2, plant_step, seed)

    sizes = {kind: total_size(faults, kind, moments.elapsed) for kind in chosen.faults}
    true = chosen.run(moments, follow_load(moments, load_range, shutdowns), sizes)
    time = pl.select(time=pl.lit(start) + pl.Series(rows.elapsed).cast(pl.Duration("us")))
    readings = {}
    for tag, sensor in chosen.sensors.items():
        values = true.pop(tag)
        if shutdowns:
            share = share_left(moments.elapsed, shutdowns, sensor.fall, sensor.rise)
            values = sensor.at_rest + share * (values - sensor.at_rest)
        sensed = rows.resample(moments.lag(values, sensor.lag), plant_step)
        readings[tag] = sensor.measure(tag, sensed, rows, faults)
    recording = Recording.from_frame(
        time.with_columns(**readings),
        units={tag: sensor.unit for tag, sensor in chosen.sensors.items()},
        descriptions={tag: sensor.description for tag, sensor in chosen.sensors.items()},
    )
    labels = recording.frame.select("time").hstack(_labels(rows.elapsed, faults, shutdowns))
    return Simulation(chosen, recording, labels)


def _check_options(
    days: float, step: int, seed: int, load_range: tuple[float, float], shutdowns: Shutdowns
) -> None:
    if not (0 < step <= days * DAY and days <= MOST_DAYS and days * DAY / step <= MOST_ROWS):
        raise OptionError(
            f"A simulation has 1 to {MOST_ROWS:,} rows and at most {MOST_DAYS:,} days. "
            "Change the days or the step."
        )
    if seed < 0:
        raise OptionError("The seed must be 0 or more.")
    if not 0.3 <= load_range[0] <= load_range[1] <= 1.05:
        raise OptionError("Give the load range as two rising shares of rated load, in 0.3 to 1.05.")
    if not all(0 <= begin < end for begin, end in shutdowns):
        raise OptionError("A shutdown must begin within the simulation, and end after it begins.")


def _labels(elapsed: Integers, faults: Sequence[Fault], shutdowns: Shutdowns) -> pl.DataFrame:
    in_order = sorted(faults, key=lambda fault: fault.onset)
    latest, size = np.zeros(len(elapsed), np.int64), np.zeros(len(elapsed))
    for number, fault in enumerate(in_order, 1):
        present = fault.present(elapsed)
        latest[present] = number
        size[present] = fault.size_at(elapsed)[present]
    names = pl.Series([None, *(fault.name for fault in in_order)], dtype=pl.String)
    return pl.DataFrame(
        {
            "running": on_line(elapsed, shutdowns),
            "faulty": latest > 0,
            "fault": names.gather(latest),
            "size": size,
        }
    )
