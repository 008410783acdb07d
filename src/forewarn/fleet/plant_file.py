"""The plant file: the assets that `forewarn fleet` and `forewarn serve` watch."""

import hashlib
import os
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

from forewarn.data.options import ReadOptions
from forewarn.equipment.asset_file import read_toml
from forewarn.errors import ForewarnError, OptionError, suggest
from forewarn.fleet.entry import Entry, locate

LIVE_TABLES = ("sources", "notifications", "server", "store")
LIVE_KEYS = ("source",)

_FIT_KEYS = (
    *("targets", "tags", "healthy", "exclude", "method", "seed", "false_events_per_month"),
    *("filter", "selection", "keep", "model", "rule", "settings"),
)
_LEARNING_KEYS = ("asset", "healthy_data", *_FIT_KEYS)
_SHARED_KEYS = ("data", "read", *_LEARNING_KEYS, *LIVE_KEYS)
_OWN_KEYS = ("name", "id", "monitor")

_ID = re.compile(r"(?!(con|prn|aux|nul|com\d|lpt\d)$)[a-z0-9][a-z0-9_-]{0,63}")
"""Windows keeps the excepted names for devices."""


@dataclass(frozen=True)
class Plant:
    name: str
    folder: Path
    """Where relative paths start."""
    entries: tuple[Entry, ...]
    live: Mapping[str, Any]
    """The tables that belong to the live service, unchecked."""


def load_plant(source: str | os.PathLike[str]) -> Plant:
    path = Path(source)
    table, folder = read_toml(path), path.absolute().parent
    with blaming(str(path)):
        _only(table, ("name", "defaults", "assets", *LIVE_TABLES))
        defaults, listed = table.get("defaults", {}), table.get("assets")
        with blaming("[defaults]"):
            _check(defaults, _SHARED_KEYS)
        if not isinstance(listed, list) or not listed:
            raise OptionError("No asset is listed. Begin each one with the line [[assets]].")
        entries: dict[str, Entry] = {}
        names: set[str] = set()
        for number, own in enumerate(listed, 1):
            name = own.get("name") if isinstance(own, dict) else None
            with blaming(f"asset '{name}'" if name else f"asset number {number}"):
                entry = _entry(own, defaults, folder)
                _require_distinct(entry, entries, names)
            entries[entry.id] = entry
            names.add(entry.name)
        live = {key: table[key] for key in LIVE_TABLES if key in table}
        name = _text(table.get("name", path.stem), "name")
    return Plant(name, folder, tuple(entries.values()), live)


@contextmanager
def blaming(where: str) -> Iterator[None]:
    """Put `where` in front of any ForewarnError from the block."""
    try:
        yield
    except ForewarnError as error:
        raise type(error)(f"{where}: {error}") from None


def _entry(own: Any, defaults: Mapping[str, Any], folder: Path) -> Entry:
    _check(own, _OWN_KEYS + _SHARED_KEYS)
    given = {**defaults, **own}
    if "monitor" in own:
        if idle := [key for key in _LEARNING_KEYS if key in own]:
            raise OptionError(
                f"A saved monitor is not fitted again, so '{idle[0]}' would do nothing. "
                f"Remove '{idle[0]}' or 'monitor'."
            )
        given = {key: value for key, value in given.items() if key not in _LEARNING_KEYS}
    files = {
        key: locate(folder, _path(given[key], key)) for key in given.keys() & {"asset", "monitor"}
    }
    name, default_id = _naming(own, folder)
    options = {key: given[key] for key in _FIT_KEYS if key in given}
    if "targets" in options:
        options["target"] = options.pop("targets")
    for key in options.keys() & {"healthy", "exclude"}:
        options[key] = _spans(options[key], key)
    return Entry(
        name=name,
        id=_checked_id(own["id"]) if "id" in own else default_id,
        folder=folder,
        data=_paths(given.get("data", []), "data"),
        healthy_data=_paths(given.get("healthy_data", []), "healthy_data"),
        asset_file=files.get("asset"),
        monitor_file=files.get("monitor"),
        fit_options=options,
        read=own.get("read", {}),
        default_read=defaults.get("read", {}),
        live={key: given[key] for key in LIVE_KEYS if key in given},
    )


def _naming(own: Mapping[str, Any], folder: Path) -> tuple[str, str]:
    """The name, and the id that goes with it. An entry without a name takes its file's."""
    if "name" in own:
        name = _text(own["name"], "name")
        return name, _id_of(name)
    if not (typed := own.get("asset", own.get("monitor"))):
        raise OptionError('The line name = "..." is missing.')
    name = plain = os.path.splitext(typed.strip().replace("\\", "/"))[0]  # noqa: PTH122
    if "asset" in own:
        with suppress(OptionError):  # a faulty asset file fails its own asset only, later
            name = _text(read_toml(locate(folder, typed)).get("name"), "name")
    return name, _id_of(plain)


def _check(table: object, known: Collection[str]) -> None:
    if not isinstance(table, dict):
        raise OptionError("This must be a table of name = value lines.")
    for key in table:
        if key in ReadOptions.__dataclass_fields__:
            raise OptionError(f'{key} is a reading option. Write read = {{ {key} = "..." }}.')
    _only(table, known)
    for key in table.keys() & {"read", "settings"}:
        if not isinstance(table[key], dict):
            raise OptionError(f"{key} must be a table, as in {key} = {{ name = value }}.")
    _only(table.get("read", {}), ReadOptions.__dataclass_fields__)


def _only(table: Mapping[str, Any], known: Collection[str]) -> None:
    for key in table:
        if key not in known:
            raise OptionError(f"There is no setting '{key}' here. {suggest(key, known)}")


def _require_distinct(entry: Entry, earlier: Mapping[str, Entry], names: set[str]) -> None:
    if entry.name in names:
        raise OptionError('Two assets have this name. Give each its own with name = "...".')
    if other := earlier.get(entry.id):
        raise OptionError(
            f"Its id '{entry.id}' is also that of '{other.name}'. "
            f'Give one of them its own, as in id = "{entry.id[:60]}-2".'
        )


def _id_of(name: str) -> str:
    plain = "-".join(re.findall("[a-z0-9]+", name.lower()))
    if name.isascii() and _ID.fullmatch(plain):
        return plain
    return f"{plain[:48].strip('-') or 'asset'}-{hashlib.sha256(name.encode()).hexdigest()[:8]}"


def _checked_id(given: object) -> str:
    if not isinstance(given, str) or not _ID.fullmatch(given):
        raise OptionError(
            "An id is up to 64 small letters, digits, - and _, and no device name of Windows. "
            f'Try id = "{_id_of(str(given))}".'
        )
    return given


def _spans(given: object, key: str) -> str | list[Any]:
    if isinstance(given, str | date):
        return str(given)
    if not isinstance(given, list) or (not given and key == "healthy"):
        raise OptionError(f'{key} must be a span, as in {key} = "2025-07-01..2025-07-14".')
    return given


def _paths(given: object, key: str) -> tuple[str, ...]:
    return tuple(_path(each, key) for each in (given if isinstance(given, list) else [given]))


def _path(given: object, key: str) -> str:
    path = _text(given, key)
    if re.search(r"[\x00-\x1f]", str(given)):  # "data\new.csv" is valid TOML, with a line break
        raise OptionError(f"Put the path of {key} in 'single' quotes, which keep backslashes.")
    return path


def _text(given: object, key: str) -> str:
    if not isinstance(given, str) or not given.strip():
        raise OptionError(f"{key} must be some text in quotes.")
    return given.strip()
