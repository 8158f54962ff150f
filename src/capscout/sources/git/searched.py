"""Read the repositories that the settings name as places to search."""

import time
from typing import NamedTuple

from capscout.core.errors import ErrorKind, SourceFailure
from capscout.core.source import Query
from capscout.core.values.identity import GitHubFolder, GitPlace
from capscout.files.formats.filetree import MAX_FILE_BYTES
from capscout.files.threads import run_blocking
from capscout.settings import Settings
from capscout.sources.git.copies import Copies, Copy
from capscout.sources.git.trust import host_of


def github_address(folder: GitHubFolder, settings: Settings) -> str:
    api = settings.source("github").url("https://api.github.com")
    site = api.removesuffix("/api/v3").replace("://api.", "://", 1)
    return f"{site}/{folder.full_name.lower()}.git"


async def latest_copy(place: GitPlace, settings: Settings, query: Query) -> tuple[Copy, str | None]:
    """Fetch within half of the query's time, or else return the last copy with a note."""
    deadline = time.monotonic() + (query.deadline - time.monotonic()) / 2
    try:
        if query.http.offline and host_of(place.address) != "":
            raise SourceFailure("offline", kind=ErrorKind.OFFLINE)
        fresh = await run_blocking(Copies(place.address, settings, deadline).fresh, place.ref)
        return fresh._replace(git=fresh.git._replace(deadline=query.deadline)), None
    except SourceFailure as failure:
        copies = Copies(place.address, settings, query.deadline)
        if copy := await run_blocking(copies.held, place.ref):
            return copy, f"{place.shown} as of {copies.fetched_on(place.ref)} ({failure})"
        advice = "; `capscout sync` copies it" * (
            failure.kind in (ErrorKind.TIMEOUT, ErrorKind.OFFLINE)
        )
        raise SourceFailure(f"{failure}{advice}", kind=failure.kind) from None


class Listed(NamedTuple):
    body: bytes
    note: str | None


async def read_listing(
    place: GitPlace, file: str, settings: Settings, query: Query
) -> tuple[GitPlace, Listed]:
    """Return the place at its newest commit, and one file from its folder."""
    copy, note = await latest_copy(place, settings, query)
    entry = (await run_blocking(copy.entries)).get(f"{place.path}/{file}".lstrip("/"))
    if not entry or entry.size > MAX_FILE_BYTES:
        raise SourceFailure(
            f"{place.shown} has no {file} that can be read", kind=ErrorKind.NOT_FOUND
        )
    body = await run_blocking(lambda: next(copy.blobs([entry])))
    return place._replace(ref=copy.commit), Listed(body, note)
