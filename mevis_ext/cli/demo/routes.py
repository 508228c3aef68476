"""What the demo's server answers. A tab's key is random, and only that tab knows it.

Every request carries the token in its address. A cookie would also be sent to other accounts'
servers on this machine, as browsers do not keep cookies apart by port.
"""

import re
import secrets
import shutil
import uuid
from collections.abc import Awaitable, Callable
from contextlib import ExitStack
from pathlib import Path, PureWindowsPath
from typing import Annotated, Any

from fastapi import Depends, FastAPI, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse, HTMLResponse, JSONResponse
from fastapi.staticfiles import StaticFiles

from mevis_ext.cli.demo.tabs import EXPIRED, Question, Tab, Tabs
from mevis_ext.common.errors import InputError, explanation
from mevis_ext.data.datasets.annotation_files import safe_name
from mevis_ext.inference.output_folder import OVERLAY_NAME

# Another name means that some web site has pointed its own at this machine.
_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")
_HEADERS = {
    "content-security-policy": "default-src 'self' data:; frame-ancestors 'none'",
    "referrer-policy": "no-referrer",
}
_PAGE = Path(__file__).with_name("page")
_NO_TOKEN = (
    "Open the whole address that `mevis demo` printed, with its token. Each start has a new one."
)


def build_app(tabs: Tabs, max_upload_mb: int, token: str) -> FastAPI:
    app = FastAPI(openapi_url=None)

    @app.middleware("http")
    async def guard(request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
        host = request.headers.get("host", "")
        own = f"http://{host}"
        if not _OWN_HOST.fullmatch(host) or request.headers.get("origin", own) != own:
            return Response("Forbidden", 403)
        given = request.query_params.get("token", "")
        if not secrets.compare_digest(given.encode(), token.encode()):
            return JSONResponse({"detail": _NO_TOKEN}, 403)
        response = await answer(request)
        response.headers.update(_HEADERS)
        return response

    @app.exception_handler(InputError)
    @app.exception_handler(OSError)
    def refuse(_: Request, error: Exception) -> Response:
        # The user knows the upload by its name alone.
        message = re.sub(
            rf"{re.escape(str(tabs.folder))}/\w+/(upload/)?", "", str(explanation(error))
        )
        return JSONResponse({"detail": f"Error: {message}"}, 400)

    def tab_of(key: str) -> Tab:
        if key not in tabs.by_key:
            raise HTTPException(410, EXPIRED)
        return tabs.by_key[key]

    Own = Annotated[Tab, Depends(tab_of)]

    def frame_of(tab: Own, frame: int) -> int:
        return min(max(frame, 0), len(tab.source) - 1)

    @app.get("/")
    def page() -> Response:
        return HTMLResponse((_PAGE / "index.html").read_text("utf-8").replace("$token", token))

    @app.put("/tabs/{key}")
    async def upload(key: str, name: str, request: Request) -> Any:
        folder = tabs.folder / uuid.uuid4().hex
        path = folder / "upload" / safe_name(PureWindowsPath(name).name, "the name")
        path.parent.mkdir(parents=True)
        with ExitStack() as on_failure:
            on_failure.callback(shutil.rmtree, folder)
            size = 0
            with open(path, "wb") as file:
                # To the end, or the browser would not hear the answer.
                async for chunk in request.stream():
                    if (size := size + len(chunk)) <= max_upload_mb << 20:
                        file.write(chunk)
            if size > max_upload_mb << 20:
                raise HTTPException(413, f"Error: {path.name} is larger than {max_upload_mb} MB.")
            tabs.add(key, await run_in_threadpool(Tab, folder, path))
            on_failure.pop_all()
        return tab_of(key).state()

    @app.get("/tabs/{key}")
    async def state(key: str) -> Any:
        return tabs.by_key[key].state() if key in tabs.by_key else None

    @app.post("/tabs/{key}/run")
    async def run(tab: Own, question: Question) -> Any:
        tabs.start(tab, question)
        return tab.state()

    @app.post("/tabs/{key}/stop")
    async def stop(tab: Own) -> Any:
        tab.stop("Stopped.")
        return tab.state()

    @app.get("/tabs/{key}/frames/{frame}")
    def view(tab: Own, index: Annotated[int, Depends(frame_of)]) -> Any:
        return tab.view(index)

    @app.get("/tabs/{key}/frames/{frame}/picture")
    def picture(tab: Own, index: Annotated[int, Depends(frame_of)]) -> Response:
        return Response(tab.picture(index), media_type="image/jpeg")

    @app.get("/tabs/{key}/results/{result}/overlay")
    def overlay(tab: Own, result: str) -> Response:
        return FileResponse(tab.saved(result).record.with_name(OVERLAY_NAME))

    @app.post("/tabs/{key}/results/{result}/{kind}")
    def prepare(tab: Own, result: str, kind: str) -> None:
        """Apart from the download, so that the page can show why there is none."""
        tab.download(result, kind)

    @app.get("/tabs/{key}/results/{result}/{kind}")
    def download(tab: Own, result: str, kind: str) -> Response:
        path = tab.download(result, kind)
        return FileResponse(path, filename=f"{tab.source.name} {path.name}")

    app.mount("/", StaticFiles(directory=_PAGE))
    return app
