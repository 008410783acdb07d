"""All assets at a glance, worst first: as a page, as words and as JSON."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from forewarn.fleet.outcome import LABELS, Outcome
from forewarn.report.pages import write_page


@dataclass(frozen=True)
class Overview:
    name: str
    outcomes: tuple[Outcome, ...]
    """Worst first."""
    made: datetime

    @property
    def status(self) -> str:
        return self.outcomes[0].status

    @property
    def counts(self) -> dict[str, int]:
        """The number of assets per status that occurs, worst first."""
        return dict(Counter(outcome.status for outcome in self.outcomes))

    @property
    def headline(self) -> str:
        counts = ", ".join(f"{count:,} {LABELS[status]}" for status, count in self.counts.items())
        return f"{len(self.outcomes):,} asset{'s' * (len(self.outcomes) > 1)}: {counts}"

    def to_json(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "status": self.status,
            "headline": self.headline,
            "counts": self.counts,
            "assets": [outcome.to_json() for outcome in self.outcomes],
        }

    def write(self, path: Path) -> None:
        write_page(path, "overview.html", package="forewarn.fleet", overview=self, labels=LABELS)
