"""Reads proxy and certificate settings from the environment.

aiohttp's `trust_env` is not used, because it would also send the passwords in .netrc.
"""

import os
import ssl
from urllib.request import getproxies, proxy_bypass

from yarl import URL

from capscout.core.errors import ErrorKind
from capscout.core.protocols.http import HttpFailure
from capscout.core.values.addresses import quote_credentials
from capscout.files.files import cause_of
from capscout.http.addresses import is_loopback

# Beside SSL_CERT_FILE and SSL_CERT_DIR, which OpenSSL reads itself.
_CA_VARIABLES = ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS")


def proxy_for(url: URL) -> URL | None:
    """Return the proxy for a URL, if any. It blocks: macOS and Windows may resolve the host."""
    proxies = getproxies()
    named = proxies.get(url.scheme) or proxies.get("all")
    if not named or is_loopback(url.host or "") or proxy_bypass(f"{url.host}:{url.port}"):
        return None
    try:
        proxy = URL(quote_credentials(named if "://" in named else f"http://{named}"))
    except ValueError:
        proxy = URL()
    if proxy.scheme not in ("http", "https") or not proxy.host:
        raise HttpFailure(
            f"the proxy is not an http:// or https:// one; set {url.scheme.upper()}_PROXY to one",
            kind=ErrorKind.SETTINGS,
        )
    return proxy


def tls_context() -> ssl.SSLContext:
    """Return a TLS context that trusts the configured authorities. It blocks to read them."""
    context = ssl.create_default_context()
    context.set_alpn_protocols(["http/1.1"])
    for variable in _CA_VARIABLES:
        if path := os.environ.get(variable):
            try:
                context.load_verify_locations(*((None, path) if os.path.isdir(path) else (path,)))
            except OSError as error:
                raise HttpFailure(
                    f"{variable} names {path}, which holds no certificates: {cause_of(error)}",
                    kind=ErrorKind.SETTINGS,
                ) from None
    return context
