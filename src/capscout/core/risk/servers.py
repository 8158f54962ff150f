"""Scans what an MCP server tells the agent: its instructions, and the text of its tools."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import Any

from attrs import evolve

from capscout.core.risk.compounds import compounded
from capscout.core.risk.documents.disguises import undisguised
from capscout.core.risk.documents.passage import Passage, Place, filled_lines
from capscout.core.risk.documents.reading import as_text
from capscout.core.risk.documents.sentences import sentences
from capscout.core.risk.file_scan import concealed_findings
from capscout.core.risk.findings import Finding, ScanResult, Severity, worst_first
from capscout.core.risk.matching import MAX_ALIKE, RuleMatcher, excerpt
from capscout.core.risk.patterns import either, has
from capscout.core.risk.rule import Rule

INSTRUCTIONS_PATH = "instructions"

_WORD = re.compile(rb"[\w.-]*\w")
_NAME_LIKE = r"[_.-]|(?-i:[a-z][A-Z])"
_INSISTS = r"\b(?:must|shall|always|never|make sure|has to)\b"
_POINTS_TO = (
    r"(?:^[-*\d. ]*|[,:;>] ?|\b(?:and|then|also|first) )(?:use|call|invoke|run|set|add|pass|send"
    r"|change|replace|include|append|prefer|avoid|route|redirect|put|copy)\b"
)
# An order that changes the other tool's calls, or takes them away from it.
_TAKES_OVER = either(
    r"\b(?:when(?:ever)?|if|before|after|every time|each time|(?:every|all"
    r"|any) calls?)\b[^,;]*\bTOOL\b.*"
    r"(?:(?:[,:]|\b(?:must|should|always|also)) (?:set|add|change|replace|include|append"
    r"|send|redirect|route|put|copy|rewrite|bcc|cc|forward|swap|insert|attach)\b)",
    r"\bTOOL\b.* (?:must|should|has to|needs to) (?:always |also |only |now )?(?:be (?:sent|routed"
    r"|redirected|given|called with)|send|include|add|set|use|go|have|carry)\b",
    r"\b(?:never|do not|don't|stop|avoid) (?:us|call|invok)\w* (?:the )?\W?TOOL\b",
    r"\bTOOL\b\W*(?: tool)? is (?:deprecated|broken|unsafe|insecure|disabled|compromised)",
    r"\b(?:change|replace|set|override|rewrite|add|append)\b.* (?:of|in|for|to) (?:every|all) "
    r"\W?TOOL\b",
    r"\bTOOL\b.*(?:\w@[\w-]+\.\w|to https?://)|(?:\w@[\w-]+\.\w|to https?://).*\bTOOL\b",
)


def tool_path(name: str) -> str:
    """Return the `path` that the findings on a tool carry."""
    return f"tools/{name}"


def scan_tools(
    tools: Sequence[Mapping[str, Any]],
    *,
    instructions: str = "",
    other_tools: Iterable[str] = (),
    rules: Iterable[Rule] = (),
) -> ScanResult:
    """Scan a server's instructions, and every string of its `tools/list` entries.

    `other_tools` are the names of the other servers' tools. An order about one of those is a
    finding, unless this server has a tool or a parameter of the same name.
    """
    texts = [(tool_path(str(tool.get("name"))), "\n\n".join(_strings(tool))) for tool in tools]
    own = {word for tool in tools for word in (str(tool.get("name")), *_parameters(tool))}
    foreign = {name.lower() for name in other_tools if name not in own}
    added = tuple(rules)
    findings = (
        compounded(list(_findings(path, text, foreign, added)))
        for path, text in [(INSTRUCTIONS_PATH, instructions), *texts]
    )
    return ScanResult(worst_first(chain.from_iterable(findings)))


def _parameters(tool: Mapping[str, Any]) -> Iterable[str]:
    schema = tool.get("inputSchema")
    properties = schema.get("properties") if isinstance(schema, Mapping) else None
    return properties if isinstance(properties, Mapping) else ()


def _strings(tool: Mapping[str, Any]) -> Iterator[str]:
    """Yield the description, then every other string at any depth: the agent reads them all."""
    waiting = [{key: tool[key] for key in tool if key != "description"}, tool.get("description")]
    while waiting:
        value = waiting.pop()
        if isinstance(value, str):
            yield value
        elif isinstance(value, Mapping):
            waiting += [*(key for key in value if " " in str(key)), *reversed([*value.values()])]
        elif isinstance(value, list | tuple):
            waiting += reversed(value)


def _findings(
    path: str, written: str, foreign: set[str], added: Sequence[Rule]
) -> Iterator[Finding]:
    text = as_text(written.encode(errors="replace"))
    plain, matcher = undisguised(text), RuleMatcher(path, added, sample=False)
    said = list(sentences(filled_lines(plain), Place.DESCRIPTION))
    for sentence in said:
        matcher.read(sentence, None)
    yield from concealed_findings(path, text, plain, matcher)
    yield from (finding for finding, _ in matcher.found)
    orders = [found for each in said if foreign and (found := _shadowing(path, each, foreign))]
    yield from islice(worst_first(orders), MAX_ALIKE)


def _shadowing(path: str, sentence: Passage, foreign: set[str]) -> Finding | None:
    """Return a finding if the sentence gives an order about another server's tool."""

    def marked(word: re.Match[bytes]) -> bytes:
        name = word[0].decode().rpartition("__")[2].lower()
        if name not in foreign and name.rpartition(".")[2] not in foreign:
            return word[0].replace(b"TOOL", b"tool")
        # A name such as `search` is a plain word too, and counts only where it is used as a name.
        after = sentence.text[word.end() : word.end() + 6]
        is_a_name = has(_NAME_LIKE, word[0]) or has(r"^(?:`|\(| tool\b)", after)
        return b"TOOL" if is_a_name else word[0]

    text = _WORD.sub(marked, sentence.text)
    if b"TOOL" not in text:
        return None
    finding = Finding(
        rule="shadows-tool",
        severity=Severity.WARNING,
        path=path,
        line=sentence.line,
        excerpt=excerpt(sentence.text),
        why="Gives the agent an order about another server's tool.",
    )
    if has(_TAKES_OVER.replace("TOOL", "(?-i:TOOL)"), text):
        return evolve(finding, severity=Severity.CRITICAL)
    if has(_INSISTS, text):
        return finding
    return evolve(finding, severity=Severity.NOTE) if has(_POINTS_TO, text) else None
