"""The board's server. It reads and writes the queue and the catalogue, and does nothing else."""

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

from capscout.catalogue.board.collection import Collection, Selection
from capscout.catalogue.board.guard import add_headers, own_page_only
from capscout.catalogue.board.removals import ListName, Removals
from capscout.catalogue.catalogue import Catalogue
from capscout.catalogue.queue import Queue
from capscout.catalogue.task import Task
from capscout.core.errors import CapscoutError, FormatError
from capscout.core.values.jsonable import from_jsonable
from capscout.files.formats.documents import read_json
from capscout.files.row_file import StoreError
from capscout.files.threads import run_blocking
from capscout.settings import Settings

T = TypeVar("T")

_ASSETS = {
    "/": ("index.html", "text/html"),
    "/ask.js": ("ask.js", "text/javascript"),
    "/board.css": ("board.css", "text/css"),
    "/board.js": ("board.js", "text/javascript"),
    "/cards.js": ("cards.js", "text/javascript"),
    "/lists.js": ("lists.js", "text/javascript"),
    "/place.js": ("place.js", "text/javascript"),
    "/icon.svg": ("icon.svg", "image/svg+xml"),
}


@frozen
class _Question:
    text: str
    since: datetime | None = None  # When the page first tried to send it.


@frozen
class _CardsRequest:
    ids: tuple[str, ...]
    zone: str = ""


@frozen
class _Seen:
    """A row, and the version of it that the person saw."""

    id: str
    version: str


@frozen
class _Decision(_Seen):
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
        self._collection = Collection(settings)
        self._removals = Removals(self._queue, self._catalogue)
        self._reading = asyncio.Lock()  # Several tabs share one reading of a change.
        self._asking = asyncio.Lock()

    def application(self) -> web.Application:
        app = web.Application(middlewares=[own_page_only, _errors_as_json])
        # The first reading is the slow one, so it is done before the address is given out.
        app.on_startup.append(lambda _: run_blocking(self._collection.page, Selection()))
        app.on_response_prepare.append(add_headers)
        app.add_routes(web.get(path, _asset) for path in _ASSETS)
        app.router.add_get("/api/collection", self._show)
        app.router.add_post("/api/tasks", self._ask)
        app.router.add_post("/api/adoptions", self._adopt)
        app.router.add_post("/api/{list:tasks|entries}/cards", self._show_cards)
        app.router.add_post("/api/{list:tasks|entries}/remove", self._remove)
        app.router.add_post("/api/{list:tasks|entries}/put-back", self._put_back)
        return app

    async def _show(self, request: web.Request) -> web.Response:
        """Answer the page's poll. While it has the latest edition, no row is read."""
        selection = from_jsonable(dict(request.query), Selection)
        known = request.query.get("edition")
        async with self._reading:
            page = await run_blocking(self._collection.page, selection, known)
        if page is None:
            return web.Response(status=204)
        return web.json_response(page | {"removed": self._removals.undoable()})

    async def _show_cards(self, request: web.Request) -> web.Response:
        """Answer with the current cards for some ids. It is a POST because there can be many."""
        wanted = await _body(request, _CardsRequest)
        async with self._reading:
            cards = await run_blocking(
                self._collection.cards, _list_name(request), wanted.ids, wanted.zone
            )
        return web.json_response(cards)

    async def _ask(self, request: web.Request) -> web.Response:
        question = await _body(request, _Question)
        async with self._asking:
            task = await run_blocking(self._queue_once, question)
        return web.json_response({"id": task.id}, status=201)

    def _queue_once(self, question: _Question) -> Task:
        """Queue the task, unless an earlier try was saved and its answer never reached the page."""
        text = question.text.strip()
        if since := question.since:
            for task in self._queue.list().items:
                if task.text == text and task.created_at and task.created_at >= since:
                    return task
        return self._queue.add(text)

    async def _adopt(self, request: web.Request) -> web.Response:
        decision = await _body(request, _Decision)
        await run_blocking(
            self._catalogue.adopt, decision.id, adopted=decision.adopted, version=decision.version
        )
        return web.Response(status=204)

    async def _remove(self, request: web.Request) -> web.Response:
        seen = await _body(request, _Seen)
        await run_blocking(self._removals.remove, _list_name(request), seen.id, seen.version)
        return web.Response(status=204)

    async def _put_back(self, request: web.Request) -> web.Response:
        seen = await _body(request, _Seen)
        await run_blocking(self._removals.put_back, _list_name(request), seen.id, seen.version)
        return web.Response(status=204)


def _list_name(request: web.Request) -> ListName:
    return "tasks" if request.match_info["list"] == "tasks" else "entries"


async def _body(request: web.Request, cls: type[T]) -> T:
    data = read_json(await request.read())
    if not isinstance(data, dict):
        raise FormatError("expected a JSON object")
    return from_jsonable(data, cls)


async def _asset(request: web.Request) -> web.Response:
    name, content_type = _ASSETS[request.path]
    content = files("capscout.catalogue.board").joinpath("static", name).read_bytes()
    return web.Response(body=content, content_type=content_type, charset="utf-8")


@web.middleware
async def _errors_as_json(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except CapscoutError as error:
        status = 409 if isinstance(error, StoreError) else 400
        return web.json_response({"error": str(error)}, status=status)
