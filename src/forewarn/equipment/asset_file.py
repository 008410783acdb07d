"""From the text of an asset file to checked values."""

import re
import tomllib
from collections.abc import Collection, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from forewarn.arrays import Saved
from forewarn.data.durations import parse_duration
from forewarn.data.options import ReadOptions
from forewarn.equipment.template import Kind, known_kinds
from forewarn.equipment.units import PRESSURE, STANDARD_ATMOSPHERE, Unit, resolve
from forewarn.errors import OptionError, suggest

LARGEST_FILE = 1_000_000

_DEEP_KEY = r"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){32}"""
_KEYS = ("name", "kind", "ambient_pressure", "running", "targets", "inputs")
_TABLES = ("tags", "limits", "read")


def read_toml(path: Path) -> dict[str, Any]:
    """A TOML file, in any of the encodings that Notepad saves."""
    from charset_normalizer import from_bytes

    try:
        with path.open("rb") as file:
            raw = file.read(LARGEST_FILE + 1)
    except OSError as error:
        raise OptionError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    if len(raw) > LARGEST_FILE:
        raise OptionError(f"{path} is over {LARGEST_FILE:,} bytes. Is it the right file?")
    text = from_bytes(raw, cp_isolation=["utf_8", "utf_16", "cp1252", "gb18030"]).best()
    if text is None:
        raise OptionError(f"{path} is not a text file. Save it as UTF-8.")
    if re.search(_DEEP_KEY, str(text)):  # the parser's time and memory grow as the depth squared
        raise OptionError(f"{path} has a name of over 32 dotted parts. Is it the right file?")
    try:
        return tomllib.loads(str(text))
    except (ValueError, RecursionError) as error:
        raise OptionError(
            f"{path} is not valid TOML: {error}. Put text in straight quotes, text with "
            "backslashes in 'single' ones, and write decimals with a point."
        ) from None


def interpret(table: Mapping[str, Any], default_name: str) -> Saved:
    """An asset file's table, checked and with its units resolved, as `Asset.restore` takes it."""
    _only(table, _KEYS + _TABLES, "setting")
    for name in _TABLES:
        for key in _table(table.get(name, {}), f"[{name}]"):
            if key in _KEYS:
                raise OptionError(f"'{key}' stands under [{name}]. Move it to the top of the file.")
    kind = find_kind(table.get("kind"))
    ambient = _ambient(table.get("ambient_pressure"))
    roles = _roles(table.get("tags", {}), kind, ambient)
    tag_of = {role: source["tag"] for role, source in roles.items()}
    units = {source["tag"]: source["unit"]["text"] for source in roles.values()}

    def listed(key: str) -> list[str]:
        entries = table.get(key, [])
        tags = []
        for entry in entries if isinstance(entries, list | tuple) else [entries]:
            tag, unit = _tag_and_unit(entry, key, ("tag", "unit"))
            tags.append(tag if tag in tag_of.values() else tag_of.get(tag, tag))
            units.setdefault(tags[-1], unit)
        return list(dict.fromkeys(tags))

    targets = listed("targets") or [tag_of[role] for role in kind.targets if role in roles]
    if kind.targets and not targets:
        raise OptionError(f"A {kind.name} needs {' or '.join(kind.targets)} under [tags].")
    inputs = dict.fromkeys([*tag_of.values(), *listed("inputs")])
    watched = set(targets)
    return {
        "name": _text(table.get("name", default_name), "name"),
        "kind": kind.name,
        "roles": roles,
        "targets": targets,
        "inputs": [tag for tag in inputs if tag not in watched],
        "units": {tag: unit for tag, unit in units.items() if unit},
        "running": _running(table["running"]) if "running" in table else None,
        "read": options_as_text(ReadOptions.from_mapping(table.get("read", {}))),
        "limits": {
            key if key in units else tag_of.get(key, key): _limit(key, value)
            for key, value in table.get("limits", {}).items()
        },
        "ambient_pressure": ambient,
    }


def find_kind(name: object) -> Kind:
    kinds = known_kinds()
    if name is None:
        raise OptionError(f'The line kind = "..." is missing. {suggest("", kinds)}')
    if not isinstance(name, str) or name not in kinds:
        raise OptionError(f"There is no kind '{name}'. {suggest(str(name), kinds)}")
    return kinds[name]


