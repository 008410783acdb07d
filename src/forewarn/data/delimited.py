"""Cells of a text file. The file is parsed once, in pieces of whole lines."""

import codecs
import csv
import io
import re
import warnings
from collections.abc import Collection, Iterator
from contextlib import nullcontext
from itertools import islice
from typing import IO, AnyStr

import numpy as np
import polars as pl

from forewarn.data import limits
from forewarn.data.cells import Block, NoTable, head_length
from forewarn.data.delimiters import Rewrite, delimiter_name, find_delimiter
from forewarn.data.findings import Findings, quoted
from forewarn.data.numerals import is_number
from forewarn.data.options import option_hint
from forewarn.data.sources import Source
from forewarn.errors import DataError
from forewarn.progress import advance
from forewarn.threads import ahead

PIECE_BYTES = 2**24
_SAMPLE_BYTES = 2**20
# A table has too few letters to judge by language, so the strictest that fits is taken.
_ENCODINGS = {
    "utf_8": "utf_8",
    "utf_16": "utf_16",
    "gb2312": "gb18030",
    "cp1252": "cp1252",
    "gb18030": "gb18030",
}
_MARKUP = re.compile(r"(?i)\W*<(!doctype|html|table|\?xml)\b|[\s\[\ufeff]*\{\s*\"")


