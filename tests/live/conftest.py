import time
from types import SimpleNamespace

import pytest
from live import rig

import forewarn
from forewarn.live import readings


@pytest.fixture(scope="session")
def monitor():
    return forewarn.fit(rig.pump(0), "bearing")


@pytest.fixture
def plant(tmp_path, monitor):
    """Writes a plant file beside the pump's monitor."""
    monitor.save(tmp_path / "pump.fw")

    def write(more="", assets=rig.ASSET):
        (tmp_path / "plant.toml").write_text(f"{assets}\n{more}", "utf-8")
        return tmp_path / "plant.toml"

    return write


@pytest.fixture
def clock(monkeypatch):
    """Moves the service's time of day by `clock.ahead` seconds."""
    moved = SimpleNamespace(ahead=0, time_ns=lambda: time.time_ns() + moved.ahead * 10**9)
    monkeypatch.setattr(readings, "time", moved)
    return moved


@pytest.fixture
def webhook(monkeypatch):
    server = rig.Webhook()
    port = server.server_address[1]
    monkeypatch.setenv("HOOK", f"json://shift:hunter2hunter2@{rig.LOOPBACK}:{port}/hook")
    server.table = '[[notifications]]\nurl_env = "HOOK"\n'
    yield server
    server.shutdown()
    server.server_close()


@pytest.fixture
def programs():
    """Starts programs, and kills what is left of them afterwards."""
    started = []

    def start(program):
        started.append(program)
        program.start()
        return program

    yield start
    for program in started:
        program.stop(kill=True)
