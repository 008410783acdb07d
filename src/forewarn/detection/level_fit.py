"""While an event is open, a Kalman filter follows each residual as a function of load and time.

Most faults show more at some loads than at others, and many grow. What the filter does not foresee
is news. All statistics share its gain, and each has its own scatter.
"""

import numpy as np

from forewarn.arrays import Floats, Records, inner_kernel, kernel
from forewarn.detection.ledger import SHAPE, TERMS, Ledger, at_load

_UNKNOWN = np.array([1e6, 1e3, 1e2, 1e1, 1e-1])
"""The variance of each term at the start, over that of a block's level."""


@kernel
def foresee(ledger: Ledger, rules: Records, load: float) -> tuple[Floats, float]:
    """Move on by one block. Gives each term's covariance with the level at this load, and the
    standard error of the forecast, in scatters."""
    fit, covariance = ledger.fit, ledger.covariance
    if not ledger.clocks[0].blocks:
        fit[:], covariance[:] = 0.0, 0.0
        loosen(ledger)
    for trend in range(SHAPE, TERMS):
        term = trend - SHAPE
        for at in range(len(fit)):
            fit[at, term] += fit[at, trend]
        for other in range(TERMS):
            covariance[term, other] += covariance[trend, other]
        for other in range(TERMS):
            covariance[other, term] += covariance[other, trend]
    # Random walks of these sizes give the terms about the wanted memory, and the trends twice that.
    pulls = np.empty(TERMS)
    for term in range(TERMS):
        covariance[term, term] += (
            rules.memory**-2 / 4**term if term < SHAPE else (2 * rules.memory) ** -4
        )
        pulls[term] = covariance[term, 0] + load * (
            covariance[term, 1] + load * covariance[term, 2]
        )
    return pulls, np.sqrt(1 + pulls[0] + load * (pulls[1] + load * pulls[2]))


@inner_kernel
def learn(ledger: Ledger, rules: Records, pulls: Floats, spread: float) -> None:
    """Take in the errors on the last block. `pulls` and `spread` are from `foresee`."""
    clock = ledger.clocks[0]
    clock.blocks += 1
    fading = 1 / min(clock.blocks, 4 * rules.memory)
    for term in range(TERMS):
        gain = pulls[term] / spread**2
        for at in range(len(ledger.fit)):
            ledger.fit[at, term] += gain * ledger.lines[at].error
        for other in range(TERMS):
            ledger.covariance[term, other] -= gain * pulls[other]
    for line in ledger.lines:
        line.scatter += fading * (abs(line.error) / spread - line.scatter)


@inner_kernel
def loosen(ledger: Ledger) -> None:
    """Make the terms unknown again, as after a change."""
    for term in range(TERMS):
        ledger.covariance[term, term] += _UNKNOWN[term]


@inner_kernel
def fall_back(ledger: Ledger) -> None:
    """The newest event has ended, so expect what the older ones hold."""
    clock = ledger.clocks[0]
    for at in range(len(ledger.lines)):
        terms = ledger.fit[at]
        for term in range(TERMS):
            terms[term] = 0.0 if term else ledger.lines[at].floor
            for place in range(clock.open if term < SHAPE else 0):
                terms[term] += ledger.shapes[place, at, term]
        ledger.lines[at].earlier = at_load(terms, clock.usual_load)
    clock.breaks = 0
    loosen(ledger)
