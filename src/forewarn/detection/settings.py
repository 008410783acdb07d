"""Every tuning number of the detector, with its meaning and what supports it.

Durations are in microseconds. Stages read these outside their compiled loops and pass them in.
"""

from forewarn.arrays import DAY, HOUR, MINUTE

# Sensor health

DEAD_MARGIN = 4
"""A tag is dead once it stays flat or straight this many times as long as it ever did in health,
or moves this many times less. It flags under 0.1% of the readings of the coal unit, SKAB and the
gas and wind turbines."""
FEWEST_REPEATS = 3
"""Repeats that make a tag stuck if it never repeated in health. No more than the charts' on-delay,
or a frozen input raises a process alarm first."""
HABIT = 3
"""What a tag did this many times in health is its habit. One or two freezes there are faults."""
RARE = 0.99
"""The quantile of healthy moves, levels and runs beyond which they are unusual."""
LEAP = 2
"""A move of this many unusual ones is a leap."""
QUIET_ROWS = (16, 64, 256, 1024)
"""The stretches over which a tag may be stuck with noise: the more noise, the longer it takes."""
AMPLE_STRETCHES = 100
"""With fewer healthy stretches the margin grows by the root of the shortfall: a fortnight of a gas
turbine's hourly rows does not show how calm it can be."""
CALM, CALM_INTERVAL = 0.25, 10 * MINUTE
"""The noise of a stuck tag is below this quantile of its healthy moves. In rows slower than this
the quantile falls with the root of their interval, since there a simulated plant at a steady load
looks like white noise too."""
NOISE_RANGE = 8
"""White noise spans under this many of its mean moves. A live tag at a steady load wanders further,
and so does a line."""
ZERO_BAND = 0.02
"""Of a tag's usual size: readings this near to zero are zero."""
ZERO_WAIT, ZERO_WAIT_ROWS = 6 * HOUR, 12
"""How long a tag that sank to zero without a leap may stay there, as ambient temperatures do."""
LINE_TOLERANCE = 0.1
"""Of a tag's median second difference: a line bends less than this, or than the export rounds."""
SHORTEST_LINE, SHORTEST_LINE_ROWS = 30 * MINUTE, 6
"""A shorter line is never an outage, since it may be the first segment of compressed data."""
NEARBY_CORNERS = 16
"""A tag is compressed once two segments longer than any in health have fewer corners between them.
Raw readings have a corner on nearly every row. The mean segment is taken over as many."""
COMPRESSED_FOR, COMPRESSED_FOR_ROWS = DAY, 100
"""It stays so this long after the last such segment, since on a ramp every reading is stored."""
LONGEST_SEGMENT, LONGEST_SEGMENT_MEANS = 12 * HOUR, 16
"""A compressed tag is dead once a segment outlasts both this time and this many mean segments.
PI by default stores a value at least every 8 hours."""

# Operating state

