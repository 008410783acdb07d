import asyncio
import subprocess
import threading
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from types import SimpleNamespace

import polars as pl
import pytest
from asyncua import Server, ua
from asyncua.crypto.permission_rules import User, UserRole
from live import rig
from live.rig import LOOPBACK, TAGS, assert_as_back_test, live_rows, messages, samples, until

import forewarn
from forewarn.live.sources.opcua import stamp_of

needs_broker = pytest.mark.skipif(not rig.MOSQUITTO, reason="Mosquitto is absent: install it")
FOLDER = '[sources.folder]\npath = "drop"\npoll = "50ms"\n'


@contextmanager
def running(path):
    with rig.opened(path) as (service, client), service.running():
        yield service.sources[0], client


def scored(client, rows, asset="pump"):
    until(lambda: client.get(f"/api/assets/{asset}").json()["rows"] >= rows)
    return samples(client, asset)


def mqtt(broker, topics='"plant/{asset}"'):
    return f'[sources.mqtt]\nhost = "{LOOPBACK}"\nport = {broker.port}\ntopics = {topics}\n'


@needs_broker
def test_mqtt_loses_nothing_while_the_broker_or_the_service_restarts(
    plant, monitor, tmp_path, programs
):
    broker = programs(rig.Broker(tmp_path))
    path, frame = plant(mqtt(broker)), live_rows(400, (150, 400, 3))
    sent = messages(frame)
    with running(path) as (source, client):
        until(lambda: source.connected)
        broker.publish("plant/pump", [*sent[:50], b"not json", *sent[50:100]])
        scored(client, 100)
        broker.stop()
        until(lambda: "Source mqtt:" in client.get("/").text)
        broker.start()
        broker.publish("plant/pump", sent[100:200])
        scored(client, 200)
        assert "not JSON" in client.get("/api/sources").json()[0]["last_refusal"]
    broker.publish("plant/pump", sent[200:])
    with running(path) as (_, client):
        assert_as_back_test(scored(client, 400), monitor, frame)


@needs_broker
def test_mqtt_with_a_password_tls_and_a_topic_per_tag(plant, tmp_path, programs, monkeypatch):
    pem, key = rig.certificate(tmp_path, "broker")
    users = tmp_path / "users"
    subprocess.run(["mosquitto_passwd", "-c", "-b", users, "reader", "hunter2"], check=True)
    lines = f"password_file {users}", f"certfile {pem}", f"keyfile {key}"
    broker = programs(rig.Broker(tmp_path, *lines))
    access = {"auth": {"username": "reader", "password": "hunter2"}, "tls": {"ca_certs": str(pem)}}
    secure = 'user = "reader"\npassword_env = "PASS"\nauthority = "broker.pem"'
    path = plant(mqtt(broker, '["plant/{asset}/{tag}"]') + secure)
    monkeypatch.setenv("PASS", "wrong")
    with running(path) as (source, _):
        until(lambda: "refused the connection" in source.problem)
    monkeypatch.setenv("PASS", "hunter2")
    broker.publish("plant/pump/flow", [1.0], retain=True, **access)
    (message,) = messages(live_rows(1))
    with running(path) as (source, client):
        until(lambda: "retained" in source.last_refusal)
        for tag, value in message["values"].items():
            payload = {"time": message["time"], "value": value}
            broker.publish(f"plant/pump/{tag}", [payload], **access)
        assert scored(client, 1)[0]["values"] == message["values"]


class Dcs:
    """An OPC UA server with the pump's tags, in a thread of its own."""

    def __init__(self, tags=TAGS, secure=None):
        self.url = f"opc.tcp://{LOOPBACK}:{rig.free_port()}"
        self.table = f'[sources.opcua]\nurl = "{self.url}"\nnode = "ns=1;s={{asset}}.{{tag}}"\n'
        self._tags, self._secure, self._loop = tags, secure, asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()

    def _do(self, work):
        return asyncio.run_coroutine_threadsafe(work, self._loop).result(120)

    @contextmanager
    def serving(self, first_row):
        async def start():
            self.server = server = Server(user_manager=self if self._secure else None)
            await server.init()
            server.set_endpoint(self.url)
            server.set_security_policy([ua.SecurityPolicyType.NoSecurity])
            if self._secure:
                server.set_security_policy([ua.SecurityPolicyType.Basic256Sha256_SignAndEncrypt])
                await server.load_certificate(self._secure[0])
                await server.load_private_key(self._secure[1])
            for tag in self._tags:
                await server.nodes.objects.add_variable(f"ns=1;s=pump.{tag}", tag, 0.0)
            await self._write(first_row)
            await server.start()

        self._do(start())
        try:
            yield
        finally:
            self._do(self.server.stop())

    def get_user(self, iserver, username=None, password=None, certificate=None):
        known = (username, password) == ("reader", "hunter2") or (not username and certificate)
        return User(role=UserRole.User) if known else None

    def write(self, frame, **how):
        self._do(self._write(frame, **how))

    async def _write(self, frame, status=ua.StatusCodes.Good):
        for row in frame.iter_rows(named=True):
            for tag in set(self._tags) & row.keys():
                value = ua.DataValue(
                    ua.Variant(row[tag]), ua.StatusCode(status), SourceTimestamp=row["time"]
                )
                await self.server.write_attribute_value(ua.NodeId(f"pump.{tag}", 1), value)


def test_opc_ua_gives_a_back_tests_verdicts_across_a_restart_of_its_server(plant, monitor):
    dcs, frame = Dcs(), live_rows(400, (150, 400, 3))
    with running(plant(dcs.table)) as (source, client):
        until(lambda: "Cannot read from" in source.problem)
        for first in (0, 200):
            with dcs.serving(frame[first]):
                scored(client, first + 1)
                dcs.write(frame[first + 1 : first + 200])
                scored(client, first + 200)
            until(lambda: not source.connected)
        assert_as_back_test(samples(client), monitor, frame)


