"""Every model by name. A model's module is imported only when it is used."""

from importlib import import_module
from typing import cast

from forewarn.models.base import Model

MODELS = {
    "auto": "auto.model:Auto",
}


def model_class(name: str) -> type[Model]:
    module, attribute = MODELS[name].split(":")
    return cast(type[Model], getattr(import_module(f"forewarn.models.{module}"), attribute))
