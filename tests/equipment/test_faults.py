"""The kinds' signatures and losses."""

import numpy as np
import pytest

from forewarn.diagnosis.loss import estimate_cost
from forewarn.equipment.asset import load_asset
from forewarn.equipment.template import known_kinds


@pytest.mark.parametrize("kind", known_kinds().values(), ids=known_kinds())
def test_faults_name_only_the_kinds_roles(kind):
    named = {role for each in kind.followers for role in (each.role, each.leader, *each.proof)}
    named |= {role for each in kind.losses for role in (each.response, *each.roles)}
    for cause in kind.causes:
        named |= set(cause.told_by)
        assert " or " not in cause.name
        for signature in cause.signatures:
            named |= signature.moves.keys()
            assert all(low <= high for low, high in signature.moves.values())
    assert named <= kind.roles.keys()


def cost(kind, deviations, **readings):
    units = {"pressure": "MPa", "temperature": "degC", "flow": "t/h", "load": "MW"}
    tags = {role: {"tag": role, "unit": units[role.split("_")[-1]]} for role in readings}
    off = np.array([deviations.get(role, 0.0) for role in readings])
    values = np.array(list(readings.values()), float)
    return estimate_cost(load_asset({"kind": kind, "tags": tags}), list(readings), values, off)


def test_a_cold_outlet_costs_the_exergy_of_hotter_steam():
    # By hand: 500 kg/s x 4.81 kJ/(kg K) x 305.15 K x (1 / 523.5 K - 1 / 548.7 K) = 64 kW per K.
    heater = {"load": 600, "feedwater_flow": 1800, "steam_pressure": 4, "outlet_temperature": 250}
    off = {"outlet_temperature": -1}
    found = cost("feedwater-heater", off, **heater, upstream_steam_pressure=6)
    assert found.megawatts == pytest.approx(0.0644, rel=0.02)
    # With the boiler as the source: (1 / 523.5 K - 1 / 673.15 K), so 312 kW of 600 MW.
    assert cost("feedwater-heater", off, **heater).heat_rate_percent == pytest.approx(
        0.052, rel=0.02
    )


def test_a_hot_exhaust_costs_its_enthalpy_less_the_reheat_saved():
    # By hand: 500 kg/s x 2.82 kJ/(kg K) at 4 MPa and 300 degC x (1 - 0.44) = 790 kW per K.
    turbine = {"main_steam_flow": 1800, "exhaust_pressure": 4, "exhaust_temperature": 300}
    found = cost("steam-turbine", {"exhaust_temperature": 1}, **turbine)
    assert found.megawatts == pytest.approx(0.79, rel=0.02)
    assert found.heat_rate_percent is None


def test_no_loss_is_guessed_without_a_flow():
    assert cost("steam-turbine", {}, exhaust_pressure=4, exhaust_temperature=300) is None
