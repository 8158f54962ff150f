"""Parses the address of a team's PostgreSQL store.

No message quotes the address, since it may hold a password. psycopg's parser is not used here,
because the prompt hook needs the store's name and cannot afford to import psycopg.
"""

import re
from urllib.parse import unquote

from attrs import field, frozen

from capscout.files.row_file import StoreError

# A bare @ or / in a password does not match, where libpq would read part of it as the host.
_URI = re.compile(
    r"postgres(?:ql)?://(?:(?P<user>[^:@/?]*)(?::[^@/?]*)?@)?"
    r"(?P<servers>[^@/?]*)(?:/(?P<dbname>[^@?]*))?(?:\?(?P<query>[^@]*))?"
)
_SERVER = re.compile(r"(?:\[(?P<ipv6>[^]]*)\]|(?P<host>[^:]*))(?::(?P<port>.*))?")
# After a wrong or missing separator, a password ends up inside one of these, which messages quote.
_PLAIN_OPTIONS = {
    "host": r"[\w.-]*|[0-9A-Fa-f:.]*(%\w+)?|[/@][^=;&]*",
    "port": r"[0-9]{0,5}",
    "dbname": r"[^=:;&@]*",
    "user": r"[^=;&]*",
}
_MAY_HOLD_ANYTHING = ("password", "sslpassword", "options")

MALFORMED = (
    "the store's address (CAPSCOUT_STORE, or the setting `store`) is not of the form "
    "postgresql://USER:PASSWORD@HOST:PORT/DATABASE; percent-encode any @ / ? & % in a part"
)


@frozen
class StoreAddress:
    """The parts of an address, under the names of libpq's connection options."""

    options: dict[str, str] = field(repr=False)

    @property
    def shown(self) -> str:
        """The host, port and database, which are safe to print."""
        host, port, name = (self.options.get(key, "") for key in ("host", "port", "dbname"))
        return f"postgresql://{host}{f':{port}' if port else ''}/{name}"

    @property
    def identity(self) -> str:
        """A text that tells stores apart, and stays the same when the password changes."""
        rest = (self.options.get(key) for key in ("hostaddr", "user", "service", "options"))
        return " ".join([self.shown, *filter(None, rest)])


def read_address(text: str) -> StoreAddress:
    """Parse the address. Raises StoreError, without quoting it, if it looks mistyped."""
    if not (uri := _URI.fullmatch(text.strip())) or "\0" in unquote(text):
        raise StoreError(MALFORMED)
    servers = [found for part in uri["servers"].split(",") if (found := _SERVER.fullmatch(part))]
    encoded = {name: uri[name] for name in ("user", "dbname")} | {
        "host": ",".join(server["ipv6"] or server["host"] or "" for server in servers),
        "port": ",".join(server["port"] or "" for server in servers),
    }
    encoded |= (pair.partition("=")[::2] for pair in (uri["query"] or "").split("&"))
    options = {name: unquote(value) for name, value in encoded.items() if value}
    if not all(_is_plain(name, value) for name, value in options.items()):
        raise StoreError(MALFORMED)
    return StoreAddress(options)


def _is_plain(option: str, value: str) -> bool:
    form = _PLAIN_OPTIONS.get(option, "[^=]*")
    return option in _MAY_HOLD_ANYTHING or all(re.fullmatch(form, v) for v in value.split(","))
