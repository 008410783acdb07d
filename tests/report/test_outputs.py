import csv
import json
import re
from dataclasses import replace
from datetime import datetime

import numpy as np
import openpyxl
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import forewarn
from forewarn.api import outputs
from forewarn.api.review import review
from forewarn.report.report_page import report_page
from forewarn.report.summary import Summary
from forewarn.report.traces import Traces

AWKWARD = '=1+1</script><img src=x onerror="alert()"> 温度'


@pytest.fixture(scope="module")
def zoned(machine, tmp_path_factory):
    """A plant half an hour off UTC, whose awkwardly named target drops on the 15th."""
    drop = 3 * (pl.col("time") >= datetime(2025, 7, 15))
    data = machine.with_columns(
        pl.col("time").dt.replace_time_zone("Asia/Kolkata"), pl.col("outlet") - drop
    ).rename({"outlet": AWKWARD})
    result = forewarn.fit(data, AWKWARD, healthy="2025-07-01..2025-07-10").score(data)
    folder = tmp_path_factory.mktemp("out")
    outputs.write_outputs(result.learned, result.recording, folder, xlsx=True)
    return data, result, folder


def test_samples_on_disk_are_the_librarys(zoned):
    _, result, folder = zoned
    assert_frame_equal(pl.read_parquet(folder / "samples.parquet"), result.samples)


def test_events_csv_suits_excel(zoned):
    path = zoned[2] / "events.csv"
    assert path.read_bytes().startswith(b"\xef\xbb\xbf")
    (event,) = csv.DictReader(path.read_text("utf-8-sig").splitlines())
    assert re.fullmatch(r"2025-07-15 0\d:\d0:00", event["start"])
    assert (event["end"], event["tag"], event["timezone"]) == ("", f"'{AWKWARD}", "Asia/Kolkata")
    assert not any(cell.startswith("=") for cell in event.values())


def test_the_workbook_has_text_cells_and_the_plants_hours(zoned):
    data, result, folder = zoned
    book = openpyxl.load_workbook(folder / "report.xlsx")
    assert not any(cell.data_type == "f" for sheet in book for row in sheet for cell in row)
    assert book["Events"]["C2"].value == AWKWARD
    _, *rows = book["Hourly"].values
    assert len(rows) == 480
    assert rows[100][0] == datetime(2025, 7, 5, 4)
    assert rows[100][1] == pytest.approx(data[AWKWARD][600:606].mean())
    assert rows[100][2] == pytest.approx(result.expected[AWKWARD][600:606].mean())


def test_the_report_works_in_a_browser(zoned, page):
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    page.goto((zoned[2] / "report.html").as_uri())
    assert len(requested) == 1
    assert AWKWARD in page.inner_text(".verdict")
    assert page.locator("img").count() == 0
    assert page.locator("canvas").count() >= 3
    page.evaluate("plots.addEventListener('zoom', (event) => window.shown = event.detail.text)")
    page.click(".card button")
    assert page.evaluate("shown")[0].startswith("2025-07-12")
    page.click("text=Show all")
    assert page.evaluate("shown") == ["2025-07-01 00:00", "2025-07-20 23:50"]
    plot = page.locator(".u-over").nth(1)
    plot.scroll_into_view_if_needed()
    box = plot.bounding_box()
    page.mouse.move(box["x"] + 0.26 * box["width"], box["y"] + 20)
    page.mouse.down()
    page.mouse.move(box["x"] + 0.51 * box["width"], box["y"] + 20, steps=3)
    page.mouse.up()
    assert [end[:10] for end in page.evaluate("shown")] == ["2025-07-06", "2025-07-11"]
    page.set_viewport_size({"width": 360, "height": 700})
    page.wait_for_function("() => document.querySelector('canvas').clientWidth < 360")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_a_failure_leaves_the_files_before(machine, monitor, tmp_path, monkeypatch):
    recording = monitor.read(machine)
    for path in outputs.output_paths(tmp_path):
        path.write_text("before")

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(Traces, "add", interrupt)
    with pytest.raises(KeyboardInterrupt):
        outputs.write_outputs(monitor.learned, recording, tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["before"] * 3


def test_a_report_cannot_replace_an_export(zoned, tmp_path):
    with pytest.raises(forewarn.OptionError, match=r"\.html"):
        zoned[1].report(tmp_path / "export.csv")


def test_thousands_of_events_keep_the_page_small_and_the_worst_first(zoned):
    _, result, _ = zoned
    learned, recording = result.learned, result.recording
    traces = Traces(learned, recording)
    found = review(learned, recording, traces.add)
    plain = replace(found.events[0], end=found.events[0].start, severity="low")
    events = [plain] * 5000 + [replace(plain, severity="critical", evidence="The worst one.")]
    html = report_page(Summary(learned, recording, found.coverage, events), traces)
    assert len(html) < 1_000_000
    assert "most important of 5,001" in html
    assert "The worst one." in html.split("<article")[1]


def test_of_many_watched_tags_the_faulty_one_is_plotted_first(tmp_path):
    random = np.random.default_rng(1)
    values = random.normal(size=(1200, 1)) + random.normal(0, 0.1, (1200, 30))
    values[1000:, 23] += 2
    data = pl.DataFrame(values)
    forewarn.fit(data.head(800)).score(data).report(tmp_path / "report.html")
    html = (tmp_path / "report.html").read_text("utf-8")
    figure = json.loads(re.search('application/json">(.*?)</script>', html)[1])
    assert figure["panels"][0]["group"] == "column_23"
    assert "18 more watched tags are not plotted" in html
