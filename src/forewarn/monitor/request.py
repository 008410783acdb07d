"""What a user asks of `fit`, checked before any data is read."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

from forewarn.data.spans import Spans
from forewarn.errors import OptionError
from forewarn.models.base import Model, Training
from forewarn.models.registry import model_class
from forewarn.monitor.methods import Method, require_known
from forewarn.monitor.presets import PRESETS

if TYPE_CHECKING:
    from forewarn.equipment.asset import Asset

FALSE_EVENTS_PER_MONTH = 0.5


@dataclass(frozen=True)
class Trained:
    """A model that has learned already, and the tags that it takes and predicts."""

    model: Model
    tags: tuple[str, ...]
    targets: tuple[str, ...]


@dataclass(frozen=True)
class Request:
    name: str
    """The method's name."""
    method: Method
    targets: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    healthy: Spans = None
    exclude: Spans = None
    asset: "Asset | None" = None
    seed: int = 0
    false_events_per_month: float = FALSE_EVENTS_PER_MONTH
    trained: Trained | None = None
    largest_shifts: Mapping[str, float] = field(default_factory=dict)
    """Per target: what its smallest shift may be at most. The limits are narrowed to that."""

    def __post_init__(self) -> None:
        if not isinstance(self.seed, Integral) or not 0 <= int(self.seed) < 2**31:
            raise OptionError(f"The seed must be a whole number from 0 up, not {self.seed!r}.")
        rate: object = self.false_events_per_month
        if not isinstance(rate, Real) or not 0.001 <= float(rate) <= 1000:
            raise OptionError(f"False events per month must be from 0.001 to 1000, not {rate!r}.")

    @property
    def watched(self) -> tuple[str, ...]:
        """The named targets, else the asset's and its tags with a limit. Empty for every tag."""
        if self.targets or not (self.asset and self.asset.targets):
            return self.targets
        limited = (tag for tag in self.asset.inputs if tag in self.asset.limits)
        return (*self.asset.targets, *limited)

    @property
    def uses_physics(self) -> bool:
        """Physics is part of the default model; the papers' methods take the tags as measured."""
        return self.method.model == "auto"

    def fit_model(self, training: Training) -> Model:
        """The trained model if it has the same tags, or else a new one."""
        targets = tuple(training.tags[line] for line in training.targets)
        if self.trained and (self.trained.tags, self.trained.targets) == (training.tags, targets):
            return self.trained.model
        kind = model_class(self.method.model)
        return kind.fit(training, {**kind.defaults, **self.method.settings})


def choose_method(name: str, settings: Mapping[str, Any] | None, **stages: Any) -> Method:
    """The named preset, with each stage that is not None swapped in."""
    require_known("method", name, PRESETS)
    preset = PRESETS[name]
    method = replace(preset, **{key: value for key, value in stages.items() if value is not None})
    inherited = preset.settings if method.model == preset.model else {}
    for setting in settings or {}:
        require_known(f"{method.model} setting", setting, model_class(method.model).defaults)
    return replace(method, settings={**inherited, **(settings or {})})


def names(given: str | Iterable[str] | None) -> tuple[str, ...]:
    """One tag, several or none, each once."""
    if given is None:
        return ()
    several = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    return tuple(dict.fromkeys(str(name) for name in several))
