"""`forewarn demo`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from forewarn.cli.options import Folder, Json, Xlsx
from forewarn.cli.terminal import say


def command(
    *,
    output: Folder = Path("forewarn-demo"),
    xlsx: Xlsx = False,
    as_json: Json = False,
    serve: Annotated[
        bool, Option("--serve", help="Watch a simulated plant in the live console instead.")
    ] = False,
    port: Annotated[
        int, Option(metavar="N", min=0, max=65535, help="The console's port, with --serve.")
    ] = 8000,
) -> None:
    """Find the fouling in a simulated heater."""
    if serve:
        from forewarn.live.demo import serve_demo

        serve_demo(port)
        return
    from forewarn.api.monitor import fit
    from forewarn.api.outputs import output_paths, write_outputs
    from forewarn.api.simulations import DEMO_HEALTHY, DEMO_STORY, write_demo
    from forewarn.cli.showing import conclude

    if not as_json:
        say(f"{DEMO_STORY}\n")
    simulation, files = write_demo(output)
    monitor = fit(simulation.recording, healthy=DEMO_HEALTHY, asset=files.asset)
    summary = write_outputs(monitor.learned, simulation.recording, output, xlsx=xlsx)
    conclude(summary, output_paths(output, xlsx=xlsx), as_json=as_json)
    if not as_json:
        data, asset, folder = map(_typed, (files.data, files.asset, output))
        say("\nRun it as you would on an export of your own:")
        options = f"--healthy {DEMO_HEALTHY} --asset {asset} -o {folder}"
        say(f"  forewarn check {data} {options}", "bold", wrap=False)


def _typed(path: Path) -> str:
    """In double quotes where needed, which every shell takes."""
    return str(path) if all(c.isalnum() or c in "/\\:._-" for c in str(path)) else f'"{path}"'
