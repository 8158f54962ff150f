"""Keeps other sites out, since any page in the user's browser can send requests to loopback."""

from aiohttp import web
from aiohttp.typedefs import Handler

_NAMES = ("127.0.0.1", "localhost")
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


@web.middleware
async def own_page_only(request: web.Request, handler: Handler) -> web.StreamResponse:
    """Refuse a request that does not come from the board's own page.

    Another Host header means DNS rebinding. A browser sends Origin with every POST.
    """
    _, port = request.get_extra_info("sockname", ("", None))
    hosts = {f"{name}:{port}" for name in _NAMES} | set(_NAMES if port == 80 else ())
    host = request.headers.get("Host", "").lower()
    origin = request.headers.get("Origin")
    only_reads = origin is None and request.method in ("GET", "HEAD")
    if host not in hosts or not (only_reads or origin == f"http://{host}"):
        raise web.HTTPForbidden(text=f"The board answers only its own page, at 127.0.0.1:{port}.")
    return await handler(request)


async def add_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)
