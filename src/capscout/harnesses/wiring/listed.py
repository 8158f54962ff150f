"""Reads from an MCP registry's record how its server is started or reached."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from capscout.core.candidate import Candidate
from capscout.core.values.text import listed, printable, shorten
from capscout.files.formats.records import Record, table, text
from capscout.harnesses.wiring.terms import VARIABLE, secrets_of

_PLACEHOLDER = re.compile(r"\$?\{([^{}]*)\}")
_HEADER = re.compile(r"\w[\w-]*", re.ASCII)
_TRANSPORTS = {"stdio": "stdio", "streamable-http": "http", "sse": "sse"}
_YES_FLAGS = ("-y", "--yes")
# Any other option of npx or uvx could make it run something that was not read.
_SAFE_OPTION = re.compile(r"--(?:quiet|silent|no-cache|prefer-offline|python=3[\d.]*)|-q")


class Server(NamedTuple):
    """An MCP server's launch details. `${NAME}` is a variable, and a person fills in `<name>`."""

    launch: Sequence[str] = ()
    url: str = ""
    transport: str = "stdio"
    env: Mapping[str, str] = {}
    headers: Mapping[str, str] = {}
    lacks: Sequence[str] = ()

    @property
    def variables(self) -> tuple[str, ...]:
        texts = " ".join([*self.env.values(), *self.headers.values()])
        return tuple(dict.fromkeys(re.findall(r"\$\{(\w+)\}", texts)))

    @property
    def holes(self) -> list[str]:
        return list(dict.fromkeys(re.findall(r"<[^<>]+>", " ".join([*self.launch, self.url]))))


def hosted(candidate: Candidate, name: str) -> Server:
    """Return the details of a server that is reached by its URL."""
    remotes = _records(candidate.distribution.remotes)
    remote = next((each for each in remotes if each.get("url") == candidate.endpoint), table(None))
    return _remote_server(remote, candidate.endpoint or "", name)


def packaged(candidate: Candidate, name: str, registry: str, start: Sequence[str]) -> Server:
    """Return the details of a server that `start`, a runner with its package, starts."""
    packages = _records(candidate.distribution.packages)
    ours = [each for each in packages if each.get("registryType") == registry]
    package = min(ours, key=lambda each: _transport(each.get("transport")) != "stdio", default={})
    env = {secret: f"${{{secret}}}" for secret in secrets_of(candidate)}
    lacks = []
    for variable in filter(_is_needed, _records(package.get("environmentVariables"))):
        if VARIABLE.fullmatch(key := text(variable.get("name")) or ""):
            env[key] = _value(variable, key, name)
        else:
            lacks.append(f"it needs {key!r:.80}, which is no name that a variable can have")
    named = text(package.get("identifier")) or "\0"
    options = [
        word
        for word in _words(package.get("runtimeArguments"))
        if word not in _YES_FLAGS and not word.startswith(named)
    ]
    unsafe = [word for word in options if not _SAFE_OPTION.fullmatch(word)]
    launch = [start[0], *(word for word in options if word not in unsafe), *start[1:]]
    server = Server([*launch, *_words(package.get("packageArguments"))], env=env)
    if _transport(transport := table(package.get("transport"))) != "stdio":
        server = _remote_server(transport, text(transport.get("url")) or "<url>", name)._replace(
            launch=server.launch, env=env
        )
    shown = shorten(printable(" ".join(unsafe)), 200)
    left_out = f"its record's options for {start[0]} could start other code, so add them by hand"
    return server._replace(lacks=[*lacks, f"{left_out}: {shown}"] if unsafe else lacks)


def why_no_command(candidate: Candidate) -> str:
    packages = _records(candidate.distribution.packages)
    named = dict.fromkeys(f"{p.get('identifier')} on {p.get('registryType')}" for p in packages)
    if not named:
        return "nothing that was read says how to start it, or where it is hosted"
    return f"capscout has not read its package, so it gives no command: {listed(named, 3)}"


def _remote_server(remote: Record, url: str, name: str) -> Server:
    headers = {}
    for header in filter(_is_needed, _records(remote.get("headers"))):
        if _HEADER.fullmatch(key := text(header.get("name")) or ""):
            headers[key] = _value(header, _variable(name, key), name)
    transport = "sse" if _transport(remote) == "sse" else "http"
    return Server(url=_filled(url, remote), transport=transport, headers=headers)


def _is_needed(record: Record) -> bool:
    """Return whether a variable or header must be given: it is required, or has a fixed value."""
    value, parts = text(record.get("value")), map(table, table(record.get("variables")).values())
    required = any(each.get("isRequired") is True for each in (record, *parts))
    return required or bool(value and not _PLACEHOLDER.search(value))


def _value(record: Record, variable: str, name: str) -> str:
    """Return its value. Variables get the server's name, so none is another service's token."""
    fixed = text(record.get("value")) or (None if record.get("isSecret") else record.get("default"))
    if fixed in (None, "") or "$" in _PLACEHOLDER.sub("", str(fixed)):
        return f"${{{variable}}}"
    return _PLACEHOLDER.sub(
        lambda placeholder: f"${{{_variable(name, placeholder[1])}}}", str(fixed)
    )


def _variable(*words: str) -> str:
    return re.sub(r"^(?=\d)|[^A-Z0-9]+", "_", "_".join(words).upper())


def _words(arguments: Any) -> Iterator[str]:
    for argument in _records(arguments):
        name, value = text(argument.get("name")), text(argument.get("value"))
        if value or argument.get("isRequired") is True:
            hint = text(argument.get("valueHint")) or (name or "value").lstrip("-")
            yield from [name] if name and argument.get("type") == "named" else []
            if value or name not in _YES_FLAGS:
                yield _filled(value or text(argument.get("default")) or f"<{hint}>", argument)


def _filled(template: str, record: Record) -> str:
    variables = table(record.get("variables"))
    return _PLACEHOLDER.sub(
        lambda placeholder: str(
            table(variables.get(placeholder[1])).get("default") or f"<{placeholder[1]}>"
        ),
        template,
    )


def _transport(record: Any) -> str:
    return _TRANSPORTS.get(text(table(record).get("type")) or "", "stdio")


def _records(value: Any) -> list[Record]:
    return list(map(table, value)) if isinstance(value, list | tuple) else []
