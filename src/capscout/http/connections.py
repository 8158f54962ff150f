"""Makes a single HTTP exchange with aiohttp, using the environment's proxy and certificates.

aiohttp's `trust_env` is not used, because it would also send the passwords in .netrc.
"""

import asyncio
import os
import socket
import ssl
from collections.abc import Mapping
from importlib.metadata import version
from urllib.request import getproxies, proxy_bypass

import aiohttp
from aiohttp.abc import AbstractResolver, ResolveResult
from yarl import URL

from capscout.core.errors import ErrorKind
from capscout.core.protocols.http import HttpFailure
from capscout.core.values.addresses import quote_credentials
from capscout.core.values.text import printable, shorten
from capscout.files.safe_io import cause_of
from capscout.files.threads import run_blocking
from capscout.http import addresses
from capscout.http.response import HttpResponse, short_url

_ERROR_BODY_BYTES = 8 * 1024
_CONNECTIONS_PER_HOST = 32
# These limits matter only when the search's deadline is far off.
_TIMEOUT = aiohttp.ClientTimeout(total=None, sock_connect=30, sock_read=90)
_USER_AGENT = f"capscout/{version('capscout')}"
# OpenSSL itself reads SSL_CERT_FILE and SSL_CERT_DIR.
_CA_VARIABLES = ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS")


class Unreachable(HttpFailure):
    """A transient network failure, which is worth retrying."""


class Connections:
    """The open connections of one event loop."""

    def __init__(self) -> None:
        # Public-only requests have their own session, so they never reuse an unchecked connection.
        self._sessions: dict[bool, aiohttp.ClientSession] = {}
        self._proxies: dict[URL, URL | None] = {}
        self._tls: ssl.SSLContext | None = None
        self._tls_lock = asyncio.Lock()

    async def aclose(self) -> None:
        while self._sessions:
            await self._sessions.popitem()[1].close()

    async def exchange(
        self,
        url: URL,
        body: bytes | None,
        headers: Mapping[str, str],
        *,
        limit: int,
        public_only: bool,
    ) -> HttpResponse:
        """Send a GET, or a POST if there is a body, and return the response with any status."""
        host, origin = url.raw_host or "", url.origin()
        try:
            if origin not in self._proxies:
                self._proxies[origin] = await run_blocking(proxy_for, url)
            proxy = self._proxies[origin]
            # A proxy resolves the name itself, so no socket's address can be checked behind one.
            if public_only and (
                await addresses.is_private(host) if proxy else addresses.is_private_as_written(host)
            ):
                raise addresses.PrivateAddress
            if "https" in (url.scheme, proxy and proxy.scheme):
                async with self._tls_lock:
                    self._tls = self._tls or await run_blocking(_tls_context)
            async with self._session(public_only and not proxy).request(
                "GET" if body is None else "POST",
                url,
                data=body,
                headers=headers,
                allow_redirects=False,
                proxy=proxy,
                ssl=self._tls or True,
            ) as response:
                return HttpResponse(
                    status=response.status,
                    url=str(url.with_user(None)),
                    headers=response.headers,
                    body=await _read_body(response, url, limit),
                )
        except (aiohttp.ClientError, OSError, ValueError) as error:
            raise _network_failure(error, url) from None

    def _session(self, public_only: bool) -> aiohttp.ClientSession:
        if public_only not in self._sessions:
            self._sessions[public_only] = aiohttp.ClientSession(
                connector=aiohttp.TCPConnector(
                    limit=0,  # With a total limit, hung hosts could starve the others.
                    limit_per_host=_CONNECTIONS_PER_HOST,
                    resolver=_Resolver(),
                    socket_factory=addresses.public_socket if public_only else None,
                ),
                cookie_jar=aiohttp.DummyCookieJar(),
                headers={"User-Agent": _USER_AGENT},
                middlewares=[_disable_resend],
                timeout=_TIMEOUT,
            )
        return self._sessions[public_only]


class _Resolver(AbstractResolver):
    """Resolves names in capscout's own threads, since the application may fill the loop's pool."""

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_UNSPEC
    ) -> list[ResolveResult]:
        found = await run_blocking(socket.getaddrinfo, host, port, family, socket.SOCK_STREAM)
        return [
            ResolveResult(
                hostname=host,
                # This keeps the interface of a link-local IPv6 address.
                host=socket.getnameinfo(address, socket.NI_NUMERICHOST | socket.NI_NUMERICSERV)[0],
                port=port,
                family=kind,
                proto=protocol,
                flags=socket.AI_NUMERICHOST | socket.AI_NUMERICSERV,
            )
            for kind, _, protocol, _, address in found
        ]

    async def close(self) -> None:
        pass


