"""Opens the bytes of a monitor, and refuses any whose parts do not fit together."""

from forewarn.errors import ForewarnError
from forewarn.monitor.learned import Learned
from forewarn.monitor.storage import damaged, unpack


def from_bytes(packed: bytes, source: str) -> Learned:
    saved = unpack(packed, source)
    try:
        return Learned.restore(saved)
    except (ForewarnError, LookupError, TypeError, ValueError, AttributeError) as error:
        raise damaged(source, "it does not hold a whole monitor") from error
