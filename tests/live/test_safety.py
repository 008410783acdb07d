import socket
import ssl
import sys

import httpx
import pytest
from live import rig
from live.rig import ASSET, LOOPBACK, live_rows, messages, opened, until
from prometheus_client.parser import text_string_to_metric_families

from forewarn.errors import OptionError
from forewarn.fleet.plant_file import load_plant
from forewarn.live.settings import read_settings

TOKEN = "correct-horse-battery"
GUARDED = '[server]\ntoken_env = "TOKEN"\n'
MQTT = f'[sources.mqtt]\nhost = "{LOOPBACK}"\ntopics = "a"\n'


@pytest.fixture(autouse=True)
def token(monkeypatch):
    monkeypatch.setenv("TOKEN", TOKEN)
    monkeypatch.setenv("SHORT", "hunter2")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[server]\nhost = "0.0.0.0"', "needs a token"),
        ('[server]\nurl = "https://forewarn.plant.example"', "needs a token"),
        ('[server]\ntoken_env = "SHORT"', "16 or more"),
        ('[server]\ntoken_env = "NOT_SET"', "NOT_SET is not set"),
        ('[server]\ntoken_env = "hunter2"', "not its value"),
        ('[server]\ntoken = "hunter2"', "stays out of the plant file"),
        ("[server]\nprot = 1", "Did you mean 'port'"),
        ("[server]\nport = 70000", "port: "),
        ('[store]\nkeep_readings = "ever"', "not a usable duration"),
        ('[[notifications]]\nurl = "json://a:hunter2@host"', "url_env"),
        (MQTT + 'password = "hunter2"', "password_env"),
        (MQTT.replace('"a"', '"a/#/b"'), "topic"),
        (MQTT + "[sources.http]", "Add source"),
        ('source = "dcs"', "no source 'dcs'"),
        ('[sources.dcs]\nkind = "opc"', "Did you mean 'opcua'"),
        ("[sources.opcua]", "url = ... is missing"),
        ('[sources.opcua]\nurl = "opc.tcp://a:hunter2@host"', "no user or password"),
        ('[[sources]]\nkind = "mqtt"', "Begin each source"),
    ],
)
def test_a_wrong_setting_is_named_and_no_secret_is_repeated(plant, text, message):
    with pytest.raises(OptionError, match=message) as caught:
        read_settings(load_plant(plant(text)))
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"host": "localhost:8000"}, 200),
        ({"host": "[::1]:8000"}, 200),
        ({"origin": f"http://{LOOPBACK}"}, 200),
        ({"host": "other.example"}, 400),
        ({"host": "127.0.0.1.other.example"}, 400),
        ({"host": "["}, 400),
        ({"origin": "http://other.example"}, 403),
        ({"origin": f"http://{LOOPBACK}:9"}, 403),
        ({"origin": "null"}, 403),
    ],
)
def test_host_and_origin_are_checked(plant, headers, status):
    with opened(plant()) as (_, client):
        answer = client.post("/api/readings", json=messages(live_rows(1)), headers=headers)
        assert answer.status_code == status
        assert client.get("/api/assets/pump").json()["rows"] == (status == 200)


def test_a_token_guards_all_but_the_health_check(plant):
    with opened(plant(GUARDED)) as (_, client):
        assert client.get("/health").json() == {"status": "ok"}
        for path in ("/", "/api/assets", "/metrics", "/docs", "/openapi.json"):
            assert client.get(path).status_code == 401
            assert client.get(path, headers={"authorization": "Bearer wrong"}).status_code == 401
            assert client.get(path, headers={"cookie": "forewarn=9999999999.0"}).status_code == 401
            assert client.get(path, headers={"authorization": f"Bearer {TOKEN}"}).status_code == 200
        assert client.post("/login", data={"token": "wrông"}).status_code == 401
        signed = client.post("/login?next=//other.example", data={"token": TOKEN})
        assert (signed.headers["location"], client.get("/").status_code) == ("/", 200)
        assert TOKEN not in signed.headers["set-cookie"]


def test_size_and_rate_have_limits(plant):
    with opened(plant("[server]\nrequests_per_second = 2")) as (_, client):
        assert client.post("/api/readings", content=bytes(2**24 + 1)).status_code == 413
        assert client.post("/login", content=iter([bytes(2**16), b"x"])).status_code == 413
        until(lambda: client.get("/health").status_code == 429)


def test_the_metrics_parse_and_carry_the_prefix(plant):
    with opened(plant()) as (_, client):
        client.post("/api/readings", json=messages(live_rows(200, (100, 200, 3))))
        families = list(text_string_to_metric_families(client.get("/metrics").text))
    assert all(family.name.startswith("forewarn_") for family in families)
    found = {(s.name, *s.labels.values()): s.value for each in families for s in each.samples}
    assert found["forewarn_asset_state", "pump", "alarm"] == 1
    assert found["forewarn_readings_total", "pump", "accepted"] == 800


def test_a_missing_extra_a_taken_port_and_a_store_in_use_are_explained(plant, cli, monkeypatch):
    path = plant()
    with socket.create_server((LOOPBACK, 0)) as taken:
        outcome = cli("serve", path, "--port", taken.getsockname()[1])
    assert (outcome.status, "choose another with --port" in outcome.err) == (2, True)
    with opened(path):
        outcome = cli("serve", path, "--port", 0)
    assert (outcome.status, "Another forewarn is using the store" in outcome.err) == (2, True)
    outcome = cli("serve", plant(assets=ASSET.replace("pump.fw", "absent.fw")), "--port", 0)
    assert (outcome.status, "No asset can be watched" in outcome.err) == (2, True)
    monkeypatch.setitem(sys.modules, "fastapi", None)
    for command in (("serve", path), ("demo", "--serve")):
        outcome = cli(*command)
        assert (outcome.status, "forewarn[live]" in outcome.err) == (2, True)


def test_over_tls_with_failing_channels_no_secret_shows(plant, tmp_path, programs, webhook):
    certificate, _ = rig.certificate(tmp_path, "web")
    webhook.status = lambda message: 500
    tls = 'certificate = "web.pem"\nprivate_key = "web-key.pem"\n'
    broker = f'{MQTT}port = {rig.free_port()}\nuser = "u"\npassword_env = "SHORT"\n'
    other = '[[assets]]\nname = "Other"\nmonitor = "pump.fw"\n'
    path = plant(f'source = "http"\n{other}{broker}{GUARDED}{tls}{webhook.table}')
    server = rig.Forewarn(tmp_path, "serve", path)
    server.client = client = httpx.Client(
        base_url=server.url.replace("http", "https"),
        verify=ssl.create_default_context(cafile=certificate),
        headers={"authorization": f"Bearer {TOKEN}"},
        timeout=60,
        trust_env=False,
    )
    programs(server)
    client.post("/api/readings", json=messages(live_rows(200, (100, 200, 3))))
    until(lambda: "not getting through" in client.get("/").text)
    paths = ("/", "/service", "/audit", "/metrics", "/api/sources", "/api/assets")
    shown = "".join(client.get(path).text for path in paths)
    assert "Cannot connect" in shown
    assert server.stop() == 0 or sys.platform == "win32"
    shown += server.log.read_text()
    shown += (tmp_path / "plant-store" / "store.sqlite").read_bytes().decode("latin-1")
    assert "hunter2" not in shown
    assert TOKEN not in shown
    assert "Traceback" not in shown
