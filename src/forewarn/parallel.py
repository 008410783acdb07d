"""One map over the local cores or a Dask cluster."""

import multiprocessing
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import TypeVar

from forewarn.errors import OptionError

_Job = TypeVar("_Job")
_Outcome = TypeVar("_Outcome")


def map_jobs(
    work: Callable[[_Job], _Outcome],
    jobs: Sequence[_Job],
    *,
    scheduler: str | None = None,
    workers: int | None = None,
) -> Iterator[_Outcome]:
    """Yield `work(job)` for each job, in order. Both must be picklable."""
    if scheduler:
        yield from _on_cluster(work, jobs, scheduler)
        return
    workers = min(workers or os.cpu_count() or 1, len(jobs))
    if workers <= 1:
        yield from map(work, jobs)
        return
    # A forked child would inherit locked thread pools from polars and JAX.
    with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn")) as pool:
        yield from pool.map(work, jobs)


def _on_cluster(
    work: Callable[[_Job], _Outcome], jobs: Sequence[_Job], scheduler: str
) -> Iterator[_Outcome]:
    try:
        from distributed import Client
    except ImportError as error:
        raise OptionError("--scheduler needs Dask: install forewarn's `fleet` extra.") from error
    with Client(scheduler) as client:  # type: ignore[no-untyped-call]
        for future in client.map(work, jobs, pure=False):
            yield future.result()
