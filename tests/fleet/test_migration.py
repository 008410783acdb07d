"""Results that forewarn 0.1.0 left in a fleet's folder."""

import pytest

from forewarn.fleet.run import run_fleet
from forewarn.monitor.storage import format_of


@pytest.mark.parametrize(("mode", "format_after"), [("check", 2), ("score", 1)])
def test_the_older_detectors_results_are_made_again_once(released, mode, format_after):
    plant, results = released.folder / "fleet.toml", released.folder / "results"
    if mode == "score":
        (released.folder / "healthy.parquet").unlink()
    first, second = (run_fleet(plant, results, mode, workers=1).outcomes[0] for _ in range(2))
    assert (first.status, first.skipped, second.skipped) == ("alarm", False, True)
    assert "present_deviation" in first.events[0]
    assert format_of((results / "pump" / "monitor.fw").read_bytes()) == format_after
