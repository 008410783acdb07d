"""Reads columns of cells as numbers: null for an empty cell, NaN for a word or a sentinel."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from forewarn.arrays import Flags, Floats
from forewarn.data import vocabulary as words
from forewarn.data.cells import Block, as_text
from forewarn.data.findings import listed, quoted
from forewarn.data.numerals import Numeral, is_verdict, read_numeral, scale_between
from forewarn.data.options import option_hint
from forewarn.data.vocabulary import is_unit
from forewarn.errors import DataError

HUGE = 1e30
SENTINELS = (-999.25, -9999.0, -9999.9, -9999.99, -99999.0, -999999.0, -9999999.0)
"""With anything beyond HUGE, these never are readings."""
_SUSPECTS = (
    -999.0,
    -999.9,
    -32767.0,
    -32768.0,
    9999.0,
    9999.9,
    32767.0,
    65535.0,
    99999.0,
    999999.0,
)
"""These are sentinels in a file where the tag's other readings are nowhere near them."""

_SAMPLE = 60
_SWITCH = {"true": 1.0, "false": 0.0, "on": 1.0, "off": 0.0, "wahr": 1.0, "falsch": 0.0}
_MARK_OF = {"point": ".", "comma": ",", None: None}
_OTHER = {".": ",", ",": "."}
_DECIMAL_HINT = f"{option_hint('decimal', 'comma')} or {option_hint('decimal', 'point')}"


def is_sentinel(values: Floats) -> Flags:
    return (abs(values) >= HUGE) | np.isin(values, SENTINELS)


def may_hold_sentinels(column: pl.Series, below: float, above: float) -> bool:
    low, high = column.min(), column.max()
    return isinstance(low, float) and isinstance(high, float) and (low <= below or high >= above)


@dataclass
class Read:
    """A block of one column as numbers, and what was taken out of it."""

    values: pl.Series
    words: pl.DataFrame | None = None
    """`row` and `text` of each cell that was no number."""
    sentinels: pl.DataFrame | None = None
    marked_bad: list[int] = field(default_factory=list)


@dataclass
class _Habits:
    """How one column writes its numbers."""

    marks: Counter[str] = field(default_factory=Counter)
    suffix: str = ""
    plain: bool = True
    switch: bool = False
    one_unit: bool = True
    pointed: str | None = None
    """A cell such as 1.234, which a decimal comma would make 1234."""


