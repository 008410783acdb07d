"""Rows that a broken link filled with zeros. The rule looks at one row alone."""

import numpy as np

from forewarn.arrays import Flags, Floats
from forewarn.data.findings import Findings
from forewarn.data.part import Part
from forewarn.data.rows import Rows
from forewarn.data.store import BLOCK_CELLS

FEWEST_TAGS = 3
"""Even a stopped machine has a temperature, but one or two tags can well be zero together."""


def all_zero(values: Floats) -> Flags:
    """Which rows of (tags, rows) are zero in every tag."""
    return np.asarray(~values.any(axis=0) & (len(values) >= FEWEST_TAGS))


def without_link_faults(part: Part, findings: Findings) -> Part:
    """The part with such rows read as missing."""
    if not any(_has_one(part, start) for start in range(0, len(part), BLOCK_CELLS)):
        return part

    def blanked(rows: Rows) -> Rows:
        zero = all_zero(rows.values)
        findings.count(
            "Rows of zeros in every tag (a link fault), read as missing", int(zero.sum())
        )
        rows.values[:, zero] = np.nan
        return rows

    return Part.of(part.tags, (blanked(rows) for _, rows in part.chunks()))


def _has_one(part: Part, start: int) -> bool:
    """Looks column by column, since the first nearly always rules it out."""
    zero = np.True_
    for column in part.columns.values():
        zero = zero & (part.values.read([column], start, start + BLOCK_CELLS)[0] == 0)
        if not zero.any():
            return False
    return len(part.columns) >= FEWEST_TAGS
