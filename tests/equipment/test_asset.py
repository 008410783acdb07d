import json
import pickle
import subprocess
import sys
from datetime import timedelta

import numpy as np
import pytest

from forewarn.equipment.asset import Asset, load_asset
from forewarn.equipment.template import Like, known_kinds
from forewarn.errors import ModelFileError, OptionError

TEXT = """name = "Vorwärmer 6"
kind = "feedwater-heater"
ambient_pressure = "23.4 inHg"
running = { tag = "MW", above = 40 }
[tags]
steam_pressure = { tag = "P", unit = "psig" }
outlet_temperature = { tag = "T", unit = "°F" }
level = "L"
[limits]
ttd = 5
outlet_temperature = 4
[read]
every = "10min"
"""


@pytest.fixture
def load(tmp_path):
    def from_text(text, encoding="utf-8"):
        path = tmp_path / "heater.toml"
        path.write_bytes(text.encode(encoding))
        return load_asset(path)

    return from_text


def test_what_the_file_says(load):
    asset = load(TEXT)
    assert (asset.name, asset.targets, asset.tags) == ("Vorwärmer 6", ("T",), ("T", "P", "L"))
    assert asset.units == {"P": "psig", "T": "°F"}
    assert asset.limits == {"ttd": 5, "T": 4}
    assert asset.read.every == "10min"
    assert asset.responses == ("T", "L")
    assert asset.roles["steam_pressure"].unit.offset == pytest.approx(0.079242, abs=1e-6)
    assert [indicator.name for indicator in asset.indicators] == ["saturation_temperature", "ttd"]
    assert asset.running.holds(np.array([39, 41, np.nan])).tolist() == [False, True, False]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", ["Vorwärmer 6", "Heater 6"])
def test_as_notepad_saves_it(load, encoding, name):
    text = TEXT.replace("Vorwärmer 6", name)
    assert load(text.replace("\n", "\r\n"), encoding) == load(text)


def test_survives_json_and_pickle(load):
    asset = load(TEXT)
    assert Asset.restore(json.loads(json.dumps(asset.saved()))) == asset
    assert asset.indicators
    assert {pickle.loads(pickle.dumps(asset))} == {asset}
    with pytest.raises(ModelFileError, match="Upgrade"):
        Asset.restore(asset.saved() | {"kind": "condenser"})


def test_scoring_needs_no_units_library(load):
    script = (
        "import json, sys, numpy\n"
        "from forewarn.equipment.asset import Asset\n"
        "Asset.restore(json.load(sys.stdin)).model_inputs[0].compute({'P': numpy.ones(1)})\n"
        "assert not {'pint', 'pydantic', 'numba'} & set(sys.modules)"
    )
    saved = json.dumps(load(TEXT).saved())
    assert subprocess.run([sys.executable, "-c", script], input=saved, text=True).returncode == 0


def test_generic_kind():
    asset = load_asset(
        {
            "kind": "generic",
            "targets": [{"tag": "vibration", "unit": "mm/s"}],
            "inputs": ["speed", "vibration"],
            "running": {"tag": "valve", "above": 5, "below": 90},
            "limits": {"vibration": 2},
            "read": {"every": timedelta(seconds=1)},
        }
    )
    assert (asset.targets, asset.inputs) == (("vibration",), ("speed",))
    assert asset.units == {"vibration": "mm/s"}
    assert asset.indicators == asset.model_inputs == ()
    assert asset.running.holds(np.array([1.0, 50, 95])).tolist() == [False, True, False]
    assert Asset.restore(json.loads(json.dumps(asset.saved()))) == asset


def test_targets_and_inputs_extend_a_kind(load):
    asset = load('targets = ["level"]\ninputs = ["valve"]\n' + TEXT)
    assert (asset.targets, asset.inputs) == (("L",), ("P", "T", "valve"))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("feedwater-heater", "feedwater heater", "Did you mean 'feedwater-heater'"),
        ('kind = "feedwater-heater"', "", "kind = .* is missing"),
        ("feedwater-heater", "generic", "has no .tags."),
        ("steam_pressure", "steam_presure", "Did you mean 'steam_pressure'"),
        ("running =", "runing =", "Did you mean 'running'"),
        (', unit = "psig"', "", "steam_pressure needs its unit"),
        ("psig", "degF", "steam_pressure: 'degF' is a unit of temperature"),
        ('tag = "P"', 'tag = "T"', "both steam_pressure and outlet_temperature"),
        ('tag = "P"', "tag = 7", "text in quotes"),
        ("outlet_temperature = {", "inlet_temperature = {", "needs outlet_temperature"),
        ('"23.4 inHg"', "1.013", "a number and a unit"),
        ("23.4 inHg", "23.4 bar", "No site"),
        ("23.4 inHg", "14.7 psig", "No site"),
        ("above = 40", 'above = "40"', "must be a number"),
        ("above = 40", "above = nan", "must be a number"),
        ("above = 40", "above = 40, below = 10", "never hold"),
        (", above = 40", "", "needs a level"),
        ("ttd = 5", "dca = 5", "'dca', which is no tag, role or indicator"),
        ("ttd = 5", "ttd = -5", "positive"),
        ("ttd = 5", "U1.TE = 5", "dot in quotes"),
        ('every = "10min"', 'targets = ["T"]', "Move it to the top"),
        ("every", "evry", "Did you mean 'every'"),
        ('"L"', "“L”", "line 8.*straight quotes"),
        pytest.param("ttd", "a." * 5000 + "a", "dotted parts", id="dotted"),
        pytest.param("= 5", "= " + "[" * 5000, "not valid TOML", id="nested"),
        pytest.param("[read]", "#" * 1_000_000, "over 1,000,000 bytes", id="large"),
    ],
)
def test_a_wrong_file_is_named_with_its_remedy(load, old, new, message):
    with pytest.raises(OptionError, match=f"heater.toml.*{message}"):
        load(TEXT.replace(old, new))


def test_a_missing_file(tmp_path):
    with pytest.raises(OptionError, match="Cannot read"):
        load_asset(tmp_path / "none.toml")


@pytest.mark.parametrize("kind", known_kinds().values(), ids=known_kinds())
def test_a_kind_speaks_only_of_its_own_roles(kind):
    assert set(kind.targets) <= set(kind.roles)
    for user in (*kind.indicators, *kind.model_inputs, *kind.necessities):
        assert set(user.roles) <= set(kind.roles)
    for formula in kind.model_inputs:
        assert formula.predicts not in formula.roles
        assert formula.predicts is None or formula.shown == Like(formula.predicts)
