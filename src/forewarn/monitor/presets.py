"""Every method by name."""

from forewarn.monitor.methods import Method


def _baseline(model: str) -> Method:
    return Method(filter="none", selection="none", model=model, rule="sigma")


PRESETS = {
    "auto": Method(filter="spike", selection="none", model="auto", rule="evidence"),
    "sdsae-bp": Method(filter="none", selection="spearman", model="sdsae-bp", rule="sigma"),
    "cae-hig": Method(filter="hampel", selection="hig", model="cae", rule="sigma", keep=10),
    "elm": _baseline("elm"),
    "ga-elm": _baseline("ga-elm"),
    "bp": _baseline("bp"),
    "bp-deep": _baseline("bp-deep"),
    "pca-bp": _baseline("pca-bp"),
    "pca-t2": _baseline("pca-t2"),
    "pca-spe": _baseline("pca-spe"),
    "lstm": _baseline("lstm"),
    "gru": _baseline("gru"),
    "cnn": _baseline("cnn"),
    "mlp": _baseline("mlp"),
}