def options_as_text(options: ReadOptions) -> dict[str, str]:
    return {
        name: value if isinstance(value, str) else f"{parse_duration(value)}us"
        for name, value in options.given().items()
    }


def _roles(entries: Mapping[str, Any], kind: Kind, ambient: float) -> Saved:
    if entries and not kind.roles:
        raise OptionError(
            f"A {kind.name} asset has no [tags]. List them at the top of the file: "
            'targets = ["TAG1"] and inputs = ["TAG2", { tag = "TAG3", unit = "bar" }].'
        )
    _only(entries, kind.roles, f"{kind.name} role")
    roles: Saved = {}
    for name, entry in entries.items():
        role = kind.roles[name]
        tag, text = _tag_and_unit(entry, name, ("tag", "unit", "trust_unit"))
        for other, source in roles.items():
            if source["tag"] == tag:
                raise OptionError(f"'{tag}' is given as both {other} and {name}. Correct one.")
        unit = Unit(text)
        if role.dimension and (text or role.needs_unit):
            if not text:
                example = f'{name} = {{ tag = "{tag}", unit = "{role.dimension.base}" }}'
                raise OptionError(f"{name} needs its unit, as in {example}.")
            try:
                unit = resolve(text, role.dimension, ambient)
            except OptionError as error:
                otherwise = "" if role.needs_unit else " Or leave the unit out."
                raise OptionError(f"{name}: {error}{otherwise}") from None
        trusted = isinstance(entry, Mapping) and entry.get("trust_unit") is True
        roles[name] = {"tag": tag, "unit": asdict(unit), "trust_unit": trusted}
    return roles


def _tag_and_unit(entry: object, where: str, keys: Collection[str]) -> tuple[str, str]:
    if not isinstance(entry, Mapping):
        entry = {"tag": entry}
    _only(entry, keys, f"{where} setting")
    unit = entry.get("unit", "")
    return _text(entry.get("tag"), f"The tag of {where}"), (
        "" if unit == "" else _text(unit, f"The unit of {where}")
    )


def _running(value: object) -> Saved:
    rule = _table(value, "running")
    _only(rule, ("tag", "above", "below"), "running setting")
    levels = {key: _number(rule[key], f"running.{key}") for key in rule if key != "tag"}
    if not levels:
        raise OptionError('running needs a level, as in running = { tag = "MW", above = 40 }.')
    if len(levels) == 2 and levels["above"] >= levels["below"]:
        raise OptionError("running can never hold: 'above' must be less than 'below'.")
    return {"tag": _text(rule.get("tag"), "The tag of running"), **levels}


def _ambient(value: object) -> float:
    if value is None:
        return STANDARD_ATMOSPHERE
    example = 'Give the absolute pressure of the air, as in ambient_pressure = "1.01 bar".'
    parts = re.fullmatch(r"(\d+(?:[.,]\d+)?)\s*([^\d.,].*)", str(value).strip()[:100])
    if not parts:
        raise OptionError(f"ambient_pressure needs a number and a unit. {example}")
    try:
        unit = resolve(parts[2], PRESSURE)
    except OptionError as error:
        raise OptionError(f"ambient_pressure: {error}") from None
    pressure = float(parts[1].replace(",", ".")) * unit.factor
    if unit.offset or not 0.05 <= pressure <= 0.11:
        raise OptionError(f"No site has an ambient_pressure of {value}. {example}")
    return pressure


def _limit(key: str, value: object) -> float:
    if isinstance(value, Mapping):
        raise OptionError(
            f"The limit of {key} must be one number. Put a name that has a dot in quotes."
        )
    limit = _number(value, f"The limit of {key}")
    if limit <= 0:
        raise OptionError(f"The limit of {key} is a deviation either way. Make it positive.")
    return limit


def _only(table: Mapping[str, Any], known: Collection[str], what: str) -> None:
    for key in table:
        if key not in known:
            raise OptionError(f"There is no {what} '{key}'. {suggest(str(key), known)}")


def _table(value: object, where: str) -> Mapping[str, Any]:
    if not isinstance(value, Mapping):
        raise OptionError(f"{where} must be a table of name = value pairs.")
    return value


def _text(value: object, where: str) -> str:
    if not isinstance(value, str) or not value.strip():
        raise OptionError(f"{where} must be some text in quotes.")
    return value


def _number(value: object, where: str) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not abs(value) < 1e300:
        raise OptionError(f"{where} must be a number, without quotes or a unit.")
    return float(value)
