"""An HTTP server on loopback that gives scripted answers and remembers what it was asked.

with MockApi() as api:
    url = api.route("/orders", reply(status=503), reply({"id": 1}))  # the last answer repeats
"""

import json
import ssl
import threading
import time
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit


@dataclass(frozen=True)
class Received:
    method: str
    target: str
    headers: Message
    body: bytes
    at: float

    @property
    def path(self):
        return urlsplit(self.target).path

    @property
    def query(self):
        return parse_qs(urlsplit(self.target).query, keep_blank_values=True)

    def json(self):
        return json.loads(self.body)


@dataclass(frozen=True)
class Reply:
    status: int
    headers: dict
    body: bytes
    hold: threading.Event | None
    reason: str | None = None


HANG_UP = Reply(0, {}, b"", None)
"""Closes the connection without an answer."""


def reply(body=None, status=200, headers=None, *, hold=None):
    """Bytes go as they are and anything else as JSON. With `hold`, the answer waits until that event is set."""
    if isinstance(body, bytes):
        return Reply(status, headers or {}, body, hold)
    content = json.dumps({"ok": True} if body is None else body).encode()
    return Reply(status, {"Content-Type": "application/json", **(headers or {})}, content, hold)


class MockApi:
    def __init__(self, tls=None, host="127.0.0.1"):
        self.requests = []
        self._scripts = {}
        self._lock = threading.Lock()
        self._server = _Server((host, 0), _Handler)
        self._server.answer = self._answer
        if tls:
            # In the thread that accepts, a handshake that stalls would keep the server from stopping.
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True, do_handshake_on_connect=False)
        self.port = self._server.server_port
        self.url = f"{'https' if tls else 'http'}://{host}:{self.port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def route(self, path, *replies):
        """Script a path and give its URL. A reply may be a function of the `Received` request."""
        self._scripts[path] = list(replies) or [reply()]
        return self.url + path

    def _answer(self, request):
        with self._lock:
            self.requests.append(request)
            script = self._scripts.get(request.path, [reply({"error": "no such route"}, 404)])
            answer = script.pop(0) if len(script) > 1 else script[0]
        return answer(request) if callable(answer) else answer


class _Server(ThreadingHTTPServer):
    request_queue_size = 256


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        try:
            super().handle()
        except (ConnectionError, ssl.SSLError):
            self.close_connection = True  # Tests make clients give up on purpose.

    def respond(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        answer = self.server.answer(Received(self.command, self.path, self.headers, body, time.monotonic()))
        if answer is HANG_UP:
            self.close_connection = True
            return
        if answer.hold:
            answer.hold.wait()
        self.send_response(answer.status, answer.reason)
        for name, value in {"Content-Length": len(answer.body), **answer.headers}.items():
            for each in value if isinstance(value, list) else [value]:
                self.send_header(name, str(each))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(answer.body)

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = do_OPTIONS = respond

    def log_message(self, *_):
        pass
