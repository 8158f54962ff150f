"""Decide which private hosts an address from a lock file or a listing may lead to."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from capscout.core.errors import CapscoutError
from capscout.core.values.identity import GitPlace
from capscout.files.files import read_bytes
from capscout.files.row_file import RowFile
from capscout.harnesses.paths import project_folders
from capscout.settings import Settings

_HOST = re.compile(r"(?:\w+://)?(?:[^/@]*@)?(\[[\w:.]+\]|\w[\w.-]*)(?:(:\d+)?(?:/|$)|:)", re.ASCII)


def host_of(address: str) -> str | None:
    """Return the host with any port: "" for a path on this machine, and None if it is unclear."""
    if address.lower().startswith(("file://", "/")) or os.path.isabs(address):
        return ""
    found = _HOST.match(address)
    return (found[1] + (found[2] or "")).lower() if found else None


def is_known(host: str, settings: Settings) -> bool:
    """Whether the user has named it: in the settings, in an install, or by cloning from it."""
    return any(
        named in (host, host.rpartition(":")[0])
        for named in map(host_of, _named(settings))
        if named
    )


def remember_host(source: str, settings: Settings) -> None:
    """Record the host of a source that a person has approved."""
    place = GitPlace.parse(source) if source.startswith("git:") else None
    if place and (host := host_of(place.address)) and host not in _hosts_file(settings).rows():
        with _hosts_file(settings).editing() as hosts:
            hosts.append(host)


def _hosts_file(settings: Settings) -> RowFile:
    return RowFile(settings.data_dir / "git-hosts.json", "hosts")


def _named(settings: Settings) -> Iterator[str]:
    yield from settings.source("git").strings("hosts")
    for table in map(settings.source, ("repos", "marketplaces")):
        yield from (*table.strings("url"), *table.strings("urls"))
    with suppress(CapscoutError):
        yield from map(str, _hosts_file(settings).rows())
    with suppress(OSError, CapscoutError):
        config = read_bytes(Path(project_folders(settings)[-1], ".git", "config"))
        remotes = re.findall(r"(?m)^\[remote .*\n\s*url = (.+)", config.decode(errors="replace"))
        yield from remotes
