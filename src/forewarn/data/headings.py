"""Which of the rows above the data names the tags, and which give units and descriptions."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from forewarn.data import vocabulary as words
from forewarn.data.clock import TIME
from forewarn.data.dates import is_stamp
from forewarn.data.vocabulary import is_unit

FORMULA_LEADS = ("=", "+", "-", "@", "\t", "\r", "\n")
PARQUET_KEY = "forewarn"
"""Under which a Parquet file that forewarn wrote keeps units and descriptions."""

_SERVER = re.compile(r"^\\\\[^\\]+\\(?=[^\\]+$)")
_BRACKETED = re.compile(r"(.*\S)\s*(?:\(([^()]*)\)|\[([^\[\]]*)\])")
_CODE = re.compile(r"(?=.*[A-Za-z])(?=.*[\d_.:\\-])[!-~]+")
_NEAREST_ROWS = 12


@dataclass
class Heading:
    """A cell per column; empty where the file says nothing."""

    names: list[str]
    units: list[str]
    descriptions: list[str]
    row: int | None = None
    """Where the names stand, among the rows above the data."""
    others: list[list[str]] = field(default_factory=list)
    """The rows above the data that are not part of the heading: titles and legends."""


def split_heading(text: str) -> tuple[str, str]:
    """The tag and the unit in a heading such as "Flow [t/h]", without a server's name."""
    name = _SERVER.sub("", text)
    if len(name) < 500 and (match := _BRACKETED.fullmatch(name)):
        stem, in_round, in_square = match.groups()
        if in_round is not None and (is_unit(in_round) or in_round == "-"):
            return stem, in_round
        if in_square is not None and not in_square.isdigit():
            return stem, in_square
    return name, ""


def tag_names(headings: Sequence[str]) -> list[tuple[str, str]]:
    """A distinct name and a unit for each heading. What tells two apart stays in their names."""
    headings = [plain_name(text) for text in headings]
    split = [split_heading(text) for text in headings]
    uses = Counter(_stem(text) for text in set(headings))
    split = [
        pair if uses[_stem(text)] == 1 else (text, pair[1] if len(pair[1]) > 1 else "")
        for text, pair in zip(headings, split, strict=True)
    ]
    names = distinct([name for name, _ in split])
    return [(name, unit) for name, (_, unit) in zip(names, split, strict=True)]


@lru_cache(maxsize=1024)
def matching_tags(names: tuple[str, ...], tags: tuple[str, ...]) -> dict[str, str]:
    """The tag for each name that differs from it only as a frame's column does from a file's tag.

    A frame keeps a heading whole, while a file's loses its unit, server and stray spaces.
    """

    def by_bare_name(texts: set[str]) -> dict[str, str]:
        bare = {text: split_heading(plain_name(text))[0] for text in texts}
        uses = Counter(bare.values())
        return {name: text for text, name in bare.items() if uses[name] == 1}

    absent = by_bare_name(set(tags) - set(names))
    spare = by_bare_name(set(names) - set(tags)) if absent else {}
    pairs = ((spare[bare], absent[bare], bare) for bare in absent.keys() & spare.keys())
    return {name: tag for name, tag, bare in pairs if bare in (name, tag)}


def _stem(text: str) -> str:
    name = _SERVER.sub("", text)
    match = _BRACKETED.fullmatch(name) if len(name) < 500 else None
    return match[1] if match else name


def distinct(names: Sequence[str]) -> list[str]:
    """The names, with a number added to each that repeats another or the time column's."""
    taken, uses, result = {TIME, *names}, Counter([TIME]), []
    for name in names:
        free = name
        while uses[name] and free in taken:
            uses[name] += 1
            free = f"{name} ({uses[name]})"
        uses[name] = uses[name] or 1
        taken.add(free)
        result.append(free)
    return result


def plain_name(text: str) -> str:
    """A name on one line, in one spelling of its accents, and with `spreadsheet_text` undone."""
    text = unicodedata.normalize("NFC", re.sub("[\u200b\ufeff]", "", text))
    text = re.sub(r"[\x00-\x1f\x7f-\xa0]+", " ", text).strip()
    guarded = text.startswith("'") and text.lstrip("' ").startswith(FORMULA_LEADS)
    return text[1:] if guarded else text


def find_heading(above: list[list[str]], label: int, values: Sequence[int], width: int) -> Heading:
    """Read the rows above the data, all `width` long.

    `label` is the time column, where rows often say what they are; `values` hold the readings.
    """
    nothing = [""] * width
    filled = [index for index, row in enumerate(above) if any(row)][-_NEAREST_ROWS:]
    scores = {index: _score_as_names(above[index], label, values) for index in reversed(filled)}
    best = max(scores, key=scores.__getitem__, default=None)
    if best is None or scores[best] <= 0:
        return Heading(nothing, nothing, nothing, None, above)
    heading = Heading(list(above[best]), nothing, nothing, best)
    first = best
    while first > filled[0] and any(above[first - 1]):
        first -= 1
    used = {best}
    for upper in (best - 1, best):
        if first <= upper < len(above) - 1 and (
            joined := _joined(above[upper : upper + 2], values)
        ):
            heading.names = [joined.get(c, name) for c, name in enumerate(heading.names)]
            used |= {upper, upper + 1}
            break
    for index in sorted((i for i in filled if i >= first), key=lambda i: abs(i - best - 0.1))[1:]:
        if index in used:
            continue
        row = above[index]
        cells = [row[column] for column in values if row[column]]
        unlabelled = not row[label] or row[label] in words.TIME
        if not any(heading.units) and (
            row[label] in words.UNIT or (_unit_share(cells) >= 0.5 and (unlabelled or index > best))
        ):
            heading.units = [_bare_unit(cell) for cell in row]
        elif not any(heading.descriptions) and (
            row[label] in words.DESCRIPTION or (unlabelled and _describes(cells, len(values)))
        ):
            heading.descriptions = row
        elif not unlabelled:
            continue
        used.add(index)
        if not heading.names[label] and row[label] in words.TIME:
            heading.names[label] = row[label]
    heading.others = [row for index, row in enumerate(above) if index not in used]
    return heading


