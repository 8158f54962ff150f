"""Turns aiohttp's network errors into failures that a user can act on."""

import os
import ssl

import aiohttp
from yarl import URL

from capscout.core.errors import ErrorKind
from capscout.core.protocols.http import HttpFailure
from capscout.core.values.text import printable, shorten
from capscout.http.addresses import PrivateAddress
from capscout.http.answer import place_of
from capscout.http.retries import Unreachable


def failure_for(error: Exception, url: URL) -> HttpFailure:
    """Return the failure in our own words, as aiohttp's can quote a URL's or a proxy's password."""
    place = place_of(url)
    cause = error.os_error if isinstance(error, aiohttp.ClientConnectorError) else error
    match error:
        case _ if isinstance(cause, PrivateAddress):
            return HttpFailure(
                f"{place} is a private address, to which a stranger's link may not lead",
                kind=ErrorKind.INVALID,
            )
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
            return Unreachable(f"{place} stopped answering", kind=ErrorKind.TIMEOUT)
        case ValueError() | aiohttp.ClientResponseError():
            return HttpFailure(f"no valid HTTP exchange with {place}", kind=ErrorKind.INVALID)
        case _:
            message = f"the answer from {place} was cut off or damaged"
    return Unreachable(message, kind=ErrorKind.NETWORK)
