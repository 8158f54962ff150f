"""Turns a search report into a call of a tool, or into a brief for building the missing tool."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

from capscout.core.candidate import Candidate, Kind
from capscout.core.errors import FormatError, UsageError
from capscout.core.relevance.conflicts import has_conflict
from capscout.core.relevance.fit import Match
from capscout.core.relevance.frame import read_task
from capscout.core.relevance.text.terms import terms, words
from capscout.core.report import Entry, Report
from capscout.core.values.text import listed, shorten
from capscout.files.formats.versions import Range, choose_version
from capscout.tools.schema import standard_schema
from capscout.tools.tool import SCHEMAS_BY_VERSION, full_version

_CLOSE_RELEVANCE = 1.5  # on the scale of 1 to 5, a near miss
_BRIEF_LENGTH = 2000
_MAX_ENTITIES = 8
_COURTESY = re.compile(
    r"(?i)^(?:\W*(?:please|kindly|hi|hello|hey|(?:can|could|would|will) you|help me(?: to)?"
    r"|how (?:do|can) i|i(?:'d| would) like to|(?:i|we) (?:want|need|have) to"
    r"|(?:(?:i|we) (?:want|need)|is there|build|create|make|write) (?:a tool|something) (?:that|to)"
    r")\b)+\W*"
)
_CONSTRAINT = re.compile(
    r"(?i)\b(?:only|without|except|within|under|over|before|after|since|between|every|must"
    r"|unless|at (?:most|least)|(?:no )?(?:more|less|fewer|older|newer) than|sorted by|up to)\b"
    r"(?:[^,;.\n]|[.,](?=\d))*"
)
_JSON_TYPES = {
    bool: "boolean",
    int: "integer",
    float: "number",
    str: "string",
    Mapping: "object",
    type(None): "any",
    object: "array",
}


def tool_call(
    report: Report, arguments: Mapping[str, Any] | None = None, *, version: str | None = None
) -> dict[str, Any]:
    """Return `{tool, arguments, missing, match, reason}`, or a handoff to whoever builds tools.

    `arguments` are the values that the caller has, and `version` is a range such as `^1.2`.
    """
    from capscout.tools.calls.arguments import fill_arguments

    if not isinstance(arguments, Mapping | None):
        raise UsageError(f"arguments must map names to values, not {arguments!r:.40}")
    given = dict(arguments or {})
    try:
        # Python's programmers write ">=1,<2" and "==1.2.0".
        within = Range(version.replace(",", " ").replace("==", "=")) if version else None
    except FormatError as error:
        raise UsageError(str(error)) from None
    tools = [e for e in report.ranked if e.candidate.kind is Kind.TOOL and e.candidate.installed]
    tools = [entry for entry in tools if not entry.refusal]
    fitting = [entry for entry in tools if entry.match is not Match.NONE]
    entry = next((e for e in fitting if not has_conflict(report.query, e.candidate)), None)
    if entry is None:
        close = _to_extend(report.query, tools)
        return _handoff(report, given, close, "does something else" if fitting else "is not enough")

    tool = entry.candidate
    schemas = _schemas_by_version(tool, tools)
    chosen = choose_version(schemas, within=within)
    if within and chosen is None:
        return _handoff(report, given, entry, f"has no version in {version}")
    try:
        schema = standard_schema(schemas[chosen] if chosen else tool.input_schema)
        filled = fill_arguments(schema, given, report.query)
    except FormatError as error:
        return _handoff(report, given, entry, f"cannot be called, since {error}")
    if filled.unknown and entry.match is Match.PARTIAL:
        return _handoff(report, given, entry, f"takes no {listed(filled.unknown)}")

    remarks = [f"{tool.name}: {entry.rationale}"]
    if filled.defaults:
        remarks.append(f"These are defaults, not from the task: {', '.join(filled.defaults)}.")
    remarks += [f"Left out {name}: {why}." for name, why in filled.unused.items()]
    return {
        "tool": tool.name,
        **({"version": chosen} if chosen else {}),
        "arguments": filled.arguments,
        "missing": filled.missing,
        **({"unused": list(filled.unused)} if filled.unused else {}),
        "match": entry.match.value,
        "reason": " ".join(remarks),
    }


def _schemas_by_version(tool: Candidate, tools: Sequence[Entry]) -> dict[str, Any]:
    schemas = dict(tool.extra.get(SCHEMAS_BY_VERSION, {}))
    for other in (entry.candidate for entry in tools if entry.candidate.name == tool.name):
        with suppress(FormatError):  # a version that is not semver's is in no range
            if version := full_version(other.version):
                schemas[version] = other.input_schema
    return schemas


def _to_extend(task: str, tools: Sequence[Entry]) -> Entry | None:
    """Return the closely ranked tool that mentions the most of the task's objects."""
    objects = set(terms(" ".join(_intent(_without_courtesy(task))["entities"])))

    def mentions(entry: Entry) -> int:
        return len(objects & set(terms(f"{entry.candidate.name} {entry.candidate.description}")))

    close = (entry for entry in tools if entry.breakdown.relevance.value >= _CLOSE_RELEVANCE)
    related = (entry for entry in close if mentions(entry) or entry.match is not Match.NONE)
    return max(related, key=mentions, default=None)


def _handoff(
    report: Report, given: Mapping[str, Any], close: Entry | None, shortfall: str
) -> dict[str, Any]:
    """Return the brief for a tool builder. `shortfall` says why the `close` tool will not do."""
    name = close.candidate.name if close else None
    remarks = [f"The closest tool, {name}, {shortfall}." if name else "No tool here fits."]
    refused = (e for e in report.ranked if e.refusal and e.match is not Match.NONE)
    remarks += [f"Skipped {e.candidate.name}: {e.refusal}." for e in islice(refused, 1)]
    if report.best and report.best.candidate.kind is not Kind.TOOL:
        remarks.append(f"Before building one: {report.reason}")
    elif any(error.is_outage for error in report.source_errors):
        remarks.append("The search was incomplete, so one may exist.")
    related = close is not None and close.match is not Match.NONE
    text = _without_courtesy(report.query)
    intent = _intent(text)
    return {
        "handoff": "tool_creator",
        "intent": intent,
        "requirements": [
            f"It does this task: {text}",
            *(f"It takes {key} ({_json_type(value)})" for key, value in given.items()),
            *(f"It keeps to this limit: {constraint}" for constraint in intent["constraints"]),
            "It declares a JSON Schema for its arguments, and returns a structured result",
        ],
        "extend": name,
        "match": (Match.PARTIAL if related else Match.NONE).value,
        "reason": " ".join(remarks),
    }


def _without_courtesy(task: str) -> str:
    return _COURTESY.sub("", shorten(" ".join(task.split()), _BRIEF_LENGTH)) or task


def _intent(text: str) -> dict[str, Any]:
    """Return the task's action, the entities that it acts on, and its constraints."""
    rest = [word.lower() for word in words(_CONSTRAINT.sub(" ", text))]
    # A request in the imperative opens with its verb, whether or not it is a known one.
    known_verb = next(iter(read_task(text).actions.values()), None)
    action = rest[0] if rest and terms(rest[0]) else known_verb
    entities = [word for word in dict.fromkeys(rest) if word != action and terms(word)]
    constraints = [found[0].strip(" ?!") for found in _CONSTRAINT.finditer(text)]
    return {"action": action, "entities": entities[:_MAX_ENTITIES], "constraints": constraints}


def _json_type(value: object) -> str:
    return next(name for cls, name in _JSON_TYPES.items() if isinstance(value, cls))