def _joined(rows: list[list[str]], values: Sequence[int]) -> dict[int, str] | None:
    """Names from two rows that tell the columns apart only together, as "Pump A" over "Speed"."""
    upper, lower = ([row[column] for column in values] for row in rows)
    for index in range(1, len(upper)):  # A merged cell has its text in the first column only.
        upper[index] = upper[index] or upper[index - 1]
    names = [f"{group} {name}" for group, name in zip(upper, lower, strict=True)]
    needed = max(len(set(upper)), len(set(lower))) < len(set(names)) == len(names)
    generic = any(cell in words.VALUE or cell in words.QUALITY for cell in lower)
    if needed and all(upper + lower) and not generic and _unit_share(lower) < 0.5:
        return dict(zip(values, names, strict=True))
    return None


def _bare_unit(cell: str) -> str:
    return cell[1:-1].strip() if cell[:1] + cell[-1:] in ("[]", "()") else cell


def _unit_share(cells: Sequence[str]) -> float:
    bracketed = (cell[0] == "[" and cell[-1] == "]" for cell in cells)
    units = sum(b or is_unit(c) or c == "-" for b, c in zip(bracketed, cells, strict=True))
    return units / max(len(cells), 1)


def _describes(cells: Sequence[str], columns: int) -> bool:
    wordy = [cell for cell in cells if sum(map(str.isalpha, cell)) >= 2]
    return 2 * len(set(wordy)) > len(cells) and 2 * len(cells) >= columns


def _score_as_names(row: Sequence[str], label: int, values: Sequence[int]) -> float:
    """Names are many, distinct, like codes rather than units, and headed by "Time" or "Tag"."""
    cells = [row[column] for column in values if row[column]]
    if all(map(is_stamp, cells)):
        return 0
    said = row[label]
    if said in words.TAG:
        hint = 3.0
    elif said in words.TIME:
        hint = 2.0
    elif said in words.UNIT or said in words.DESCRIPTION:
        hint = -2.0
    else:
        hint = -1.0 if said else 1.0
    codes = sum(_CODE.fullmatch(cell[:200]) is not None for cell in cells) / len(cells)
    figures = sum(not any(map(str.isalpha, cell)) for cell in cells) / len(cells)
    coverage = 2 * (len(cells) + len(set(cells))) / len(values)
    wordiness = min(sum(cell.count(" ") for cell in cells) / len(cells), 5) / 20
    generic = any(uses > 1 and cell in words.VALUE for cell, uses in Counter(cells).items())
    unlike = 3 * _unit_share(cells) + 2 * figures + 3 * generic + wordiness
    return max(coverage + hint + 2 * codes - unlike, 0.1)


def read_legend(rows: list[list[str]], tags: Sequence[str]) -> dict[str, tuple[str, str, str]]:
    """From rows that list the tags: each one's full name (if it has another), unit and description.

    A legend may be the only place for the names, with the columns headed "Tag1", "Tag2".
    """
    wanted, found = set(tags), {}
    titles: list[str] = []
    for row in rows:
        cells = [cell.lstrip("# ") for cell in row]
        if sentence := re.fullmatch(r"(\S+)\s*(?:: |=| - )\s*(.+)", ", ".join(filter(None, cells))):
            cells = [sentence[1], *split_heading(sentence[2])] if sentence[1] in wanted else cells
        key = next((cell for cell in cells if cell in wanted), None)
        if key is None:
            if any(cell in words.UNIT or cell in words.DESCRIPTION for cell in cells):
                titles = cells
            continue
        rest = {index: cell for index, cell in enumerate(cells) if cell and cell != key}
        titled = [(titles[index], cell) for index, cell in rest.items() if index < len(titles)]
        unit = next((cell for title, cell in titled if title in words.UNIT), "")
        described = next((cell for title, cell in titled if title in words.DESCRIPTION), "")
        name = ""
        if re.fullmatch(r"(?i)(tag|pen|trend|col|column|ch|channel|curve|value) ?\d+", key):
            codes = [cell for cell in rest.values() if _CODE.fullmatch(cell[:200])]
            name = next(iter(codes or [cell for title, cell in titled if title in words.TAG]), "")
        if not titles:
            unit = next((cell for cell in rest.values() if is_unit(cell)), "")
            texts = [cell for cell in rest.values() if cell not in (unit, name)]
            described = max((t for t in texts if _describes([t], 1)), key=len, default="")
        found[key] = (name, _bare_unit(unit), described)
    return found
