"""The options that several commands share."""

import json
from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import wraps
from inspect import Parameter, signature
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from forewarn.errors import OptionError


def text_option(metavar: str, help: str, *names: str) -> Any:
    return Option(*names, metavar=metavar, help=help, show_default=False)


Data = Annotated[
    list[Path],
    Argument(metavar="DATA", help="Exports: CSV, Excel or Parquet. Several are read as one."),
]
Folder = Annotated[
    Path, Option("-o", "--output", metavar="DIR", help="The folder for the results.")
]
Json = Annotated[bool, Option("--json", help="Print the summary as JSON, for scripts.")]
FailOnAlarm = Annotated[
    bool, Option("--fail-on-alarm", help="Exit 1 if there is an event, also a dead sensor.")
]
Xlsx = Annotated[
    bool,
    Option("--xlsx", help="Also write report.xlsx: events, hourly actual and expected values."),
]
Healthy = Annotated[
    list[str] | None,
    text_option(
        "A..B", "When the machine was healthy, such as 2025-07-01..2025-07-14. Repeatable."
    ),
]
Exclude = Annotated[
    list[str] | None, text_option("A..B", "A stretch to leave out of the healthy span. Repeatable.")
]
Target = Annotated[
    list[str] | None,
    text_option("TAG", "A tag to watch. Repeatable. Default: the asset's targets, or every tag."),
]
Tags = Annotated[
    list[str] | None,
    text_option("T,T", 'The tags to use. Default: all. Put "quotes" round a name with a comma.'),
]
AssetFile = Annotated[
    Path | None, text_option("FILE", "An asset file: the machine's kind and its tags' roles.")
]
Seed = Annotated[int, Option(metavar="N", help="Seeds everything that is random.")]
Scheduler = Annotated[
    str | None, text_option("ADDRESS", "A Dask scheduler to use instead of the local cores.")
]


@dataclass(frozen=True)
class Fitting:
    """A parameter of this type stands for all the options of `forewarn.fit`."""

    healthy: Healthy = None
    exclude: Exclude = None
    target: Target = None
    tags: Tags = None
    asset: AssetFile = None
    method: Annotated[
        str | None, text_option("NAME", "auto (the default), sdsae-bp, cae-hig or a baseline.")
    ] = None
    false_events_per_month: Annotated[
        float | None, text_option("N", "How many false events you accept. Fewer is less sensitive.")
    ] = None
    filter: Annotated[str | None, text_option("NAME", "Swap the method's filter.")] = None
    selection: Annotated[str | None, text_option("NAME", "Swap the method's tag selection.")] = None
    keep: Annotated[int | None, text_option("N", "How many tags the selection keeps.")] = None
    model: Annotated[str | None, text_option("NAME", "Swap the method's model.")] = None
    rule: Annotated[str | None, text_option("NAME", "Swap the method's alarm rule.")] = None
    settings: Annotated[
        list[str] | None, text_option("KEY=VALUE", "A setting of the model. Repeatable.", "--set")
    ] = None
    seed: Annotated[int | None, text_option("N", "Seeds everything that is random.")] = None

    def keywords(self) -> dict[str, Any]:
        """What was given, as keywords of `forewarn.fit`."""
        typed = vars(self) | {
            # As one text each: a list of two bare dates would be read as the ends of one span.
            "healthy": ",".join(split(self.healthy) or ()) or None,
            "exclude": ",".join(split(self.exclude) or ()) or None,
            "tags": split(self.tags),
            "settings": self.settings and dict(map(_setting, self.settings)),
        }
        return {name: value for name, value in typed.items() if value not in (None, [])}


class Reading(dict[str, Any]):
    """A parameter of this type stands for the reading options, and holds those that were given."""


def split(texts: list[str] | None) -> list[str] | None:
    """The items of a repeatable, comma-separated option."""
    import csv

    if not texts:
        return None
    rows = csv.reader((" ".join(text.splitlines()) for text in texts), skipinitialspace=True)
    items = [item.strip() for row in rows for item in row if item.strip()]
    if not items:
        raise OptionError("An option was given an empty value. Give it one, or leave it out.")
    return items


def with_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """`command` as typer sees it: each `Fitting` or `Reading` parameter replaced by its options."""
    parameters: list[Parameter] = []
    groups: dict[str, tuple[type, list[str]]] = {}
    for parameter in signature(command, eval_str=True).parameters.values():
        members = [parameter]
        if parameter.annotation in (Fitting, Reading):
            members = _members(parameter.annotation)
            groups[parameter.name] = parameter.annotation, [member.name for member in members]
        parameters += [member.replace(kind=Parameter.KEYWORD_ONLY) for member in members]

    @wraps(command)
    def run(**given: Any) -> None:
        for name, (group, members) in groups.items():
            values = {member: given.pop(member) for member in members}
            given[name] = group(**{key: each for key, each in values.items() if each is not None})
        command(**given)

    run.__signature__ = signature(command).replace(parameters=parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def _members(group: type) -> list[Parameter]:
    if group is Fitting:
        return list(signature(Fitting).parameters.values())
    from forewarn.data.options import ReadOptions

    members = []
    for option in fields(ReadOptions):
        metavar = "|".join(option.metadata["choices"]) or "TEXT"
        kind = Annotated[str | None, text_option(metavar, option.metadata["help"])]
        members.append(
            Parameter(option.name, Parameter.KEYWORD_ONLY, default=None, annotation=kind)
        )
    return members


def _setting(text: str) -> tuple[str, Any]:
    """KEY=VALUE, where VALUE is a number, true or false, a list such as 7,4,7, or else a word."""
    key, equals, value = (part.strip() for part in text.partition("="))
    if not key or not equals or not value:
        raise OptionError(f"--set takes KEY=VALUE, such as epochs=50, not '{text}'.")
    try:
        return key, json.loads(f"[{value}]" if "," in value and value[0] != "[" else value)
    except (ValueError, RecursionError):
        return key, value
