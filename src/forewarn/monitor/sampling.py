"""Chunk sizes, and a bounded sample of rows from any number of chunks."""

from collections.abc import Iterable

import numpy as np

from forewarn.data.rows import Rows

_CHUNK_VALUES = 200_000
"""Small enough for a stage's arrays to stay in the processor's cache."""
_SAMPLE_VALUES = 1_000_000
_FEW_RUNS = 16
RUN = 512
"""The sample keeps neighbouring rows together, so that it shows noise and flat runs."""


def chunk_rows(tags: int) -> int:
    return max(_CHUNK_VALUES // tags, 2048)


def sample_rows(chunks: Iterable[Rows], tags: int) -> tuple[Rows, int]:
    """Evenly spread runs of rows, or all if they are few; and the number of rows seen."""
    most = max(min(_SAMPLE_VALUES // tags, 65_000) // RUN, 16)
    runs: dict[int, list[Rows]] = {}
    stride, seen = 1, 0
    for rows in chunks:
        for run in range(seen // RUN, (seen + len(rows) - 1) // RUN + 1):
            if run % stride == 0:
                part = slice(max(run * RUN - seen, 0), (run + 1) * RUN - seen)
                piece = Rows(rows.time[part].copy(), rows.values[:, part].copy())
                runs.setdefault(run, []).append(piece)
            if len(runs) > most:
                stride *= 2
                runs = {kept: pieces for kept, pieces in runs.items() if kept % stride == 0}
        seen += len(rows)
    pieces = [Rows(np.empty(0, np.int64), np.empty((tags, 0)))]
    pieces += [piece for run_pieces in runs.values() for piece in run_pieces]
    time = np.concatenate([piece.time for piece in pieces])
    return Rows(time, np.concatenate([piece.values for piece in pieces], axis=1)), seen


def few_runs(sample: Rows) -> Rows:
    """Evenly spread runs of a sample: enough for a slope or a correlation."""
    return sample.where(np.arange(len(sample)) // RUN % -(-len(sample) // (_FEW_RUNS * RUN)) == 0)
