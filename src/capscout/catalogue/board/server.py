"""Serves the board, a local web page that shows and edits the queue and the catalogue."""

import asyncio
import os
import zlib
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import datetime
from importlib.resources import files
from typing import TypeVar

from aiohttp import web
from aiohttp.typedefs import Handler
from attrs import frozen
from cachetools import FIFOCache

from capscout.catalogue.board.page import ListName, PageQuery, PageReader
from capscout.catalogue.catalogue import Catalogue
from capscout.catalogue.queue import Queue
from capscout.catalogue.task import Task
from capscout.core.errors import CapscoutError, FormatError
from capscout.core.values.jsonable import from_jsonable
from capscout.core.values.text import printable, shorten
from capscout.files.formats.documents import read_json
from capscout.files.row_file import Row, StoreError
from capscout.files.threads import run_blocking
from capscout.settings import Settings

T = TypeVar("T")

_STATIC = files("capscout.catalogue.board") / "static"
_CONTENT_TYPES = {
    "html": "text/html",
    "css": "text/css",
    "js": "text/javascript",
    "svg": "image/svg+xml",
}
_MAX_UNDO = 1000
_HOST_NAMES = ("127.0.0.1", "localhost")
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


@frozen
class _NewTask:
    text: str
    since: datetime | None = None  # When the page first tried to send it.


@frozen
class _CardsRequest:
    ids: tuple[str, ...]
    zone: str = ""


@frozen
class _RowVersion:
    """A row, and the version of it that the person saw."""

    id: str
    version: str


@frozen
class _Adoption(_RowVersion):
    adopted: bool


@asynccontextmanager
async def serving(settings: Settings, port: int | None = 0) -> AsyncIterator[str]:
    """Serve the board on loopback and yield its address.

    Port 0 is any free port, and None is the usual one for this data folder.
    """
    runner = web.AppRunner(_Board(settings).application(), access_log=None)
    await runner.setup()
    try:
        await _listen(runner, _usual_ports(settings) if port is None else [port])
        yield f"http://127.0.0.1:{runner.addresses[0][1]}/"
    finally:
        await runner.cleanup()


def _usual_ports(settings: Settings) -> list[int]:
    """Return the ports to try. They are the same at each start, so that an open tab recovers."""
    first = 20_000 + zlib.crc32(os.fsencode(settings.data_dir.absolute())) % 10_000
    return [*range(first, first + 10), 0]


async def _listen(runner: web.AppRunner, ports: list[int]) -> None:
    for port in ports:
        try:
            await web.TCPSite(runner, "127.0.0.1", port).start()
        except OSError as error:
            cause = os.strerror(error.errno) if error.errno else error
        else:
            return
    raise CapscoutError(f"cannot listen on port {ports[0]}: {cause}; try --port 0")


