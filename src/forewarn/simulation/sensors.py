"""What instruments make of the true values."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from forewarn.arrays import DAY, HOUR, MINUTE, SECOND, Floats
from forewarn.simulation.faults import Fault
from forewarn.simulation.timeline import Timeline

_SPIKE_CHANCE = 2e-4
_SPIKE_SIGMAS = (10, 60)
_WANDER_TIME = 2 * DAY


@dataclass(frozen=True, slots=True)
class Sensor:
    """An instrument. `noise` and `wander` are standard deviations, in its unit."""

    description: str
    unit: str
    noise: float
    wander: float
    decimals: int
    lag: int = 2 * SECOND
    at_rest: float = 0.0
    """What it comes to read in a long shutdown."""
    fall: int = MINUTE
    rise: int = MINUTE
    """The time constants with which the true value goes to rest and comes back."""

    def measure(self, tag: str, true: Floats, rows: Timeline, faults: Sequence[Fault]) -> Floats:
        """Readings with wander, noise, spikes, this sensor's faults and quantisation."""
        readings = true + rows.wander(f"{tag} wander", self.wander, _WANDER_TIME)
        readings += rows.random(f"{tag} noise").normal(0, self.noise, rows.rows)
        spiked = np.flatnonzero(rows.random(f"{tag} spikes").random(rows.rows) < _SPIKE_CHANCE)
        draws = rows.random(f"{tag} spike sizes").uniform(-1, 1, len(spiked))
        least, most = _SPIKE_SIGMAS
        readings[spiked] += self.noise * (least * np.sign(draws) + (most - least) * draws)
        own = [fault for fault in faults if fault.tag == tag]
        for fault in sorted(own, key=lambda fault: fault.kind == "sensor-freeze"):
            if fault.kind == "sensor-freeze":
                frozen = fault.present(rows.elapsed)
                readings[frozen] = readings[frozen.argmax()]
            else:
                readings += fault.size_at(rows.elapsed)
        return readings.round(self.decimals)


def thermometer(description: str, noise: float = 0.05) -> Sensor:
    """A sensor in a thermowell, on metal that takes hours to cool."""
    return Sensor(
        description, "degC", noise, 0.8 * noise, 2, 25 * SECOND, 40.0, 10 * HOUR, 10 * MINUTE
    )


def pressure_gauge(description: str, rated: float) -> Sensor:
    """An absolute-pressure transmitter for about `rated` MPa."""
    return Sensor(description, "MPa", 4e-4 * rated, 2e-4 * rated, 3, at_rest=0.101)


def flow_meter(description: str, rated: float) -> Sensor:
    """A flow nozzle for about `rated` t/h."""
    return Sensor(description, "t/h", 2e-3 * rated, 1e-3 * rated, 1)
