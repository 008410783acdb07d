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
TREND_LOOKS = (1, 2, 6, 12)
"""Trends are taken once a period, over these numbers of periods. Long ones see through noise."""
FINE_TRENDS = 30 * MINUTE
"""If the longest trend is no longer, fainter signs of a run-down count: a slower fall, from the
very edge of the healthy range, and tags out of step with the load. In the coal unit's and the gas
turbine's slower rows, ordinary load following shows the same signs."""
SLOWEST_RUN_DOWN, SLOWEST_FINE_RUN_DOWN = 0.001 / MINUTE, 0.0005 / MINUTE
"""Of a tag's high level: the pace of a run-down that takes 16 hours, and what is left of that pace
while the load's own wander runs against it."""
FAST, FAST_MARGIN = 0.999, 1.2
"""A change is too fast for health, or out of step with the load, beyond this quantile times this
margin. At 0.99 the simulated plants' ordinary ramps pass it daily."""
LOAD_PACE = 0.25
"""In a run-down the load falls at no less than this share of the relative pace of the tags that
fall too fast. If it is slower, they have a fault."""
SINKING = 3
"""In such trends, a load tag below its range must also fall by this many of its `CALM` changes.
Without that the simulated turbine, held at a new low load, is stopping for half of the time. At 4
the slowest run-downs of the heater go unseen."""
LOW_LOAD = 0.9
"""Of a tag's healthy low: below it the tag is clearly out of range, and above it at work."""
RAMP_HOLD, RAMP_HOLD_ROWS = 10 * MINUTE, 2
"""How long a run-down or run-up may pause before the machine counts as running."""
LONGEST_WARMING = 2 * HOUR
"""A machine warms for as long as it was off, up to this, and for as long as it runs up."""

# The prediction interval. benchmarks/settings_study.py shows what each number here and under
# the next three headings does to each data set.

RANGE = (0.002, 0.998)
"""The quantiles that bound a tag's healthy range."""
NEW_MARGIN = 0.15
"""Of that range: how far beyond it a reading is a new condition."""
UNFAMILIAR_WIDTH = 5.0
"""At a new condition, an interval this many times the healthy one makes the row unfamiliar. That is
6% of the gas turbine's rows, and about 60% of the coal unit's new range."""
ERRORS = 3.0
"""The standard errors of a prediction that a limit makes room for."""
EXTRAPOLATION = 0.275
"""The standard error beyond the healthy range, as a share of the change predicted there. The coal
unit's new range and the gas turbine's part loads need it."""
CANCELLING = 0.45
"""The part of it that is taken of the changes' sizes, since inputs that cancel may cease to."""
LONE_TAG = 0.65
"""What is left of it unless most load tags agree. A tag beyond its range alone may be the fault."""
WITH_PHYSICS = 0.27
"""What is left of it, and of the leverage, where physics gives a first estimate. With more, the
coal unit's new range hides 10 degF."""
LEVERAGE, LEVERAGE_FLOOR = 0.75, 0.25
"""The share of the excess leverage that counts, and the variance added to each of its components,
in standard units. Without leverage the wind turbine alarms all summer; without the floor a biased
input would widen the very limit that should find it."""
LOAD_LEVERAGE = 0.6
"""Leverage per squared standard deviation of the load beyond its range. With every tag watched
there is no other, and the coal turbine's reheat temperature droops at low load."""
WARM_UP_MARGIN, LONGEST_SETTLING = 1.5, 6 * HOUR
"""After a stop, limits widen by this many times the residual left at the restart. That fades over
as long as the stop lasted, up to this."""

# Control limits

USUAL, WILD, WINSORISED = 0.9, 2.0, 0.98
"""A healthy residual is cut off at `WILD` times its `USUAL` quantile, and its averages at the last
quantile, so that a few bad rows set no limit."""
SIGMAS, USUAL_RATE = 3.65, 0.5
"""The limit on the slowest EWMA in standard deviations, for one target at this many false events a
month."""
HEAVY_TAILS = 2.0
"""The factor on that for a single row. Slower averages are nearer to normal."""
SHARING = 2.0
"""A target's share of the false events falls with this power of the number of targets. At 1, which
holds for normal tails, the simulated plants have three times the accepted rate."""
WANDER = 0.145
"""Wander that the healthy span cannot show, per e-fold of time, in RMS values of the steady EWMA.
The short records of SKAB and Cranfield need it."""
UNEXPLAINED = 73.0
"""Further wander, times the square of the slow EWMA's RMS over the target's range. What the inputs
hardly explain has another driver, such as the transformer's weather."""
STRETCHES, RECURRING, PEAK_MARGIN = 16, 4, 1.95
"""A limit is at least this many times the peak that an EWMA reaches in `RECURRING` stretches of
the healthy span. The simulated turbine's valve position has such peaks at full load."""
BLUNT = 0.75
"""Of its healthy range: with a smallest shift above it, a target is not usefully watched."""
MOST_BLUNTED, MOST_IN_ALARM = 1.5, 0.1
"""Extensions may raise a smallest shift to this many times the first. One is refused if that leaves
more than this share of the old or the new rows in alarm."""

