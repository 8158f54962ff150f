"""A server on its own thread, so that it serves async tests, sync tests and subprocesses alike.

with GitHubServer() as github:
    github.fail("hang", path="/search")   # any of FAULTS, a status, or a Reply
    ...
    github.requests                       # all that it was asked
"""

import hashlib
import json
import socket
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

from attrs import Factory, define, evolve, frozen

FAULTS = ("rate-limit", "html", "cut", "hang", "reset", "shape")


@frozen
class Request:
    method: str
    target: str  # as sent
    path: str  # decoded
    query: dict
    headers: object  # by names in any letter case
    body: bytes


@frozen
class Reply:
    body: bytes = b""
    status: int = 200
    headers: dict = Factory(dict)
    cut: bool = False  # close the connection half way through the body


def json_reply(value, status=200, headers=None):
    headers = {"Content-Type": "application/json; charset=utf-8", **(headers or {})}
    return Reply(json.dumps(value).encode(), status, headers)


def text_reply(text, status=200, headers=None):
    headers = {"Content-Type": "text/plain; charset=utf-8", **(headers or {})}
    return Reply(as_bytes(text), status, headers)


def redirect(location, status=302):
    return Reply(status=status, headers={"Location": location})


def as_bytes(content):
    return content.encode() if isinstance(content, str) else content


def with_etag(request, reply):
    etag = f'"{hashlib.sha256(reply.body).hexdigest()[:16]}"'
    if request.headers.get("If-None-Match") == etag:
        return Reply(status=304, headers={"ETag": etag})
    return evolve(reply, headers={**reply.headers, "ETag": etag})


@define
class _Fault:
    how: object
    path: str
    times: float


class Server:
    """Serves `routes`: by path, a Reply or a function of the Request. Subclasses add `answer`."""

    def __init__(self, routes=None, *, tls=None):
        self.routes = dict(routes or {})
        self.requests = []
        self.delay = 0.0  # seconds before each answer
        self._faults = []
        self._lock = threading.Lock()
        self._closing = threading.Event()
        self._listener = _Listener(("127.0.0.1", 0), _Handler)
        self._listener.owner = self
        if tls:
            self._listener.socket = tls.wrap_socket(self._listener.socket, server_side=True)
        self.url = f"http{'s' if tls else ''}://127.0.0.1:{self._listener.server_port}"
        threading.Thread(target=self._listener.serve_forever, args=(0.05,), daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self._closing.set()
        with suppress(OSError):  # This wakes the serving thread at once, where the system allows.
            self._listener.socket.shutdown(socket.SHUT_RDWR)
        self._listener.shutdown()
        self._listener.server_close()

    def fail(self, how, *, path="", times=float("inf")):
        """Fail the next `times` requests whose path has `path` in it."""
        assert how in FAULTS or isinstance(how, int | Reply), how
        self._faults.append(_Fault(how, path, times))

    def recover(self):
        self._faults.clear()

    @property
    def paths(self):
        return [request.path for request in self.requests]

    def answer(self, request):
        return self.error(404, "Not Found")

    def error(self, status, message):
        return text_reply(message, status)

    def rate_limit(self):
        return text_reply("Rate limit exceeded", 429, {"Retry-After": "3400"})

    def _serve(self, request):
        """None closes the connection without a word."""
        with self._lock:
            self.requests.append(request)
            fault = next((f for f in self._faults if f.times and f.path in request.path), None)
            if fault:
                fault.times -= 1
        how = fault.how if fault else None
        if self._closing.wait(None if how == "hang" else self.delay) or how == "reset":
            return None
        match how:
            case Reply():
                return how
            case int():
                return self.error(how, "Failure")
            case "rate-limit":
                return self.rate_limit()
            case "html":
                return Reply(b"<!doctype html><h1>Sign in</h1>", 200, {"Content-Type": "text/html"})
            case "shape":
                return json_reply({"data": {"hits": []}})
        route = self.routes.get(request.path, self.answer)
        reply = route(request) if callable(route) else route
        return evolve(reply, cut=True) if how == "cut" else reply


class _Listener(ThreadingHTTPServer):
    request_queue_size = 256

    def handle_error(self, request, client_address):
        with suppress(OSError):  # a client that has left
            raise


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        target = urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        query = dict(parse_qsl(target.query, keep_blank_values=True))
        request = Request(self.command, self.path, unquote(target.path), query, self.headers, body)
        reply = self.server.owner._serve(request)
        self.close_connection |= reply is None or reply.cut
        if reply is None:
            return
        self.send_response(reply.status)
        for name, value in {"Content-Length": len(reply.body), **reply.headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(reply.body[: len(reply.body) // 2] if reply.cut else reply.body)

    do_POST = do_GET

    def log_message(self, *_):
        pass
