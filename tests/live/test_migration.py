"""A store that forewarn 0.1.0 left in a crash. tests/format1/make.py says what is in it."""

import shutil
import sqlite3
from contextlib import closing

import numpy as np
import polars as pl
import pytest
from live.rig import messages, opened, samples

import forewarn
from forewarn.live import history, migration
from forewarn.live.store import Store
from forewarn.monitor import model_file
from forewarn.monitor.scoring import Scorer
from forewarn.monitor.storage import format_of

ASSETS = ("saved", "fitted", "lately")


@pytest.fixture
def path(released, webhook):
    return released.folder / "plant.toml"


def post(client, rows):
    for asset in ASSETS:
        client.post("/api/readings", json=messages(rows, asset)).raise_for_status()


def standing(events):
    keys = ("id", "start", "end", "severity", "acknowledged", "marked")
    return [[event[key] for key in keys] for event in events]


def assert_unchanged(service, client, facts):
    assets = {each["id"]: each for each in client.get("/api/assets").json()}
    for before in facts["assets"]:
        for key in ("monitor", "rows", "readings", "time", "tags"):
            assert assets[before["id"]][key] == before[key]
    assert standing(client.get("/api/events").json()) == standing(facts["events"])
    assert client.get("/api/audit").json() == facts["audit"]
    assert [dict(row) for row in service.store.rows("SELECT * FROM outbox")] == facts["outbox"]


def dump(path):
    with closing(sqlite3.connect(path.parent / "plant-store" / "store.sqlite")) as db:
        return [*db.iterdump(), db.execute("PRAGMA user_version").fetchone()]


def test_a_store_opens_whole_and_its_events_run_on(path, released):
    facts, later = released.facts, released.later
    was_open = {event["id"] for event in facts["events"] if event["end"] is None}
    with opened(path) as (service, client):
        assert_unchanged(service, client, facts)
        for asset, first in zip(ASSETS, (0, 0, 800), strict=True):
            kept = [row["values"]["bearing"] for row in samples(client, asset)]
            assert kept == later["bearing"][first:1230].to_list()
            assert client.get(f"/assets/{asset}").status_code == 200
        for event in facts["events"]:
            assert client.get(f"/events/{event['id']}").status_code == 200
        post(client, later[1230:1400])
        assert {each["state"] for each in client.get("/api/assets").json()} == {"alarm"}
        assert {each["id"] for each in client.get("/api/events?open=true").json()} == was_open
        told = client.get("/api/audit").json()[: -len(facts["audit"])]
        assert not {"opened", "cleared"} & {entry["action"] for entry in told}
    with opened(path) as (_, client):
        post(client, later[1400:])
        assert all(client.get(f"/api/events/{each}").json()["end"] for each in was_open)


@pytest.mark.parametrize("upgrade", ["as it is", "saved again", "from a backup"])
def test_the_plant_files_monitor_is_not_taken_for_a_new_one(path, released, upgrade, monkeypatch):
    if upgrade == "saved again":
        forewarn.load(path.parent / "pump.fw").save(path.parent / "pump.fw")
    if upgrade == "from a backup":
        shutil.rmtree(path.parent / "plant-store" / "monitors")
    with opened(path) as (service, client):
        assert_unchanged(service, client, released.facts)
    for module, name in ((model_file, "refitted"), (forewarn, "fit")):
        monkeypatch.setattr(module, name, lambda *_, **__: pytest.fail("It was fitted again."))
    with opened(path) as (service, client):
        assert_unchanged(service, client, released.facts)


@pytest.mark.parametrize("change", ["file", "setting", "data"])
def test_a_monitor_that_changed_with_the_upgrade_is_a_new_one(path, released, change):
    healthy = path.parent / "healthy.parquet"
    if change == "file":
        shutil.copy(path.parent / "extended.fw", path.parent / "pump.fw")
    elif change == "setting":
        path.write_text(path.read_text().replace("targets", "false_events_per_month = 2\ntargets"))
    else:
        pl.read_parquet(healthy.read_bytes()).with_columns(pl.col("flow") + 1).write_parquet(
            healthy
        )
    changed, same = ("saved", "fitted") if change == "file" else ("fitted", "saved")
    with opened(path) as (_, client):
        assert client.get(f"/api/assets/{changed}").json()["events"] == []
        assert "from the plant file" in client.get(f"/assets/{changed}").text
        assert client.get(f"/api/assets/{same}").json()["event"]["acknowledged"]


