"""What each setting of the prediction interval, the limits and the charts does to the targets.

    python benchmarks/settings_study.py DATA [--settings SIGMAS ...]

Each setting is tried lower, higher and off. Then each data set is left out in turn, the best
variant is chosen on the others, and the left-out set's figures under it are printed. Models are
fitted once, and only the detector is calibrated again.
"""

import argparse
from dataclasses import replace
from functools import partial
from math import inf
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import detection_cases as cases
import numpy as np
import own_cases
from detection import CASES, OWN_CASES, PLANTS, print_row, shown
from detection_targets import TARGETS

import forewarn
from forewarn.detection import settings
from forewarn.detection.ledger import OPENED
from forewarn.detection.states import STATES
from forewarn.monitor import fitting
from forewarn.monitor.calibrating import calibrate
from forewarn.monitor.sampling import few_runs
from forewarn.monitor.scoring import Scorer, Screened

SEEDS = (1, 2, 3)
"""The benchmark's own seeds are kept out of every choice."""
NEVER = 1e6
VARIANTS = {
    "RANGE": ((0.01, 0.99), (0.0005, 0.9995), (0.0, 1.0)),
    "NEW_MARGIN": (0.1, 0.25, 0.0),
    "UNFAMILIAR_WIDTH": (3.5, 7.0, NEVER),
    "ERRORS": (2.5, 3.5),
    "EXTRAPOLATION": (0.2, 0.4, 0.0),
    "CANCELLING": (0.3, 0.6, 0.0),
    "LONE_TAG": (0.45, 0.85, 1.0),
    "WITH_PHYSICS": (0.2, 0.45, 1.0),
    "LEVERAGE": (0.5, 1.0, 0.0),
    "LEVERAGE_FLOOR": (0.15, 0.4, 1 / NEVER),
    "LOAD_LEVERAGE": (0.4, 0.9, 0.0),
    "WILD": (1.5, 3.0, NEVER),
    "WINSORISED": (0.95, 0.995, 1.0),
    "SIGMAS": (3.3, 4.0),
    "HEAVY_TAILS": (1.5, 2.5, 1.0),
    "SHARING": (1.0, 3.0, 0.0),
    "WANDER": (0.1, 0.2, 0.0),
    "UNEXPLAINED": (50.0, 110.0, 0.0),
    "RECURRING": (3, 6),
    "PEAK_MARGIN": (1.5, 2.4, 0.0),
    "SLOWEST_SHARE": (0.055, 0.125, NEVER),
    "SLOWEST": (0.7, 1.4),
    "SLOWEST_FLOOR": (0.7, 1.4, 0),
    "ON_DELAY": (0.5, 2, 0),
    "ON_DELAY_ROWS": (2, 4, 1),
    "CLIP": (1.5, 3.0, NEVER),
    "APART": (3.0, 6.5, NEVER),
    "NOISE_ROWS": (8, 32, NEVER),
    "RELEASE": (0.3, 0.6, 1.0),
    "COLLAPSE": (0.06, 0.25, 0.0),
    "STEP_MARGIN": (1.0, 1.3, NEVER),
    "LEAST_STEP": (0.4, 0.75, 0.01),
    "LEAST_STEP_OF_RANGE": (0.2, 0.45, NEVER),
    "STEP_RELEASE": (0.35, 0.7),
    "CALM_SCALES": (3, 6),
    "CONFIRMING": (1.0, 2.0, 0.0),
    "LEVEL_MEMORY": (0.5, 2),
    "SPREAD_MEMORY": (0.5, 2, NEVER),
    "FIRST_SPREAD": (0.5, 2),
    "STEP_HOLD": (0.5, 2),
}
"""Lower, higher and, where it has a meaning, off. Those in `DURATIONS` are factors."""
DURATIONS = ("SLOWEST", "SLOWEST_FLOOR", "ON_DELAY", "STEP_HOLD")
DURATIONS += ("LEVEL_MEMORY", "SPREAD_MEMORY", "FIRST_SPREAD")
DATA_SETS = {"filter": "gas", "rate,": "simulated"}
"""A case belongs to the set that its first word names, but for these."""
NOTABLE = 0.05
"""A smaller change of a figure's margin is not printed."""

Outcome = dict[tuple[str, str], float]
"""By case and figure."""
_fits: dict[tuple, SimpleNamespace] = {}


def _key(frame) -> tuple:
    return tuple(frame.columns), len(frame), frame.gather_every(5).hash_rows().sum()


def _answering(model, prediction) -> SimpleNamespace:
    """A stand-in for the model that gives one known prediction."""
    return SimpleNamespace(statistics=model.statistics, start=dict, step=lambda *_: prediction)


def _fit(train, target, options) -> SimpleNamespace:
    with patch.object(fitting, "calibrate", wraps=calibrate) as spy:
        monitor = forewarn.fit(train, target, **options)
    model, training, *rest = spy.call_args.args
    known = _answering(model, model.step(model.start(), few_runs(training.sample)))
    replayed = list(model.replay(training))
    known.replay = lambda _: iter(replayed)
    return SimpleNamespace(monitor=monitor, arguments=(known, training, *rest), seen={})


