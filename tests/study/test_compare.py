import json
from functools import cache

import numpy as np
import polars as pl
import pytest

import forewarn
from forewarn.errors import DataError, OptionError
from forewarn.study import compare

NOISE = 0.1
HOSTILE = "<img src=x onerror=alert(1)>"


@cache
def machine(zone=None):
    """Ten days at 10 minutes. The outlet is 2 too high from the 9th on."""
    rng, row = np.random.default_rng(0), np.arange(1440)
    flow, inlet = np.sin(row / 9) + 0.1 * rng.normal(size=1440), np.sin(row / 4.1)
    fault = row >= 8 * 144
    time = np.datetime64("2025-07-01", "us") + row * np.timedelta64(10, "m")
    outlet = 5 * flow + 3 * inlet + NOISE * rng.normal(size=1440) + 2 * fault
    frame = pl.DataFrame({"time": time, "flow": flow, "inlet": inlet, "outlet": outlet})
    frame = frame.with_columns(pl.col("time").dt.replace_time_zone(zone))
    return frame.with_columns(broken=pl.Series(fault).cast(pl.Float64))


def healthy_part():
    return machine()[: 8 * 144].drop("broken")


def test_the_method_that_finds_the_fault_comes_first():
    found = compare(machine(), "outlet", methods=["pca-t2", "elm"], label="broken")
    best, worst = found.ranking.rows(named=True)
    assert (best["method"], best["acc_abn"], best["delay_seconds"]) == ("elm", 1, 0)
    assert best["acc_nor"] > 0.98
    assert best["test_rmse"] == pytest.approx(NOISE, rel=0.2)
    # 99.5% of rows pass a limit of 3 sigma once the fault is 2.6 sigma beyond it.
    assert 0.5 <= best["smallest_fault"] <= 0.8
    assert (worst["acc_abn"], worst["delay_seconds"]) == (0, None)
    assert found.monitor().tags == ("flow", "inlet", "outlet")


@pytest.mark.parametrize("zone", [None, "Asia/Shanghai"])
def test_spans_and_a_label_give_the_same_ranking(zone):
    labelled = compare(machine(), "outlet", methods="elm", label="broken")
    frame = machine(zone).drop("broken")
    spanned = compare(frame, "outlet", methods="elm", faulty="2025-07-09..")
    assert spanned.ranking.equals(labelled.ranking)


def test_rows_after_a_fault_are_healthy_only_if_said_to_be():
    def tested(**options):
        frame, faulty = machine().drop("broken"), "2025-07-07..2025-07-07"
        return compare(frame, "outlet", methods="elm", faulty=faulty, **options).parts().rows[2][2]

    assert tested() == "2025-07-06 23:50"
    assert tested(healthy="..2025-07-08") == "2025-07-08 23:50"


@pytest.mark.parametrize(("inject", "flagged"), [(-2, 1), ({"inlet": 1}, 1), (0.001, 0)])
def test_an_injected_fault_reaches_only_the_last_fifth(inject, flagged):
    found = compare(healthy_part(), "outlet", methods="elm", inject=inject)
    assert found.ranking["acc_abn"][0] == pytest.approx(flagged, abs=0.02)
    assert found.ranking["acc_nor"][0] > 0.97
    assert found.parts().rows[3][3] == "231"


def test_the_search_picks_the_least_validation_error_and_never_sees_the_test_rows():
    def searched(frame):
        grid = {"hidden": [1, 20], "filter": ["none", "moving-average"]}
        return compare(frame, "outlet", methods=["elm", "pca-spe"], grid=grid, restarts=2, seed=5)

    found = searched(healthy_part())
    elm, pca = sorted(found.to_json()["ranking"], key=lambda row: row["method"])
    assert (len(elm["trials"]), len(pca["trials"])) == (8, 4)
    assert {trial["seed"] for trial in elm["trials"]} == {5, 6}
    assert (elm["chosen"]["hidden"], elm["chosen"]["filter"]) == (20, "none")
    least = min(trial["validation_rmse"] for trial in elm["trials"])
    assert elm["validation_rmse"] == pytest.approx(least)
    spoiled = healthy_part().with_columns(pl.col("outlet") + (pl.int_range(pl.len()) >= 930) * 9)
    assert (
        searched(spoiled).monitor("elm").learned.fingerprint
        == found.monitor("elm").learned.fingerprint
    )


