"""A quiet verdict can be believed, and a loud one ranks the work."""

from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from machines import at, changed, machine, states
from scipy.signal import lfilter

import forewarn
from forewarn.arrays import DAY, HOUR, MINUTE
from forewarn.simulation.plants import simulate

DATA = machine(9000)
YEAR = 8760


@pytest.fixture(scope="module")
def monitor():
    return forewarn.fit(DATA[:5000], "outlet")


@pytest.fixture(scope="module")
def transformer():
    """Two years, hourly: the oil follows the weather far more than the load."""
    random, hours = np.random.default_rng(0), np.arange(2 * YEAR)
    spells = lfilter([0.3], [1, -0.99], random.normal(size=len(hours)))
    ambient = 12 - 12 * np.cos(hours * 2 * np.pi / YEAR) + spells
    load = 10 + 3 * np.sin(hours * 2 * np.pi / 24) + random.normal(0, 1, len(hours))
    return pl.DataFrame(
        {
            "time": [at(hour, 60) for hour in hours.tolist()],
            "load": load,
            "reactive": 0.3 * load + random.normal(0, 0.3, len(hours)),
            "ambient": ambient,
            "oil": ambient + load + random.normal(0, 0.3, len(hours)),
        }
    )


@pytest.fixture(scope="module")
def blunt(transformer):
    return forewarn.fit(transformer[:YEAR].drop("ambient"), "oil")


def test_a_target_that_follows_an_unmeasured_input_makes_the_verdict_partial(transformer, blunt):
    summary = blunt.score(transformer[YEAR:]).summary
    assert summary.verdict.status == "partial"
    assert "oil cannot be watched usefully" in str(summary)
    assert "ambient or cooling-water temperature" in str(summary)
    assert (
        forewarn.fit(transformer[:YEAR], "oil").score(transformer).summary.verdict.status
        == "normal"
    )


def test_a_missing_input_that_the_export_holds_is_named(transformer):
    monitor = forewarn.fit(transformer[:YEAR], "oil", tags=["load", "reactive"])
    assert "It probably depends on ambient" in monitor.notes[0]


@pytest.mark.parametrize("row", [1000, 3000, 5000, 7000])
def test_a_step_in_such_a_target_is_found_in_any_season(transformer, blunt, row):
    (event,) = blunt.score(
        changed(transformer[YEAR:], "oil", row, row + 100, add=25)
    ).events.to_dicts()
    assert timedelta(0) <= event["start"] - at(YEAR + row, 60) < timedelta(days=1)
    assert event["deviation"] == pytest.approx(25, abs=8)


def test_a_reading_far_beyond_anything_healthy_alarms_however_slowly_it_came(transformer, blunt):
    later = transformer[YEAR:]
    rise = np.minimum(np.arange(YEAR) / 6000, 1)
    creeping = later.with_columns(pl.col("oil") * (1 - rise) + (90 + pl.col("reactive")) * rise)
    assert set(states(blunt, creeping)[6000:]) == {"alarm"}


def test_a_deviation_beyond_the_users_limit_alarms(transformer):
    asset = {
        "kind": "generic",
        "targets": ["oil"],
        "inputs": ["load", "reactive"],
        "limits": {"oil": 20},
    }
    monitor = forewarn.fit(transformer[:YEAR], asset=asset)
    creeping = transformer[YEAR:].with_columns(pl.col("oil") + np.linspace(0, 40, YEAR))
    result = monitor.score(creeping)
    beyond = result.residuals["oil"].rolling_min(6) > 20
    assert set(result.samples["state"].filter(beyond)) == {"alarm"}


def test_a_large_step_in_such_a_target_stays_in_alarm_and_ranks_high(transformer, blunt):
    data = changed(transformer.drop("ambient"), "oil", YEAR + 3000, add=45)[YEAR : YEAR + 4000]
    event = blunt.score(data).events.row(-1, named=True)
    assert event["end"] is None
    assert event["severity"] in ("high", "critical")


def test_rows_are_unjudged_where_dead_inputs_would_hide_the_users_limit():
    inputs = ["load", "inlet", "flow", "pressure"]
    asset = {"kind": "generic", "targets": ["outlet"], "inputs": inputs, "limits": {"outlet": 0.3}}
    monitor = forewarn.fit(DATA[:5000], asset=asset)
    assert set(states(monitor, DATA[5000:].drop("inlet", "flow"))) == {"no_data"}


