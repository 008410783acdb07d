import json

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import forewarn

pytestmark = pytest.mark.usefixtures("in_process")


@pytest.fixture
def fleet(cli, tmp_path):
    """Runs the plant file, and gives the exit status and each asset's JSON by name."""

    def run(*options):
        done = cli("fleet", tmp_path / "plant.toml", "-o", tmp_path / "out", "--json", *options)
        return done.status, {asset["name"]: asset for asset in json.loads(done.out)["assets"]}

    return run


@pytest.fixture
def mixed(export, plant):
    export("well.csv")
    export("slight.csv", shift=2)
    export("bad.csv", shift=20)
    export("dead.csv", dead=True)
    ended = export("ended.csv")
    pl.read_csv(ended)[:720].write_csv(ended)
    return plant(well="", absent="", slight="", dead="", ended="", typo='method = "atuo"', bad="")


def test_assets_are_ranked_and_a_bad_one_stops_no_other(mixed, export, fleet):
    export("typo.csv")
    status, assets = fleet()
    assert [(name, asset["status"]) for name, asset in assets.items()] == [
        ("bad", "alarm"),
        ("slight", "alarm"),
        ("dead", "alarm"),
        ("absent", "failed"),
        ("typo", "failed"),
        ("ended", "unchecked"),
        ("well", "normal"),
    ]
    assert [event["kind"] for event in assets["dead"]["events"]] == ["sensor"]
    assert "Did you mean 'auto'" in assets["typo"]["headline"]
    assert (status, fleet("--fail-on-alarm")[0]) == (2, 1)


def test_results_equal_the_librarys(export, plant, fleet, tmp_path):
    data = export("pump.csv", shift=5)
    plant(pump="")
    assert fleet()[0] == 0
    expected = forewarn.fit(data, "head", healthy="..2025-07-05").score(data).samples
    assert_frame_equal(pl.read_parquet(tmp_path / "out/pump/samples.parquet"), expected)


def test_the_page_links_each_report_and_shows_names_as_text(mixed, cli, page, tmp_path):
    name = "<img src=x onerror=alert(1)> & #1"
    mixed.write_text(mixed.read_text().replace('name = "bad"', f'name = "{name}"'))
    assert "3 in alarm, 2 failed" in cli("fleet", mixed, "-o", tmp_path / "out").out
    page.goto((tmp_path / "out/index.html").as_uri())
    assert page.locator("td a").all_inner_texts() == [name, "slight", "dead", "ended", "well"]
    assert page.locator(".pill.normal").count() == 1
    page.locator("td a").first.click()
    assert page.locator("h1").inner_text() == name


def test_a_rerun_does_only_what_changed(export, plant, fleet, tmp_path, monkeypatch):
    def redone(*options):
        return {name for name, asset in fleet(*options)[1].items() if not asset["skipped"]}

    asset_file = tmp_path / "b.toml"
    asset_file.write_text('kind = "generic"\ninputs = ["flow", "power"]')
    export("a.csv")
    export("b.csv")
    plant(a="", b='asset = "b.toml"')
    first = fleet()[1]
    export("a.csv")  # the same content, written anew
    assert fleet()[1] == {name: asset | {"skipped": True} for name, asset in first.items()}
    export("a.csv", shift=5)
    assert redone() == {"a"}
    asset_file.write_text('kind = "generic"\ninputs = ["flow"]')
    assert redone() == {"b"}
    plant(a="seed = 1", b='asset = "b.toml"')
    assert redone() == {"a"}
    (tmp_path / "out/b/report.html").unlink()
    assert redone() == {"b"}
    (tmp_path / "out/a/monitor.fw").write_text("damaged")
    (tmp_path / "out/b/.score.json").write_text("[")
    assert redone() == {"a", "b"}
    assert redone("--force") == {"a", "b"}
    monkeypatch.setattr(forewarn, "__version__", "99")
    assert redone() == {"a", "b"}
    assert redone() == set()


def test_an_earlier_result_does_not_stand_in_for_lost_data(export, plant, fleet):
    data = export("pump.csv")
    plant(pump="")
    assert fleet()[1]["pump"]["status"] == "normal"
    data.write_text("")
    pump = fleet()[1]["pump"]
    assert (pump["status"], pump["report"]) == ("failed", None)


def test_scoring_uses_the_fitted_monitor_when_the_healthy_rows_are_gone(export, plant, fleet):
    data = export("pump.csv", shift=5)
    plant(pump="")
    assert "--mode fit first" in fleet("--mode", "score")[1]["pump"]["headline"]
    assert fleet("--mode", "fit")[1]["pump"]["status"] == "fitted"
    pl.read_csv(data)[800:].write_csv(data)
    assert fleet()[1]["pump"]["status"] == "failed"  # and the monitor is still there
    assert fleet("--mode", "score")[1]["pump"]["status"] == "alarm"
    plant(pump="seed = 1")
    assert "--mode fit again" in fleet("--mode", "score")[1]["pump"]["headline"]


def test_a_monitor_may_come_from_a_file_or_from_other_data(export, plant, fleet, tmp_path):
    forewarn.fit(export("old.csv"), "head", healthy="..2025-07-05").save(tmp_path / "pump.fw")
    export("saved.csv", shift=5)
    export("apart.csv", shift=5)
    plant(saved='monitor = "pump.fw"', apart='healthy_data = "old.csv"')
    assets = fleet()[1]
    assert assets["saved"]["status"] == "alarm"
    assert assets["saved"]["events"] == assets["apart"]["events"]
