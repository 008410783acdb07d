"""Writes a Parquet file from frames as they come, in bounded memory."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from queue import Full, Queue

import polars as pl
from polars.io.plugins import register_io_source


@contextmanager
def parquet_sink(path: Path, schema: pl.Schema) -> Iterator[Callable[[pl.DataFrame], None]]:
    """Yield a function that appends a frame.

    Polars pulls frames rather than being handed them, so it writes from a thread of its own. That
    also compresses one chunk while the next is scored.
    """
    waiting: Queue[pl.DataFrame | None] = Queue(32)

    def write() -> None:
        source = register_io_source(lambda *_: frames(), schema=schema)
        with path.open("wb") as file:
            source.sink_parquet(file, compression="snappy")

    def frames() -> Iterator[pl.DataFrame]:
        while (frame := waiting.get()) is not None:
            yield frame

    with ThreadPoolExecutor(1) as pool:
        writing = pool.submit(write)

        def append(frame: pl.DataFrame | None) -> None:
            while not writing.done():
                with suppress(Full):
                    return waiting.put(frame, timeout=0.1)
            return writing.result()

        try:
            yield append
        finally:
            append(None)
        writing.result()
