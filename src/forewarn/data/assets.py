"""Tells whether a table holds several assets, and picks the rows of one."""

import numpy as np
import polars as pl

from forewarn.arrays import Flags, Integers, Stamps
from forewarn.data import limits
from forewarn.data import vocabulary as words
from forewarn.data.findings import Findings, listed, quoted
from forewarn.data.options import option_hint
from forewarn.errors import DataError, OptionError, suggest

_MOST_ASSETS = 5000


class Labels:
    """A column of a few texts that repeat, kept as numbers."""

    def __init__(self, heading: str, column: int, limit: int | None = None) -> None:
        """More distinct texts than `limit` are refused. Without one, many just end the tally."""
        self.heading, self.column, self._limit = heading, column, limit
        self.texts: list[str] = []
        self.names_assets = False
        self._blocks: list[Integers] = []

    def add(self, text: pl.Series) -> None:
        if len(self.texts) > _MOST_ASSETS and self._limit is None:
            return
        text = text.str.strip_chars().fill_null("")
        self.texts = list(dict.fromkeys([*self.texts, *text.unique(maintain_order=True)]))
        limits.check_cell(max(map(len, self.texts), default=0))
        if self._limit is not None:
            limits.check(len(self.texts), self._limit, self.heading)
        codes = text.cast(pl.Enum(self.texts)).to_physical().to_numpy()
        self._blocks.append(codes)

    def codes(self) -> Integers:
        """Each row's place in `texts`."""
        return np.concatenate([np.empty(0, np.uint8), *self._blocks])


def rows_of_asset(
    candidates: list[Labels],
    stamps: Stamps,
    tags: Integers | None,
    wanted: str | None,
    findings: Findings,
) -> Flags | None:
    """The wanted asset's rows; None for all rows. Several assets and no wish are refused."""
    candidates = [labels for labels in candidates if len(labels.texts) <= _MOST_ASSETS]
    if wanted is not None:
        for labels in candidates:
            if same := [i for i, text in enumerate(labels.texts) if text.lower() == wanted.lower()]:
                labels.names_assets = True
                chosen: Flags = np.isin(labels.codes(), same)
                findings.count("Rows of other assets, left out", int((~chosen).sum()))
                return chosen
    for labels in candidates:
        if len(assets := [text for text in labels.texts if text]) > 1 and _parts_assets(
            labels, stamps, tags
        ):
            if wanted is not None:
                raise OptionError(f"There is no asset {quoted(wanted)}. {suggest(wanted, assets)}")
            raise DataError(
                f"Column {quoted(labels.heading)} names {len(assets)} assets: {listed(assets)}. "
                f"Say which one to read with {option_hint('asset_name', quoted(assets[0])[1:-1])}."
            )
    if wanted is not None:
        named = next((labels for labels in candidates if labels.heading in words.ASSET), None)
        if named and named.heading not in words.UNIT:
            raise OtherAsset(f"There is no asset {quoted(wanted)}. {suggest(wanted, named.texts)}")
    return None


class OtherAsset(DataError):
    """The table is of another asset than the wanted one; other sheets or files may be of that."""


def _parts_assets(labels: Labels, stamps: Stamps, tags: Integers | None) -> bool:
    """Whether the column's heading says so, or it tells apart rows that would otherwise clash."""
    rows = pl.DataFrame(
        {"label": labels.codes(), "stamp": stamps, "tag": 0 if tags is None else tags}
    )
    shared = rows.n_unique(["tag", "label"]) > rows["tag"].n_unique()
    if not shared:
        return False
    of_measure = labels.heading in words.UNIT and all(
        map(words.is_unit, filter(None, labels.texts))
    )
    numbered = any(text.lstrip("-").isdigit() for text in labels.texts)
    switch = {text.lower() for text in labels.texts} & {"on", "off", "true", "false", "running"}
    if (
        labels.heading in (words.ASSET_NUMBER if numbered or switch else words.ASSET)
        and not of_measure
    ):
        return True
    changes, back = np.diff(rows["label"].to_numpy()) != 0, np.diff(stamps) < 0
    if tags is None and not numbered and back.any() and np.array_equal(changes, back):
        return True  # One asset after another, each from the start of the period.
    clashes = rows.height - rows.n_unique(["tag", "stamp"])
    return clashes > rows.height // 10 and 10 * (rows.height - rows.n_unique()) < clashes
