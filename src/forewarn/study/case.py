"""The data on which methods are studied, in a form that can be sent to another process."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, timedelta
from typing import Any

import numpy as np

from forewarn.api.monitor import fit
from forewarn.data.clock import EPOCH
from forewarn.data.recording import Recording
from forewarn.data.rows import Rows
from forewarn.data.spans import EARLIEST, LATEST, Span, within
from forewarn.detection.events import Update
from forewarn.monitor.learned import Learned
from forewarn.monitor.sampling import chunk_rows
from forewarn.monitor.scored import Scored
from forewarn.monitor.scoring import Scorer
from forewarn.study.split import Split

ALWAYS = (Span(EARLIEST, LATEST),)


@dataclass(frozen=True)
class Bias:
    """A constant added to one tag's readings, in its unit."""

    tag: str
    size: float
    spans: Sequence[Span] = ALWAYS


@dataclass(frozen=True)
class Source:
    """A recording, or the way to make one, with any faults that are added as it is read."""

    given: Recording | Callable[[], Recording]
    biases: Sequence[Bias] = ()

    @property
    def recording(self) -> Recording:
        return self.given if isinstance(self.given, Recording) else self.given()

    def scored(self, learned: Learned, spans: Sequence[Span] = ALWAYS) -> Iterator[Scored]:
        """The rows within `spans`, as a stream that starts with them judges them."""
        return (scored for scored, _ in self.steps(learned, spans))

    def steps(
        self, learned: Learned, spans: Sequence[Span] = ALWAYS
    ) -> Iterator[tuple[Scored, list[Update]]]:
        """Each chunk of `scored`, with the changes to events in it."""
        scorer, tags = Scorer(learned), learned.cleaner.reads
        for chunk in self.recording.chunks(tags, chunk_rows(len(tags))):
            rows = chunk.where(within(chunk.time, spans))
            for bias in self.biases:
                where = np.outer(np.array(tags) == bias.tag, within(rows.time, bias.spans))
                rows = Rows(rows.time, rows.values + bias.size * where, rows.held)
            if len(rows):
                yield scorer.step(rows)


@dataclass(frozen=True)
class Ladder:
    """One kind of fault at rising sizes. A size is found when it is in each of its sources."""

    name: str
    rungs: Mapping[float, Sequence[Source]]
    spans: Sequence[Span]
    monotone: bool = False
    """Whether a method that finds one size finds every larger one, so that bisection will do."""


@dataclass(frozen=True)
class Case:
    source: Source
    split: Split
    options: Mapping[str, Any]
    """Keywords of `forewarn.fit` that all methods share."""
    ladders: Sequence[Ladder] = ()

    def learn(self, options: Mapping[str, Any]) -> Learned:
        recording = self.source.recording
        epoch = EPOCH.replace(tzinfo=UTC) if recording.zone else EPOCH
        healthy = [
            (epoch + timedelta(microseconds=start), epoch + timedelta(microseconds=end))
            for start, end in self.split.train
        ]
        return fit(recording, healthy=healthy, **{**self.options, **options}).learned
