"""Shortens the MCP server's results, since every token of them stays in the agent's context."""

import json
from typing import Any

from capscout.core.report import Entry, Report, Step
from capscout.core.risk.findings import SEVERITY_ORDER
from capscout.core.values.text import printable, shorten
from capscout.scout.inspect import InspectedTarget
from capscout.scout.stack.suggesting import Suggestions

# JSON of this kind runs to about three bytes a token.
BUDGET_BYTES = 2800
_TEXT_WIDTH = 140
_EXACT_WIDTH = 400
_MAX_REMARKS = 3


def report_brief(report: Report, saved: str | None, budget: int) -> dict[str, Any]:
    """Summarize a report in `budget` bytes, leaving off the last candidates but never the best."""
    ranked = [_entry_brief(rank, e, e == report.best) for rank, e in enumerate(report.ranked, 1)]
    best = next((b for b, e in zip(ranked, report.ranked, strict=True) if e == report.best), None)
    errors = [f"{error.source}: {error.error}" for error in report.source_errors]
    brief = {
        "recommendation": report.recommendation.value,
        "match": report.match.value,
        "confidence": report.confidence.value,
        "complete": report.complete,
        "reason": _text(report.reason, 3 * _TEXT_WIDTH),
        "best": best and best["rank"],
        **({"steps": list(map(_step_brief, report.steps))} if report.steps else {}),
        "candidates": ranked,
        "source_errors": _first_few(errors),
        "notes": _first_few(list(report.notes)),
        "full_report": saved,
    }
    while _size(brief) > budget and (spare := [each for each in ranked if each is not best]):
        ranked.remove(spare[-1])
    return brief


def suggestions_brief(found: Suggestions) -> dict[str, Any]:
    candidates = [
        _entry_brief(rank, each.entry, is_best=False)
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


def inspection_brief(inspected: InspectedTarget, budget: int) -> dict[str, Any]:
    """Summarize an inspection in `budget` bytes, leaving off the mildest findings."""
    whole = inspected.to_dict()
    kept = ("verdict", "pin", "runs_here", "limitations")
    worst_first = sorted(whole["findings"], key=lambda f: SEVERITY_ORDER[f["severity"]])
    lists = {
        "findings": [{**finding, "path": _text(finding["path"])} for finding in worst_first[:200]],
        "unread": [{**file, "path": _text(file["path"])} for file in whole["unread"][:200]],
    }
    brief = {
        "name": _text(whole["name"]),
        **{key: whole[key] for key in kept},
        "install_cmd": _exact(whole["install_cmd"]),
        "notes": _first_few(whole["notes"]),
        "counts": {key: len(whole[key]) for key in lists},
        **lists,
    }
    while _size(brief) > budget and len(longest := max(lists.values(), key=len)) > 1:
        longest.pop()
    return brief


def _step_brief(step: Step) -> dict[str, Any]:
    best = step.best and _entry_brief(0, step.best, is_best=True)
    kept = ("id", "name", "path", "install_cmd")
    return {
        "text": _text(step.text, 80),
        "match": step.match.value,
        "recommendation": step.recommendation.value,
        "best": best and {key: best[key] for key in kept if key in best},
    }


def _entry_brief(rank: int, entry: Entry, is_best: bool) -> dict[str, Any]:
    candidate = entry.candidate
    brief: dict[str, Any] = {
        "rank": rank,
        "id": _exact(candidate.id),
        "name": _text(candidate.name, 80),
        "kind": candidate.kind.value,
        "match": entry.match.value,
        "score": entry.score,
        "verdict": entry.verdict and entry.verdict.value,
        # What was refused is named, but its own words stay out of the model's context.
        "description": None if entry.refusal else _text(candidate.description),
        "refusal": entry.refusal and _text(entry.refusal),
    }
    if is_best:
        brief |= {
            "path": _exact(candidate.path),
            "url": _exact(candidate.url),
            "pin": candidate.pin and _exact(candidate.pin.value),
            "install_cmd": _exact(candidate.install_cmd),
            "caveats": _first_few(list(entry.caveats)),
        }
    return {key: value for key, value in brief.items() if value}


def _text(text: str, width: int = _TEXT_WIDTH) -> str:
    return shorten(printable(text[: 2 * width]), width)


def _exact(text: str | None) -> str | None:
    """Return an id, path or command whole, or None if it is long: a shortened one is wrong."""
    return printable(text) if text and len(text) <= _EXACT_WIDTH else None


def _first_few(texts: list[str]) -> list[str]:
    more = len(texts) - _MAX_REMARKS
    return [*map(_text, texts[:_MAX_REMARKS]), *([f"and {more} more"] if more > 0 else [])]


def _size(brief: dict[str, Any]) -> int:
    return len(json.dumps(brief, ensure_ascii=False).encode())
