"""Turns a target that a person typed into a candidate.

A target is a path, an address or an id, perhaps with a ref. It may also be a bare name, which is
looked up in the recent reports and in the synced collections.
"""

import os
import re
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from attrs import evolve

from capscout.catalogue.entry import read_entry
from capscout.catalogue.ids import row_named
from capscout.catalogue.reader import CatalogueReader
from capscout.core.candidate import Candidate, Keep, Kind, Pin, PinKind, with_ref
from capscout.core.errors import UsageError
from capscout.core.locations import FetchOptions
from capscout.core.values.addresses import redact
from capscout.core.values.identity import (
    GitHubFolder,
    GitLocation,
    TypedAddress,
    id_within,
    identity_of,
    repository_of,
    scheme_of,
)
from capscout.core.values.text import listed, printable
from capscout.files.threads import run_blocking
from capscout.scout.history import recently_listed, saved_candidate
from capscout.settings import Settings
from capscout.sources.mirrors import originals
from capscout.sources.repos import ReposSource

Target = str | os.PathLike[str]

_FORMS = "a path, owner/repo[/path][@ref], a git address or npm:name[@version]"
_BARE_NAME = re.compile(r"[^\W_][\w. -]{0,127}")
_PINS = {
    PinKind.DIGEST: r"sha256:[0-9a-f]{64}",
    PinKind.COMMIT: r"[0-9a-f]{40}",
    PinKind.VERSION: r"\d+\.\d+\.\d+(?:[-+][\w.+-]+)?",
}


async def resolve_target(target: Target, settings: Settings) -> Candidate:
    """Return the candidate that a target or a bare name stands for. Raises UsageError."""
    try:
        return parse_target(target, settings.cwd)
    except UsageError:
        name, ref = _split_ref(os.fspath(target))
        if not _BARE_NAME.fullmatch(name):
            raise
    reported = await run_blocking(recently_listed, name, settings)
    # A report's pin comes before a collection's, because it is the one that the person was shown.
    named = [c for c in reported if not c.installed and c.kind not in (Kind.BUILTIN, Kind.TOOL)]
    named += [c for c in await synced_skills(settings) if c.name.lower() == name.lower()]
    if found := only_original(name, named):
        return _at_ref(found, ref)
    raise UsageError(
        f"no file, recent report or synced collection has the name {name!r}, and it is not"
        f" {_FORMS}; search for it, or run `capscout sync`"
    )


async def resolve_for_install(target: Target, settings: Settings) -> Candidate:
    """Resolve a target at the pin that a saved report or the catalogue has for it, if any."""
    candidate = await run_blocking(_parsed_or_recorded, target, settings)
    if candidate is None:
        found, (_, ref) = await resolve_target(target, settings), _split_ref(os.fspath(target))
        # The version that the catalogue has approved outranks a bare name's version.
        recorded = None if ref else await run_blocking(_recorded, found.id, settings)
        candidate = recorded if recorded and "catalogue" in recorded.sources else found
    if candidate.sources and candidate.kind in (Kind.SKILL, Kind.AGENT):
        return evolve(candidate, needs=None)  # Its listing may describe another version.
    return candidate


def parse_target(target: Target, cwd: Path) -> Candidate:
    """Return the candidate for a path, an address or an id. Raises UsageError for all else."""
    text = os.fspath(target)
    invalid = f"{redact(text)!r} is not {_FORMS}"
    if not text.strip() or "\0" in text:
        raise UsageError(invalid)
    if not isinstance(target, str):
        return _local(text, cwd)
    on_github, place = GitHubFolder.from_url(text), _git_place(text, cwd)
    if place and not on_github:
        typed = FetchOptions(address=TypedAddress(place.address))  # The id has no password.
        return _at_ref(Candidate(id=place.id, name=place.name, fetch_options=typed), place.ref)
    if place and on_github and place.ref and not on_github.path:
        return _at_ref(
            Candidate(id=id_within(on_github.id, place.path), name=place.name), place.ref
        )
    if not scheme_of(text) and os.path.lexists(cwd / os.path.expanduser(text)):
        return _local(text, cwd)
    if redact(text) != text and not on_github:  # A mistyped address must not become an id.
        raise UsageError(invalid)
    name, ref = _split_ref(text)
    if name.startswith(("file:", ".", "/", "~")) or os.path.isabs(name):
        name, ref = (name, ref) if ref and ref.startswith("sha256:") else (text, None)
        return _at_ref(_local(name.removeprefix("file:"), cwd), ref)
    may_be_github = scheme_of(name) in (None, "github")
    if folder := GitHubFolder.from_url(name) or (may_be_github and GitHubFolder.parse(name)):
        title = folder.path.rpartition("/")[2] or folder.repo
        return _at_ref(Candidate(id=folder.id, name=title), ref or folder.ref)
    if may_be_github or "://" in name:
        raise UsageError(f"{invalid}; there is no such file either")
    return _at_ref(Candidate(id=name, name=name.partition(":")[2]), ref)


