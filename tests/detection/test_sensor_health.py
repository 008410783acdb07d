"""Which readings are dead, since when, and how far interpolated ones can be trusted."""

from dataclasses import replace

import numpy as np
import pytest
from machines import changed, machine

import forewarn
from forewarn.arrays import HOUR, MINUTE
from forewarn.data.rows import Rows
from forewarn.detection.sensor_health import (
    ALIVE,
    INTERPOLATED,
    MISSING,
    STUCK,
    ZEROED,
    SensorHealth,
)
from forewarn.report.quality import summarise
from forewarn.simulation.plants import simulate

DATA = machine(9000)
VALUES = np.ascontiguousarray(DATA.drop("time").to_numpy().T)
TIME = np.arange(9000) * MINUTE
OUTLET = VALUES[-1]


def examined(line, held=None):
    """The findings on a tag whose first 5,000 rows are healthy."""
    health = SensorHealth.fit(line[None, :5000], MINUTE)
    rows = Rows(TIME, line[None], None if held is None else held[None])
    return [None if each is None else each[0] for each in health.step(health.start(), rows)]


def spliced(line, readings, first=6000, stop=7000):
    line = line.copy()
    line[first:stop] = readings
    return line


def noise(size, rows=1000):
    return np.random.default_rng(0).normal(0, size, rows)


def swinging_door(line, deviation):
    kept, low, high = [0], -np.inf, np.inf
    for row in range(1, len(line)):
        if not low <= (line[row] - line[kept[-1]]) / (row - kept[-1]) <= high:
            kept, low, high = [*kept, row - 1], -np.inf, np.inf
        rise, run = line[row] - line[kept[-1]], row - kept[-1]
        low, high = max(low, (rise - deviation) / run), min(high, (rise + deviation) / run)
    return np.interp(np.arange(len(line)), kept, line[kept])


def deadband(line, deviation):
    kept = [0]
    for row in range(1, len(line)):
        if abs(line[row] - line[kept[-1]]) > deviation:
            kept.append(row)
    return np.interp(np.arange(len(line)), kept, line[kept])


LINE = np.linspace(OUTLET[6000], OUTLET[6000] + 7, 1000)
DEATHS = {
    "missing": (spliced(OUTLET, np.nan), MISSING, 0),
    "frozen": (spliced(OUTLET, OUTLET[6000]), STUCK, 3),
    "frozen at full scale": (spliced(OUTLET, 250.0), STUCK, 3),
    "flickering": (spliced(OUTLET, 175 + noise(0.003)).round(2), STUCK, 32),
    "stuck with noise": (spliced(OUTLET, 175 + noise(0.01)), STUCK, 32),
    "stuck with more noise": (spliced(OUTLET, 175 + noise(0.05)), STUCK, 128),
    "zeroed": (spliced(OUTLET, 0.0), ZEROED, 0),
    "zeroed with noise": (spliced(OUTLET, noise(0.3)), ZEROED, 0),
    "line": (spliced(OUTLET, LINE), INTERPOLATED, 31),
    "rounded line": (spliced(OUTLET, LINE).round(2), INTERPOLATED, 31),
    "line rounded unlike the healthy rows": (spliced(OUTLET, LINE.round(2)), INTERPOLATED, 31),
}


@pytest.mark.parametrize("death", DEATHS)
def test_a_dead_tag_is_named_soon_and_dated_from_its_death(death):
    line, fault, delay = DEATHS[death]
    faults, since, _ = examined(line)
    assert set(faults[6000 + delay : 7000]) == {fault}
    assert not faults[:6000].any()
    assert not faults[7005:].any()
    assert abs(since[6999] - TIME[6000]) <= delay * MINUTE * (fault == STUCK) / 2


def test_live_tags_cost_no_further_arrays():
    health = SensorHealth.fit(VALUES[:, :5000], MINUTE)
    faults, since, errors = health.step(health.start(), Rows(TIME[:5000], VALUES[:, :5000].copy()))
    assert (faults.any(), since, errors) == (False, None, None)


