"""`git:` ids: a folder of a repository at one commit, read without a checkout."""

import re
from collections.abc import Mapping

from attrs import evolve

from capscout.core.candidate import Candidate, Pin, PinKind
from capscout.core.errors import ErrorKind, FormatError, SourceFailure
from capscout.core.protocols.http import Http
from capscout.core.protocols.inspection import Fetched
from capscout.core.values.identity import GitPlace, TypedAddress
from capscout.formats.filetree import MAX_FILE_BYTES, FileTree
from capscout.formats.licence import licence_file_for, licence_in
from capscout.http.addresses import is_private
from capscout.settings import Settings
from capscout.sources.git.copies import Copies, Copy, Entry
from capscout.sources.git.trust import host_of, is_known
from capscout.sources.reading_order import Budget, ReadingOrder
from capscout.threads import run_blocking

LINK, SUBMODULE, EXECUTABLE = "120000", "160000", "100755"
_LFS = b"version https://git-lfs.github.com/spec/"


async def fetch(candidate: Candidate, settings: Settings, http: Http) -> Fetched:
    place, typed = GitPlace.parse(candidate.id), candidate.extra.get("address")
    if not place or place.address.startswith("."):
        raise SourceFailure(f"{candidate.id} is not a git address", kind=ErrorKind.INVALID)
    is_typed = isinstance(typed, TypedAddress)
    address = typed.address if isinstance(typed, TypedAddress) else _configured(place, settings)
    host = host_of(address)
    trusted = is_typed or host == "" or bool(host and await run_blocking(is_known, host, settings))
    ref = candidate.pin.value if candidate.pin else candidate.extra.get("ref")
    copies = Copies(address, settings, http.deadline, trusted=trusted)
    if http.offline and host != "":
        if not (copy := await run_blocking(copies.held, ref)) or candidate.extra.get("newest"):
            raise SourceFailure("offline, and no copy of it will do", kind=ErrorKind.OFFLINE)
    else:
        if not trusted and (not host or await is_private(re.sub(r":\d+$", "", host).strip("[]"))):
            raise SourceFailure(
                f"{place.shown} is on a private host that you have not named; if you trust it, add"
                f' hosts = ["{host}"] to [sources.git] in {settings.file or "your settings"}',
                kind=ErrorKind.AUTH,
            )
        copy = await run_blocking(copies.fresh, ref)
    return await run_blocking(read_folder, copy, place.path)


def _configured(place: GitPlace, settings: Settings) -> str:
    """The address as the settings have it, which may be with a password."""
    tables = map(settings.source, ("repos", "marketplaces"))
    named = (GitPlace.parse(url) for t in tables for url in t.strings("url") + t.strings("urls"))
    return next((each.address for each in named if each and each.shown == place.shown), place.shown)


def read_folder(copy: Copy, path: str) -> Fetched:
    whole, prefix, tree = copy.entries(), f"{path}/".lstrip("/"), FileTree()
    entries = {
        name[len(prefix) :]: entry for name, entry in whole.items() if name.startswith(prefix)
    }
    entries = {path.rpartition("/")[2]: whole[path]} if path in whole else entries
    if not entries:
        missing = f"it has no files at {path or 'its root'!r} in {copy.commit}"
        raise SourceFailure(missing, kind=ErrorKind.NOT_FOUND)
    order = ReadingOrder({name: entry.size for name, entry in entries.items()}, Budget())
    try:
        for batch in order.batches(tree.files):
            for name in (name for name in batch if entries[name].mode == SUBMODULE):
                tree.skip(name, "a submodule, which is not fetched")
            names = [name for name in batch if entries[name].mode != SUBMODULE]
            for name, data in zip(names, copy.blobs([entries[n] for n in names]), strict=True):
                _add(tree, name, entries[name], data)
    except FormatError as error:
        raise SourceFailure(str(error), kind=ErrorKind.INVALID) from None
    fetched = tree.fetched()
    return evolve(
        fetched,
        pin=Pin(PinKind.COMMIT, copy.commit),
        unread=(*fetched.unread, *order.left()),
        facts={"updated_at": copy.date(), "license": _licence_above(copy, whole, path)},
    )


def _add(tree: FileTree, name: str, entry: Entry, data: bytes) -> None:
    if entry.mode == LINK:
        tree.link(name, data[:4096].decode(errors="replace"))
    elif data.startswith(_LFS):
        tree.skip(name, "kept in Git LFS, which is not fetched")
    else:
        tree.add(name, data, executable=entry.mode == EXECUTABLE)


def _licence_above(copy: Copy, whole: Mapping[str, Entry], path: str) -> str | None:
    files = (name for name, entry in whole.items() if entry.mode not in (LINK, SUBMODULE))
    if not (nearest := licence_file_for(path, files)):
        return None
    name, entry = nearest.rpartition("/")[2], whole[nearest]
    return licence_in({name: next(copy.blobs([entry])) if entry.size <= MAX_FILE_BYTES else b""})
