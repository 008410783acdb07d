"""The default model: each tag regressed on the others and on their recent past."""
