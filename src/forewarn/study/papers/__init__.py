"""Both papers' experiments, rerun on the simulated plants."""
