"""`forewarn serve`: from a plant file to a listening service."""

import gc
import logging
import os
import signal
import socket
import ssl
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from forewarn.errors import OptionError
from forewarn.fleet.plant_file import blaming, load_plant
from forewarn.live.settings import Server, Settings, read_settings
from forewarn.live.store import Store

if TYPE_CHECKING:
    from forewarn.live.service import Service

_EXTRA = ("apprise", "asyncua", "fastapi", "paho", "prometheus_client", "uvicorn")
_NOISY = ("apprise", "asyncua", "urllib3")
"""Their messages may quote URLs with passwords. Their failures are reported in our own words."""

log = logging.getLogger("forewarn.live")


def serve(
    path: Path, *, alongside: "Callable[[Service], None] | None" = None, **server: Any
) -> None:
    """Run until Ctrl-C or SIGTERM. `alongside` runs in a thread of its own."""
    require_extra()
    import uvicorn

    from forewarn.live.service import Service
    from forewarn.live.web.app import make_app

    plant = load_plant(path)
    with blaming(str(path)):
        settings = read_settings(plant, **server)
    with ExitStack() as stack:
        stack.enter_context(_logging(settings))
        folder = settings.storage.folder or plant.folder / f"{path.stem}-store"
        store = stack.enter_context(closing(Store(folder)))
        _check_certificate(own := settings.server)
        listener = stack.enter_context(_bound(own))
        address = _address(own, listener.getsockname()[1])
        service = Service(plant, settings, store, (own.url or address).rstrip("/"))
        config = uvicorn.Config(
            make_app(service),
            log_config=None,
            access_log=False,
            server_header=False,
            ws="none",
            lifespan="off",
            timeout_graceful_shutdown=5,
            ssl_certfile=own.certificate,
            ssl_keyfile=own.private_key,
        )
        # The monitors stay for good. Searching them for garbage would stall a page now and then.
        gc.collect()
        gc.freeze()
        stack.enter_context(service.running())
        if alongside:
            threading.Thread(target=alongside, args=(service,), daemon=True).start()
        count = len(service.engine.assets)
        log.info("Watching %d of %d assets. Store: %s", count, len(plant.entries), folder)
        log.info("Console: %s (Ctrl-C stops it)", address)
        if threading.current_thread() is threading.main_thread():
            # uvicorn raises the signal again once it has stopped; this lets the store close first.
            before = signal.signal(signal.SIGTERM, signal.default_int_handler)
            stack.callback(signal.signal, signal.SIGTERM, before)
        with suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])


def require_extra() -> None:
    if missing := [name for name in _EXTRA if find_spec(name) is None]:
        raise OptionError(
            f"The live service needs {', '.join(missing)}. "
            'Install its extra: pip install "forewarn[live]"'
        )


def _bound(server: Server) -> socket.socket:
    """Take the port before the monitors are fitted, so that a clash shows at once."""
    listener = socket.socket(
        socket.AF_INET6 if ":" in server.host else socket.AF_INET, proto=socket.IPPROTO_TCP
    )
    if os.name == "posix":  # On Windows this option would let two programs share the port.
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((server.host, server.port))
        listener.listen()
    except (OSError, TypeError) as error:
        listener.close()
        raise OptionError(
            f"Cannot listen on {server.host}, port {server.port}: "
            f"{getattr(error, 'strerror', error)}. "
            "Stop the program that uses the port, or choose another with --port."
        ) from None
    return listener


def _address(server: Server, port: int) -> str:
    host = socket.gethostname() if server.host in ("0.0.0.0", "::") else server.host
    scheme = "https" if server.certificate else "http"
    return f"{scheme}://{f'[{host}]' if ':' in host else host}:{port}"


def _check_certificate(server: Server) -> None:
    if server.certificate:
        try:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(server.certificate, server.private_key, password="")
        except OSError as error:
            raise OptionError(
                f"[server]: The certificate and key cannot be used ({error}). "
                "Give a matching pair of PEM files, the key without a password."
            ) from None


@contextmanager
def _logging(settings: Settings) -> Iterator[None]:
    class Redacting(logging.Formatter):
        def format(self, record: logging.LogRecord) -> str:
            return settings.redact(super().format(record))

    handler = logging.StreamHandler(sys.stdout)
    handler.setFormatter(Redacting("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    for name in _NOISY:
        logging.getLogger(name).setLevel(logging.CRITICAL + 1)
    log.setLevel(logging.INFO)
    logging.getLogger().addHandler(handler)
    try:
        yield
    finally:
        logging.getLogger().removeHandler(handler)
