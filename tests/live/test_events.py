import email
import email.policy
import socketserver
import threading

import polars as pl
import pytest
from live.rig import ASSET, LOOPBACK, live_rows, messages, opened, pump, samples, until

import forewarn


def post(client, frame):
    client.post("/api/readings", json=messages(frame))
    return client.get("/api/events").json()[0]


def act(client, event, action, **more):
    body = {"action": action, "who": "Shift B", **more}
    return client.post(f"/api/events/{event['id']}/actions", json=body)


def changes(titles):
    return [title.split()[3] for title in titles]


def test_each_change_is_notified_once_in_order_after_an_outage(plant, webhook):
    webhook.status = lambda message: 500
    path = plant(webhook.table)
    with opened(path) as (service, client), service.running():
        event = post(client, live_rows(1200, (100, 200, 1), (200, 300, 30)))
        until(lambda: service.senders[0].failing)
        assert "not getting through" in client.get("/").text
    webhook.status = lambda message: 200
    with opened(path) as (service, client), service.running():
        until(lambda: not service.senders[0].waiting(service.store))
        trail = client.get(f"/api/audit?event={event['id']}").json()[::-1]
    told = changes(each["title"] for each in webhook.received)
    assert told == [entry["action"] for entry in trail]
    assert (told[0], set(told[1:-1]), told[-1]) == ("opened", {"worsened"}, "cleared")
    assert all(f"http://console/events/{event['id']}" in m["message"] for m in webhook.received)


def test_a_message_that_is_always_rejected_blocks_no_other(plant, webhook):
    webhook.status = lambda message: 400 if message["title"] == "poison" else 200
    with opened(plant(webhook.table)) as (service, _), service.running():
        with service.store.writing() as db:
            for subject in ("poison", "fine"):
                service.engine.outbox.add(db, subject, "info", subject, "text")
        assert until(lambda: webhook.received)[0]["title"] == "fine"


class Mailbox(socketserver.StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"220 ready\r\n")
        for line in self.rfile:
            if line.upper().startswith(b"DATA"):
                self.wfile.write(b"354 go on\r\n")
                text = b"".join(iter(self.rfile.readline, b".\r\n"))
                self.server.mails.append(email.message_from_bytes(text, policy=email.policy.SMTP))
            self.wfile.write(b"221 bye\r\n" if line.upper().startswith(b"QUIT") else b"250 ok\r\n")


def test_a_name_stays_text_in_a_mail(plant, monkeypatch):
    with socketserver.TCPServer((LOOPBACK, 0), Mailbox) as server:
        server.mails = []
        threading.Thread(target=server.handle_request, daemon=True).start()
        people = "from=forewarn@plant.example&to=shift@plant.example"
        monkeypatch.setenv("MAIL", f"mailto://{LOOPBACK}:{server.server_address[1]}?{people}")
        asset = ASSET.replace("Pump 1", r"<b>Pümp</b>\r\nBcc: x")
        with opened(plant('[[notifications]]\nurl_env = "MAIL"', asset)) as (service, client):
            event = post(client, live_rows(200, (100, 200, 1)))
            with service.running():
                mail = until(lambda: server.mails)[0]
    assert mail["subject"].startswith("<b>Pümp</b> Bcc: x: event opened")
    assert mail["bcc"] is None
    assert event["id"] in mail.get_body().get_content()


def test_a_shelved_event_is_quiet_until_its_time_is_over(plant, webhook, clock):
    frame = live_rows(300, (100, 200, 1), (200, 300, 30))
    with opened(plant(webhook.table + '[sources.http]\nsilence = "9d"')) as (service, client):
        event = post(client, frame[:200])
        assert act(client, event, "acknowledge").json()["acknowledged"]
        assert act(client, event, "shelve", duration="2h").json()["shelved_until"]
        before = len(service.store.rows("SELECT * FROM outbox"))
        assert not post(client, frame[200:])["acknowledged"], "It worsened."
        for clock.ahead, more in ((7000, 0), (7300, 1), (7400, 1)):
            service.engine.tick()
            assert len(service.store.rows("SELECT * FROM outbox")) == before + more
        assert client.get(f"/api/events/{event['id']}").json()["shelved_until"] is None


