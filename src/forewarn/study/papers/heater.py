"""The experiments of the feedwater-heater paper."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from scipy import stats

from forewarn.arrays import DAY, Floats, Stamps
from forewarn.data.durations import describe_duration
from forewarn.data.spans import within
from forewarn.equipment.kinds.feedwater_heater import conductance, terminal_difference
from forewarn.report.envelope import Envelope
from forewarn.report.figures import Figure, Json
from forewarn.signals.selection import spearman
from forewarn.study import tables
from forewarn.study.metrics import CAUGHT
from forewarn.study.papers import findings, published
from forewarn.study.papers.findings import Claim, Findings, Runs, beside, lead_claim, plain_claim
from forewarn.study.papers.scenario import Scenario, Size
from forewarn.study.search import Workers
from forewarn.study.tables import Table

SECONDS = (2_460_000, 615_000, 512_500, 512_500)
"""The paper's 4,100,000 rows, at one a second."""
FAULT, FAULT_SIZE = "improvement", 0.3
LEADER = "sdsae-bp"
MODELS = ("elm", "bp", "bp-deep", "lstm", LEADER)
REDUCTIONS = ("pca-t2", "pca-spe", "ga-elm", "pca-bp", LEADER)
TUNED = "sdsae-bp, grid-searched"
LOAD = "feedwater_flow"
LOAD_BANDS = 5


def rerun(size: Size, seed: int, workers: Workers) -> Findings:
    scenario = Scenario("heater", SECONDS, size.heater_step, FAULT, FAULT_SIZE, seed)
    seeds = range(seed, seed + size.restarts)
    entries = {
        method: size.entry(method, seeds[:1] if method in ("pca-t2", "pca-spe") else seeds)
        for method in (LEADER, *MODELS, *REDUCTIONS)
    }
    entries[TUNED] = replace(size.entry(LEADER, [seed]), grid=size.grid)
    entries["sdsae-bp, default rule"] = size.entry(LEADER, seeds, rule="evidence")
    entries["auto"] = size.entry("auto", [seed])
    outcomes = scenario.run(list(entries.values()), [FAULT, "fouling"], workers)
    field: dict[str, Runs] = {name: [each] for name, each in zip(entries, outcomes, strict=True)}

    def among(*names: str) -> dict[str, Runs]:
        return {name: field[name] for name in names}

    correlations, correlated = _correlations(scenario)
    swings, swinging, figure = _swings(scenario)
    normality, normal = _normality(scenario, field[LEADER])
    by_load, steady = _against_load(scenario, among(*MODELS))
    claims = [
        *findings.accuracy_claims("SDSAE-BP", field[LEADER], FAULT),
        lead_claim("It beats ELM, BP and LSTM", LEADER, among(*MODELS)),
        lead_claim("It beats the other feature reductions", LEADER, among(*REDUCTIONS)),
        lead_claim("Pre-training beats the same shape without", LEADER, among(LEADER, "bp-deep")),
        lead_claim("BP beats ELM", "bp", among("bp", "elm")),
        steady,
        normal,
        correlated,
        swinging,
    ]
    return Findings(
        "Feedwater heater: SDSAE-BP",
        f"{scenario.recording.rows:,} simulated rows, {describe_duration(scenario.step)} apart: "
        "60% train, 15% validate, 12.5% test. In the last 12.5%, after maintenance, the "
        f"heat-transfer coefficient is {FAULT_SIZE:.0%} higher. Each method is the best of "
        f"{size.restarts} by validation RMSE.",
        claims,
        [
            _headline(field[LEADER]),
            _accuracies("Table 4: models", among(*MODELS)),
            _accuracies("Table 5: feature reductions", among(*REDUCTIONS)),
            findings.sensitivity(field),
            tables.of_trials("Grid search of SDSAE-BP", field[TUNED][0].choice.trials),
            normality,
            by_load,
            swings,
            correlations,
        ],
        {name: runs[0].picture for name, runs in field.items()},
        {"TTD and k follow the load": figure},
    )


def _headline(runs: Runs) -> Table:
    marks = runs[0].marks
    ours = (marks.train_rmse, marks.validation_rmse, *_row(runs))
    theirs = (*published.HEATER_RMSE, *published.HEATER[LEADER])
    header = ["Method", "Training RMSE, K", "Validation RMSE, K", *_COLUMNS]
    return Table("Table 3: SDSAE-BP", header, [[LEADER, *map(beside, ours, theirs)]])


_COLUMNS = ("Threshold", "Training Acc", "Validation Acc", "Acc_nor", "Acc_abn")


def _row(runs: Runs) -> list[float]:
    marks = ("train_acc", "validation_acc", "acc_nor", "acc_abn")
    return [findings.threshold(runs), *(findings.mean(runs, mark) for mark in marks)]


def _accuracies(title: str, field: Mapping[str, Runs]) -> Table:
    rows = [
        [name, *map(beside, _row(runs), published.HEATER[name])] for name, runs in field.items()
    ]
    return Table(title, ["Method", *_COLUMNS], rows)


def _correlations(scenario: Scenario) -> tuple[Table, Claim]:
    _, values = scenario.sample(scenario.split.train)
    found = np.array([[spearman(a, b) for b in values.values()] for a in values.values()])
    least = found[list(values).index(scenario.target)].min()
    claim = plain_claim(
        "Every tag's Spearman correlation with the target is over 0.75",
        least > 0.75,
        f"least {least:.2f}; between any two tags, {found.min():.2f}",
    )
    return findings.matrix("Spearman correlation, without its sign", list(values), found), claim


