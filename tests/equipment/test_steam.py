"""Against the verification tables of IAPWS R7-97(2012), given there in K."""

import numpy as np
import pytest

from forewarn.equipment import steam


def at(function, *arguments):
    return function(*(np.array([argument], float) for argument in arguments))[0]


@pytest.mark.parametrize(
    ("kelvin", "pressure", "volume", "enthalpy", "entropy"),
    [  # Tables 5 and 15
        (300, 3, 0.100215168e-2, 115.331273, 0.392294792),
        (300, 80, 0.971180894e-3, 184.142828, 0.368563852),
        (500, 3, 0.120241800e-2, 975.542239, 2.58041912),
        (300, 0.0035, 39.4913866, 2549.91145, 8.52238967),
        (700, 0.0035, 92.3015898, 3335.68375, 10.1749996),
        (700, 30, 0.542946619e-2, 2631.49474, 5.17540298),
    ],
)
def test_properties(kelvin, pressure, volume, enthalpy, entropy):
    functions = steam.volume, steam.enthalpy, steam.entropy
    found = [at(function, pressure, kelvin - 273.15) for function in functions]
    assert found == pytest.approx([volume, enthalpy, entropy], rel=1e-8)


@pytest.mark.parametrize(
    ("function", "arguments", "kelvin"),
    [  # Tables 36, 7, 24 and 29
        (steam.saturation_temperature, (0.1,), 372.755919),
        (steam.saturation_temperature, (1,), 453.035632),
        (steam.saturation_temperature, (10,), 584.149488),
        (steam.temperature_at_enthalpy, (3, 500), 391.798509),
        (steam.temperature_at_enthalpy, (3, 3000), 575.373370),
        (steam.temperature_at_enthalpy, (5, 3500), 801.299102),
        (steam.temperature_at_entropy, (0.1, 7.5), 399.517097),
        (steam.temperature_at_entropy, (8, 6), 600.484040),
    ],
)
def test_temperatures(function, arguments, kelvin):
    assert at(function, *arguments) + 273.15 == pytest.approx(kelvin, abs=0.025)


def test_saturated_enthalpies_at_one_megapascal():
    assert at(steam.saturated_water_enthalpy, 1) == pytest.approx(762.68, abs=0.01)
    assert at(steam.saturated_steam_enthalpy, 1) == pytest.approx(2777.12, abs=0.01)


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf, -5.0, 1e9])
def test_bad_input_gives_nan(bad):
    assert np.isnan(at(steam.saturation_temperature, bad))
    for function in (steam.enthalpy, steam.temperature_at_entropy, steam.temperature_at_enthalpy):
        assert np.isnan(at(function, bad, 6.0))
        assert np.isnan(at(function, 3.0, bad))


def test_nothing_boils_above_the_critical_pressure():
    assert np.isnan(at(steam.saturation_temperature, 25))


@pytest.mark.parametrize(
    ("function", "span", "results"),
    [
        (steam.enthalpy, 900, (-1, 4200)),
        (steam.entropy, 900, (-0.1, 12)),
        (steam.volume, 900, (0, 900)),
        (steam.temperature_at_enthalpy, 4500, (-1, 2001)),
        (steam.temperature_at_entropy, 13, (-1, 2001)),
        (steam.enthalpy_at_entropy, 13, (-1, 7400)),
    ],
)
def test_no_error_code_passes_for_a_value(function, span, results):
    random = np.random.default_rng(0)
    values = function(10 ** random.uniform(-4, 2.2, 50_000), random.uniform(-0.1, 1, 50_000) * span)
    assert results[0] < np.nanmin(values) < np.nanmax(values) < results[1]


def test_strided_and_empty_arrays():
    table = np.array([[1.0, 0.0], [10.0, 0.0]])
    assert steam.saturation_temperature(table[:, 0]) == pytest.approx([179.886, 310.999], abs=1e-3)
    assert steam.enthalpy(np.empty(0), np.empty(0)).shape == (0,)
