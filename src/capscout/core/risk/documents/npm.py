"""Finds the package.json scripts that npm runs on install, or that a Markdown page says to run."""

import json
from collections.abc import Iterable, Iterator, Mapping

from capscout.core.risk.documents.passage import numbered
from capscout.core.risk.documents.reading import as_text
from capscout.core.risk.patterns import regex

INSTALL_EVENTS = ("preinstall", "install", "postinstall")
# The events after `INSTALL_EVENTS` run on an install from git or a folder, or on removal.
_LIFECYCLE = (
    *INSTALL_EVENTS,
    *("preprepare", "prepare", "postprepare", "dependencies"),
    *("preuninstall", "uninstall", "postuninstall"),
)
_NAMES_SCRIPT = r"\b(?:npm|pnpm|yarn|bun) (?:run(?:-script)? )?([\w:-]+)"
_RUNS_SCRIPTS = r"\b(?:npm|pnpm|yarn|bun|npm-run-all|run-[sp]|node --run) ([^;&|]+)"


def install_scripts(files: Mapping[str, bytes]) -> dict[str, str]:
    """Return, by event, what npm runs on installing the package at the top of `files`."""
    scripts = declared_scripts(files.get("package.json", b"")) or {}
    found = {event: scripts[event] for event in INSTALL_EVENTS if scripts.get(event)}
    if "binding.gyp" in files and not found.keys() & {"preinstall", "install"}:
        found["install"] = "node-gyp rebuild"
    return found


def ordered_scripts(
    files: Mapping[str, bytes], pages: Iterable[str]
) -> Iterator[tuple[str, bytes]]:
    """Yield each manifest as a shell script of the commands that the pages say to run.

    Its other scripts are for its maintainers, and nobody who uses the package runs them.
    """
    manifests = [path for path in files if path.rpartition("/")[2] == "package.json"]
    calls = (regex(_NAMES_SCRIPT).findall(files[page]) for page in pages if manifests)
    named = {name.decode() for call in calls for name in call}
    for path in sorted(manifests) if named else ():
        scripts, text = declared_scripts(files[path]) or {}, as_text(files[path])
        keys = numbered(r'"([\w:-]+)"\s*:\s*"', text)
        line_of = {key[1].decode(): line for line, key in keys}
        run = [when + name for name in sorted(named) for when in ("pre", "", "post")]
        lines: list[list[bytes]] = [[] for _ in range(text.count(b"\n") + 1)]
        for name, command in lifecycle(scripts, run):
            lines[line_of.get(name, 1) - 1].append(command.replace(b"\n", b"; "))
        yield path, b"\n".join(b"; ".join(commands) for commands in lines)


def declared_scripts(manifest: bytes) -> dict[str, str] | None:
    """Return a manifest's scripts, or None if it is not JSON."""
    try:
        package = json.loads(as_text(manifest), strict=False, parse_int=float)
    except (ValueError, RecursionError):
        return None
    scripts = package.get("scripts") if isinstance(package, dict) else None
    if not isinstance(scripts, dict):
        return {}
    return {name: command for name, command in scripts.items() if isinstance(command, str)}


def lifecycle(
    scripts: Mapping[str, str], events: Iterable[str] = _LIFECYCLE
) -> Iterator[tuple[str, bytes]]:
    """Yield each event with its command, and with those of the scripts that it runs."""
    left = dict(scripts)
    for event in events:
        waiting = [event]
        while waiting:
            command = left.pop(waiting.pop(), "").encode(errors="replace")
            if command:
                yield event, command
            for call in regex(_RUNS_SCRIPTS).finditer(command):
                names = [name.strip("\"'") for name in call[1].decode().split()]
                waiting += [when + name for name in names for when in ("pre", "", "post")]
