import sqlite3
from contextlib import closing
from datetime import timedelta

import polars as pl
import pytest
from live.rig import ASSET, assert_as_back_test, live_rows, messages, opened, pump, samples

import forewarn
from forewarn.live.readings import now
from forewarn.live.store import Store, StoreError
from forewarn.monitor.scoring import Scorer

SECOND_PUMP = ASSET.replace("Pump 1", "Pump 2").replace('"pump"', '"pump-2"')


def post(client, frame, asset="pump"):
    return client.post("/api/readings", json=messages(frame, asset))


def trail(client):
    return [entry["action"] for entry in client.get("/api/audit").json()[::-1]]


def queued(service):
    return [row["title"] for row in service.store.rows("SELECT title FROM outbox ORDER BY id")]


def test_verdicts_and_events_are_those_of_a_back_test(plant, monitor):
    frame = live_rows(900, (200, 350, 3)).with_row_index()
    frame = frame.filter(~pl.col("index").is_between(500, 560)).with_columns(
        flow=pl.when(~pl.col("index").is_between(600, 620)).then("flow"),
        bearing=pl.when(~pl.col("index").is_between(700, 720)).then("bearing"),
    )
    frame = frame.drop("index")
    with opened(plant()) as (service, client):
        for part in frame.iter_slices(37):
            assert post(client, part).json()["accepted"] == 4 * len(part)
            service.engine.tick()
        assert_as_back_test(found := samples(client), monitor, frame)
        assert {"normal", "alarm", "no_data"} <= {each["state"] for each in found}
        assert [each["values"]["flow"] for each in found] == frame["flow"].to_list()
        (wanted,) = monitor.score(frame).events.to_dicts()
        (event,) = client.get("/api/events").json()
        assert event["id"] == f"pump-{wanted['id']}"
        assert event["deviation"] == pytest.approx(wanted["deviation"])


def test_a_monitor_of_means_gets_means(plant, tmp_path):
    averaged = forewarn.fit(pump(0), "bearing", every="5min")
    path, frame = plant(), live_rows(301)
    averaged.save(tmp_path / "pump.fw")
    with opened(path) as (_, client):
        for part in frame.iter_slices(7):
            post(client, part)
        assert_as_back_test(samples(client), averaged, frame)


def test_a_restart_with_no_checkpoint_carries_on(plant, monitor):
    frame = live_rows(400, (100, 400, 3))
    for part in frame.iter_slices(150):
        with opened(plant()) as (_, client):
            post(client, part)
    with opened(plant()) as (_, client):
        assert_as_back_test(samples(client), monitor, frame)
        assert trail(client).count("opened") == 1


def test_readings_of_an_asset_that_was_left_out_for_a_while_are_kept(plant):
    with opened(plant(SECOND_PUMP)) as (_, client):
        post(client, live_rows(20), "pump-2")
    with opened(plant()):
        pass
    with opened(plant(SECOND_PUMP)) as (_, client):
        assert len(samples(client, "pump-2")) == 20


def test_a_new_monitor_in_the_plant_file_closes_the_open_event(plant, tmp_path):
    with opened(path := plant()) as (_, client):
        post(client, live_rows(200, (100, 200, 3)))
    forewarn.fit(pump(0).tail(3000), "bearing").save(tmp_path / "pump.fw")
    with opened(path) as (_, client):
        assert client.get("/api/events?open=true").json() == []
        assert trail(client)[-1] == "cleared"
        assert len(samples(client)) == 200


def test_silence_is_no_data_and_is_told_once_also_across_a_restart(plant, clock, webhook):
    path, frame = plant(SECOND_PUMP + webhook.table), live_rows(40)
    with opened(path) as (service, client):
        assert client.get("/api/assets/pump").json()["state"] == "no_data"
        post(client, frame[:20])
        assert client.get("/api/assets/pump").json()["state"] == "normal"
        clock.ahead = 200
        post(client, frame[:20])  # A sender that only repeats itself is silent too.
        for _ in range(3):
            service.engine.tick()
        assert client.get("/api/assets/pump").json()["state"] == "no_data"
        assert client.get("/health").json() == {"status": "degraded"}
    with opened(path) as (service, client):
        clock.ahead = 1000
        service.engine.tick()
        post(client, frame[20:])
        service.engine.tick()
        assert queued(service) == ["2 assets: no data", "Pump 1: data is back"]
        assert [each["id"] for each in client.get("/api/assets").json()] == ["pump-2", "pump"]


def test_a_reading_from_the_future_is_refused_and_stalls_nothing(plant):
    frame = live_rows(10)
    stray = frame[:1].with_columns(pl.col("time") + timedelta(days=365 * 200))
    with opened(plant()) as (_, client):
        receipt = post(client, pl.concat([stray, frame])).json()
        assert (receipt["accepted"], receipt["refused"], receipt["verdicts"]) == (40, 4, 10)
        assert "in the future" in receipt["problems"][0]


