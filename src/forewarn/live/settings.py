"""The tables of a plant file that belong to the live service."""

import ipaddress
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from forewarn.arrays import DAY, SECOND
from forewarn.data.durations import parse_duration
from forewarn.errors import OptionError, suggest
from forewarn.fleet.entry import Entry, locate
from forewarn.fleet.plant_file import Plant, blaming

SHORTEST_TOKEN = 16
HTTP = "http"
"""The name of the source that needs no table."""


@dataclass(frozen=True, repr=False)
class Secret:
    """The value of an environment variable. Only the variable's name is ever shown."""

    name: str
    value: str


def _secret(name: object) -> Secret:
    # What was typed is not repeated unless it looks like a name: it may be the secret itself.
    if not isinstance(name, str) or not re.fullmatch("[A-Z_][A-Z0-9_]*", name):
        raise OptionError("Give the name of an environment variable in capitals, not its value.")
    if not (value := os.environ.get(name)):
        raise OptionError(f"The environment variable {name} is not set. Set it, and start again.")
    return Secret(name, value)


def _located(typed: Path, info: ValidationInfo) -> Path:
    assert info.context
    if re.search(r"[\x00-\x1f]", str(typed)):
        raise OptionError("Put the path in 'single' quotes, which keep backslashes.")
    return locate(info.context["folder"], str(typed))


def _existing(path: Path) -> Path:
    if not path.is_file():
        raise OptionError(f"There is no file {path}. Paths start from the plant file's folder.")
    return path


def _topic(topic: str) -> str:
    levels = topic.removesuffix("/#").split("/")
    plain = [level for level in levels if level not in ("+", "{asset}", "{tag}")]
    repeated = max(map(levels.count, ("{asset}", "{tag}"))) > 1
    if topic != "#" and (not topic or repeated or re.search("[+#{}]", "".join(plain))):
        raise OptionError(
            f"'{topic}' is no topic. +, {{asset}} and {{tag}} each stand for one whole level, "
            "and # for all that follow, as in unit3/{asset}/#."
        )
    return topic


def _listed(given: object) -> object:
    return [given] if isinstance(given, str) else given


Duration = Annotated[int, BeforeValidator(parse_duration)]
FromEnvironment = Annotated[Secret, BeforeValidator(_secret)]
Place = Annotated[Path, AfterValidator(_located)]
File = Annotated[Place, AfterValidator(_existing)]
Topic = Annotated[str, AfterValidator(_topic)]
Port = Annotated[int, Field(ge=0, le=65535)]


