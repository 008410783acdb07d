"""What one cell's text can mean as a number. `numbers` settles the meaning for a whole table."""

import re
from functools import lru_cache
from typing import NamedTuple

from forewarn.data import vocabulary as words
from forewarn.data.vocabulary import is_unit

_SPACES = " '\u2019\u00a0\u202f\u2009"
_NUMERAL = re.compile(
    rf"(?P<sign>[-+]?) ?(?P<digits>[0-9]{{1,3}}(?:[{_SPACES}][0-9]{{3}})+(?:[.,][0-9]+)?(?![0-9])"
    r"|[.,]?[0-9][0-9.,]*)(?P<power>[eE][-+]?[0-9]{1,3})?(?P<minus>-$)?\s*(?P<suffix>.*)"
)
_PLAIN = {ord("−"): "-", ord("–"): "-"} | {0xFEE0 + code: chr(code) for code in range(0x2B, 0x3A)}
"""Typeset minus signs, and full-width digits and marks."""
_GROUPED = r"[1-9][0-9]{0,2}(?:_[0-9]{3})+|[1-9][0-9]?(?:_[0-9]{2})+_[0-9]{3}"
_WITH_MARK = {
    mark: re.compile(rf"(?:[0-9]*|{_GROUPED.replace('_', re.escape(other))})(?:[{mark}][0-9]*)?")
    for mark, other in ((".", ","), (",", "."))
}
_SCALES = {"µ": 1e-6, "μ": 1e-6, "m": 1e-3, "": 1.0, "h": 1e2, "k": 1e3, "M": 1e6, "G": 1e9}


class Numeral(NamedTuple):
    values: dict[str, float]
    """The value under each decimal mark with which the text is a number."""
    marks: str
    """The points and commas in it."""
    suffix: str
    """What follows it: a unit, a quality word, or other text."""


@lru_cache(maxsize=4096)
def read_numeral(text: str) -> Numeral | None:
    """Read a cell that begins with a number, as people and spreadsheets write them."""
    text = text.strip().lstrip("'=").strip('"').strip().translate(_PLAIN)
    if text[:1] == "(" and text[-1:] == ")":
        text = f"-{text[1:-1]}"
    if len(text) > 400 or not (match := _NUMERAL.fullmatch(text)):
        return None
    digits = re.sub(f"[{_SPACES}]", "", match["digits"])
    sign = "-" if "-" in (match["sign"], match["minus"]) else ""
    values = {
        mark: float(sign + digits.replace(other, "").replace(mark, ".") + (match["power"] or ""))
        for mark, other in ((".", ","), (",", "."))
        if _WITH_MARK[mark].fullmatch(digits)
    }
    marks = "".join(mark for mark in ".," if mark in digits)
    return Numeral(values, marks, match["suffix"]) if values else None


def is_verdict(suffix: str) -> bool:
    """Whether text after a number is a word on its quality."""
    return (
        len(suffix) > 1
        and not is_unit(suffix)
        and (suffix in words.GOOD or suffix in words.FAILURE)
    )


def is_number(text: str) -> bool:
    """Whether a cell is a number, alone or with a unit or a quality word."""
    numeral = read_numeral(text)
    if numeral is None or not (suffix := numeral.suffix):
        return numeral is not None
    set_off = not suffix[0].isalpha() or text.endswith(f" {suffix}")
    return is_unit(suffix) or (set_off and is_verdict(suffix))


def scale_between(unit: str, wanted: str) -> float | None:
    """The factor from "kW" to "MW" and the like; None unless they differ only in their prefix."""
    for prefix, scale in _SCALES.items():
        base = unit.removeprefix(prefix)
        other = _SCALES.get(wanted.removesuffix(base))
        if other and unit.startswith(prefix) and wanted.endswith(base) and is_unit(base):
            return scale / other
    return None