async def synced_skills(settings: Settings) -> list[Candidate]:
    """Return every skill of the collections that are on this machine. It makes no request."""
    if settings.source(ReposSource.name).get("enabled", bool) is False:
        return []
    return list((await ReposSource(settings).list_all()).candidates)


def only_original(name: str, candidates: list[Candidate]) -> Candidate | None:
    """Return the one candidate that the others repeat or mirror. Raises UsageError for several."""
    by_repository = defaultdict[str, dict[str, Candidate]](dict)
    for candidate in candidates:
        identity = identity_of(candidate.id)
        on_github = identity.startswith("github:") and GitHubFolder.parse(identity)
        place = on_github or GitLocation.parse(identity)
        by_repository[repository_of(candidate.id)].setdefault(
            place.path if place else "", candidate
        )
    found = [
        folders[folder]
        for folders in by_repository.values()
        for folder in originals({folder: c.body or c.id for folder, c in folders.items()})
    ]
    if len(found) > 1:
        ids = listed(sorted(candidate.id for candidate in found), 20)
        raise UsageError(printable(f"{name} could be {ids}; give the id of the one that you mean"))
    return found[0] if found else None


def _parsed_or_recorded(target: Target, settings: Settings) -> Candidate | None:
    text, parsed = os.fspath(target), None
    with suppress(UsageError):
        parsed = parse_target(target, settings.cwd)
    if parsed and (parsed.path or not text.startswith(parsed.id)):
        return parsed
    for name, ref in dict.fromkeys([(text, None), _split_ref(text)]):
        if recorded := _recorded(name, settings):
            wanted = _at_ref(
                evolve(recorded, fetch_options=(parsed or recorded).fetch_options), ref
            )
            # On a web site, another digest is at whatever address the site's index gives now.
            is_other_pin = recorded.pin not in (None, wanted.pin)
            return (
                (parsed or wanted)
                if is_other_pin and scheme_of(wanted.id) == "well-known"
                else wanted
            )
    return parsed


def _recorded(name: str, settings: Settings) -> Candidate | None:
    """Return a saved report's candidate, unless the catalogue has kept it at another pin."""
    saved = saved_candidate(name, settings)
    row = row_named(CatalogueReader(settings).read().rows(), name)
    if row is None:
        return saved
    entry = read_entry(row)
    if saved and (entry.keep is Keep.NO or entry.pin in (None, saved.pin)):
        return saved
    return evolve(entry.to_candidate(), sources="catalogue")


def _git_place(text: str, cwd: Path) -> GitLocation | None:
    """Parse what only git can read: an address, a bare repository, or a path with a `#REF`."""
    if place := GitLocation.parse(text):
        is_local = place.address.startswith(".")
        return place._replace(address=os.path.abspath(cwd / place.address)) if is_local else place
    path, _, ref = text.partition("#")
    path, _, folder = path.partition("//")
    root = os.path.abspath(cwd / os.path.expanduser(path))
    is_bare = all(os.path.exists(os.path.join(root, name)) for name in ("HEAD", "objects", "refs"))
    if is_bare or (ref and os.path.exists(os.path.join(root, ".git"))):
        return GitLocation.parse(f"git:{root}//{folder}#{ref}")
    return None


def _split_ref(target: str) -> tuple[str, str | None]:
    """Split off `@REF` or `#REF`. The `@` of an npm scope or of `git@github.com` starts none."""
    if scheme_of(target) == "git":
        name, _, ref = target.partition("#")
        return name, ref or None
    found = re.fullmatch(r"(.*[^:/])@(?!github\.com[:/])([^@]+)", target)
    return (found[1], found[2]) if found else (target, None)


def _at_ref(candidate: Candidate, ref: str | None) -> Candidate:
    """Return the candidate pinned, if the ref is an exact pin, and otherwise following the ref."""
    if not ref:
        return candidate
    kind = next((kind for kind, form in _PINS.items() if re.fullmatch(form, ref)), None)
    if kind and not (kind == PinKind.VERSION and scheme_of(candidate.id) in ("github", "git")):
        return evolve(candidate, pin=Pin(kind, ref))
    return with_ref(evolve(candidate, pin=None), ref)


def _local(text: str, cwd: Path) -> Candidate:
    path = Path(os.path.abspath(cwd / os.path.expanduser(text)))
    if path.name.lower() == "skill.md" and path.is_file():
        path = path.parent
    return Candidate(id=f"file:{path}", name=path.name or str(path), path=path)
