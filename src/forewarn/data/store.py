"""Holds columns of numbers: in memory while they are few, in a temporary file beyond that."""

import tempfile
import threading
import weakref
from bisect import bisect_right
from collections.abc import Sequence
from typing import IO, Any

import numpy as np
import polars as pl

from forewarn.arrays import Floats
from forewarn.errors import DataError

MEMORY_BUDGET = 400 * 2**20
"""Bytes of readings that all stores together keep in memory."""

BLOCK_CELLS = 2**22


def block_rows(width: int) -> int:
    """How many rows of this width to work on at a time."""
    return max(BLOCK_CELLS // max(width, 1), 1)


_stores: "weakref.WeakSet[Store]" = weakref.WeakSet()
_registry_lock = threading.Lock()


def _has_room(size: int) -> bool:
    with _registry_lock:
        return size + sum(store.in_memory for store in _stores) <= MEMORY_BUDGET


class Store:
    """Numbered float columns that grow by blocks of rows. A missing reading is null or NaN."""

    _SMALL = 2**20  # Below this many bytes a store is not worth a file, nor a place in the budget.

    def __init__(self, width: int) -> None:
        self.width = width
        self.in_memory = 0
        self._starts = [0]
        self._blocks: list[list[pl.Series] | int] = []  # Columns, or their place in the file.
        self._file: IO[bytes] | None = None
        self._lock = threading.Lock()

    @classmethod
    def sharing(cls, columns: Sequence[pl.Series], rows: int) -> "Store":
        """A store over columns that the caller holds in memory anyway."""
        store = cls(len(columns))
        store._blocks.append(list(columns))
        store._starts.append(rows)
        return store

    def __len__(self) -> int:
        return self._starts[-1]

    def __reduce__(self) -> tuple[Any, ...]:
        return Store.sharing, (self.columns(), len(self))

    def append(self, columns: Sequence[pl.Series] | Floats) -> None:
        """Add a block, given as one series or array per column."""
        block = [pl.Series(c) if isinstance(c, np.ndarray) else c for c in columns]
        rows = len(block[0]) if block else 0
        size = 8 * rows * self.width
        if self.in_memory + size < self._SMALL:
            self._blocks.append(block)
            self.in_memory += size
        elif _has_room(size):
            with _registry_lock:
                _stores.add(self)
            self._blocks.append(block)
            self.in_memory += size
        else:
            self._blocks.append(self._spool(block))
        self._starts.append(len(self) + rows)

    def read(self, columns: Sequence[int | None], start: int, stop: int) -> Floats:
        """Rows `start` to `stop` as a new (columns, rows) array. Column None is all NaN."""
        stop = min(stop, len(self))
        values = np.empty((len(columns), stop - start))
        index = bisect_right(self._starts, start) - 1
        while index < len(self._blocks) and self._starts[index] < stop:
            block, first, end = self._blocks[index], self._starts[index], self._starts[index + 1]
            low, high = max(start, first), min(stop, end)
            for into, column in zip(values[:, low - start : high - start], columns, strict=True):
                if column is None:
                    into[:] = np.nan
                elif isinstance(block, int):
                    self._unspool(block + 8 * (column * (end - first) + low - first), into)
                else:
                    into[:] = block[column].slice(low - first, high - low).to_numpy()
            index += 1
        return values

    def columns(self) -> list[pl.Series]:
        """Every column whole, without a copy where all are in memory."""
        held = [block for block in self._blocks if not isinstance(block, int)]
        if held and self._file is None:
            return [pl.concat(pieces, rechunk=False) for pieces in zip(*held, strict=True)]
        return [pl.Series(self.read([column], 0, len(self))[0]) for column in range(self.width)]

    def _spool(self, block: list[pl.Series]) -> int:
        try:
            if self._file is None:
                # The system removes it once closed, even if the process is killed.
                self._file = tempfile.TemporaryFile(prefix="forewarn-")  # noqa: SIM115
                weakref.finalize(self, self._file.close)
            place = self._file.seek(0, 2)
            for column in block:
                self._file.write(column.to_numpy().data)
            self._file.flush()
        except OSError as error:
            raise DataError(
                f"The data is too large for memory, and {tempfile.gettempdir()} cannot take it: "
                f"{error.strerror}. Free some space there, or point TMPDIR at a larger disk."
            ) from error
        return place

    def _unspool(self, place: int, into: Floats) -> None:
        file: Any = self._file
        with self._lock:
            file.seek(place)
            file.readinto(into.data)
