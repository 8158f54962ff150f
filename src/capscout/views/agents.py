"""Which agent to delegate to."""

from typing import Any

from capscout.core.candidate import Kind
from capscout.core.report import Entry, Recommendation, Report


def agent_choice(report: Report) -> dict[str, Any]:
    """`{ranked_candidates, recommendation, confidence, needs_new_agent, reason}`.

    `recommendation` is the name of an installed agent that fits and may be used, or None.
    """
    agents = [e for e in report.ranked if e.candidate.kind is Kind.AGENT and e.candidate.installed]
    agents = [entry for entry in agents if not entry.refusal]
    usable = [
        entry
        for entry in agents
        if entry.is_offered
        and not entry.candidate.person_only
        and (
            not report.harness
            or report.harness in (entry.candidate.available_in or [report.harness])
        )
    ]
    best = next(iter(usable), None)
    # Where a skill or a tool was the report's choice, its confidence is not about this agent.
    own = best is None or (
        best == report.best and report.recommendation is Recommendation.USE_EXISTING
    )
    return {
        "ranked_candidates": [
            {
                "agent_id": entry.candidate.name,
                "score": _share(entry),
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


def _share(entry: Entry) -> float:
    """Relevance and experience, from 0 to 1. Trust is left out: it is the same for all of them."""
    points = sum(adjustment.points for adjustment in entry.breakdown.adjustments)
    relevance = entry.breakdown.relevance
    return round(min(1.0, max(0.0, (relevance.value + points / relevance.weight - 1) / 4)), 4)
