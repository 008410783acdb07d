"""Simulated plants as files that the other commands read, and the demo's plant."""

from dataclasses import dataclass
from pathlib import Path

from forewarn.arrays import DAY, MINUTE
from forewarn.data.writing import write_table
from forewarn.files import replacing
from forewarn.simulation.plants import Fault, Simulation, simulate

DEMO_HEALTHY = "2025-07-01..2025-07-14"
DEMO_STORY = (
    "Simulated: five weeks of a feedwater heater. It is healthy until 2025-07-25, when its tubes "
    "start to foul; by the end they have lost 30% of their heat transfer."
)
_DEMO_LIMITS = "\n[limits]  # how far from expected is tolerable\nttd = 3.5\n"


@dataclass(frozen=True)
class SimulationFiles:
    data: Path
    labels: Path
    asset: Path


def write_simulation(
    simulation: Simulation, folder: Path, name: str, ending: str = "csv", *, limits: str = ""
) -> SimulationFiles:
    """Write the data, its labels and its asset file. `ending` is "csv" or "parquet"."""
    names = f"{name}.{ending}", f"{name}-labels.{ending}", f"{name}.toml"
    files = SimulationFiles(*(folder / each for each in names))
    write_table(simulation.recording, files.data)
    with replacing(files.labels) as scratch, scratch.open("wb") as file:
        if ending == "csv":
            simulation.labels.write_csv(file, datetime_format="%Y-%m-%d %H:%M:%S%.f")
        else:
            simulation.labels.write_parquet(file)
    with replacing(files.asset) as scratch:
        scratch.write_text(simulation.asset_text + limits, "utf-8")
    return files


def write_demo(folder: Path) -> tuple[Simulation, SimulationFiles]:
    """Simulate the demo's heater and write its files, with a limit for the forecast to aim at."""
    fouling = Fault("fouling", 0.3, onset=24 * DAY, ramp=11 * DAY)
    simulation = simulate("heater", days=35, step=MINUTE, faults=[fouling])
    return simulation, write_simulation(simulation, folder, "demo-heater", limits=_DEMO_LIMITS)
