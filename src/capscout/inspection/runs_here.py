"""Checks a candidate's declared requirements against this machine and the harness in use.

None of the candidate's own code is run.
"""

import re
import sys
from collections.abc import Iterator, Mapping
from functools import cache

from capscout.core.candidate import Answer, Candidate, Kind, Needs
from capscout.core.errors import FormatError
from capscout.core.protocols.inspection import RunsHere
from capscout.core.values.text import listed, printable, shorten
from capscout.harnesses import harness_named
from capscout.harnesses.builtins import tool_names

_Reasons = Iterator[tuple[Answer, str]]

_SYSTEM = {"darwin": "macos", "win32": "windows"}.get(sys.platform, sys.platform)
# The only programs that are ever started, each with `--version`.
_RUNTIMES = {"node": ("node",), "python": ("python3", "python")}
_PORTABLE = (Kind.SKILL, Kind.AGENT, Kind.MCP)
# Every harness can do these jobs, whatever it calls its tools for them.
_UNIVERSAL_TOOLS = frozenset(
    {"*", "bash", "shell", "terminal", "read", "write", "edit", "multiedit", "grep", "glob", "ls"}
    | {"readfile", "writefile", "editfile"}
)


class Machine:
    """Answers whether candidates can run here. It caches its look-ups, so it serves one search."""

    def __init__(self, env: Mapping[str, str], harness: str | None) -> None:
        self._env = env
        self._harness = harness_named(harness) if harness else None
        self._find = cache(self._find_program)

    def runs(self, candidate: Candidate) -> RunsHere:
        needs = candidate.needs or Needs()
        found = [
            *self._check_system(needs, candidate.kind),
            *self._check_runtimes(needs),
            *self._check_harness(needs, candidate),
            *_check_claims(candidate),
        ]
        found.sort(key=lambda item: item[0] != Answer.NO)
        worst = found[0][0] if found else Answer.YES
        return RunsHere(worst, tuple(shorten(printable(reason), 300) for _, reason in found))

    def _check_system(self, needs: Needs, kind: Kind) -> _Reasons:
        if needs.systems and _SYSTEM not in needs.systems:
            yield Answer.NO, f"it is for {listed(needs.systems)}, and this is {_SYSTEM}"
        if missing := [name for name in needs.programs if not self._find(name)]:
            yield Answer.NO, f"it needs {listed(missing)}, not found on PATH"
        if unset := [name for name in needs.variables if not self._env.get(name)]:
            # A server gets its variables from the harness's config, which is yet to be written.
            answer = Answer.UNKNOWN if kind == Kind.MCP else Answer.NO
            yield answer, f"it needs {listed(unset)}, not set in the environment"

    def _check_runtimes(self, needs: Needs) -> _Reasons:
        for runtime in needs.runtimes:
            from capscout.files.formats.versions import Range, exact_version
            from capscout.sources.programs import output_of

            name, _, wanted = runtime.partition(" ")
            program = next(filter(self._find, _RUNTIMES.get(name, ())), None)
            if name in _RUNTIMES and not program:
                yield Answer.NO, f"it needs {runtime}, not found on PATH"
                continue
            output = program and output_of(program, "--version", env=self._env)
            number = re.search(r"\d+\.\d+\.\d+", output or "")
            version = exact_version(number[0]) if number else None
            try:
                if version is None:
                    yield Answer.UNKNOWN, f"it needs {runtime}; the version here is not known"
                elif version not in Range(wanted):
                    yield Answer.NO, f"it needs {runtime}, and this is {name} {version}"
            except FormatError:
                yield Answer.UNKNOWN, f"it needs {runtime}, and this is {name} {version}"

    def _check_harness(self, needs: Needs, candidate: Candidate) -> _Reasons:
        harness, made_for = self._harness, candidate.available_in
        tools = [name for name in needs.tools if _normalised(name) not in _UNIVERSAL_TOOLS]
        if harness is None:
            if wanted := [*tools, *(["hooks"] if needs.hooks else [])]:
                yield Answer.UNKNOWN, f"it uses {listed(wanted)}, and the harness is not known"
            return
        if made_for and harness.name not in made_for and candidate.kind not in _PORTABLE:
            yield Answer.NO, f"it is for {listed(made_for)}, not {harness.name}"
        if needs.hooks and not harness.runs_hooks:
            yield Answer.NO, f"it uses hooks, which {harness.title} does not run"
        own = set(map(_normalised, tool_names(harness.name))) if tools else set()
        # Authors also list the programs that a skill calls.
        others = [name for name in tools if _normalised(name) not in own and not self._find(name)]
        if lacking := [name for name in others if own and not _is_extension_tool(name)]:
            yield Answer.NO, f"it uses {listed(lacking)}, which {harness.title} lacks"
        if unsure := [name for name in others if name not in lacking]:
            yield Answer.UNKNOWN, f"it uses {listed(unsure)}, which {harness.title} may lack"

    def _find_program(self, name: str) -> str | None:
        from capscout.sources.programs import find_program

        return None if "\0" in name else find_program(name, self._env.get("PATH", ""))


def _check_claims(candidate: Candidate) -> _Reasons:
    """Report what a hearing or the author has said, which capscout cannot verify."""
    judged = candidate.judgement.runs_here if candidate.judgement else Answer.UNKNOWN
    if judged == Answer.NO:
        yield Answer.NO, "its hearing found that it does not run here"
    if judged != Answer.UNKNOWN:
        return
    if candidate.needs and candidate.needs.remark:
        yield Answer.UNKNOWN, f"its author says: {candidate.needs.remark}"
    if candidate.needs is None and not candidate.installed and candidate.kind != Kind.BUILTIN:
        yield Answer.UNKNOWN, "what it needs is not known"


def _normalised(tool: str) -> str:
    return tool.lower().replace("_", "").replace("-", "")


def _is_extension_tool(tool: str) -> bool:
    """Return whether the name looks like that of an MCP server's or an extension's tool."""
    return tool.lower().startswith("mcp") or any(mark in tool for mark in ("__", "/", ":", "*"))
