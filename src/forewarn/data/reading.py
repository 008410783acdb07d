"""From paths and frames to a recording."""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from copy import deepcopy
from dataclasses import replace
from typing import Any

import polars as pl

from forewarn.arrays import MINUTE
from forewarn.data import vocabulary as words
from forewarn.data.assets import OtherAsset
from forewarn.data.block import NoStamps
from forewarn.data.cells import Cells, NoTable, TypedCells
from forewarn.data.clock import known_zone
from forewarn.data.delimited import DelimitedCells
from forewarn.data.durations import parse_duration
from forewarn.data.findings import Findings, quoted
from forewarn.data.frames import as_polars, read_frame
from forewarn.data.grid import one_axis, resampled
from forewarn.data.headings import PARQUET_KEY
from forewarn.data.link_faults import without_link_faults
from forewarn.data.merging import in_order, without_placeholders
from forewarn.data.options import ReadOptions, option_hint
from forewarn.data.recording import Recording
from forewarn.data.sources import Source, find_sources, naming
from forewarn.data.stamps import UnclearDateOrder
from forewarn.data.tables import Table, read_table
from forewarn.data.workbooks import is_panic, read_sheets
from forewarn.data.zones import to_utc
from forewarn.errors import DataError

Paths = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]


def read(paths: Paths, **options: Any) -> Recording:
    """Read one or more exports, folders or wildcards as one recording.

    The options are those of `ReadOptions`. They are needed only where a file is ambiguous, and
    the refusal then names the one to give.
    """
    return as_recording(paths, ReadOptions.from_mapping(options))


def as_recording(
    data: object, options: ReadOptions | None = None, *, step: int = MINUTE
) -> Recording:
    """A recording of paths or a frame. A frame's rows without stamps count as `step` apart."""
    options = options or ReadOptions()
    if isinstance(data, Recording):
        return _adjusted(data, options)
    paths = [data] if isinstance(data, str | os.PathLike) else data
    if isinstance(paths, list | tuple) and all(isinstance(p, str | os.PathLike) for p in paths):
        sources = find_sources(paths)
        name = sources[0].stem + (f" and {len(sources) - 1} more" if sources[1:] else "")
        return _joined(_tables_of_files(sources, options), options, name)
    return _joined([("", _table_of_frame(as_polars(data), options, step))], options, "data")


def _adjusted(recording: Recording, options: ReadOptions) -> Recording:
    """Apply the options that still mean something once the data is read."""
    coarser = options.every is not None and parse_duration(options.every) > recording.step
    if not coarser and options.timezone in (None, recording.zone):
        return recording
    findings = deepcopy(recording.findings)
    findings.units, findings.descriptions = dict(recording.units), dict(recording.descriptions)
    table = Table([(recording.part, recording.zone)], findings, timed=recording.timed)
    options = options if coarser else replace(options, every=None)
    return _joined([("", table)], options, recording.name)


def _table_of_frame(frame: pl.DataFrame, options: ReadOptions, step: int) -> Table:
    if frame.is_empty():
        raise DataError("The frame has no rows. Check the period or the filter that made it.")
    texts = [name for name, kind in frame.schema.items() if kind in (pl.String, pl.Categorical)]
    long = any(n in words.TAG for n in texts) and any(n in words.VALUE for n in frame.columns)
    if long or (options.asset_name is not None and any(n in words.ASSET for n in frame.columns)):
        return read_table(TypedCells("data", frame.lazy()), options, ())
    findings = Findings()
    columns = read_frame(frame, options, findings)
    if not columns.tags:
        raise DataError("The frame has no columns of numbers.")
    if not len(part := columns.part(step)):
        raise DataError("No row of the frame has a readable stamp. Give it a column of datetimes.")
    return Table([(part, columns.zone)], findings, timed=columns.stamps is not None)


def _tables_of_files(sources: list[Source], options: ReadOptions) -> list[tuple[str, Table]]:
    """Files whose date order is open are read again once the others have proved one."""
    tables: dict[int, list[tuple[str, Table]]] = {}
    orders: set[str] = set()
    passed_over: list[DataError] = []
    for last_try in (False, True):
        for index, source in enumerate(sources):
            if index in tables:
                continue
            try:
                tables[index] = list(_tables_of_file(source, options, orders, passed_over))
            except UnclearDateOrder:
                if last_try or (len(sources) == 1 and source.kind != "workbook"):
                    raise
    found = [table for index in sorted(tables) for table in tables[index]]
    if not found:
        raise passed_over[0] if passed_over else DataError(f"{sources[0].name}: It has no cells.")
    for error in passed_over:
        found[0][1].findings.say(f"Left out: {error}")
    return found


