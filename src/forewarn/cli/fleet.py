"""`forewarn fleet`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Exit, Option

from forewarn.cli.options import FailOnAlarm, Folder, Json, Scheduler, Xlsx
from forewarn.errors import ForewarnError


def command(
    plant: Annotated[Path, Argument(metavar="PLANT", help="The plant file: a list of assets.")],
    *,
    output: Folder,
    mode: Annotated[
        Literal["check", "fit", "score"],
        Option(help="check fits and scores; score uses the monitors that are in DIR already."),
    ] = "check",
    scheduler: Scheduler = None,
    workers: Annotated[
        int | None,
        Option(min=1, metavar="N", help="Local assets at a time. Default: one per core."),
    ] = None,
    force: Annotated[bool, Option("--force", help="Also redo what is unchanged.")] = False,
    xlsx: Xlsx = False,
    fail_on_alarm: FailOnAlarm = False,
    as_json: Json = False,
) -> None:
    """Check every asset of a plant file, worst first.

    Writes index.html, and a folder per asset with its monitor and report. An asset that fails
    does not stop the others, and makes the exit status 2. A plant file looks like this:

    \b
    name = "Unit 3"
    [[assets]]
    asset = "heater6.toml"
    data = 'exports/heater6-*.csv'
    healthy = "2025-07-01..2025-07-14"
    """
    from forewarn.cli.terminal import print_json, say, table
    from forewarn.fleet.outcome import LABELS
    from forewarn.fleet.run import OVERVIEW, run_fleet

    overview = run_fleet(
        plant, output, mode, scheduler=scheduler, workers=workers, force=force, xlsx=xlsx
    )
    outcomes = overview.outcomes
    if as_json:
        print_json(overview.to_json() | {"overview": str(output / OVERVIEW)})
    else:
        say(f"{overview.headline}\n", "bold")
        rows = [(o.entry.name, LABELS[o.status], o.summary["headline"]) for o in outcomes]
        table(("Asset", "Status", "Finding"), rows)
        skipped = sum(outcome.skipped for outcome in outcomes)
        say(f"\nOverview: {output / OVERVIEW}" + f" ({skipped} unchanged)" * bool(skipped))
    if fail_on_alarm and any(outcome.events for outcome in outcomes):
        raise Exit(1)
    if failed := overview.counts.get("failed"):
        raise ForewarnError(f"{failed} of {len(outcomes)} assets failed. The overview says why.")
