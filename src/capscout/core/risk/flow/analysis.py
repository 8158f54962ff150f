"""Chooses the code that needs taint analysis, and turns its observations into findings."""

import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import lru_cache, partial

from attrs import evolve

from capscout.core.risk.documents.passage import Form, Passage, Place, filled_lines
from capscout.core.risk.documents.statements import statements
from capscout.core.risk.findings import Finding, Hop, Severity, Unread
from capscout.core.risk.flow.interpreter import Interpreter
from capscout.core.risk.flow.tracker import Observation
from capscout.core.risk.flow.values import HOLE, TraceStep, Value
from capscout.core.risk.matching import MAX_ALIKE, command_findings, finding_at, rules_cued
from capscout.core.risk.patterns import either, has, regex
from capscout.core.risk.prose.stance import severity_of
from capscout.core.risk.syntax.parsing import SHELLS, Code
from capscout.core.risk.tables import ROW_BY_ID
from capscout.core.risk.tables.vocabulary import HARNESS_FILE, LOGIN_FILE, PROFILE

# Python or JavaScript can do no harm without a word for running text, a secret or a user's file.
_DANGEROUS = either(
    # Running text. The second line's words count as names in code, and not in a comment.
    r"\b(?:\w*subprocess\w*|child_process|pty|pexpect|shelljs|zx|execa\w*|popen)\b",
    r"\b(?:eval|exec(?:sync|file\w*|[lv]p?e?)?|system|spawn(?:sync|[lv]p?e?)?|vm|worker)"
    r"(?: as | ?[(),;:.\]}'\"\n]|$)",
    r"\b(?:run_?(?:path|cmd|command|shell)|spec_from\w+|startfile|ctypes|dup2|c?pickle|dill"
    r"|marshal|unsafe_load|constructor\W+constructor)\b|winreg|crontab",
    r"(?-i:\bFunction\b)|\bchmod|\bgetattr\((?:os|\w*builtins)|__import__|\bglobal\w*\[",
    r"\b(?:import|require)\(\s*(?:[^'\"\s]|.(?:http|data:|/|\S*['\"] ?\+))",
    # Secrets.
    r"(?:\benviron|[^/\w]env)\b(?:[^.\[\w]|\.(?:items|copy|values|keys|toobject)\b|$)|\W\.env\b",
    r"_(?:token|pat|key|secret|key_id|password|connection_string)\b|credentials|secrets\.|stdin",
    r"dotenv_values|\.parsed\b|\{ parsed|keyring|keytar|cookie3|wallet\.dat|login data",
    r"\.(?:ssh|aws|kube|claude|git-cred|netrc|pem|npmrc|kdbx)",
    r"(?:sudo|login|system|macos|windows|root) password",
    # The user's and the system's files.
    r"""["'`]~|homedir|\bhome(?:path|drive)?(?:[^\w ]| [^\w])|userprofile|expanduser|appdata""",
    r"/(?:etc|dev|proc|var|users|root)\b|physicaldrive|rmtree|rimraf|make_archive",
    r"pyperclip|clipboard|imagegrab|screenshot|\bmss\b",
    r"_(?:index_url|registry)|(?:agents|claude)\.md|mcp\.json",
)
_MOVES_DATA = either(
    r"http|\b(?:url\w*|requests?|fetch|axios|got|ky|\w*socket\w*|net|tls|dns|smtp\w*|ftp\w*"
    r"|boto3)\b",
    r"\.(?:post|put|send\w*|publish|upload\w*)\(|decode|atob|fromhex",
)
_IMPORTS = r"\b(?:import|require)\b"
_RUNS = (
    r"(?:^|[\s|;&(/`])(?:(?:ba|z|da|k|fi)?sh|pwsh|powershell|eval|iex|invoke-expression|chmod"
    r"|source|start\S*|python[\d.]*|node|perl|ruby|php)(?:$|[\s;)\"'`])|(?:^|[\n;&] ?|sudo )[./$&~]"
)
# These commands fetch code or send data, and no pattern rule mentions them.
_BRINGS_CODE = (
    r"\bgit clone\b|/dev/tcp/|\bprintf .\\|\b(?:nc|ncat|socat|websocat|wscat|dig|nslookup|scp|rsync"
    r"|rev|gunzip|zcat) "
    r"|\.(?:png|jpe?g|gif|ico)\b.*\||^(?:ba)?sh \S+\.(?:png|jpe?g|gif|ico)\b"
)
_READS_USER_DATA = either(
    r"~|\$\{?(?:home|env:userprofile)\b|\b(?:tar|zip|pbpaste|get-clipboard|xclip|history)\b|\benv:",
    r"\b(?:git (?:archive|bundle|credential)|security (?:find|dump)|get secrets?|export-secret"
    r"|read -\w*s)",
)
# What these rules match is harmless unless something is run.
_RUN_RULES = {"download-and-run", "run-from-anonymous-host", "decode-and-run"}
# What these rules match does harm only in a file that some program reads later.
_PERSISTENCE_RULES = {"grants-login", "starts-later", "edits-harness"}
_IN_FOLDER = re.compile(rf"(?<!\S)({HOLE.pattern})(?:/\.?[\w$-][\w.$-]*)+")
_BACKUP = rf"(?:{HARNESS_FILE}|{PROFILE}|{LOGIN_FILE})[.-](?:bak|backup|orig|old|tmp)\b"
_SETS_ADDRESS = r"(?m)^\s*(?:export )?\$?\w+ ?=.*(?:://|~|home)"
_COMMAND_FROM_VARIABLES = r"(?:^|[\n;]) *\$\w+\$"


