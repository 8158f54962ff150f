"""A call of a tool that is here, or a brief for building one."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

from capscout.core.candidate import Candidate, Kind
from capscout.core.errors import FormatError, UsageError
from capscout.core.relevance.conflicts import does_otherwise
from capscout.core.relevance.fit import Match
from capscout.core.relevance.text.terms import terms
from capscout.core.report import Entry, Report
from capscout.core.values.text import listed
from capscout.files.formats.versions import Range, choose_version
from capscout.tools.calls.handoff import handoff
from capscout.tools.schema import standard_schema
from capscout.tools.spec import full_version

# On the scale of 1 to 5: the upper part of the band of those that do not fit.
_CLOSE_RELEVANCE = 1.5


def tool_call(
    report: Report, arguments: Mapping[str, Any] | None = None, *, version: str | None = None
) -> dict[str, Any]:
    """`{tool, arguments, missing, match, reason}`, or a handoff to whoever builds tools.

    `arguments` are the values that the caller has, and `version` is a range such as `^1.2`.
    """
    from capscout.tools.calls.arguments import fill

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
    entry = next((e for e in fitting if not does_otherwise(report.query, e.candidate)), None)
    if entry is None:
        close = _to_extend(report.query, tools)
        return _build(report, given, close, "does something else" if fitting else "is not enough")

    tool = entry.candidate
    schemas = _schemas_by_version(tool, tools)
    chosen = choose_version(schemas, within=within)
    if within and chosen is None:
        return _build(report, given, entry, f"has no version in {version}")
    try:
        schema = standard_schema(schemas[chosen] if chosen else tool.input_schema)
        filled = fill(schema, given, report.query)
    except FormatError as error:
        return _build(report, given, entry, f"cannot be called, since {error}")
    if filled.unknown and entry.match is Match.PARTIAL:
        return _build(report, given, entry, f"takes no {listed(filled.unknown)}")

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
    older = tool.extra.get("versions")
    schemas = dict(older) if isinstance(older, Mapping) else {}
    for other in (entry.candidate for entry in tools if entry.candidate.name == tool.name):
        with suppress(FormatError):  # a version that is not semver's is in no range
            if version := full_version(other.version):
                schemas[version] = other.input_schema
    return schemas


def _to_extend(task: str, tools: Sequence[Entry]) -> Entry | None:
    """Of the close tools, the one that is about the most of what the task acts on."""
    things = set(terms(" ".join(handoff(task, {})["intent"]["entities"])))
    shares = [
        (len(things & set(terms(f"{e.candidate.name} {e.candidate.description}"))), e)
        for e in tools
        if e.breakdown.relevance.value >= _CLOSE_RELEVANCE
    ]
    close = [(share, entry) for share, entry in shares if share or entry.match is not Match.NONE]
    return max(close, key=lambda pair: pair[0])[1] if close else None


def _build(
    report: Report, given: Mapping[str, Any], close: Entry | None, shortfall: str
) -> dict[str, Any]:
    name = close.candidate.name if close else None
    remarks = [f"The closest tool, {name}, {shortfall}." if name else "No tool here fits."]
    refused = (e for e in report.ranked if e.refusal and e.match is not Match.NONE)
    remarks += [f"Passed over {e.candidate.name}: {e.refusal}." for e in islice(refused, 1)]
    if report.best and report.best.candidate.kind is not Kind.TOOL:
        remarks.append(f"Before building one: {report.reason}")
    elif any(error.is_outage for error in report.source_errors):
        remarks.append("The search was incomplete, so one may exist.")
    related = close is not None and close.match is not Match.NONE
    return {
        **handoff(report.query, given),
        "extend": name,
        "match": (Match.PARTIAL if related else Match.NONE).value,
        "reason": " ".join(remarks),
    }
