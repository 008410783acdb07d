"""The experiments of the steam-turbine paper."""

from collections.abc import Mapping

import numpy as np

from forewarn.data.durations import describe_duration
from forewarn.signals import selection
from forewarn.signals.hampel import hampel
from forewarn.study.papers import findings, published
from forewarn.study.papers.findings import Claim, Findings, Runs, beside, lead_claim, mean
from forewarn.study.papers.scenario import Scenario, Size
from forewarn.study.search import Entry, Workers
from forewarn.study.tables import Table

SECONDS = (491_211, 0, 71_007, 74_365)
"""The paper's rows, at one a second. It has no validation part."""
FAULT, FAULT_SIZE = "efficiency-loss", 0.1
LEADER = "cae-hig"
BASELINES = ("gru", "lstm", "cnn", "mlp", "elm")
KEEPS = range(8, 13)
ALL_TAGS = 13
DEPTHS = range(1, 5)
FILTERS = ("hampel", "moving-average", "none")
EXTRAS = ("cae-hig, default rule", "auto")

Field = Mapping[str, Runs]


def rerun(size: Size, seed: int, workers: Workers) -> Findings:
    scenario = Scenario("turbine", SECONDS, size.turbine_step, FAULT, FAULT_SIZE, seed)
    field = _run(scenario, size, workers)
    depths = {f"depth {depth}": field[f"depth {depth}"] for depth in DEPTHS}
    filters = {name: field[name] for name in FILTERS}
    kept = {f"{keep} tags": field[f"hig {keep}"] for keep in (*KEEPS, ALL_TAGS)}
    models = {name: field[name] for name in (LEADER, *BASELINES)}
    screened = {name: field[name] for name in (f"{model} with HIG" for model in BASELINES)}
    # What the seed alone does to the leader's accuracy, which no finding can be finer than.
    noise = float(np.ptp([run.marks.accuracy for run in field["depth 2"]]))
    rankings = {
        name: [run for keep in KEEPS for run in field[f"{name} {keep}"]]
        for name in published.SELECTED
    }
    claims = [
        *findings.accuracy_claims("CAE-HIG", field[LEADER], FAULT),
        lead_claim("It beats GRU, LSTM, CNN, MLP and ELM", LEADER, models, noise),
        lead_claim("Two convolutions are best", "depth 2", depths, noise),
        lead_claim("Ten tags are best", "10 tags", kept, noise),
        lead_claim("HIG is the best selection", "hig", rankings, noise),
        lead_claim("Hampel is the best filter", "hampel", filters, noise),
        _helps_all(field, noise),
    ]
    gains, *matrices = _information(scenario)
    shown = models | {name: field[name] for name in EXTRAS}
    return Findings(
        "Steam turbine: CAE-HIG",
        f"{scenario.recording.rows:,} simulated rows, {describe_duration(scenario.step)} apart: "
        f"{SECONDS[0]:,} s train and {SECONDS[2]:,} s test. In the last {SECONDS[3]:,} s the "
        f"stages have lost {FAULT_SIZE:.0%} of their isentropic efficiency. Runs averaged: "
        f"{size.repeats}, and {size.depth_repeats} in the depth study, where the seed alone moves "
        f"the mean accuracy by {noise:.3f}.",
        claims,
        [
            gains,
            _kept(field),
            _selections(field),
            _accuracies("Table 6: models", "Method", models),
            _accuracies("Table 7: the baselines with HIG", "Method", screened),
            _accuracies("Depth study", "Convolutions", depths),
            _accuracies("Filter study", "Filter", filters),
            findings.sensitivity(shown),
            *matrices,
        ],
        {name: runs[0].picture for name, runs in shown.items()},
        {},
    )


def _run(scenario: Scenario, size: Size, workers: Workers) -> Field:
    """Every contestant by name. One that several experiments share is fitted once."""
    plain = {"filter": "hampel", "selection": "hig", "keep": 10, "depth": 2}

    def repeated(method: str, count: int = size.repeats, **fixed: object) -> list[Entry]:
        fixed = plain | fixed if method == LEADER else fixed
        return [size.entry(method, [scenario.seed + n], **fixed) for n in range(count)]

    plan = {LEADER: repeated(LEADER), f"hig {ALL_TAGS}": repeated(LEADER, keep=ALL_TAGS)}
    for keep in KEEPS:
        plan |= {
            f"{s} {keep}": repeated(LEADER, selection=s, keep=keep) for s in published.SELECTED
        }
    plan |= {f"depth {n}": repeated(LEADER, size.depth_repeats, depth=n) for n in DEPTHS}
    plan |= {name: repeated(LEADER, filter=name) for name in FILTERS}
    for model in BASELINES:
        plan[model] = repeated(model, filter="hampel")
        plan[f"{model} with HIG"] = repeated(model, filter="hampel", selection="hig", keep=10)
    plan |= dict(zip(EXTRAS, [repeated(LEADER, rule="evidence"), repeated("auto", 1)], strict=True))
    distinct = {repr(entry): entry for entries in plan.values() for entry in entries}
    outcomes = dict(
        zip(distinct, scenario.run([*distinct.values()], [FAULT], workers), strict=True)
    )
    return {name: [outcomes[repr(entry)] for entry in entries] for name, entries in plan.items()}


