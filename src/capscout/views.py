"""Pure functions that turn a report into the shapes that agents and other programs act on."""

from typing import Any

from capscout.core.candidate import Kind
from capscout.core.relevance.fit import Match
from capscout.core.report import Entry, Recommendation, Report, Status
from capscout.core.values.identity import GitHubFolder
from capscout.files.row_file import timestamp
from capscout.tools.calls.tool_call import tool_call

__all__ = ["agent_choice", "dsh", "tool_call"]

# By default, a search for one of these views looks only for this kind.
KINDS_OF_VIEW = {"tool": ("tool",), "agents": ("agent",)}


def agent_choice(report: Report) -> dict[str, Any]:
    """Return `{ranked_candidates, recommendation, confidence, needs_new_agent, reason}`.

    `recommendation` is the name of an installed agent that fits and may be used, or None.
    """
    agents = [e for e in report.ranked if e.candidate.kind is Kind.AGENT and e.candidate.installed]
    agents = [entry for entry in agents if not entry.refusal]
    best = next((entry for entry in agents if _can_delegate_to(entry, report.harness)), None)
    # Where a skill or a tool was the report's choice, its confidence is not about this agent.
    own = best is None or (
        best == report.best and report.recommendation is Recommendation.USE_EXISTING
    )
    return {
        "ranked_candidates": [
            {
                "agent_id": entry.candidate.name,
                "score": _agent_score(entry),
                "rationale": entry.rationale,
                "id": entry.candidate.id,
            }
            for entry in agents
        ],
        "recommendation": best.candidate.name if best else None,
        "confidence": report.confidence.value if own else "low",
        "needs_new_agent": best is None,
        "reason": report.reason,
    }


def _can_delegate_to(entry: Entry, harness: str | None) -> bool:
    harnesses = entry.candidate.available_in
    is_available = not (harness and harnesses) or harness in harnesses
    return entry.is_offered and is_available and not entry.candidate.person_only


def _agent_score(entry: Entry) -> float:
    """Return relevance plus adjustments, from 0 to 1. Trust is the same for every agent."""
    points = sum(adjustment.points for adjustment in entry.breakdown.adjustments)
    relevance = entry.breakdown.relevance
    return round(min(1.0, max(0.0, (relevance.value + points / relevance.weight - 1) / 4)), 4)


def dsh(report: Report) -> dict[str, Any]:
    """Return dsh-capability-discovery's format, without unrelated or refused candidates."""
    kinds = report.kinds or ()
    return {
        "query": report.query,
        "type": kinds[0].value if len(kinds) == 1 else None,
        "generatedAt": timestamp(report.searched_at),
        "sourceSummary": [
            {"source": source.name, "ok": source.status is Status.OK, "count": source.count}
            for source in report.sources
            if source.status not in (Status.NOT_NEEDED, Status.SKIPPED)
        ],
        "sourceErrors": [
            {"source": error.source, "error": ": ".join(filter(None, [error.path, error.error]))}
            for error in report.source_errors
        ],
        "results": [_result(entry) for entry in report.ranked if _is_offer(entry)],
    }


def _is_offer(entry: Entry) -> bool:
    return entry.match is not Match.NONE and not entry.refusal


def _result(entry: Entry) -> dict[str, Any]:
    candidate = entry.candidate
    in_id = GitHubFolder.parse(candidate.id) if candidate.id.startswith("github:") else None
    folder = in_id or GitHubFolder.from_url(candidate.url)
    return {
        "fullName": folder.full_name if folder else candidate.name,
        "url": candidate.url or (folder.url if folder else None),
        "description": candidate.description,
        "type": candidate.kind.value,
        "mcpRole": candidate.mcp_role and candidate.mcp_role.value,
        "category": candidate.category,
        "stars": candidate.stars,
        "pushedAt": candidate.updated_at and timestamp(candidate.updated_at),
        "license": candidate.license,
        "npmName": candidate.npm_name,
        "sources": list(candidate.sources),
        "score": entry.score,
    }
