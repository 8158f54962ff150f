"""Generates the config entry and the `mcp add` command that add a server to a coding agent."""

import json
import re
import shlex
from collections.abc import Mapping
from typing import Any

import tomlkit
from attrs import evolve, frozen

from capscout.core.values.text import listed
from capscout.harnesses.harness import Harness, McpDialect
from capscout.harnesses.paths import Scope
from capscout.harnesses.registration.launches import ServerSpec

_REFERENCE = re.compile(r"\$\{(\w+)\}")


@frozen(kw_only=True)
class Registration:
    """A command or a config block that adds a server or a plugin to a harness."""

    command: str | None = None
    config: str | None = None
    secrets: tuple[str, ...] = ()  # The names of the variables that it needs.
    notes: tuple[str, ...] = ()
    lacks: tuple[str, ...] = ()  # What the user must still supply or do by hand.
    entry: tuple[str, Mapping[str, Any]] | None = None  # A server's name, and its part of `config`.


def register_server(name: str, server: ServerSpec, harness: Harness, scope: Scope) -> Registration:
    """Return the config entry and, if there is one, the command that add a server."""
    if not (server.launch or server.url):
        return Registration(lacks=tuple(server.lacks))
    dialect = harness.user_mcp if harness.user_mcp and scope == "user" else harness.mcp
    if dialect.shape == "toml":
        registration = _as_toml(dialect, name, server)
    else:
        registration = _as_json(dialect, name, server, scope)
    lacks = [*server.lacks, *registration.lacks]
    if server.blanks:
        lacks.append(f"fill in {listed(server.blanks)}")
    if server.launch and server.url:
        env = [key + "=" + _REFERENCE.sub(r"<\1>", value) for key, value in server.env.items()]
        lacks.append(f"no harness starts it; run: {shlex.join(['env', *env, *server.launch])}")
    notes = (harness.mcp.note,) if harness.mcp.note else ()
    return evolve(registration, notes=notes, lacks=tuple(lacks))


def _as_json(dialect: McpDialect, name: str, server: ServerSpec, scope: Scope) -> Registration:
    entry: dict[str, Any] = {"type": server.transport} if dialect.typed else {}
    key, values = ("headers", server.headers) if server.url else ("env", server.env)
    if dialect.shape == "command-list" and server.url:
        entry = {"type": "remote", "url": server.url}
    elif dialect.shape == "command-list":
        entry, key = {"type": "local", "command": list(server.launch)}, "environment"
    elif server.transport == "sse":
        entry[dialect.sse_url_key] = server.url
        if dialect.sse_key:
            entry[dialect.sse_key] = "sse"
    elif server.url:
        entry[dialect.url_key] = server.url
    else:
        entry |= {"command": server.launch[0], "args": list(server.launch[1:])}
    if values:
        entry[key] = {k: _REFERENCE.sub(dialect.reference, value) for k, value in values.items()}
    words = _arguments(dialect, name, server) if dialect.add_command else None
    return Registration(
        command=f"{dialect.add_command.format(scope=scope)} {shlex.join(words)}" if words else None,
        config=json.dumps({dialect.table: {name: entry}}, indent=2),
        entry=(name, entry),
        secrets=server.variables,
    )


def _arguments(dialect: McpDialect, name: str, server: ServerSpec) -> list[str] | None:
    """Return the arguments of the harness's `mcp add`, or None if it cannot add this server."""
    launch, pairs = server.launch, [f"{key}={value}" for key, value in server.env.items()]
    env = [f"--env={pair}" for pair in pairs]
    headers = [f"--header={key}: {value}" for key, value in server.headers.items()]
    remote = ["--transport", server.transport, name, server.url, *headers] if server.url else []
    match dialect.arguments:
        case "usual":
            return remote or [name, *env, "--", *launch]
        case "options-first":
            return remote or [*env, name, launch[0], "--", *launch[1:]]
        case "flags" if not remote:
            env = ["--env", *pairs] if pairs else []
            return [name, *env, "--command", launch[0], "--args", *launch[1:]]
        case "flags" if not headers and server.transport == "http":
            return [name, "--url", server.url]
    return None


def _as_toml(dialect: McpDialect, name: str, server: ServerSpec) -> Registration:
    """Return Codex's entry, which can use a variable only as a whole value or a bearer token."""
    if server.transport == "sse":
        return Registration(lacks=("it speaks only SSE, which Codex does not",))
    entry: dict[str, Any] = {"url": server.url}
    if not server.url:
        entry = {"command": server.launch[0], "args": list(server.launch[1:])}
    lacks, secrets = [], []
    for key, value in (server.headers if server.url else server.env).items():
        if not (reference := _REFERENCE.search(value)):
            entry.setdefault("http_headers" if server.url else "env", {})[key] = value
            continue
        secrets.append(reference[1] if server.url else key)
        if not server.url:
            entry.setdefault("env_vars", []).append(key)
        elif (key.lower(), value) == ("authorization", f"Bearer {reference[0]}"):
            entry["bearer_token_env_var"] = reference[1]
        else:
            entry.setdefault("env_http_headers", {})[key] = reference[1]
            if value != reference[0]:
                form = value.replace(reference[0], "...")
                lacks.append(f"{reference[1]} must hold the whole header: {form}")
    start = ["--url", server.url] if server.url else ["--", *server.launch]
    is_plain = entry.keys() <= {"url", "command", "args"}  # The command cannot name variables.
    return Registration(
        command=f"{dialect.add_command} {shlex.join([name, *start])}" if is_plain else None,
        config=tomlkit.dumps({dialect.table: {name: entry}}).strip(),
        entry=(name, entry),
        secrets=tuple(secrets),
        lacks=tuple(lacks),
    )
