import numpy as np
import pytest
from seuif97 import ps2h, pt2h, pt2s, pt2v

from forewarn.arrays import MINUTE
from forewarn.simulation import turbine
from forewarn.simulation.timeline import Timeline


class Undisturbed(Timeline):
    def wander(self, name, sigma, time_constant):
        return np.zeros(self.rows)


def steady(load, kind=None, size=0.0):
    sizes = {name: np.full(2, size * (name == kind)) for name in turbine.FAULTS}
    tags = turbine.run(Undisturbed(2, MINUTE, 0), np.full(2, load), sizes)
    return {tag: values[-1] for tag, values in tags.items()}


def front_group(tags):
    """Isentropic efficiency, and Stodola's constant from the real specific volume."""
    inlet = tags["first_stage_pressure"], tags["first_stage_temperature"]
    back = tags["extraction_pressure"]
    drop = pt2h(*inlet) - pt2h(back, tags["extraction_temperature"])
    swallowed = ((inlet[0] ** 2 - back**2) / (inlet[0] * pt2v(*inlet))) ** 0.5
    return drop / (pt2h(*inlet) - ps2h(back, pt2s(*inlet))), tags["main_steam_flow"] / swallowed


def test_rated_point():
    expected = {
        "load": 660,
        "main_steam_flow": 1940,
        "main_steam_pressure": 24.2,
        "first_stage_pressure": 18,
        "extraction_pressure": 6.6,
        "extraction_temperature": 368,
        "exhaust_pressure": 4.5,
    }
    tags = steady(1.0)
    assert {tag: tags[tag] for tag in expected} == pytest.approx(expected, rel=0.015)


@pytest.mark.parametrize("load", [0.45, 0.7])
def test_pressure_slides_and_the_stages_keep_their_law(load):
    tags = steady(load)
    assert tags["main_steam_pressure"] == pytest.approx(24.2 * load / 0.9)
    efficiency, capacity = front_group(tags)
    assert efficiency == pytest.approx(0.89, abs=0.001)
    assert capacity == pytest.approx(front_group(steady(1.0))[1], rel=0.005)


@pytest.mark.parametrize(
    ("kind", "efficiency", "capacity"),
    [("efficiency-loss", 0.95, 1.0), ("deposits", 0.97, 0.95), ("erosion", 0.975, 1.05)],
)
def test_a_fault_has_the_size_it_states(kind, efficiency, capacity):
    healthy, faulty = steady(0.8), steady(0.8, kind, 0.05)
    ratios = np.divide(front_group(faulty), front_group(healthy))
    assert ratios == pytest.approx([efficiency, capacity], abs=0.003)
    assert faulty["extraction_temperature"] > healthy["extraction_temperature"]
    assert faulty["main_steam_flow"] > healthy["main_steam_flow"]
