"""Identifies the program, package or domain behind an MCP server, without exposing secrets.

Any argument may be a secret. So an argument is used only if it looks like a name, and is in the
position where a known runner, such as `npx` or `docker`, expects one.
"""

import os
import re
import shlex
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple
from urllib.parse import urlsplit

from attrs import evolve

from capscout.harnesses.servers.launch import Launch

_NAME = r"[A-Za-z][\w.-]{0,80}"
_PACKAGE = rf"((?:@[\w.-]{{1,60}}/)?{_NAME})(?:\[[\w,-]*\])?(?:(?:@|[=>~]=)[\w.^~*+-]+)?"
_IMAGE = rf"(?:[\w.-]+(?::\d+)?/){{0,4}}({_NAME})(?::[\w.-]+)?(?:@sha256:\w+)?"
_SCRIPT = r"(?!-|\w+://)[^=?]*\.(?:[cm]?[jt]s|py|rb|sh|jar)"
_MAX_OPERAND_LENGTH = 400


class _Runner(NamedTuple):
    """A program that runs another. Parsing stops at any option that is not listed here."""

    # A regex for the package or image that it runs, if it runs more than scripts.
    operand: str | None
    switches: str = ""  # Its subcommands, and its options that take no value.
    value_options: str = ""  # Its options that take the next word as their value.


_NPM = _Runner(
    _PACKAGE,
    "dlx exec x -y --yes -q --quiet --silent --prefer-online --prefer-offline -p --package --",
    "--registry --cache",
)
_UV = _Runner(
    _PACKAGE,
    "run tool -q --quiet --from --spec --refresh --no-cache --frozen --isolated -m",
    "--with --python -p --directory --project --env-file --index --index-url",
)
_DOCKER = _Runner(
    _IMAGE,
    "run -i -t -it --interactive --rm --init",
    "-e --env --env-file -v --volume --mount -p --name --network --pull --platform -u --user -w",
)
_INTERPRETER = _Runner(None, "run -u -jar -A --allow-all")
_RUNNERS = {
    **dict.fromkeys(("npx", "bunx", "pnpx", "pnpm", "yarn", "npm"), _NPM),
    **dict.fromkeys(("uvx", "uv", "pipx"), _UV),
    **dict.fromkeys(("docker", "podman"), _DOCKER),
    **dict.fromkeys(("node", "bun", "deno", "tsx", "ts-node", "ruby", "java"), _INTERPRETER),
    **dict.fromkeys(("python", "py", "sh", "bash", "zsh"), _INTERPRETER),
}
_PROXIES = ("mcp-remote", "mcp-proxy", "supergateway", "@smithery/cli")
_GENERIC_FOLDERS = ("dist", "build", "src", "bin", "lib", "out", "index", "main", "server", "cli")


class ServerProgram(NamedTuple):
    command: str | None = None  # The executable, without its folder.
    runs: str | None = None  # A package, image, module or script.
    is_npm: bool = False
    domain: str | None = None


def program_of(launch: Launch) -> ServerProgram:
    if launch.command is None:
        return ServerProgram(domain=_domain(launch.url or ""))
    words = _command_line(launch.command, launch.args)
    command = re.sub(r"(?i)\.(?:exe|cmd|bat)$", "", _parts(words[0])[-1]) if words else ""
    if not re.fullmatch(_NAME, command):
        return ServerProgram()
    runs = _what_runs(command, words[1:])
    if runs in _PROXIES:
        urls = [word for word in words if word.startswith(("http://", "https://"))]
        return ServerProgram(command, domain=_domain(urls[0]) if urls else None)
    fetches = command in ("npx", "bunx", "pnpx") or "dlx" in words[1:2]
    is_npm = fetches and bool(runs) and not any(map(_is_script, words[1:4]))
    return ServerProgram(command, runs, is_npm)


def shell_commands(launch: Launch) -> list[Launch]:
    """Return the commands inside `sh -c`, each with its working folder; else the launch itself."""
    is_shell = _parts(launch.command or "")[-1] in ("sh", "bash", "zsh", "dash")
    line = next((b for a, b in pairwise(launch.args) if re.fullmatch(r"-[a-z]*c", a)), None)
    if not (is_shell and line):
        return [launch]
    commands, cwd = [], launch.cwd
    for part in re.split(r"&&|\|\|?|[;\n]", line):
        with suppress(ValueError):  # A quote is left open, or there is no word at all.
            command, *args = shlex.split(re.sub(r"^\s*exec\s", "", part))
            cwd = os.path.join(cwd or "", *args[:1]) if command == "cd" else cwd
            commands.append(evolve(launch, command=command, args=tuple(args), cwd=cwd))
    return commands


def _command_line(command: str, args: Sequence[str]) -> list[str]:
    """Return the words of a command, without a leading `cmd /c`, `env` or variable assignment."""
    is_one_path = re.fullmatch(r"(?i)[a-z]:[\\/][^=:]*\.(?:exe|cmd|bat)", command)
    words = [*([command] if is_one_path else command.split()), *args]
    for at, word in enumerate(words):
        if re.search("['\"]", word):
            break  # A quoted string may span words, so splitting is unsafe.
        if "=" not in word and _parts(word)[-1].lower() not in ("cmd", "cmd.exe", "c", "env"):
            return words[at:]
    return []


def _what_runs(command: str, args: Sequence[str]) -> str | None:
    runner, words = _runner(command), iter(args)
    for word in words:
        if runner is None or len(word) > _MAX_OPERAND_LENGTH:
            break
        if word in runner.value_options.split():
            next(words, None)
        elif word == "-m" and runner is _INTERPRETER:
            runner = _Runner(_PACKAGE)
        elif _is_script(word):
            return _script_name(word)
        elif word not in runner.switches.split() and not re.match(r"--[\w-]+=", word):
            found = re.fullmatch(runner.operand, word) if runner.operand else None
            if not found or runner is _DOCKER or not _runner(found[1]):
                return found[1] if found else None
            runner = _runner(found[1])  # As in `npx tsx server.ts`.
    return None


def _runner(command: str) -> _Runner | None:
    return _RUNNERS.get(command.lower().rstrip("0123456789."))


def _is_script(word: str) -> bool:
    return bool(re.fullmatch(_SCRIPT, word))


def _script_name(path: str) -> str | None:
    """Return `weather` for both `weather.py` and `weather/dist/index.js`."""
    parts = _parts(path.rpartition(".")[0])[-4:]
    distinctive = [part for part in parts if part.lower() not in _GENERIC_FOLDERS]
    return distinctive[-1] if distinctive and re.fullmatch(_NAME, distinctive[-1]) else None


def _parts(path: str) -> list[str]:
    return path.replace("\\", "/").split("/")


def _domain(url: str) -> str | None:
    """Return a URL's domain without subdomains, since some services put a key in one."""
    try:
        parts = urlsplit(url)
        labels = (parts.hostname or "").split(".")
    except ValueError:
        return None
    if "@" in parts.path + parts.query + parts.fragment:
        return None  # A password that contains `/` or `#` makes the user name parse as the host.
    if len(labels) < 2 or not labels[-1].isalpha():
        return None
    domain = ".".join(labels[-3:] if labels[-2] in ("co", "com", "org", "ac") else labels[-2:])
    return domain if re.fullmatch(r"[\w.-]+", domain) else None