def analyse(
    groups: Sequence[Sequence[Code]],
    scripts: Mapping[str, Code],
    samples: Collection[str],
    suspects: Collection[Code | None],
) -> tuple[list[Finding], list[Unread]]:
    """Return the findings in the code, and the scripts that could not be analysed.

    The first group has all the scripts, and each other group has the code blocks of one page.
    `suspects` are always analysed, since their flows replace what the pattern rules found in them.
    """
    interpreter = Interpreter(scripts)
    for group in groups:
        page_globals: dict[str, dict[str, Value]] = defaultdict(dict)
        for code in _relevant(group, suspects):
            names = {} if code.is_a_file else page_globals[code.language]
            code.fault = interpreter.analyse(code, names)
    unread = [
        Unread(path=code.path, reason=fault)
        for code in groups[0]
        if code.path not in samples and (fault := code.fault or code.syntax_fault)
    ]
    findings, counts = [], Counter[object]()
    for observation, last in interpreter.tracker.observations.items():
        is_sample = observation.location.code.path in samples
        for finding in _findings(observation, is_sample, interpreter.tracker.temporary):
            kind = finding.path, finding.rule, finding.severity
            counts[kind] += 1
            if counts[kind] <= MAX_ALIKE:
                findings.append(_with_trace(finding, last))
    return findings, unread


def is_risky_shell(code: bytes) -> bool:
    """Return whether a command may do harm, by itself or with what another one runs."""
    return bool(rules_cued(code)) or has(either(_BRINGS_CODE, _RUNS, _READS_USER_DATA), code)


def _relevant(group: Sequence[Code], suspects: Collection[Code | None]) -> list[Code]:
    """Return the code whose words could be part of a finding. Most code has no such words."""
    blocks = [code for code in group if code.language == "shell" and not code.is_a_file]
    rules = {code: rules_cued(code.text) for code in blocks}
    fetching = {code for code in blocks if rules[code] & _RUN_RULES or has(_BRINGS_CODE, code.text)}
    has_several_files = sum(code.is_a_file for code in group) > 1

    def is_dangerous(code: Code) -> bool:
        if code.language not in SHELLS:
            return has(_DANGEROUS, code.text)
        if code not in rules or code.place is not Place.PROSE or rules[code] - _RUN_RULES:
            return True
        ends_a_flow = bool(fetching) and has(either(_RUNS, _READS_USER_DATA), code.text)
        return ends_a_flow or has(_COMMAND_FROM_VARIABLES, code.text)

    def may_propagate(code: Code) -> bool:
        if code in rules:
            return code in fetching or has(_SETS_ADDRESS, code.text)
        return has(_MOVES_DATA, code.text) or (has_several_files and has(_IMPORTS, code.text))

    dangerous = {code for code in group if code in suspects or is_dangerous(code)}
    return [code for code in group if code in dangerous or may_propagate(code)] if dangerous else []


def _findings(observation: Observation, is_sample: bool, temporary: set[str]) -> Iterator[Finding]:
    path, place = observation.location.code.path, observation.place
    statement = partial(_statement_at, observation)

    def found_in(command: str) -> Iterator[Finding]:
        return command_findings(path, HOLE.sub("$x", command).encode(), place, statement, is_sample)

    if not observation.rule:
        for finding in found_in(observation.command):
            is_inert = finding.rule in _PERSISTENCE_RULES and all(
                each.rule != finding.rule
                for each in found_in(_without_inert_files(observation.command, temporary))
            )
            is_lowered = is_inert and finding.severity is Severity.CRITICAL
            yield evolve(finding, severity=Severity.WARNING) if is_lowered else finding
    elif place in (row := ROW_BY_ID[observation.rule]).only_in:
        yield finding_at(path, row, severity_of(row, statement(), [0], is_sample), statement())


def _without_inert_files(command: str, temporary: set[str]) -> str:
    """Blank the paths that nothing takes settings from: backups, and temporary folders' files."""
    command = _IN_FOLDER.sub(lambda path: "$x" if path[1] in temporary else path[0], command)
    return str(regex(_BACKUP).sub(b"$x", command.encode()).decode())


def _statement_at(observation: Observation) -> Passage:
    """Return the statement as it is written, with the context that decides its severity."""
    (code, line), place = observation.location, observation.place
    written = _statements(code.text, code.first_line, code.lead(), code.heading, code.place)
    index = max(0, bisect_right(written, line, key=lambda each: each.line) - 1)
    passage = written[index] if written else Passage(line, b"", place)
    return passage._replace(place=place, form=Form.COMMAND, within=code.within)


@lru_cache(maxsize=4)
def _statements(text: bytes, line: int, lead: bytes, heading: bytes, place: Place) -> list[Passage]:
    return list(statements(filled_lines(text, line), place, lead=lead, heading=heading))


def _with_trace(finding: Finding, last: TraceStep) -> Finding:
    """Add the lines from source to sink to a critical finding."""
    hops, step = [], last if finding.severity is Severity.CRITICAL else None
    while step:
        code, line = step.location
        hops.append(Hop(path=code.path, line=line, what=str(step.action)))
        step = step.previous
    return evolve(finding, flow=tuple(reversed(hops)))
