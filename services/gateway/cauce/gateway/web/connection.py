"""uvicorn's HTTP connection, with the limits on size and time that it lacks, and less work for each request."""

import asyncio
from http import HTTPStatus
from typing import cast

import httptools
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from cauce.gateway.load import too_slow
from cauce.gateway.problems import Problem
from cauce.gateway.web.exchange import problem_response

MAX_HEAD_BYTES = 64 * 1024
HEAD_TOO_LARGE = f"the URL and headers exceed {MAX_HEAD_BYTES:,} bytes"

_BYTES_PER_TIMEOUT = 1024 * 1024
"""A large upload gets the time anew for each of these."""
_FINAL_STATUS_LINES = (b"HTTP/1.1 2", b"HTTP/1.1 3", b"HTTP/1.1 4", b"HTTP/1.1 5")


class _Output:
    """Sends a response's head together with its body. Apart, each costs a system call and a packet."""

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport = transport
        self._head = b""
        self.is_closing = transport.is_closing
        self.abort = transport.abort

    def write(self, data: bytes) -> None:
        if not self._head and data.startswith(_FINAL_STATUS_LINES):
            self._head = data
        else:
            head, self._head = self._head, b""
            self._transport.write(head + data)

    def flush(self) -> None:
        if self._head and not self.is_closing():
            self.write(b"")

    def close(self) -> None:
        self.flush()
        self._transport.close()


class Connection(HttpToolsProtocol):
    _head_bytes = 0
    """Received since the request began or its body last grew: headers or trailers, which the parser keeps."""
    _body_bytes = 0
    _seen: tuple[object, bool] | None = None
    """The request that the last look found, and whether it had been answered."""
    _seen_since_s = 0.0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._output = _Output(transport)
        self.transport = cast(asyncio.Transport, self._output)

    def data_received(self, data: bytes) -> None:
        self._head_bytes += len(data)
        try:
            self.parser.feed_data(data)
        except httptools.HttpParserUpgrade as upgrade:
            self._ignore_upgrade(data[upgrade.args[0] :])
        except httptools.HttpParserError as error:
            self._refuse(400, f"the request is not valid HTTP: {error}")
        else:
            if self._head_bytes > MAX_HEAD_BYTES:
                self._refuse(431, HEAD_TOO_LARGE)

    def on_body(self, body: bytes) -> None:
        self._head_bytes = 0
        self._body_bytes += len(body)
        if self._body_bytes >= _BYTES_PER_TIMEOUT:
            self._body_bytes, self._seen = 0, None
        super().on_body(body)

    def on_message_begin(self) -> None:
        self._head_bytes = self._body_bytes = 0
        super().on_message_begin()

    def on_response_complete(self) -> None:
        """As uvicorn's, but `end_if_stalled` stands in for its keep-alive timer."""
        self._output.flush()
        if not self.transport.is_closing():
            self.flow.resume_reading()
            if self.pipeline:
                self._start_asgi_task(*self.pipeline.pop())

    def end_if_stalled(self, now_s: float, read_timeout_s: float) -> None:
        """Called now and then, which spares every request a timer of its own."""
        answered = self.cycle is not None and self.cycle.scope is self.scope and self.cycle.response_complete
        in_hand = self.cycle is not None and not self.cycle.response_complete and not self.cycle.more_body
        if in_hand or self._seen is None or self._seen[0] is not self.scope or self._seen[1] != answered:
            self._seen, self._seen_since_s = (self.scope, answered), now_s
        elif now_s - self._seen_since_s > (self.timeout_keep_alive if answered else read_timeout_s):
            if answered or self.scope is None or self.transport.is_closing():
                self.transport.abort()
            else:
                self._refuse(408, too_slow(read_timeout_s))

    def _should_upgrade(self) -> bool:
        return True  # So that uvicorn starts nothing, and `_ignore_upgrade` can.

    def _ignore_upgrade(self, rest: bytes) -> None:
        """Java's client offers HTTP/2 on every request. The parser then skips the body, so a new one starts over."""
        headers = [b"%b: %b\r\n" % header for header in self.headers if header[0] != b"upgrade"]
        if len(headers) == len(self.headers):
            return self._refuse(400, "this is not a proxy")
        line = b"%b %b HTTP/1.1\r\n" % (self.parser.get_method(), self.url)
        self.parser = httptools.HttpRequestParser(self)
        return self.data_received(b"".join([line, *headers, b"\r\n", rest]))

    def _refuse(self, status: int, detail: str) -> None:
        _, headers, body = problem_response(Problem(status, detail))
        assert isinstance(body, bytes)
        lines = [b"%b: %b\r\n" % header for header in (*headers, (b"connection", b"close"))]
        line = b"HTTP/1.1 %d %b\r\ncontent-length: %d\r\n" % (status, HTTPStatus(status).phrase.encode(), len(body))
        if not self.transport.is_closing():
            self.transport.write(b"".join([line, *lines, b"\r\n", body]))
            self.transport.close()
