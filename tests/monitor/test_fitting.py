from datetime import date, datetime

import numpy as np
import polars as pl
import pytest
from machines import changed, machine, states
from sklearn.linear_model import Ridge

import forewarn
from forewarn.arrays import DAY, HOUR
from forewarn.data.spans import Span, merged, parse_spans
from forewarn.models.auto import ridge

DATA = machine(4320)


def test_one_inverse_gives_scikit_learns_ridge():
    table = np.random.default_rng(0).normal(size=(300, 5)) @ np.triu(np.ones((5, 5))) + 3
    terms = np.column_stack((np.ones(300), table))
    inverse = ridge.precision(terms.T @ terms, np.array([0, *[0.2] * 5]))
    barred = np.array([[False, False, True, False, True, False]])
    found = ridge.coefficients(inverse, np.array([2]), barred)
    reference = Ridge(alpha=0.2 * 300).fit(table[:, [0, 2, 4]], table[:, 1])
    np.testing.assert_allclose(found[~barred], [reference.intercept_, *reference.coef_])
    error = ((reference.predict(table[:, [0, 2, 4]]) - table[:, 1]) ** 2).sum()
    assert ridge.squared_error(terms.T @ terms, np.array([2]), found) == pytest.approx(error)


@pytest.mark.parametrize(
    ("given", "wanted"),
    [
        ("1970-01-02..1970-01-03", [(DAY, 3 * DAY - 1)]),
        ("1970/1/2 6:00 .. 1970-01-03T00:00", [(DAY + 6 * HOUR, 2 * DAY)]),
        ("1970-01-02", [(DAY, 2 * DAY - 1)]),
        ((date(1970, 1, 2), datetime(1970, 1, 3)), [(DAY, 2 * DAY)]),
        (["1970-01-01..1970-01-01", "1970-01-03.."], [(0, DAY - 1), (2 * DAY, 2**62)]),
    ],
)
def test_spans(given, wanted):
    assert parse_spans(given, None) == wanted


def test_spans_are_in_the_plants_zone():
    assert parse_spans("1970-01-02", "Asia/Shanghai") == [(DAY - 8 * HOUR, 2 * DAY - 8 * HOUR - 1)]


def test_merged_spans():
    assert merged([Span(5, 9), Span(0, 2), Span(6, 7), Span(3, 3)]) == [(0, 3), (5, 9)]


def test_a_bare_date_includes_its_day_and_exclusions_count():
    monitor = forewarn.fit(DATA, healthy="2025-01-01..2025-01-02", exclude="..2025-01-01T00:59")
    assert monitor.learned.origin.rows == 2880 - 60


def test_unusable_tags_are_set_aside_and_named():
    data = DATA.with_columns(
        flat=1.0, a_copy=pl.col("outlet") * 1.8 + 32, rare=pl.when(pl.col("load") > 93).then("flow")
    )
    reasons = forewarn.fit(data, "outlet").set_aside
    assert reasons.keys() == {"flat", "a_copy", "rare"}
    assert reasons["a_copy"] == "a copy of outlet"
    assert reasons["flat"].startswith("constant")
    assert reasons["rare"].startswith("empty")


def test_scattered_missing_readings_do_not_stop_learning():
    holes = np.random.default_rng(1).random((5, len(DATA))) < 0.15
    tags = zip(DATA.columns[1:], holes, strict=True)
    data = DATA.with_columns(pl.when(pl.Series(~hole)).then(tag).alias(tag) for tag, hole in tags)
    found = states(forewarn.fit(data[:3000], "outlet"), changed(data, "outlet", 4000, add=2))
    assert "alarm" not in found[:4000]
    assert set(found[4030:]) == {"alarm", "no_data"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"healthy": "2025-01-01..2025-01-01T00:30"}, r"31 rows.*at least 100.*1\.7 h"),
        ({"healthy": "2024-01-01..2024-02-01"}, "0 rows.*runs from 2025-01-01"),
        ({"healthy": "2025-01-02..2025-01-01"}, "ends before it starts"),
        ({"healthy": "01/02/2025..03/02/2025"}, "year first"),
        ({"healthy": "2025-02-30.."}, "not a date"),
        ({"healthy": "2025-01-01T00:00Z.."}, "--timezone"),
        ({"healthy": "2025-01-01T06:00"}, "only one end"),
        ({"healthy": 3}, "not a span"),
        ({"target": "outlte"}, "Did you mean 'outlet'"),
        ({"target": "outlet", "tags": ["outlet"]}, "two tags"),
        ({"method": "sdsae"}, "Did you mean 'sdsae-bp'"),
        ({"settings": {"epochs": 3}}, "no auto setting"),
        ({"false_events_per_month": 0}, "from 0.001"),
        ({"seed": -1}, "seed"),
        ({"helthy": "x"}, "helthy"),
    ],
)
def test_bad_requests_name_the_remedy(options, message):
    with pytest.raises(forewarn.ForewarnError, match=message):
        forewarn.fit(DATA, **options)


def test_a_constant_target_is_refused():
    with pytest.raises(forewarn.DataError, match="'outlet' is constant"):
        forewarn.fit(DATA.with_columns(outlet=1.0), "outlet")


def test_a_short_span_in_one_season_is_said_to_be():
    notes = " ".join(forewarn.fit(DATA).notes)
    assert "too short to support 0.5 false events" in notes
    assert "one season" in notes
    assert not forewarn.fit(machine(5000, minutes=60)).notes


def test_a_record_larger_than_the_sample_learns_the_same():
    data = machine(90_000)
    result = forewarn.fit(data[:80_000], "outlet").score(
        changed(data[80_000:], "outlet", 5000, add=0.2)
    )
    assert result.residuals["outlet"][:5000].std() == pytest.approx(0.1, rel=0.1)
    assert result.events.height == 1


def test_extend_accepts_a_new_range_and_keeps_the_old_one(tmp_path):
    load = np.tile(DATA["load"], 3) - np.repeat([0, 40, 40], len(DATA))
    data = machine(len(load), load=load).with_columns(pl.col("outlet") + (load - 80) ** 2 / 900)
    forewarn.fit(data[:4320], "outlet").save(tmp_path / "old.fw")
    old = forewarn.load(tmp_path / "old.fw")
    new = old.extend(data[4400:8640])
    assert (states(old, data[8640:]) == "unfamiliar").mean() > 0.7
    assert (states(new, data[8640:]) == "normal").mean() > 0.99
    assert new.score(data[8640:]).events.is_empty()
    assert set(states(new, data[:4320])) == {"normal"}
    assert len(new.learned.origin.healthy) == 2


def test_rebaseline_shows_what_it_absorbs():
    old = forewarn.fit(DATA[:2000], "outlet")
    after = changed(DATA, "outlet", 2000, add=1.5)
    new = old.rebaseline(after, healthy="2025-01-02T10:00..")
    assert new.absorbed == {"outlet": pytest.approx(1.5, abs=0.05)}
    assert set(states(new, after[2000:])) == {"normal"}
    assert set(states(old, after)[2020:]) == {"alarm"}
