"""The reruns, on short histories. An ELM stands in for each network, which the contract suite and
the layers' tests cover, so that nothing is compiled here."""

import json
from types import SimpleNamespace

import pytest

from forewarn.arrays import MINUTE
from forewarn.study.papers import findings, heater, scenario, turbine
from forewarn.study.papers.scenario import Size
from forewarn.study.search import Entry, Workers


class Stub(Size):
    def entry(self, method, seeds, **fixed):
        stages = {name: value for name, value in fixed.items() if name != "depth"}
        return Entry(method if method in ("auto", "pca-t2") else "elm", stages, seeds=seeds)


def field(**accuracies):
    return {
        name: [SimpleNamespace(marks=SimpleNamespace(accuracy=value)) for value in values]
        for name, values in accuracies.items()
    }


@pytest.mark.parametrize(
    ("ours", "noise", "verdict"),
    [
        ([0.95, 0.91], 0, findings.HOLDS),
        ([0.95, 0.91], 0.05, findings.CLOSE),
        ([0.901], 0, findings.CLOSE),
        ([0.95, 0.65], 0.05, findings.FAILS),
    ],
)
def test_a_lead_must_be_over_the_best_rival_by_more_than_the_noise(ours, noise, verdict):
    claim = findings.lead_claim("", "ours", field(weak=[0.5], ours=ours, strong=[0.9]), noise)
    assert claim.verdict == verdict
    assert claim.evidence.endswith("0.900 for strong")


def test_the_papers_size_has_the_papers_rows():
    size = scenario.SIZES["paper"]
    assert size.heater_step == size.turbine_step == 1_000_000
    assert (sum(heater.SECONDS), sum(turbine.SECONDS)) == (4_100_000, 636_583)


def test_the_command_gives_every_table_beside_the_papers_figures(cli, page, tmp_path, monkeypatch):
    monkeypatch.setitem(
        scenario.SIZES, "quick", Stub("stub", 5 * MINUTE, 3 * MINUTE, 2, 1, 2, {"hidden": (2, 30)})
    )
    monkeypatch.setattr(heater, "SECONDS", (240_000, 60_000, 60_000, 60_000))
    monkeypatch.setattr(turbine, "SECONDS", (150_000, 0, 30_000, 30_000))
    monkeypatch.setattr(scenario, "PERCENTS", (0.5, 30))
    monkeypatch.setattr("forewarn.study.search.Workers", lambda *_: Workers())
    run = cli("papers", "-o", tmp_path)
    assert run.status == 0, run.err
    first, second = json.loads((tmp_path / "papers.json").read_text())["papers"]
    numbered = [title.split(":")[0] for paper in (first, second) for title in paper["tables"]]
    assert [title[6:] for title in numbered if title.startswith("Table")] == list("34524567")
    assert first["tables"]["Table 3: SDSAE-BP"][0]["Acc_nor"].endswith("(0.9958)")
    assert first["tables"]["Grid search of SDSAE-BP"][0]["hidden"] == "30"
    assert second["tables"]["Table 5: selections"][2]["11 tags"].endswith("(0.9880)")
    assert len(second["tables"]["Table 2: hybrid information gain"]) == 12
    auto = first["tables"]["Smallest faults, false events and delays"][-1]
    assert (auto["Method"], auto["Smallest fouling"]) == ("auto", "30%")
    assert "nan" not in json.dumps([first["tables"], second["tables"]])
    page.goto((tmp_path / "papers.html").as_uri())
    assert page.locator(".pill").count() == len(first["claims"]) + len(second["claims"]) == 18
    assert page.locator(".histogram").count() == 20


@pytest.mark.parametrize("option", ["--size", "--only"])
def test_a_wrong_choice_lists_the_right_ones(cli, tmp_path, option):
    run = cli("papers", option, "huge", "-o", tmp_path)
    assert (run.status, "Choose from" in run.err) == (2, True)
