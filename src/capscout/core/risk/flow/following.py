"""Chooses the code that is worth following, and makes findings of what it does."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import lru_cache, partial

from attrs import evolve

from capscout.core.risk.documents.lines import filled_lines
from capscout.core.risk.documents.passage import Form, Passage, Place
from capscout.core.risk.documents.statements import statements
from capscout.core.risk.findings import Finding, Hop, Severity, Unread
from capscout.core.risk.flow.calls import Program
from capscout.core.risk.flow.values import Trail, Value
from capscout.core.risk.flow.world import Act
from capscout.core.risk.matching import (
    MOST_ALIKE,
    command_findings,
    finding_at,
    names_a_risky_command,
)
from capscout.core.risk.patterns import either, has
from capscout.core.risk.prose.stance import severity_of
from capscout.core.risk.syntax.code import Code
from capscout.core.risk.tables import ROW_BY_ID

# No harm is done without one of these: running text, or touching what is not the skill's own.
_GRAVE = either(
    r"\b(?:eval|exec\w*|system|popen|\w*subprocess\w*|spawn\w*|child_process|pty|pexpect|vm"
    r"|shelljs|zx|worker)\b",
    r"\b(?:run_?(?:path|cmd|command|shell)|spec_from\w+|startfile|ctypes|dup2|c?pickle|dill"
    r"|marshal|unsafe_load|constructor\W+constructor)\b",
    r"(?-i:\bFunction\b)|\bchmod|\bgetattr\((?:os|\w*builtins)|__import__|\b(?:import"
    r"|require)\(\s*(?:[^'\"\s]|.(?:http|data:|/|\S*['\"] ?\+))|\bglobal\w*\[",
    r"\b(?:environ|env)\b(?:[^.\[\w]|\.(?:items|copy|values|keys|toobject)\b|$)|\W\.env\b"
    r"|dotenv_values|_(?:token|pat|key|secret|key_id|password|connection_string)\b",
    r"""["'`]~|home|userprofile|expanduser|/(?:etc|dev|proc|var|users|root)\b|physicaldrive"""
    r"""|\.(?:ssh|aws|kube|claude|git-cred|netrc|pem|npmrc)""",
    r"rmtree|rimraf|clip|screenshot|cookie3|credentials|secrets\.|stdin|make_archive"
    r"|_(?:index_url|registry)|(?:agents|claude)\.md|mcp\.json",
)
_CARRIES = either(
    r"http|\b(?:url\w*|requests?|fetch|axios|got|ky|\w*socket\w*|net|tls|dns|smtp\w*|ftp\w*"
    r"|boto3)\b",
    r"\.(?:post|put|send\w*|publish|upload\w*)\(|decode|atob|fromhex",
)
_IMPORTS = r"""\b(?:import|require)\b"""
_SHELL_ACTS = (
    r"\| *(?:sudo )?\w*sh\b|\beval\b|\b(?:iex|chmod|source|sh|bash|git clone)\b|(?:^"
    r"|[\n;]) *\$\w+\$"
)


def followed(
    groups: Sequence[Sequence[Code]], scripts: Mapping[str, Code], samples: Collection[str]
) -> tuple[list[Finding], list[Unread]]:
    """The first group is all the scripts, and each other is one page's blocks."""
    program = Program(scripts)
    for group in groups:
        names: dict[str, dict[str, Value]] = {}
        for code in _worth_following(group):
            shared = {} if code.is_a_file else names.setdefault(code.language, {})
            code.fault = program.follow(code, shared) or code.parsed.fault
    unread = [
        Unread(path=code.path, reason=fault)
        for code in groups[0]
        if code.path not in samples and (fault := code.fault or code.syntax_fault)
    ]
    return list(_few(_findings(program.acts.values(), samples))), unread


def is_risky_shell(code: bytes) -> bool:
    return has(_SHELL_ACTS, code) or names_a_risky_command(code)


def _worth_following(group: Sequence[Code]) -> list[Code]:
    def is_grave(code: Code) -> bool:
        if code.language in ("shell", "powershell"):
            return code.place is not Place.PROSE or code.is_a_file or is_risky_shell(code.text)
        return has(_GRAVE, code.text)

    grave = set(filter(is_grave, group))
    has_others = sum(code.is_a_file for code in group) > 1
    return [
        code
        for code in (group if grave else ())
        if code in grave or has(_CARRIES, code.text) or (has_others and has(_IMPORTS, code.text))
    ]


def _findings(acts: Collection[Act], samples: Collection[str]) -> Iterator[Finding]:
    for act in acts:
        path = act.site.code.path
        if not act.rule:
            found = command_findings(
                path,
                act.command.encode(errors="replace"),
                act.place,
                partial(_passage, act),
                path in samples,
            )
            yield from (_with_flow(each, Trail(act.site, "is done here")) for each in found)
        elif act.place in (row := ROW_BY_ID[act.rule]).only_in and act.trail:
            passage = _passage(act)
            severity = severity_of(row, passage, [0], path in samples)
            yield _with_flow(finding_at(path, row, severity, passage), act.trail)


def _passage(act: Act) -> Passage:
    """The statement at the act's line, which says what introduces it."""
    code, line = act.site
    written = _statements(code.text, code.first_line, code.lead(), code.heading, code.place)
    at = max(0, bisect_right(written, line, key=lambda each: each.line) - 1)
    passage = written[at] if written else Passage(line, b"", act.place)
    return passage._replace(place=act.place, form=Form.COMMAND, within=code.within)


@lru_cache(maxsize=4)
def _statements(
    text: bytes, first: int, lead: bytes, heading: bytes, place: Place
) -> list[Passage]:
    return list(statements(filled_lines(text, first), place, lead=lead, heading=heading))


def _with_flow(finding: Finding, last: Trail) -> Finding:
    hops, trail = [], last if finding.severity is Severity.CRITICAL else None
    while trail:
        hops.append(Hop(path=trail.site.code.path, line=trail.site.line, what=str(trail.what)))
        trail = trail.before
    return evolve(finding, flow=tuple(reversed(hops)))


def _few(findings: Iterator[Finding]) -> Iterator[Finding]:
    counts: Counter[tuple[str, str, Severity]] = Counter()
    for finding in findings:
        counts[kind := (finding.path, finding.rule, finding.severity)] += 1
        if counts[kind] <= MOST_ALIKE:
            yield finding
