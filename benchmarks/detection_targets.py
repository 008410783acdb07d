"""What the default method must reach: per case and figure, the lowest and highest value."""

from collections.abc import Iterator
from math import inf

from detection_cases import Figures


def at_least(value: float) -> tuple[float, float]:
    return value, inf


def at_most(value: float) -> tuple[float, float]:
    return -inf, value


_LONG_RECORD = {
    "in alarm": at_most(0.03),
    "events a month": at_most(0.5),
    "unjudged": at_most(0.1),
    "6 sigma steps": at_least(0.9),
    "12 sigma steps": at_least(0.95),
    "ramp": at_least(0.95),
}
_KNOWN_RANGE = {"false": at_most(0), "unjudged": at_most(0.05)}
_NEW_RANGE = {"false": at_most(0.02), "fault flagged": at_least(0.978)}
_TWO_FAULTS = {"two, each named rightly": at_least(0.9)}
_RATES = {f"at {rate:g}": at_most(rate) for rate in (0.1, 0.5, 2, 10)}

TARGETS: dict[str, dict[str, tuple[float, float]]] = {
    "gas turbine": _LONG_RECORD,
    "wind turbine": _LONG_RECORD,
    "transformer": {"in alarm": at_most(0.15), "12 sigma steps": at_least(0.9)},
    "filter fouling": {f"days in alarm, {year}": at_least(90) for year in (2013, 2014)},
    "coal heater6, known range": _KNOWN_RANGE | {"smallest shift": at_most(0.8)},
    "coal hp-turbine, known range": _KNOWN_RANGE | {"smallest shift": at_most(3.07)},
    "coal heater6, new range": _NEW_RANGE | {"smallest shift": at_most(19)},
    "coal hp-turbine, new range": _NEW_RANGE,
    "coal heater6, asset file": _NEW_RANGE,
    "coal hp-turbine, asset file": _NEW_RANGE,
    "SKAB": {
        "F1": at_least(0.808),
        "false": at_most(0.141),
        "false in the healthy run": at_most(0.023),
    },
    "Tennessee Eastman": {"detected": at_least(0.806), "false": at_most(0.02)},
    "Cranfield": {"detected": at_least(0.9), "false": at_most(0.02)},
    "simulated heater": {"smallest shift": at_most(0.318), "smallest loss, %": at_most(8.6)},
    "simulated turbine": {"smallest shift": at_most(0.6), "smallest loss, %": at_most(0.73)},
    "faults in turn, heater": _TWO_FAULTS,
    "faults in turn, turbine": _TWO_FAULTS,
    "stability": {
        "times across seeds": at_most(2),
        "times across spans": at_most(2),
        "times off what injection measures": at_most(2),
    },
    "rate, target named": _RATES,
    "rate, asset file": _RATES,
    "rate, every tag": _RATES,
}


def misses(case: str, figures: Figures) -> Iterator[str]:
    for figure, (lowest, highest) in TARGETS.get(case, {}).items():
        if figure in figures and not lowest <= figures[figure] <= highest:
            wanted = f"at least {lowest:g}" if highest == inf else f"at most {highest:g}"
            yield f"Missed: {case}, {figure} is {figures[figure]:.4g}, and should be {wanted}."
