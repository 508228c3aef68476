"""Running the demo's web server."""

import logging
import os
import socket
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import gradio as gr
import uvicorn
from fastapi import FastAPI

from mevis_ext.cli.demo.guard import Guard
from mevis_ext.cli.demo.page import CSS, Jobs, build_page
from mevis_ext.common.errors import InputError
from mevis_ext.inference.predictor import Predictor

_HOST = "127.0.0.1"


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
    with tempfile.TemporaryDirectory(prefix="mevis-demo-", ignore_cleanup_errors=True) as temporary:
        files = Path(temporary).resolve()
        jobs = Jobs(predictor, files / "results")
        # Gradio takes these from the environment alone.
        os.environ.update(GRADIO_TEMP_DIR=str(files), GRADIO_ANALYTICS_ENABLED="False")
        app = gr.mount_gradio_app(
            FastAPI(openapi_url=None),
            build_page(jobs, max_upload_mb),
            "/",
            max_file_size=max_upload_mb << 20,
            footer_links=[],
            show_error=False,
            run_history=False,
            ssr_mode=False,
            mcp_server=False,
            enable_monitoring=False,
            theme=gr.themes.Default(font=["system-ui", "sans-serif"], font_mono=["monospace"]),
            css=CSS,
        )
        guarded = Guard(app, uploads=files, results=jobs.folder)
        server = uvicorn.Server(uvicorn.Config(guarded, log_level="warning", ws="none"))
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            while not server.started:
                if not thread.is_alive():
                    raise OSError("the demo's server did not start.")
                time.sleep(0.05)
            yield f"http://{_HOST}:{listener.getsockname()[1]}"
        finally:
            jobs.stop()
            # An open page keeps its connections for ever, so they are not waited for.
            # Uvicorn would report each one that is dropped with a traceback.
            logging.getLogger("uvicorn.error").setLevel(logging.CRITICAL)
            server.should_exit = server.force_exit = True
            thread.join(10)
