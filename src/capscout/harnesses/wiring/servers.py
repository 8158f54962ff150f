"""Adding an MCP server, in each harness's dialect."""

import json
import re
import shlex
from typing import Any

import tomlkit
from attrs import evolve

from capscout.core.candidate import Candidate
from capscout.core.values.text import listed
from capscout.files.formats.package import Package
from capscout.harnesses import Harness, Scope, harness_named
from capscout.harnesses.harness import McpDialect
from capscout.harnesses.wiring.listed import Server, hosted, packaged, why_no_command
from capscout.harnesses.wiring.terms import WORD, Wiring, npm_spec, pinned_place, slug_of

_REFERENCE = re.compile(r"\$\{(\w+)\}")


def mcp_server(candidate: Candidate, package: Package, harness: str | None, scope: Scope) -> Wiring:
    name = slug_of(candidate.name.rpartition("/")[2].encode("ascii", "ignore").decode()) or "server"
    if start := _start(candidate, package):
        server = packaged(candidate, name, "npm" if start[0] == "npx" else "pypi", start)
    elif not candidate.pin and (candidate.endpoint or "").startswith(("https://", "http://")):
        server = hosted(candidate, name)
    else:
        return Wiring(lacks=(why_no_command(candidate),))
    wiring = add_server(name, server, harness, scope)
    lacks = [*server.lacks, *wiring.lacks]
    lacks += [f"fill in {listed(server.holes)}"] if server.holes else []
    if server.launch and server.url:
        env = [key + "=" + _REFERENCE.sub(r"<\1>", value) for key, value in server.env.items()]
        lacks.append(f"no harness starts it; run: {shlex.join(['env', *env, *server.launch])}")
    note = _row(harness).mcp.note
    return evolve(wiring, notes=(note,) if note else (), lacks=tuple(lacks))


def _row(harness: str | None) -> Harness:
    return harness_named(harness) if harness else Harness("", "")


def add_server(name: str, server: Server, harness: str | None, scope: Scope) -> Wiring:
    """Return the config entry and, if there is one, the command that add a server."""
    row = _row(harness)
    dialect = row.user_mcp if row.user_mcp and scope == "user" else row.mcp
    if dialect.shape == "toml":
        return _as_toml(dialect, name, server)
    key, values = ("headers", server.headers) if server.url else ("env", server.env)
    values = {k: _REFERENCE.sub(dialect.reference, value) for k, value in values.items()}
    entry: dict[str, Any] = {"type": server.transport} if dialect.typed else {}
    if dialect.shape == "command-list":
        local = {"type": "local", "command": list(server.launch)}
        entry = {"type": "remote", "url": server.url} if server.url else local
        key = key.replace("env", "environment")
    elif server.transport == "sse":
        entry |= {dialect.url.replace("httpUrl", "url"): server.url}
        entry |= {dialect.sse_key: "sse"} if dialect.sse_key else {}
    elif server.url:
        entry[dialect.url] = server.url
    else:
        entry |= {"command": server.launch[0], "args": list(server.launch[1:])}
    entry |= {key: values} if values else {}
    words = _arguments(dialect, name, server) if dialect.add_command else None
    return Wiring(
        command=f"{dialect.add_command.format(scope=scope)} {shlex.join(words)}" if words else None,
        config=json.dumps({dialect.table: {name: entry}}, indent=2),
        entry=(name, entry),
        secrets=server.variables,
    )


def _arguments(dialect: McpDialect, name: str, server: Server) -> list[str] | None:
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


def _as_toml(dialect: McpDialect, name: str, server: Server) -> Wiring:
    """Codex's file has no references: a variable is passed on whole, or as a bearer token."""
    if server.transport == "sse":
        return Wiring(lacks=("it speaks only SSE, which Codex does not",))
    entry: dict[str, Any] = {"url": server.url}
    if not server.url:
        entry = {"command": server.launch[0], "args": list(server.launch[1:])}
    lacks, secrets = [], []
    for key, value in (server.headers if server.url else server.env).items():
        if not (found := _REFERENCE.search(value)):
            entry.setdefault("http_headers" if server.url else "env", {})[key] = value
            continue
        secrets.append(found[1] if server.url else key)
        if not server.url:
            entry.setdefault("env_vars", []).append(key)
        elif (key.lower(), value) == ("authorization", f"Bearer {found[0]}"):
            entry["bearer_token_env_var"] = found[1]
        else:
            entry.setdefault("env_http_headers", {})[key] = found[1]
            whole = f"{found[1]} must hold the whole header: {value.replace(found[0], '...')}"
            lacks += [] if value == found[0] else [whole]
    start = ["--url", server.url] if server.url else ["--", *server.launch]
    is_plain = entry.keys() <= {"url", "command", "args"}  # the command could only write values
    return Wiring(
        command=f"{dialect.add_command} {shlex.join([name, *start])}" if is_plain else None,
        config=tomlkit.dumps({dialect.table: {name: entry}}).strip(),
        entry=(name, entry),
        secrets=tuple(secrets),
        lacks=tuple(lacks),
    )


def _start(candidate: Candidate, package: Package) -> list[str]:
    """Return the command that starts exactly what was read."""
    name, folder = pinned_place(candidate)
    spec = npm_spec(candidate, subfolders=False)
    if spec and (name or package.npm_program):
        return ["npx", "-y", spec]
    if folder and WORD.fullmatch(package.python_program):
        source = f"git+https://github.com/{folder.full_name}@{folder.ref}"
        source += folder.path and f"#subdirectory={folder.path}"
        return ["uvx", "--from", source, package.python_program]
    return []