def _tables_of_file(
    source: Source, options: ReadOptions, orders: set[str], passed_over: list[DataError]
) -> Iterator[tuple[str, Table]]:
    findings, unclear = Findings(), None
    try:
        with naming(source.name), _parquet_damage(source):
            grids = list(_cells_of(source, options, findings))
    except NoTable as error:
        passed_over.append(error)
        return
    for cells in grids:
        name = f"{source.name}, sheet {quoted(cells.name)}" if grids[1:] else source.name
        try:
            with naming(name), _parquet_damage(source):
                table = read_table(cells, options, orders)
        except UnclearDateOrder as error:
            unclear = error
        except (NoTable, OtherAsset) as error:
            # A whole file of readings must not go missing for want of readable stamps.
            if not grids[1:] and isinstance(error, NoStamps):
                raise
            passed_over.append(error)
        else:
            orders |= table.orders
            findings.absorb(table.findings)
            table.findings, findings = findings, Findings()
            yield name, table
    if unclear:
        raise unclear


def _cells_of(source: Source, options: ReadOptions, findings: Findings) -> Iterator[Cells]:
    if source.kind == "text":
        yield DelimitedCells(source, options.encoding, findings)
    elif source.kind == "workbook":
        yield from read_sheets(source, options, findings)
    else:
        content = source.path.resolve() if source.path else source.whole()
        yield TypedCells(source.stem, pl.scan_parquet(content, glob=False, hive_partitioning=False))
        with suppress(ValueError, KeyError, TypeError, AttributeError, RecursionError):
            about = json.loads(pl.read_parquet_metadata(content)[PARQUET_KEY])
            findings.units |= {tag: str(text) for tag, text in about["units"].items()}
            findings.descriptions |= {tag: str(text) for tag, text in about["descriptions"].items()}


@contextmanager
def _parquet_damage(source: Source) -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        damage = isinstance(error, pl.exceptions.PolarsError | OSError) or is_panic(error)
        if source.kind == "parquet" and damage:
            raise DataError("The Parquet file is damaged. Copy or export it again.") from error
        raise


def _joined(tables: list[tuple[str, Table]], options: ReadOptions, name: str) -> Recording:
    findings, parts, zones = Findings(), [], {}
    timed = all(table.timed for _, table in tables)
    if not timed and len(tables) > 1:
        raise DataError("Tables without stamps cannot be joined. Give one at a time.")
    for source, table in tables:
        _refuse_changed_units(findings, table.findings, source)
        findings.absorb(table.findings)
        while table.parts:  # Let go of each part as soon as its sorted copy exists.
            part, zone = table.parts.pop(0)
            with naming(source):
                part = without_placeholders(part, findings)
                if zone is None and options.timezone and timed:
                    zone = options.timezone
                    part = replace(part, stamps=to_utc(part.stamps, zone, findings))
                parts.append(in_order(part, findings, zone is None, options.every is not None))
            zones[zone] = source
    if None in zones and len(zones) > 1:
        raise DataError(
            f"The stamps of {zones[None]} have no zone, and others have one. Give the plant's "
            f"zone, such as {option_hint('timezone', 'Europe/Berlin')}."
        )
    zone = None if None in zones else options.timezone or known_zone(next(iter(zones)))
    if zone:
        findings.say(f"Stamps are kept as UTC{'' if zone == 'UTC' else f', and shown in {zone}'}.")
    part = one_axis(parts, options, findings)
    parts.clear()
    part = without_link_faults(part, findings)
    if options.every is not None:
        part = resampled(part, parse_duration(options.every), findings)
    return Recording(part, findings, name=name, zone=zone, timed=timed)


def _refuse_changed_units(so_far: Findings, added: Findings, source: str) -> None:
    for tag, unit in added.units.items():
        before = so_far.units.get(tag)
        if unit and before and words.unit_key(unit) != words.unit_key(before):
            raise DataError(
                f"{source}: {quoted(tag)} is in {quoted(unit)} here and in {quoted(before)} in "
                "another table. Export them in the same unit."
            )
