"""Keeps two cores busy on one job, and no more threads spinning than that."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from contextvars import copy_context
from functools import cache
from typing import Any, TypeVar, cast

_Item = TypeVar("_Item")


def ahead(items: Iterable[_Item]) -> Iterator[_Item]:
    """The same items, each made on another thread while the one before is being used."""
    source, context = iter(items), copy_context()

    def fetch() -> _Item | None:
        return context.run(lambda: next(source, None))

    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(fetch)
        while (item := coming.result()) is not None:
            coming = pool.submit(fetch)
            yield item


def one_blas_thread() -> AbstractContextManager[object]:
    """Our products are small and many: more threads only spin, badly so on a busy machine."""
    return cast(AbstractContextManager[object], _libraries().limit(limits=1, user_api="blas"))


@cache
def _libraries() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
