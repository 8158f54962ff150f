"""Decides whether a candidate (a skill, tool, agent, server or plugin) is blocked from use.

It is blocked if it is disabled in its coding agent's settings, forbidden by the user's policy,
turned down at a hearing (a recorded review), or rejected by a risk scan.
"""

from attrs import frozen

from capscout.core.candidate import Candidate, Keep
from capscout.core.protocols.inspection import Inspection
from capscout.core.risk.findings import Finding, Severity, Verdict
from capscout.core.values.choice import Choice
from capscout.core.values.text import printable


class Cause(Choice):
    DISABLED = "disabled"
    POLICY = "policy"
    HEARING = "hearing"
    REJECTION = "rejection"


@frozen
class Refusal:
    """Why a candidate must not be recommended, offered, called or installed."""

    cause: Cause
    why: str
    # True if the refusal is provisional: inspecting the files may show that the policy allows it.
    pending_inspection: bool = False


def refusal_of(
    candidate: Candidate,
    inspection: Inspection | None = None,
    *,
    forbidden: Refusal | None = None,
    rejected: str | None = None,
) -> Refusal | None:
    """Return the first reason that applies, or None if the candidate may be used.

    Args:
        inspection: the result of a new scan of its files, which overrides `rejected`.
        forbidden: the policy's refusal, if it has one.
        rejected: why an earlier scan rejected the same content.
    """
    if candidate.off:
        return Refusal(Cause.DISABLED, candidate.off)
    if forbidden and not forbidden.pending_inspection:
        return forbidden
    if (judgement := candidate.judgement) and judgement.keep is Keep.NO:
        when = f" on {judgement.judged_at:%Y-%m-%d}" if judgement.judged_at else ""
        why = f"refused at a hearing{when}: {judgement.verdict}".rstrip(":. ")
        return Refusal(Cause.HEARING, why)
    if inspection and inspection.verdict is Verdict.REJECT:
        critical = (each for each in inspection.findings if each.severity is Severity.CRITICAL)
        return Refusal(Cause.REJECTION, next(map(rejected_for, critical), "rejected"))
    if rejected and not (inspection and inspection.verdict):
        return Refusal(Cause.REJECTION, rejected)
    return forbidden


def rejected_for(finding: Finding) -> str:
    return printable(f"rejected for {finding.rule} in {finding.path} ({finding.why.rstrip('.')})")