def test_a_method_that_always_alarms_gets_no_credit_for_it():
    shifted = healthy_part().with_columns(pl.col("outlet") + (pl.int_range(pl.len()) > 700) * 9)
    found = compare(shifted, "outlet", methods="elm")
    (row,) = found.ranking.rows(named=True)
    assert (row["acc_nor"], row["smallest_fault"]) == (0, None)
    assert row["false_events_per_month"] == pytest.approx(30 * 144 / 230)
    assert "each false event counts as 19 a month" in found.notes()[0]
    assert "Every method alarms" in found.notes()[1]


def test_rows_without_stamps_have_delays_in_rows_and_no_monthly_rate():
    found = compare(machine().drop("time"), methods="elm", label="broken")
    assert found.table().header == ["Method", "Acc_nor", "Acc_abn", "First alarm after", "RMSE"]
    assert found.table().rows[0][3] == "0 rows"
    assert found.ranking["false_events_per_month"][0] is None


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"methods": "elk"}, OptionError, "Did you mean 'elm'"),
        ({"methods": []}, OptionError, "at least one"),
        ({"grid": {"hiden": [1]}}, OptionError, "Did you mean 'hidden'"),
        ({"grid": {"hidden": 3}}, OptionError, "list of values"),
        ({"grid": {"hidden": [0]}}, OptionError, "from 1 to 1000"),
        ({"restarts": 0}, OptionError, "restarts"),
        ({"restarts": 10**12}, OptionError, "the limit is 10,000"),
        ({"label": "brokn"}, OptionError, "Did you mean 'broken'"),
        ({"label": "outlet"}, OptionError, "is the label"),
        ({"label": "broken", "inject": 1}, OptionError, "Give one of"),
        ({"inject": "big"}, OptionError, "must be a number"),
        ({"inject": {"flow": 1}, "tags": ["inlet"]}, OptionError, "No method would see"),
        ({"faulty": "2030-01-01.."}, DataError, "no fault to find"),
        ({"split": (1, 10, 10)}, DataError, "Too little healthy data"),
    ],
)
def test_bad_input_names_its_remedy(options, error, message):
    with pytest.raises(error, match=message):
        compare(machine(), "outlet", **{"methods": "elm", **options})


def test_the_command_writes_a_page_a_ranking_and_monitors(cli, page, tmp_path):
    machine().rename({"outlet": HOSTILE}).write_csv(tmp_path / "unit.csv")
    given = [tmp_path / "unit.csv", "--target", HOSTILE, "--label", "broken", "-o", tmp_path]
    run = cli("compare", *given, "--methods", "pca-t2,elm", "--grid", "hidden=1,20", "--json")
    assert run.status == 0, run.err
    ranking = json.loads(run.out)["ranking"]
    assert [row["method"] for row in ranking] == ["elm", "pca-t2"]
    assert pl.read_csv(tmp_path / "ranking.csv")["method"].to_list() == ["elm", "pca-t2"]
    assert forewarn.load(tmp_path / "elm.fw").learned.method.settings == {"hidden": 20}
    page.goto((tmp_path / "comparison.html").as_uri())
    assert page.locator("canvas").count() == 3
    assert page.locator(".histogram g.faulty").count() == 2
    assert page.locator("img").count() == 0
    assert HOSTILE in page.inner_text("main")


def test_the_command_prints_the_ranking_and_refuses_a_malformed_grid(cli, tmp_path):
    healthy_part().write_csv(tmp_path / "unit.csv")
    given = ["compare", tmp_path / "unit.csv", "--methods", "elm", "-o", tmp_path / "out"]
    run = cli(*given, "--inject", "outlet=-2", "--set", "rule=evidence")
    assert run.out.splitlines()[1].startswith("elm")
    assert "-2 is added to 'outlet'" in run.out
    run = cli(*given, "--grid", "hidden")
    assert (run.status, "KEY=VALUE" in run.err) == (2, True)
