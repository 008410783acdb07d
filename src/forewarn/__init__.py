"""Early warning of faults in power-plant equipment."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from forewarn.errors import DataError, ForewarnError, ModelFileError, OptionError

if TYPE_CHECKING:
    from forewarn.api.monitor import Monitor, fit, load
    from forewarn.api.result import Result
    from forewarn.api.stream import Stream
    from forewarn.data.reading import read
    from forewarn.data.recording import Recording
    from forewarn.signals.hampel import hampel

__version__ = "0.1.0"
__all__ = [
    "DataError",
    "ForewarnError",
    "ModelFileError",
    "Monitor",
    "OptionError",
    "Recording",
    "Result",
    "Stream",
    "fit",
    "hampel",
    "load",
    "read",
]

# Imported on first use, so that `forewarn --help` waits for no numerical library.
_HOMES = {
    "Monitor": "api.monitor",
    "Recording": "data.recording",
    "Result": "api.result",
    "Stream": "api.stream",
    "fit": "api.monitor",
    "hampel": "signals.hampel",
    "load": "api.monitor",
    "read": "data.reading",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'forewarn' has no attribute '{name}'")
    return getattr(import_module(f"forewarn.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
