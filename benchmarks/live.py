"""Holds `forewarn serve` under the load of a fleet, and prints what it measured.

    python benchmarks/live.py [--assets 500] [--seconds 600] [--batch 100]

Each asset is a simulated heater of 12 tags, all watched, with one reading of each a second. They
are posted over HTTP on loopback, `--batch` assets to a request. One asset in fifty has a sensor
fault from half-time on. Meanwhile a reader opens two console pages a second.

A verdict's delay runs from its reading's stamp to the answer that confirms that the verdict is on
disk, so it includes any time for which the sender was kept waiting.
"""

import argparse
import json
import socket
import subprocess
import sys
import threading
import time
from collections import defaultdict
from contextlib import suppress
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import numpy as np
import polars as pl
import psutil

import forewarn
from forewarn.arrays import SECOND
from forewarn.simulation.plants import simulate

HEALTHY_ROWS = 86_400
MB = 10**6


def prepare(folder, assets, seconds):
    """Write the plant, and return the tags and the rows that follow the healthy ones."""
    frame = simulate("heater", days=1.1 + (seconds + assets) / 86_400, step=SECOND).frame
    daily = 20 + 5 * np.sin(np.arange(len(frame)) * 2 * np.pi / 86_400)
    frame = frame.with_columns(
        pl.col("time").dt.replace_time_zone("UTC"),
        ambient_temperature=daily + np.random.default_rng(0).normal(0, 0.1, len(frame)),
    )
    monitor = forewarn.fit(frame.head(HEALTHY_ROWS))
    assert len(monitor.targets) == 12
    monitor.save(folder / "heater.fw")
    entries = (f'[[assets]]\nname = "Heater {n}"\nmonitor = "heater.fw"\n' for n in range(assets))
    (folder / "plant.toml").write_text("".join(entries))
    return monitor.tags, frame.slice(HEALTHY_ROWS).select(monitor.tags).to_numpy().round(4)


def start(folder):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    main = "from forewarn.cli.app import main; main()"
    command = [sys.executable, "-c", main, "serve", folder / "plant.toml", "--port", str(port)]
    return subprocess.Popen(command, stdout=sys.stderr), f"http://127.0.0.1:{port}"


def connect(url, server):
    client = httpx.Client(base_url=url, timeout=600, trust_env=False)
    while server.poll() is None:
        with suppress(httpx.TransportError):
            client.get("/health")
            return client
        time.sleep(0.2)
    sys.exit("The service did not start.")


def browse(client, assets, stop, times):
    pages = {
        "overview": "/",
        "asset page": "/assets/heater-{}",
        "its plots": "/api/assets/heater-{}/figure?last=1h",
        "events": "/events",
    }
    for visit, (name, path) in enumerate(cycle(pages.items())):
        if stop.wait(0.5):
            return
        began = time.perf_counter()
        client.get(path.format(visit // len(pages) * 10 % assets)).raise_for_status()
        times[name].append(time.perf_counter() - began)


def feed(client, options, tags, rows, server):
    """Post in real time. Returns each verdict's delay, and the server's memory every second."""
    first, delays, memory = int(time.time()) + 2, [], []
    for second in range(options.seconds):
        values = rows[second : second + options.assets].copy()
        values[::50, tags.index("outlet_temperature")] += 3 * (second >= options.seconds // 2)
        stamp = first + second
        messages = [
            {"asset": f"heater-{n}", "time": stamp, "values": dict(zip(tags, row, strict=True))}
            for n, row in enumerate(values.tolist())
        ]
        starts = range(0, options.assets, options.batch)
        bodies = [json.dumps(messages[at : at + options.batch]) for at in starts]
        time.sleep(max(stamp - time.time(), 0))
        for body in bodies:
            receipt = client.post("/api/readings", content=body).raise_for_status().json()
            delays += [time.time() - stamp] * receipt["verdicts"]
        memory.append(server.memory_info().rss / MB)
    return delays, memory


def spread(seconds):
    middle, high, highest = np.percentile(seconds, [50, 99, 100]) * 1000
    return f"median {middle:,.0f} ms, 99th percentile {high:,.0f} ms, longest {highest:,.0f} ms"


def measure(folder, options):
    tags, rows = prepare(folder, options.assets, options.seconds)
    began = time.perf_counter()
    process, url = start(folder)
    try:
        client, server = connect(url, process), psutil.Process(process.pid)
        yield "start-up", f"{time.perf_counter() - began:.1f} s"
        stop, times, cpu = threading.Event(), defaultdict(list), sum(server.cpu_times()[:2])
        arguments = connect(url, process), options.assets, stop, times
        (reader := threading.Thread(target=browse, args=arguments, daemon=True)).start()
        delays, memory = feed(client, options, tags, rows, server)
        assert reader.is_alive(), "A page failed."
        stop.set()
        reader.join()
        load = (sum(server.cpu_times()[:2]) - cpu) / options.seconds
        kept = sum(asset["rows"] for asset in client.get("/api/assets").json())
        yield "verdicts", f"{kept:,} of {options.assets * options.seconds:,}"
        yield "events", len(client.get("/api/events?limit=1000").json())
        yield "verdict delay", spread(delays)
        yield "verdicts within 2 s", f"{np.mean(np.array(delays) <= 2):.2%}"
        yield from ((name, spread(seconds)) for name, seconds in times.items())
        tenths = (f"{part.max():,.0f}" for part in np.array_split(np.array(memory), 10))
        yield "peak memory in each tenth of the run", f"{', '.join(tenths)} MB"
        yield "processor time", f"{load:.0%} of one core"
    finally:
        process.terminate()
        process.wait()
    size = sum(path.stat().st_size for path in (folder / "plant-store").glob("store.*"))
    yield "store", f"{size / MB:,.0f} MB"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--assets", type=int, default=500)
    parser.add_argument("--seconds", type=int, default=600, help="at least 10")
    parser.add_argument("--batch", type=int, default=100, help="assets to a request")
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        found = list(measure(Path(scratch), options))
    print(f"| {options.assets} simulated assets for {options.seconds} s | |\n|---|---|")
    print("\n".join(f"| {name} | {value} |" for name, value in found))


if __name__ == "__main__":
    main()