@pytest.mark.parametrize("asset", ["saved", "fitted"])
def test_a_refit_stays_in_use_and_can_be_rolled_back(path, released, asset):
    def download():
        (file := path.parent / "in-use.fw").write_bytes(client.get(f"{url}/monitor").content)
        assert format_of(file.read_bytes()) == 2
        return forewarn.load(file)

    url = f"/api/assets/{asset}"
    with opened(path) as (_, client):
        assert download().absorbed
        choice = {"who": "Shift B", "version": client.get(url).json()["monitor"]}
        first = client.post(f"{url}/monitor/roll-back", json=choice).json()["monitor"]
        assert not download().absorbed
    with opened(path) as (_, client):
        post(client, released.later[1230:1400])
        view = client.get(url).json()
        assert (view["monitor"], view["state"]) == (first, "alarm")


def test_a_migration_that_is_cut_short_leaves_the_store_as_it_was(path, released, monkeypatch):
    before, carry_on = dump(path), migration._carry_on

    def crash_on_the_last(db, asset):
        if asset == "saved":
            raise KeyboardInterrupt
        carry_on(db, asset)

    with monkeypatch.context() as patch:
        patch.setattr(migration, "_carry_on", crash_on_the_last)
        with pytest.raises(KeyboardInterrupt), opened(path):
            pass
    assert dump(path) == before
    with opened(path) as (service, client):
        assert_unchanged(service, client, released.facts)
    assert dump(path)[-1] == (2,)


def test_one_damaged_checkpoint_does_not_stop_the_rest(path):
    with closing(Store(path.parent / "plant-store")) as store, store.writing() as db:
        db.execute("UPDATE streams SET checkpoint = x'00' WHERE asset = 'lately'")
    with opened(path) as (service, client):
        assert set(service.engine.assets) == set(ASSETS)
        assert client.get("/api/assets/saved").json()["event"]["acknowledged"]


@pytest.mark.parametrize("asset", ["saved", "lately"])
def test_an_event_that_blamed_an_input_keeps_its_id(path, released, asset):
    with closing(Store(path.parent / "plant-store")) as store, store.writing() as db:
        db.execute("UPDATE events SET details = json_set(details, '$.tag', 'flow')")
    (before,) = (each["event"] for each in released.facts["assets"] if each["id"] == asset)
    with opened(path) as (_, client):
        post(client, released.later[1230:1400])
        (event,) = client.get(f"/api/assets/{asset}").json()["events"]
        assert event["id"] == before["id"]


def test_stored_rows_stay_readable_if_a_refit_watches_fewer_tags(released, tmp_path):
    healthy = released.folder / "healthy.parquet"
    wide, narrow = (
        forewarn.fit(healthy, tags).learned for tags in (["flow", "bearing"], "bearing")
    )
    tags = wide.cleaner.reads
    rows = next(forewarn.Recording.from_frame(released.later[900:1100]).chunks(tags, 200))
    before, after = (history.History("pump", tags, each) for each in (wide, narrow))
    before.add(rows, Scorer(wide).step(rows)[0])
    with closing(Store(tmp_path / "store")) as store, store.writing() as db:
        before.save(db, 0)
        history.narrow(db, "pump", tags, wide.targets, narrow.targets)
        old, new = before.unsaved_records(), after.read(db, 0, 2**62, 1000)
    np.testing.assert_array_equal(new["values"], old["values"])
    np.testing.assert_array_equal(new["expected"][:, 0], old["expected"][:, 1])
    np.testing.assert_array_equal(new["leading"] == 0, old["leading"] == 1)
