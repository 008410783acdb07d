import json
from datetime import UTC, datetime, timedelta

import polars as pl
import pytest
from live.rig import ASSET, live_rows, messages, opened, pump, samples

import forewarn

TIME = "2025-08-01T06:00:00Z"
UNIX = 1754028000
VALUES = {"flow": 140.0, "speed": 1250, "power": 70.0, "bearing": 61.0}


@pytest.fixture
def client(plant):
    with opened(plant()) as (_, client):
        yield client


@pytest.mark.parametrize(
    "payload",
    [
        {"asset": "pump", "time": TIME, "values": VALUES},
        {"asset": "Pump 1", "time": "2025-08-01 08:00+02:00", **VALUES, "unread": 1},
        {"timestamp": UNIX, "values": {tag: str(value) for tag, value in VALUES.items()}},
        {"ts": UNIX * 1000, "quality": 192, **VALUES},
        {"time": str(UNIX * 10**9), "quality": "Good", **VALUES},
        [{"tag": tag, "value": value, "time": TIME} for tag, value in VALUES.items()],
        {tag: {"value": value, "time": TIME, "quality": True} for tag, value in VALUES.items()},
    ],
)
def test_every_shape_of_message_gives_the_same_row(client, payload):
    assert client.post("/api/readings", json=payload).json()["verdicts"] == 1
    (row,) = samples(client)
    assert (row["time"], row["values"]) == (TIME, VALUES)


@pytest.mark.parametrize(
    "bad",
    [None, "Bad Input", [1], pytest.param(10**400, id="huge"), 3.4e38, float("inf"), float("nan")]
    + [{"value": 61, "quality": quality} for quality in ("bad", "Uncertain", 0, "64", False)],
)
def test_a_bad_value_is_no_data(client, bad):
    client.post("/api/readings", content=json.dumps({"time": TIME, **VALUES, "bearing": bad}))
    (row,) = samples(client)
    assert (row["state"], row["values"]["bearing"]) == ("no_data", None)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (b"", "not JSON"),
        (b"\xff\xfe", "not JSON"),
        (b"[" * 100_000, "not JSON"),
        (b"[" + b"0," * 250_000 + b"0]", "in parts"),
        (b"7", "holds no reading"),
        (b'{"asset": "fan", "flow": 1}', "feeds no asset 'fan', only pump"),
        (b'{"asset": "pump", "Flow": 1}', "reads no tag 'Flow'"),
        (b'{"level": 1}', "reads a tag 'level'"),
        (b'{"time": "01/08/2025", "flow": 1}', "no usable time"),
        (b'{"time": 0, "flow": 1}', "no usable time"),
        (b'{"time": 1e999, "flow": 1}', "no usable time"),
        (b'{"time": NaN, "flow": 1}', "no usable time"),
        (b'{"time": "9999-12-31T23:59:59Z", "flow": 1}', "no usable time"),
        (b'{"time": {}, "flow": 1}', "A time is text"),
    ],
    ids=lambda value: str(value[:30]),
)
def test_bad_input_is_refused_with_its_cause(client, body, message):
    answer = client.post("/api/readings", content=body)
    assert answer.status_code == 422
    assert message in answer.text


def test_one_bad_message_spoils_no_other(client):
    batch = [{"time": "soon", "flow": 1}, *messages(live_rows(3))]
    receipt = client.post("/api/readings", json=batch).json()
    assert (receipt["refused"], receipt["verdicts"]) == (1, 3)


def test_a_message_without_a_time_is_stamped_on_arrival(client, clock):
    for clock.ahead in (0, 60):
        client.post("/api/readings", json=VALUES)
    (row,) = samples(client)
    assert abs(datetime.fromisoformat(row["time"]) - datetime.now(UTC)) < timedelta(minutes=2)


def test_assets_with_the_same_tags_must_be_named(plant):
    with opened(plant(ASSET.replace("1", "2").replace('"pump"', '"two"'))) as (_, client):
        assert 'Add \\"asset\\"' in client.post("/api/readings", json=VALUES).text


def test_a_monitor_without_a_zone_takes_zoned_stamps_once_the_plant_has_one(plant, tmp_path):
    path = plant()
    naive = pump(0).with_columns(pl.col("time").dt.replace_time_zone(None))
    forewarn.fit(naive, "bearing").save(tmp_path / "pump.fw")
    with opened(path) as (_, client):
        assert "timezone =" in client.post("/api/readings", json={"time": TIME, **VALUES}).text
        client.post("/api/readings", json={"time": "2025-08-01 06:00", **VALUES})
        assert samples(client)[0]["time"] == "2025-08-01T06:00:00"
    with opened(plant('read = { timezone = "Europe/Berlin" }')) as (_, client):
        # The night when the clocks go back: 02:00 comes twice.
        for time in ("02:57", "02:58", "02:59", "02:00"):
            client.post("/api/readings", json={"time": f"2025-10-26 {time}", **VALUES})
        times = [row["time"][11:] for row in samples(client)[1:]]
        assert times == ["00:57:00Z", "00:58:00Z", "00:59:00Z", "01:00:00Z"]
