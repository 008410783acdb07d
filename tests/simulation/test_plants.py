from datetime import UTC, datetime

import numpy as np
import pytest

from forewarn.arrays import DAY, HOUR, MINUTE, SECOND
from forewarn.errors import OptionError
from forewarn.simulation.plants import PLANTS, Fault, simulate
from forewarn.simulation.timeline import Timeline


@pytest.mark.parametrize(("plant", "tags"), [("heater", 11), ("turbine", 13)])
def test_a_recording_with_its_asset(plant, tags):
    run = simulate(plant, days=1, start=datetime(2024, 3, 1, tzinfo=UTC))
    assert run.frame.shape == (1440, tags + 1)
    assert run.frame["time"][-1] == datetime(2024, 3, 1, 23, 59, tzinfo=UTC)
    assert run.recording.units == run.asset.units
    assert set(run.recording.descriptions) == set(run.asset.tags) == set(run.recording.tags)
    assert run.target == run.asset.targets[0]
    assert not run.labels["faulty"].any()


@pytest.mark.parametrize(("plant", "kind"), [("heater", "fouling"), ("turbine", "deposits")])
def test_a_seed_fixes_all_but_the_fault(plant, kind):
    healthy = simulate(plant, days=1, seed=3).frame
    faulty = simulate(plant, days=2, seed=3, faults=[Fault(kind, 0.1, 12 * HOUR)]).frame
    assert healthy[:720].equals(faulty[:720])
    assert not healthy.equals(faulty[:1440])
    assert not healthy.equals(simulate(plant, days=1, seed=4).frame)


@pytest.mark.parametrize("step", [SECOND, 45 * SECOND, 10 * MINUTE, 450 * SECOND])
def test_the_step_only_samples_the_plant(step):
    joined = simulate("heater", days=0.5).frame.join(
        simulate("heater", days=0.5, step=step).frame, on="time"
    )
    assert (joined["outlet_temperature"] - joined["outlet_temperature_right"]).abs().mean() < 0.1


def test_labels_follow_the_ramp_and_the_repair():
    faults = [Fault("fouling", 0.2, 2 * HOUR, ramp=2 * HOUR, end=6 * HOUR)]
    labels = simulate("heater", days=0.3, step=HOUR, faults=faults).labels
    assert labels["size"].to_list() == [0, 0, 0, 0.1, 0.2, 0.2, 0, 0]
    assert labels["fault"].to_list() == [None] * 2 + ["fouling"] * 4 + [None] * 2
    assert labels["faulty"].equals(labels["fault"].is_not_null())


def test_sensor_faults_touch_only_their_tag():
    faults = [
        Fault("sensor-bias", -2, DAY, tag="outlet_temperature"),
        Fault("sensor-drift", 3, DAY, tag="drain_temperature"),
        Fault("sensor-freeze", 0, DAY, tag="level"),
    ]
    healthy, faulty = (simulate("heater", days=3, faults=f).frame for f in ((), faults))
    tags = [fault.tag for fault in faults]
    assert healthy.drop(tags).equals(faulty.drop(tags))
    change = faulty.select(tags) - healthy.select(tags)
    assert change.row(2880)[:2] == pytest.approx((-2, 3), abs=0.011)
    assert faulty["level"][1440:].n_unique() == 1


@pytest.mark.parametrize("plant", PLANTS)
def test_a_shutdown(plant):
    run = simulate(plant, days=3, shutdowns=[(DAY, 2 * DAY)])
    running = run.asset.running.holds(run.frame[run.asset.running.tag].to_numpy())
    assert not running[1440:2880].any()
    assert running[:1300].all() and running[3100:].all()
    assert run.labels["running"].sum() == 2880
    assert run.frame[run.target][2870] < 80


@pytest.mark.parametrize("plant", PLANTS)
@pytest.mark.parametrize("load", [0.3, 1.05])
def test_the_largest_faults_stay_within_the_steam_tables(plant, load):
    for kind, fault in PLANTS[plant].faults.items():
        faults = [Fault(kind, fault.largest, 0)]
        stops = [(8 * HOUR, 9 * HOUR)]
        run = simulate(plant, days=0.5, faults=faults, load_range=(load, load), shutdowns=stops)
        assert np.isfinite(run.frame.drop("time").to_numpy()).all(), kind


def test_load_range():
    load = simulate("turbine", days=5, load_range=(0.7, 0.9)).frame["load"] / 660
    assert (load.quantile(0.01), load.quantile(0.99)) == pytest.approx((0.7, 0.9), abs=0.015)


def test_a_lag_follows_a_ramp_exactly():
    minutes = np.arange(20.0)
    lagged = Timeline(20, MINUTE, 0).lag(minutes, 3 * MINUTE)
    assert lagged == pytest.approx(minutes - 3 * (1 - np.exp(-minutes / 3)))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"plant": "heatr"}, "Did you mean 'heater'"),
        ({"days": float("nan")}, "rows"),
        ({"step": 1}, "rows"),
        ({"seed": -1}, "seed"),
        ({"load_range": (45, 100)}, "shares of rated load"),
        ({"shutdowns": [(HOUR, 0)]}, "shutdown"),
        ({"faults": [Fault("foulng", 0.1, 0)]}, "Did you mean 'fouling'"),
        ({"faults": [Fault("fouling", 10, 0)]}, "Give 0 to 0.9"),
        ({"faults": [Fault("fouling", 0.5, 0)] * 2}, "in all"),
        ({"faults": [Fault("fouling", 0.1, 2 * DAY)]}, "within the 1 days"),
        ({"faults": [Fault("fouling", 0.1, HOUR, end=0)]}, "follow its onset"),
        ({"faults": [Fault("fouling", 0.1, 0, tag="level")]}, "Only a sensor fault"),
        ({"faults": [Fault("sensor-bias", 1, 0)]}, "one of the plant's tags"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(OptionError, match=message):
        simulate(**{"plant": "heater", "days": 1} | options)
