"""Running the demo's web server."""

import logging
import os
import secrets
import socket
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import uvicorn

from mevis_ext.cli.demo.models import SharedModels
from mevis_ext.cli.demo.routes import build_app
from mevis_ext.cli.demo.tabs import Tabs
from mevis_ext.common.errors import InputError
from mevis_ext.inference.predictor import Predictor

_HOST = "127.0.0.1"
_GRACE_SECONDS = 10


def listen(port: int) -> socket.socket:
    if not 0 <= port < 2**16:
        raise InputError(f"--port must be from 0 to 65535, but is {port}.")
    try:
        return socket.create_server((_HOST, port))
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise InputError(f"cannot listen on port {port}: {cause}. Try another --port.") from None


@contextmanager
def serving(predictor: Predictor, listener: socket.socket, max_upload_mb: int) -> Iterator[str]:
    """Serves the page during the block, and yields its address. Its files go when it ends."""
    with (
        _private_files(),
        tempfile.TemporaryDirectory(prefix="mevis-demo-", ignore_cleanup_errors=True) as temporary,
    ):
        tabs, token = Tabs(SharedModels(predictor), Path(temporary)), secrets.token_hex(24)
        app = build_app(tabs, max_upload_mb, token)
        # A request that is inside a model when the process ends would abort it.
        config = uvicorn.Config(
            app, log_level="warning", ws="none", timeout_graceful_shutdown=_GRACE_SECONDS
        )
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            while not server.started:
                if not thread.is_alive():
                    raise OSError("the demo's server did not start.")
                time.sleep(0.05)
            yield f"http://{_HOST}:{listener.getsockname()[1]}/?token={token}"
        finally:
            tabs.close()
            # Uvicorn would report each request that is dropped with a traceback.
            logging.getLogger("uvicorn.error").setLevel(logging.CRITICAL)
            server.should_exit = True
            thread.join(2 * _GRACE_SECONDS)


@contextmanager
def _private_files() -> Iterator[None]:
    """No other account can read what is written meanwhile, in the cache too."""
    earlier = os.umask(0o077)
    try:
        yield
    finally:
        os.umask(earlier)