class NumberReader:
    """Settles the decimal mark of one table on the cells that can only be read in one way."""

    def __init__(
        self, decimal: str | None, delimiter: str | None = None, cell_by_cell: bool = False
    ) -> None:
        """With `cell_by_cell`, no cell has a say in how another is read."""
        self._cell_by_cell = cell_by_cell
        self._assumed_point = False
        self._given = _MARK_OF[decimal]
        self._delimiter = delimiter
        self._habits: dict[int, _Habits] = defaultdict(_Habits)
        self._marks: Counter[str] = Counter()
        self._as_decimal: dict[str, str] = {}  # An example of each mark in each role.
        self._as_grouping: dict[str, str] = {}
        self.units: dict[int, str] = {}
        """Per column, the unit that its heading or its cells give."""

    @property
    def mark(self) -> str | None:
        return self._given or max(self._marks, key=self._marks.__getitem__, default=None)

    def learn(self, column: int, cells: Iterable[str]) -> None:
        """Look at a sample of a column."""
        habits = self._habits[column]
        texts = [cell for cell in cells if cell]
        texts = texts[:: len(texts) // _SAMPLE + 1]
        numerals = [(text, numeral) for text in texts if (numeral := read_numeral(text))]
        switches = sum(text.lower() in _SWITCH for text in texts)
        habits.switch = not numerals and 2 * switches > len(texts)
        for text, numeral in numerals:
            self._weigh(habits, text, numeral)
        suffixes = Counter(n.suffix for _, n in numerals if not is_verdict(n.suffix))
        for suffix, count in suffixes.most_common(1):
            if suffix and (is_unit(suffix) or 2 * count > len(texts)) and len(suffix) <= 16:
                self.units.setdefault(column, suffix)
        usual = Counter(n.suffix for _, n in numerals).most_common(1)
        if usual and (usual[0][0] in words.GOOD or usual[0][0] == self.units.get(column)):
            habits.suffix = usual[0][0]
        plain = sum(not n.suffix and len(n.marks) < 2 and t == t.strip('"') for t, n in numerals)
        habits.plain = 3 * plain >= 2 * len(texts) > 0

    def is_plain(self, column: int) -> bool:
        """Whether a CSV parser can be trusted with the column, given `mark`."""
        settled = self.mark is not None or self._delimiter == ","
        return settled and self._habits[column].plain and self._mark(column) == self.mark

    def read(self, block: Block, column: int, one_tag: bool) -> Read:
        """Read a block of a file's column."""
        self._habits[column].one_unit = one_tag
        cells = block.columns[column]
        if cells.dtype == pl.Float64 and block.odd_rows is not None and block.odd_text is not None:
            unparsed = cells.gather(block.odd_rows).is_null()
            text, rows = block.odd_text[column].filter(unparsed), block.odd_rows.filter(unparsed)
            read = self._read_rest(column, cells, rows, text)
        else:
            read = self.read_series(cells, column)
        if cells.dtype == pl.Float64 and self._delimiter and (spelt := cells.is_nan()).any():
            nans = pl.DataFrame({"row": spelt.arg_true(), "text": "NaN"})
            read.words = nans if read.words is None else pl.concat([read.words, nans])
        if may_hold_sentinels(read.values, -999, 9999):
            values = read.values.to_numpy()
            take_out(read, is_sentinel(values) | _lone_suspects(values))
        return read

    def read_series(self, cells: pl.Series, column: int) -> Read:
        """Read cells of any type, leaving sentinels in."""
        if cells.dtype.is_numeric() or cells.dtype == pl.Boolean:
            return Read(cells.cast(pl.Float64))
        text = as_text(cells)
        if self.mark is None and self._delimiter in (";", "\t", "|"):
            self._look_for_marks(column, text)
        values = self._read_usual(column, text)
        rows = (values.is_nan().fill_null(True) & text.is_not_null()).arg_true()
        return self._read_rest(column, values, rows, text.gather(rows))

    def finish(self) -> None:
        """Refuse what the whole table has left open."""
        pointed = next((habits.pointed for habits in self._habits.values() if habits.pointed), None)
        unproven = self.mark is None or (self._assumed_point and "." not in self._marks)
        if pointed and unproven and self._delimiter == ";":
            raise _unclear(pointed)

    def _look_for_marks(self, column: int, text: pl.Series) -> None:
        marked = text.filter(text.str.contains("[.,]")).unique(maintain_order=True)
        telling = marked.filter(~marked.str.contains(r"^\s*[-+]?[1-9]\d{0,2}[.,]\d{3}\s*$"))
        for cell in (*telling.head(200), *marked.head(20)):
            if numeral := read_numeral(cell):
                self._weigh(self._habits[column], cell, numeral)
        self._assumed_point |= self.mark is None and self._habits[column].pointed is not None

    def _mark(self, column: int) -> str | None:
        own = self._habits[column].marks
        return self._given or max(own, key=own.__getitem__, default=self.mark)

    def _weigh(self, habits: _Habits, text: str, numeral: Numeral) -> None:
        wordy = numeral.suffix and not is_unit(numeral.suffix) and not is_verdict(numeral.suffix)
        if self._given or self._cell_by_cell or wordy:
            return
        if len(numeral.values) == 1:
            (mark,) = numeral.values
            habits.marks[mark] += 1
            self._marks[mark] += 1
            self._see_roles(text, numeral, mark)
        elif numeral.marks == ".":
            habits.pointed = habits.pointed or text

    def _see_roles(self, text: str, numeral: Numeral, mark: str) -> None:
        for found in numeral.marks:
            (self._as_decimal if found == mark else self._as_grouping).setdefault(found, text)
            if found in self._as_decimal and found in self._as_grouping:
                examples = listed([self._as_decimal[found], self._as_grouping[found]])
                raise DataError(
                    f"A {'comma' if found == ',' else 'point'} serves in two roles, as the decimal "
                    f"mark and between thousands ({examples}). Give {_DECIMAL_HINT}."
                )

    def _read_usual(self, column: int, text: pl.Series) -> pl.Series:
        """Whole-column operations for cells in the column's usual form; null for all others."""
        habits, mark = self._habits[column], self._mark(column)
        if habits.suffix:
            text = text.str.strip_suffix(habits.suffix)
        if mark != ",":
            values = text.cast(pl.Float64, strict=False)
            if 10 * (values.null_count() - text.null_count()) <= len(text):
                return values
        text = text.str.strip_chars()
        if mark and (self._given or _OTHER[mark] in self._as_grouping):
            other = re.escape(_OTHER[mark])
            grouped = text.str.contains(rf"^[-+]?[1-9]\d{{0,2}}({other}\d{{3}})+([{mark}]\d*)?$")
            text = text.str.replace_all(other, "").zip_with(grouped.fill_null(False), text)
        if mark == ",":
            text = text.str.replace_many([".", ","], ["?", "."])
        return text.cast(pl.Float64, strict=False)

    def _read_rest(self, column: int, values: pl.Series, rows: pl.Series, text: pl.Series) -> Read:
        """Go through the distinct texts of the cells that are not yet numbers, one by one."""
        if text.null_count() == len(text):
            return Read(values)
        rest = pl.DataFrame({"row": rows, "text": text.str.strip_chars()})
        rest = rest.filter(pl.col("text").str.len_bytes() > 0)
        distinct = rest["text"].unique(maintain_order=True)
        candidates = distinct.filter(distinct.str.contains(r"^[^\p{L}]{0,4}\d"))
        numerals = {cell: numeral for cell in candidates if (numeral := read_numeral(cell))}
        for cell, numeral in numerals.items():
            self._weigh(self._habits[column], cell, numeral)
        found = {cell: self._value(column, cell, numeral) for cell, numeral in numerals.items()}
        if self._habits[column].switch:
            found |= {cell: _SWITCH.get(cell.lower()) for cell in distinct}
        numbers = rest["text"].replace_strict(
            pl.Series(list(found), dtype=pl.String),
            pl.Series(list(found.values()), dtype=pl.Float64),
            default=None,
            return_dtype=pl.Float64,
        )
        return Read(
            values.clone().scatter(rest["row"], numbers.fill_null(np.nan)),
            words=rest.filter(numbers.is_null()),
            marked_bad=rest["row"].filter(numbers.is_nan()).to_list(),
        )

    def _value(self, column: int, text: str, numeral: Numeral) -> float | None:
        """None for a word, NaN for a number that is marked bad."""
        scale: float | None = 1.0
        suffix, unit = numeral.suffix, self.units.get(column)
        if suffix and suffix != unit:
            unit = unit if self._habits[column].one_unit else None
            if is_verdict(suffix):
                scale = 1.0 if suffix in words.GOOD else np.nan
            else:
                scale = scale_between(suffix, unit) if unit else 1.0 if is_unit(suffix) else None
        if scale is None:
            return None
        mark = self._mark(column)
        if self._given:
            value = numeral.values.get(self._given)
        elif len(numeral.values) == 1 or not numeral.marks:
            value = next(iter(numeral.values.values()))
        elif mark is None and numeral.marks == ",":
            raise _unclear(text)
        else:
            self._see_roles(text, numeral, mark or ".")
            value = numeral.values[mark or "."]
        return None if value is None else value * scale


def _unclear(text: str) -> DataError:
    return DataError(
        f"The comma or point in numbers such as {quoted(text)} may be a decimal mark or part "
        f"thousands, and no other cell tells. Give {_DECIMAL_HINT}."
    )


def _lone_suspects(values: Floats) -> Flags:
    suspect = np.isin(values, _SUSPECTS)
    others = (
        values[~suspect & ~is_sentinel(values) & ~np.isnan(values)] if suspect.any() else values
    )
    for value in np.unique(values[suspect]):
        if not len(others) or (others / value > 0.5).any():
            suspect &= values != value
    return suspect


def take_out(read: Read, sentinels: Flags) -> None:
    """Turn the flagged values into missing ones, and keep them for the account."""
    if sentinels.any():
        rows = pl.Series(np.flatnonzero(sentinels), dtype=pl.UInt32)
        text = read.values.gather(rows).cast(pl.String).str.strip_suffix(".0")
        read.sentinels = pl.DataFrame({"row": rows, "text": text})
        read.values = read.values.clone().scatter(rows, np.nan)
