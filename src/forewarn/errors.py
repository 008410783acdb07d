"""The errors that input can cause. Each message names the cause and the remedy."""

from collections.abc import Iterable
from difflib import get_close_matches


class ForewarnError(Exception):
    """Base of every error that input can cause."""


class DataError(ForewarnError):
    """The data cannot be read, or does not allow what was asked."""


class OptionError(ForewarnError):
    """An option, an asset file or a plant file is wrong."""


class ModelFileError(ForewarnError):
    """A saved monitor is damaged, foreign or from a newer forewarn."""


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the known name nearest to a misspelt one, or lists the choices."""
    names = list(known)
    by_folded = {candidate.casefold(): candidate for candidate in names}
    if nearest := get_close_matches(name.casefold(), by_folded, n=1):
        return f"Did you mean '{by_folded[nearest[0]]}'?"
    more = f" and {len(names) - 12} more" if len(names) > 12 else ""
    return f"Choose from: {', '.join(names[:12])}{more}."
