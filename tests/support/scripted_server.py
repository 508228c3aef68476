"""An OpenAI-compatible server on loopback that answers from a script."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

MODEL = "scripted"


CORRECT = '{"correct": true}'


def verdict(accept=(), doubt=(), reason="It fits.", **more):
    return json.dumps({"reason": reason, "accept": list(accept), "doubt": list(doubt), **more})


def texts(request):
    parts = (p for m in request["messages"] if m["role"] == "user" for p in m["content"])
    return " ".join(part["text"] for part in parts if part["type"] == "text")


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self._answer(lambda: {"data": [{"id": MODEL, "object": "model"}]})

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self._answer(lambda: self._complete(request))

    def _complete(self, request):
        if request["model"] != MODEL:
            return 404
        is_trial = "test of the connection" in texts(request)
        (self.server.trials if is_trial else self.server.requests).append(request)
        script = self.server.trial if is_trial else self.server.script
        reply = script(request) if callable(script) else script.pop(0)
        reply = reply() if callable(reply) else reply
        if not isinstance(reply, str):
            return reply
        choice = {"index": 0, "message": {"role": "assistant", "content": reply}}
        return {"choices": [choice], "usage": {"prompt_tokens": 100, "completion_tokens": 7}}

    def _answer(self, make):
        self.server.headers.append(str(self.headers))
        given = self.headers["Authorization"]
        reply = 401 if self.server.key and given != f"Bearer {self.server.key}" else make()
        reply, said = reply if isinstance(reply, tuple) else (reply, f"no, {given}")
        status = reply if isinstance(reply, int) else 200
        body = json.dumps(reply if status == 200 else {"error": {"message": said}})
        with suppress(OSError):  # The client may have given up.
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.send_header("Retry-After-Ms", "1")
            self.send_header("Location", "/elsewhere")
            self.end_headers()
            self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


@contextmanager
def scripted_server():
    """Its `script` is a list of replies, or a function of the request. A number is a status.

    Its `trial` answers the request that is sent at the start, in the same way.
    """
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.script, server.requests, server.headers, server.key = [], [], [], ""
        server.trial, server.trials = lambda request: texts(request), []
        server.address = f"http://127.0.0.1:{server.server_port}/v1"
        server.options = ["MODEL.VLM_SELECTOR.BASE_URL", server.address]
        server.options += ["MODEL.VLM_SELECTOR.MODEL", MODEL]
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
