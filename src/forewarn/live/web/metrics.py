"""The plant and the service, for Prometheus."""

from collections.abc import Iterator, Mapping
from typing import Any

from prometheus_client import Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily

from forewarn.detection.states import STATES
from forewarn.live.service import Service
from forewarn.live.web import views


class Metrics:
    def __init__(self, service: Service) -> None:
        self._service = service

    def text(self) -> bytes:
        return generate_latest(self)

    def collect(self) -> Iterator[Metric]:
        service = self._service
        assets, sources, senders = views.asset_views(service), service.sources, service.senders
        states = {(a.id, state): a.state == state for a in assets for state in STATES}
        yield _family("asset_state", "1 for the state that an asset is in", "asset state", states)
        scores = {(a.id,): a.score for a in assets if a.score is not None}
        yield _family("asset_score", "Above 1: over the limit", "asset", scores)
        events = {(a.id,): a.event is not None for a in assets}
        yield _family("event_open", "1 while an event is open", "asset", events)
        several = {(a.id,): len(a.events) for a in assets}
        yield _family("open_events", "How many events are open", "asset", several)
        dead = {(a.id,): len({tag for e in a.events for tag in e.dead_tags}) for a in assets}
        yield _family("dead_tags", "Tags that an open event names as dead", "asset", dead)
        yield _family("verdicts_total", "Rows scored", "asset", {(a.id,): a.rows for a in assets})
        counts = {(a.id, rule): count for a in assets for rule, count in a.readings.items()}
        yield _family("readings_total", "Readings, by the rule they met", "asset rule", counts)
        up = {(each.name,): each.connected for each in sources}
        yield _family("source_connected", "1 while a source is connected", "source", up)
        refused = {(each.name,): each.refused for each in sources}
        yield _family("source_refused_total", "Readings refused", "source", refused)
        queued = {(each.name,): each.waiting(service.store) for each in senders}
        yield _family("notifications_waiting", "Not yet delivered", "channel", queued)
        sent = {(each.name,): each.delivered for each in senders}
        yield _family("notifications_delivered_total", "Delivered", "channel", sent)
        failed = {(each.name,): each.failures for each in senders}
        yield _family("notification_failures_total", "Failed attempts", "channel", failed)
        yield _family("store_bytes", "In use in the store", "", {(): service.store.size()})
        yield from service.engine.delay.collect()


def _family(name: str, about: str, labels: str, values: Mapping[Any, float]) -> Metric:
    shape = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
    family = shape(f"forewarn_{name}", about, labels=labels.split())
    for key, value in values.items():
        family.add_metric(key, float(value))
    return family
