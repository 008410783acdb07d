"""A method: one choice for each of the four stages."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from forewarn.detection.baseline_chart import BaselineChart
from forewarn.detection.rule import Rule
from forewarn.detection.sigma import SigmaRule
from forewarn.errors import OptionError, suggest
from forewarn.models.registry import MODELS
from forewarn.signals.filters import WINDOWS
from forewarn.signals.selection import SELECTIONS

RULES: dict[str, type[Rule]] = {"evidence": BaselineChart, "sigma": SigmaRule}


@dataclass(frozen=True)
class Method:
    filter: str
    selection: str
    model: str
    rule: str
    keep: int | None = None
    """How many tags the selection keeps, the target among them."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    """The model's settings, where they differ from its defaults."""

    def __post_init__(self) -> None:
        require_known("filter", self.filter, WINDOWS)
        require_known("selection", self.selection, SELECTIONS)
        require_known("model", self.model, MODELS)
        require_known("rule", self.rule, RULES)


def require_known(what: str, name: object, known: Collection[str]) -> None:
    if not isinstance(name, str) or name not in known:
        choices = suggest(str(name), known) if known else "Leave it out."
        raise OptionError(f"There is no {what} '{name}'. {choices}")
