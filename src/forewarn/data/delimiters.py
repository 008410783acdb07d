"""What parts the cells of a text file."""

import csv
import re
from collections.abc import Callable
from statistics import mode

from forewarn.data.dates import is_clock, is_stamp
from forewarn.data.numerals import is_number
from forewarn.errors import DataError

Rewrite = Callable[[str], str]

_MARKS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars"}
_WITHIN_STAMP = re.compile(r"(?<=\d)\t(?=\d\d?:\d\d)|(?<=:\d\d)\t(?=[AP]M\b)")


def find_delimiter(lines: list[str]) -> tuple[str, Rewrite | None]:
    """The delimiter that cuts the later lines into the largest share of stamps and numbers.

    If none does, the lines may need rewriting first.
    """
    filled = [line for line in lines[:2000] if line.strip("\t;,| ")]
    later = filled[len(filled) // 2 :]
    sample = later[:: len(later) // 12 + 1]
    for rewrite in (None, _unquoted):
        texts = list(map(rewrite, sample)) if rewrite else sample
        shares = {mark: _clean_share(mark, texts) for mark in _MARKS}
        if any(shares.values()):
            return max(shares, key=shares.__getitem__), rewrite
    spaced = {each: _clean_share("\t", list(map(each, sample))) for each in _SPACED}
    if not any(spaced.values()):
        return max(_MARKS, key="".join(sample).count), None
    fitting = [each for each in _SPACED if spaced[each] and _fits_heading(each, filled, sample)]
    if not fitting:
        raise DataError(
            "Spaces part the cells, and the headings are more or fewer than the columns. "
            "Export again with tabs, semicolons or commas."
        )
    return "\t", max(fitting, key=spaced.__getitem__)


def delimiter_name(mark: str, rewrite: Rewrite | None) -> str:
    return "spaces" if rewrite in _SPACED else _MARKS[mark]


def _clean_share(mark: str, lines: list[str]) -> float:
    rows = [next(csv.reader([line[:500]], delimiter=mark)) for line in lines]
    cells = [cell.strip() for row in rows if len(row) > 1 for cell in row if cell.strip()]
    clean = sum(is_number(cell) or is_stamp(cell) or is_clock(cell) for cell in cells)
    return clean / max(len(cells), 1) * sum(len(row) > 1 for row in rows)


def _fits_heading(rewrite: Rewrite, lines: list[str], sample: list[str]) -> bool:
    """Spaces also stand within stamps and names, and a wrong cut gives a tag another's name."""
    width = mode(rewrite(line).count("\t") for line in sample)
    headings = [
        rewrite(line).count("\t")
        for line in lines[:100]
        if re.search(r"[^\W\d_]", line) and not any(map(is_stamp, _cells_near_start(line)))
    ]
    return not headings or width in headings


def _cells_near_start(line: str) -> list[str]:
    return _aligned(line).split("\t")[:3] + line.split()[:3]


def _unquoted(line: str) -> str:
    """Excel in another locale takes each line for one cell, and saves it in quotes."""
    bare = line.strip().rstrip(";,")
    return bare[1:-1].replace('""', '"') if bare[:1] == bare[-1:] == '"' else line


def _aligned(line: str) -> str:
    return re.sub(r"[ \t]{2,}", "\t", line.strip())


def _at_spaces(line: str) -> str:
    return "\t".join(line.split())


def _around_stamps(line: str) -> str:
    return _WITHIN_STAMP.sub(" ", _at_spaces(line))


_SPACED = (_aligned, _at_spaces, _around_stamps)