async def _disable_resend(
    request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    """Stop aiohttp from resending a GET by itself, which would bypass retries and budgets."""
    try:
        return await send(request)
    except aiohttp.ClientConnectorError:
        raise
    except (aiohttp.ClientOSError, aiohttp.ServerDisconnectedError):
        raise aiohttp.ClientConnectionError from None


async def _read_body(response: aiohttp.ClientResponse, url: URL, limit: int) -> bytes:
    """Return the body, or raise if it is over `limit`. An error response's body is truncated."""
    declared = 0 if "Content-Encoding" in response.headers else response.content_length or 0
    body = bytearray()
    async for chunk in response.content.iter_chunked(64 * 1024):
        body += chunk
        if response.status >= 300:
            if len(body) > _ERROR_BODY_BYTES:
                break
        elif max(len(body), declared) > limit:
            message = f"{short_url(url)} is over the limit of {limit:,} bytes"
            raise HttpFailure(message, kind=ErrorKind.INVALID)
    return bytes(body)


def proxy_for(url: URL) -> URL | None:
    """Return the proxy for a URL, if any. It blocks: macOS and Windows may resolve the host."""
    proxies = getproxies()
    proxy_url = proxies.get(url.scheme) or proxies.get("all")
    if (
        not proxy_url
        or addresses.is_loopback(url.host or "")
        or proxy_bypass(f"{url.host}:{url.port}")
    ):
        return None
    try:
        proxy = URL(quote_credentials(proxy_url if "://" in proxy_url else f"http://{proxy_url}"))
    except ValueError:
        proxy = URL()
    if proxy.scheme not in ("http", "https") or not proxy.host:
        message = f"the proxy is not an http:// or https:// one; set {url.scheme.upper()}_PROXY"
        raise HttpFailure(message, kind=ErrorKind.SETTINGS)
    return proxy


def _tls_context() -> ssl.SSLContext:
    context = ssl.create_default_context()
    context.set_alpn_protocols(["http/1.1"])
    for variable in _CA_VARIABLES:
        if path := os.environ.get(variable):
            try:
                context.load_verify_locations(*((None, path) if os.path.isdir(path) else (path,)))
            except OSError as error:
                message = f"{variable} names {path}, which holds no certificates: {cause_of(error)}"
                raise HttpFailure(message, kind=ErrorKind.SETTINGS) from None
    return context


def _network_failure(error: Exception, url: URL) -> HttpFailure:
    """Convert an aiohttp error, replacing its message, which may quote a password."""
    shown_url = short_url(url)
    cause = error.os_error if isinstance(error, aiohttp.ClientConnectorError) else error
    match error:
        case _ if isinstance(cause, addresses.PrivateAddress):
            message = f"{shown_url} is a private address, to which an untrusted link may not lead"
            return HttpFailure(message, kind=ErrorKind.INVALID)
        case aiohttp.ClientSSLError():
            why = cause.verify_message if isinstance(cause, ssl.SSLCertVerificationError) else cause
            return HttpFailure(
                f"no trusted connection to {url.host}: {printable(shorten(str(why), 120))}; "
                "for a private authority, set SSL_CERT_FILE",
                kind=ErrorKind.NETWORK,
            )
        case aiohttp.ClientHttpProxyError(status=status):
            kind = ErrorKind.AUTH if status == 407 else ErrorKind.NETWORK
            return HttpFailure(f"the proxy answered {status} for {url.host}", kind=kind)
        case aiohttp.ClientProxyConnectionError():
            message = f"cannot reach the proxy at {error.host}:{error.port} for {url.host}"
        case aiohttp.ClientConnectorDNSError():
            message = f"cannot find the host {url.host}"
        case aiohttp.ClientConnectorError(errno=number):
            reason = os.strerror(number) if number else "no route"
            message = f"cannot connect to {url.host_port_subcomponent}: {reason}"
        case TimeoutError():
            return Unreachable(f"{shown_url} stopped answering", kind=ErrorKind.TIMEOUT)
        case ValueError() | aiohttp.ClientResponseError():
            return HttpFailure(f"no valid HTTP exchange with {shown_url}", kind=ErrorKind.INVALID)
        case _:
            message = f"the answer from {shown_url} was cut off or damaged"
    return Unreachable(message, kind=ErrorKind.NETWORK)
