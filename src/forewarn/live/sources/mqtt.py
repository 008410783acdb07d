"""JSON messages from an MQTT broker. A message is acknowledged only once it is committed."""

import hashlib
import re
import socket
import ssl
from collections.abc import Sequence
from typing import Any

from paho.mqtt import client as paho
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from forewarn.errors import DataError, ForewarnError
from forewarn.live import settings
from forewarn.live.engine import Receipt
from forewarn.live.payloads import Router
from forewarn.live.readings import Delivery, now
from forewarn.live.sources.base import Source

_KEEP_ALIVE_SECONDS = 30
_MESSAGES_AT_ONCE = 500
_PLACES = {"{asset}": "(?P<asset>[^/]*)", "{tag}": "(?P<tag>[^/]*)", "+": "[^/]*", "#": ".*"}


class Mqtt(Source):
    table: settings.Mqtt

    def read(self) -> None:
        table = self.table
        self._router = Router(self.assets)
        self._patterns = [_pattern(topic) for topic in table.topics]
        self._arrived: list[paho.MQTTMessage] = []
        client, secure = self._client(), table.tls or table.authority or table.certificate
        if secure:
            context = ssl.create_default_context(cafile=table.authority)
            if table.certificate:
                context.load_cert_chain(table.certificate, table.private_key, password="")
            client.tls_set_context(context)
        port = table.port or (8883 if secure else 1883)
        try:
            client.connect(table.host, port, _KEEP_ALIVE_SECONDS)
        except OSError as error:
            raise DataError(f"Cannot connect to {table.host}:{port}: {error}") from None
        try:
            while not self.stop.is_set():
                self._receive(client)
        finally:
            client.disconnect()
            if connection := client.socket():
                connection.close()

    def _client(self) -> paho.Client:
        table = self.table
        # The broker keeps messages for this id while we are away, so it must outlast a restart.
        place = f"{socket.gethostname()}|{self.engine.store.folder.resolve()}|{self.name}"
        client = paho.Client(
            CallbackAPIVersion.VERSION2,
            table.client_id or f"forewarn{hashlib.sha256(place.encode()).hexdigest()[:14]}",
            clean_session=False,
            manual_ack=True,
        )
        if table.user:
            client.username_pw_set(
                table.user, table.password_env.value if table.password_env else None
            )
        client.on_connect, client.on_subscribe = self._on_connect, self._on_subscribe
        client.on_message = lambda _client, _data, message: self._arrived.append(message)
        return client

    def _on_connect(
        self, client: paho.Client, _data: Any, _flags: Any, reason: ReasonCode, _more: Any
    ) -> None:
        if reason.is_failure:
            raise DataError(f"The broker refused the connection: {reason}. Check the user.")
        client.subscribe([(re.sub("{asset}|{tag}", "+", each), 1) for each in self.table.topics])

    def _on_subscribe(
        self, _client: Any, _data: Any, _id: int, reasons: Sequence[ReasonCode], _more: Any
    ) -> None:
        answers = zip(self.table.topics, reasons, strict=False)
        denied = [topic for topic, reason in answers if reason.is_failure]
        self.now_connected()
        self.complain(f"The broker denies the topic {denied[0]}." if denied else "")

    def _receive(self, client: paho.Client) -> None:
        """Take what has arrived in one commit. The broker holds the rest, so nothing piles up."""
        # The network loop runs here, so an acknowledgement never reaches a later connection.
        count, timeout, alive = -1, 0.2, True
        while alive and count < len(self._arrived) < _MESSAGES_AT_ONCE:
            count = len(self._arrived)
            alive, timeout = client.loop(timeout) == paho.MQTT_ERR_SUCCESS, 0
        messages, self._arrived = self._arrived, []
        receipt = Receipt()
        deliveries = [each for message in messages for each in self._route(message, receipt)]
        if messages and self.deliver_surely(deliveries, receipt):
            for message in messages:
                client.ack(message.mid, message.qos)
        if not alive:
            raise DataError("The connection to the broker was lost.")

    def _route(self, message: paho.MQTTMessage, receipt: Receipt) -> list[Delivery]:
        match = next(filter(None, (each.fullmatch(message.topic) for each in self._patterns)), None)
        at = None if message.retain else now()
        given = match.groupdict() if match else {}
        try:
            return self._router.route(bytes(message.payload), at, receipt, given)
        except ForewarnError as error:
            receipt.refuse(1, f"{message.topic[:200]}: {error}")
            return []


def _pattern(topic: str) -> re.Pattern[str]:
    return re.compile("/".join(_PLACES.get(level, re.escape(level)) for level in topic.split("/")))
