"""What every method promises, checked through the public API. A new preset inherits it."""

from datetime import datetime
from functools import cache
from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import forewarn
from forewarn.models.registry import model_class
from forewarn.monitor.presets import PRESETS

pytestmark = pytest.mark.parametrize("method", PRESETS)

HEALTHY, FAULT, ROWS = 700, 900, 1000
TARGETS = ["drain", "outlet"]
DETERMINISTIC = {"auto", "pca-t2", "pca-spe"}


@cache
def machine():
    """Five tags that follow two causes, with gaps in time. The outlet goes wrong at FAULT."""
    rng, row = np.random.default_rng(0), np.arange(ROWS)
    load, weather = np.sin(row / 17), np.sin(row / 7.3)
    tags = {
        "flow": 1500 + 300 * load,
        "inlet": 200 + 8 * load + 6 * weather,
        "pressure": 4 + load - 0.4 * weather,
        "drain": 210 + 9 * load + 5 * weather,
        "outlet": 250 + 12 * load + load**2 + 4 * weather,
    }
    tags = {name: x + 0.02 * x.std() * rng.normal(size=ROWS) for name, x in tags.items()}
    tags["outlet"][FAULT:] += 300
    minutes = row + 3 * (row >= 200) + 600 * (row >= 400) + 2 * (row >= 730) + 900 * (row >= 780)
    time = np.datetime64(datetime(2025, 7, 1), "us") + minutes.astype("timedelta64[m]")
    return pl.DataFrame({"time": time, **tags})


def blanked(frame, tag, rows):
    return frame.with_columns(frame[tag].clone().scatter(list(rows), None))


def learn(method, frame, target=TARGETS, **options):
    defaults = model_class(PRESETS[method].model).defaults
    brief = {key: 40 for key in defaults if key.endswith("epochs")}
    return forewarn.fit(frame[:HEALTHY], target, method=method, settings=brief, **options)


@cache
def fitted(method):
    return learn(method, machine())


def assert_same(found, wanted):
    assert_frame_equal(found, wanted, rel_tol=1e-7, abs_tol=1e-9)


def share(samples, state):
    return (samples["state"] == state).mean()


def test_it_learns_the_relation_and_finds_a_gross_fault(method):
    result = fitted(method).score(machine())
    assert share(result.samples[HEALTHY:FAULT], "alarm") < 0.1
    assert share(result.samples[FAULT + 30 :], "alarm") > 0.9
    error = result.residuals["outlet"][HEALTHY:FAULT].to_numpy()
    assert np.sqrt(np.mean(error**2)) < 0.4 * machine()["outlet"][:HEALTHY].std()


def test_a_saved_monitor_scores_the_same(method, tmp_path):
    fitted(method).save(tmp_path / "m.fw")
    found = forewarn.load(tmp_path / "m.fw").score(machine())
    wanted = fitted(method).score(machine())
    assert_same(found.samples, wanted.samples)
    assert_same(found.expected, wanted.expected)


def test_any_chunking_and_a_resumed_stream_give_the_batch_verdicts(method, tmp_path):
    monitor, frame = fitted(method), blanked(machine(), "flow", [705, 706, 781, 850])
    cuts = [0, 1, 2, 5, 399, 400, 401, 704, 706, 707, *range(778, 786), 851, 905, ROWS]
    stream, pushed = monitor.stream(), []
    for first, last in pairwise(cuts):
        pushed.append(stream.push(frame[first:last]))
        if last in (706, 905):
            stream.save(tmp_path / "stream")
            stream = monitor.stream(resume=tmp_path / "stream")
    assert_same(pl.concat(pushed), monitor.score(frame).samples)


def test_no_verdict_depends_on_a_later_row(method):
    whole = fitted(method).score(machine())
    for rows in (401, FAULT, FAULT + 3):
        part = fitted(method).score(machine()[:rows])
        assert_same(part.samples, whole.samples[:rows])
        assert_same(part.expected, whole.expected[:rows])


def test_neither_column_order_nor_a_second_fit_changes_anything(method):
    mirrored = machine().select(machine().columns[::-1])
    found = learn(method, mirrored).score(mirrored).samples
    assert_same(found, fitted(method).score(machine()).samples)


def test_the_seed_decides_what_is_random(method):
    found = learn(method, machine(), seed=1).score(machine()).expected
    assert found.equals(fitted(method).score(machine()).expected) == (method in DETERMINISTIC)


def test_there_is_a_verdict_from_the_first_row_and_after_each_gap(method):
    result = fitted(method).score(machine()[HEALTHY:FAULT])
    assert share(result.samples, "no_data") == 0
    assert np.isfinite(result.expected.drop("time").to_numpy()).all()


def test_missing_readings_never_read_as_healthy_and_leave_no_trace(method):
    frame = machine()[:FAULT]
    for tag in TARGETS:
        frame = blanked(frame, tag, range(800, 840))
    samples = fitted(method).score(frame).samples
    assert share(samples[800:840], "no_data") == 1
    assert share(samples[840:], "no_data") == 0
    assert share(samples[840:], "alarm") < 0.25


def test_a_wild_reading_overflows_nothing(method):
    frame = machine().with_columns(machine()["flow"].clone().scatter([750], 1e30))
    with np.errstate(over="raise"):
        samples = fitted(method).score(frame).samples
    assert share(samples[820:FAULT], "normal") > 0.8


def test_it_watches_every_tag_of_a_ragged_record_under_the_default_rule(method):
    ragged = blanked(blanked(machine(), "flow", range(0, HEALTHY, 9)), "outlet", range(50, 90))
    result = learn(method, ragged, None, rule="evidence").score(machine())
    assert result.expected.width == 6
    assert share(result.samples[HEALTHY:FAULT], "alarm") < 0.1
    assert share(result.samples[FAULT + 30 :], "alarm") > 0.9
