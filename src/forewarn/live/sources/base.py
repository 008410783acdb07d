"""What all sources share: their standing, and the way to the engine."""

import logging
import threading
from collections.abc import Sequence

from forewarn.errors import ForewarnError
from forewarn.live.engine import Engine, Receipt
from forewarn.live.readings import Delivery
from forewarn.live.store import StoreError

_FIRST_RETRY_SECONDS, _LONGEST_RETRY_SECONDS = 0.5, 10

log = logging.getLogger("forewarn.live")


class Source:
    """As it is, the source of readings that are posted over HTTP."""

    def __init__(self, name: str, engine: Engine, stop: threading.Event) -> None:
        self.name, self.engine, self.stop = name, engine, stop
        self.table = engine.settings.sources[name]
        self.assets = [asset for asset in engine.assets.values() if asset.source_name == name]
        self.connected = self.table.kind == "http"
        self.problem = ""
        """Why it is not connected, or what it cannot read."""
        self.accepted = self.refused = 0
        self.last_refusal = ""

    def run(self) -> None:
        """Read until the service stops, and begin again after any failure."""
        wait = _FIRST_RETRY_SECONDS
        while not self.stop.is_set():
            try:
                self.read()
            except Exception as error:
                wait = _FIRST_RETRY_SECONDS if self.connected else 2 * wait
                self.connected = False
                known = isinstance(error, ForewarnError)
                self.complain(str(error) if known else f"{type(error).__name__}: {error}")
                self.stop.wait(wait := min(wait, _LONGEST_RETRY_SECONDS))

    def read(self) -> None:
        self.stop.wait()

    def now_connected(self) -> None:
        if not self.connected:
            log.info("Source %s is connected.", self.name)
        self.connected = True

    def complain(self, problem: str) -> None:
        """Show a problem, and log it when it is new."""
        problem = self.engine.settings.redact(problem)
        if problem and problem != self.problem:
            log.warning("Source %s: %s", self.name, problem)
        self.problem = problem

    def deliver(self, deliveries: Sequence[Delivery], receipt: Receipt) -> Receipt:
        if deliveries:
            self.engine.submit(deliveries, receipt)
        self.accepted += receipt.accepted
        if receipt.refused:
            if not self.refused:
                log.warning("Source %s refused readings: %r", self.name, receipt.problems[0])
            self.refused += receipt.refused
            self.last_refusal = receipt.problems[0]
        return receipt

    def deliver_surely(self, deliveries: Sequence[Delivery], receipt: Receipt) -> bool:
        """Deliver, waiting out a full disk. False if the service stopped first."""
        while True:
            attempt = Receipt(refused=receipt.refused, problems=receipt.problems[:])
            try:
                self.deliver(deliveries, attempt)
                return True
            except StoreError:
                if self.stop.wait(1):
                    return False
