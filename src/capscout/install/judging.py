"""Ask the gate about a thing that is about to be installed, however it was named."""

from attrs import evolve

from capscout.catalogue.source import for_harness
from capscout.core.candidate import Keep
from capscout.core.refusal import Cause, Refusal
from capscout.inspection.gate import Gate
from capscout.inspection.reading import Reading


def judged(reading: Reading, folder: str, harness: str | None, gate: Gate) -> Reading:
    """Return the reading with today's refusal and hearing, and not those of a saved report."""
    candidate = evolve(reading.inspection.candidate, judgement=None, installed=False)
    refusal, warnings = gate.refusal(candidate, reading.inspection, folder), []
    if entry := gate.hearing(candidate, folder):
        heard = for_harness(harness, entry.to_candidate())
        candidate, warnings = evolve(candidate, judgement=heard.judgement), list(heard.notes)
        if entry.keep is Keep.WITH_A_BOUNDARY:
            warnings.append(f"kept with a boundary: {entry.hearing.verdict}")
        if entry.pin not in (None, candidate.pin):
            warnings.append(f"this is not what its hearing judged, which was {entry.pin}")
    return evolve(
        reading,
        inspection=evolve(reading.inspection, candidate=candidate),
        refusal=refusal_text(refusal) if refusal else None,
        warnings=(*gate.warnings, *warnings, *reading.warnings),
    )


def refusal_text(refusal: Refusal) -> str:
    if refusal.cause is not Cause.HEARING:
        return f"it is {refusal.why}"
    return (
        f"it was {refusal.why}; to overrule that, record a new hearing or use"
        " `capscout catalogue forget`"
    )
