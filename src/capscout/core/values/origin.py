"""Finds where a candidate's files are when its id does not say."""

from attrs import evolve

from capscout.core.candidate import Candidate, Pin, PinKind, with_ref
from capscout.core.values.identity import GitHubFolder, scheme_of


def origin_of(candidate: Candidate) -> Candidate | None:
    """Return the candidate with the id and pin of its files, or None if nothing names them."""
    if scheme_of(candidate.id) not in ("mcp", "ard"):
        return candidate
    kind = candidate.pin.kind if candidate.pin else None
    if candidate.npm_name and kind in (None, PinKind.VERSION):
        stated = Pin(PinKind.VERSION, candidate.version) if candidate.version else None
        return evolve(candidate, id=f"npm:{candidate.npm_name}", pin=candidate.pin or stated)
    if folder := GitHubFolder.from_url(candidate.url):
        # A registry entry's version is no state of its repository.
        pin = candidate.pin if kind == PinKind.COMMIT else None
        return with_ref(evolve(candidate, id=folder.id, pin=pin), folder.ref)
    return None
