"""The one owner of "stopped": a state machine driven by several tags that agree.

RUNNING -> STOPPING -> OFF -> WARMING -> RUNNING. A trip skips STOPPING, and a run-down that no stop
follows returns to RUNNING.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from forewarn.arrays import Flags, Floats, Memory, Records, Stamps, kernel
from forewarn.data.rows import Rows
from forewarn.data.spans import Span, merged
from forewarn.detection import settings
from forewarn.detection.sensor_health import ALIVE, MISSING, ZEROED, Codes
from forewarn.detection.stop_signs import SIGNS, learn_signs, many, quorum

OPERATING_STATES = ("running", "stopping", "off", "warming")
RUNNING, STOPPING, OFF, WARMING = range(4)

RunningRule = tuple[int, float, float]
"""The user's rule: a tag's position, and the levels between which the machine runs."""

_TRENDS = len(settings.TREND_LOOKS)
_LOOKS_KEPT = 2 * max(settings.TREND_LOOKS)
_RULES = np.dtype(
    [
        ("tag", np.int64),  # of the user's rule, or -1
        ("above", np.float64),
        ("below", np.float64),
        ("quorum", np.int64),
        ("many", np.int64),
        ("loads", np.int64),  # how many load tags there are
        ("dissent", np.float64),
        ("load_pace", np.float64),
        ("period", np.int64),
        ("looks", np.int64, _TRENDS),
        ("hold", np.int64),
        ("longest_warming", np.int64),
    ]
)
_MACHINE = np.dtype(
    [
        ("state", np.int64),
        ("off_since", np.int64),
        ("until", np.int64),  # when STOPPING or WARMING lapses
        ("looks", np.int64),  # taken so far
        ("stamps", np.int64, _LOOKS_KEPT),  # of the last looks, in a ring
        ("streaks", np.int64, _TRENDS),  # looks in a row on which each trend showed a ramp
        ("astray", np.bool_),  # whether the last look showed tags out of step
    ]
)


@dataclass(frozen=True)
class OperatingState:
    signs: Records
    rules: Records

    @classmethod
    def fit(cls, live: Floats, interval: int, rule: RunningRule | None = None) -> Self:
        """`live` is (tags, rows) of healthy readings, with NaN where dead or off."""
        look_rows = max(settings.LOOK_PERIOD // interval, 1)
        signs = learn_signs(live, look_rows, look_rows * interval)
        rules = (
            *(rule or (-1, 0.0, 0.0)),
            quorum(len(signs)),
            many(len(signs)),
            signs["load"].sum(),
            settings.DISSENT,
            settings.LOAD_PACE,
            look_rows * interval,
            settings.TREND_LOOKS,
            max(settings.RAMP_HOLD, settings.RAMP_HOLD_ROWS * interval),
            settings.LONGEST_WARMING,
        )
        return cls(signs, np.array([rules], _RULES))

    def fits(self, tags: int) -> bool:
        """Whether the arrays have the sizes that the compiled loop trusts."""
        found = self.signs.dtype, self.signs.shape, self.rules.dtype, self.rules.shape
        return bool(found == (SIGNS, (tags,), _RULES, (1,)) and self.rules["tag"][0] < tags)

    def start(self) -> Memory:
        seen = np.full((_LOOKS_KEPT, len(self.signs)), np.nan)
        return {"machine": np.zeros(1, _MACHINE), "seen": seen}

    def step(self, memory: Memory, rows: Rows, faults: Codes) -> Codes:
        """Each row's position in `OPERATING_STATES`, from the readings and the sensors' faults."""
        state = memory["machine"], memory["seen"]
        return _operate(rows.time, rows.values, faults, self.signs, self.rules, *state)


def stop_spans(raw: Rows, operating: Codes) -> list[Span]:
    """Each stop, from where its run-down began to where its run-up and warming ended."""
    off, running = operating == OFF, operating == RUNNING
    if not off.any() or not running.any():
        return []
    known = np.isfinite(raw.values) & running
    usual = np.nansum(raw.values * known, axis=1) / np.maximum(known.sum(axis=1), 1)
    shares = raw.values / np.where(usual > 0, usual, np.nan)[:, None]
    level = np.nan_to_num(np.clip(shares, 0, 2), nan=1.0).mean(axis=0)
    spans, edges = [], np.flatnonzero(np.diff(~running, prepend=False, append=False))
    for first, stop in edges.reshape(-1, 2):
        if off[first:stop].any():
            # With hindsight, a ramp reaches further than could be told at the time.
            first, stop = first - _climb(level[:first][::-1]), stop + _climb(level[stop:])
            spans.append(Span(int(raw.time[first]), int(raw.time[stop - 1])))
    return merged(spans)


def _climb(level: Floats) -> int:
    """For how many rows the level goes on rising, through noise."""
    top = 0
    while len(ahead := level[top + 1 : top + 1 + max(top // 8, 4)]) and ahead.max() > level[top]:
        top += 1 + int(ahead.argmax())
    return top


@kernel
def _operate(
    time: Stamps,
    values: Floats,
    faults: Codes,
    signs: Records,
    all_rules: Records,
    machines: Records,
    seen: Floats,
) -> Codes:
    rules, machine = all_rules[0], machines[0]
    states, doubtful = np.empty(len(time), np.int8), _doubtful(values, faults, signs, rules)
    for row in range(len(time)):
        stamp, was_off = time[row], machine.state == OFF
        votes = was_off or doubtful[row]
        if votes and _is_off(values[:, row], faults[:, row], signs, rules, was_off):
            if not was_off:
                machine.state, machine.off_since = OFF, stamp
        elif was_off:
            warming = min(stamp - machine.off_since, rules.longest_warming)
            machine.state = WARMING
            machine.until = max(machine.until, stamp + max(warming, rules.hold))
        elif stamp >= machine.until:
            machine.state = RUNNING
        # Stamps may jitter, so a look is due a little early.
        waited = stamp - machine.stamps[machine.looks % _LOOKS_KEPT]
        if waited >= 0.9 * rules.period or not machine.looks:
            machine.looks += 1
            now = machine.looks % _LOOKS_KEPT
            machine.stamps[now] = stamp
            for tag in range(len(signs)):
                seen[now, tag] = np.nan if faults[tag, row] else values[tag, row]
            if _ramps(seen, signs, rules, machine) and machine.state != OFF:
                if machine.state == RUNNING:
                    machine.state, machine.until = STOPPING, stamp
                machine.until = max(machine.until, stamp + rules.hold)
        states[row] = machine.state
    return states


@kernel
def _doubtful(values: Floats, faults: Codes, signs: Records, rules: Records) -> Flags:
    """The rows on which anything speaks for a stop. The others need no vote."""
    doubtful = np.zeros(values.shape[1], np.bool_)
    for tag in range(len(signs)):
        line, stop, above, below = values[tag], signs[tag].stop, rules.above, rules.below
        for row in range(len(line)):
            doubtful[row] |= abs(line[row]) < stop
        if tag == rules.tag:
            for row in range(len(line)):
                doubtful[row] |= not above < line[row] < below
    return doubtful


@kernel
def _is_off(values: Floats, faults: Codes, signs: Records, rules: Records, was_off: bool) -> bool:
    """The vote. Dead tags abstain, but for those at zero, which a stop may explain."""
    heard = down = unknown = loads = working = others = cold = 0
    for tag in range(len(signs)):
        sign, value = signs[tag], abs(values[tag])
        heard += faults[tag] == ALIVE or (faults[tag] == ZEROED and value > 0)
        if not sign.stop:
            continue
        if value < sign.stop:
            down += 1
            loads += sign.load
        elif faults[tag]:
            unknown += 1
        elif sign.load:
            loads += 1
            # To keep running takes less than to start: a bypass passes steam too.
            working += value > (sign.low if was_off else min(2 * sign.stop, sign.low))
        else:
            others += 1
            cold += value < sign.cold
    cooled = 2 * cold > others
    if rules.tag >= 0 and faults[rules.tag] != MISSING:
        dead = faults[rules.tag] != ALIVE
        if not rules.above < values[rules.tag] < rules.below:
            belied = dead and signs[rules.tag].load and working > 0 and 2 * working >= loads
            return cooled or not belied
        if not dead:
            return False
    if not heard and rules.loads < len(signs):
        return was_off  # no stop takes even the temperatures to exactly zero: the feed is dead
    if down + unknown * was_off < rules.quorum:
        return False
    dissent = working > 0 and working >= rules.dissent * loads if rules.loads > 1 else others > 0
    return cooled or not dissent


@kernel
def _ramps(seen: Floats, signs: Records, rules: Records, machine: Records) -> bool:
    """Whether the machine runs down, or while it warms, up."""
    now, ramps, astray = machine.looks % _LOOKS_KEPT, False, False
    for trend in range(_TRENDS):
        then, way = _span(rules, machine, trend)
        fast = plunging = low = 0  # tags too fast; those of them, and of the load tags, below range
        pace, shows, falling = 0.0, False, 0
        for tag in range(len(signs)):
            sign, fall = signs[tag], way * (seen[then, tag] - seen[now, tag])
            if fall > sign.fast[trend]:
                fast, pace = fast + 1, pace + fall / sign.stop
                plunging += seen[now, tag] < sign.low
            if sign.load:
                falling += fall > sign.steady[trend]
                low += fall > sign.sinking[trend] and seen[now, tag] < sign.edge
        if fast > 1 or low:
            least = rules.load_pace * pace / max(fast, 1)
            moving = loads = leading = 0
            for tag in range(len(signs)):
                sign, fall = signs[tag], way * (seen[then, tag] - seen[now, tag])
                moves = fall > max(sign.steady[trend], least * sign.stop)
                moving += moves
                loads += sign.load and not np.isnan(fall)
                leading += sign.load and moves
            # Once a ramp is under way, a pressure that has reached its floor does not end it.
            most = (1 - rules.dissent if machine.state == RUNNING else 0.5) * loads
            led = moving >= rules.many and (low > most or (fast > 1 and leading > most))
            shows = led or plunging >= rules.many
        machine.streaks[trend] = (machine.streaks[trend] + 1) * shows
        # A step shows for as many looks as the trend spans, and a ramp for longer.
        ramps |= machine.streaks[trend] > rules.looks[trend]
        if falling > (1 - rules.dissent) * rules.loads:
            astray |= _out_of_step(seen, signs, rules, machine, trend)[0] >= rules.quorum
    # Several tags that lose step with a falling load run down with it. One look may be noise.
    astray, machine.astray = astray and machine.astray, astray
    for trend in range(_TRENDS if astray else 0):
        astray &= not _out_of_step(seen, signs, rules, machine, trend)[1]
    return ramps or astray


@kernel
def _span(rules: Records, machine: Records, trend: int) -> tuple[int, float]:
    """The look at which a trend begins, and the factor that makes a fall since then its change."""
    now, looks = machine.looks % _LOOKS_KEPT, rules.looks[trend]
    then = (machine.looks - looks) % _LOOKS_KEPT
    # A change across a gap counts at its mean pace.
    way = min(looks * rules.period / (machine.stamps[now] - machine.stamps[then]), 1.0)
    return then, -way if machine.state == WARMING else way


@kernel
def _out_of_step(
    seen: Floats, signs: Records, rules: Records, machine: Records, trend: int
) -> tuple[int, int]:
    """How many tags do not follow the load as in health, and how many of them look faulty."""
    now, (then, way) = machine.looks % _LOOKS_KEPT, _span(rules, machine, trend)
    load, loads = 0.0, 0
    for tag in range(len(signs)):
        fall = way * (seen[then, tag] - seen[now, tag])
        if signs[tag].load and not np.isnan(fall):
            load, loads = load + fall / signs[tag].stop, loads + 1
    load, astray, faulty = load / max(loads, 1), 0, 0
    for tag in range(len(signs)):
        sign = signs[tag]
        own = abs(way * (seen[then, tag] - seen[now, tag]) - sign.follows[trend] * load)
        if own > sign.astray[trend]:
            # In a run-down the load tags keep together, and no other far outpaces them.
            astray += 1
            faulty += sign.load > 0 or rules.load_pace * own > load * sign.stop
    return astray, faulty
