"""Every tuning number of the detector, with its meaning and what supports it.

Durations are in microseconds. Stages read these outside their compiled loops and pass them in.
"""

# Sensor health

# Operating state

# The model

# Charts

# Events
