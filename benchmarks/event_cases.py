"""Whether simulated faults, alone or two in turn, become one rightly named event each."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from detection_cases import Figures
from diagnosis import CAUSES, HEALTHY, draw, draw_bias

import forewarn
from forewarn.arrays import DAY
from forewarn.simulation.plants import PLANTS, Fault, simulate

DAYS = 34
OPPOSITES = {"fouling": "improved after maintenance", "level too high": "level too low"}
OPPOSITES |= {second: first for first, second in OPPOSITES.items()}
"""One of these after the other is the same fault shrinking."""
CLEAR = 3
"""A fault is drawn again unless, alone, it takes a watched tag to this many smallest shifts."""


def draw_fault(plant: str, monitor, healthy, onset_day: float, random) -> tuple[str, Fault]:
    """The cause that should be named, and a step or ramp in the equipment or a watched sensor."""
    onset, chosen = int(random.uniform(onset_day, onset_day + 2) * DAY), PLANTS[plant]
    if random.random() < 1 / 3:
        tag = str(random.choice(monitor.targets))
        size = draw_bias(random, chosen.sensors[tag].unit, healthy[tag].mean())
        return f"sensor fault in {tag}", Fault("sensor-bias", size, onset, tag=tag)
    name = str(random.choice(list(chosen.faults)))
    cause, low, high = CAUSES[name]
    return cause, Fault(
        name, draw(random, low, high), onset, max(int(random.uniform(-2, 2) * DAY), 0)
    )


def runs(plant: str, seed: int, pairs: int) -> Iterator[tuple[list[str], list[Fault], list[dict]]]:
    """Each pair's first fault alone, then both: the causes, the faults and the events."""
    plain, random = simulate(plant, days=DAYS, seed=seed), np.random.default_rng(seed)
    monitor = forewarn.fit(plain.frame, healthy=HEALTHY, asset=plain.asset)
    shifts = {tag: shift for tag, (shift, _) in monitor.detectable.items()}

    twin = simulate(plant, days=2, seed=seed).frame

    def scored(faults: Sequence[Fault]):
        return monitor.score(simulate(plant, days=DAYS, seed=seed, faults=faults).frame)

    def clear_fault(day: float, other: str) -> tuple[str, Fault]:
        while True:
            cause, fault = draw_fault(plant, monitor, plain.frame, day, random)
            trial = simulate(plant, days=2, seed=seed, faults=[replace(fault, onset=0, ramp=0)])
            moved = (trial.frame.select(*shifts) - twin.select(*shifts)).mean()
            if cause not in (other, OPPOSITES.get(other)) and any(
                abs(moved[tag][0]) > CLEAR * shifts[tag] for tag in shifts
            ):
                return cause, fault

    for _ in range(pairs):
        first = clear_fault(15, "")
        both = [first, clear_fault(25, first[0])]
        for drawn in (both[:1], both):
            causes, faults = map(list, zip(*drawn, strict=True))
            yield causes, faults, scored(faults).events.to_dicts()


def named_rightly(causes: list[str], events: list[dict]) -> bool:
    """As many events as faults, each with its cause first or tied for first."""
    told = [event["cause"].split(" or ") for event in events]
    return len(told) == len(causes) and all(map(list.__contains__, told, causes))


def two_faults(plant: str, seeds: Sequence[int], pairs: int = 6) -> Figures:
    found = [each for seed in seeds for each in runs(plant, seed, pairs)]
    alone, both = found[::2], found[1::2]
    return {
        "one fault, one event": float(np.mean([len(events) == 1 for *_, events in alone])),
        "two faults, two events": float(np.mean([len(events) == 2 for *_, events in both])),
        "two, each named rightly": float(np.mean([named_rightly(c, e) for c, _, e in both])),
    }
