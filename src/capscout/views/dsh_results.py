"""The shape that dsh-capability-discovery's callers read."""

from typing import Any

from capscout.core.relevance.fit import Match
from capscout.core.report import Entry, Report, Status
from capscout.core.values.identity import GitHubFolder
from capscout.disk.row_file import timestamp


def dsh(report: Report) -> dict[str, Any]:
    """Its callers take every result as an offer, so what is unrelated or refused is left out."""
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
