import json
import shlex
import tomllib

import polars as pl
import pytest

from forewarn.api.simulations import write_simulation
from forewarn.arrays import DAY, MINUTE
from forewarn.simulation.plants import Fault, simulate

HEALTHY = "--healthy", "2025-07-01..2025-07-14"
TARGET = "--target", "outlet_temperature"


@pytest.fixture(scope="module")
def heater(tmp_path_factory):
    faults = [Fault("fouling", 0.4, onset=17 * DAY)]
    simulation = simulate("heater", days=20, step=5 * MINUTE, faults=faults)
    return write_simulation(simulation, tmp_path_factory.mktemp("heater"), "heater")


def test_the_demo_finds_the_fouling_and_its_hint_works(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    demo = cli("demo", "-o", "my demo")
    assert demo.status == 0
    (event,) = pl.read_csv("my demo/events.csv", try_parse_dates=True).iter_rows(named=True)
    assert "2025-07-25" <= str(event["start"]) < "2025-07-28"
    assert event["end"] is None
    assert "Terminal temperature difference" in (tmp_path / "my demo/report.html").read_text(
        "utf-8"
    )
    again = cli(*shlex.split(demo.out.splitlines()[-1].replace("\\", "/"))[1:])
    assert again.out.splitlines()[0] in demo.out


def test_fit_then_score_equals_check(cli, heater, tmp_path):
    fitted = cli("fit", heater.data, *HEALTHY, *TARGET, "-o", tmp_path / "heater.fw")
    assert "Smallest lasting shift" in fitted.out
    scored = cli("score", tmp_path / "heater.fw", heater.data, "-o", tmp_path, "--json")
    checked = cli("check", heater.data, *HEALTHY, *TARGET, "-o", tmp_path, "--json")
    assert (scored.status, checked.status) == (0, 0)
    assert json.loads(scored.out) == json.loads(checked.out)
    assert json.loads(checked.out)["status"] == "alarm"


def test_rebaselining_shows_the_change_that_it_accepts(cli, heater, tmp_path):
    old, new = tmp_path / "old.fw", tmp_path / "new.fw"
    cli("fit", heater.data, *HEALTHY, "--asset", heater.asset, "-o", old)
    again = "fit", heater.data, "--healthy", "2025-07-19..", "-o", new
    refused = cli(*again, "--extend", old)
    assert (refused.status, "--rebaseline" in refused.err, new.exists()) == (2, True, False)
    sound = "fit", heater.data, "--healthy", "2025-07-15..2025-07-17", "-o", new
    assert "Change accepted" in cli(*sound, "--extend", old).out
    assert "Change accepted" in cli(*again, "--rebaseline", old).out
    absorbed = json.loads(cli(*again, "--rebaseline", old, "--json").out)["absorbed"]
    assert absorbed["outlet_temperature"] < -1 < 1 < absorbed["drain_temperature"]


def test_only_an_event_fails_on_alarm(cli, heater, tmp_path):
    pl.read_csv(heater.data).head(16 * 288).write_csv(tmp_path / "sound.csv")
    options = *HEALTHY, *TARGET, "-o", tmp_path, "--fail-on-alarm"
    assert cli("check", heater.data, *options).status == 1
    assert cli("check", tmp_path / "sound.csv", *options).status == 0


def test_stages_can_be_swapped(cli, heater, tmp_path):
    options = "--method", "pca-spe", "--filter", "hampel", "--tags", "level,outlet_temperature"
    more = "--tags", "inlet_temperature, feedwater_flow", "--json"
    summary = json.loads(cli("check", heater.data, *HEALTHY, *options, *more, "-o", tmp_path).out)
    assert (summary["monitor"]["method"], len(summary["monitor"]["tags"])) == ("pca-spe", 4)


@pytest.mark.parametrize(
    "arguments",
    [
        ("check", "events.csv", "-o", "."),
        ("check", "events.csv", "-o", "events.csv"),
        ("check", "*.csv", "-o", "."),
        ("check", ".", "-o", "."),
        ("fit", "events.csv", "-o", "./events.csv"),
        ("score", "events.csv", "other.csv", "-o", "."),
        ("inspect", "events.csv", "--write-table", "events.csv"),
        ("inspect", "events.csv", "--plot", "events.csv"),
    ],
)
def test_an_input_is_never_overwritten(arguments, cli, heater, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "events.csv").write_bytes(heater.data.read_bytes())
    outcome = cli(*arguments)
    assert outcome.status == 2
    assert "Choose another place" in outcome.err
    assert (tmp_path / "events.csv").read_bytes() == heater.data.read_bytes()


def test_inspect_writes_its_files_and_keeps_an_edited_asset_file(cli, heater, tmp_path):
    page, table, asset = tmp_path / "tags.html", tmp_path / "clean.parquet", tmp_path / "a.toml"
    options = "--plot", page, "--write-table", table, "--write-asset", asset
    told = json.loads(cli("inspect", heater.data, *options, "--json").out)
    assert (told["rows"], len(told["tags"])) == (5760, 11)
    assert pl.read_parquet(table).shape == (5760, 12)
    assert "Choose a healthy span" in page.read_text("utf-8")
    assert "kind" in tomllib.loads(asset.read_text("utf-8"))
    assert "may hold your edits" in cli("inspect", heater.data, "--write-asset", asset).err


def test_simulate_labels_the_fault_that_was_typed(cli, tmp_path):
    fault = "sensor-bias,tag=load,size=8,onset=1d,ramp=12h,end=2d"
    options = "--days", 3, "--step", "1h", "--fault", fault, "--json"
    told = json.loads(cli("simulate", "turbine", *options, "-o", tmp_path).out)
    labels = pl.read_csv(told["labels"])
    assert labels["faulty"].arg_true().to_list() == list(range(24, 48))
    assert labels["size"][30] == 4


@pytest.mark.parametrize(
    ("arguments", "told"),
    [
        (("check", "DATA", "--target", "outlet_temp"), "Did you mean 'outlet_temperature'"),
        (("check", "DATA", "--healthy", "July"), "2025-07-01..2025-07-14"),
        (("check", "DATA", "--healthy", ""), "empty value"),
        (("check", "DATA", "--set", "epochs"), "KEY=VALUE"),
        (("check", "DATA", "--timezone", "Berlin"), "Europe/Berlin"),
        (("check", "absent.csv"), "absent.csv"),
        (("fit", "DATA", "--extend", "old.fw", "--method", "bp"), "--method cannot change"),
        (("simulate", "heater", "--fault", "fouling"), "needs a size"),
        (("simulate", "heater", "--fault", "fouling,sise=1"), "Did you mean 'size'"),
        (("simulate", "heater", "--days", "nan"), "days"),
    ],
)
def test_bad_input_gets_a_remedy_and_writes_nothing(arguments, told, cli, heater, tmp_path):
    typed = [heater.data if word == "DATA" else word for word in arguments]
    outcome = cli(*typed, "-o", tmp_path / "out")
    assert (outcome.status, outcome.out) == (2, "")
    assert told in outcome.err
    assert not (tmp_path / "out").exists()
