"""`forewarn fit`."""

from pathlib import Path
from typing import Annotated

from forewarn.cli.options import Data, Fitting, Json, Reading, text_option
from forewarn.cli.terminal import print_json, say
from forewarn.errors import OptionError


def command(
    data: Data,
    *,
    output: Annotated[
        Path, text_option("MODEL", "The file for the monitor, such as heater.fw.", "-o", "--output")
    ],
    fitting: Fitting,
    extend: Annotated[
        Path | None, text_option("OLD", "Add the healthy span to what this monitor has learned.")
    ] = None,
    rebaseline: Annotated[
        Path | None, text_option("OLD", "Take the healthy span as this monitor's new normal.")
    ] = None,
    as_json: Json = False,
    reading: Reading,
) -> None:
    """Learn from healthy data, and save the monitor."""
    from forewarn.api.monitor import fit, load
    from forewarn.api.places import protect
    from forewarn.cli.showing import show_monitor
    from forewarn.report.monitor_words import monitor_json

    protect([*data, fitting.asset, extend, rebaseline], [output])
    keywords = fitting.keywords()
    if before := extend or rebaseline:
        _require_only_spans(set(keywords), both=bool(extend and rebaseline))
        old = load(before)
        relearn = old.extend if extend else old.rebaseline
        monitor = relearn(old.read(data, **reading), **keywords)
    else:
        monitor = fit(data, **keywords, **reading)
    monitor.save(output)
    if as_json:
        print_json(monitor_json(monitor.learned) | {"files": [str(output)]})
    else:
        show_monitor(monitor.learned)
        say(f"Saved {output}.")


def _require_only_spans(given: set[str], *, both: bool) -> None:
    if both:
        raise OptionError("Give --extend or --rebaseline, not both.")
    if others := sorted(given - {"healthy", "exclude"}):
        option = {"settings": "set"}.get(others[0], others[0]).replace("_", "-")
        raise OptionError(
            f"--{option} cannot change here: the new monitor keeps the old one's tags and method. "
            "Leave it out, or fit afresh."
        )