class Table(BaseModel):
    model_config = ConfigDict(frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _only_known(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            raise OptionError("This must be a table of name = value lines.")
        for key in given:
            if f"{key}_env" in cls.model_fields:
                raise OptionError(
                    f"A {key} stays out of the plant file. Put it in an environment variable, "
                    f'and name that: {key}_env = "MY_{key.upper()}".'
                )
            if key not in cls.model_fields:
                raise OptionError(f"There is no setting '{key}'. {suggest(key, cls.model_fields)}")
        return given

    def _together(self, *keys: str) -> None:
        if len({getattr(self, key) is None for key in keys}) > 1:
            raise OptionError(f"Give {' and '.join(keys)} together.")


class Server(Table):
    host: str = Field("127.0.0.1", min_length=1)
    port: Port = 8000
    token_env: FromEnvironment | None = None
    url: str | None = Field(None, pattern=r"^https?://[\w.:\[\]-]+/?$")
    """Where people reach the console, if not at `host`: for links, and behind a proxy."""
    certificate: File | None = None
    private_key: File | None = None
    requests_per_second: int = Field(1000, ge=1)

    @model_validator(mode="after")
    def _guarded(self) -> Self:
        self._together("certificate", "private_key")
        if self.token_env is None and (self.url or not is_loopback(self.host)):
            raise OptionError(
                f"Other computers could reach {self.url or self.host}, so it needs a token. Put "
                f"{SHORTEST_TOKEN} or more random characters in the environment variable "
                'FOREWARN_TOKEN, and add token_env = "FOREWARN_TOKEN" under [server].'
            )
        if self.token_env and not re.fullmatch(f"[!-~]{{{SHORTEST_TOKEN},}}", self.token_env.value):
            raise OptionError(
                f"The token in {self.token_env.name} needs {SHORTEST_TOKEN} or more characters: "
                "ASCII letters, digits or punctuation."
            )
        return self


class Storage(Table):
    folder: Place | None = None
    keep_readings: Duration = 90 * DAY
    keep_events: Duration = 5 * 365 * DAY
    largest_gb: float = Field(10, gt=0, allow_inf_nan=False)


class Channel(Table):
    url_env: FromEnvironment


class Source(Table):
    kind: str = HTTP
    lateness: Duration = 5 * SECOND
    silence: Duration | None = None
    longest_gap: Duration | None = None


class Folder(Source):
    path: Place
    pattern: str = Field("*", min_length=1)
    poll: Duration = 2 * SECOND


class _Remote(Source):
    user: str | None = None
    password_env: FromEnvironment | None = None
    certificate: File | None = None
    private_key: File | None = None

    @model_validator(mode="after")
    def _paired(self) -> Self:
        self._together("certificate", "private_key")
        if self.password_env and not self.user:
            raise OptionError('A password needs its user. Add user = "...".')
        return self


class Mqtt(_Remote):
    host: str = Field(pattern=r"^[\w.:-]+$")
    port: Port | None = None
    topics: Annotated[list[Topic], BeforeValidator(_listed), Field(min_length=1)]
    client_id: str | None = None
    tls: bool = False
    authority: File | None = None


class OpcUa(_Remote):
    url: str = Field(pattern=r"^opc\.tcp://[^@\s]+$")
    node: str = "ns=2;s={tag}"
    nodes: dict[str, str] = Field(default_factory=dict)
    policy: Literal["Basic256Sha256", "Aes128Sha256RsaOaep", "Aes256Sha256RsaPss"] = (
        "Basic256Sha256"
    )
    server_certificate: File | None = None
    private_key_password_env: FromEnvironment | None = None
    user_certificate: File | None = None
    user_private_key: File | None = None

    @model_validator(mode="after")
    def _secured(self) -> Self:
        # Without the server's own certificate, anyone on the path could pose as the server.
        self._together("certificate", "server_certificate")
        self._together("user_certificate", "user_private_key")
        return self


_KINDS: dict[str, type[Source]] = {HTTP: Source, "folder": Folder, "mqtt": Mqtt, "opcua": OpcUa}


@dataclass(frozen=True)
class Settings:
    server: Server
    storage: Storage
    sources: Mapping[str, Source]
    """Those that feed an asset."""
    source_of: Mapping[str, str]
    """By asset id."""
    channels: tuple[Channel, ...]

    def redact(self, text: str) -> str:
        """Text from a library, with any secret in it replaced by its variable's name."""
        for table in (self.server, *self.sources.values(), *self.channels):
            for _, each in table:
                if isinstance(each, Secret):
                    text = text.replace(each.value, f"${each.name}")
        return text


def read_settings(plant: Plant, **server: Any) -> Settings:
    """`server` holds what the command line puts over the [server] table."""
    live, folder = plant.live, plant.folder
    listed, channels = live.get("sources", {}), live.get("notifications", [])
    if not isinstance(listed, dict) or not all(isinstance(t, dict) for t in listed.values()):
        raise OptionError("Begin each source with a line such as [sources.dcs].")
    sources = {name: _source(name, table, folder) for name, table in listed.items()}
    source_of = {entry.id: _source_name(entry, sources) for entry in plant.entries}
    own = live.get("server", {})
    return Settings(
        _table(Server, own | server if isinstance(own, dict) else own, "[server]", folder),
        _table(Storage, live.get("store", {}), "[store]", folder),
        {name: sources.get(name, Source()) for name in source_of.values()},
        source_of,
        tuple(
            _table(Channel, table, "[[notifications]]", folder)
            for table in (channels if isinstance(channels, list) else [channels])
        ),
    )


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _source(name: str, table: dict[str, Any], folder: Path) -> Source:
    where, kind = f"[sources.{name}]", str(table.get("kind", name))
    if kind not in _KINDS:
        raise OptionError(f'{where}: Add its kind, as in kind = "mqtt". {suggest(kind, _KINDS)}')
    return _table(_KINDS[kind], table | {"kind": kind}, where, folder)


def _source_name(entry: Entry, sources: Mapping[str, Source]) -> str:
    with blaming(f"asset '{entry.name}'"):
        if "source" not in entry.live and len(sources) > 1:
            raise OptionError(f'Add source = "..." to it. {suggest("", sources)}')
        name = str(entry.live.get("source", next(iter(sources), HTTP)))
        if name not in sources and name != HTTP:
            raise OptionError(f"There is no source '{name}'. {suggest(name, [*sources, HTTP])}")
    return name


_Table = TypeVar("_Table", bound=Table)


def _table(shape: type[_Table], given: object, where: str, folder: Path) -> _Table:
    with blaming(where):
        try:
            return shape.model_validate(given, context={"folder": folder})
        except ValidationError as error:
            fault = error.errors()[0]
            key = fault["loc"][0]
            if fault["type"] == "missing":
                raise OptionError(f"The line {key} = ... is missing.") from None
            if fault["type"] == "string_pattern_mismatch":
                raise OptionError(f"Write {key} as in {key} = {_EXAMPLES[shape]}.") from None
            raise OptionError(f"{key}: {fault['msg']}.") from None


_EXAMPLES: dict[type[Table], str] = {
    Server: '"https://forewarn.plant.example", with no path',
    Mqtt: '"broker.plant.example", with no scheme or password',
    OpcUa: '"opc.tcp://dcs.plant.example:4840", with no user or password',
}