def _helps_all(field: Field, noise: float) -> Claim:
    changes = {
        model: mean(field[f"{model} with HIG"], "accuracy") - mean(field[model], "accuracy")
        for model in BASELINES
    }
    listed = ", ".join(f"{model} {change:+.3f}" for model, change in changes.items())
    verdict = findings.judge(min(changes.values()), noise)
    return Claim("HIG improves every baseline", verdict, f"change in mean accuracy: {listed}")


def _information(scenario: Scenario) -> list[Table]:
    """Table 2, and the matrices behind it, on the filtered training rows."""
    _, values = scenario.sample(scenario.split.train)
    tags, sample = list(values), np.array([hampel(line) for line in values.values()])
    target = tags.index(scenario.target)
    gains = selection.gains("hig", sample, target, np.arange(len(tags)) != target)
    theirs = list(published.GAINS)
    rows = [
        [
            tags[at],
            f"{rank} ({theirs.index(tags[at]) + 1})",
            beside(gains[at], published.GAINS[tags[at]]),
        ]
        for rank, at in enumerate(np.argsort(-gains)[:-1], 1)
    ]
    cosines, entropies = (
        np.array([[measure(row, column) for column in sample] for row in sample])
        for measure in (selection.cosine, selection.conditional_entropy)
    )
    return [
        Table("Table 2: hybrid information gain", ["Tag", "Rank", "HIG"], rows),
        findings.matrix("Cosine similarity, without its sign", tags, cosines),
        findings.matrix(
            "Conditional entropy",
            tags,
            entropies / entropies.max(axis=1, keepdims=True),
            "Of the row's tag given the column's, as a share of the row's largest.",
        ),
    ]


def _pair(runs: Runs, theirs: tuple[float | None, ...]) -> list[str]:
    return list(map(beside, (mean(runs, "acc_nor"), mean(runs, "acc_abn")), theirs))


def _selected(field: Field, name: str, keep: int) -> list[str]:
    theirs = tuple(line[keep - KEEPS[0]] for line in published.SELECTED[name])
    return _pair(field[f"{name} {keep}"], theirs)


def _kept(field: Field) -> Table:
    rows = [
        [
            str(keep),
            beside(mean(field[f"hig {keep}"], "train_acc"), theirs),
            *_selected(field, "hig", keep),
            findings.smallest(field[f"hig {keep}"], FAULT),
        ]
        for keep, theirs in published.KEPT_TRAINING.items()
    ]
    header = ["Tags kept", "Training Acc", "Acc_nor", "Acc_abn", f"Smallest {FAULT}"]
    return Table("Table 4: the number of tags", header, rows)


def _selections(field: Field) -> Table:
    rows = [
        [name, measure, *(_selected(field, name, keep)[index] for keep in KEEPS)]
        for name in published.SELECTED
        for index, measure in enumerate(("Acc_nor", "Acc_abn"))
    ]
    header = ["Selection", "Measure", *(f"{keep} tags" for keep in KEEPS)]
    return Table("Table 5: selections", header, rows, words=2)


def _accuracies(title: str, first: str, field: Field) -> Table:
    repeated = any(len(runs) > 1 for runs in field.values())
    header = [first, "Threshold, K", "Training Acc", "Acc_nor", "Acc_abn"]
    header += ["Acc_abn, least to most"] * repeated + [f"Smallest {FAULT}"]
    rows = []
    for name, runs in field.items():
        theirs = published.TURBINE_THRESHOLD if name == LEADER else None
        found = [run.marks.acc_abn for run in runs]
        rows.append(
            [
                name.removeprefix("depth "),
                beside(findings.threshold(runs), theirs, 2),
                beside(mean(runs, "train_acc"), None),
                *_pair(runs, published.TURBINE.get(name, (None, None))),
                *[f"{min(found):.3f} to {max(found):.3f}"] * repeated,
                findings.smallest(runs, FAULT),
            ]
        )
    return Table(title, header, rows)
