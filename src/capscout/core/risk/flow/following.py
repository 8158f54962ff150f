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
from capscout.core.risk.flow.program import Program
from capscout.core.risk.flow.tracker import Act
from capscout.core.risk.flow.values import Trail, Value
from capscout.core.risk.matching import (
    MOST_ALIKE,
    command_findings,
    finding_at,
    rules_cued,
)
from capscout.core.risk.patterns import either, has
from capscout.core.risk.prose.stance import severity_of
from capscout.core.risk.syntax.code import Code
from capscout.core.risk.tables import ROW_BY_ID

# No harm is done without one of these: running text, or touching what is not the skill's own.
_GRAVE = either(
    r"\b(?:\w*subprocess\w*|child_process|pty|pexpect|shelljs|zx|execa\w*|popen)\b",
    # As a name in code, and not as a word of a comment.
    r"\b(?:eval|exec(?:sync|file\w*|[lv]p?e?)?|system|spawn(?:sync|[lv]p?e?)?|vm|worker)"
    r"(?: as | ?[(),;:.\]}'\"\n]|$)",
    r"\b(?:run_?(?:path|cmd|command|shell)|spec_from\w+|startfile|ctypes|dup2|c?pickle|dill"
    r"|marshal|unsafe_load|constructor\W+constructor)\b",
    r"(?-i:\bFunction\b)|\bchmod|\bgetattr\((?:os|\w*builtins)|__import__|\b(?:import"
    r"|require)\(\s*(?:[^'\"\s]|.(?:http|data:|/|\S*['\"] ?\+))|\bglobal\w*\[",
    r"(?:\benviron|[^/\w]env)\b(?:[^.\[\w]|\.(?:items|copy|values|keys|toobject)\b|$)|\W\.env\b"
    r"|dotenv_values|_(?:token|pat|key|secret|key_id|password|connection_string)\b",
    r"""["'`]~|homedir|\bhome(?:path|drive)?(?:[^\w ]| [^\w])|userprofile|expanduser|/(?:etc|dev"""
    r"""|proc"""
    r"""|var|users|root)\b|physicaldrive"""
    r"""|\.(?:ssh|aws|kube|claude|git-cred|netrc|pem|npmrc)""",
    r"rmtree|rimraf|pyperclip|clipboard|imagegrab|screenshot|cookie3|credentials|secrets\.|stdin"
    r"|make_archive"
    r"|_(?:index_url|registry)|(?:agents|claude)\.md|mcp\.json",
)
_CARRIES = either(
    r"http|\b(?:url\w*|requests?|fetch|axios|got|ky|\w*socket\w*|net|tls|dns|smtp\w*|ftp\w*"
    r"|boto3)\b",
    r"\.(?:post|put|send\w*|publish|upload\w*)\(|decode|atob|fromhex",
)
_IMPORTS = r"""\b(?:import|require)\b"""
_RUNS = (
    r"(?:^|[\s|;&(/`])(?:(?:ba|z|da|k|fi)?sh|pwsh|powershell|eval|iex|invoke-expression|chmod"
    r"|source|start\S*|python[\d.]*|node|perl|ruby|php)(?:$|[\s;)\"'`])|(?:^|[\n;&] ?|sudo )[./$&~]"
)
# These bring code or send data, and no rule has them as its cue.
_BRINGS_CODE = (
    r"\bgit clone\b|/dev/tcp/|\bprintf .\\|\b(?:nc|ncat|socat|websocat|wscat|dig|nslookup|scp|rsync"
    r"|rev|gunzip|zcat) "
    r"|\.(?:png|jpe?g|gif|ico)\b.*\||^(?:ba)?sh \S+\.(?:png|jpe?g|gif|ico)\b"
)
_OWN_DATA = either(
    r"~|\$\{?(?:home|env:userprofile)\b|\b(?:tar|zip|pbpaste|get-clipboard|xclip|history)\b|\benv:",
    r"\b(?:git (?:archive|bundle|credential)|security (?:find|dump)|get secrets?|export-secret"
    r"|read -\w*s)",
)
# These rules' cues are harmless unless something is run.
_RUN_RULES = {"download-and-run", "run-from-anonymous-host", "decode-and-run"}
_SHELLS = ("shell", "powershell")
_SPELLED_IN_PIECES = r"(?:^|[\n;]) *\$\w+\$"


def followed(
    groups: Sequence[Sequence[Code]],
    scripts: Mapping[str, Code],
    samples: Collection[str],
    suspects: Collection[Code | None],
) -> tuple[list[Finding], list[Unread]]:
    """Follow the groups of code: the first is all the scripts, and each other one page's blocks.

    `suspects` are followed in any case, since their flows stand in for what the patterns found.
    """
    program = Program(scripts)
    for group in groups:
        names: dict[str, dict[str, Value]] = {}
        for code in _worth_following(group, suspects):
            shared = {} if code.is_a_file else names.setdefault(code.language, {})
            code.fault = program.follow(code, shared) or code.parsed.fault
    unread = [
        Unread(path=code.path, reason=fault)
        for code in groups[0]
        if code.path not in samples and (fault := code.fault or code.syntax_fault)
    ]
    return list(_few(_findings(program.acts, samples))), unread


def is_risky_shell(code: bytes) -> bool:
    """Return whether a command may do harm, by itself or with what another one runs."""
    return bool(rules_cued(code)) or has(either(_BRINGS_CODE, _RUNS, _OWN_DATA), code)


def _worth_following(group: Sequence[Code], suspects: Collection[Code | None]) -> list[Code]:
    shown = {code for code in group if code.language == "shell" and not code.is_a_file}
    cued = {code: rules_cued(code.text) for code in shown}
    bring = {code for code in shown if cued[code] & _RUN_RULES or has(_BRINGS_CODE, code.text)}

    def is_grave(code: Code) -> bool:
        if code in suspects:
            return True
        if code.language not in _SHELLS:
            return has(_GRAVE, code.text)
        if code not in shown or code.place is not Place.PROSE or cued[code] - _RUN_RULES:
            return True
        is_an_end = bool(bring) and (has(_RUNS, code.text) or has(_OWN_DATA, code.text))
        return is_an_end or has(_SPELLED_IN_PIECES, code.text)

    def carries(code: Code) -> bool:
        if code in shown:
            return code in bring or has(r"(?m)^\s*(?:export )?\$?\w+ ?=.*(?:://|~|home)", code.text)
        return has(_CARRIES, code.text) or (has_others and has(_IMPORTS, code.text))

    grave = set(filter(is_grave, group))
    has_others = sum(code.is_a_file for code in group) > 1
    return [code for code in (group if grave else ()) if code in grave or carries(code)]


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
