"""The five states of a row."""

import numpy as np
from numpy.typing import NDArray

STATES = ("normal", "alarm", "unfamiliar", "off", "no_data")
NORMAL, ALARM, UNFAMILIAR, OFF, NO_DATA = range(5)

Codes = NDArray[np.int8]
