"""Properties of water and steam from IAPWS-IF97, on arrays.

Units: MPa absolute, degC, kJ/kg, kJ/(kg K) and m3/kg. A point outside the formulation gives NaN.
"""

from collections.abc import Callable
from math import nan
from typing import TypeAlias

import numpy as np
import seuif97

from forewarn.arrays import Floats

ZERO_CELSIUS = 273.15
CRITICAL_PRESSURE = 22.064

_TRIPLE_PRESSURE = 611.657e-6
_HIGHEST_PRESSURE = 100.0
_ERROR_CODES = -999.0  # seuif97 answers bad input with a number below this

_Property: TypeAlias = Callable[[Floats, Floats], Floats]


def _on_saturation_line(
    function: Callable[[float, float], float], quality: float
) -> Callable[[Floats], Floats]:
    def point(pressure: float) -> float:
        inside = _TRIPLE_PRESSURE <= pressure < CRITICAL_PRESSURE
        return function(pressure, quality) if inside else nan

    def on_arrays(pressure: Floats) -> Floats:
        return np.fromiter(map(point, _floats(pressure)), np.float64, len(pressure))

    return on_arrays


def _of_pressure_and(
    function: Callable[[float, float], float], low: float, high: float
) -> _Property:
    def point(pressure: float, other: float) -> float:
        if _TRIPLE_PRESSURE <= pressure <= _HIGHEST_PRESSURE and low <= other <= high:
            result = function(pressure, other)
            if result > _ERROR_CODES:
                return result
        return nan

    def on_arrays(pressure: Floats, other: Floats) -> Floats:
        points = map(point, _floats(pressure), _floats(other))
        return np.fromiter(points, np.float64, len(pressure))

    return on_arrays


def _floats(values: Floats) -> memoryview:
    """A view that yields Python floats, which the library takes fastest, without a copy."""
    return np.asarray(values, np.float64).data


# Each of these takes a pressure.
saturation_temperature = _on_saturation_line(seuif97.px2t, 0.0)
saturated_water_enthalpy = _on_saturation_line(seuif97.px2h, 0.0)
saturated_steam_enthalpy = _on_saturation_line(seuif97.px2h, 1.0)

# Each of these takes a pressure and a temperature.
enthalpy = _of_pressure_and(seuif97.pt2h, 0.0, 800.0)
entropy = _of_pressure_and(seuif97.pt2s, 0.0, 800.0)
volume = _of_pressure_and(seuif97.pt2v, 0.0, 800.0)

# Each of these takes a pressure and the property in its name.
temperature_at_enthalpy = _of_pressure_and(seuif97.ph2t, 1.0, 4200.0)
temperature_at_entropy = _of_pressure_and(seuif97.ps2t, 0.01, 11.9)
enthalpy_at_entropy = _of_pressure_and(seuif97.ps2h, 0.01, 11.9)
