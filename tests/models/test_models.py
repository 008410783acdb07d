"""What is particular to single models."""

import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression

import forewarn
from forewarn.models.registry import MODELS, model_class
from forewarn.models.settings import check
from forewarn.monitor.presets import PRESETS


def mixed(rows=4000, seed=0):
    """Six Gaussian tags with two common causes."""
    mixing = np.random.default_rng(9).normal(size=(2, 6))
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(rows, 2)) @ mixing + 0.2 * rng.normal(size=(rows, 6))
    return pl.DataFrame(100 + values * [1, 10, 0.1, 5, 2, 1], schema=list("abcdef"))


def test_pca_agrees_with_scikit_learn():
    healthy, later = mixed().to_numpy(), mixed(500, seed=1)
    mean, scale = healthy.mean(axis=0), healthy.std(axis=0)
    reference, x = PCA(2).fit((healthy - mean) / scale), (later.to_numpy() - mean) / scale
    scores = reference.transform(x)
    projected = reference.inverse_transform(scores)
    wanted = {
        "pca-t2": (scores**2 / reference.explained_variance_).sum(axis=1),
        "pca-spe": ((x - projected) ** 2).sum(axis=1),
    }
    for method, values in wanted.items():
        monitor = forewarn.fit(mixed(), method=method, settings={"components": 2})
        result = monitor.score(later)
        limit = monitor.learned.model.statistics[0].limit
        np.testing.assert_allclose(result.samples["score"] * limit, values, rtol=1e-5)
        np.testing.assert_allclose(result.expected.drop("time"), projected * scale + mean)


def test_the_t2_limit_of_two_components_is_the_papers():
    monitor = forewarn.fit(mixed(), method="pca-t2", settings={"components": 2})
    assert monitor.learned.model.statistics[0].limit == pytest.approx(9.2104, abs=1e-4)


@pytest.mark.parametrize("method", ["pca-t2", "pca-spe"])
def test_pca_limits_pass_99_in_100_gaussian_rows(method):
    samples = forewarn.fit(mixed(), method=method).score(mixed(20_000, seed=1)).samples
    assert (samples["score"] > 1).mean() == pytest.approx(0.01, abs=0.005)


def test_the_genetic_algorithm_drops_inputs_that_only_add_noise():
    values = np.random.default_rng(0).uniform(-1, 1, (600, 12))
    frame = pl.DataFrame(values, schema=list("abcdefghijkl"))
    frame = frame.with_columns(y=pl.col("c") * pl.col("h") + 0.01 * pl.col("a").reverse())
    picked, plain = (forewarn.fit(frame, "y", method=method) for method in ("ga-elm", "elm"))
    errors = [each.score(frame).residuals["y"].std() for each in (picked, plain)]
    assert errors[0] < 0.03 < 0.2 < errors[1]
    without_noise = frame.with_columns(pl.lit(None, pl.Float64).alias("k"))
    assert picked.score(without_noise).expected.equals(picked.score(frame).expected)


@pytest.mark.parametrize("method", ["elm", "pca-spe"])
def test_a_missing_input_gives_no_verdict(method):
    monitor, later = forewarn.fit(mixed(), "a", method=method), mixed(9, seed=1)
    later = later.with_columns(later["c"].scatter([4], None))
    assert (monitor.score(later).samples["state"] == "no_data").arg_true().to_list() == [4]


def test_a_tag_that_the_selection_drops_changes_nothing():
    wide = mixed().with_columns(A=np.random.default_rng(1).normal(size=4000))
    found = forewarn.fit(wide, "d", method="elm", selection="hig", keep=6).score(wide)
    assert found.samples.equals(forewarn.fit(mixed(), "d", method="elm").score(mixed()).samples)


def test_pca_still_alarms_on_a_faulty_row_that_lacks_a_tag():
    monitor, later = forewarn.fit(mixed(), method="pca-spe"), mixed(1, seed=1)
    faulty = later.with_columns(pl.col("a") + 30)
    lacking = monitor.score(faulty.with_columns(c=pl.lit(None, pl.Float64))).samples
    regression = LinearRegression().fit(mixed().drop("c"), mixed()["c"])
    filled = faulty.with_columns(c=regression.predict(faulty.drop("c")))
    assert lacking.select("state", "tag").row(0) == ("alarm", "a")
    assert lacking["score"][0] == pytest.approx(monitor.score(filled).samples["score"][0])


@pytest.mark.parametrize("method", ["elm", "pca-spe"])
def test_inputs_that_are_never_there_together_do_not_stop_the_fit(method):
    row = pl.int_range(pl.len()) % 10
    frame = mixed().with_columns(
        pl.when(row < 7).then("b").alias("b"),
        pl.when(row >= 3).then("c").alias("c"),
        pl.when((row < 3) | (row >= 6)).then("d").alias("d"),
    )
    samples = forewarn.fit(frame, "a", method=method).score(frame).samples
    assert (samples["state"] == "no_data").mean() < 0.5


@pytest.mark.parametrize(
    ("method", "settings", "message"),
    [
        ("bp", {"hidden": 0}, "whole number from 1 to 1000"),
        ("bp", {"hidden": 7.5}, "whole number"),
        ("bp", {"epochs": True}, "whole number"),
        ("bp", {"learning_rate": "fast"}, "Give a number"),
        ("pca-t2", {"variance": float("nan")}, "Give a number"),
        ("cae-hig", {"depth": 5}, "from 1 to 4"),
        ("cae-hig", {"depth": 3, "window": 12}, "multiple of 8"),
    ],
)
def test_a_wrong_setting_is_refused_with_its_range(method, settings, message):
    with pytest.raises(forewarn.OptionError, match=message):
        forewarn.fit(mixed(200), "a", method=method, settings=settings)


def test_every_default_is_within_its_range():
    for name in MODELS.keys() - {"auto"}:
        assert check(model_class(name).defaults) is None


def test_every_model_has_a_preset_and_so_meets_the_contract():
    assert {preset.model for preset in PRESETS.values()} == set(MODELS)


def test_a_saved_network_scores_without_jax(tmp_path):
    forewarn.fit(mixed(200), "a", method="bp", settings={"epochs": 1}).save(tmp_path / "m.fw")
    script = (
        "import sys, forewarn, polars as pl;"
        "rows = pl.DataFrame({tag: [100.0] for tag in 'abcdef'});"
        "forewarn.load(sys.argv[1]).stream().push(rows); print('jax' in sys.modules)"
    )
    run = subprocess.run([sys.executable, "-c", script, tmp_path / "m.fw"], capture_output=True)
    assert run.stdout.strip() == b"False", run.stderr