class DelimitedCells:
    def __init__(self, source: Source, encoding: str | None, findings: Findings) -> None:
        self.name = source.stem
        self._source, self._findings = source, findings
        with source.open() as file:
            sample = file.read(_SAMPLE_BYTES)
        self._encoding = codecs.lookup(encoding or _encoding_of(sample)).name
        self._as_it_is = self._encoding in ("utf-8", "ascii") and b"\n" in sample
        self._rewrite: Rewrite | None = None
        text = next(self._pieces(_SAMPLE_BYTES), b"").decode(errors="replace")
        if not text.strip():
            raise NoTable("The file is empty.")
        if _MARKUP.match(text[:100]):
            raise DataError("This is a web page, XML or JSON. Export CSV, or save it from Excel.")
        lines = text.replace("\r\n", "\n").replace("\r", " ").split("\n")
        self._separator, self._rewrite = find_delimiter(lines)
        self.delimiter: str | None = self._separator
        if self._rewrite:
            lines = list(map(self._rewrite, lines))
        width = max(line.count(self._separator) for line in lines) + 1
        limits.check(width, limits.COLUMNS, "columns")
        self.head, self._lines_before = [], [0]
        reader = csv.reader(
            (f"{line}\n" for line in lines), delimiter=self._separator, skipinitialspace=True
        )
        try:
            for row in islice(reader, head_length(width)):
                limits.check_cell(max(map(len, row), default=0))
                self.head.append([cell.strip() for cell in row])
                self._lines_before.append(reader.line_num)
        except csv.Error as error:
            raise _malformed(self._lines_before[-1] + 1, error) from error
        between = delimiter_name(self._separator, self._rewrite)
        findings.say(f"Text in {self._encoding}, with {between} between the cells.")

    def blocks(
        self, first_row: int, width: int, floats: Collection[int] = (), comma: bool = False
    ) -> Iterator[Block]:
        blocks = self._blocks(first_row, width, floats, comma)
        return ahead(blocks) if self._source.size > PIECE_BYTES else blocks

    def _blocks(
        self, first_row: int, width: int, floats: Collection[int], comma: bool
    ) -> Iterator[Block]:
        line, to_skip = 1, self._lines_before[first_row]
        parsed = set(floats)
        pieces = self._pieces(PIECE_BYTES)
        for piece in ahead(pieces) if self._source.size > PIECE_BYTES else pieces:
            if to_skip:
                *skipped, piece = piece.split(b"\n", to_skip)
                line, to_skip = line + len(skipped), to_skip - len(skipped)
            if not piece or piece.isspace():
                continue
            if not piece.endswith(b"\n"):
                piece = self._without_torn_line(piece)
            lines = int(np.count_nonzero(np.frombuffer(piece, np.uint8) == ord("\n")))
            limits.check(lines * width - len(piece), limits.SHEET_CELLS, "empty cells")
            block = self._parse(piece, lines, width + 1, parsed, comma, line)
            self._refuse_surplus(block.columns.pop(), line)
            # Where few cells are plain numbers, one parse as text is cheaper than two.
            parsed = {c for c in parsed if 3 * block.columns[c].null_count() < lines}
            line += lines
            yield block

    def _pieces(self, size: int) -> Iterator[bytes]:
        """The text in UTF-8, cut between rows."""
        with self._source.open() as file:
            text = io.TextIOWrapper(file, self._encoding, errors="replace")
            first = True
            while piece := self._next_piece(file, text, size):
                self._source.check_unpacked(file)
                if first:
                    piece, first = piece.removeprefix(codecs.BOM_UTF8), False
                if b"\0" in piece or b"\x1a" in piece[-4:]:  # Padding, and DOS's end of file.
                    piece = piece.replace(b"\0", b"").replace(b"\x1a", b"")
                if self._rewrite:
                    lines = piece.decode(errors="replace").split("\n")
                    piece = "\n".join(map(self._rewrite, lines)).encode()
                if size == PIECE_BYTES and self._source.path:
                    advance(f"Reading {self._source.name}", file.tell() / self._source.size)
                yield piece

    def _next_piece(self, file: IO[bytes], text: IO[str], size: int) -> bytes:
        if self._as_it_is and isinstance(file, io.BufferedReader):
            # Finding the line's end first saves copying the piece to add it.
            start = file.tell()
            file.seek(start + size)
            size += len(file.readline(limits.LINE_BYTES))
            file.seek(start)
        if self._as_it_is:
            return _whole_rows(file, size, b'"')
        try:
            return _whole_rows(text, size, '"').encode(errors="replace")
        except UnicodeError as error:
            raise _not_text() from error

    def _without_torn_line(self, piece: bytes) -> bytes:
        """A last line with no end and too few cells was cut, perhaps inside a number."""
        *_, before, last = [b"", *piece.rsplit(b"\n", 2)]
        separator = self._separator.encode()
        ragged = separator * 2 in before
        if 0 < last.count(separator) < before.rstrip(b"\r" + separator).count(separator):
            cell = last.rpartition(separator)[2].decode(errors="replace")
            if not ragged and is_number(cell):
                self._findings.count("Cells dropped where the file breaks off", 1, cell)
                return piece[: piece.rindex(separator)] + b"\n"
        return piece + b"\n"

    def _parse(
        self, piece: bytes, lines: int, width: int, floats: set[int], comma: bool, line: int
    ) -> Block:
        try:
            # polars warns of loose quotes, which the count of lines catches as well.
            with warnings.catch_warnings(action="ignore") if b'"' in piece else nullcontext():
                if floats and (block := self._with_floats(piece, lines, width, floats, comma)):
                    return block
            return Block(self._read(piece, width, set(), False))
        except pl.exceptions.PolarsError:
            return Block(self._read_loosely(piece, width, line))

    def _with_floats(
        self, piece: bytes, lines: int, width: int, floats: set[int], comma: bool
    ) -> Block | None:
        """Parse numbers directly, then only the rows with words or blanks a second time."""
        columns = self._read(piece, width, floats, comma)
        if len(columns[0]) != lines:
            return None
        if comma:  # polars would take the point in 1.234 for a decimal mark too.
            texts = (column for column in columns if column.dtype == pl.String)
            points = sum(int(text.str.count_matches(".", literal=True).sum()) for text in texts)
            if points != np.count_nonzero(np.frombuffer(piece, np.uint8) == ord(".")):
                floats.clear()
                return None
        holed = [columns[index] for index in floats if columns[index].has_nulls()]
        if not holed:
            return Block(columns)
        odd = pl.DataFrame(holed).select(pl.any_horizontal(pl.all().is_null())).to_series()
        rows = odd.arg_true()
        ends = np.flatnonzero(np.frombuffer(piece, np.uint8) == ord("\n")) + 1
        spans = np.append(0, ends)[rows.to_numpy()[:, None] + np.arange(2)].tolist()
        text = self._read(b"".join([piece[a:b] for a, b in spans]), width, set(), False)
        return Block(columns, rows, text) if len(text[0]) == len(rows) else None

    def _read(self, piece: bytes, width: int, floats: set[int], comma: bool) -> list[pl.Series]:
        columns = pl.read_csv(
            piece,
            has_header=False,
            schema={f"column_{i}": pl.Float64 if i in floats else pl.String for i in range(width)},
            separator=self._separator,
            decimal_comma=comma,
            encoding="utf8" if piece.isascii() else "utf8-lossy",
            ignore_errors=bool(floats),
            truncate_ragged_lines=True,
            missing_columns="insert",
            extra_columns="ignore",
        ).get_columns()
        if not floats:
            longest = pl.DataFrame(columns).select(pl.all().str.len_bytes().max()).row(0)
            limits.check_cell(max(length or 0 for length in longest))
        return columns

    def _read_loosely(self, piece: bytes, width: int, line: int) -> list[pl.Series]:
        """For quotes inside cells, which polars refuses and spreadsheets accept."""
        lines = io.StringIO(piece.decode(errors="replace"), newline=None)
        reader = csv.reader(lines, delimiter=self._separator, skipinitialspace=True)
        rows = []
        try:
            for row in reader:
                limits.check_cell(max(map(len, row), default=0))
                if any(cell.count("\n") > 1 and self._separator in cell for cell in row):
                    raise csv.Error("a quote is not closed")
                rows.append([cell or None for cell in (row + [""] * width)[:width]])
        except csv.Error as error:
            raise _malformed(line + len(rows), error) from error
        return [pl.Series(f"column_{i}", [r[i] for r in rows], pl.String) for i in range(width)]

    def _refuse_surplus(self, surplus: pl.Series, line: int) -> None:
        """A number beyond the last column means that the cells before it have shifted."""
        if surplus.null_count() == len(surplus):
            return
        rows = surplus.str.contains(r"^\s*[-+]?\d[\d.,]*\s*$").arg_true()
        if len(rows):
            raise surplus_cells(f"Line {line + rows[0]:,}", surplus[rows[0]], self._separator)


