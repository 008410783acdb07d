"""What the reader refuses as too large. Each limit is well above what plants export."""

from forewarn.errors import DataError

COLUMNS = 10_000
TAGS = 10_000
CELL_LENGTH = 10_000
LINE_BYTES = 4 * 2**20
FILES = 20_000
SHEET_CELLS = 50_000_000
GRID_ROWS = 100_000_000
GRID_CELLS = 2_000_000_000

_UNPACKED_FREELY = 128 * 2**20
_PACKING_RATIO = 100


def check(amount: int, limit: int, what: str, remedy: str = "Export less at a time.") -> None:
    """Refuse an amount over its limit."""
    if amount > limit:
        raise DataError(f"Too many {what}: {amount:,}, and the limit is {limit:,}. {remedy}")


def check_cell(length: int) -> None:
    check(length, CELL_LENGTH, "characters in one cell", "Look for a quote that is not closed.")


def check_unpacked(size: int, packed: int) -> None:
    """Refuse an archive that unpacks to far more than tables ever do."""
    limit = max(_UNPACKED_FREELY, _PACKING_RATIO * packed)
    check(size, limit, "bytes when unpacked", "If the file is sound, unpack it first.")
