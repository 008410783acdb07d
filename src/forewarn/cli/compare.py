"""`forewarn compare`."""

from contextlib import suppress
from typing import Annotated, Any

from forewarn.cli import options, terminal
from forewarn.cli.options import Data, Folder, Json, Reading, text_option
from forewarn.errors import OptionError

Texts = list[str] | None


def command(
    data: Data,
    *,
    output: Folder,
    methods: Annotated[
        Texts,
        text_option("M,M", "The methods, or `all`. Default: auto,sdsae-bp,cae-hig,elm,bp,pca-spe."),
    ] = None,
    healthy: options.Healthy = None,
    exclude: options.Exclude = None,
    faulty: Annotated[Texts, text_option("A..B", "When there was a fault. Repeatable.")] = None,
    label: Annotated[
        str | None, text_option("TAG", "A column that is 0 on healthy rows and 1 on faulty ones.")
    ] = None,
    inject: Annotated[
        Texts,
        text_option("[TAG=]SIZE", "Add this to the target, or to TAG, on the last fifth of rows."),
    ] = None,
    target: options.Target = None,
    tags: options.Tags = None,
    asset: options.AssetFile = None,
    split: Annotated[
        str | None, text_option("A,B,C", "Training, validation and test shares. Default: 60,20,20.")
    ] = None,
    settings: Annotated[
        Texts, text_option("KEY=VALUE", "Fix a stage or a setting, as in rule=evidence.", "--set")
    ] = None,
    grid: Annotated[
        Texts, text_option("KEY=A,B", "Values to try; the least validation RMSE wins. Repeatable.")
    ] = None,
    restarts: Annotated[int | None, text_option("N", "Seeds to try for each. Default: 1.")] = None,
    seed: options.Seed = 0,
    scheduler: options.Scheduler = None,
    as_json: Json = False,
    reading: Reading,
) -> None:
    """Rank methods on your data, and tune their settings.

    Writes comparison.html, ranking.csv and each method's monitor. For example:

    \b
    forewarn compare export.csv --target outlet_temp --inject 0.5 -o out
    forewarn compare export.csv --target outlet_temp --methods bp --grid hidden=10,30 -o out
    """
    from forewarn.api.places import protect
    from forewarn.files import replacing
    from forewarn.monitor.presets import PRESETS
    from forewarn.study.comparing import METHODS, compare

    chosen = options.split(methods) or METHODS
    chosen = list(PRESETS) if chosen == ["all"] else chosen
    page, ranking = output / "comparison.html", output / "ranking.csv"
    monitors = {method: output / f"{method}.fw" for method in chosen}
    protect([*data, asset], [page, ranking, *monitors.values()])
    spans = {"healthy": healthy, "exclude": exclude, "faulty": faulty}
    given: dict[str, Any] = {
        **{name: texts and ",".join(texts) for name, texts in spans.items()},
        "label": label,
        "inject": inject and _faults(inject),
        "tags": options.split(tags),
        "split": split and _values(split),
        "settings": {key: _value(text) for key, text in _pairs("--set", settings)},
        "grid": {key: _values(text) for key, text in _pairs("--grid", grid)},
        "restarts": restarts,
        **reading,
    }
    given = {name: value for name, value in given.items() if value not in (None, [])}
    comparison = compare(
        data,
        target,
        methods=chosen,
        asset=asset,
        seed=seed,
        workers=None,
        scheduler=scheduler,
        **given,
    )
    comparison.report(page)
    with replacing(ranking) as scratch:
        comparison.ranking.write_csv(scratch, float_precision=6)
    for method in comparison.outcomes:
        comparison.monitor(method).save(monitors[method])
    if as_json:
        terminal.print_json(comparison.to_json())
        return
    table = comparison.table()
    terminal.table(table.header, table.rows, right=table.numeric)
    terminal.say()
    for note in comparison.notes():
        terminal.say(note)
    terminal.say(f"Open {page}")


def _pairs(option: str, texts: Texts) -> list[tuple[str, str]]:
    pairs = [text.rpartition("=") for text in texts or ()]
    for key, equals, value in pairs:
        if not key.strip() or not value.strip():
            raise OptionError(f"{option} takes KEY=VALUE, not '{key}{equals}{value}'.")
    return [(key.strip(), value) for key, _, value in pairs]


def _faults(texts: list[str]) -> Any:
    if len(texts) == 1 and "=" not in texts[0]:
        return _value(texts[0])
    return {tag: _value(size) for tag, size in _pairs("--inject", texts)}


def _values(text: str) -> list[Any]:
    return [_value(part) for part in text.split(",")]


def _value(text: str) -> Any:
    for number in (int, float):
        with suppress(ValueError):
            return number(text)
    return text.strip()
