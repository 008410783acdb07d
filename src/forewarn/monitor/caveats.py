"""What the user should know about the healthy data, in plain sentences."""

from collections.abc import Iterator

from forewarn.arrays import DAY, MONTH
from forewarn.data.clock import show_time
from forewarn.data.durations import describe_duration
from forewarn.monitor.learned import Origin
from forewarn.monitor.methods import Method

_SHORTEST_SHARE = 0.2
"""Of the time between false events: a shorter healthy span says too little about that rate."""
_TWO_SEASONS = 150 * DAY
_LISTED = 5


def caveats(origin: Origin, method: Method, idle_share: float) -> Iterator[str]:
    if origin.suspect:
        count = len(origin.suspect)
        longest = sorted(sorted(origin.suspect, key=lambda span: span.start - span.end)[:_LISTED])
        listed = "; ".join(
            f"{show_time(start, origin.zone)} to {show_time(end, origin.zone)}"
            for start, end in longest
        )
        yield (
            f"{count} stretch{'es' * (count > 1)} of the healthy span did not look like the rest, "
            f"and {'were' if count > 1 else 'was'} left out: {listed}"
            f"{f'; and {count - _LISTED} shorter' * (count > _LISTED)}."
        )
    if idle_share >= 0.005:
        yield (
            f"In {idle_share:.0%} of the healthy rows the machine was off or settling, or all "
            "readings were dead. Those rows were left out."
        )
    if not origin.timed:
        return
    learned, rate = origin.rows * origin.interval, origin.false_events_per_month
    needed = _SHORTEST_SHARE * MONTH / rate
    if method.rule == "evidence" and learned < needed:
        yield (
            f"{describe_duration(learned)} of healthy data is too short to support {rate:g} false "
            f"events a month; that takes {describe_duration(needed)}. The limits are wider to make "
            "up for it, but there may be more."
        )
    if origin.healthy[-1].end - origin.healthy[0].start < _TWO_SEASONS:
        yield (
            "The healthy span has seen only one season. If the weather affects this machine, "
            "extend the monitor when the next one comes."
        )
