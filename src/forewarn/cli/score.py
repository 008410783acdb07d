"""`forewarn score`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from forewarn.cli.options import Data, FailOnAlarm, Folder, Json, Reading, Xlsx


def command(
    model: Annotated[Path, Argument(metavar="MODEL", help="A monitor saved by `forewarn fit`.")],
    data: Data,
    *,
    output: Folder,
    xlsx: Xlsx = False,
    fail_on_alarm: FailOnAlarm = False,
    as_json: Json = False,
    reading: Reading,
) -> None:
    """Check new data with a saved monitor.

    Writes report.html, events.csv and samples.parquet. The reading options of `fit` still hold,
    unless others are given.
    """
    from forewarn.api.monitor import load
    from forewarn.api.outputs import output_paths, write_outputs
    from forewarn.api.places import protect
    from forewarn.cli.showing import conclude

    files = output_paths(output, xlsx=xlsx)
    protect([model, *data], files)
    monitor = load(model)
    summary = write_outputs(monitor.learned, monitor.read(data, **reading), output, xlsx=xlsx)
    conclude(summary, files, as_json=as_json, fail_on_alarm=fail_on_alarm)