def _judge(fit: SimpleNamespace, learned, frame):
    if (key := _key(frame)) not in fit.seen:
        scorer = Scorer(learned)
        rows = next(fit.monitor.read(frame).chunks(learned.cleaner.reads, len(frame)))
        screened = scorer.screen(rows)
        fit.seen[key] = screened, learned.model.step(scorer.memory["model"], screened.cleaned.rows)
    screened, prediction = fit.seen[key]
    screened = Screened(*screened[:3], *learned.conditions.beyond(screened.cleaned.rows.values))
    scorer = Scorer(replace(learned, model=_answering(learned.model, prediction)))
    verdicts = learned.tracker.step(scorer.memory["tracker"], scorer.chart(screened)[2])
    changes, turns = verdicts.changes, screened.turns
    deaths = np.unique(turns["row"][(turns["fault"] > 0) & ~turns["lasting"]])
    starts = np.append(changes["row"][changes["kind"] == OPENED], deaths)
    return np.array(STATES)[verdicts.state], starts


def recalibrated(**options) -> cases.Detector:
    """Like `cases.ours`, but it remembers models and predictions, and skips the diagnosis."""

    def detector(train, target):
        if (key := (_key(train), target, repr(options))) not in _fits:
            _fits[key] = _fit(train, target, options)
        fit = _fits[key]
        learned = replace(fit.monitor.learned, **calibrate(*fit.arguments)._asdict())
        return partial(_judge, fit, learned)

    return detector


def measure(data: Path, changed: dict) -> Outcome:
    """The figures that have targets."""
    studied = {name: partial(case, recalibrated()) for name, case in CASES.items()}
    for plant in PLANTS:
        studied[f"simulated {plant}"] = lambda _, p=plant: cases.simulated(recalibrated(), p, SEEDS)
    studied |= {name: case for name, case in OWN_CASES.items() if name.endswith("asset file")}
    for how in own_cases.WAYS_TO_WATCH:
        studied[f"rate, {how}"] = lambda _, how=how: own_cases.rate(how, SEEDS[:2], [0.5])
    with patch.dict(vars(settings), changed):
        return {
            (name, figure): value
            for name, case in studied.items()
            for figure, value in case(data).items()
            if figure in TARGETS[name]
        }


def margin(key: tuple[str, str], value: float) -> float:
    """How far a figure is on the good side of its target: 1 is perfect, and below 0 a miss."""
    lowest, highest = TARGETS[key[0]][key[1]]
    if highest < inf:
        return max((highest - value) / max(highest, 0.01), -2)
    return float(np.clip((value - lowest) / (1 - lowest if lowest < 1 else lowest), -2, 1))


def data_set(key: tuple[str, str]) -> str:
    word = key[0].split()[0]
    return DATA_SETS.get(word, word)


def rank(outcome: Outcome, left_out: str) -> tuple[int, float]:
    """The fewest misses win, and then the widest mean margin."""
    margins = np.array([margin(*each) for each in outcome.items() if data_set(each[0]) != left_out])
    return int((margins < 0).sum()), -margins.mean()


def listed(outcome: Outcome, keys) -> str:
    def told(key) -> str:
        miss = " (miss)" if margin(key, outcome[key]) < 0 else ""
        return f"{key[0]}, {key[1]} {shown(key[1], outcome[key])}{miss}"

    return "; ".join(map(told, keys))


def value_of(name: str, given):
    default = getattr(settings, name)
    if name not in DURATIONS:
        return given
    if isinstance(default, tuple):
        return tuple(round(each * given) for each in default)
    return round(default * given)


def study(data: Path, names: list[str]) -> None:
    outcomes = {"defaults": (defaults := measure(data, {}))}
    print("Defaults:", listed(defaults, defaults), end="\n\n")
    print_row(["variant", "worse", "better"])
    print_row(["---"] * 3)
    for name in names:
        for how, given in zip(("lower", "higher", "off"), VARIANTS[name], strict=False):
            label = f"{name} {how} ({'times ' * (name in DURATIONS)}{given})"
            outcomes[label] = found = measure(data, {name: value_of(name, given)})
            gains = {key: margin(key, found[key]) - margin(key, defaults[key]) for key in found}
            flipped = {
                k for k in found if (margin(k, found[k]) < 0) != (margin(k, defaults[k]) < 0)
            }
            notable = [key for key in found if abs(gains[key]) > NOTABLE or key in flipped]
            sides = ([key for key in notable if sign * gains[key] > 0] for sign in (-1, 1))
            print_row([label, *(listed(found, keys) for keys in sides)])
    print()
    print_row(["left out", "chosen on the others", "its figures then"])
    print_row(["---"] * 3)
    for left_out in dict.fromkeys(map(data_set, defaults)):
        best = min(outcomes, key=lambda label: rank(outcomes[label], left_out))
        own = [key for key in defaults if data_set(key) == left_out]
        print_row([left_out, best, listed(outcomes[best], own)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--settings", nargs="+", default=list(VARIANTS), choices=list(VARIANTS))
    given = parser.parse_args()
    with patch.object(cases, "ours", recalibrated):
        study(given.data, given.settings)


if __name__ == "__main__":
    main()
