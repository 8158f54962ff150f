"""Reads and scans an MCP server that is a local script, with the modules that it imports."""

import os
import posixpath
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import pairwise
from pathlib import Path

from attrs import evolve

from capscout.core.errors import FormatError
from capscout.core.protocols.inspection import Fetched
from capscout.core.risk.findings import ScanResult, Unread
from capscout.core.risk.rule import Rule
from capscout.files.formats.filetree import MAX_FILE_BYTES
from capscout.files.safe_io import cause_of, read_bytes
from capscout.harnesses.servers.configured import ConfiguredServer
from capscout.harnesses.servers.launch import Launch
from capscout.harnesses.servers.program import shell_commands
from capscout.inspection.results import scan_fetched

_MAX_FILES = 500
_SCRIPT = re.compile(r"(?i)(?!-)[^=?]*\.(?:[cm]?[jt]s|py|rb|sh|bash|ps1|php|pl)")
_ENDINGS = ("", ".py", "/__init__.py", ".js", ".mjs", ".cjs", ".ts", "/index.js", "/index.ts")
_RELATIVE_PATH = re.compile(rb"""(?:^|["'\s])(\.{1,2}/[\w./@-]+)""")
_PYTHON_IMPORT = re.compile(rb"(?m)^[ \t]*(?:from (\.*)([\w.]*) )?import (\([^)]*\)|.*)")
_MANIFESTS = ("package.json", "package-lock.json", "requirements.txt", "pyproject.toml", "uv.lock")


def read_scripts(server: ConfiguredServer, project: Path, *, only_in_project: bool) -> Fetched:
    """Return the server's code and manifests, by their paths from its config file's folder."""
    commands = shell_commands(server.launch)
    queue = [file for command in commands for file in _entry_points(command, project)]
    folders = (folder for command in commands for folder in _folders(command, project))
    roots = list(dict.fromkeys([*(each.parent for each in queue), *folders]))
    # A project's own manifests describe the project, and not a script that lies in it.
    beside = (each.parent / name for each in queue if each.parent != project for name in _MANIFESTS)
    queue += filter(Path.is_file, list(beside))
    base, files, unread, seen = os.path.dirname(server.path), {}, [], set()
    while queue:
        file = Path(os.path.realpath(queue.pop(0)))
        if file in seen or (only_in_project and not file.is_relative_to(project.resolve())):
            continue
        seen.add(file)
        name = Path(os.path.relpath(file, os.path.realpath(base))).as_posix()
        if len(seen) > _MAX_FILES:
            unread.append(Unread(path=name, reason=f"it imports over {_MAX_FILES} files"))
            break
        try:
            files[name] = read_bytes(file, MAX_FILE_BYTES)
        except (OSError, FormatError) as error:
            unread.append(Unread(path=name, reason=cause_of(error)))
        else:
            queue += _imports(file, files[name], roots)
    return Fetched(files, unread=tuple(unread))


def scan_scripts(scripts: Fetched, rules: Iterable[Rule]) -> ScanResult:
    """Scan the files by their paths from their common folder.

    The names of the folders above say nothing of the code, but the scanner would take one such as
    `examples` to mean that it is never run.
    """
    common = posixpath.commonpath([*map(posixpath.dirname, scripts.files)] or [""])
    files = {path.removeprefix(f"{common}/"): data for path, data in scripts.files.items()}
    result, placed = scan_fetched(Fetched(files), rules), partial(posixpath.join, common)
    findings = (
        evolve(f, path=placed(f.path), flow=tuple(evolve(h, path=placed(h.path)) for h in f.flow))
        for f in result.findings
    )
    unread = (evolve(file, path=placed(file.path)) for file in result.unread)
    return ScanResult(tuple(findings), (*scripts.unread, *unread))


def _folders(launch: Launch, project: Path) -> list[Path]:
    """Return the folders that the server may run in, the likeliest first."""
    named = [value for key, value in pairwise(launch.args) if key in ("--directory", "--project")]
    return [project / os.path.expanduser(each) for each in (*named, launch.cwd or "")]


def _entry_points(launch: Launch, project: Path) -> Iterator[Path]:
    """Yield the script files that the command starts."""
    folders = _folders(launch, project)
    if launch.command is None:
        return
    # A command line may also be written as one word.
    whole = [launch.command, *launch.args]
    words = dict.fromkeys([*whole, *(word for each in whole for word in each.split())])
    names = [word for word in words if _SCRIPT.fullmatch(word)]
    for option, module in pairwise(launch.args):
        if option == "-m":
            names += [module.replace(".", "/") + ending for ending in (".py", "/__main__.py")]
    for name in names:
        paths = (folder / os.path.expanduser(name) for folder in folders)
        yield from [path for path in paths if os.path.isfile(path)][:1]
    program = folders[0] / os.path.expanduser(launch.command)
    if "/" in launch.command and os.path.isfile(program) and _has_shebang(program):
        yield program


def _has_shebang(file: Path) -> bool:
    with suppress(OSError), open(file, "rb") as stream:
        return stream.read(2) == b"#!"
    return False


def _imports(file: Path, content: bytes, roots: list[Path]) -> Iterator[Path]:
    """Yield the source files on this machine that the file names as modules."""
    stems = [file.parent / os.fsdecode(found) for found in _RELATIVE_PATH.findall(content)]
    for dots, package, names in _PYTHON_IMPORT.findall(content) if file.suffix == ".py" else ():
        folders = [file.parent.joinpath(*[".."] * (len(dots) - 1))] if dots else roots
        modules = [package, *(b"%b.%b" % (package, n) for n in re.findall(rb"[\w.]+", names))]
        paths = (os.fsdecode(module).strip(".").replace(".", "/") for module in modules)
        stems += [folder / path for path in paths if path for folder in folders]
    for stem in dict.fromkeys(stems):
        scripts = filter(_SCRIPT.fullmatch, (f"{stem}{ending}" for ending in _ENDINGS))
        yield from map(Path, filter(os.path.isfile, scripts))
