"""Prints a report: the recommendation, the ranked table and, on request, the score breakdown."""

from capscout.agent.hook import advice
from capscout.cli.output import print_command, print_line, print_table
from capscout.core.candidate import Candidate, Kind
from capscout.core.relevance.fit import Match
from capscout.core.report import Entry, Recommendation, Report, Status, Step
from capscout.core.values.text import shorten
from capscout.harnesses.targets import install_command
from capscout.settings import Settings

_COLOURS = {
    Recommendation.USE_BUILTIN: "green",
    Recommendation.USE_EXISTING: "green",
    Recommendation.INSTALL: "cyan",
    Recommendation.REVIEW: "yellow",
    Recommendation.INCONCLUSIVE: "red",
    Recommendation.BUILD_CUSTOM: "magenta",
}
_NEAR_MISSES = 3
_MAX_CAVEATS = 8
_NAME_WIDTH = 44
_TEXT_WIDTH = 240
_STEP_WIDTH = 70


def print_report(report: Report, settings: Settings, *, explain: bool = False) -> None:
    best = report.best
    name = f": {shorten(best.candidate.name, _TEXT_WIDTH)}" if best else ""
    print_line(f"{report.recommendation}{name}", bold=True, fg=_COLOURS[report.recommendation])
    print_line(report.reason)
    print_line(f"match {report.match}, confidence {report.confidence}", dim=True)
    for note in report.notes:
        print_line(f"note: {note}")
    chosen = [step.best for step in report.steps if step.best]
    if best and (report.match is Match.EXACT or not chosen):
        chosen = [best]
        _print_best(best)
    for number, step in enumerate(report.steps, 1):
        print_line(f"{number}. {shorten(step.text, _STEP_WIDTH)}: {step.reason}")
        if step.best and chosen != [best]:
            _print_best(step.best)
    answers: list[Report | Step] = [report, *report.steps]
    to_install = [a.best for a in answers if a.recommendation is Recommendation.INSTALL]
    _print_install([each.candidate for each in chosen if each in to_install], report.harness)

    fitting = sum(entry.match is not Match.NONE for entry in report.ranked)
    entries = report.ranked if explain else report.ranked[: fitting + _NEAR_MISSES]
    if entries:
        print_line()
        print_table(
            ("#", "name", "kind", "match", "score", "from", "description"),
            (_row(rank, entry) for rank, entry in enumerate(entries, 1)),
        )
    if explain:
        for rank, entry in enumerate(entries, 1):
            _print_breakdown(rank, entry)
        _print_search(report)
        print_line()
        print_line(f"the hook {advice.explain(report.query, settings)}")


def _print_best(best: Entry) -> None:
    candidate = best.candidate
    if place := candidate.path or candidate.url or candidate.endpoint:
        print_line(f"at {place}", indent=2)
    for caveat in best.caveats[:_MAX_CAVEATS]:
        print_line(f"caveat: {shorten(caveat, _TEXT_WIDTH)}", indent=2, fg="yellow")
    if len(best.caveats) > _MAX_CAVEATS:
        print_line(f"and {len(best.caveats) - _MAX_CAVEATS} more; see --explain", indent=2)


def _print_install(candidates: list[Candidate], harness: str | None) -> None:
    """Print one install command for all skills and agents, and one for each server or plugin."""
    files = [each for each in candidates if each.kind in (Kind.SKILL, Kind.AGENT)]
    commands = [install_command(*files, harness=harness)] if files else []
    commands += [each.install_cmd for each in candidates if each.install_cmd and each not in files]
    for command in commands:
        print_command("once a person approves: ", command, bold=True)
    if candidates:
        print_line("Inspection is triage, not a sandbox or a proof of safety.", indent=2, dim=True)


def _row(rank: int, entry: Entry) -> tuple[object, ...]:
    candidate = entry.candidate
    verdict = f"[{entry.verdict}] " if entry.verdict else ""
    return (
        rank,
        shorten(candidate.name, _NAME_WIDTH),
        candidate.kind,
        entry.match,
        f"{entry.score:.2f}",
        shorten(",".join(candidate.sources), _NAME_WIDTH),
        verdict + candidate.description[:_TEXT_WIDTH],
    )


def _print_breakdown(rank: int, entry: Entry) -> None:
    print_line()
    print_line(f"{rank}. {entry.candidate.id}", bold=True)
    print_line(entry.rationale)
    rows: list[tuple[str, ...]] = []
    for name, criterion in entry.breakdown.criteria.items():
        parts = "".join(f"; {part} {value:.2f}" for part, value in criterion.parts.items())
        if name == "relevance" and entry.breakdown.probability is not None:
            parts += f"; probability {entry.breakdown.probability:.2f}"
        value, weight = criterion.value, criterion.weight
        rows.append(
            (name, f"{value:.2f} x {weight:.0%}", f"{value * weight:.2f}", criterion.reason + parts)
        )
    rows += [("", "", f"{item.points:+.2f}", item.reason) for item in entry.breakdown.adjustments]
    rows.append(("score", "", f"{entry.score:.2f}", entry.strength))
    print_table(("criterion", "value x weight", "points", "reason"), rows, wrap=True)
    for remark in dict.fromkeys((*entry.caveats, *entry.inspection_notes)):
        print_line(f"- {remark}")


def _print_search(report: Report) -> None:
    print_line()
    print_line(f"built-in tools: {report.built_in_check.reason}")
    print_table(
        ("source", "status", "found", "note"),
        (
            (
                source.name,
                source.status,
                source.count if source.status is Status.OK else None,
                "; ".join(filter(None, [source.note, *(f"sent {text}" for text in source.sent)])),
            )
            for source in report.sources
        ),
        wrap=True,
    )