def test_a_tag_with_a_limit_is_watched():
    asset = {
        "kind": "generic",
        "targets": ["outlet"],
        "inputs": DATA.columns[1:5],
        "limits": {"pressure": 1},
    }
    events = (
        forewarn.fit(DATA[:5000], asset=asset).score(changed(DATA, "pressure", 7000, add=2)).events
    )
    assert events["tag"].to_list() == ["pressure"]


@pytest.mark.parametrize("plant", ["heater", "turbine"])
def test_the_smallest_shift_is_alike_across_seeds_and_spans(plant):
    runs = [simulate(plant, days=14, step=5 * MINUTE, seed=seed) for seed in range(1, 5)]
    found = [
        forewarn.fit(run.frame[skip:], asset=run.asset).detectable
        for run in runs
        for skip in (0, 288)
    ]
    for tag in found[0]:
        shifts = np.array([each[tag][0] for each in found])
        assert shifts.max() < 3.5 * shifts.min()
        assert shifts[::2] == pytest.approx(shifts[1::2], rel=0.4)


def test_extending_again_and_again_keeps_the_sensitivity():
    wander = lfilter([0.002], [1, -0.9995], np.random.default_rng(4).normal(size=30_000))
    data = changed(machine(30_000), "outlet", 0, add=wander)
    monitor = forewarn.fit(data[:6000], "outlet")
    first = monitor.detectable["outlet"][0]
    for start in range(6000, 30_000, 6000):
        monitor = monitor.extend(data[start : start + 6000])
        assert monitor.detectable["outlet"][0] <= 1.5001 * first


def test_an_extension_that_would_blind_the_monitor_is_refused(monitor):
    with pytest.raises(forewarn.DataError, match="rebaseline"):
        monitor.extend(changed(DATA, "outlet", 0, add=1)[6000:7500])


@pytest.mark.parametrize("rows", [10, 45])
def test_a_blip_is_never_above_low(monitor, rows):
    events = monitor.score(changed(DATA, "outlet", 6000, 6000 + rows, add=100)).events
    assert events["severity"].to_list() == ["low"]


def test_severity_follows_the_sustained_size():
    units = forewarn.Recording.from_frame(DATA[:5000], units={"outlet": "degC"})
    monitor = forewarn.fit(units, "outlet")
    grades = [
        monitor.score(changed(DATA, "outlet", 6000, add=size)).events["severity"][0]
        for size in (1, 3, 6, 12)
    ]
    assert grades == ["low", "medium", "high", "critical"]


def compressed(frame, times_noise):
    """As a historian keeps it: a reading is stored once it leaves the line from the last two."""
    columns = {}
    for tag in frame.columns[1:]:
        line = frame[tag].to_numpy()
        band, kept = times_noise * np.median(np.abs(np.diff(line))), [0]
        for row in range(2, len(line)):
            chord = np.linspace(line[kept[-1]], line[row], row - kept[-1] + 1)
            if np.abs(chord - line[kept[-1] : row + 1]).max() > band:
                kept.append(row - 1)
        kept.append(len(line) - 1)
        columns[tag] = np.interp(np.arange(len(line)), kept, line[kept])
    return frame.with_columns(**columns)


@pytest.mark.parametrize("times_noise", [3, 10])
@pytest.mark.parametrize("plant", ["heater", "turbine"])
def test_compressed_data_raises_no_event_but_a_fault_in_it_does(plant, times_noise):
    run = simulate(plant, days=19, seed=3)
    monitor = forewarn.fit(run.frame[: 14 * 1440], asset=run.asset)
    later = compressed(run.frame[14 * 1440 :], times_noise)
    assert monitor.score(later).events.is_empty()
    assert set(states(monitor, changed(later, run.target, 3000, add=8))[3300:]) == {"alarm"}


def test_a_turbine_far_below_its_trained_load_is_unfamiliar():
    trained = simulate("turbine", days=14, seed=2, load_range=(0.6, 0.95))
    low = simulate("turbine", days=5, seed=2, load_range=(0.3, 0.4))
    result = forewarn.fit(trained.frame, asset=trained.asset).score(low.frame)
    assert result.events.is_empty()
    assert (result.samples["state"] == "unfamiliar").mean() > 0.9


@pytest.mark.parametrize("plant", ["heater", "turbine"])
@pytest.mark.parametrize("hours", [3, 30])
def test_a_shutdown_raises_no_event_with_every_tag_watched(plant, hours):
    run = simulate(plant, days=18, seed=3, shutdowns=[(15 * DAY, 15 * DAY + hours * HOUR)])
    assert forewarn.fit(run.frame[: 14 * 1440]).score(run.frame[14 * 1440 :]).events.is_empty()
