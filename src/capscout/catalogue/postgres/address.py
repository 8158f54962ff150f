"""A store's address. No message quotes it, since it may hold a password."""

import re
from contextlib import suppress
from typing import Any

import psycopg
from attrs import field, frozen
from psycopg.conninfo import conninfo_to_dict

from capscout.disk.row_file import StoreError

# libpq would read part of a password that has a bare @ or / as the host, and quote it in errors.
_FORM = re.compile(r"postgres(ql)?://([^@/?\0]*@)?[^@\0]*")
# After a wrong or missing separator, a password ends up inside one of these, which messages quote.
_PLAIN_OPTIONS = {
    "host": r"[\w.,-]*|[0-9A-Fa-f:.,]*:[0-9A-Fa-f:.,]*(%\w+)?|[/@][^=;&]*",
    "port": r"[0-9]{0,5}(,[0-9]{0,5})*",
    "dbname": r"[^=:;&@]*",
    "user": r"[^=;&]*",
}
_MAY_HOLD_ANYTHING = ("password", "sslpassword", "options")


@frozen
class Address:
    options: dict[str, Any] = field(repr=False)

    @property
    def shown(self) -> str:
        host, port, name = (self.options.get(key, "") for key in ("host", "port", "dbname"))
        return f"postgresql://{host}{f':{port}' if port else ''}/{name}"

    @property
    def identity(self) -> str:
        """Tells stores apart, and outlasts a change of password."""
        rest = (self.options.get(key) for key in ("hostaddr", "user", "service", "options"))
        return " ".join([self.shown, *filter(None, rest)])


def _is_plain(option: str, value: str) -> bool:
    form = _PLAIN_OPTIONS.get(option, "[^=]*")
    return option in _MAY_HOLD_ANYTHING or re.fullmatch(form, value) is not None


def read_address(text: str) -> Address:
    """Parse the address. Raises StoreError, without quoting it, if it looks mistyped."""
    if _FORM.fullmatch(text := text.strip()):
        with suppress(psycopg.Error, UnicodeError):
            options = conninfo_to_dict(text)
            if all(_is_plain(name, str(value)) for name, value in options.items()):
                return Address(dict(options))
    raise StoreError(
        "the store's address (CAPSCOUT_STORE, or the setting `store`) is not of the form "
        "postgresql://USER:PASSWORD@HOST:PORT/DATABASE; percent-encode any @ / ? & % in a part"
    )
