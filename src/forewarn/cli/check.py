"""`forewarn check`."""

from forewarn.cli.options import Data, FailOnAlarm, Fitting, Folder, Json, Reading, Xlsx


def command(
    data: Data,
    *,
    output: Folder,
    fitting: Fitting,
    xlsx: Xlsx = False,
    fail_on_alarm: FailOnAlarm = False,
    as_json: Json = False,
    reading: Reading,
) -> None:
    """Learn from a healthy span, and check the rest.

    Writes report.html, events.csv and samples.parquet. For example:

    \b
    forewarn check export.csv --healthy 2025-07-01..2025-07-14 --target outlet_temp -o out
    """
    from forewarn.api.monitor import as_asset, fit
    from forewarn.api.outputs import output_paths, write_outputs
    from forewarn.api.places import protect
    from forewarn.cli.showing import conclude
    from forewarn.data.options import ReadOptions
    from forewarn.data.reading import as_recording

    files = output_paths(output, xlsx=xlsx)
    protect([*data, fitting.asset], files)
    keywords = fitting.keywords()
    asset = keywords["asset"] = as_asset(fitting.asset)
    options = ReadOptions.from_mapping(reading).over(asset.read if asset else None)
    recording = as_recording(data, options)
    monitor = fit(recording, **keywords)
    summary = write_outputs(monitor.learned, recording, output, xlsx=xlsx)
    conclude(summary, files, as_json=as_json, fail_on_alarm=fail_on_alarm)