@pytest.mark.parametrize(
    ("deed", "message"),
    [
        ({"action": "comment"}, "empty"),
        ({"action": "shelve", "duration": "1000d"}, "30 days at most"),
        ({"action": "shelve", "duration": "ever"}, "not a usable duration"),
        ({"action": "delete"}, "action:"),
        ({"action": "acknowledge", "who": " "}, "who:"),
    ],
)
def test_a_bad_action_changes_nothing(plant, deed, message):
    with opened(plant()) as (_, client):
        event = post(client, live_rows(200, (100, 200, 3)))
        before = client.get("/api/audit").json()
        answer = act(client, event, **deed)
        assert (answer.status_code, message in answer.text) == (422, True)
        assert client.get("/api/audit").json() == before


@pytest.mark.parametrize("zoned", [True, False])
def test_a_refit_is_previewed_applied_kept_and_rolled_back(plant, tmp_path, zoned):
    path = plant('read = { timezone = "Europe/Berlin" }')
    healthy = pump(0).with_columns(pl.col("time").dt.replace_time_zone("UTC" if zoned else None))
    forewarn.fit(healthy, "bearing").save(tmp_path / "pump.fw")
    frame, who = live_rows(3400, throttled=[(100, 300), (1000, 3400)]), {"who": "Shift B"}
    with opened(path) as (_, client):
        real = post(client, frame[:900])
        act(client, real, "mark_real")
        event = post(client, frame[900:3000])
        url = f"/api/events/{event['id']}/refit"
        assert "false first" in client.post(url, json=who).text
        act(client, event, "mark_false")
        first = client.get("/api/assets/pump").json()["monitor"]
        stale, preview = (client.post(url, json=who).json() for _ in range(2))
        (target,) = preview["targets"]
        assert target["absorbed"] > 0.1
        assert preview["count_before"] > preview["count_after"] == 0
        assert not preview["still_alarms"]
        assert preview["real_events_missed"] == [real["id"]]
        assert client.get("/api/assets/pump").json()["monitor"] == first

        url, choice = "/api/assets/pump/monitor/", who | {"version": preview["version"]}
        assert client.post(url + "apply", json=who | stale).status_code == 404
        assert client.post(url + "apply", json=choice).json()["event"] is None
        assert "changed meanwhile" in client.post(url + "apply", json=choice).text
    with opened(path) as (_, client):
        post(client, frame[3000:3200])
        assert client.get("/api/assets/pump").json()["state"] == "normal"
        (tmp_path / "refit.fw").write_bytes(client.get("/api/assets/pump/monitor").content)
        assert forewarn.load(tmp_path / "refit.fw").absorbed == {"bearing": target["absorbed"]}
        assert client.post(url + "roll-back", json=choice).json()["monitor"] == first
        post(client, frame[3200:])
        scores = [row["score"] for row in samples(client)]
        for name, part in (("refit.fw", slice(3000, 3200)), ("pump.fw", slice(3200, None))):
            wanted = forewarn.load(tmp_path / name).score(frame[part].drop("time")).samples
            assert scores[part] == pytest.approx(wanted["score"].to_list())
        done = [e["action"] for e in client.get("/api/audit").json() if e["who"] == "Shift B"]
        assert done[:3] == ["rolled the refit back", "applied the refit", "previewed a refit"]


def test_a_refit_that_would_blind_the_monitor_is_refused(plant):
    with opened(plant()) as (_, client):
        event = post(client, live_rows(2200, (200, 2200, 1)))
        act(client, event, "mark_false")
        before = client.get("/api/assets/pump").json()["monitor"]
        answer = client.post(f"/api/events/{event['id']}/refit", json={"who": "Shift B"})
        assert (answer.status_code, "rebaseline" in answer.text) == (422, True)
        assert client.get("/api/audit").json()[0]["action"] == "was refused a refit"
        asset = client.get("/api/assets/pump").json()
        assert (asset["monitor"], asset["state"]) == (before, "alarm")
