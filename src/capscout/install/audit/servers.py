"""What an MCP server's configuration shows. Any value may be a secret, so none is ever shown."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path
from urllib.parse import parse_qsl

from attrs import evolve

from capscout.core.protocols.inspection import Fetched
from capscout.core.risk.findings import Finding, ScanResult, Severity
from capscout.core.risk.patterns import has
from capscout.core.risk.rule import Rule
from capscout.core.risk.tables.vocabulary import TOKEN
from capscout.core.values.text import printable, shorten
from capscout.harnesses.servers.configured import ConfiguredServer
from capscout.harnesses.servers.launch import Launch
from capscout.harnesses.servers.program import program_of
from capscout.inspection.reading import scan_fetched

_SECRET_NAME = re.compile(
    r"(?i)(?:token|secret|passw(?:or)?d|(?<![a-z])(?:pass|pwd|pat|auth|key)|(?:api|access|private)key"
    r"|authorization|credentials?|cookie)$"
)
_NO_SECRET = re.compile(
    r"(?i)\$\{|\$[A-Z_]{3}|\{(?:env|file):|<.*>|^(?:\w+ )?(?:.{0,5}|your.*|x+|\*+)$|^[~./].*/|^op://"
    r"|placeholder|change[-_]?me|example|_here$"
)
_PASSWORD_IN_URL = re.compile(r"://[^/\s:@]*:([^/\s@]+)@")
_FIXED = re.compile(
    r"==\d[\w.+!-]*$|@v?\d+(?:\.\d+){2}[\w.+-]*$|[@#][0-9a-f]{40}|@sha256:|:v?\d[\w.-]*$"
)
_FETCHES = ("npx", "bunx", "pnpx", "uvx", "pipx", "docker", "podman")


def scan_server(server: ConfiguredServer, rules: Iterable[Rule]) -> tuple[Fetched, ScanResult]:
    written, file = server.written, Path(server.path).name
    started = {"command": written.command or "", "args": written.args}
    # In this form the fingerprints of findings that were accepted in version 1 still hold.
    content = json.dumps({"mcpServers": {"server": started}}).encode()
    whole = json.dumps({"mcpServers": {"server": {**started, "env": written.env}}}).encode()
    found = [
        evolve(finding, path=file, line=None, excerpt=f"the command of {server.name}", flow=())
        for finding in scan_fetched(Fetched({".mcp.json": whole}), rules).findings
        if finding.severity is not Severity.NOTE and finding.rule != "embedded-credential"
    ]
    shared = Severity.WARNING if server.scope in ("project", "plugin") else Severity.NOTE
    found += [
        Finding(
            rule="embedded-credential",
            severity=shared,
            path=file,
            line=None,
            excerpt=shorten(printable(f"{where} of {server.name}"), 120),
            why="A secret is written in the file; name an environment variable in its place.",
        )
        for where in dict.fromkeys(_secrets(written))
    ]
    program = program_of(written)
    named = [word for word in written.args if program.runs and program.runs in word]
    if program.command in _FETCHES and named and not any(map(_FIXED.search, named)):
        why = "It starts whatever was published last; give it a version."
        unpinned = Finding(
            rule="unpinned-server",
            severity=Severity.WARNING,
            path=file,
            line=None,
            excerpt=f"{program.runs}, in {printable(server.name)}",
            why=why,
        )
        found.append(unpinned)
    return Fetched({file: content}), ScanResult(tuple(found))


def _secrets(launch: Launch) -> Iterator[str]:
    """Where each is."""
    url, options = launch.url or "", (word.partition("=") for word in launch.args)
    values = [
        *((f"the variable {key}", key, value) for key, value in launch.env.items()),
        *((f"the header {key}", key, value) for key, value in launch.headers.items()),
        *(
            ("the address", key, value)
            for key, value in [("", url), *parse_qsl(url.partition("?")[2])]
        ),
        *(
            ("an argument", key, value or key)
            for key, _, value in options
            if value or key[:1] != "-"
        ),
        *(
            ("an argument", key, value)
            for key, value in pairwise(launch.args)
            if key[:1] == "-" and "=" not in key
        ),
        *(("an argument", *word.split(": ", 1)) for word in launch.args if ": " in word),
    ]
    for where, key, value in values:
        in_url = _PASSWORD_IN_URL.search(value)
        is_named = key != value and _SECRET_NAME.search(key) and value[:1] != "-"
        if (
            has(TOKEN, value.encode(errors="replace"))
            or (in_url and not re.search(r"[$<{]", in_url[1]))
            or (is_named and not _NO_SECRET.search(value))
        ):
            yield where
