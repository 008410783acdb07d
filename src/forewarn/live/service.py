"""Puts the store, the engine, the sources and the notifications together, and runs them."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from importlib import import_module

import numpy as np

from forewarn import progress
from forewarn.arrays import SECOND
from forewarn.data.rows import Rows
from forewarn.errors import ForewarnError, OptionError
from forewarn.fleet.entry import Entry
from forewarn.fleet.plant_file import Plant
from forewarn.live.engine import Engine, Receipt
from forewarn.live.migration import migrate
from forewarn.live.outbox import Outbox, Sender
from forewarn.live.payloads import Router
from forewarn.live.plant_monitor import plant_monitor
from forewarn.live.readings import now
from forewarn.live.settings import HTTP, Settings
from forewarn.live.sources.base import Source
from forewarn.live.store import Store, StoreError
from forewarn.monitor.scoring import Scorer

_TICK_SECONDS = 0.2
_PRUNE_EVERY = 30 * SECOND
_SOURCES = {"folder": "Folder", "mqtt": "Mqtt", "opcua": "OpcUa"}

log = logging.getLogger("forewarn.live")


class Service:
    """Made ready on construction; `running` adds the threads that work by themselves."""

    def __init__(self, plant: Plant, settings: Settings, store: Store, link: str) -> None:
        self.name, self.settings, self.store = plant.name, settings, store
        self.senders = list({c.url_env.name: Sender(c.url_env) for c in settings.channels}.values())
        outbox = Outbox([sender.name for sender in self.senders], link)
        self.engine = Engine(store, settings, outbox)
        self.stop = threading.Event()
        self.trouble = ""
        """Why the last round of housekeeping failed."""
        self.ticked = time.monotonic()
        migrate(store)
        for done, entry in enumerate(plant.entries, 1):
            self._add(entry)
            progress.advance("Preparing the monitors", done / len(plant.entries))
        if not self.engine.assets:
            first = next(iter(self.engine.unwatched.values()))
            raise OptionError(f"No asset can be watched. {first.name}: {first.problem}")
        self._warm_up()
        self.engine.begin()
        self.sources = [each for each in map(self._source, settings.sources) if each.assets]
        self._posted = [source for source in self.sources if source.table.kind == HTTP]
        self._router = Router(asset for source in self._posted for asset in source.assets)

    def post(self, payload: bytes) -> Receipt:
        """Take readings that came over HTTP."""
        if not self._posted:
            raise OptionError('No asset takes posted readings. Give one source = "http".')
        receipt = Receipt()
        return self._posted[0].deliver(self._router.route(payload, now(), receipt, {}), receipt)

    @contextmanager
    def running(self) -> Iterator[None]:
        jobs: list[Callable[[], None]] = [self._keep_house]
        jobs += [source.run for source in self.sources]
        jobs += [partial(sender.run, self.store, self.stop) for sender in self.senders]
        threads = [threading.Thread(target=job, daemon=True) for job in jobs]
        for thread in threads:
            thread.start()
        try:
            yield
        finally:
            self.stop.set()
            for thread in threads:
                thread.join(timeout=3)
            self.engine.close()

    def _add(self, entry: Entry) -> None:
        try:
            monitor = plant_monitor(self.store, entry)
            self.engine.add(entry, monitor.learned, entry.reading_for(monitor))
        except StoreError:
            raise
        except Exception as error:
            known = isinstance(error, ForewarnError)
            log.error("%s is not watched: %s", entry.name, error, exc_info=not known)
            self.engine.leave_out(entry, str(error))

    def _warm_up(self) -> None:
        """Have the scoring loops compiled now, so that the first readings need not wait."""
        monitors = (asset.watch.learned for asset in self.engine.assets.values())
        for learned in {each.origin.method: each for each in monitors}.values():
            shape = len(learned.cleaner.reads), 1
            row = Rows(np.zeros(1, np.int64), np.full(shape, np.nan), np.zeros(shape, bool))
            Scorer(learned).step(row)

    def _source(self, name: str) -> Source:
        kind, shape = self.settings.sources[name].kind, Source
        if kind in _SOURCES:
            shape = getattr(import_module(f"forewarn.live.sources.{kind}"), _SOURCES[kind])
        return shape(name, self.engine, self.stop)

    def _keep_house(self) -> None:
        pruned = 0
        while not self.stop.wait(_TICK_SECONDS):
            try:
                if abs(now() - pruned) > _PRUNE_EVERY:
                    self.store.prune(self.settings.storage, pruned := now())
                self.engine.tick()
                self.trouble, self.ticked = "", time.monotonic()
            except Exception as error:
                if not self.trouble:
                    log.exception("Housekeeping failed, and is tried again.")
                self.trouble = f"Housekeeping fails: {error}"
