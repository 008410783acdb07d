"""Fitting, saving and loading a monitor."""

import os
from collections.abc import Iterable, Mapping
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

from forewarn.api.matching import matched
from forewarn.api.result import Result
from forewarn.api.stream import Stream
from forewarn.data.options import ReadOptions
from forewarn.data.reading import as_recording
from forewarn.data.recording import Recording
from forewarn.data.spans import Spans
from forewarn.errors import OptionError
from forewarn.files import replacing
from forewarn.monitor.fitting import learn
from forewarn.monitor.learned import Learned
from forewarn.monitor.model_file import from_bytes
from forewarn.monitor.renewing import extended, rebaselined
from forewarn.monitor.request import FALSE_EVENTS_PER_MONTH, Request, choose_method, names
from forewarn.monitor.scoring import Scorer
from forewarn.monitor.storage import pack, read_packed
from forewarn.report.monitor_words import monitor_notes

if TYPE_CHECKING:
    from forewarn.equipment.asset import Asset


class Monitor:
    """What `fit` learned for one asset."""

    def __init__(self, learned: Learned) -> None:
        self.learned = learned

    @property
    def targets(self) -> tuple[str, ...]:
        """The watched tags."""
        return self.learned.targets

    @property
    def tags(self) -> tuple[str, ...]:
        """Every tag in use, the watched ones among them."""
        return self.learned.tags

    @property
    def set_aside(self) -> dict[str, str]:
        """The reason for each tag that is not used."""
        return dict(self.learned.origin.set_aside)

    @property
    def notes(self) -> list[str]:
        """What the user should know about the healthy data, and what cannot be watched."""
        return monitor_notes(self.learned)

    @property
    def detectable(self) -> dict[str, tuple[float, timedelta]]:
        """Per target: the smallest lasting shift that is found, in its unit, and how soon."""
        reaches = self.learned.reach.items()
        return {tag: (each.shift, timedelta(microseconds=each.delay)) for tag, each in reaches}

    @property
    def absorbed(self) -> dict[str, float]:
        """After `extend` or `rebaseline`: how far each target's expected value has moved."""
        return dict(self.learned.origin.absorbed)

    def read(self, data: object, **reading: Any) -> Recording:
        """`data` as a recording, read with the options of `fit` unless others are given."""
        recording = as_recording(data, self._options(reading), step=self.learned.origin.interval)
        return matched(recording, self.learned)

    def _options(self, reading: Mapping[str, Any]) -> ReadOptions:
        remembered = ReadOptions(**self.learned.origin.read_options)
        return ReadOptions.from_mapping(reading).over(remembered)

    def score(self, data: object, **reading: Any) -> Result:
        """Judge every row of a path, a recording, or a pandas or polars frame."""
        return Result(self.learned, self.read(data, **reading))

    def stream(self, resume: str | os.PathLike[str] | None = None, **reading: Any) -> Stream:
        """A stream with no history, or one that carries on from a saved stream.

        Its rows are read with the options of `fit` unless others are given.
        """
        options = self._options(reading)
        if resume is None:
            return Stream(Scorer(self.learned), options)
        return Stream.resume(self.learned, options, Path(resume))

    def extend(
        self, data: object, *, healthy: Spans = None, exclude: Spans = None, **reading: Any
    ) -> "Monitor":
        """A new monitor that also takes these rows as healthy, such as a new load range.

        Rows that would cost it the sensitivity that it has are refused with a `DataError`.
        """
        return Monitor(extended(self.learned, self.read(data, **reading), healthy, exclude))

    def rebaseline(
        self, data: object, *, healthy: Spans = None, exclude: Spans = None, **reading: Any
    ) -> "Monitor":
        """A new monitor that takes only these rows as healthy, as after maintenance."""
        return Monitor(rebaselined(self.learned, self.read(data, **reading), healthy, exclude))

    def save(self, path: str | os.PathLike[str]) -> None:
        with replacing(path) as scratch:
            scratch.write_bytes(pack(self.learned.saved()))

    def __repr__(self) -> str:
        origin = self.learned.origin
        watched = f"{len(self.targets)} of {len(self.tags)} tags watched"
        return f"<Monitor {origin.name!r}: {origin.method}, {watched}, {origin.rows:,} rows>"


def load(path: str | os.PathLike[str]) -> Monitor:
    """Open a monitor that `Monitor.save` or `forewarn fit` wrote.

    One of format 1 is fitted again from the rows that it holds. Save it to do that only once.
    """
    return Monitor(from_bytes(read_packed(Path(path)), str(path)))


def fit(
    data: object,
    target: str | Iterable[str] | None = None,
    *,
    healthy: Spans = None,
    exclude: Spans = None,
    tags: str | Iterable[str] | None = None,
    method: str = "auto",
    asset: "Asset | Mapping[str, Any] | str | os.PathLike[str] | None" = None,
    seed: int = 0,
    false_events_per_month: float = FALSE_EVENTS_PER_MONTH,
    filter: str | None = None,
    selection: str | None = None,
    keep: int | None = None,
    model: str | None = None,
    rule: str | None = None,
    settings: Mapping[str, Any] | None = None,
    **reading: Any,
) -> Monitor:
    """Learn how the tags relate in the healthy rows of a path, a recording or a frame.

    With no `target`, the asset's targets are watched, or else every tag. `filter`, `selection`,
    `keep`, `model`, `rule` and `settings` change single stages of the method. Further keywords are
    options of `forewarn.read`.
    """
    if "targets" in reading:  # The plant file's word.
        raise OptionError("Name the tags to watch with target=, which takes one or several.")
    stages = {"filter": filter, "selection": selection, "keep": keep, "model": model, "rule": rule}
    request = Request(
        method,
        choose_method(method, settings, **stages),
        names(target),
        names(tags),
        healthy,
        exclude,
        as_asset(asset),
        seed,
        false_events_per_month,
    )
    options = ReadOptions.from_mapping(reading).over(request.asset.read if request.asset else None)
    return Monitor(learn(as_recording(data, options), request, options))


def as_asset(given: Any) -> "Asset | None":
    if given is None:
        return None
    from forewarn.equipment.asset import Asset, load_asset

    return given if isinstance(given, Asset) else load_asset(given)
