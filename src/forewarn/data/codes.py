"""Reads a quality column: which readings are good. The systems' codes conflict."""

import re

import numpy as np
import polars as pl

from forewarn.arrays import Flags
from forewarn.data import vocabulary as words
from forewarn.data.findings import listed, quoted
from forewarn.data.options import option_hint
from forewarn.errors import DataError

_OPC_GOOD = "192-219"
_GOOD_BY_HEADING = {
    r"(?!.*(\b|opc)ua\b).*opc.*": _OPC_GOOD,
    r".*(ua\b|status code|ip .*(status|level)|qstatus|qlevel).*": "0",
    r".*confidence.*": "100",
    r".*(validity|valid)": "1,true",
    r".*questionable": "0,false",
}
_UA_UNCERTAIN = 2**30  # OPC UA sets one of the top two bits in every code that is not good.


def _good_by_heading(heading: str) -> str | None:
    name = words.folded(heading)
    return next((g for form, g in _GOOD_BY_HEADING.items() if re.fullmatch(form, name)), None)


def clarity(heading: str, cells: list[str]) -> int:
    """How plainly a column says what is good, to choose among several."""
    if _good_by_heading(heading) or any(cell in words.GOOD for cell in cells):
        return 3
    return 2 if "133" in cells else 1 if "192" in cells else 0


def _as_code(text: str) -> int | None:
    if re.fullmatch(r"0[xX][0-9a-fA-F]{1,16}", text):
        return int(text, 16)
    whole = re.fullmatch(r"(-?[0-9]{1,18})([.,]0*)?", text)
    return int(whole[1]) if whole else None


def _matches(cell: str, good: str) -> bool:
    code = _as_code(cell)
    for item in (part.strip() for part in good.split(",")):
        span = re.fullmatch(r"([0-9]{1,18}) ?(?:-|\.\.) ?([0-9]{1,18})", item)
        if code is not None and (
            code == _as_code(item) or (span and int(span[1]) <= code <= int(span[2]))
        ):
            return True
        if cell.casefold() == item.casefold():
            return True
    return False


class QualityReader:
    def __init__(self, heading: str, given: str | None) -> None:
        self.heading = heading
        self._given = given
        self._verdicts: dict[str, bool] = {}

    def bad(self, text: pl.Series) -> Flags:
        """Which rows of a block are not good. An empty cell objects to nothing."""
        text = text.str.strip_chars().fill_null("")
        cells = sorted({*self._verdicts, *text.unique().head(1000)} - {""})
        verdicts = self._judge(cells)
        if any(verdicts[cell] != before for cell, before in self._verdicts.items()):
            raise self._unclear(cells)
        self._verdicts = verdicts
        good = ["", *(cell for cell in cells if verdicts[cell])]
        return np.asarray(~text.is_in(good).to_numpy())

    def note(self) -> str:
        good = [cell for cell, verdict in self._verdicts.items() if verdict]
        return f"Quality counts as good where it is {listed(good) or 'empty'}."

    def _judge(self, cells: list[str]) -> dict[str, bool]:
        if self._given is not None:
            return {cell: _matches(cell, self._given) for cell in cells}
        good = _good_by_heading(self.heading) or self._good_by_codes(cells)
        verdicts = {cell: cell in words.GOOD or _matches(cell, good) for cell in cells}
        foreign = [c for c in cells if _as_code(c) is None and c not in words.FAILURE]
        if foreign and not any(verdicts.values()):
            raise self._unclear(cells)
        return verdicts

    def _good_by_codes(self, cells: list[str]) -> str:
        codes = {code for cell in cells if (code := _as_code(cell)) is not None}
        opc_good = any(192 <= code <= 219 for code in codes)
        if not codes:
            return ""
        if opc_good and 0 not in codes:
            return _OPC_GOOD
        if 133 in codes and not opc_good:
            return "0,133"
        if all(code == 0 or abs(code) >= _UA_UNCERTAIN for code in codes):
            return "0"
        if codes in ({1}, {100}):
            return str(codes.pop())
        raise self._unclear(cells)

    def _unclear(self, cells: list[str]) -> DataError:
        return DataError(
            f"The quality column {quoted(self.heading)} holds {listed(cells)}, and systems differ "
            f"on which of these is good. Give {option_hint('good_quality', _OPC_GOOD)} for OPC, "
            "0,133 for Wonderware, 0 for Aspen or OPC UA, or your system's good codes."
        )