PUSHED = np.minimum(OUTLET + np.clip(np.arange(9000) - 6000, 0, None) / 50, 195)
HABITS = {
    "quantised": OUTLET.round(0),
    "sample and hold": np.repeat(OUTLET[::5], 5),
    "at its limit": np.minimum(spliced(OUTLET, 200), 180),
    "at its limit, with noise": np.minimum(spliced(OUTLET, 200), 180) + noise(0.01, 9000),
    "at a new limit": PUSHED,
    "at a new limit, with noise": PUSHED + noise(0.01, 9000),
    "at rest at zero": np.maximum(spliced(OUTLET, 0) - 175, 0),
    "switched on and off": spliced(OUTLET * (np.arange(9000) // 400 % 2), 0),
    "sinking through zero": spliced(OUTLET, OUTLET[6000:] - np.arange(3000) / 10, stop=9000),
    "constant": np.ones(9000),
}


@pytest.mark.parametrize("habit", HABITS)
def test_what_a_live_tag_does_is_no_fault(habit):
    assert not examined(HABITS[habit])[0].any()


def test_a_held_value_is_not_stuck():
    held = spliced(np.zeros(9000, bool), True)
    assert not examined(spliced(OUTLET, OUTLET[5999]), held)[0].any()


@pytest.mark.parametrize("value", [OUTLET[2000], 0.0])
def test_a_death_in_the_healthy_span_does_not_become_a_habit(value):
    faults = examined(spliced(spliced(OUTLET, value, 2000, 2600), value))[0]
    assert faults[2003:2600].all()
    assert faults[6003:7000].all()


def test_a_feed_that_often_freezes_whole_does_not_either():
    values = VALUES.copy()
    for first in range(500, 9000, 1000):
        values[:, first : first + 24] = values[:, [first]]
    health = SensorHealth.fit(values[:, :5000], MINUTE)
    assert health.step(health.start(), Rows(TIME, values)).faults[:, 6503:6524].all()


@pytest.mark.parametrize("step", [MINUTE, 10 * MINUTE, HOUR])
def test_a_steady_load_after_a_cycling_one_is_not_stuck(step):
    cycling, steady = (
        simulate("heater", days=14, step=step, load_range=loads).frame.drop("time").to_numpy().T
        for loads in ((0.45, 1.0), (0.7, 0.7))
    )
    health = SensorHealth.fit(cycling, step)
    rows = Rows(np.arange(steady.shape[1]) * step, np.ascontiguousarray(steady))
    assert (health.step(health.start(), rows).faults != ALIVE).mean() < 0.01


@pytest.mark.parametrize("compress", [swinging_door, deadband])
@pytest.mark.parametrize("deviation", [0.5, 1.5])
def test_compressed_data_is_alive_with_about_its_true_error(compress, deviation):
    line = spliced(OUTLET, compress(OUTLET[5000:], deviation), 5000, 9000)
    faults, _, errors = examined(line)
    assert not faults[5100:].any()
    assert 0.5 < np.sqrt(np.mean(errors[5100:] ** 2)) / (line - OUTLET)[5100:].std() < 2.5


def test_an_outage_in_compressed_data_is_still_found():
    line = spliced(OUTLET, swinging_door(OUTLET[5000:], 0.5), 5000, 9000)
    faults, since, _ = examined(spliced(line, LINE))
    assert (faults[6800], since[6800]) == (INTERPOLATED, TIME[6000])


@pytest.mark.parametrize("seed", range(5))
def test_any_chunking_gives_the_batch(seed):
    random = np.random.default_rng(seed)
    lines = [line for line, *_ in DEATHS.values()]
    values = np.array([*lines, spliced(OUTLET, deadband(OUTLET[6000:7000], 1))])
    health = SensorHealth.fit(values[:, :5000], MINUTE)
    values[random.random(values.shape) < 0.01] = np.nan
    rows = Rows(TIME, values, random.random(values.shape) < 0.02).where(random.random(9000) < 0.99)
    batch, memory = health.step(health.start(), rows), health.start()
    chunk = np.cumsum(random.random(len(rows)) < random.choice([0.01, 0.2]))
    for number in np.unique(chunk):
        parts = health.step(memory, rows.where(chunk == number))
        for part, whole in zip(parts, batch, strict=True):
            np.testing.assert_array_equal(whole[:, chunk == number], 0 if part is None else part)


def test_arrays_of_other_sizes_are_noticed():
    health = SensorHealth.fit(VALUES, MINUTE)
    assert health.fits(5)
    assert not health.fits(6)
    assert not replace(health, habits=np.zeros(5)).fits(5)


@pytest.mark.parametrize("with_monitor", [False, True])
def test_the_data_summary_agrees_with_the_scorer(with_monitor):
    data = changed(DATA, "outlet", 6000, 6010, to=OUTLET[6000])
    data = changed(changed(data, "flow", 7000, 7500, to=0.0), "inlet", 8000, to=LINE)
    cleaner = forewarn.fit(DATA[:5000], "outlet").learned.cleaner if with_monitor else None
    found = {
        (tag["tag"], kind, tag[kind]["seconds"] / 60)
        for tag in summarise(forewarn.Recording.from_frame(data), None, cleaner).to_json()["tags"]
        for kind in ("frozen", "zeroed", "interpolated")
        if tag[kind]["count"]
    }
    assert found == {
        ("outlet", "frozen", 9),
        ("flow", "zeroed", 499),
        ("inlet", "interpolated", 999),
    }
