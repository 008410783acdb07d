"""One map over the local cores or a Dask cluster."""

import logging
import multiprocessing
import os
import pickle
import signal
import threading
import time
import traceback
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from multiprocessing.connection import wait
from typing import Any, TypeAlias, TypeVar

from forewarn.errors import ForewarnError, OptionError

CONNECT_SECONDS = 5
WORKERLESS_SECONDS = 60
"""How long a cluster may be without workers: it may be starting or replacing them."""

_THREAD_SETTINGS = (
    *("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"),
    *("NUMBA_NUM_THREADS", "POLARS_MAX_THREADS", "PJRT_NPROC"),
)

_Job = TypeVar("_Job")
_Outcome = TypeVar("_Outcome")
_Calls: TypeAlias = Mapping[int, Callable[[], Any]]
_Pool: TypeAlias = Callable[[_Calls], Iterator[tuple[int, Any]]]


class WorkerDied(ForewarnError):
    """A job ended the process that ran it, also when it ran alone."""

    def __init__(self) -> None:
        super().__init__(
            "The worker process died each time it was given this job, most likely for lack of "
            "memory. Use fewer rows or tags, or a machine with more memory."
        )


class ClusterError(ForewarnError):
    """The Dask cluster cannot be reached, or has no workers."""


def map_jobs(
    work: Callable[[_Job], _Outcome],
    jobs: Sequence[_Job],
    *,
    scheduler: str | None = None,
    workers: int | None = None,
) -> Iterator[_Outcome]:
    """Yield `work(job)` for each job, in order. Both must be picklable."""
    if not scheduler and min(workers or cores(), len(jobs)) <= 1:
        yield from map(work, jobs)
        return
    early: dict[int, _Outcome] = {}
    due = 0
    for index, outcome in as_finished(work, jobs, scheduler=scheduler, workers=workers):
        if isinstance(outcome, WorkerDied):
            raise outcome
        early[index] = outcome
        while due in early:
            yield early.pop(due)
            due += 1


def as_finished(
    work: Callable[[_Job], _Outcome],
    jobs: Sequence[_Job],
    *,
    scheduler: str | None = None,
    workers: int | None = None,
) -> Iterator[tuple[int, _Outcome | WorkerDied]]:
    """Yield each job's index and outcome as it ends. No job runs in this process.

    A job whose worker died runs again at the end, alone, since another job may have been the cause.
    """
    calls = {index: partial(work, job) for index, job in enumerate(jobs)}
    with _cluster(scheduler) if scheduler else _local(workers) as pool:
        lost = []
        for index, outcome in pool(calls):
            if isinstance(outcome, WorkerDied):
                lost.append(index)
            else:
                yield index, outcome
        for index in lost:
            yield from pool({index: calls[index]})


