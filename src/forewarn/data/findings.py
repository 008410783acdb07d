"""The account of a reading: how the data was understood, and all that was dropped or changed."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

_MOST_WORDS = 50
_OTHER_WORDS = "(other words)"


def quoted(text: object) -> str:
    """A user's text for a message: in quotes, short, and free of control characters."""
    shown = "".join(letter if letter.isprintable() else " " for letter in str(text)[:81])
    return f"'{shown[:77]}...'" if len(shown) > 80 else f"'{shown}'"


def listed(names: Iterable[object], most: int = 6) -> str:
    """The first few names, quoted, and how many more there are."""
    every = list(names)
    more = f" and {len(every) - most:,} more" if len(every) > most else ""
    return ", ".join(map(quoted, every[:most])) + more


@dataclass
class Findings:
    units: dict[str, str] = field(default_factory=dict)
    descriptions: dict[str, str] = field(default_factory=dict)
    words: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    """Per tag, the words that stood in place of numbers."""
    sentinels: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    """Per tag, the numbers that stood for "no reading"."""
    marked_bad: Counter[str] = field(default_factory=Counter)
    """Per tag, the numbers that a quality code ruled out."""
    _said: dict[str, None] = field(default_factory=dict)
    _counted: Counter[str] = field(default_factory=Counter)
    _examples: dict[str, str] = field(default_factory=dict)

    def say(self, sentence: str) -> None:
        """Note something once, however many files it is true of."""
        self._said[sentence] = None

    def count(self, what: str, number: int, example: object = None) -> None:
        """Add to the tally that `what` heads."""
        if number:
            self._counted[what] += int(number)
            if example is not None:
                self._examples.setdefault(what, f", such as {quoted(example)}")

    def count_words(self, tag: str, words: Mapping[str, int]) -> None:
        """Tally words under a tag. Free text cannot make the tally grow without end."""
        tally = self.words[tag]
        for word, number in words.items():
            known = word[:80] in tally or len(tally) < _MOST_WORDS
            tally[word[:80] if known else _OTHER_WORDS] += number

    def watch_for_cut(self, texts: Iterable[str]) -> None:
        """Look for what a spreadsheet add-in writes in the last row for which it had room."""
        if any("resize to show all" in text.lower() for text in texts):
            self.say(
                "Excel cut the export short ('Resize to show all values'), so later readings are "
                "missing. Resize the array in Excel and save it again."
            )

    def absorb(self, other: "Findings") -> None:
        """Add the account of another table."""
        self.units |= {tag: unit for tag, unit in other.units.items() if unit}
        self.descriptions |= other.descriptions
        for tag, words in other.words.items():
            self.count_words(tag, words)
        for tag, sentinels in other.sentinels.items():
            self.sentinels[tag].update(sentinels)
        self.marked_bad.update(other.marked_bad)
        self._said |= other._said
        self._counted.update(other._counted)
        self._examples = other._examples | self._examples

    def notes(self) -> list[str]:
        """The account in sentences."""
        notes = list(self._said)
        for what, number in self._counted.items():
            notes.append(f"{what}: {number:,}{self._examples.get(what, '')}.")
        for what, by_tag in (
            ("Words among the numbers", self.words),
            ("Numbers that stand for no reading", self.sentinels),
        ):
            total = sum(by_tag.values(), Counter[str]())
            if total:
                commonest = listed((text for text, _ in total.most_common()), 3)
                notes.append(f"{what}, read as missing: {total.total():,} ({commonest}).")
        if bad := self.marked_bad.total():
            notes.append(f"Readings marked bad by their quality, read as missing: {bad:,}.")
        return notes
