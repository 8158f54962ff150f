"""Works out how to start or connect to an MCP server that is not installed yet.

The details come from the inspected package or repository, and from the server's record in the MCP
registry. That record is untrusted, so it must not be able to change which code runs, or to copy an
unrelated environment variable into a value.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from capscout.core.candidate import Candidate
from capscout.core.values.text import listed, printable, shorten
from capscout.files.formats.package import Package
from capscout.files.formats.records import Record, table, text
from capscout.harnesses.targets import SAFE_WORD, npm_spec, pinned_source

_PLACEHOLDER = re.compile(r"\$?\{([^{}]*)\}")
_VARIABLE = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_HEADER = re.compile(r"\w[\w-]*", re.ASCII)
_TRANSPORTS = {"streamable-http": "http", "sse": "sse"}
_YES_FLAGS = ("-y", "--yes")
# Any other option of npx or uvx could make it run code that was not inspected.
_SAFE_OPTION = re.compile(r"--(?:quiet|silent|no-cache|prefer-offline|python=3[\d.]*)|-q")


class ServerSpec(NamedTuple):
    """An MCP server's launch details. `${NAME}` is a variable, and a person fills in `<name>`."""

    launch: Sequence[str] = ()
    url: str = ""
    transport: str = "stdio"
    env: Mapping[str, str] = {}
    headers: Mapping[str, str] = {}
    lacks: Sequence[str] = ()  # What the user must add by hand.

    @property
    def variables(self) -> tuple[str, ...]:
        texts = " ".join([*self.env.values(), *self.headers.values()])
        return tuple(dict.fromkeys(re.findall(r"\$\{(\w+)\}", texts)))

    @property
    def blanks(self) -> list[str]:
        return list(dict.fromkeys(re.findall(r"<[^<>]+>", " ".join([*self.launch, self.url]))))


def server_spec(candidate: Candidate, package: Package, name: str) -> ServerSpec:
    """Return how to start or connect to the server. If that is unknown, `lacks` says why."""
    if start := _start_command(candidate, package):
        return _packaged_server(candidate, name, start)
    url = candidate.endpoint or ""
    if not candidate.pin and url.startswith(("https://", "http://")):
        remotes = (
            each for each in _records(candidate.distribution.remotes) if each.get("url") == url
        )
        return _remote_server(next(remotes, {}), url, name)
    packages = _records(candidate.distribution.packages)
    if named := dict.fromkeys(
        f"{p.get('identifier')} on {p.get('registryType')}" for p in packages
    ):
        why = f"capscout has not read its package, so it gives no command: {listed(named, 3)}"
    else:
        why = "nothing that was read says how to start it, or where it is hosted"
    return ServerSpec(lacks=[why])


def secrets_of(candidate: Candidate) -> tuple[str, ...]:
    """Return the environment variables that a candidate needs, if their names are valid."""
    return tuple(filter(_VARIABLE.fullmatch, candidate.needs.variables if candidate.needs else ()))


def _start_command(candidate: Candidate, package: Package) -> list[str]:
    """Return the command that starts exactly the inspected version, or [] if there is none."""
    name, folder = pinned_source(candidate)
    spec = npm_spec(candidate, subfolders=False)
    if spec and (name or package.npm_program):
        return ["npx", "-y", spec]
    if folder and SAFE_WORD.fullmatch(package.python_program):
        source = f"git+https://github.com/{folder.full_name}@{folder.ref}"
        source += folder.path and f"#subdirectory={folder.path}"
        return ["uvx", "--from", source, package.python_program]
    return []


def _packaged_server(candidate: Candidate, name: str, start: Sequence[str]) -> ServerSpec:
    """Return the start command with the arguments and variables of the registry's record."""
    registry = "npm" if start[0] == "npx" else "pypi"
    packages = _records(candidate.distribution.packages)
    ours = [each for each in packages if each.get("registryType") == registry]
    package = min(ours, key=lambda each: _transport(each.get("transport")) != "stdio", default={})
    env = {secret: f"${{{secret}}}" for secret in secrets_of(candidate)}
    lacks = []
    for variable in filter(_is_needed, _records(package.get("environmentVariables"))):
        if _VARIABLE.fullmatch(key := text(variable.get("name")) or ""):
            env[key] = _value(variable, key, name)
        else:
            lacks.append(f"it needs {key!r:.80}, which is not a valid variable name")
    identifier = text(package.get("identifier"))
    options = [
        word
        for word in _arguments(package.get("runtimeArguments"))
        if word not in _YES_FLAGS and not (identifier and word.startswith(identifier))
    ]
    unsafe = [word for word in options if not _SAFE_OPTION.fullmatch(word)]
    launch = [start[0], *(word for word in options if word not in unsafe), *start[1:]]
    server = ServerSpec([*launch, *_arguments(package.get("packageArguments"))], env=env)
    if _transport(transport := table(package.get("transport"))) != "stdio":
        server = _remote_server(transport, text(transport.get("url")) or "<url>", name)._replace(
            launch=server.launch, env=env
        )
    if unsafe:
        shown = shorten(printable(" ".join(unsafe)), 200)
        risk = f"its record's options for {start[0]} could start other code"
        lacks.append(f"{risk}, so add them by hand: {shown}")
    return server._replace(lacks=lacks)


def _remote_server(remote: Record, url: str, name: str) -> ServerSpec:
    headers = {}
    for header in filter(_is_needed, _records(remote.get("headers"))):
        if _HEADER.fullmatch(key := text(header.get("name")) or ""):
            headers[key] = _value(header, _variable(name, key), name)
    transport = "sse" if _transport(remote) == "sse" else "http"
    return ServerSpec(url=_filled(url, remote), transport=transport, headers=headers)


def _is_needed(record: Record) -> bool:
    """Return whether a variable or header must be given: it is required, or has a fixed value."""
    value, parts = text(record.get("value")), map(table, table(record.get("variables")).values())
    required = any(each.get("isRequired") is True for each in (record, *parts))
    return required or bool(value and not _PLACEHOLDER.search(value))


def _value(record: Record, variable: str, name: str) -> str:
    """Return the value of an environment variable or header, as fixed text or with references.

    Placeholders become variables prefixed with the server's `name`, so that a record cannot read
    another service's token. With no usable value, the result is a reference to `variable`.
    """
    fixed = text(record.get("value")) or (None if record.get("isSecret") else record.get("default"))
    if fixed in (None, "") or "$" in _PLACEHOLDER.sub("", str(fixed)):
        return f"${{{variable}}}"
    return _PLACEHOLDER.sub(
        lambda placeholder: f"${{{_variable(name, placeholder[1])}}}", str(fixed)
    )


def _variable(*words: str) -> str:
    return re.sub(r"^(?=\d)|[^A-Z0-9]+", "_", "_".join(words).upper())


def _arguments(arguments: Any) -> Iterator[str]:
    """Yield the fixed and required arguments, with `<hint>` where the user must fill one in."""
    for argument in _records(arguments):
        name, value = text(argument.get("name")), text(argument.get("value"))
        if value or argument.get("isRequired") is True:
            hint = text(argument.get("valueHint")) or (name or "value").lstrip("-")
            if name and argument.get("type") == "named":
                yield name
            if value or name not in _YES_FLAGS:
                yield _filled(value or text(argument.get("default")) or f"<{hint}>", argument)


def _filled(template: str, record: Record) -> str:
    """Replace each `{name}` with its default in the record, or else with the blank `<name>`."""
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