# The charts. A pair is a duration, and the fewest rows that it may be.

SLOWEST_SHARE, SLOWEST = 1 / 12, 8 * HOUR
"""The slowest EWMA's time constant: this share of the healthy span, up to this."""
SLOWEST_FLOOR, SLOWEST_ROWS = 16 * HOUR, (4, 16)
"""It is at least as many rows as fill this time, kept between these two numbers."""
ON_DELAY_SHARE, ON_DELAY, ON_DELAY_ROWS = 1 / 1000, 10 * MINUTE, 3
"""The on-delay: this share of the healthy span, up to this, and at least this many rows."""
CLIP = 2.0
"""In limits: the least at which one row is cut off before it enters an EWMA."""
APART = 4.5
"""An EWMA that exceeds the next faster one by this many healthy RMS values starts afresh. So an
alarm ends with its fault, as SKAB's labels do."""
NOISE_ROWS = 16
"""The fewest rows in the EWMA of the moving range, which finds Tennessee Eastman's noise faults."""
RELEASE, COLLAPSE = 0.4, 0.125
"""The deadband: an alarm ends below this score, or below 1 and this share of its peak. The gas
turbine's clogging filter sinks this far in the heat of summer."""
STEP_MARGIN = 1.15
"""The recent chart's limit in standard deviations of its own errors, over the baseline's."""
LEAST_STEP, LEAST_STEP_OF_RANGE = 0.55, 0.3
"""It is at least this share of the baseline's limit, or of the target's range if that is less."""
STEP_RELEASE = 0.5
"""Of that limit: a level within it is calm."""
CALM_SCALES, CONFIRMING = 4, 1.4
"""In time constants of the steady EWMA: the calm before a step, and how long it must stay."""
LEVEL_MEMORY = 2 * DAY, 30
SPREAD_MEMORY = 21 * DAY, 90
FIRST_SPREAD = 2 * DAY, 3
"""How long the recent chart remembers its level, and its errors and slope; and what the baseline's
limit counts for at the start."""
STEP_HOLD, LASTING_STEP = (7 * DAY, 14), 2.0
"""A step that stays within the baseline's limits is in alarm for this long, and after that while it
is this many times the recent chart's limit. The transformer's weather undoes smaller ones."""

# Events

OFF_DELAY, WEAK_OFF_DELAY = 5, 2 * DAY
"""An event ends after this many on-delays without alarm, or this time over the square of its peak
score: a weak fault may show at some loads only."""
AGED_OFF_DELAY = 0.5, 12 * HOUR
"""It also waits this share of its age, up to this time, or a swinging fault is many events."""
PAPERS_SHARE, PAPERS_WAIT = 1 / 9, (10, 300)
"""Under the papers' rule it waits this share of its age, kept between these numbers of rows."""
SETTLING = 6 * HOUR, 12
"""An event's first hours are all its own, and a step that stays this long is a new level."""
BLOCK = 30 * MINUTE, 3
FIT_MEMORY = 12 * HOUR, 8
"""Under an open event, levels are taken over such blocks, and fitted over this time or as many
blocks. That sees the day's loads."""
SCATTERS, LEAST_CHANGE = 7.0, 0.15
"""A block is news beyond this many of the fit's mean errors, and this share of the level. With
less, simulated faults that swing with the load split into several events."""
LEEWAY = 0.3
"""Two levels within this share of each other are alike."""
SIZE_MEMORY = DAY, 8
"""The time before a later event from which its size is measured."""
DEAD_DELAY = 30 * MINUTE, 6
"""A sensor is dead for this long before that is an event, and alive as long before it ends."""
LEAST_PULL = 0.1
"""A dead input matters if a standard deviation of it moves a prediction by this many limits."""
BLIP = HOUR, 6
"""A shorter event stays low, whatever its size."""
GRADES = (0.5, 1.0, 2.0)
"""The shares of the tolerable at which the severities after the first begin."""
TOLERABLE_LOSS = 0.5
"""In percent of the heat rate."""
TOLERABLE_SHIFTS = 8.0
"""Where a tag's unit is unknown, this many smallest shifts are tolerable, up to its healthy range.
At 4, nearly half of the gas turbine's events are critical."""