def test_opc_ua_with_security_a_missing_node_and_a_bad_value(plant, tmp_path, monkeypatch):
    dcs = Dcs(TAGS[1:], rig.certificate(tmp_path, "dcs"))
    rig.certificate(tmp_path, "own", "urn:plant:forewarn")
    rig.certificate(tmp_path, "other")
    channel = 'certificate = "own.pem"\nprivate_key = "own-key.pem"\n'
    table = f'{dcs.table}{channel}server_certificate = "dcs.pem"\n'
    user, frame = 'user = "reader"\npassword_env = "PASS"', live_rows(6)
    with dcs.serving(frame[0]):
        for password, text in (
            ("wrong", table),
            ("hunter2", table.replace("dcs.pem", "other.pem")),
        ):
            monkeypatch.setenv("PASS", password)
            with monkeypatch.context() as patch, ExitStack() as stack:
                # A server that cannot decrypt the first message simply does not answer.
                patch.setattr("forewarn.live.sources.opcua._TIMEOUT_SECONDS", 2)
                source, _ = stack.enter_context(running(plant(text + user)))
                until(lambda source=source: source.problem)
                assert (source.connected, source.accepted) == (False, 0)
        with running(plant(table + user)) as (source, client):
            until(lambda: source.accepted)
            assert (
                "1 of 4 nodes cannot be read: ns=1;s=pump.flow (BadNodeIdUnknown)" in source.problem
            )
            dcs.write(frame[1].drop("bearing"))
            dcs.write(frame[1].select("time", "bearing"), status=ua.StatusCodes.BadSensorFailure)
            dcs.write(frame[2:])
            found = scored(client, 5)
        assert [row["state"] == "no_data" for row in found[:3]] == [False, True, False]
        identity = 'user_certificate = "own.pem"\nuser_private_key = "own-key.pem"'
        with running(plant(table + identity)) as (source, _):
            until(lambda: source.accepted)


@pytest.mark.parametrize("server_time", [True, False])
def test_opc_ua_readings_without_a_source_time_get_the_servers_or_ours(server_time):

    moment = rig.START if server_time else None
    reading = SimpleNamespace(SourceTimestamp=datetime(1601, 1, 1), ServerTimestamp=moment)
    wanted = (moment or datetime.now(UTC)).timestamp()
    assert stamp_of(reading) / 1e6 == pytest.approx(wanted, abs=60)


def test_a_folder_takes_exports_in_time_order_and_only_once(plant, monitor, tmp_path):
    path, frame, drop = plant(FOLDER), live_rows(400, (150, 400, 3)), tmp_path / "drop"
    with running(path) as (source, _):
        until(lambda: "There is no folder" in source.problem)
    drop.mkdir()
    frame[100:200].write_csv(drop / "a.csv")
    frame[:110].write_parquet(drop / "b.parquet")
    (drop / "notes.csv").write_bytes(b"\0\1\2")
    frame[390:].write_csv(drop / "c.csv.part")
    with running(path) as (source, client):
        scored(client, 200)
        until(lambda: "notes.csv was not read" in source.problem)
        frame[100:300].write_csv(drop / "grown.tmp")
        (drop / "grown.tmp").replace(drop / "a.csv")
        scored(client, 300)
    for tag in TAGS:
        frame[300:].select("time", tag).write_csv(drop / f"{tag}.csv")
    with running(path) as (source, client):
        assert_as_back_test(scored(client, 400), monitor, frame)
        assert client.get("/api/assets/pump").json()["readings"]["accepted"] == 1600
    assert len(list(drop.iterdir())) == 8


def test_a_folder_refuses_an_export_in_another_unit(plant, tmp_path):
    path = plant(FOLDER)
    rig.pump(0).rename({"bearing": "bearing [degC]"}).write_csv(tmp_path / "healthy.csv")
    forewarn.fit(tmp_path / "healthy.csv", "bearing").save(tmp_path / "pump.fw")
    (drop := tmp_path / "drop").mkdir()
    live_rows(30).rename({"bearing": "bearing [degF]"}).write_csv(drop / "new.csv")
    with running(path) as (source, client):
        until(lambda: "is in degF here" in source.problem)
        assert samples(client) == []


def test_a_folder_tells_like_assets_apart_by_the_files_name(plant, tmp_path):
    twin = rig.ASSET.replace("Pump 1", "Pump 2").replace('"pump"', '"pump-2"')
    (drop := tmp_path / "drop").mkdir()
    frame = live_rows(30).with_columns(pl.col("time").dt.replace_time_zone(None))
    for name, rows in (("Pump july", 10), ("Pump-2 july", 20), ("july", 30)):
        frame[:rows].write_csv(drop / f"{name}.csv")
    with running(plant(twin + FOLDER)) as (source, client):
        until(lambda: "asset's id in the file's name" in source.problem)
        assert [len(samples(client, asset)) for asset in ("pump", "pump-2")] == [10, 20]


def test_a_shared_tag_in_another_export_does_not_use_up_the_rows(plant, monitor, tmp_path):
    (drop := tmp_path / "drop").mkdir()
    frame = live_rows(60)
    frame[:30].write_csv(drop / "first.csv")
    frame.select("time", "flow", level=1.0).write_csv(drop / "tank.csv")
    with running(plant(FOLDER)) as (_, client):
        scored(client, 30)
        frame[30:].write_csv(drop / "second.csv")
        assert_as_back_test(scored(client, 60), monitor, frame)
