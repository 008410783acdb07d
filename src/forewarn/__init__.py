"""Early warning of faults in power-plant equipment."""

__version__ = "0.1.0"