def test_one_bad_asset_does_not_stop_the_rest(plant, monkeypatch):
    broken = '[[assets]]\nname = "Fan"\nmonitor = "absent.fw"\n'
    frame, step = live_rows(30), Scorer.step
    with opened(plant(SECOND_PUMP + broken)) as (service, client):
        assert "absent.fw" in client.get("/api/assets/fan").json()["problem"]
        post(client, frame[:10])
        failing = service.engine.assets["pump"].watch.learned
        with monkeypatch.context() as patch:
            patch.setattr(
                Scorer, "step", lambda s, r: 1 / 0 if s.learned is failing else step(s, r)
            )
            both = messages(frame[10:20]) + messages(frame, "pump-2")
            receipt = client.post("/api/readings", json=both).json()
        assert (receipt["refused"], receipt["verdicts"]) == (40, 30)
        assert client.get("/api/assets/pump").json()["state"] == "no_data"
        post(client, frame[10:])
        assert len(samples(client)) == 30
        assert client.get("/").status_code == 200


def test_a_full_disk_refuses_the_readings_and_spoils_nothing(plant, monitor):
    frame = live_rows(2000, (100, 2000, 3))
    with opened(plant()) as (service, client):
        post(client, frame[:50])
        with service.store.writing() as db:
            db.execute("PRAGMA max_page_count = 1")
        assert post(client, frame[50:]).status_code == 503
        assert client.get("/health").status_code == 503
        assert client.get("/api/assets/pump").json()["rows"] == 50
        with service.store.writing() as db:
            db.execute("PRAGMA max_page_count = 1000000")
        assert post(client, frame[50:]).status_code == 200
        assert client.get("/health").status_code == 200
        assert_as_back_test(samples(client), monitor, frame)
        assert trail(client).count("opened") == 1


def test_retention_drops_old_readings_then_old_events(plant, clock):
    with opened(plant('[store]\nkeep_readings = "1d"\nkeep_events = "9d"')) as (service, client):
        post(client, live_rows(900, (100, 200, 3)))
        service.engine.tick()
        assert service.store.rows("SELECT * FROM journal") == []
        for days, rows, events in ((0, 900, 1), (2, 0, 1), (10, 0, 0)):
            clock.ahead = days * 86400
            service.store.prune(service.settings.storage, now())
            assert len(samples(client)) == rows
            assert len(client.get("/api/events").json()) == events


def test_the_store_stays_within_its_size_by_dropping_the_oldest_rows(plant):
    frame = live_rows(30_000)
    with opened(plant("[store]\nlargest_gb = 0.0015")) as (service, client):
        post(client, frame)
        assert service.store.size() > 1.5e6
        service.store.prune(service.settings.storage, now())
        assert service.store.size() <= 1.5e6
        kept = [each["values"]["flow"] for each in samples(client)]
        assert len(kept) > 5000
        assert kept == frame["flow"].tail(len(kept)).to_list()


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("PRAGMA user_version = 3", "newer forewarn"),
        ("PRAGMA application_id = 7", "another program"),
        (None, "not a database"),
    ],
)
def test_a_store_that_is_not_ours_is_left_alone(tmp_path, script, message):
    Store(tmp_path).close()
    path = tmp_path / "store.sqlite"
    if script:
        sqlite3.connect(path).executescript(script).connection.close()
    else:
        path.write_text("some notes" * 100)
    before = path.read_bytes()
    with pytest.raises(StoreError, match=message):
        Store(tmp_path)
    assert path.read_bytes() == before


def test_a_backup_of_a_running_service_carries_on(plant, monitor, tmp_path):
    frame, store = live_rows(200), tmp_path / "plant-store" / "store.sqlite"
    with opened(plant()) as (_, client), closing(sqlite3.connect(store)) as db:
        post(client, frame[:100])
        db.execute("VACUUM INTO ?", (str(tmp_path / "backup"),))
    for path in store.parent.iterdir():
        path.unlink()
    (tmp_path / "backup").rename(store)
    with opened(plant()) as (_, client):
        post(client, frame[100:])
        assert_as_back_test(samples(client), monitor, frame)


def test_an_asset_is_fitted_from_its_export_and_told_of_once_if_that_goes(plant, tmp_path, webhook):
    pump(0).write_csv(tmp_path / "export.csv")
    path = plant(f'[[assets]]\nname = "Fan"\ndata = "export.csv"\n{webhook.table}')
    with opened(path) as (_, client):
        assert post(client, live_rows(10), "Fan").json()["verdicts"] == 10
    (tmp_path / "export.csv").unlink()
    for _ in range(2):
        with opened(path) as (service, _):
            assert queued(service) == ["Fan: not watched"]
