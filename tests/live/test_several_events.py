"""The service with several events open on one asset. A script stands in for the detector's."""

from dataclasses import replace
from datetime import timedelta
from math import nan

import pytest
from live.rig import HEALTHY_ROWS, START, live_rows, messages, opened

import forewarn
from forewarn.detection.events import Event, Update
from forewarn.live import watch
from forewarn.monitor.scoring import Scorer

ROWS, WHO = live_rows(600), {"who": "Shift B"}


def at(row):
    return int((START + timedelta(minutes=HEALTHY_ROWS + row)).timestamp()) * 10**6


WARM = Event("warm", at(100), None, "bearing", 2.0, 5.0, unit="K", present_deviation=2.5)
HOT = replace(WARM, id="hot", start=at(200), deviation=6.0, present_deviation=7.0, severity="high")
STUCK = Event(
    "stuck",
    at(240),
    None,
    "flow",
    nan,
    nan,
    kind="sensor",
    cause="stuck reading of flow and 1 more",
    dead_tags=("flow", "speed"),
)
SCRIPT = [
    Update("opened", at(100), WARM),
    Update("opened", at(200), HOT),
    Update("opened", at(300), STUCK),
    Update("cleared", at(400), replace(HOT, end=at(390))),
    Update("worsened", at(500), replace(STUCK, id="warm", start=at(450), dead_tags=("bearing",))),
]


@pytest.fixture(autouse=True)
def scripted(monkeypatch):
    latest = {}

    class Scripted(Scorer):
        def step(self, rows):
            updates = [update for update in SCRIPT if update.time in rows.time]
            latest.update({update.event.id: update.event for update in updates})
            return super().step(rows)[0], updates

        @property
        def open_events(self):
            return [event for event in latest.values() if event.end is None]

    monkeypatch.setattr(watch, "Scorer", Scripted)


def post(client, first, stop):
    client.post("/api/readings", json=messages(ROWS[first:stop])).raise_for_status()
    return client.get("/api/assets/pump").json()


def act(client, event, action):
    client.post(
        f"/api/events/pump-{event}/actions", json=WHO | {"action": action}
    ).raise_for_status()


def ids(view):
    return [event["id"].removeprefix("pump-") for event in view["events"]]


def queued(service):
    return service.store.rows("SELECT subject, body FROM outbox ORDER BY id")


@pytest.mark.parametrize("action", ["acknowledge", "shelve"])
def test_a_second_fault_is_notified_whatever_was_done_with_the_first(plant, webhook, action):
    with opened(plant(webhook.table)) as (service, client):
        post(client, 0, 150)
        act(client, "warm", action)
        view = post(client, 150, 350)
        assert (view["event"]["id"], view["event"]["acknowledged"]) == ("pump-hot", False)
        warm, hot, stuck = queued(service)
        assert [each["subject"] for each in (warm, hot)] == ["pump-warm", "pump-hot"]
        assert "6.0 K above expected on average, and 7.0 K above now" in hot["body"]
        assert "flow and speed: no live reading since 2025-07-03 22:40" in stuck["body"]


def test_open_events_outlast_a_restart_and_clear_in_any_order(plant, webhook):
    with opened(path := plant(webhook.table)) as (service, client):
        assert ids(post(client, 0, 350)) == ["hot", "warm", "stuck"]
        service.engine.tick()
    with opened(path) as (service, client):
        assert len(queued(service)) == 3
        assert 'forewarn_open_events{asset="pump"} 3.0' in (text := client.get("/metrics").text)
        assert 'forewarn_event_open{asset="pump"} 1.0' in text
        assert 'forewarn_dead_tags{asset="pump"} 2.0' in text
        view = post(client, 350, 450)
        assert (ids(view), client.get("/api/assets").json()) == (["warm", "stuck"], [view])
        stuck = view["events"][1]
        assert (stuck["dead_tags"], stuck["deviation"]) == (["flow", "speed"], None)


def test_a_shelved_event_does_not_hide_a_milder_one(plant):
    with opened(plant()) as (_, client):
        post(client, 0, 250)
        act(client, "hot", "shelve")
        assert ids(client.get("/api/assets/pump").json()) == ["warm", "hot"]
        assert client.get("/").text.count("Open the event") == 1


def test_the_console_shows_each_open_event(plant):
    with opened(plant()) as (_, client):
        post(client, 0, 350)
        assert client.get("/").text.count("Open the event") == 3
        assert "flow and speed: no live reading since" in client.get("/").text
        page = client.get("/assets/pump").text
        assert page.count("Shelve, comment or mark") == 3
        assert "2.0 K above expected on average, and 2.5 K above now" in page
        page = client.get("/events/pump-stuck").text
        assert ("Stuck reading of flow" in page, "above expected" in page) == (True, False)
        assert client.get("/api/assets/pump/figure?event=pump-stuck&tag=flow").json()["panels"]


def test_no_refit_learns_a_dead_sensor(plant):
    with opened(plant()) as (_, client):
        post(client, 0, 150)
        act(client, "warm", "mark_false")
        assert "Preview a refit" in client.get("/events/pump-warm").text
        post(client, 150, 550)
        event = client.get("/api/events/pump-warm").json()
        assert (event["dead_tags"], event["acknowledged"]) == (["bearing"], False)
        assert "Preview a refit" not in client.get("/events/pump-warm").text
        answer = client.post("/api/events/pump-warm/refit", json=WHO)
        assert (answer.status_code, "Mend the sensor" in answer.text) == (422, True)


def test_a_refit_does_not_learn_another_event_as_healthy(plant):
    with opened(plant()) as (_, client):
        post(client, 0, 350)
        act(client, "hot", "mark_false")
        assert "lies within others" in client.post("/api/events/pump-hot/refit", json=WHO).text
        act(client, "hot", "mark_real")
        act(client, "warm", "mark_false")
        preview = client.post("/api/events/pump-warm/refit", json=WHO).json()
        assert preview["left_out"] == ["pump-hot"]
        assert preview["span"].endswith("21:59 UTC")
        assert "leaves out the time of" in client.get("/events/pump-warm").text


def test_a_refused_refit_stays_on_the_page_with_its_remedy(plant, monkeypatch):
    def refuse(*_):
        raise forewarn.DataError("It would blunt <bearing>. Use rebaseline.")

    with opened(plant()) as (_, client):
        post(client, 0, 190)
        act(client, "warm", "mark_false")
        with monkeypatch.context() as patch:
            patch.setattr(forewarn.Monitor, "extend", refuse)
            assert client.post("/api/events/pump-warm/refit", json=WHO).status_code == 422
        told = "The refit was refused. It would blunt &lt;bearing&gt;. Use rebaseline. To change"
        assert told in client.get("/events/pump-warm").text
        client.post("/api/events/pump-warm/refit", json=WHO).raise_for_status()
        assert told not in client.get("/events/pump-warm").text


def test_the_console_does_not_call_a_blunt_monitor_calm(plant, monitor, tmp_path):
    blunt = {"bearing": "bearing cannot be watched usefully: the oil temperature may be missing."}
    origin = replace(monitor.learned.origin, blunt=blunt)
    forewarn.Monitor(replace(monitor.learned, origin=origin)).save(tmp_path / "pump.fw")
    with opened(plant()) as (_, client):
        assert post(client, 0, 50)["blunt"] == blunt
        page = client.get("/assets/pump").text
        assert (blunt["bearing"] in page, "No sign of a fault" in page) == (True, False)
        assert "Cannot be watched usefully: bearing" in client.get("/").text
