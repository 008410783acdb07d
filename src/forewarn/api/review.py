"""One pass over a recording that ends in its summary."""

from collections.abc import Callable

from forewarn.data.recording import Recording
from forewarn.data.spans import Span
from forewarn.monitor.learned import Learned
from forewarn.monitor.scored import Scored
from forewarn.monitor.scoring import Scorer, score_chunks
from forewarn.report.coverage import Coverage
from forewarn.report.summary import Summary


def review(learned: Learned, recording: Recording, *takers: Callable[[Scored], None]) -> Summary:
    """Score every row, handing each chunk to the `takers` as well."""
    coverage = Coverage(learned, recording, _healthy_spans(learned, recording))
    scorer, events = Scorer(learned), []
    for scored, updates in score_chunks(scorer, recording):
        events += [update.event for update in updates if update.change == "cleared"]
        for take in (coverage.add, *takers):
            take(scored)
    return Summary(learned, recording, coverage, [*events, *scorer.final_events])


def _healthy_spans(learned: Learned, recording: Recording) -> list[Span]:
    """Where the monitor's healthy rows lie in this recording."""
    healthy = learned.origin.healthy
    if learned.origin.timed and recording.timed:
        return healthy
    # Row numbers start afresh in every frame, so only a like extent speaks for the same data.
    return healthy if max(span.end for span in healthy) == recording.end else []
