"""Shortens the MCP server's results, since every token of them stays in the agent's context."""

import json
from typing import Any

from capscout.core.report import Entry, Report, Step
from capscout.core.risk.findings import SEVERITY_ORDER
from capscout.core.values.text import printable, shorten
from capscout.scout.inspect import InspectedTarget
from capscout.scout.stack.suggesting import Suggestions

# JSON of this kind averages about three bytes per token.
BUDGET_BYTES = 2800
_TEXT_WIDTH = 140
_MAX_WHOLE_LENGTH = 400
_MAX_REMARKS = 3


def summarize_report(report: Report, saved: str | None, budget: int) -> dict[str, Any]:
    """Summarize a report in `budget` bytes. The lowest ranks are dropped first, never the best."""
    ranked = [
        _summarize_entry(rank, e, e == report.best) for rank, e in enumerate(report.ranked, 1)
    ]
    best = next((b for b, e in zip(ranked, report.ranked, strict=True) if e == report.best), None)
    errors = [f"{error.source}: {error.error}" for error in report.source_errors]
    summary = {
        "recommendation": report.recommendation.value,
        "match": report.match.value,
        "confidence": report.confidence.value,
        "complete": report.complete,
        "reason": _text(report.reason, 3 * _TEXT_WIDTH),
        "best": best and best["rank"],
        **({"steps": list(map(_summarize_step, report.steps))} if report.steps else {}),
        "candidates": ranked,
        "source_errors": _first_few(errors),
        "notes": _first_few(list(report.notes)),
        "full_report": saved,
    }
    while _size(summary) > budget and (spare := [each for each in ranked if each is not best]):
        ranked.remove(spare[-1])
    return summary


def summarize_suggestions(found: Suggestions) -> dict[str, Any]:
    candidates = [
        _summarize_entry(rank, each.entry, is_best=False)
        | {"installed": each in found.installed, "evidence": _text(each.evidence)}
        for rank, each in enumerate((*found.installed, *found.to_add), 1)
    ]
    return {
        "stack": list(found.stack),
        "candidates": candidates,
        "install_cmd": found.install_cmd and printable(found.install_cmd),
        "complete": found.complete,
        "source_errors": _first_few(
            [f"{each.source}: {each.error}" for each in found.source_errors]
        ),
        "notes": _first_few(list(found.notes)),
    }


def summarize_inspection(inspected: InspectedTarget, budget: int) -> dict[str, Any]:
    """Summarize a security scan in `budget` bytes, dropping the least severe findings first."""
    whole = inspected.to_dict()
    kept = ("verdict", "pin", "runs_here", "limitations")
    worst_first = sorted(whole["findings"], key=lambda f: SEVERITY_ORDER[f["severity"]])
    lists = {
        "findings": [{**finding, "path": _text(finding["path"])} for finding in worst_first[:200]],
        "unread": [{**file, "path": _text(file["path"])} for file in whole["unread"][:200]],
    }
    summary = {
        "name": _text(whole["name"]),
        **{key: whole[key] for key in kept},
        "install_cmd": _whole_or_none(whole["install_cmd"]),
        "notes": _first_few(whole["notes"]),
        "counts": {key: len(whole[key]) for key in lists},
        **lists,
    }
    while _size(summary) > budget and len(longest := max(lists.values(), key=len)) > 1:
        longest.pop()
    return summary


def _summarize_step(step: Step) -> dict[str, Any]:
    best = step.best and _summarize_entry(0, step.best, is_best=True)
    kept = ("id", "name", "path", "install_cmd")
    return {
        "text": _text(step.text, 80),
        "match": step.match.value,
        "recommendation": step.recommendation.value,
        "best": best and {key: best[key] for key in kept if key in best},
    }


def _summarize_entry(rank: int, entry: Entry, is_best: bool) -> dict[str, Any]:
    candidate = entry.candidate
    summary: dict[str, Any] = {
        "rank": rank,
        "id": _whole_or_none(candidate.id),
        "name": _text(candidate.name, 80),
        "kind": candidate.kind.value,
        "match": entry.match.value,
        "score": entry.score,
        "verdict": entry.verdict and entry.verdict.value,
        # For a blocked candidate, send the name but not its untrusted description.
        "description": None if entry.refusal else _text(candidate.description),
        "refusal": entry.refusal and _text(entry.refusal),
    }
    if is_best:
        summary |= {
            "path": _whole_or_none(candidate.path),
            "url": _whole_or_none(candidate.url),
            "pin": candidate.pin and _whole_or_none(candidate.pin.value),
            "install_cmd": _whole_or_none(candidate.install_cmd),
            "caveats": _first_few(list(entry.caveats)),
        }
    return {key: value for key, value in summary.items() if value}


def _text(text: str, width: int = _TEXT_WIDTH) -> str:
    return shorten(printable(text[: 2 * width]), width)


def _whole_or_none(text: str | None) -> str | None:
    """Return an id, path or command, or None if it is too long. Truncating would break it."""
    return printable(text) if text and len(text) <= _MAX_WHOLE_LENGTH else None


def _first_few(texts: list[str]) -> list[str]:
    more = len(texts) - _MAX_REMARKS
    return [*map(_text, texts[:_MAX_REMARKS]), *([f"and {more} more"] if more > 0 else [])]


def _size(summary: dict[str, Any]) -> int:
    return len(json.dumps(summary, ensure_ascii=False).encode())
