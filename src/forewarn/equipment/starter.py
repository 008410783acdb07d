"""A first asset file for a recording, for the user to finish."""

import re
from collections import Counter
from collections.abc import Mapping
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from forewarn.data.options import ReadOptions
from forewarn.equipment.asset_file import find_kind, options_as_text
from forewarn.equipment.template import LOAD, Kind, Role, known_kinds
from forewarn.equipment.units import MASS_FLOW, POWER, PRESSURE, TEMPERATURE, Dimension, recognise

if TYPE_CHECKING:
    from forewarn.data.recording import Recording

_Candidates: TypeAlias = Mapping[str, list[str]]

_DIMENSION_WORDS = {
    TEMPERATURE: r"\b(temp|temperature|tmp)\b",
    PRESSURE: r"\b(press?|pressure|prs)\b",
    MASS_FLOW: r"\b(flow|flw)\b",
    POWER: LOAD.clues,
}
_NOT_A_READING = r"\b(sp|set ?point|diff|differential|delta|dp|alarm|limit|spray|bearing|brg|oil)\b"
_LEAST_ROLES = 3


def starter_asset(
    recording: "Recording", kind: str | None = None, read: ReadOptions | None = None
) -> str:
    """The text of an asset file. What is not certain stands as a comment.

    Without `kind`, the one that the tags fit best is taken. `read` is kept in the file.
    """
    chosen = find_kind(_best_kind(recording) if kind is None else kind)
    candidates = _candidates(recording, chosen)
    sure = _sure(candidates)
    lines = [
        "# Check each guess below. A line that starts with # is ignored until you remove the #.",
        f"name = {_quoted(recording.name)}",
        f'kind = "{chosen.name}"  # one of {", ".join(known_kinds())}',
        _running_line(recording, sure.get("load")),
    ]
    if chosen.roles:
        lines += [
            '# ambient_pressure = "1.013 bar"  # at your site; it is added to gauge pressures',
            f"\n[tags]  # watches {', '.join(chosen.targets)}; any other role may be left out",
        ]
        for name, role in chosen.roles.items():
            lines.append(_role_line(recording, name, role, candidates[name], name in sure))
    else:
        lines += [
            "targets = []  # move the tags to watch here; with none, all are watched",
            "inputs = [  # remove the tags of other machines",
            *(f"  {_entry(recording, tag)},{_remark(recording, tag)}" for tag in recording.tags),
            "]",
        ]
    example = next((role for role in chosen.targets if role in sure), '"TAG"')
    lines += ["\n[limits]  # the deviation from expected that you can tolerate", f"# {example} = 3"]
    if options := options_as_text(read or ReadOptions()):
        lines += ["\n[read]", *(f"{name} = {_quoted(text)}" for name, text in options.items())]
    return "\n".join(lines) + "\n"


def _best_kind(recording: "Recording") -> str:
    """The kind with the most certain roles, if those are several and include a target."""
    counts = {"generic": 0}
    for name, kind in known_kinds().items():
        sure = _sure(_candidates(recording, kind))
        usable = {role for role, tag in sure.items() if _has_unit(recording, tag, kind.roles[role])}
        if len(usable) >= _LEAST_ROLES and usable.intersection(kind.targets):
            counts[name] = len(usable)
    return max(counts, key=counts.__getitem__)


def _candidates(recording: "Recording", kind: Kind) -> _Candidates:
    """For each role, the tag of that very name or else the tags whose words and unit suit it."""
    named = {_words(tag).replace(" ", "_"): tag for tag in recording.tags}
    found = {name: [named[name]] if name in named else [] for name in kind.roles}
    taken = {tag for tags in found.values() for tag in tags}
    for tag in recording.tags:
        words = _words(f"{tag} {recording.descriptions.get(tag, '')}")
        if tag in taken or re.search(_NOT_A_READING, words):
            continue
        dimension = _dimension(recording.units.get(tag, ""), words)
        for name, role in kind.roles.items():
            if name not in named and role.dimension == dimension and re.search(role.clues, words):
                found[name].append(tag)
    return found


def _sure(candidates: _Candidates) -> dict[str, str]:
    """The roles with one candidate, which suits no other role."""
    uses = Counter(tag for tags in candidates.values() for tag in tags)
    return {role: tags[0] for role, tags in candidates.items() if len(tags) == 1 == uses[tags[0]]}


def _words(text: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text[:500])
    return " ".join(re.findall(r"[a-z0-9]+", spaced.lower()))


def _dimension(unit: str, words: str) -> Dimension | None:
    if spelling := recognise(unit):
        return spelling.dimension
    return next((of for of, clue in _DIMENSION_WORDS.items() if re.search(clue, words)), None)


def _has_unit(recording: "Recording", tag: str, role: Role) -> bool:
    text = recording.units.get(tag, "")
    if role.dimension is None or not (text or role.needs_unit):
        return True
    spelling = recognise(text)
    return spelling is not None and spelling.dimension == role.dimension


def _role_line(recording: "Recording", name: str, role: Role, tags: list[str], sure: bool) -> str:
    if sure and _has_unit(recording, tags[0], role):
        line = f"{name} = {_entry(recording, tags[0])}{_remark(recording, tags[0])}"
        spelling = recognise(recording.units.get(tags[0], ""))
        if spelling and spelling.dimension == PRESSURE and not spelling.reference:
            line += "  # taken as absolute: add g to the unit if it is gauge"
        return line
    hints = []
    if tags and not sure:
        hints.append("perhaps " + " or ".join(map(_quoted, tags[:4])))
    if role.dimension:
        hints.append(f"unit such as {', '.join(role.dimension.usual[:6])}")
    line = f'# {name} = {{ tag = {_quoted(tags[0] if sure else "")}, unit = "" }}'
    return f"{line}  # {'; '.join(hints)}" if hints else line


def _running_line(recording: "Recording", load: str | None) -> str:
    level = 0.0
    for rows in recording.chunks([load], 100_000) if load else ():
        readings = rows.values[np.isfinite(rows.values)]
        if readings.size:
            level = max(level, 0.2 * float(np.quantile(readings, 0.99)))
    rule = f"{{ tag = {_quoted(load or '')}, above = {float(f'{level:.2g}'):g} }}"
    return f"# running = {rule}  # on other rows the machine counts as off"


def _entry(recording: "Recording", tag: str) -> str:
    unit = recording.units.get(tag, "").strip()
    return f"{{ tag = {_quoted(tag)}, unit = {_quoted(unit)} }}" if unit else _quoted(tag)


def _remark(recording: "Recording", tag: str) -> str:
    description = recording.descriptions.get(tag)
    return f"  # {_quoted(description[:200])}" if description else ""


def _quoted(text: str) -> str:
    """A TOML string on one line, whatever the text holds."""
    characters = (
        f"\\{c}" if c in '"\\' else c if c.isprintable() else f"\\U{ord(c):08x}"
        for c in text.encode(errors="replace").decode()
    )
    return f'"{"".join(characters)}"'
