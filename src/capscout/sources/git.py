"""Fetches a `git:` id, which names a folder of a repository on any host.

An address from a lock file or a listing is untrusted. It may lead to a private host only if the
user has named that host: in the settings, in an approved install, or as the project's remote.
"""

import os
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from capscout.core.candidate import Candidate
from capscout.core.errors import CapscoutError, ErrorKind, FormatError, SourceFailure
from capscout.core.protocols.http import Http
from capscout.core.protocols.inspection import Fetched
from capscout.core.values.identity import GitLocation
from capscout.files.formats.documents import lossy_text
from capscout.files.row_file import RowFile
from capscout.files.safe_io import read_bytes
from capscout.files.threads import run_blocking
from capscout.harnesses.paths import project_folders
from capscout.http.addresses import is_private
from capscout.settings import Settings
from capscout.sources.git_copies import GitCopies, GitCopy

_HOST = re.compile(r"(?:\w+://)?(?:[^/@]*@)?(\[[\w:.]+\]|\w[\w.-]*)(?:(:\d+)?(?:/|$)|:)", re.ASCII)


async def fetch(candidate: Candidate, settings: Settings, http: Http) -> Fetched:
    location, typed = GitLocation.parse(candidate.id), candidate.fetch_options.address
    if not location or location.address.startswith("."):
        raise FormatError(f"{candidate.id} is not a git address")
    address = typed.address if typed else _with_credentials(location, settings)
    host = host_of(address)
    trusted = bool(typed) or host == "" or await run_blocking(_is_trusted, host, settings)
    ref = candidate.pin.value if candidate.pin else candidate.distribution.ref
    copies = GitCopies(GitLocation(address, ref=ref), settings, http.deadline, trusted=trusted)
    if http.offline and host != "":
        copy = None if candidate.fetch_options.newest else await run_blocking(copies.cached)
        if not copy:
            raise SourceFailure("offline, and no usable copy is cached", kind=ErrorKind.OFFLINE)
    elif trusted or (host and not await is_private(re.sub(r":\d+$", "", host).strip("[]"))):
        copy = await run_blocking(copies.fetch)
    else:
        raise SourceFailure(
            f"{location.shown} is on a private host that you have not named; if you trust it, add"
            f' hosts = ["{host}"] to [sources.git] in {settings.file or "your settings"}',
            kind=ErrorKind.AUTH,
        )
    return await copy.fetch_folder(location.path)


async def latest_copy(
    location: GitLocation, settings: Settings, http: Http
) -> tuple[GitCopy, str | None]:
    """Fetch a configured repository, using at most half of the remaining time.

    If that fails, return the cached copy with a note on its age.
    """
    halfway = (time.monotonic() + http.deadline) / 2
    try:
        if http.offline and host_of(location.address) != "":
            raise SourceFailure("offline", kind=ErrorKind.OFFLINE)
        fresh = await run_blocking(GitCopies(location, settings, halfway).fetch)
        return fresh._replace(git=fresh.git._replace(deadline=http.deadline)), None
    except SourceFailure as failure:
        copies = GitCopies(location, settings, http.deadline)
        if copy := await run_blocking(copies.cached):
            return copy, f"{location.shown} as of {copies.fetched_on()} ({failure})"
        if failure.kind not in (ErrorKind.TIMEOUT, ErrorKind.OFFLINE):
            raise
        raise SourceFailure(f"{failure}; `capscout sync` copies it", kind=failure.kind) from None


def host_of(address: str) -> str | None:
    """Return `host[:port]`, or "" for a local path, or None if the address cannot be parsed."""
    if address.lower().startswith(("file://", "/")) or os.path.isabs(address):
        return ""
    found = _HOST.match(address)
    return (found[1] + (found[2] or "")).lower() if found else None


def remember_host(source: str, settings: Settings) -> None:
    """Record the host of a source that a person has approved."""
    location = GitLocation.parse(source) if source.startswith("git:") else None
    host = location and host_of(location.address)
    if host and host not in _hosts_file(settings).rows():
        with _hosts_file(settings).editing() as hosts:
            hosts.append(host)


def _hosts_file(settings: Settings) -> RowFile:
    return RowFile(settings.data_dir / "git-hosts.json", "hosts")


def _configured_addresses(settings: Settings) -> list[str]:
    tables = map(settings.source, ("repos", "marketplaces"))
    return [url for table in tables for url in table.strings("url") + table.strings("urls")]


def _with_credentials(location: GitLocation, settings: Settings) -> str:
    """Return the repository's address from the settings, where it may include a password."""
    configured = filter(None, map(GitLocation.parse, _configured_addresses(settings)))
    same = (each.address for each in configured if each.shown == location.shown)
    return next(same, location.shown)


def _is_trusted(host: str | None, settings: Settings) -> bool:
    known = filter(None, map(host_of, _trusted_addresses(settings)))
    return host is not None and any(each in (host, host.rpartition(":")[0]) for each in known)


def _trusted_addresses(settings: Settings) -> Iterator[str]:
    yield from settings.source("git").strings("hosts")
    yield from _configured_addresses(settings)
    with suppress(CapscoutError):
        yield from map(str, _hosts_file(settings).rows())
    with suppress(OSError, CapscoutError):
        config = lossy_text(read_bytes(Path(project_folders(settings)[-1], ".git", "config")))
        yield from re.findall(r"(?m)^\[remote .*\n\s*url = (.+)", config)
