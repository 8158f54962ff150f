"""The cheap checks that rule a candidate out before anyone reads it for a hearing."""

from attrs import frozen

from capscout.core.candidate import Answer, Candidate, Kind
from capscout.core.protocols.inspection import RunsHere
from capscout.core.report import Entry
from capscout.core.risk.findings import Severity, Verdict
from capscout.core.source import Stage
from capscout.files.formats.skill import skill_files
from capscout.inspection.reading import Reading

# Past these, a hearing could not read all of a candidate.
MAX_INSTRUCTION_CHARACTERS = 60_000
MAX_FILES = 300
MAX_BYTES = 5_000_000


@frozen
class Stop:
    """A candidate that fits the task but gets no hearing, with the reason."""

    id: str
    check: str  # installed, judged, refused, unread, structure, size, risk, runs here or limit
    why: str


def stop_unread(entry: Entry) -> Stop | None:
    """Return why the report alone rules the candidate out, if it does."""
    candidate = entry.candidate
    if judgement := candidate.judgement:
        when = f" on {judgement.judged_at:%Y-%m-%d}" if judgement.judged_at else ""
        heard = f"heard{when}, worth keeping: {judgement.keep}. {judgement.verdict}"
        return Stop(candidate.id, "judged", " ".join([heard, *candidate.notes]))
    if entry.stage in (Stage.BUILTIN, Stage.LOCAL):
        return Stop(candidate.id, "installed", "it is already on this machine")
    if entry.refusal and entry.verdict is not Verdict.REJECT:  # a risk has a check of its own
        return Stop(candidate.id, "refused", entry.refusal)
    return None


def stop_read(reading: Reading, runs_here: RunsHere) -> Stop | None:
    """Return the gravest check that the candidate's files fail, if they fail any."""
    faults = {
        "risk": _risk(reading),
        "structure": _structure(reading),
        "size": _size(reading),
        "runs here": "; ".join(runs_here.reasons) if runs_here.answer is Answer.NO else None,
    }
    failed = ((check, why) for check, why in faults.items() if why is not None)
    return next((Stop(reading.inspection.candidate.id, *fault) for fault in failed), None)


def _risk(reading: Reading) -> str | None:
    if reading.inspection.verdict is not Verdict.REJECT:
        return None
    worst = next(f for f in reading.inspection.findings if f.severity is Severity.CRITICAL)
    return f"{worst.rule} in {worst.path}: {worst.why}"


def _structure(reading: Reading) -> str | None:
    candidate, files = reading.inspection.candidate, reading.fetched.files
    if not files:
        return "it has no files that a hearing could read"
    if candidate.kind is Kind.SKILL and (skills := len(skill_files(files))) != 1:
        return f"it holds {skills} skills, not one" if skills else "it has no SKILL.md"
    if _is_instructions(candidate) and not candidate.body.strip():
        return "it has no instructions"
    return None if candidate.description else "it does not say what it does"


def _size(reading: Reading) -> str | None:
    candidate, fetched = reading.inspection.candidate, reading.fetched
    characters = len(candidate.body) if _is_instructions(candidate) else 0
    sizes = {
        "characters of instructions": (characters, MAX_INSTRUCTION_CHARACTERS),
        "files": (len(fetched.files) + len(fetched.unread), MAX_FILES),
        "bytes": (sum(map(len, fetched.files.values())), MAX_BYTES),
    }
    for unit, (size, most) in sizes.items():
        if size > most:
            return f"it has {size:,} {unit}; a hearing reads at most {most:,}"
    return None


def _is_instructions(candidate: Candidate) -> bool:
    return candidate.kind in (Kind.SKILL, Kind.AGENT)
