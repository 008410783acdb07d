"""`forewarn serve`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option


def command(
    plant: Annotated[Path, Argument(metavar="PLANT", help="The plant file: a list of assets.")],
    *,
    host: Annotated[
        str | None,
        Option(metavar="ADDRESS", help="Where to listen. Any but 127.0.0.1 needs a token."),
    ] = None,
    port: Annotated[
        int | None, Option(metavar="N", min=0, max=65535, help="The port. Default: 8000.")
    ] = None,
) -> None:
    """Watch a running plant, with a console for the shift.

    Readings come from OPC UA, MQTT, a folder of exports or, with no source named, from posts to
    /api/readings. A plant file looks like this:

    \b
    [[assets]]
    name = "Heater 6"
    monitor = "heater6.fw"
    [sources.broker]
    kind = "mqtt"
    host = "broker.plant.example"
    topics = "unit3/{asset}"
    """
    from forewarn.live.server import serve

    given: dict[str, Any] = {"host": host, "port": port}
    serve(plant, **{key: value for key, value in given.items() if value is not None})
