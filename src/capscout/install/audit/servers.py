"""Scans an MCP server's configuration for harmful commands, written secrets and unpinned packages.

Any value in it may be a secret, so a finding names the place and never shows the value.
"""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path
from urllib.parse import parse_qsl

from attrs import evolve

from capscout.core.protocols.inspection import Fetched
from capscout.core.risk.findings import ScanResult, Severity
from capscout.core.risk.patterns import matches
from capscout.core.risk.rule import Rule
from capscout.core.risk.tables.vocabulary import TOKEN
from capscout.files.formats.filetree import file_finding
from capscout.harnesses.servers.configured import ConfiguredServer
from capscout.harnesses.servers.launch import Launch
from capscout.harnesses.servers.program import program_of
from capscout.inspection.results import scan_fetched

_SECRET_NAME = re.compile(
    r"(?i)(?:token|secret|passw(?:or)?d|(?<![a-z])(?:pass|pwd|pat|auth|key)|(?:api|access|private)key"
    r"|authorization|credentials?|cookie)$"
)
_PLACEHOLDER = re.compile(
    r"(?i)\$\{|\$[A-Z_]{3}|\{(?:env|file):|<.*>|^(?:\w+ )?(?:.{0,5}|your.*|x+|\*+)$|^[~./].*/|^op://"
    r"|placeholder|change[-_]?me|example|_here$"
)
_PASSWORD_IN_URL = re.compile(r"://[^/\s:@]*:[^/\s@$<{]+@")
_EXACT_VERSION = re.compile(
    r"==\d[\w.+!-]*$|@v?\d+(?:\.\d+){2}[\w.+-]*$|[@#][0-9a-f]{40}|@sha256:|:v?\d[\w.-]*$"
)
_DOWNLOADERS = ("npx", "bunx", "pnpx", "uvx", "pipx", "docker", "podman")


def scan_config(
    server: ConfiguredServer, rules: Iterable[Rule]
) -> tuple[dict[str, bytes], ScanResult]:
    """Return the server's command as a file, which an acceptance is tied to, and the findings."""
    written, file = server.written, Path(server.path).name

    def as_config(**more: object) -> bytes:
        # Stored fingerprints of accepted findings depend on this exact form.
        command = {"command": written.command or "", "args": written.args, **more}
        return json.dumps({"mcpServers": {"server": command}}).encode()

    findings = [
        evolve(each, path=file, line=None, excerpt=f"the command of {server.name}", flow=())
        for each in scan_fetched(Fetched({".mcp.json": as_config(env=written.env)}), rules).findings
        if each.severity is not Severity.NOTE and each.rule != "embedded-credential"
    ]
    severity = Severity.WARNING if server.scope in ("project", "plugin") else Severity.NOTE
    why = "A secret is written in the file; name an environment variable in its place."
    findings += [
        file_finding("embedded-credential", severity, file, f"{place} of {server.name}", why)
        for place in dict.fromkeys(_places_of_secrets(written))
    ]
    program = program_of(written)
    specs = [word for word in written.args if program.runs and program.runs in word]
    if program.command in _DOWNLOADERS and specs and not any(map(_EXACT_VERSION.search, specs)):
        excerpt = f"{program.runs}, in {server.name}"
        why = "It starts whatever was published last; give it a version."
        findings.append(file_finding("unpinned-server", Severity.WARNING, file, excerpt, why))
    return {file: as_config()}, ScanResult(tuple(findings))


def _places_of_secrets(launch: Launch) -> Iterator[str]:
    url, args = launch.url or "", launch.args
    # An argument may be `--key=value`, a bare value, `--key value`, or a header as `Key: value`.
    split = (word.partition("=") for word in args)
    arguments = [(key, value or key) for key, _, value in split if value or key[:1] != "-"]
    arguments += [
        (key, value) for key, value in pairwise(args) if key[:1] == "-" and "=" not in key
    ]
    arguments += [word.partition(": ")[::2] for word in args if ": " in word]
    query = [("", url), *parse_qsl(url.partition("?")[2])]
    yield from (f"the variable {k}" for k, value in launch.env.items() if _is_secret(k, value))
    yield from (f"the header {k}" for k, value in launch.headers.items() if _is_secret(k, value))
    yield from ("the address" for key, value in query if _is_secret(key, value))
    yield from ("an argument" for key, value in arguments if _is_secret(key, value))


def _is_secret(key: str, value: str) -> bool:
    if matches(TOKEN, value) or _PASSWORD_IN_URL.search(value):
        return True
    has_secret_name = key != value and value[:1] != "-" and _SECRET_NAME.search(key)
    return bool(has_secret_name) and not _PLACEHOLDER.search(value)
