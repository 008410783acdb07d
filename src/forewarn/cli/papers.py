"""`forewarn papers`."""

from typing import Annotated

from forewarn.cli import terminal
from forewarn.cli.options import Folder, Json, Scheduler, Seed, text_option


def command(
    *,
    output: Folder,
    size: Annotated[
        str, text_option("quick|paper", "quick (the default) takes minutes; paper takes hours.")
    ] = "quick",
    only: Annotated[str | None, text_option("heater|turbine", "Rerun one paper alone.")] = None,
    seed: Seed = 0,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Rerun both papers' experiments on simulated plants.

    Writes papers.html, with every table beside the paper's own figures, and papers.json.
    """
    from forewarn.api.places import protect
    from forewarn.monitor.methods import require_known
    from forewarn.study.papers.rerun import PAPERS, rerun
    from forewarn.study.papers.scenario import SIZES
    from forewarn.study.search import Workers

    require_known("size", size, SIZES)
    page, figures = output / "papers.html", output / "papers.json"
    protect([], [page, figures])
    done = rerun([only] if only else list(PAPERS), SIZES[size], seed, Workers(scheduler, None))
    done.write(page, figures)
    if as_json:
        terminal.print_json(done.to_json())
        return
    for paper in done.findings:
        terminal.say(paper.title, "bold")
        terminal.say(paper.setting)
        terminal.table(paper.verdicts.header, paper.verdicts.rows)
        terminal.say()
    terminal.say(f"Open {page}")
