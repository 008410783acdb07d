"""Lets long work say how far it is, without knowing who listens."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Listener = Callable[[str, float], None]

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


def advance(task: str, share: float) -> None:
    """Say that `share` (0 to 1) of the named task is done."""
    if listener := _listener.get():
        listener(task, share)


@contextmanager
def listening(listener: Listener | None) -> Iterator[None]:
    """Send the progress of work inside the block to `listener`; None silences it."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)
