"""JSON from HTTP and MQTT, sorted into each asset's readings."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
from pydantic_core import from_json

from forewarn.arrays import HOUR
from forewarn.data.clock import EPOCH
from forewarn.data.vocabulary import GOOD
from forewarn.diagnosis.wording import joined
from forewarn.errors import DataError, ForewarnError
from forewarn.live.assets import ZONE_REMEDY, LiveAsset
from forewarn.live.engine import Receipt
from forewarn.live.readings import READING, Delivery

LARGEST_PAYLOAD = 16 * 2**20
MOST_MESSAGES = 250_000
EXAMPLE = '{"asset": "heater-6", "time": "2025-07-01T06:00:00Z", "values": {"flow": 812.5}}'

_TIME_KEYS = ("time", "timestamp", "ts")
_NO_TAGS = {"asset", "quality", *_TIME_KEYS}
_YEARS = range(1980, 9000)
_MICROSECOND = timedelta(microseconds=1)


class Router:
    """Knows which of one source's assets read which tag."""

    def __init__(self, assets: Iterable[LiveAsset]) -> None:
        self._assets = {asset.id: asset for asset in assets}
        self._named = {asset.name: asset for asset in self._assets.values()} | self._assets
        self._ids = joined(list(self._assets), 5)
        self._places = {
            asset.id: {tag: place for place, tag in enumerate(asset.tags)}
            for asset in self._assets.values()
        }
        self._readers: dict[str, list[LiveAsset]] = defaultdict(list)
        alike = defaultdict(list)
        for asset in self._assets.values():
            alike[frozenset(asset.watch.learned.targets)].append(asset.id)
            for tag in asset.tags:
                self._readers[tag].append(asset)
        self._twins = {each for ids in alike.values() if len(ids) > 1 for each in ids}

    def route(
        self, payload: bytes, at: int | None, receipt: Receipt, given: Mapping[str, str]
    ) -> list[Delivery]:
        """`at` stamps readings that have no time. `given` holds what a topic says: asset, tag."""
        if len(payload) > LARGEST_PAYLOAD:
            raise DataError(f"A payload may have {LARGEST_PAYLOAD // 2**20} MiB. Send it in parts.")
        try:
            content = from_json(payload.removeprefix(b"\xef\xbb\xbf"))
        except ValueError as error:
            raise DataError(f"This is not JSON ({error}). Send it like {EXAMPLE}") from None
        if isinstance(content, list) and len(content) > MOST_MESSAGES:
            raise DataError(f"A payload may hold {MOST_MESSAGES:,} messages. Send it in parts.")
        sorted_out: dict[str, list[tuple[int, int, float]]] = defaultdict(list)
        for item in content if isinstance(content, list) else [content]:
            message = {**given, **(item if isinstance(item, dict) else {"value": item})}
            values = _values(message)
            try:
                self._sort(message, values, at, sorted_out)
            except ForewarnError as error:
                receipt.refuse(max(len(values), 1), str(error))
        return [(asset, np.array(readings, READING)) for asset, readings in sorted_out.items()]

    def _sort(
        self,
        message: dict[str, Any],
        values: dict[str, Any],
        at: int | None,
        into: dict[str, list[tuple[int, int, float]]],
    ) -> None:
        when, trusted = _time_of(message), _is_good(message.get("quality"))
        found = {}
        for asset in self._addressees(message.get("asset"), values):
            places, readings = self._places[asset.id], []
            stamp = self._stamp(when, at, asset)
            for tag, value in values.items():
                if (place := places.get(tag)) is None:
                    continue
                if type(value) is float and trusted:
                    readings.append((place, stamp, value))
                    continue
                own = _time_of(value) if isinstance(value, dict) else None
                own_stamp = stamp if own is None else self._stamp(own, at, asset)
                readings.append((place, own_stamp, _number(value) if trusted else math.nan))
            if not readings:
                tag, known = next(iter(values))[:100], joined(list(asset.tags), 12)
                raise DataError(f"{asset.name} reads no tag '{tag}'. It reads {known}.")
            found[asset.id] = readings
        for asset_id, readings in found.items():
            into[asset_id] += readings

    def _addressees(self, named: object, values: dict[str, Any]) -> Iterable[LiveAsset]:
        if not values:
            raise DataError(f"A message holds no reading. Send it like {EXAMPLE}")
        if named is not None:
            if asset := self._named.get(str(named)):
                return [asset]
            raise DataError(f"This source feeds no asset '{str(named)[:100]}', only {self._ids}.")
        assets = dict.fromkeys(asset for tag in values for asset in self._readers.get(tag, ()))
        if not assets:
            raise DataError(f"No asset of this source reads a tag '{next(iter(values))[:100]}'.")
        if any(asset.id in self._twins for asset in assets):
            raise DataError('Several assets have these tags. Add "asset" to the message.')
        return assets

    def _stamp(self, when: object, at: int | None, asset: LiveAsset) -> int:
        if when is None:
            if at is None:
                raise DataError("A retained message has no time, so it may be of any age.")
            if asset.zone:
                return at
            return (datetime.fromtimestamp(at / 1e6) - EPOCH) // _MICROSECOND
        if isinstance(when, bool) or not isinstance(when, str | int | float):
            raise DataError('A time is text such as "2025-07-01T06:00:00Z", or a Unix time.')
        first, second = _stamps(when[:40] if isinstance(when, str) else when, asset.zone)
        # When clocks go back an hour comes twice. It is the second once the first is far behind.
        return second if (asset.watch.newest_row or first) - first > HOUR // 2 else first


