"""Resolves a target that a person typed, such as a path or an address, and inspects it."""

import os
import re
from pathlib import Path
from typing import Any

from attrs import evolve, frozen

from capscout.core.candidate import Candidate, Pin, PinKind, with_ref
from capscout.core.errors import CapscoutError, SourceFailure, UsageError
from capscout.core.locations import FetchOptions
from capscout.core.protocols.inspection import RunsHere
from capscout.core.risk.findings import Finding, Unread, Verdict
from capscout.core.values.addresses import redact
from capscout.core.values.identity import GitHubFolder, GitPlace, TypedAddress, id_within, scheme_of
from capscout.core.values.jsonable import to_jsonable
from capscout.files.threads import run_blocking
from capscout.inspection.gate.rejections import Scan, remember
from capscout.inspection.inspector import FileInspector
from capscout.settings import Settings

VERSION = 1
LIMITATIONS = (
    "This is triage, not a sandbox or a proof of safety: the files were read, never run.",
    "The code of its dependencies, and whatever it downloads when it runs, were not read.",
)
_FORMS = "a path, owner/repo[/path][@ref], a git address or npm:name[@version]"
_BARE_NAME = re.compile(r"[^\W_][\w. -]{0,127}")
_PINS = {
    PinKind.DIGEST: r"sha256:[0-9a-f]{64}",
    PinKind.COMMIT: r"[0-9a-f]{40}",
    PinKind.VERSION: r"\d+\.\d+\.\d+(?:[-+][\w.+-]+)?",
}


@frozen(kw_only=True)
class InspectedTarget:
    target: str
    candidate: Candidate
    verdict: Verdict | None  # None for a hosted endpoint, which has no files
    findings: tuple[Finding, ...]
    unread: tuple[Unread, ...]
    runs_here: RunsHere
    notes: tuple[str, ...]
    limitations: tuple[str, ...] = LIMITATIONS

    @property
    def pin(self) -> Pin | None:
        return self.candidate.pin

    def to_dict(self) -> dict[str, Any]:
        """Return JSON values, in the shape of `schemas/inspection.schema.json`."""
        data = to_jsonable(self)
        candidate = data.pop("candidate")
        kept = ("id", "name", "kind", "description", "license", "dependencies", "native", "pin")
        return {
            "version": VERSION,
            "target": data.pop("target"),
            **{key: candidate[key] for key in (*kept, "install_cmd")},
            **data,
        }


async def inspect_target(
    target: str | os.PathLike[str], inspector: FileInspector
) -> InspectedTarget:
    """Scan a target. Raises SourceFailure if it cannot be fetched, so that it never looks clean."""
    candidate = await resolve_target(target, inspector.settings)
    try:
        reading = await inspector.read(candidate)
    except SourceFailure as failure:
        raise SourceFailure(
            f"{_shown(target)}: inspection blocked: {failure}",
            kind=failure.kind,
            retry_after=failure.retry_after,
        ) from None
    inspection = reading.inspection
    pin = str(inspection.candidate.pin)
    scan, notes = (
        Scan.of(candidate.id, pin, inspection.findings, reading.fetched.files),
        inspection.notes,
    )
    try:
        await run_blocking(remember, [scan], inspector.settings)
    except CapscoutError as error:
        notes += (f"searches will not know this verdict: {error}",)
    return InspectedTarget(
        target=_shown(target),
        candidate=inspection.candidate,
        verdict=inspection.verdict,
        findings=inspection.findings,
        unread=inspection.unread,
        runs_here=await run_blocking(inspector.runs_here, inspection.candidate),
        notes=notes,
    )


async def resolve_target(target: str | os.PathLike[str], settings: Settings) -> Candidate:
    """Return what a target stands for, which may be a name in a report or a synced collection."""
    try:
        return candidate_named(target, settings.cwd)
    except UsageError:
        name, ref = split_ref(os.fspath(target))
        if not _BARE_NAME.fullmatch(name):
            raise
    from capscout.scout.by_name import find_by_name

    if found := await find_by_name(name, settings):
        return at_ref(found, ref)
    raise UsageError(
        f"no file, recent report or synced collection has the name {name!r}, and it is not"
        f" {_FORMS}; search for it, or run `capscout sync`"
    )