@np.errstate(invalid="ignore", divide="ignore")  # a spike can leave LMTD undefined
def _indicators(values: Mapping[str, Floats]) -> dict[str, Floats]:
    """TTD in K and k in kW/K (the paper's equation 1)."""
    temperatures = [values[f"{end}_temperature"] for end in ("steam", "drain", "inlet", "outlet")]
    return {
        "TTD": terminal_difference(values["steam_pressure"], temperatures[-1]),
        "k": conductance(values[LOAD], values["feedwater_pressure"], *temperatures),
    }


def _swings(scenario: Scenario) -> tuple[Table, Claim, Json]:
    time, values = scenario.sample(scenario.split.train)
    healthy, units = _indicators(values), {"TTD": "K", "k": "kW/K"}
    parts = (scenario.faulty_part(FAULT, size).frame for size in (0, FAULT_SIZE))
    before, after = (_indicators({c.name: c.to_numpy() for c in part}) for part in parts)
    rows, hidden = [], {}
    for name, line in healthy.items():
        low, high = np.nanquantile(line, [0.005, 0.995])
        changed = after[name][np.isfinite(after[name])]
        hidden[name] = ((low <= changed) & (changed <= high)).mean()
        shift, form = np.nanmean(after[name] - before[name]), ".1f" if name == "TTD" else ",.0f"
        swing = f"{low:{form}} to {high:{form}} ({published.SWINGS[name]})"
        rows.append([f"{name}, {units[name]}", swing, f"{shift:+{form}}", f"{hidden[name]:.0%}"])
    header = ["Indicator", "Healthy range", "Shift by the fault", "Faulty rows in that range"]
    evidence = ", ".join(f"{name} {share:.0%}" for name, share in hidden.items())
    claim = plain_claim(
        "The swing of TTD and k with load hides a fault",
        min(hidden.values()) > 1 - CAUGHT,
        f"faulty rows within the healthy range: {evidence}",
    )
    lines = {("Feedwater flow", "t/h"): values[LOAD]} | {(n, units[n]): healthy[n] for n in units}
    table = Table("The swing of TTD and k", header, rows, "The range holds 99% of training rows.")
    return table, claim, _first_days(time, lines)


def _first_days(time: Stamps, lines: Mapping[tuple[str, str], Floats]) -> Json:
    shown = time < time[0] + 2 * DAY
    envelope = Envelope(int(time[1] - time[0]), 1500)
    envelope.add(time[shown], np.array(list(lines.values()))[:, shown])
    figure = Figure(envelope.slots(), None)
    for index, (name, unit) in enumerate(lines):
        figure.panel(name, unit, [figure.line(index, name, "actual")], height=130)
    return figure.json()


def _normality(scenario: Scenario, runs: Runs) -> tuple[Table, Claim]:
    picture = runs[0].picture
    found = picture.residuals[within(picture.time, scenario.split.validation)]
    found = found[np.isfinite(found)]
    standard = (found - found.mean()) / found.std()
    distance = stats.kstest(standard, "norm").statistic
    measures = {
        "Mean, in sigmas": (found.mean() / found.std(), 0),
        "Skewness": (stats.skew(found), 0),
        "Excess kurtosis": (stats.kurtosis(found), 0),
        **{
            f"Within {sigmas} sigma": (
                (abs(standard) < sigmas).mean(),
                1 - 2 * stats.norm.sf(sigmas),
            )
            for sigmas in (1, 2, 3)
        },
        "Kolmogorov-Smirnov distance": (distance, 0),
    }
    rows = [[name, f"{ours:.3f}", f"{normal:.3f}"] for name, (ours, normal) in measures.items()]
    claim = plain_claim(
        "Its residuals are close to normal",
        distance < 0.05,
        f"Kolmogorov-Smirnov distance {distance:.3f}, against a bound of 0.05",
    )
    title = "Normality of SDSAE-BP's validation residuals"
    return Table(title, ["Measure", "Found", "Normal"], rows), claim


def _against_load(scenario: Scenario, field: Mapping[str, Runs]) -> tuple[Table, Claim]:
    """Mean residual in bands of load that hold equally many later healthy rows."""
    spans = [*scenario.split.validation, *scenario.split.test]
    time, values = scenario.sample(spans)
    edges = np.quantile(values[LOAD], np.linspace(0, 1, LOAD_BANDS + 1))
    rows, ranges = [], {}
    for name, runs in field.items():
        picture = runs[0].picture
        kept = within(picture.time, spans) & np.isfinite(picture.residuals)
        band = edges[1:-1].searchsorted(np.interp(picture.time[kept], time, values[LOAD]))
        means = np.bincount(band, picture.residuals[kept]) / np.bincount(band)
        ranges[name] = np.ptp(means)
        rows.append([name, *(f"{each:+.3f}" for each in means), f"{ranges[name]:.3f}"])
    header = ["Method", *(f"From {edge:,.0f} t/h" for edge in edges[:-1]), "Range"]
    ours = ranges.pop(LEADER)
    claim = plain_claim(
        "The baselines' residuals follow the load, and its own do not",
        ours < min(ranges.values()),
        f"range over the load {ours:.3f} K; the baselines' "
        f"{min(ranges.values()):.3f} to {max(ranges.values()):.3f} K",
    )
    return Table("Mean residual against feedwater flow, K", header, rows), claim