@lru_cache(maxsize=256)
def _stamps(when: str | float, zone: str | None) -> tuple[int, int]:
    """The earlier and the later stamp that a time can mean."""
    try:
        moment = _moment(when)
        if moment.year not in _YEARS:
            raise ValueError
    except (ValueError, OverflowError):
        raise DataError(
            f"'{when}' is no usable time. Write it as 2025-07-01T06:00:00Z, or as a Unix time."
        ) from None
    if moment.tzinfo and not zone:
        raise DataError(f"The time has a zone, and the monitor's data had none. {ZONE_REMEDY}")
    moment = moment.replace(tzinfo=moment.tzinfo or (ZoneInfo(zone) if zone else UTC))
    first, second = (
        (moment.replace(fold=fold) - EPOCH.replace(tzinfo=UTC)) // _MICROSECOND for fold in (0, 1)
    )
    return first, max(first, second)


def _moment(when: str | float) -> datetime:
    if isinstance(when, str):
        if not when.replace(".", "", 1).isdecimal():
            return datetime.fromisoformat(when.strip())
        when = float(when)
    # Seconds, milliseconds, microseconds or nanoseconds: only one gives a year near ours.
    per_second = next((each for each in (1, 10**3, 10**6) if when < 1e11 * each), 10**9)
    return EPOCH.replace(tzinfo=UTC) + round(when * 10**6 / per_second) * _MICROSECOND


def _values(message: dict[str, Any]) -> dict[str, Any]:
    if isinstance(values := message.get("values"), dict):
        return values
    if "value" in message:
        return {str(message["tag"]): message["value"]} if "tag" in message else {}
    return {key: value for key, value in message.items() if key not in _NO_TAGS}


def _time_of(message: dict[str, Any]) -> object:
    return next((message[key] for key in _TIME_KEYS if key in message), None)


def _is_good(quality: object) -> bool:
    """Numbers follow OPC Classic, where 192 to 219 are good."""
    if quality is None or isinstance(quality, bool):
        return quality is not False
    if isinstance(quality, str) and not quality[:9].isdecimal():
        return quality in GOOD
    return 192 <= _number(quality) <= 219


def _number(value: Any) -> float:
    """NaN for anything that is not a good number."""
    if isinstance(value, dict):
        value = value.get("value") if _is_good(value.get("quality")) else None
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        return math.nan