def _shown(target: str | os.PathLike[str]) -> str:
    return redact(os.fspath(target))


def candidate_named(target: str | os.PathLike[str], cwd: Path) -> Candidate:
    """Parse a target into a candidate that has only its id, name, and pin or ref."""
    text = os.fspath(target)
    if not text.strip() or "\0" in text:
        raise UsageError(f"{redact(text)!r} is not {_FORMS}")
    if not isinstance(target, str):
        return _on_disk(text, cwd)
    on_github = GitHubFolder.from_url(text)
    if (place := _repository(text, cwd)) and not on_github:
        typed = FetchOptions(address=TypedAddress(place.address))  # the id has no password
        return at_ref(Candidate(id=place.id, name=place.name, fetch_options=typed), place.ref)
    if place and on_github and place.ref and not on_github.path:
        return at_ref(Candidate(id=id_within(on_github.id, place.path), name=place.name), place.ref)
    if not scheme_of(text) and os.path.lexists(cwd / os.path.expanduser(text)):
        return _on_disk(text, cwd)
    if redact(text) != text and not on_github:  # A mistyped address must not become an id.
        raise UsageError(f"{redact(text)!r} is not {_FORMS}")
    name, ref = split_ref(text)
    if name.startswith(("file:", ".", "/", "~")) or os.path.isabs(name):
        name, ref = (name, ref) if ref and ref.startswith("sha256:") else (text, None)
        return at_ref(_on_disk(name.removeprefix("file:"), cwd), ref)
    scheme = scheme_of(name)
    folder = GitHubFolder.from_url(name)
    if not folder and scheme in (None, "github"):
        folder = GitHubFolder.parse(name)
    if folder:
        title = folder.path.rpartition("/")[2] or folder.repo
        return at_ref(Candidate(id=folder.id, name=title), ref or folder.ref)
    if scheme in (None, "github") or "://" in name:
        raise UsageError(f"{redact(text)!r} is not {_FORMS}; there is no such file either")
    return at_ref(Candidate(id=name, name=name.partition(":")[2]), ref)


def _repository(text: str, cwd: Path) -> GitPlace | None:
    """Parse a target that only git can read: an address, a bare repository, or a `#REF`."""
    if place := GitPlace.parse(text):
        is_local = place.address.startswith(".")
        return place._replace(address=os.path.abspath(cwd / place.address)) if is_local else place
    path, _, ref = text.partition("#")
    path, _, folder = path.partition("//")
    root = os.path.abspath(cwd / os.path.expanduser(path))
    is_bare = all(os.path.exists(os.path.join(root, name)) for name in ("HEAD", "objects", "refs"))
    if is_bare or (ref and os.path.exists(os.path.join(root, ".git"))):
        return GitPlace.parse(f"git:{root}//{folder}#{ref}")
    return None


def split_ref(target: str) -> tuple[str, str | None]:
    """Split off a target's ref. The `@` of an npm scope or of `git@github.com` starts none."""
    if scheme_of(target) == "git":
        name, _, ref = target.partition("#")
        return name, ref or None
    found = re.fullmatch(r"(.*[^:/])@(?!github\.com[:/])([^@]+)", target)
    return (found[1], found[2]) if found else (target, None)


def at_ref(candidate: Candidate, ref: str | None) -> Candidate:
    if not ref:
        return candidate
    kind = next((kind for kind, form in _PINS.items() if re.fullmatch(form, ref)), None)
    if kind and not (kind == PinKind.VERSION and scheme_of(candidate.id) in ("github", "git")):
        return evolve(candidate, pin=Pin(kind, ref))
    return with_ref(evolve(candidate, pin=None), ref)


def _on_disk(text: str, cwd: Path) -> Candidate:
    path = Path(os.path.abspath(cwd / os.path.expanduser(text)))
    if path.name.lower() == "skill.md" and path.is_file():
        path = path.parent
    return Candidate(id=f"file:{path}", name=path.name or str(path), path=path)
