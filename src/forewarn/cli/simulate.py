"""`forewarn simulate`."""

from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Exit, Option

from forewarn.cli.options import Folder, Json, Seed, text_option
from forewarn.cli.terminal import print_json, say, table
from forewarn.errors import OptionError, suggest

if TYPE_CHECKING:
    from forewarn.simulation.faults import Fault

_EXAMPLE = "fouling,size=0.1,onset=20d,ramp=5d"
_FIELDS = ("size", "onset", "ramp", "end", "tag")


def _list_faults(asked: bool) -> None:
    if not asked:
        return
    from forewarn.simulation.faults import SENSOR_FAULTS
    from forewarn.simulation.plants import PLANTS

    groups = {name: plant.faults for name, plant in PLANTS.items()} | {"either": SENSOR_FAULTS}
    rows = [
        (plant, n, kind.meaning) for plant, kinds in groups.items() for n, kind in kinds.items()
    ]
    table(("Plant", "Fault", "Its size"), rows)
    raise Exit


def command(
    plant: Annotated[str, Argument(metavar="PLANT", help="heater or turbine.")],
    *,
    output: Folder,
    days: Annotated[float, Option(metavar="N", help="How long it runs, from 2025-07-01.")] = 30,
    step: Annotated[str, Option(metavar="TIME", help="The time between rows.")] = "1min",
    fault: Annotated[
        list[str] | None,
        text_option(
            "KIND,KEY=VALUE,...",
            f"A fault, such as {_EXAMPLE}. Also end=TIME, and tag=TAG for a sensor's fault. "
            "Times count from the first row; the default onset is half-way. Repeatable.",
        ),
    ] = None,
    shutdown: Annotated[
        list[str] | None, text_option("A..B", "A stop, such as 10d..12d. Repeatable.")
    ] = None,
    load_range: Annotated[
        tuple[float, float], Option(metavar="LOW HIGH", help="In shares of rated load.")
    ] = (0.45, 1.0),
    seed: Seed = 0,
    format: Annotated[Literal["csv", "parquet"], Option(help="Of the data and labels.")] = "csv",
    as_json: Json = False,
    list_faults: Annotated[
        bool,
        Option("--list-faults", callback=_list_faults, is_eager=True, help="List the faults."),
    ] = False,
) -> None:
    """Write a simulated plant's data, with known faults."""
    from forewarn.api.simulations import write_simulation
    from forewarn.arrays import DAY
    from forewarn.data.durations import parse_duration
    from forewarn.simulation.plants import MOST_DAYS, simulate

    half_way = int(days * DAY / 2) if 0 < days <= MOST_DAYS else 0
    simulation = simulate(
        plant,
        days=days,
        step=parse_duration(step),
        faults=[_fault(text, half_way) for text in fault or ()],
        seed=seed,
        load_range=load_range,
        shutdowns=[_stop(text) for text in shutdown or ()],
    )
    files = write_simulation(simulation, output, f"simulated-{plant}", format)
    rows, faulty = simulation.recording.rows, int(simulation.labels["faulty"].sum())
    if as_json:
        paths = {name: str(path) for name, path in vars(files).items()}
        print_json({"rows": rows, "faulty_rows": faulty, "target": simulation.target, **paths})
    else:
        say(f"{simulation.plant.name}: {rows:,} rows, {faulty:,} of them with a fault.")
        say(f"Data: {files.data}\nLabels: {files.labels}\nAsset file: {files.asset}")


def _fault(text: str, usual_onset: int) -> "Fault":
    from forewarn.simulation.faults import Fault

    kind, *pairs = (part.strip() for part in text.split(","))
    given = {key.strip(): value.strip() for key, _, value in (p.partition("=") for p in pairs)}
    for key in given.keys() - set(_FIELDS):
        raise OptionError(f"A fault has no '{key}'. {suggest(key, _FIELDS)} Example: {_EXAMPLE}")
    try:
        size = float(given.get("size", "0" if kind == "sensor-freeze" else ""))
    except ValueError:
        raise OptionError(f"The fault '{text}' needs a size, as in {_EXAMPLE}.") from None
    times = {key: _elapsed(given[key]) for key in ("onset", "ramp", "end") if key in given}
    onset, ramp = times.get("onset", usual_onset), times.get("ramp", 0)
    return Fault(kind, size, onset, ramp, times.get("end"), given.get("tag"))


def _stop(text: str) -> tuple[int, int]:
    begin, dots, end = text.partition("..")
    if not dots:
        raise OptionError(f"Write a shutdown as 10d..12d, not '{text}'.")
    return _elapsed(begin), _elapsed(end)


def _elapsed(text: str) -> int:
    from forewarn.data.durations import parse_duration

    return 0 if text.strip().rstrip("dhmins") == "0" else parse_duration(text)
