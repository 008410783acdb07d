"""An asset's stored rows as a figure, in the report's form."""

import numpy as np

from forewarn.arrays import Floats
from forewarn.data.spans import Span
from forewarn.detection.rule import Assessment
from forewarn.detection.states import OFF, STATES
from forewarn.live.assets import LiveAsset
from forewarn.live.history import OUTLINE_ROWS, Records, as_read_by, rows_of
from forewarn.live.store import Store
from forewarn.monitor.learned import Learned
from forewarn.monitor.scored import Scored
from forewarn.report.envelope import Envelope
from forewarn.report.figures import Band, Figure, Json
from forewarn.report.indicator_sampler import IndicatorSampler
from forewarn.report.wording import tag_label

_SLOTS = 1000
_MOST_VALUES = 600_000
"""Beyond this many readings in the period, the outline is drawn."""
_MOST_TARGETS = _MOST_INDICATORS = 3
_BANDS: tuple[Band, ...] = ("alarm", "unfamiliar", "off", "no_data")


def figure_of(store: Store, asset: LiveAsset, span: Span, first_tag: str | None) -> Json | None:
    """The leading watched tags, the score and the performance figures. None without rows."""
    history, most = asset.watch.history, _MOST_VALUES // len(asset.tags)
    with store.reading() as db:
        outline = history.count(db, *span) > most
    with store.reading() as db:
        records = history.read(db, *span, 4 * most, outline=outline)
    if not len(records):
        return None
    learned, scored = asset.watch.learned, _scored(asset, records)
    tags = [first_tag] if first_tag in learned.tags else []
    tags = list(dict.fromkeys([*tags, *learned.targets]))[:_MOST_TARGETS]
    sampler = IndicatorSampler(learned, len(records) // (2 * _SLOTS))
    lines = {
        "state": scored.state == np.array([STATES.index(band) for band in _BANDS])[:, None],
        "score": scored.score[None],
        **{f"tag {tag}": _lines_of(learned, scored, tag) for tag in tags},
        **dict(zip(("actual", "expected"), sampler.sample(scored), strict=True)),
    }
    starts = np.cumsum([0, *map(len, lines.values())]).tolist()
    at = dict(zip(lines, starts, strict=False))
    envelope = Envelope(asset.watch.feed.step * (OUTLINE_ROWS if outline else 1), _SLOTS)
    envelope.add(scored.time, *lines.values())
    figure = Figure(envelope.slots(), asset.zone)
    figure.shade_states({band: line for line, band in enumerate(_BANDS)})
    score = figure.line(at["score"], "Score", "score")
    figure.panel("Score: above 1 is over the limit", "", [score], level=1, log=True, height=140)
    for tag in tags:
        _draw(figure, learned, tag, at[f"tag {tag}"])
    watched = np.flatnonzero((np.abs(lines["actual"] - lines["expected"]) > 0).any(axis=1))
    shown = sorted(watched, key=lambda number: sampler.kinds[number].limit is None)
    for place, number in enumerate(shown[:_MOST_INDICATORS]):
        each, group = sampler.kinds[number], None if place else "Performance figures"
        pair = [
            figure.line(at[role] + number, role.capitalize(), role, spread=False)
            for role in ("actual", "expected")
        ]
        figure.panel(each.label, each.unit, pair, group=group, height=140)
    return figure.json() | {"outline": outline}


def _scored(asset: LiveAsset, records: Records) -> Scored:
    """What the store keeps of a scored chunk. Per target, not per statistic, in `assessment`."""
    learned = asset.watch.learned
    rows = as_read_by(learned, asset.tags, rows_of(records))
    expected, average, limit = (
        records[n].T.astype(float) for n in ("expected", "average", "limit")
    )
    state, score, nothing = records["state"], records["score"], np.empty(0, bool)
    return Scored(
        time=rows.time,
        state=state,
        score=score,
        leading=records["leading"],
        readings=rows.values,
        cleaned=np.where(state == OFF, np.nan, rows.values),
        new=nothing,
        actual=rows.values[learned.target_lines],
        expected=expected,
        assessment=Assessment(score[None], average, limit, np.empty(0)),
    )


def _lines_of(learned: Learned, scored: Scored, tag: str) -> Floats:
    actual = scored.readings[learned.tags.index(tag)]
    if tag not in learned.targets:
        return np.stack((actual,))
    at, assessment = learned.targets.index(tag), scored.assessment
    expected = scored.expected[at]
    return np.stack(
        (actual, expected, actual - expected, assessment.average[at], assessment.limit[at])
    )


def _draw(figure: Figure, learned: Learned, tag: str, line: int) -> None:
    unit, group = learned.origin.units.get(tag, ""), tag_label(learned, tag)
    actual = figure.line(line, "Actual", "actual")
    if tag not in learned.targets:
        figure.panel("Reading", unit, [actual], group=group, height=170)
        return
    expected = figure.line(line + 1, "Expected", "expected", spread=False)
    figure.panel("Actual and expected", unit, [actual, expected], group=group, height=170)
    lines = [figure.line(line + 2, "Each row", "residual")]
    if tag in learned.residual_statistics:
        lines.append(figure.line(line + 3, "Average", "average"))
        lines.append(figure.line(line + 4, "Limit", "limit", spread=False, mirror=True))
    figure.panel("Residual: actual minus expected", unit, lines, height=150)
