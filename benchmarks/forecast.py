"""Scores the time to limit on simulated wear and on NASA's turbofan engines.

    python benchmarks/forecast.py [DATA_FOLDER] [--first-seed 9000] [--seeds 40]

Simulated wear goes through a monitor's stream: a heater fouls or a turbine loses efficiency, at a
steady, rising or falling pace, and passes its limit after 4 to 20 days. Forecasts are read at 40,
60 and 80% of that time. The truth is when the two-day mean of the residual does pass the limit.

The straight line is fitted to the last quarter, half or all of the same history, and the best of
the three is shown. A line that never reaches the limit, or a forecast with no far end, counts as
three times the age of the history.
"""

import argparse
import tomllib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import forewarn
from forewarn.arrays import DAY, MINUTE
from forewarn.diagnosis.forecast import forecast
from forewarn.simulation.plants import PLANTS, Fault, simulate

STEP, HEALTHY_DAYS, ONSET = 5 * MINUTE, 14, 16 * DAY
WEAR = {
    "heater": ("fouling", "outlet_temperature", (0.15, 0.35)),
    "turbine": ("efficiency-loss", "exhaust_temperature", (0.02, 0.05)),
}
"""The fault, the tag that is limited, and the range of the fault's size at the limit."""
PACES = {
    "steady": lambda age: age,
    "rising": lambda age: age**2,
    "rising fast": lambda age: np.expm1(2 * age) / np.expm1(2),
    "falling": lambda age: age**0.75,
}
WINDOWS = (0.25, 0.5, 1.0)
OVERRUN = 1.25


@dataclass(frozen=True)
class Case:
    truth: float
    age: float
    interval: tuple[float, float, float] | None
    lines: list[float]


def straight_lines(history, limit):
    """Steps from the last point to the limit, for each window."""
    found = []
    for share in WINDOWS:
        recent = history[-int(share * len(history)) :]
        slope, now = np.polyfit(np.arange(1 - len(recent), 1), recent, 1)
        found.append(max((limit - now) / slope, 0) if slope > 0 else np.inf)
    return found