def surplus_cells(where: str, cell: str, delimiter: str | None) -> DataError:
    cause = "Remove it, or add a heading for it."
    if delimiter == ",":
        cause = (
            "A comma seems to serve both inside numbers and between cells, which no option such "
            "as --decimal can undo. Export again with semicolons, quotes or decimal points."
        )
    return DataError(f"{where} has more cells than there are headings ({quoted(cell)}). {cause}")


def _whole_rows(file: IO[AnyStr], size: int, quote: AnyStr) -> AnyStr:
    parts = [file.read(size)]
    if parts[0][-1:] not in ("\n", b"\n"):
        parts.append(file.readline(limits.LINE_BYTES + 1))
        limits.check(len(parts[1]), limits.LINE_BYTES, "bytes in one line", "Is this a table?")
    if quote in parts[0]:
        quotes = sum(part.count(quote) for part in parts)
        while quotes % 2 and len(parts) < 20:
            parts.append(file.readline(limits.LINE_BYTES))
            quotes += parts[-1].count(quote)
    return quote[:0].join(parts)


def _encoding_of(sample: bytes) -> str:
    from charset_normalizer import from_bytes

    if len(sample) == _SAMPLE_BYTES:  # Cut between characters, in UTF-16 too.
        sample = sample[: sample.rfind(b"\n") + 1] or sample
        sample += b"\0" * (len(sample) % 2 if b"\0" in sample else 0)
    matches = from_bytes(sample, cp_isolation=list(_ENCODINGS), threshold=1)
    fitting = {encoding for match in matches for encoding in match.could_be_from_charset}
    for encoding, widest in _ENCODINGS.items():
        if encoding in fitting or "ascii" in fitting:
            return widest
    raise _not_text()


def _not_text() -> DataError:
    return DataError(
        "This is not CSV, Excel or Parquet, or its text is in an unusual encoding. "
        f"If it is text, give {option_hint('encoding', 'cp1251')} or the like."
    )


def _malformed(line: int, error: csv.Error) -> DataError:
    return DataError(f"Line {line:,} cannot be split into cells ({error}). Check its quotes.")
