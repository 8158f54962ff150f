"""Decides whether an address belongs to a well-known software maker, such as Docker or Bun.

`python -m benchmarks.tables.makers` builds the table of their domains and GitHub accounts.
"""

from functools import cache
from pkgutil import get_data

from capscout.core.risk.patterns import either, has, regex
from capscout.core.risk.tables import vocabulary as v
from capscout.core.risk.tables.flows import TaintSource

_PARTS = r"^https://([a-z0-9.-]+)(/[^\s?#]*)?$"
_GITHUB = ("github.com", "raw.githubusercontent.com")
# Only these subdomains count as the maker's own, since any other may belong to a customer.
_DOWNLOAD_HOST = (
    r"^(?:get|install|bootstrap|cli|sh|dl|downloads?|releases?|pkgs?|packages|sdk|apt|deb|rpm)\."
)
_SITE_HOST = r"^(?:www\.|static\.|cdn\.)?$"
_INSTALLER_PATH = r"^/?[^/]*/?$|^(?:/[^/]+){1,2}/(?:install|setup|get)[^/]*$"
_SERVICE = r"^(?:https://)?(?:(?:www|api|app|console|dashboard|portal)\.)?([\w-]+\.\w+)(?:$|/)"
_FORGE_SETTINGS = r"^https://git(?:hub|lab)\.com/(?:\S+/)?settings\b"
# Paths that leave the maker's own files, or lead to what other people attach to them.
_NOT_THEIRS = r"\.\./|%2e|/(?:files|uploads?|attachments?|pull|users?|~[^/]*)/"
# Installers that the public lists lack. They are spared a rejection, but not a warning.
_ALSO_VETTED = either(
    r"^https://(?:get\.sdkman\.io|deno\.land/(?:x/install/)?install\.\w+|gh\.io/[\w-]+)/?$",
    r"^https://(?:raw\.githubusercontent\.com/ohmyzsh|(?:hf|huggingface)\.co/cli)/",
)


@cache
def _table() -> frozenset[bytes]:
    return frozenset((get_data(__package__, "makers.txt") or b"").split())


def origin(address: bytes) -> TaintSource:
    """Return the taint source for a download from this address.

    MAKER is a maker's own host, and running its code is a note. VETTED, such as a maker's GitHub
    account, is a warning. FETCHED and ANONYMOUS can be rejected.
    """
    if has(rf"{v.SHADY_HOST}|^http://[\w-]+\.", address):
        return TaintSource.ANONYMOUS
    parts = regex(_PARTS).search(address)
    if not parts or has(_NOT_THEIRS, path := parts[2] or b""):
        return TaintSource.FETCHED
    host = parts[1].lower()
    if has(_ALSO_VETTED, address):
        return TaintSource.VETTED
    if host.decode() in _GITHUB:
        account = path[1:].partition(b"/")[0].lower()
        return TaintSource.VETTED if b"@" + account in _table() else TaintSource.FETCHED
    return (
        TaintSource.MAKER
        if host in _table() or _is_on_their_site(host, path)
        else TaintSource.FETCHED
    )


def _is_on_their_site(host: bytes, path: bytes) -> bool:
    labels = host.split(b".")
    for count in (2, 3):  # as in maker.com and maker.co.uk
        if b"." + (domain := b".".join(labels[-count:])) in _table():
            below = host.removesuffix(domain)
            is_a_download_host = has(_DOWNLOAD_HOST, below) and (
                below.count(b".") == 1 or has(r"^\w+\.cloud\.$", below)
            )
            return is_a_download_host or (has(_SITE_HOST, below) and has(_INSTALLER_PATH, path))
    return False


def is_a_makers_service(address: bytes) -> bool:
    """Return whether an address is a well-known maker's own site, console or API."""
    site = regex(_SERVICE).search(address)
    return bool(site and b"." + site[1].lower() in _table()) or has(_FORGE_SETTINGS, address)
