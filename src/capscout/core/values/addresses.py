"""Removes passwords and tokens from URLs and git addresses, so they can be printed and stored.

People paste passwords without percent-encoding them, and mistype schemes. A URL parser then
mistakes part of the password for the host or the path, so this module finds the credentials itself.
"""

import re
from typing import NamedTuple
from urllib.parse import quote

# `git:` and `git+` are the prefixes of an id. The scheme may lack its colon or a slash.
_SCHEME = r"(?i)\s*(?:git[+:])?(?P<name>[a-z][a-z0-9+]*)(?::/{1,3}|;?//)(?!/)"
_SCHEMES_WITH_PUBLIC_USER = ("ssh", "git")  # Over HTTP, the user name is often a token.
_PORT = r"(?::\d{1,5})?"
_NUMERIC_OR_LOCAL_HOST = r"(?:localhost|\d{1,3}(?:\.\d{1,3}){3}|\[[0-9a-f:.]+\])"
_DOTTED_HOST = r"[a-z0-9][\w.-]{0,250}\.[a-z]{2,24}"
_EVIDENT_HOST = rf"(?:{_NUMERIC_OR_LOCAL_HOST}|{_DOTTED_HOST}){_PORT}"
_ANY_HOST = rf"(?:[\w.%-]*|\[[\w:.%]+\]){_PORT}"
_CANNOT_BE_A_USER = rf"(?i){_NUMERIC_OR_LOCAL_HOST}{_PORT}|{_DOTTED_HOST}"
_WITHOUT_SCHEME = (
    rf"(?is)(?P<prefix>\s*(?:git[+:])?+)(?!npm:|github:|file:)"
    rf"(?P<credentials>[\w.%+-]+:.+)@(?={_EVIDENT_HOST}(?:[/:?#]|$))"
)
_PARAMETERS = r"(?s)(?:\?|[&;#\s][\w-]{1,40}=).*"
_ADDRESS_IN_TEXT = r"(?i)\b[a-z][a-z0-9+]{0,20}:/(?!/USER:PASSWORD@)\S*[^\s'\"`.,:;)]"


class _Parts(NamedTuple):
    prefix: str  # The scheme with its separator.
    credentials: str  # The user name and password, without the `@` after them.
    location: str  # Everything from the host on.


def redact(address: str) -> str:
    """Return the address without its credentials and its query.

    An SSH user name is kept. A path on this machine, or an id such as `npm:name@1.0`, is unchanged.
    """
    if (parts := _split(address)) is None:
        return address
    user, scheme = parts.credentials.partition(":")[0], re.match(_SCHEME, address)
    keeps_user = user and scheme and scheme["name"].lower().endswith(_SCHEMES_WITH_PUBLIC_USER)
    location = re.sub(_PARAMETERS, "", parts.location)
    return parts.prefix + (f"{user}@" if keeps_user else "") + location


def redact_text(text: str) -> str:
    """Return a message with every address in it redacted, and with no query after a bare path."""
    text = re.sub(_ADDRESS_IN_TEXT, lambda found: redact(found[0]), text)
    return re.sub(r"(?<=\S)\?[\w-]{1,40}=[^\s'\"`]*", "", text)


def quote_credentials(address: str) -> str:
    """Percent-encode the credentials, so that any URL parser finds the host that `redact` shows."""
    parts = _split(address)
    if parts is None or not parts.credentials or not parts.prefix.endswith("://"):
        return address
    credentials = quote(parts.credentials, safe="%:!$'()*+,", errors="surrogatepass")
    return f"{parts.prefix}{credentials}@{parts.location}"


def has_ambiguous_host(address: str) -> bool:
    """Return whether a URL parser would take part of the credentials for the host."""
    parts = _split(address)
    return parts is not None and any(mark in parts.credentials for mark in "/?#")


def _split(address: str) -> _Parts | None:
    """Split an address around its credentials. Return None if it is not a network address."""
    if scheme := re.match(_SCHEME, address):
        rest = address[scheme.end() :]
        if _is_local_path(scheme):
            return None
        at = _end_of_credentials(rest)
        return _Parts(scheme[0], rest[: max(at, 0)], rest[at + 1 :])
    if found := re.match(_WITHOUT_SCHEME, address):
        return _Parts(found["prefix"], found["credentials"], address[found.end() :])
    if re.match(rf"(?i)(?:git[+:])?(?:[\w.-]+@)?{_EVIDENT_HOST}[/:?]", address):
        return _Parts("", "", address)
    return None


def _is_local_path(scheme: re.Match[str]) -> bool:
    """Return whether the match starts a `file:` URL, a `git:/path` id or a Windows drive."""
    name = scheme["name"].lower()
    return name == "file" or len(name) == 1 or (name == "git" and scheme[0].endswith(":/"))


def _end_of_credentials(rest: str) -> int:
    """Return the index of the `@` before the host in what follows the scheme, or -1."""
    authority = re.split(r"[/?#]", rest, maxsplit=1)[0]
    at = authority.rfind("@")
    if re.fullmatch(_CANNOT_BE_A_USER, authority) or "@" not in rest[len(authority) :]:
        return at
    if re.fullmatch(_ANY_HOST, authority[at + 1 :]):
        # The authority is already valid, and a later `@` may just start a ref or an npm scope.
        later = rf"(?i)(?<!/)@(?={_EVIDENT_HOST}/)"
    else:
        later, at = rf"@(?={_ANY_HOST}/)", rest.rfind("@")
    return max((found.start() for found in re.finditer(later, rest)), default=at)
