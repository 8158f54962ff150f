"""Fetch `git:` ids: a folder of a repository at one commit, read without a checkout."""

import re

from attrs import evolve

from capscout.core.candidate import Candidate
from capscout.core.errors import ErrorKind, SourceFailure
from capscout.core.protocols.http import Http
from capscout.core.protocols.inspection import Fetched
from capscout.core.values.identity import GitPlace
from capscout.files.threads import run_blocking
from capscout.http.addresses import is_private
from capscout.settings import Settings
from capscout.sources.git.copies import Copies, Copy
from capscout.sources.git.tree import read_folder
from capscout.sources.git.trust import host_of, is_known


async def fetch(candidate: Candidate, settings: Settings, http: Http) -> Fetched:
    place, typed = GitPlace.parse(candidate.id), candidate.fetch_options.address
    if not place or place.address.startswith("."):
        raise SourceFailure(f"{candidate.id} is not a git address", kind=ErrorKind.INVALID)
    is_typed = typed is not None
    address = typed.address if typed else _configured(place, settings)
    host = host_of(address)
    trusted = is_typed or host == "" or bool(host and await run_blocking(is_known, host, settings))
    ref = candidate.pin.value if candidate.pin else candidate.distribution.ref
    copies = Copies(address, settings, http.deadline, trusted=trusted)
    if http.offline and host != "":
        if not (copy := await run_blocking(copies.held, ref)) or candidate.fetch_options.newest:
            raise SourceFailure("offline, and no copy of it will do", kind=ErrorKind.OFFLINE)
    else:
        if not trusted and (not host or await is_private(re.sub(r":\d+$", "", host).strip("[]"))):
            raise SourceFailure(
                f"{place.shown} is on a private host that you have not named; if you trust it, add"
                f' hosts = ["{host}"] to [sources.git] in {settings.file or "your settings"}',
                kind=ErrorKind.AUTH,
            )
        copy = await run_blocking(copies.fresh, ref)
    return await read_copy(copy, place.path)


def _configured(place: GitPlace, settings: Settings) -> str:
    """Return the address as the settings have it, which may include a password."""
    tables = map(settings.source, ("repos", "marketplaces"))
    named = (GitPlace.parse(url) for t in tables for url in t.strings("url") + t.strings("urls"))
    return next((each.address for each in named if each and each.shown == place.shown), place.shown)


async def read_copy(copy: Copy, path: str) -> Fetched:
    fetched = await read_folder(copy, list((await run_blocking(copy.entries)).values()), path)
    return evolve(fetched, facts={**fetched.facts, "updated_at": await run_blocking(copy.date)})