class _Board:
    def __init__(self, settings: Settings) -> None:
        self._queue, self._catalogue = Queue(settings), Catalogue(settings)
        self._pages = PageReader(settings)
        # Removed rows stay here, so that a request can only put back what the board took out.
        self._removed: FIFOCache[tuple[ListName, _RowVersion], Row] = FIFOCache(_MAX_UNDO)
        self._reading = asyncio.Lock()  # Several tabs share one reading of a change.
        self._asking = asyncio.Lock()

    def application(self) -> web.Application:
        app = web.Application(middlewares=[_own_page_only, _errors_as_json])
        # The first reading is the slow one, so it is done before the address is given out.
        app.on_startup.append(lambda _: run_blocking(self._pages.page, PageQuery()))
        app.on_response_prepare.append(_add_headers)
        app.router.add_get("/", _static_file)
        app.add_routes(web.get(f"/{file.name}", _static_file) for file in _STATIC.iterdir())
        app.router.add_get("/api/collection", self._show)
        app.router.add_post("/api/tasks", self._ask)
        app.router.add_post("/api/adoptions", self._adopt)
        app.router.add_post("/api/{list:tasks|entries}/cards", self._show_cards)
        app.router.add_post("/api/{list:tasks|entries}/remove", self._remove)
        app.router.add_post("/api/{list:tasks|entries}/put-back", self._put_back)
        return app

    async def _show(self, request: web.Request) -> web.Response:
        """Answer the page's poll. While it has the latest etag, no row is read."""
        query = from_jsonable(dict(request.query), PageQuery)
        known = request.query.get("etag")
        async with self._reading:
            page = await run_blocking(self._pages.page, query, known)
        if page is None:
            return web.Response(status=204)
        removed = [
            {"list": name, "id": seen.id, "version": seen.version, "title": _title(name, row)}
            for (name, seen), row in self._removed.items()
        ]
        return web.json_response(page | {"removed": removed[::-1]})

    async def _show_cards(self, request: web.Request) -> web.Response:
        """Answer with the current cards for some ids. It is a POST because there can be many."""
        wanted = await _body(request, _CardsRequest)
        async with self._reading:
            cards = await run_blocking(
                self._pages.cards, _list_name(request), wanted.ids, wanted.zone
            )
        return web.json_response(cards)

    async def _ask(self, request: web.Request) -> web.Response:
        new = await _body(request, _NewTask)
        async with self._asking:
            task = await run_blocking(self._queue_once, new)
        return web.json_response({"id": task.id}, status=201)

    def _queue_once(self, new: _NewTask) -> Task:
        """Queue the task, unless an earlier try was saved and its answer never reached the page."""
        text = new.text.strip()
        if since := new.since:
            for task in self._queue.list().items:
                if task.text == text and task.created_at and task.created_at >= since:
                    return task
        return self._queue.add(text)

    async def _adopt(self, request: web.Request) -> web.Response:
        adoption = await _body(request, _Adoption)
        await run_blocking(
            self._catalogue.adopt, adoption.id, adopted=adoption.adopted, version=adoption.version
        )
        return web.Response(status=204)

    async def _remove(self, request: web.Request) -> web.Response:
        name, seen = _list_name(request), await _body(request, _RowVersion)
        remove = self._queue.dismiss if name == "tasks" else self._catalogue.forget
        self._removed[name, seen] = await run_blocking(remove, seen.id, version=seen.version)
        return web.Response(status=204)

    async def _put_back(self, request: web.Request) -> web.Response:
        name, seen = _list_name(request), await _body(request, _RowVersion)
        put_back = self._queue.put_back if name == "tasks" else self._catalogue.put_back
        if (name, seen) not in self._removed:
            raise StoreError(f"{seen.id:.80} is back already, or the board was restarted since")
        await run_blocking(put_back, self._removed[name, seen])
        self._removed.pop((name, seen), None)
        return web.Response(status=204)


def _list_name(request: web.Request) -> ListName:
    return "tasks" if request.match_info["list"] == "tasks" else "entries"


def _title(name: ListName, row: Row) -> str:
    title = row.get("text" if name == "tasks" else "name") or row.get("id")
    return printable(shorten(str(title), 80))


async def _body(request: web.Request, cls: type[T]) -> T:
    data = read_json(await request.read())
    if not isinstance(data, dict):
        raise FormatError("expected a JSON object")
    return from_jsonable(data, cls)


async def _static_file(request: web.Request) -> web.Response:
    name = request.path.removeprefix("/") or "index.html"
    content, content_type = (_STATIC / name).read_bytes(), _CONTENT_TYPES[name.split(".")[-1]]
    return web.Response(body=content, content_type=content_type, charset="utf-8")


@web.middleware
async def _own_page_only(request: web.Request, handler: Handler) -> web.StreamResponse:
    """Refuse a request that does not come from the board's own page.

    Any site in the browser can send requests to loopback. Another Host header means DNS rebinding.
    A browser sends Origin with every POST.
    """
    _, port = request.get_extra_info("sockname", ("", None))
    hosts = {f"{name}:{port}" for name in _HOST_NAMES} | set(_HOST_NAMES if port == 80 else ())
    host = request.headers.get("Host", "").lower()
    origin = request.headers.get("Origin")
    only_reads = origin is None and request.method in ("GET", "HEAD")
    if host not in hosts or not (only_reads or origin == f"http://{host}"):
        raise web.HTTPForbidden(text=f"The board answers only its own page, at 127.0.0.1:{port}.")
    return await handler(request)


async def _add_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)


@web.middleware
async def _errors_as_json(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except CapscoutError as error:
        status = 409 if isinstance(error, StoreError) else 400
        return web.json_response({"error": str(error)}, status=status)