def cores() -> int:
    """The cores that this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@contextmanager
def _local(workers: int | None) -> Iterator[_Pool]:
    # Windows waits on at most 63 pipes at once.
    yield partial(_in_processes, min(workers or cores(), 60))


def _in_processes(workers: int, calls: _Calls) -> Iterator[tuple[int, Any]]:
    """A pipe per process tells which job a death belongs to, as the standard pools cannot."""
    # A forked child would inherit locked thread pools from polars and JAX.
    context = multiprocessing.get_context("spawn")
    threads = max(cores() // max(min(workers, len(calls)), 1), 1)
    waiting, processes = deque(calls), []
    pipe: Any
    idle: list[Any] = []
    busy: dict[Any, int] = {}
    try:
        while waiting or busy:
            while waiting and len(busy) < workers:
                if not idle:
                    ours, theirs = context.Pipe()
                    process = context.Process(target=_serve, args=(theirs, threads), daemon=True)
                    process.start()
                    processes.append(process)
                    theirs.close()
                    idle.append(ours)
                pipe = idle.pop()
                busy[pipe] = waiting.popleft()
                with suppress(ConnectionError):  # the death shows on receiving
                    pipe.send(calls[busy[pipe]])
            pipe = wait(list(busy))[0]
            index = busy.pop(pipe)
            try:
                outcome, error = pipe.recv()
            except (EOFError, OSError):
                outcome, error = WorkerDied(), None
            else:
                idle.append(pipe)
            if error:
                raise error
            yield index, outcome
    finally:
        for process in processes:
            process.kill()
            process.join()


def _serve(pipe: Any, threads: int) -> None:
    from threadpoolctl import threadpool_limits

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to handle
    threading.Thread(target=_end_with_parent, daemon=True).start()
    for name in _THREAD_SETTINGS:
        os.environ.setdefault(name, str(threads))
    threadpool_limits(threads)  # for libraries that the main script has loaded already
    with suppress(EOFError, ConnectionError):
        while call := pipe.recv():
            answer: tuple[Any, Exception | None]
            try:
                answer = call(), None
            except Exception as error:
                error.add_note(traceback.format_exc())
                answer = None, error
            pipe.send(answer)


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


@contextmanager
def _cluster(scheduler: str) -> Iterator[_Pool]:
    try:
        from distributed import Client
        from distributed.comm.addressing import get_address_host_port
    except ImportError:
        raise OptionError('--scheduler needs Dask: pip install "forewarn[fleet]".') from None
    connect: Any = Client
    # The client logs a traceback for each failure that is put into words here.
    log = logging.getLogger("distributed.client")
    level = log.level
    log.setLevel(logging.CRITICAL)
    try:
        try:
            # A client that fails on the address itself, such as a dashboard's, hangs on closing.
            get_address_host_port(scheduler)
            client = connect(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            raise ClusterError(
                f"No Dask scheduler answers at {scheduler}. Give the address that `dask scheduler` "
                "prints, such as tcp://host:8786, or leave --scheduler out to use the local cores."
            ) from error
        with client:
            yield partial(_on_cluster, client, scheduler)
    finally:
        log.setLevel(level)


def _on_cluster(client: Any, scheduler: str, calls: _Calls) -> Iterator[tuple[int, Any]]:
    from concurrent.futures import CancelledError
    from queue import Empty, SimpleQueue

    from distributed import KilledWorker

    ended: SimpleQueue[Any] = SimpleQueue()
    # Packed, so that Dask neither searches a job for tasks nor loads it on the scheduler.
    packed = [pickle.dumps(call) for call in calls.values()]
    pending = dict(zip(client.map(_call_packed, packed, pure=False), calls, strict=True))
    for future in pending:
        future.add_done_callback(ended.put)
    staffed = time.monotonic()
    while pending:
        try:
            future = ended.get(timeout=1)
        except Empty:
            if _has_workers(client, scheduler):
                staffed = time.monotonic()
            elif time.monotonic() - staffed > WORKERLESS_SECONDS:
                raise ClusterError(
                    f"The Dask scheduler at {scheduler} has no workers. "
                    f"Start some with `dask worker {scheduler}`."
                ) from None
            continue
        staffed = time.monotonic()
        try:
            # A finished result is lost with its worker, and then has to be waited for again.
            outcome = future.result(timeout=CONNECT_SECONDS)
        except KilledWorker:
            outcome = WorkerDied()
        except CancelledError:
            raise _lost(scheduler) from None
        except TimeoutError:
            if future.status == "error":
                raise
            future.add_done_callback(ended.put)
            continue
        yield pending.pop(future), outcome


def _has_workers(client: Any, scheduler: str) -> bool:
    if client.status != "running":
        raise _lost(scheduler)
    try:
        return bool(client.nthreads())
    except OSError:
        raise _lost(scheduler) from None


def _lost(scheduler: str) -> ClusterError:
    return ClusterError(f"The Dask scheduler at {scheduler} went away. Start it, and run again.")


def _call_packed(packed: bytes) -> Any:
    return pickle.loads(packed)()