def wear_cases(seed):
    random = np.random.default_rng(seed)
    plant, pace = list(WEAR)[seed % 2], list(PACES.values())[seed // 2 % len(PACES)]
    kind, tag, sizes = WEAR[plant]
    life, size = random.uniform(4, 20) * DAY, random.uniform(*sizes)
    ages = np.linspace(0, OVERRUN, 26)
    parts = zip(ages[:-1] * life, np.diff(size * pace(ages)), strict=True)
    faults = [Fault(kind, part, ONSET + int(age), int(ages[1] * life)) for age, part in parts]
    run = {"days": (ONSET + OVERRUN * life) / DAY, "step": STEP, "seed": seed}
    worn, asset = (
        simulate(plant, faults=faults, **run).frame,
        tomllib.loads(PLANTS[plant].asset_text),
    )
    healthy = worn[: HEALTHY_DAYS * DAY // STEP]
    residuals = forewarn.fit(healthy, asset=asset).score(worn).residuals[tag].fill_nan(None)
    residuals = residuals.fill_null(strategy="forward") * np.sign(residuals[-1000:].mean())
    true = residuals.rolling_mean(2 * DAY // STEP, center=True).to_numpy()
    onset, limit = ONSET // STEP, round(float(true[int((ONSET + life) // STEP)]), 2)
    end, residuals = int(np.argmax(true >= limit)), residuals.to_numpy()

    monitor = forewarn.fit(healthy, asset=asset | {"limits": {tag: limit}})
    stream, done = monitor.stream(), 0
    for share in (0.4, 0.6, 0.8):
        row = int(onset + share * (end - onset))
        stream.push(worn[done:row])
        done, event, interval = row, stream.open_event, None
        if event and event.limit_earliest:
            now = worn["time"].dt.epoch("us")[row - 1]
            stamps = event.limit_earliest, event.limit_expected, event.limit_latest
            interval = tuple((stamp - now) / DAY if stamp else np.inf for stamp in stamps)
        # The line is told the true onset, which the monitor has to find.
        lines = [steps * STEP / DAY for steps in straight_lines(residuals[onset:row], limit)]
        yield share, Case((end - row) * STEP / DAY, (row - onset) * STEP / DAY, interval, lines)


def turbofan_cases(folder):
    """The deviation is the mix of sensors that best tells old from new in engines 1 to 50."""
    table = np.loadtxt(folder / "turbofan" / "train_FD001.txt")
    sensors = table[:, 5:][:, table[table[:, 0] <= 50, 5:].std(axis=0) > 0.01]
    engines = [sensors[table[:, 0] == number] for number in range(1, 101)]
    new = np.vstack([engine[:20] for engine in engines[:50]])
    old = np.vstack([engine[-5:] for engine in engines[:50]])
    mix = np.linalg.solve(np.cov(old.T), old.mean(axis=0) - new.mean(axis=0))
    deviations = [(engine - new.mean(axis=0)) @ mix for engine in engines]
    limit = np.mean([np.polyfit(np.arange(-9, 1), each[-10:], 1)[1] for each in deviations[:50]])
    for deviation in deviations[50:]:
        for share in (0.6, 0.75, 0.9):
            history = deviation[: int(share * len(deviation))]
            trend = forecast(history, limit)
            left, lines = len(deviation) - len(history), straight_lines(history, limit)
            yield share, Case(left, len(history), trend and trend.reached, lines)


def show(title, unit, found):
    print(f"\n## {title}\n\nErrors are mean absolute, in {unit}.\n")
    print("| at | forecast made | covered | error of median | of midpoint | of straight line |")
    print("|---|---|---|---|---|---|")
    for share in [*sorted({share for share, _ in found}), None]:
        cases = [case for at, case in found if share in (at, None)]
        made = [case for case in cases if case.interval]
        truth = np.array([case.truth for case in made])
        most = 3 * np.array([case.age for case in made])
        early, middle, late = np.array([case.interval for case in made]).T
        covered = np.mean((early <= truth) & (truth <= late))
        guesses = [
            middle,
            (early + np.minimum(late, most)) / 2,
            *np.array([c.lines for c in made]).T,
        ]
        errors = np.abs(np.minimum(guesses, most) - truth).mean(axis=1)
        print(
            f"| {f'{share:.0%}' if share else 'all'} | {len(made)} of {len(cases)} | {covered:.0%} "
            f"| {errors[0]:.3g} | {errors[1]:.3g} | {errors[2:].min():.3g} |"
        )


def false_trends(seeds):
    """How often a fault that came at once and stayed put is given a trend."""
    trends = []
    for seed in seeds:
        plant = list(WEAR)[seed % 2]
        kind, _, sizes = WEAR[plant]
        run = simulate(plant, days=22, step=STEP, seed=seed, faults=[Fault(kind, sizes[0], ONSET)])
        stream = forewarn.fit(run.frame[: HEALTHY_DAYS * DAY // STEP], asset=run.asset).stream()
        for day, rows in enumerate(run.frame.iter_slices(DAY // STEP)):
            stream.push(rows)
            if day >= ONSET // DAY and (event := stream.open_event):
                trends.append(event.trend_per_day is not None)
    print(f"\nA step fault was given a trend in {sum(trends)} of {len(trends)} daily readings.")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", nargs="?", type=Path)
    parser.add_argument("--first-seed", type=int, default=9000)
    parser.add_argument("--seeds", type=int, default=40)
    given = parser.parse_args()
    if given.data:
        show("Turbofan engines 51 to 100", "cycles", list(turbofan_cases(given.data)))
    if seeds := range(given.first_seed, given.first_seed + given.seeds):
        show("Simulated wear", "days", [found for seed in seeds for found in wear_cases(seed)])
        false_trends(seeds[:16])


if __name__ == "__main__":
    main()
