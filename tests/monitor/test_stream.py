import numpy as np
import polars as pl
import pytest
from machines import changed, machine
from polars.testing import assert_frame_equal

import forewarn

DATA = machine(8000)


@pytest.fixture(scope="module", params=["outlet", None])
def monitor(request):
    return forewarn.fit(DATA[:5000], request.param)


def rough(seed):
    """Later rows with a fault, spikes, a freeze, dropouts and gaps."""
    random = np.random.default_rng(seed)
    data = changed(DATA[5000:], "outlet", 500, 1400, add=random.choice([0.3, -2]))
    data = changed(data, "inlet", 0, add=40 * (random.random(3000) < 0.005))
    data = changed(data, "load", 0, add=np.where(random.random(3000) < 0.2, np.nan, 0))
    data = changed(changed(data, "flow", 1200, 1600, to=400.0), "outlet", 2500, add=1)
    return data.filter((random.random(3000) > 0.1) & (np.arange(3000) // 100 != 9))


@pytest.mark.parametrize("seed", range(3))
def test_any_chunking_and_a_resume_give_the_batch(monitor, seed, tmp_path):
    data = rough(seed)
    batch = monitor.score(data)
    stream, parts, updates, first = monitor.stream(), [], [], 0
    for number, size in enumerate(np.random.default_rng(seed).choice([1, 1, 2, 17, 130], 400)):
        parts.append(stream.push(data[first : first + size]))
        first += size
        updates += stream.updates()
        if number % 20 == 0:
            stream.save(tmp_path / "stream")
            stream = monitor.stream(resume=tmp_path / "stream")
    assert_frame_equal(pl.concat(parts), batch.samples)
    opened = [update.event.id for update in updates if update.change == "opened"]
    assert sorted(opened) == batch.events["id"].to_list()
    still_open = batch.events.filter(pl.col("end").is_null())["id"]
    assert {event.id for event in stream.open_events} >= set(still_open) >= {opened[-1]}
    assert stream.open_events[0].id == stream.open_event.id


def test_no_verdict_depends_on_a_later_row(monitor):
    data = rough(0)
    assert_frame_equal(monitor.score(data[:460]).samples, monitor.score(data).samples[:460])


def test_a_refused_push_changes_nothing(monitor):
    stream = monitor.stream()
    first = stream.push(DATA[:50])
    for bad in (DATA[49:60], DATA[50:60].reverse()):
        with pytest.raises(forewarn.DataError, match="must increase"):
            stream.push(bad)
    with pytest.raises(forewarn.DataError, match="time zone"):
        stream.push(DATA[50:60].with_columns(pl.col("time").dt.replace_time_zone("UTC")))
    assert_frame_equal(
        pl.concat([first, stream.push(DATA[50:99])]), monitor.score(DATA[:99]).samples
    )


def test_rows_without_stamps_count_as_evenly_spaced(monitor):
    data, stream = DATA[5000:5200], monitor.stream()
    pushed = pl.concat(stream.push(part.drop("time")) for part in data.iter_slices(7))
    assert_frame_equal(pushed.drop("time"), monitor.score(data).samples.drop("time"))


def test_another_monitors_stream_is_refused(monitor, tmp_path):
    forewarn.fit(DATA[:500]).stream().save(tmp_path / "stream")
    with pytest.raises(forewarn.ModelFileError, match="no stream of this monitor"):
        monitor.stream(resume=tmp_path / "stream")


@pytest.mark.parametrize("seed", range(4))
def test_freezes_of_every_length_are_found_alike_in_any_chunking(monitor, seed):
    random, data = np.random.default_rng(seed), DATA[5000:6500]
    for first, length in zip(range(20, 1450, 50), random.integers(1, 14, 29), strict=True):
        data = changed(data, "outlet", first, first + length, to=data["outlet"][first])
    stream = monitor.stream()
    pushed = pl.concat(stream.push(part) for part in data.iter_slices(seed * 4 + 1))
    assert_frame_equal(pushed, monitor.score(data).samples)
    assert 10 < (pushed["state"] == "no_data").sum() < 160