STOP_LEVEL = 0.15
"""Of a tag's usual high level: a load, flow or pressure below it speaks for a stop."""
STOP_QUORUM = 0.25
"""The share of the tags, and at least two, that must speak for a stop."""
IDLE_SHARE = 0.02
"""A tag that is below its stop level in more of the running rows cannot tell a stop."""
LEAST_RUNNING, MOST_SWITCHING = 0.2, 0.03
"""The shares of the healthy rows on which a machine runs, and on which it may start or stop."""
LOAD_CORRELATION, LOAD_SWING = 0.9, 0.5
"""Load tags follow the tag that leads the machine this closely, with this much of its relative
swing. Flows and stage pressures have about 1, temperatures 0.1 to 0.3."""
DISSENT = 0.25
"""The share of the load tags that keeps a machine running: a heater's flow against its three
pressures at zero, but not a turbine's one bottled-up pressure against the rest."""
COLD_LEVEL, COLD_RANGES = 0.8, 2
"""Any other tag is cold below this share of its healthy low, and most of them cold outvote the load
tags. Where no load tags are known, this many healthy ranges below will do. The coal unit's
temperatures go that far at a new low load."""
LOOK_PERIOD = MINUTE
TREND_LOOKS = (1, 2, 8)
"""Trends are taken once a period, over these numbers of periods. Long ones see through noise."""
SLOWEST_RUN_DOWN = 0.001 / MINUTE
"""Of a tag's high level: the pace of a run-down that takes 16 hours."""
FAST, FAST_MARGIN = 0.999, 1.2
"""A change is too fast for health beyond this quantile times this margin. At 0.99 the simulated
plants' ordinary ramps pass it daily."""
LOAD_PACE = 0.25
"""In a run-down the load falls at no less than this share of the relative pace of the tags that
fall too fast. If it is slower, they have a fault."""
LOW_LOAD = 0.9
"""Of a load tag's healthy low: any steady fall below it may be a run-down."""
RAMP_HOLD, RAMP_HOLD_ROWS = 10 * MINUTE, 2
"""How long a run-down or run-up may pause before the machine counts as running."""
LONGEST_WARMING = 2 * HOUR
"""A machine warms for as long as it was off, up to this, and for as long as it runs up."""

# Prediction interval

RANGE = (0.002, 0.998)
ERRORS = 3.0
EXTRAPOLATION = 0.3
CANCELLING = 0.53
WITH_PHYSICS = 0.3
LEVERAGE_FLOOR = 0.3
NEW_MARGIN = 0.15
UNFAMILIAR_WIDTH = 5.0
WARM_UP_MARGIN, LONGEST_SETTLING = 1.5, 6 * HOUR

# Limits
USUAL, WILD, WINSORISED = 0.9, 2.0, 0.98
SIGMAS, USUAL_RATE = 4.0, 0.5
ZN = 0.14
WANDER = 0.168
HEAVY_TAILS = 1.85
BLUNT = 0.75
BL = 2.3
W2, W3, SLOWN = 0.0, 0.3, 0.0
LS2, LEV2 = 1.0, 1.0
UNW, WPOW, NP, LEV = 0.5, 0.67, 1.0, 0.73
BLOCK = 30 * MINUTE, 3
FIT_MEMORY = 12 * HOUR, 8
LEAST_CHANGE = 0.15
MIX, U = 0.75, 1.75
STRETCHES, RECURRING, PEAK_MARGIN = 16, 4, 1.7
FAR = 1.0

# Baseline
SLOWEST_SHARE, SLOWEST, SLOWEST_FLOOR, SLOWEST_ROWS = 1 / 12, 8 * HOUR, 16 * HOUR, (4, 16)
ON_DELAY_SHARE, ON_DELAY, ON_DELAY_ROWS = 1 / 1000, 10 * MINUTE, 3
CLIP = 2.0
APART = 5.0
NOISE, NOISE_ROWS = 0.27, 24
RELEASE, COLLAPSE = 0.4, 0.125

# Recent
CONFIRMING = 2
SETTLING = 6 * HOUR, 12
LEVEL_MEMORY = 2 * DAY, 30
SPREAD_MEMORY = 21 * DAY, 90
FIRST_SPREAD = 2 * DAY, 10
CALM_SCALES = 4
STEP_MARGIN = 0.92
STEP_RELEASE = 0.5
LEAST_STEP = 0.25
STEP_HOLD = 7 * DAY, 14

# Events
OFF_DELAY, WEAK_OFF_DELAY = 5, 2 * DAY
PAPERS_WAIT = 10, 300
SIZE_MEMORY = DAY, 8
LEEWAY, SCATTERS = 0.3, 7.0
DEAD_DELAY = 30 * MINUTE, 6
LEAST_PULL = 0.1
BLIP = HOUR, 6
GRADES = (0.5, 1.0, 2.0)
TOLERABLE_LOSS = 0.5
TOLERABLE_SHIFTS = 4.0
MOST_BLUNTED, MOST_IN_ALARM = 1.5, 0.1
