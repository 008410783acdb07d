"""Subscriptions to an OPC UA server. Nothing here writes a value or calls a method."""

import asyncio
import math
from collections import defaultdict
from datetime import UTC, datetime, timedelta

import numpy as np
from asyncua import ua
from asyncua.client.client import Client
from asyncua.common.node import Node
from asyncua.common.subscription import DataChangeNotif, Subscription
from asyncua.crypto import security_policies, uacrypto
from asyncua.ua.uaerrors import UaError
from cryptography import x509

from forewarn.errors import DataError, OptionError
from forewarn.live import settings
from forewarn.live.engine import Receipt
from forewarn.live.readings import READING, now
from forewarn.live.sources.base import Source

_PUBLISH_MS = 250
_QUEUE = 1000
"""Per node. With the default of one, a server keeps only the last change of each period."""
_NODES_AT_ONCE = 500
_TIMEOUT_SECONDS = 10
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class OpcUa(Source):
    table: settings.OpcUa

    def read(self) -> None:
        self._readers = self._nodes()
        self._arrived: dict[str, list[tuple[int, int, float]]] = defaultdict(list)
        self._lost = False
        try:
            asyncio.run(self._session())
        except (OSError, UaError) as error:
            reason = str(error) or "it does not answer"
            raise DataError(f"Cannot read from {self.table.url}: {reason}") from None

    def _nodes(self) -> dict[ua.NodeId, list[tuple[str, int]]]:
        """Per node: each asset that reads it, with the tag's position there."""
        readers = defaultdict(list)
        for asset in self.assets:
            for place, tag in enumerate(asset.tags):
                text = self.table.nodes.get(tag, self.table.node)
                text = text.replace("{asset}", asset.id).replace("{tag}", tag)
                try:
                    readers[ua.NodeId.from_string(text)].append((asset.id, place))
                except UaError:
                    raise OptionError(f"'{text}' is no node id. Write it as ns=2;s=Name.") from None
        return dict(readers)

    async def _session(self) -> None:
        # Each session is made anew: one path then serves the first connection and every later one.
        client = Client(self.table.url, _TIMEOUT_SECONDS, watchdog_intervall=_TIMEOUT_SECONDS / 2)
        client.name = client.description = "forewarn"
        client.session_timeout = 60_000  # A killed service must not use up the server's sessions.
        await _secure(client, self.table)
        async with client:
            subscription = await client.create_subscription(_PUBLISH_MS, self)
            await self._subscribe(subscription, [client.get_node(node) for node in self._readers])
            self.now_connected()
            while not self.stop.is_set():
                await asyncio.sleep(_PUBLISH_MS / 2000)
                arrived, self._arrived = self._arrived, defaultdict(list)
                deliveries = [(asset, np.array(got, READING)) for asset, got in arrived.items()]
                if deliveries:
                    await asyncio.to_thread(self.deliver_surely, deliveries, Receipt())
                if self._lost and not self._arrived:
                    raise ConnectionError("the connection was lost")

    async def _subscribe(self, subscription: Subscription, nodes: list[Node]) -> None:
        sampling_ms = min(1000, *(asset.watch.feed.step / 2000 for asset in self.assets))
        missing = []
        for first in range(0, len(nodes), _NODES_AT_ONCE):
            some = nodes[first : first + _NODES_AT_ONCE]
            results = await subscription.subscribe_data_change(
                some, queuesize=_QUEUE, sampling_interval=ua.Duration(sampling_ms)
            )
            for node, result in zip(some, results, strict=True):
                if isinstance(result, ua.StatusCode):
                    missing.append(f"{node.nodeid.to_string()} ({result.name})")
                    # Its value from an earlier session must not be held.
                    self._gone(node)
        problem = f"{len(missing)} of {len(nodes)} nodes cannot be read: {', '.join(missing[:5])}."
        if len(missing) == len(nodes):
            raise OptionError(f"{problem} Check node and nodes in the plant file.")
        self.complain(problem if missing else "")

    def _gone(self, node: Node) -> None:
        for asset, place in self._readers[node.nodeid]:
            if (stamp := self.engine.assets[asset].watch.newest_row) is not None:
                self._arrived[asset].append((place, stamp + 1, math.nan))

    def datachange_notification(self, node: Node, val: object, data: DataChangeNotif) -> None:
        reading = data.monitored_item.Value
        good = reading.StatusCode is None or reading.StatusCode.value >> 30 == 0
        number = float(val) if good and isinstance(val, int | float) else math.nan
        for asset, place in self._readers.get(node.nodeid, ()):
            self._arrived[asset].append((place, stamp_of(reading), number))

    def status_change_notification(self, status: ua.StatusChangeNotification) -> None:
        self._lost = True


def stamp_of(reading: ua.DataValue) -> int:
    """The source's time, else the server's, else ours. A null one is None or in the year 1601."""
    times = (reading.SourceTimestamp, reading.ServerTimestamp)
    moment: datetime | None = next((each for each in times if each and each.year > 1970), None)
    return (moment - _EPOCH) // timedelta(microseconds=1) if moment else now()


async def _secure(client: Client, table: settings.OpcUa) -> None:
    secret = table.private_key_password_env
    key_password = secret.value if secret else None
    if table.user:
        client.set_user(table.user)
        client.set_password(table.password_env.value if table.password_env else "")
    if table.user_certificate and table.user_private_key:
        await client.load_client_certificate(table.user_certificate)
        await client.load_private_key(table.user_private_key, key_password)
    if table.certificate and table.private_key:
        # Servers demand that the client calls itself what its certificate calls it.
        for extension in (await uacrypto.load_certificate(table.certificate)).extensions:
            if isinstance(names := extension.value, x509.SubjectAlternativeName):
                uris = names.get_values_for_type(x509.UniformResourceIdentifier)
                client.application_uri = next(iter(uris), client.application_uri)
        await client.set_security(
            getattr(security_policies, f"SecurityPolicy{table.policy}"),
            table.certificate,
            table.private_key,
            key_password,
            str(table.server_certificate),
        )
