"""What the demo's server answers.

Left alone, Gradio hands out uploads, and fetches any URL that a request gives in place of a file.
"""

import json
import os
import re
from pathlib import Path
from typing import Any

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_FILE, _JOB = "/gradio_api/file=", "/gradio_api/queue/join"
_PAGE_ROUTES = re.compile(
    r"/(|config|theme\.css|favicon\.ico|manifest\.json|(assets|static|svelte)/.+"
    r"|gradio_api/(app_id|info|upload|upload_progress|queue/data|heartbeat/\w+|cancel))"
)
# Another name means that some web site has pointed its own at this machine.
_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")
# With this, the browser loads nothing from elsewhere, whatever a later Gradio may ask for.
_POLICY = "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:"
_MAX_JOB_BYTES = 1 << 16


class Guard:
    """Lets through the page's own requests, jobs on uploaded files, and downloads of results."""

    def __init__(self, app: ASGIApp, uploads: Path, results: Path) -> None:
        self._app, self._uploads, self._results = app, uploads, results

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        request, route = Request(scope, receive), scope["path"]
        already_read: list[Message] = []
        if not _is_from_this_page(request):
            allowed = False
        elif route.startswith(_FILE):
            allowed = _is_within(route.removeprefix(_FILE), self._results)
        elif route == _JOB and int(request.headers.get("content-length", -1)) in range(
            _MAX_JOB_BYTES
        ):
            body = await request.body()
            already_read.append({"type": "http.request", "body": body})
            allowed = self._names_only_uploads(body)
        else:
            allowed = bool(_PAGE_ROUTES.fullmatch(route))

        async def receive_again() -> Message:
            return already_read.pop() if already_read else await receive()

        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).setdefault("content-security-policy", _POLICY)
            await send(message)

        answer = self._app if allowed else PlainTextResponse("Forbidden", 403)
        await answer(scope, receive_again, send_with_policy)

    def _names_only_uploads(self, body: bytes) -> bool:
        entries: list[dict[str, Any]] = []

        def note(entry: dict[str, Any]) -> dict[str, Any]:
            entries.append(entry)
            return entry

        try:
            json.loads(body, object_hook=note)
        except (ValueError, RecursionError):
            return False
        return all(_is_within(each["path"], self._uploads) for each in entries if "path" in each)


def _is_from_this_page(request: Request) -> bool:
    host = request.headers.get("host", "")
    own = f"http://{host}"
    return bool(_OWN_HOST.fullmatch(host)) and request.headers.get("origin", own) == own


def _is_within(path: Any, folder: Path) -> bool:
    if not isinstance(path, str) or "\0" in path or not os.path.isabs(path):
        return False
    return Path(os.path.realpath(path)).is_relative_to(folder)
