"""Parses an MCP server's config entry, in any coding agent's format, into a `Launch`."""

import re
from collections.abc import Mapping
from typing import Any, Self

from attrs import evolve, field, frozen

from capscout.core.errors import FormatError

# `${NAME}`, `${NAME:-default}`, `${env:NAME}`, OpenCode's `{env:NAME}`, Gemini CLI's `$NAME`.
_VARIABLE = re.compile(
    r"(?:\$\{(?:env:)?|\{env:)(?P<name>[A-Za-z_]\w*+)(?::-(?P<default>[^{}]*+))?\}"
    r"|\$(?P<bare>[A-Z_][A-Z0-9_]*+)\b",
    re.ASCII,
)


@frozen(kw_only=True)
class Launch:
    """How to start or connect to a server. Fields that may contain secrets are not in its repr."""

    transport: str  # One of stdio, http, sse and ws.
    command: str | None = field(default=None, repr=False)
    args: tuple[str, ...] = field(default=(), repr=False)
    env: Mapping[str, str] = field(factory=dict, hash=False, repr=False)
    cwd: str | None = field(default=None, repr=False)
    url: str | None = field(default=None, repr=False)
    headers: Mapping[str, str] = field(factory=dict, hash=False, repr=False)

    def variables(self) -> tuple[str, ...]:
        """Return the variables that have no default, except `$WORD`, which may be a password."""
        texts = (self.command, *self.args, *self.env.values(), self.url, *self.headers.values())
        found = (each for text in texts for each in _VARIABLE.finditer(text or ""))
        named = (each["name"] for each in found if each["name"] and each["default"] is None)
        return tuple(dict.fromkeys(named))

    def expanded(self, variables: Mapping[str, str], *, bare: bool = False) -> Self:
        """Return a copy with variables expanded. Those with no value or default are left as is."""

        def value_of(found: re.Match[str]) -> str:
            if found["default"] is not None:
                return variables.get(found["name"]) or found["default"]
            return variables.get(found["name"] or (found["bare"] if bare else ""), found[0])

        def expand(text: str) -> str:
            return _VARIABLE.sub(value_of, text)

        return evolve(
            self,
            command=self.command and expand(self.command),
            args=tuple(map(expand, self.args)),
            env={name: expand(value) for name, value in self.env.items()},
            cwd=self.cwd and expand(self.cwd),
            url=self.url and expand(self.url),
            headers={name: expand(value) for name, value in self.headers.items()},
        )


def read_launch(entry: object) -> Launch:
    """Parse a server's entry. Raises FormatError, which never quotes a value."""
    if not isinstance(entry, dict):
        raise FormatError("it is not a table")
    command = _words(entry, "command")
    url = next(filter(None, (_text(entry, key) for key in ("httpUrl", "url", "serverUrl"))), None)
    if not any(command[:1]) and not url:
        raise FormatError("it has neither a command nor a url")
    # Codex lists variable names, where other harnesses write `${NAME}`.
    env = {name: f"${{{name}}}" for name in _names(entry.get("env_vars"))}
    headers = {name: f"${{{value}}}" for name, value in _table(entry, "env_http_headers").items()}
    if token := _text(entry, "bearer_token_env_var"):
        headers["Authorization"] = f"Bearer ${{{token}}}"
    declared = entry.get("type") or ("sse" if re.search(r"/sse/?(?:\?|$)", url or "") else None)
    remote_transport = declared if declared in ("sse", "ws") else "http"
    return Launch(
        transport="stdio" if command else remote_transport,
        command=command[0] if command else None,
        args=(*command[1:], *_words(entry, "args")),
        env=env | _table(entry, "env") | _table(entry, "environment"),
        cwd=_text(entry, "cwd"),
        url=url,
        headers=headers | _table(entry, "headers") | _table(entry, "http_headers"),
    )


def _names(listed: object) -> list[str]:
    items = listed if isinstance(listed, list) else []
    names = (item.get("name") if isinstance(item, dict) else item for item in items)
    return [name for name in names if isinstance(name, str)]


def _scalar(value: object, key: str) -> str:
    if isinstance(value, dict | list):
        raise FormatError(f"its `{key}` holds a table or a list where text belongs")
    return str(value).lower() if isinstance(value, bool) else str(value)


def _text(entry: Mapping[str, Any], key: str) -> str | None:
    return None if entry.get(key) is None else _scalar(entry[key], key)


def _words(entry: Mapping[str, Any], key: str) -> tuple[str, ...]:
    value = entry.get(key) or []
    return tuple(_scalar(word, key) for word in (value if isinstance(value, list) else [value]))


def _table(entry: Mapping[str, Any], key: str) -> dict[str, str]:
    table = entry.get(key) or {}
    if not isinstance(table, dict):
        raise FormatError(f"its `{key}` is not a table")
    return {name: _scalar(value, key) for name, value in table.items() if value is not None}
