"""A bounded record of the gauges: their means in even bins, at several widths of bin."""

import numpy as np

from forewarn.arrays import Floats, Integers, Memory, kernel

BINS = 96
_WIDTHS = 6
_FACTOR = 3
"""Each width is this many times the one before."""
_NEVER = -(2**62)


def start(series: int) -> Memory:
    return {
        "pending": np.zeros((2, series)),
        "bins": np.zeros((_WIDTHS, BINS, 2, series), np.float32),
        "numbers": np.full((_WIDTHS, BINS), _NEVER),
    }


@kernel
def close_bin(number: int, pending: Floats, bins: Floats, numbers: Integers) -> None:
    """Move the sums and counts of the narrowest bin `number` into every width."""
    for width in range(_WIDTHS):
        slot = number % BINS
        kept = numbers[width, slot] == number
        numbers[width, slot] = number
        for series in range(pending.shape[1]):
            for part in range(2):
                before = bins[width, slot, part, series] if kept else 0.0
                bins[width, slot, part, series] = before + pending[part, series]
        number //= _FACTOR
    pending[:] = 0.0


def recall(memory: Memory, series: int) -> tuple[Floats, Floats, int, int]:
    """A series and the first series, in the narrowest bins that reach back to before its rise.

    Also gives the number of the last of those bins, and their width in narrowest bins.
    """
    for width in range(_WIDTHS):
        numbers = memory["numbers"][width]
        last = int(numbers.max())
        wanted = np.arange(last - BINS + 1, last + 1)
        sums, counts = memory["bins"][width][:, :, [series, 0]][wanted % BINS].transpose(1, 2, 0)
        there = (numbers[wanted % BINS] == wanted) & (counts[0] > 0)
        # A bin that is barely begun stands for an earlier time, and is noisier.
        there &= counts[0] >= 0.5 * np.median(counts[0, there]) if there.any() else False
        values, loads = np.where(there, sums / np.maximum(counts, 1), np.nan).astype(float)
        seen = values[there]
        older = memory["numbers"][min(width + 1, _WIDTHS - 1)]
        whole = not ((older > _NEVER) & (older < wanted[0] // _FACTOR)).any()
        if whole or (len(seen) > BINS / 2 and _began_quietly(seen)):
            break
    first = int(there.argmax())
    return values[first:], loads[first:], last, _FACTOR**width


def _began_quietly(values: Floats) -> bool:
    now = values[-4:].mean()
    return bool(np.abs(values[: len(values) // 4]).mean() < 0.2 * abs(now))
