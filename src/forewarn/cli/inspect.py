"""`forewarn inspect`."""

from pathlib import Path
from typing import Annotated

from forewarn.cli.options import Data, Json, Reading, Tags, split, text_option
from forewarn.cli.terminal import print_json, say, table
from forewarn.errors import OptionError, suggest


def command(
    data: Data,
    *,
    tags: Tags = None,
    plot: Annotated[
        Path | None, text_option("FILE.html", "Plot the tags, to help choose a healthy span.")
    ] = None,
    write_table: Annotated[
        Path | None, text_option("FILE", "Write the clean table: .csv, .parquet or .xlsx.")
    ] = None,
    write_asset: Annotated[
        Path | None, text_option("FILE.toml", "Write a starter asset file.")
    ] = None,
    kind: Annotated[
        str | None,
        text_option("NAME", "The starter file's kind, such as feedwater-heater. Default: a guess."),
    ] = None,
    as_json: Json = False,
    reading: Reading,
) -> None:
    """Show how an export was read, and its quality."""
    from forewarn.api.inspection import write_inspection
    from forewarn.api.places import protect
    from forewarn.data.options import ReadOptions
    from forewarn.data.reading import as_recording
    from forewarn.report import quality_words
    from forewarn.report.quality import summarise

    files = [path for path in (plot, write_table, write_asset) if path]
    protect(data, files)
    if write_asset and write_asset.exists():
        raise OptionError(f"{write_asset} exists, and may hold your edits. Choose another name.")
    if kind and not write_asset:
        raise OptionError("--kind is for a starter asset file. Add --write-asset FILE.toml.")
    options = ReadOptions.from_mapping(reading)
    recording = as_recording(data, options)
    chosen = [recording.tag_named(tag) for tag in split(tags) or recording.tags]
    for tag in set(chosen) - set(recording.tags):
        raise OptionError(f"The data has no tag '{tag}'. {suggest(tag, recording.tags)}")
    quality = summarise(recording, list(dict.fromkeys(chosen)))
    write_inspection(quality, options, page=plot, table=write_table, asset=write_asset, kind=kind)
    if as_json:
        print_json(quality.to_json() | {"files": [str(path) for path in files]})
        return
    for line in quality_words.overview(quality):
        say(line)
    say()
    table(quality_words.HEADER, quality_words.tag_rows(quality), right=quality_words.NUMBERS)
    say()
    for path in files:
        say(f"Wrote {path}.")
    if not plot:
        say("To see the tags and choose a healthy span, add --plot tags.html.")
