"""Find what a bare name stands for, in the recent reports and the synced collections."""

from collections import defaultdict

from capscout.core.candidate import Candidate, Kind
from capscout.core.errors import UsageError
from capscout.core.values.identity import GitHubFolder, GitPlace, identity_of, repository_of
from capscout.core.values.text import listed, printable
from capscout.files.threads import run_blocking
from capscout.scout.history import recently_listed
from capscout.settings import Settings
from capscout.sources.mirrors import originals
from capscout.sources.repos import ReposSource

_MOST_LISTED = 20


async def synced_skills(settings: Settings) -> list[Candidate]:
    """Return every skill of the collections that are on this machine. It makes no request."""
    if settings.source(ReposSource.name).get("enabled", bool) is False:
        return []
    return list((await ReposSource(settings).list_all()).candidates)


async def find_by_name(name: str, settings: Settings) -> Candidate | None:
    """Return the one candidate of this name. Raises UsageError if several sources have one.

    A report's pin outranks a collection's, because it is the one that the person was shown.
    """
    reported = await run_blocking(recently_listed, name, settings)
    outside = [c for c in reported if not c.installed and c.kind not in (Kind.BUILTIN, Kind.TOOL)]
    synced = [c for c in await synced_skills(settings) if c.name.lower() == name.lower()]
    return only_one(name, [*outside, *synced])


def only_one(name: str, candidates: list[Candidate]) -> Candidate | None:
    """Return the first candidate, if all the others are the same thing or mirrors of it."""
    by_repository = defaultdict[str, dict[str, Candidate]](dict)
    for candidate in candidates:
        by_repository[repository_of(candidate.id)].setdefault(_folder_of(candidate), candidate)
    found = [
        folders[folder]
        for folders in by_repository.values()
        for folder in originals({folder: c.body or c.id for folder, c in folders.items()})
    ]
    if len(found) > 1:
        ids = listed(sorted(candidate.id for candidate in found), _MOST_LISTED)
        raise UsageError(printable(f"{name} could be {ids}; give the id of the one that you mean"))
    return found[0] if found else None


def _folder_of(candidate: Candidate) -> str:
    identity = identity_of(candidate.id)
    place = GitHubFolder.parse(identity) if identity.startswith("github:") else None
    in_repository = place or GitPlace.parse(identity)
    return in_repository.path if in_repository else ""
