from dataclasses import replace

import numpy as np
import pytest
from seuif97 import pt2h, px2t

from forewarn.simulation.heater import Conditions, balance
from forewarn.simulation.plants import Fault, simulate

RATED = {
    "flow": 514,
    "feedwater_pressure": 29,
    "inlet_temperature": 217,
    "steam_pressure": 4.3,
    "steam_temperature": 312,
    "cascade_flow": 31,
    "cascade_enthalpy": 1140,
    "cleanliness": 1,
    "leak": 0,
    "bypass": 0,
    "level_error": 0,
}


def conditions(**changes):
    return Conditions(**{name: np.array([float(v)]) for name, v in (RATED | changes).items()})


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"cleanliness": 0.7},
        {"leak": 15},
        {"bypass": 0.1},
        {"level_error": 300},
        {"level_error": -150},
        {"flow": 230, "steam_pressure": 1.95, "inlet_temperature": 180, "cascade_flow": 11},
    ],
)
def test_the_shell_gives_what_the_feedwater_takes(changes):
    at, state = RATED | changes, balance(conditions(**changes))
    shell, water, steam_flow = at["steam_pressure"], at["feedwater_pressure"], state.steam_flow[0]
    entering = pt2h(water, at["inlet_temperature"])
    taken = at["flow"] * (pt2h(water, state.outlet_temperature[0]) - entering)
    drain_flow = steam_flow + at["cascade_flow"] + at["leak"]
    given = (
        steam_flow * pt2h(shell, at["steam_temperature"])
        + at["cascade_flow"] * at["cascade_enthalpy"]
        + at["leak"] * entering
        - drain_flow * pt2h(shell, state.drain_temperature[0])
    )
    assert given == pytest.approx(taken, rel=0.005)


def test_rated_point_by_hand():
    # Water: 514 x 4.50 = 2315 kW/K. Drain: 72 x 4.73 = 341 kW/K, NTU 2.02, effectiveness 0.844,
    # so DCA = 0.156 x 37.7 = 5.9 K and the water gains 4.7 K. Condensing: NTU 3.02 leaves
    # 33.0 x 0.049 = 1.6 K. Desuperheating: 135 kW/K x 0.746 x 58.9 K adds 2.6 K.
    state = balance(conditions())
    assert px2t(4.3, 0) - state.outlet_temperature[0] == pytest.approx(-1.0, abs=0.1)
    assert state.drain_temperature[0] - 217 == pytest.approx(5.9, abs=0.2)


def test_bypassed_water_mixes_in_unheated():
    through_tubes = balance(replace(conditions(), flow=np.array([0.9 * 514]))).outlet_temperature
    mixed = balance(conditions(bypass=0.1)).outlet_temperature
    assert mixed == pytest.approx(0.9 * through_tubes + 0.1 * 217)


def test_ttd_spans_the_range_in_the_paper():
    run = simulate("heater", days=10)
    ttd = next(indicator for indicator in run.asset.indicators if indicator.name == "ttd")
    values = ttd.compute({tag: run.frame[tag].to_numpy() for tag in ttd.sources})
    assert np.percentile(values, [1, 99]) == pytest.approx([-3.5, -0.5], abs=0.5)


@pytest.mark.parametrize(
    ("kind", "size", "signs"),
    [  # outlet, drain, level, feedwater flow
        ("fouling", 0.1, (-1, 1, 0, 0)),
        ("improvement", 0.1, (1, -1, 0, 0)),
        ("tube-leak", 0.02, (-1, -1, 1, 1)),
        ("bypass", 0.02, (-1, 0, 0, 0)),
        ("level-high", 100, (-1, -1, 1, 0)),
        ("level-low", 80, (0, 1, -1, 0)),
    ],
)
def test_fault_directions(kind, size, signs):
    tags = "outlet_temperature", "drain_temperature", "level", "feedwater_flow"
    healthy = simulate("heater", days=1).frame.select(tags)
    faulty = simulate("heater", days=1, faults=[Fault(kind, size, 0)]).frame.select(tags)
    change = np.array((faulty - healthy).mean().row(0))
    assert tuple(np.sign(change) * (abs(change) > 0.1)) == signs
