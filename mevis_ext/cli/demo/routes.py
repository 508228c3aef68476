"""What the demo's server answers. A tab's key is random, and only that tab knows it.

Every request carries the token in its address. A cookie would also be sent to other accounts'
servers on this machine, as browsers do not keep cookies apart by port.
"""

import re
import secrets
import shutil
import time
import uuid
from collections.abc import Awaitable, Callable
from contextlib import ExitStack
from pathlib import Path, PureWindowsPath
from typing import Annotated, Any

from fastapi import Depends, FastAPI, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse, HTMLResponse, JSONResponse
from fastapi.staticfiles import StaticFiles

from mevis_ext.cli.demo import views
from mevis_ext.cli.demo.commands import Click, Command, FrameView
from mevis_ext.cli.demo.files import largest_upload, open_upload, write_download
from mevis_ext.cli.demo.tab import Tab
from mevis_ext.cli.demo.tabs import EXPIRED, Tabs
from mevis_ext.cli.demo.wording import explain
from mevis_ext.data.datasets.annotation_files import safe_name

# Another name means that some web site has pointed its own at this machine.
_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")
_HEADERS = {
    "content-security-policy": "default-src 'self' data:; frame-ancestors 'none'",
    "referrer-policy": "no-referrer",
    "cache-control": "no-store",  # Or frames would stay on the disk after the demo has stopped.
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
        # The page's files have it as their folder, so that a module's imports have it too.
        given = request.query_params.get("token", request.url.path.split("/")[1])
        if not secrets.compare_digest(given.encode(), token.encode()):
            return JSONResponse({"detail": _NO_TOKEN}, 403)
        try:
            response = await answer(request)
        except Exception as error:
            response = JSONResponse({"detail": explain(error)}, 400)
        response.headers.update(_HEADERS)
        tabs.wake()
        return response

    def seen(key: str, visit: str = "") -> Tab | None:
        if tab := tabs.by_key.get(key):
            tab.seen_at, tab.visit = time.monotonic(), visit
        return tab

    Seen = Annotated[Tab | None, Depends(seen)]

    def kept(tab: Seen) -> Tab:
        if tab is None:
            raise HTTPException(410, EXPIRED)
        return tab

    Own = Annotated[Tab, Depends(kept)]

    @app.get("/")
    def page() -> Response:
        return HTMLResponse((_PAGE / "index.html").read_text("utf-8").replace("$token", token))

    @app.put("/tabs/{key}")
    async def upload(key: str, tab: Seen, name: str, request: Request) -> Any:
        name = safe_name(PureWindowsPath(name).name, "the name")
        folder = tab.folder if tab else tabs.folder / uuid.uuid4().hex
        path = folder / uuid.uuid4().hex / name
        path.parent.mkdir(parents=True)
        with ExitStack() as on_failure:
            on_failure.callback(shutil.rmtree, path.parent if tab else folder)
            size, most = 0, largest_upload(path, limit := max_upload_mb << 20)
            with open(path, "wb") as file:
                # To the end, or the browser would not read the response.
                async for chunk in request.stream():
                    if (size := size + len(chunk)) <= most:
                        file.write(chunk)
            if size > most:
                said = f"Error: {name} is larger than {most >> 20} MB, which --max-upload sets."
                raise HTTPException(413, said)
            video = await run_in_threadpool(open_upload, tabs.models, path, tab, limit)
            on_failure.pop_all()
        if tab:
            await run_in_threadpool(tab.open, video)
        else:
            tabs.add(key, tab := Tab(tabs.models, folder, video))
        return await run_in_threadpool(state, tab)

    @app.get("/tabs/{key}")
    def state(tab: Seen, frame: int = 0) -> Response:
        return JSONResponse(tab and views.state(tab, frame))

    @app.post("/tabs/{key}/command")
    def command(tab: Own, command: Command, frame: int = 0) -> Response:
        tab.do(command)
        return state(tab, frame)

    @app.post("/tabs/{key}/click")
    def click(tab: Own, click: Click) -> Response:
        tab.click(click)
        return state(tab, click.view.frame)

    @app.post("/tabs/{key}/prepare")
    def prepare(tab: Own, view: FrameView) -> None:
        """While a frame is looked at, so that a click on it is quick."""
        tabs.models.prepare(editor := tab.editor, view.index_in(editor.source), view.window)

    @app.post("/tabs/{key}/leave")
    def leave(key: str, visit: str) -> None:
        if tab := tabs.by_key.get(key):
            tab.ended_visit = visit

    @app.get("/tabs/{key}/pictures/{frame}")
    def picture(tab: Own, frame: int, whole: bool = False) -> Response:
        return Response(views.picture(tab.editor, frame, whole), media_type="image/jpeg")

    @app.post("/tabs/{key}/downloads")
    def prepare_download(tab: Own, kind: str) -> str | None:
        """Apart from the download, so that the page can show why there is none."""
        return write_download(tab, kind, tabs.wake)

    @app.get("/tabs/{key}/downloads/{file}")
    def download(tab: Own, file: str) -> Response:
        if file not in tab.files:
            raise HTTPException(410, "That download has expired.")
        return FileResponse(tab.files[file], filename=tab.files[file].name)

    app.mount(f"/{token}", StaticFiles(directory=_PAGE))
    return app
