"""A small pump, and the programs that the live tests run on this computer's loopback."""

import asyncio
import json
import os
import shutil
import socket
import subprocess
import sys
import threading
import time
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import numpy as np
import polars as pl

from forewarn.fleet.plant_file import load_plant
from forewarn.live.settings import read_settings
from forewarn.live.store import Store

LOOPBACK = "127.0.0.1"
START = datetime(2025, 7, 1, tzinfo=UTC)
HEALTHY_ROWS = 4000
TAGS = ("flow", "speed", "power", "bearing")
MOSQUITTO = shutil.which("mosquitto", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
ASSET = '[[assets]]\nname = "Pump 1"\nid = "pump"\nmonitor = "pump.fw"\n'


def pump(rows, *faults, throttled=()):
    """The healthy rows, then `rows` more. A fault is (first, stop, rise of the bearing).

    In the `throttled` spans it passes less flow at the same speed, which warms its bearing by
    design. The healthy rows never show that.
    """
    minute = np.arange(HEALTHY_ROWS + rows)
    load = 70 + 15 * np.sin(minute / 37) + 10 * np.sin(minute / 11)
    held_back = np.zeros(len(minute))
    for first, stop in throttled:
        held_back[HEALTHY_ROWS + first : HEALTHY_ROWS + stop] = 1
    held_back *= 10 + 6 * np.sin(minute / 19)
    noise = np.random.default_rng(0).normal(0, 0.1, (len(minute), 4)).T
    bearing = 40 + 0.3 * load + 0.1 * held_back + noise[3]
    for first, stop, rise in faults:
        bearing[HEALTHY_ROWS + first : HEALTHY_ROWS + stop] += rise
    flow = 2 * load - held_back
    columns = (flow + noise[0], 900 + 5 * load + noise[1], load + noise[2], bearing)
    stamps = [START + timedelta(minutes=int(each)) for each in minute]
    return pl.DataFrame({"time": stamps, **dict(zip(TAGS, columns, strict=True))})


def live_rows(rows, *faults, **more):
    return pump(rows, *faults, **more).slice(HEALTHY_ROWS)


def messages(frame, asset="pump"):
    return [
        {"asset": asset, "time": row.pop("time").isoformat(), "values": row}
        for row in frame.iter_rows(named=True)
    ]


def samples(client, asset="pump"):
    return client.get(f"/api/assets/{asset}/samples?limit=100000").json()


def assert_as_back_test(found, monitor, frame):
    """The service's rows are the frame's, with the verdicts of `monitor.score`."""
    wanted = monitor.score(frame).samples
    assert [datetime.fromisoformat(each["time"]) for each in found] == wanted["time"].to_list()
    assert [each["state"] for each in found] == wanted["state"].to_list()
    scores = np.array([each["score"] for each in found], float)
    np.testing.assert_allclose(scores, wanted["score"].to_numpy(), rtol=1e-6, atol=1e-9)


def until(condition, seconds=60):
    """The condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "It did not happen."
        time.sleep(0.05)
    return value


def free_port():
    with socket.socket() as probe:
        probe.bind((LOOPBACK, 0))
        return probe.getsockname()[1]


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0


@contextmanager
def opened(path):
    """The service in this process, with none of its threads, and a client of it."""
    from forewarn.live.service import Service
    from forewarn.live.web.app import make_app

    plant = load_plant(path)
    with closing(Store(path.parent / "plant-store")) as store:
        service = Service(plant, read_settings(plant), store, "http://console")
        direct = _Direct(make_app(service))
        yield service, httpx.Client(base_url=f"http://{LOOPBACK}", transport=direct)


class _Direct(httpx.ASGITransport, httpx.BaseTransport):
    def handle_request(self, request):
        async def exchange():
            request.read()
            answer = await self.handle_async_request(request)
            return httpx.Response(
                answer.status_code, headers=answer.headers, content=await answer.aread()
            )

        return asyncio.run(exchange())


class Program:
    """A child process that listens on a port."""

    def __init__(self, command, port, log):
        self.command, self.port, self.log, self.process = command, port, log, None

    def start(self, wait=True):
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(self.command, stdout=log, stderr=log)
        if wait:
            until(lambda: self.process.poll() is not None or self.ready(), 120)
            assert self.process.poll() is None, self.log.read_text()

    def ready(self):
        return listens(self.port)

    def stop(self, kill=False):
        if self.process:
            self.process.kill() if kill else self.process.terminate()
            return self.process.wait(60)
        return None


class Forewarn(Program):
    def __init__(self, folder, *arguments):
        port, main = free_port(), "from forewarn.cli.app import main; main()"
        command = [sys.executable, "-c", main, *map(str, arguments), "--port", str(port)]
        super().__init__(command, port, folder / "forewarn.log")
        self.url = f"http://{LOOPBACK}:{port}"
        self.client = httpx.Client(base_url=self.url, timeout=60, trust_env=False)

    def ready(self):
        try:
            return self.client.get("/health").is_success
        except httpx.TransportError:
            return False


class Broker(Program):
    def __init__(self, folder, *more):
        port, config = free_port(), folder / "mosquitto.conf"
        lines = [
            f"listener {port} {LOOPBACK}",
            "persistence true",
            f"persistence_location {folder}{os.sep}",
            "user root",  # Started by root, it would change to a user who cannot write here.
            *(more or ["allow_anonymous true"]),
        ]
        config.write_text("\n".join(lines) + "\n")
        super().__init__([MOSQUITTO, "-c", str(config)], port, folder / "mosquitto.log")

    def publish(self, topic, payloads, retain=False, **access):
        from paho.mqtt.publish import multiple

        texts = (each if isinstance(each, bytes) else json.dumps(each) for each in payloads)
        multiple([(topic, text, 1, retain) for text in texts], LOOPBACK, self.port, **access)


class Webhook(ThreadingHTTPServer):
    def __init__(self):
        self.received, self.status = [], lambda message: 200
        super().__init__((LOOPBACK, 0), _Receiver)
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def handle_error(self, request, client_address):
        """A sender that is killed half-way is no fault of the test."""


class _Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        message = json.loads(self.rfile.read(int(self.headers["content-length"])))
        if (status := self.server.status(message)) == 200:
            self.server.received.append(message)
        self.send_response(status)
        self.end_headers()

    def log_message(self, *_):
        pass


def certificate(folder, name, uri="urn:test"):
    """A self-signed certificate for the loopback address, and its key, as PEM files."""
    import ipaddress

    from cryptography import x509
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import rsa

    key = rsa.generate_private_key(65537, 2048)
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
    names = [x509.UniformResourceIdentifier(uri), x509.IPAddress(ipaddress.ip_address(LOOPBACK))]
    today, day = datetime.now(UTC), timedelta(days=1)
    made = (
        x509.CertificateBuilder(subject, subject, key.public_key(), 1, today - day, today + day)
        .add_extension(x509.SubjectAlternativeName(names), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem, form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    paths = folder / f"{name}.pem", folder / f"{name}-key.pem"
    paths[0].write_bytes(made.public_bytes(pem))
    paths[1].write_bytes(key.private_bytes(pem, form, serialization.NoEncryption()))
    return paths
