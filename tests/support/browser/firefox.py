"""A stock Firefox, which Playwright cannot drive. It takes WebDriver's commands on a socket."""

import itertools
import json
import socket
import subprocess
import time
from contextlib import contextmanager


def until(condition, seconds=120):
    end = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < end, "it never happened"
        time.sleep(0.1)
    return value


@contextmanager
def firefox(program, folder):
    """Yields a function that sends a command. Downloads go to `folder`."""
    (profile := folder / "profile").mkdir()
    options = {"marionette.port": 0, "browser.download.folderList": 2}
    options |= {"browser.download.dir": str(folder)}
    lines = (f'user_pref("{key}", {json.dumps(value)});\n' for key, value in options.items())
    (profile / "user.js").write_text("".join(lines))
    command = [program, "--headless", "--marionette", "--no-remote", "--profile", profile]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            note = profile / "MarionetteActivePort"
            port = int(until(lambda: note.exists() and note.read_text()))
            with socket.create_connection(("127.0.0.1", port), 120) as link:
                yield _session(link)
        finally:
            process.terminate()


def _session(link):
    stream, numbers = link.makefile("rb"), itertools.count()

    def receive():
        return json.loads(stream.read(int(b"".join(iter(lambda: stream.read(1), b":")))))

    def send(name, **arguments):
        message = json.dumps([0, next(numbers), f"WebDriver:{name}", arguments]).encode()
        link.sendall(b"%d:%s" % (len(message), message))
        *_, error, result = receive()
        assert error is None, error
        return result.get("value")

    receive()
    send("NewSession")
    return send
