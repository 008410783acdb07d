"""Reruns the papers, and writes what was found."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from forewarn.files import replacing
from forewarn.monitor.methods import require_known
from forewarn.report.pages import write_page
from forewarn.study.papers import heater, turbine
from forewarn.study.papers.findings import Findings
from forewarn.study.papers.scenario import Size
from forewarn.study.search import Workers

PAPERS = {"heater": heater.rerun, "turbine": turbine.rerun}


@dataclass(frozen=True)
class Rerun:
    size: Size
    seed: int
    findings: Sequence[Findings]

    def to_json(self) -> dict[str, Any]:
        papers = [
            {
                "title": each.title,
                "setting": each.setting,
                "claims": [asdict(claim) for claim in each.claims],
                "tables": {
                    table.title: [dict(zip(table.header, row, strict=True)) for row in table.rows]
                    for table in each.tables
                },
            }
            for each in self.findings
        ]
        return {"simulated": True, "size": self.size.name, "seed": self.seed, "papers": papers}

    def write(self, page: Path, figures: Path) -> None:
        with replacing(figures) as scratch:
            scratch.write_text(json.dumps(self.to_json(), indent=1), "ascii")
        write_page(page, "papers.html", "forewarn.study", rerun=self)


def rerun(papers: Sequence[str], size: Size, seed: int, workers: Workers) -> Rerun:
    for paper in papers:
        require_known("paper", paper, PAPERS)
    return Rerun(size, seed, [PAPERS[paper](size, seed, workers) for paper in papers])
