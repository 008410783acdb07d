"""Every method by name."""

from forewarn.monitor.methods import Method

PRESETS = {
    "auto": Method(filter="spike", selection="none", model="auto", rule="evidence"),
}
