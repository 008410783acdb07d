"""The options that settle what a file leaves open. They serve the library, CLI and asset file."""

from collections.abc import Mapping

# ruff: noqa: RUF009 (_option makes a field)
from dataclasses import dataclass, field, fields
from datetime import timedelta
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError, available_timezones

from forewarn.data.durations import parse_duration
from forewarn.errors import OptionError, suggest


def _option(help: str, *choices: str) -> Any:
    return field(default=None, metadata={"help": help, "choices": choices})


def option_hint(name: str, example: str) -> str:
    """How an option is given, for messages: on the command line and in Python or an asset file."""
    typed = f'"{example}"' if " " in example else example
    return f'--{name.replace("_", "-")} {typed} ({name}="{example}")'


@dataclass(frozen=True)
class ReadOptions:
    """Each option is text, or None to let the data decide. `metadata` holds help and choices."""

    timezone: str | None = _option("The plant's zone, such as Europe/Berlin or UTC.")
    date_order: str | None = _option("Order of day, month and year.", "dmy", "mdy", "ymd")
    decimal: str | None = _option("The decimal mark.", "point", "comma")
    encoding: str | None = _option("Text encoding, such as utf-8, cp1251 or shift_jis.")
    time_column: str | None = _option("The column that holds the stamps, or none.")
    sheet: str | None = _option("The one sheet of a workbook to read.")
    asset_name: str | None = _option("Which asset to read from a file that holds several.")
    good_quality: str | None = _option("Quality codes that mean good, such as 0 or 192-219.")
    every: str | timedelta | None = _option("Average the rows over this interval, such as 10min.")
    longest_gap: str | timedelta | None = _option(
        "How long a reading recorded on change is held, such as 8h."
    )

    def __post_init__(self) -> None:
        for option in fields(self):
            value = getattr(self, option.name)
            if value is None:
                continue
            if option.name in ("every", "longest_gap"):
                try:
                    parse_duration(value)
                except OptionError as error:
                    raise OptionError(f"{option.name}: {error}") from None
                continue
            if isinstance(value, bool) or not isinstance(value, str | int):
                raise OptionError(f"{option.name} must be text, not {value!r}.")
            value = str(value)
            if choices := option.metadata["choices"]:
                value = _ALIASES.get(value.lower(), value.lower())
                if value not in choices:
                    raise OptionError(
                        f"{option.name} cannot be '{value}'. {suggest(value, choices)}"
                    )
            object.__setattr__(self, option.name, value)
        if self.timezone is not None:
            _check_zone(self.timezone)
        if self.encoding is not None:
            _check_encoding(self.encoding)

    @classmethod
    def from_mapping(cls, given: Mapping[str, Any]) -> "ReadOptions":
        """Options from keywords or an asset file's `[read]` table."""
        known = [option.name for option in fields(cls)]
        for name in given:
            if name not in known:
                raise OptionError(f"There is no reading option '{name}'. {suggest(name, known)}")
        return cls(**given)

    def given(self) -> dict[str, Any]:
        """The options that are set."""
        return {name: value for name, value in vars(self).items() if value is not None}

    def over(self, base: "ReadOptions | None") -> "ReadOptions":
        """These options, with those left unset taken from `base`."""
        return self if base is None else ReadOptions(**base.given() | self.given())


_ALIASES = {".": "point", "dot": "point", ",": "comma"}


def _check_zone(zone: str) -> None:
    try:
        ZoneInfo(zone)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise OptionError(
            f"timezone '{zone}' is not a known zone. Use a name such as Europe/Berlin or UTC. "
            + suggest(zone, sorted(available_timezones()))
        ) from None


def _check_encoding(encoding: str) -> None:
    try:
        "a".encode(encoding)
    except (LookupError, ValueError):
        raise OptionError(
            f"encoding '{encoding}' is not known. Use a name such as utf-8, cp1252 or gb18030."
        ) from None
