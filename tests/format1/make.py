"""Makes files.zip: what forewarn 0.1.0 wrote for simulated data. The migration tests open it.

Run it with that release's code, never with today's:

    git worktree add ../released 2284cb7
    PYTHONPATH=../released/src:../released/tests python tests/format1/make.py
"""

import json
import os
import shutil
import tomllib
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
from live.rig import HEALTHY_ROWS, messages, opened, pump

import forewarn
from forewarn.arrays import MINUTE
from forewarn.fleet.run import run_fleet
from forewarn.monitor.storage import VERSION
from forewarn.simulation.plants import simulate

PLANT = """
[[assets]]
name = "saved"
monitor = "pump.fw"

[[assets]]
name = "fitted"
data = "healthy.parquet"
targets = ["bearing"]

[[assets]]
name = "lately"
monitor = "pump.fw"

[[notifications]]
url_env = "HOOK"
"""
FLEET = """
[[assets]]
name = "pump"
healthy_data = "healthy.parquet"
data = "fault.parquet"
targets = ["bearing"]
"""


def make_monitors(folder, healthy, later):
    monitors = {"pump": forewarn.fit(healthy, "bearing")}
    monitors["extended"] = monitors["pump"].extend(later[100:160])
    monitors["averaged"] = forewarn.fit(healthy, "bearing", every="2min")
    monitors["unstamped"] = forewarn.fit(healthy.drop("time"))
    monitors["neural"] = forewarn.fit(healthy, "bearing", method="bp")
    flawed = healthy.with_columns(
        pl.col("bearing") + 5 * pl.int_range(pl.len()).is_between(700, 760), spare=1.0
    )
    monitors["particular"] = forewarn.fit(
        forewarn.Recording.from_frame(
            flawed, units={"bearing": "degC"}, descriptions={"flow": "Feed"}
        ),
        "bearing",
        exclude="2025-07-03T08:00..2025-07-03T09:00",
        seed=7,
        false_events_per_month=2,
        timezone="Europe/Berlin",
    )
    heater = simulate("heater", days=5, step=15 * MINUTE)
    monitors["heater"] = forewarn.fit(
        heater.frame.with_columns(pl.col(pl.Float64).round(2)),
        asset=tomllib.loads(heater.asset_text),
    )
    facts = {}
    for name, monitor in monitors.items():
        monitor.save(folder / f"{name}.fw")
        learned = monitor.learned
        facts[name] = asdict(learned.origin) | {"targets": learned.targets, "tags": learned.tags}
        assert forewarn.load(folder / f"{name}.fw").learned.fingerprint == learned.fingerprint
    for name in ("pump", "averaged"):
        stream = monitors[name].stream()
        stream.push(later[800:1202])
        stream.save(folder / f"{name}.stream")
        facts[f"{name}.stream"] = asdict(stream.open_event)
    return facts


def make_store(folder, later):
    """Two assets have a refit in use and an acknowledged event. The third's event opened after
    its last checkpoint. The service ends as in a crash, with readings in its journal."""
    (folder / "plant.toml").write_text(PLANT)
    os.environ["HOOK"] = "json://127.0.0.1/hook"  # No sender runs, so the messages stay queued.
    with opened(folder / "plant.toml") as (service, client):

        def post(path, **body):
            return client.post(f"/api/{path}", json={"who": "Shift B", **body}).raise_for_status()

        def feed(asset, rows):
            client.post("/api/readings", json=messages(rows, asset)).raise_for_status()
            return client.get(f"/api/events?asset={asset}").json()

        for asset in ("saved", "fitted"):
            event = feed(asset, later[:700])[0]["id"]
            post(f"events/{event}/actions", action="mark_false")
            version = post(f"events/{event}/refit").json()["version"]
            post(f"assets/{asset}/monitor/apply", version=version)
            event = feed(asset, later[700:1200])[0]["id"]
            post(f"events/{event}/actions", action="acknowledge", text="Seen.")
        feed("lately", later[800:990])
        service.engine.tick()
        for asset, first in (("saved", 1200), ("fitted", 1200), ("lately", 990)):
            feed(asset, later[first:1230])
        facts = {name: client.get(f"/api/{name}").json() for name in ("assets", "events", "audit")}
        assert sum(event["end"] is None for event in facts["events"]) == 3
        facts["outbox"] = [dict(row) for row in service.store.rows("SELECT * FROM outbox")]
    (folder / "plant-store" / "store.lock").unlink()
    return facts


def main():
    assert VERSION == 1, "This is not the released forewarn."
    # A slight rise that the shift calls false, then a bearing that runs 3 K warm.
    rows = pump(4000, (100, 160, 0.6), (1000, 1500, 3)).with_columns(pl.col(pl.Float64).round(2))
    healthy, later = rows[HEALTHY_ROWS - 1000 : HEALTHY_ROWS], rows[HEALTHY_ROWS:]
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        healthy.write_parquet(folder / "healthy.parquet")
        later.write_parquet(folder / "later.parquet")
        later[950:1150].write_parquet(folder / "fault.parquet")
        facts = make_monitors(folder, healthy, later) | make_store(folder, later)
        (folder / "facts.json").write_text(json.dumps(facts, indent=1))
        (folder / "fleet.toml").write_text(FLEET)
        run_fleet(folder / "fleet.toml", folder / "results", workers=1)
        shutil.make_archive(str(Path(__file__).with_name("files")), "zip", folder)


if __name__ == "__main__":
    main()
