"""The files that `forewarn inspect` can write."""

from pathlib import Path

from forewarn.data.options import ReadOptions
from forewarn.data.writing import write_table
from forewarn.files import replacing
from forewarn.report.quality import Quality


def write_inspection(
    quality: Quality,
    options: ReadOptions,
    *,
    page: Path | None,
    table: Path | None,
    asset: Path | None,
    kind: str | None,
) -> None:
    """Write those that have a path: the plots, the clean table, a starter asset file of `kind`."""
    if table:
        write_table(quality.recording, table)
    if page:
        from forewarn.report.inspection_page import write_inspection_page

        write_inspection_page(quality, page)
    if asset:
        from forewarn.equipment.starter import starter_asset

        with replacing(asset) as scratch:
            scratch.write_text(starter_asset(quality.recording, kind, options), "utf-8")
