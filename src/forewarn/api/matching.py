"""Matches new data to the tags and units that a monitor learned."""

from copy import deepcopy
from dataclasses import replace

from forewarn.data.headings import matching_tags, split_heading
from forewarn.data.recording import Recording
from forewarn.data.vocabulary import unit_key
from forewarn.errors import DataError
from forewarn.monitor.learned import Learned


def matched(recording: Recording, learned: Learned) -> Recording:
    """The recording under the monitor's names. A tag in another unit is refused."""
    names = matching_tags(recording.tags, learned.cleaner.reads)
    renamed = _renamed(recording, names) if names else recording
    require_same_units(renamed, learned)
    return renamed


def _renamed(recording: Recording, names: dict[str, str]) -> Recording:
    findings = deepcopy(recording.findings)
    findings.units = {
        names.get(tag, tag): recording.units.get(tag) or split_heading(tag)[1]
        for tag in recording.tags
    }
    columns = {names.get(tag, tag): place for tag, place in recording.part.columns.items()}
    part = replace(recording.part, columns=columns)
    return Recording(
        part, findings, name=recording.name, zone=recording.zone, timed=recording.timed
    )


def require_same_units(recording: Recording, learned: Learned) -> None:
    for tag, unit in recording.units.items():
        require_same_unit(learned, tag, unit)


def require_same_unit(learned: Learned, tag: str, now: str) -> None:
    """Spellings that forewarn does not know get the benefit of the doubt."""
    if asset := learned.asset:
        checked = {source.tag for source in asset.roles.values() if not source.trust_unit}
        if tag in asset.units and tag not in checked:
            return  # The asset file overrules this heading.
    before = learned.origin.units.get(tag) or split_heading(tag)[1]
    if not now or not before or unit_key(now) == unit_key(before):
        return
    from forewarn.equipment.units import recognise

    if (new := recognise(now)) and (old := recognise(before)) and new.contradicts(old):
        raise DataError(
            f"'{tag}' is in {now} here, but the monitor learned it in {before}. "
            f"Export it in {before}, or fit again."
        )
