"""Every model by name. A model's module is imported only when it is used."""

from importlib import import_module
from typing import cast

from forewarn.models.base import Model

MODELS = {
    "auto": "auto.model:Auto",
    "sdsae-bp": "sdsae:SdsaeBp",
    "cae": "cae:Cae",
    "elm": "elm:Elm",
    "ga-elm": "elm:GaElm",
    "bp": "feedforward:Bp",
    "bp-deep": "feedforward:DeepBp",
    "pca-bp": "pca:PcaBp",
    "pca-t2": "pca:PcaT2",
    "pca-spe": "pca:PcaSpe",
    "lstm": "recurrent:Lstm",
    "gru": "recurrent:Gru",
    "cnn": "cnn:Cnn",
    "mlp": "feedforward:Mlp",
}


def model_class(name: str) -> type[Model]:
    module, attribute = MODELS[name].split(":")
    return cast(type[Model], getattr(import_module(f"forewarn.models.{module}"), attribute))
