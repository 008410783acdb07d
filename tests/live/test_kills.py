"""The real program, killed twenty times while readings pour in from each kind of sender."""

import random
import threading
import time
from contextlib import suppress

import httpx
from live import rig
from live.rig import LOOPBACK, assert_as_back_test, live_rows, messages, samples, until

KILLS, ROWS_PER_RUN = 20, 240
CHANGES = ("opened", "worsened", "cleared")


def test_twenty_kills_lose_and_repeat_nothing(plant, monitor, tmp_path, programs, webhook):
    rows = KILLS * ROWS_PER_RUN
    faults = [(first, first + 100, 1 + first % 7) for first in range(100, rows - 500, 500)]
    frame, chance = live_rows(rows, *faults), random.Random(0)
    (drop := tmp_path / "drop").mkdir()
    sources = {"http": "", "folder": 'path = "drop"\npoll = "20ms"'}
    if broker := rig.MOSQUITTO and programs(rig.Broker(tmp_path)):
        sources["mqtt"] = f'host = "{LOOPBACK}"\nport = {broker.port}\ntopics = "plant"'
    assets = "".join(
        f'[[assets]]\nname = "{name}"\nmonitor = "pump.fw"\nsource = "{name}"\n' for name in sources
    )
    tables = "".join(f"[sources.{name}]\n{text}\n" for name, text in sources.items())
    server = programs(rig.Forewarn(tmp_path, "serve", plant(tables + webhook.table, assets)))
    client, posted, answered = server.client, messages(frame, "http"), 0
    until(lambda: all(source["connected"] for source in client.get("/api/sources").json()))

    def post_up_to(stop):
        """Like a real sender: what got no answer is sent again."""
        nonlocal answered
        while answered < stop:
            batch = posted[answered : answered + 4]
            assert client.post("/api/readings", json=batch).json()["accepted"] == 16
            answered += 4

    for run in range(KILLS):
        assert client.get("/api/assets/http").json()["rows"] in (answered, answered + 4)
        part = frame.slice(run * ROWS_PER_RUN, ROWS_PER_RUN)
        part.write_parquet(drop / "next.tmp")
        (drop / "next.tmp").rename(drop / f"{run}.parquet")
        if broker:
            broker.publish("plant", messages(part, "mqtt"))
        # The moment is counted from a random row, so that it finds work in hand on any computer.
        post_up_to(run * ROWS_PER_RUN + chance.randrange(ROWS_PER_RUN // 2))
        (killer := threading.Timer(chance.uniform(0, 0.1), server.process.kill)).start()
        with suppress(httpx.TransportError):
            post_up_to((run + 1) * ROWS_PER_RUN)
        killer.join()
        server.process.wait()
        if run % 7 == 3:  # Also while it recovers.
            server.start(wait=False)
            until(lambda: rig.listens(server.port))
            time.sleep(chance.uniform(0, 0.3))
            server.stop(kill=True)
        server.start()
    post_up_to(rows)
    until(lambda: all(asset["rows"] == rows for asset in client.get("/api/assets").json()))
    until(lambda: 'waiting{channel="HOOK"} 0.0' in client.get("/metrics").text)

    stream = monitor.stream()
    stream.push(frame)
    updates = stream.updates()
    assert sum(update.change == "opened" for update in updates) == len(faults)
    for name in sources:
        assert_as_back_test(samples(client, name), monitor, frame)
        trail = client.get(f"/api/audit?asset={name}&limit=1000").json()[::-1]
        wanted = [(f"{name}-{update.event.id}", update.change) for update in updates]
        assert [(e["event"], e["action"]) for e in trail if e["action"] in CHANGES] == wanted
        told = {(m["message"].split("/")[-1], m["title"].split()[2]) for m in webhook.received}
        assert told >= set(wanted)
    assert "Traceback" not in server.log.read_text()
