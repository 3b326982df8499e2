"""An HTTP proxy in front of one loopback server. It counts, delays and spoils requests."""

import http.client
import socket
import struct
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Literal, Self

Fault = Literal[
    "503", "429", "403", "reset", "hang", "lose reply", "cut reply", "stall reply", "no condition"
]
Reply = tuple[int, dict[str, str], bytes]

SLOW_PIECE_BYTES = 16 << 10


@dataclass
class Request:
    method: str
    path: str
    headers: dict[str, str]
    """With names in lower case."""
    fault: Fault | None = None
    status: int = 0
    reply_bytes: int = 0


class Proxy(ThreadingHTTPServer):
    """It serves for as long as its `with` block lasts."""

    request_queue_size = 1024

    def __init__(self, upstream: int, delay: float = 0) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.port, self.upstream, self.delay = self.server_address[1], upstream, delay
        self.requests: list[Request] = []
        self.spoil: Callable[[Request], Fault | None] = lambda _: None
        self.answer: Callable[[Request, bytes], Reply | None] = lambda *_: None
        """Given a request and its body, it may reply in place of the server."""
        self.bytes_per_second: float | None = None
        """Of each body, either way."""
        self.lock = threading.Lock()

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def handle_error(self, *_: Any) -> None:
        """A client may hang up at any time."""


class _Handler(BaseHTTPRequestHandler):
    server: Proxy
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        self.upstream = http.client.HTTPConnection("127.0.0.1", self.server.upstream)
        try:
            super().handle()
        finally:
            self.upstream.close()

    def relay(self) -> None:
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(self.command, self.path, headers)
        body = self.rfile.read(int(headers.get("content-length", 0)))
        self.pause_for(len(body))
        with self.server.lock:
            self.server.requests.append(request)
            fault = request.fault = self.server.spoil(request)
        time.sleep(2 if fault == "hang" else self.server.delay)
        if fault in ("503", "429", "403"):
            code = "AccessDenied" if fault == "403" else "SlowDown"
            # As S3 does, it quotes the request.
            error = f"<Error><Code>{code}</Code><Request>{headers}</Request></Error>".encode()
            return self.reply(request, int(fault), [("Content-Length", str(len(error)))], error)
        if fault in ("reset", "hang"):
            return self.reset()
        if fault == "no condition" and headers.get("if-none-match") == "*":
            return self.overwrite(request, body)
        if own := self.server.answer(request, body):
            status, head, content = own
            length = ("Content-Length", str(len(content)))
            return self.reply(request, status, [*head.items(), length], content)
        self.forward(request, body)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = relay

    def forward(self, request: Request, body: bytes) -> None:
        self.upstream.request(request.method, request.path, body or None, request.headers)
        answer = self.upstream.getresponse()
        content = answer.read()
        if request.fault == "lose reply":
            return self.reset()
        head = [pair for pair in answer.getheaders() if pair[0].lower() != "transfer-encoding"]
        if answer.getheader("Content-Length") is None and request.method != "HEAD":
            head.append(("Content-Length", str(len(content))))
        is_cut = request.fault in ("cut reply", "stall reply")
        self.reply(
            request, answer.status, head, content[: len(content) // 2] if is_cut else content
        )
        if is_cut:
            # A reset at once could discard what has been sent.
            time.sleep(2 if request.fault == "stall reply" else 0.1)
            self.reset()

    def overwrite(self, request: Request, body: bytes) -> None:
        """The condition is signed, so it stays, and its refusal is hidden."""
        self.upstream.request(request.method, request.path, body, request.headers)
        self.upstream.getresponse().read()
        self.reply(request, 200, [("ETag", '"0"'), ("Content-Length", "0")], b"")

    def reply(
        self, request: Request, status: int, head: list[tuple[str, str]], body: bytes
    ) -> None:
        request.status, request.reply_bytes = status, len(body)
        self.send_response_only(status)
        for name, value in head:
            self.send_header(name, value)
        self.end_headers()
        if request.method == "HEAD":
            return
        step = SLOW_PIECE_BYTES if self.server.bytes_per_second else max(len(body), 1)
        for start in range(0, len(body), step):
            self.wfile.write(body[start : start + step])
            self.pause_for(step)

    def pause_for(self, size: int) -> None:
        if self.server.bytes_per_second:
            time.sleep(size / self.server.bytes_per_second)

    def reset(self) -> None:
        self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.close_connection = True
        self.rfile.close()
        self.connection.close()

    def log_message(self, *_: Any) -> None:
        """`Proxy.requests` is the log."""
