import re
from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from forewarn.errors import DataError, OptionError
from forewarn.fleet.plant_file import _id_of, load_plant

PUMP = '[[assets]]\nname = "Pump"\n'


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8"):
        (tmp_path / "plant.toml").write_text(text, encoding)
        return load_plant(tmp_path / "plant.toml")

    return load


def test_an_entry_overrides_the_defaults(load):
    text = '[defaults]\nmethod = "pca"\nseed = 1\n' + PUMP + 'seed = 2\ntargets = ["a"]'
    assert load(text).entries[0].fit_options == {"method": "pca", "seed": 2, "target": ["a"]}


def test_dates_need_no_quotes(load):
    entry = load(PUMP + "healthy = [2025-07-01, 2025-07-14]\nexclude = 2025-07-03").entries[0]
    healthy = [date(2025, 7, 1), date(2025, 7, 14)]
    assert entry.fit_options == {"healthy": healthy, "exclude": "2025-07-03"}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_notepads_encodings(load, encoding):
    text = 'name = "Kraftwerk Süd"\r\n[[assets]]\r\nname = "Vorwärmer 6"\r\n'
    plant = load(text, encoding)
    assert (plant.name, plant.entries[0].name) == ("Kraftwerk Süd", "Vorwärmer 6")


def test_paths_start_at_the_plant_file_and_take_backslashes_and_wildcards(load, tmp_path):
    folder = tmp_path / "exports [old]"
    folder.mkdir()
    for name in ("b.xlsx", "a.xlsx", "~$a.xlsx", "notes.txt"):
        (folder / name).touch()
    entry = load(PUMP + r"data = ['exports [old]\*.xlsx', 'exports [old]/a.xlsx']").entries[0]
    assert entry.data_files() == [folder / "a.xlsx", folder / "b.xlsx"]


def test_one_missing_file_among_several_is_not_passed_over(load, tmp_path):
    (tmp_path / "a.csv").touch()
    with pytest.raises(DataError, match=r"no file .*b\.csv"):
        load(PUMP + 'data = ["a.csv", "b.csv"]').entries[0].data_files()


def test_an_entry_without_a_name_takes_its_asset_files(load, tmp_path):
    (tmp_path / "fan.toml").write_text('name = "ID fan A"')
    entries = load("[[assets]]\nasset = 'fan.toml'\n[[assets]]\nasset = 'u2\\fan.toml'").entries
    assert [(e.name, e.id) for e in entries] == [("ID fan A", "fan"), ("u2/fan", "u2-fan")]


def test_the_live_services_settings_are_handed_over(load):
    plant = load("[server]\nport = 1\n" + PUMP + 'source = "dcs"')
    assert (plant.live, plant.entries[0].live) == ({"server": {"port": 1}}, {"source": "dcs"})


def test_the_nearest_reading_option_wins(load, export, tmp_path):
    export("pump.csv")
    (tmp_path / "pump.toml").write_text(
        'kind = "generic"\ntargets = ["head", "flow"]\n'
        '[read]\ntimezone = "Europe/Oslo"\ndate_order = "dmy"'
    )
    entry = load(
        '[defaults]\nread = { timezone = "UTC", decimal = "point" }\n'
        + PUMP
        + 'asset = "pump.toml"\ndata = "pump.csv"\nread = { date_order = "ymd" }'
    ).entries[0]
    expected = {"timezone": "Europe/Oslo", "decimal": "point", "date_order": "ymd"}
    assert entry.reading_for(entry.monitor()) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "No asset is listed"),
        ('[assets]\nname = "Pump"', r"\[\[assets\]\]"),
        ("assets = [1]", "asset number 1: This must be a table"),
        ("[[asset]]", "Did you mean 'assets'"),
        ("[sever]\n" + PUMP, "Did you mean 'server'"),
        ('[defaults]\nmetod = "pca"\n' + PUMP, r"\[defaults\]: .*Did you mean 'method'"),
        (PUMP + 'helthy = "x"', "asset 'Pump': .*Did you mean 'healthy'"),
        (PUMP + 'target = "x"', "Did you mean 'targets'"),
        (PUMP + 'timezone = "UTC"', "Write read = "),
        (PUMP + 'read = { timzone = "UTC" }', "Did you mean 'timezone'"),
        (PUMP + '[[assets]]\ndata = "a.csv"', "asset number 2: .*name"),
        (PUMP + PUMP, "Two assets have this name"),
        (PUMP + '[[assets]]\nname = "pump!"', 'id = "pump-2"'),
        (PUMP + 'id = "../up"', 'Try id = "up"'),
        (PUMP + r'data = "exports\new.csv"', "'single' quotes"),
        (PUMP + r'data = "C:\Users\a.csv"', "'single' ones"),
        (PUMP + "data = 3", "data must be some text"),
        (PUMP + "healthy = []", "healthy must be a span"),
        (PUMP + 'monitor = "a.fw"\nseed = 1', "Remove 'seed' or 'monitor'"),
    ],
)
def test_a_mistake_is_named_with_its_place_and_fix(load, text, message):
    with pytest.raises(OptionError, match=message):
        load(text)


def test_ids_stay_readable_and_avoid_windows_devices():
    assert _id_of("HP heater 6 (north)") == "hp-heater-6-north"
    assert _id_of("AUX").startswith("aux-")
    assert _id_of("1号泵") != _id_of("1号风机")


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.text(min_size=1, max_size=200))
def test_any_name_gives_a_safe_id(name):
    assert re.fullmatch("[a-z0-9][a-z0-9-]{0,63}", _id_of(name))
