"""Notifications. Each is committed with its cause, and kept until its channel has taken it."""

import logging
import threading
from collections.abc import Sequence
from dataclasses import dataclass

import apprise

from forewarn.errors import OptionError
from forewarn.live.readings import now
from forewarn.live.settings import Secret
from forewarn.live.store import Database, Store, StoreError

_POLL_SECONDS = 0.25
_LONGEST_WAIT_SECONDS = 120

log = logging.getLogger("forewarn.live")


@dataclass(frozen=True)
class Outbox:
    channels: Sequence[str]
    link: str
    """The console's address."""

    def add(self, db: Database, subject: str, kind: str, title: str, body: str) -> None:
        """Queue a message. Those on one `subject` arrive in order. `kind` is Apprise's type."""
        title = " ".join(title.split())
        db.executemany(
            "INSERT INTO outbox (at, channel, subject, kind, title, body) "
            "VALUES (?, ?, ?, ?, ?, ?)",
            [(now(), channel, subject, kind, title, body) for channel in self.channels],
        )


class Sender:
    """Delivers one channel's messages, so that a slow channel delays no other."""

    def __init__(self, url: Secret) -> None:
        self.name = url.name
        self.delivered = self.failures = 0
        self.failing = False
        self._apprise = apprise.Apprise(asset=apprise.AppriseAsset(app_id="forewarn"))
        if not self._apprise.add(url.value):
            raise OptionError(
                f"[[notifications]]: {url.name} holds no Apprise URL. One looks like "
                "mailtos://user:password@mail.example?to=shift@plant.example, or for a webhook "
                "jsons://host/path."
            )

    def waiting(self, store: Store) -> int:
        return int(store.rows("SELECT count(*) FROM outbox WHERE channel = ?", (self.name,))[0][0])

    def run(self, store: Store, stop: threading.Event) -> None:
        wait = _POLL_SECONDS
        while not stop.wait(wait):
            try:
                while not stop.is_set() and self._send_next(store):
                    wait = _POLL_SECONDS
            except StoreError:
                self.failing = True
            wait = min(2 * wait, _LONGEST_WAIT_SECONDS) if self.failing else _POLL_SECONDS

    def _send_next(self, store: Store) -> bool:
        # The least tried goes first, so a message that is always rejected blocks only its subject.
        due = store.rows(
            "SELECT * FROM outbox WHERE id IN (SELECT min(id) FROM outbox WHERE channel = ? "
            "GROUP BY subject) ORDER BY attempts, id LIMIT 1",
            (self.name,),
        )
        if not due:
            self.failing = False
            return False
        message = due[0]
        taken = bool(
            self._apprise.notify(
                title=message["title"],
                body=message["body"],
                notify_type=apprise.NotifyType(message["kind"]),
                body_format=apprise.NotifyFormat.TEXT,
            )
        )
        if not taken and not self.failing:
            log.warning("%s did not take a notification. It is kept and tried again.", self.name)
        self.failing = not taken
        self.delivered, self.failures = self.delivered + taken, self.failures + (not taken)
        change = "DELETE FROM outbox" if taken else "UPDATE outbox SET attempts = attempts + 1"
        with store.writing() as db:
            db.execute(f"{change} WHERE id = ?", (message["id"],))
        return taken
