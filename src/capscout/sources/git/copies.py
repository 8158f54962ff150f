"""Bare copies of a repository, one for each commit. A copy appears whole, and never changes."""

import hashlib
import os
import re
import shutil
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import NamedTuple

from capscout.core.errors import ErrorKind, SourceFailure
from capscout.core.values.identity import GitPlace
from capscout.files.files import write_atomically
from capscout.files.formats.filetree import MIB
from capscout.files.formats.links import FULL_SHA
from capscout.files.private import make_private_folder
from capscout.files.threads import run_blocking
from capscout.settings import Settings
from capscout.sources.git.program import Git
from capscout.sources.git.tree import TreeEntry
from capscout.sources.reading_order import Budget

MAX_COPY_BYTES = 512 * MIB
MAX_ENTRIES = 200_000
_KEPT_SECONDS = 24 * 3600  # for a copy that no branch or tag was last seen at
_FETCH = ("fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head")


class Copy(NamedTuple):
    """A bare repository that holds one commit. It is a `Tree`."""

    git: Git
    folder: Path
    commit: str

    def entries(self) -> dict[str, TreeEntry]:
        rows = self.git.run(self.folder, "ls-tree", "-r", "-l", "-z", self.commit).split(b"\0")[:-1]
        if len(rows) > MAX_ENTRIES:
            raise SourceFailure(f"it has over {MAX_ENTRIES:,} files", kind=ErrorKind.INVALID)
        found = {}
        for facts, _, path in (row.partition(b"\t") for row in rows):
            mode, _, blob, size = facts.decode().split()
            name = os.fsdecode(path)
            found[name] = TreeEntry(name, mode, blob, int(size) if size.isdigit() else 0)
        return found

    def blobs(self, entries: Sequence[TreeEntry]) -> Iterator[bytes]:
        """Yield each file as it is stored: no filter runs, and no attribute applies."""
        names = "".join(f"{entry.blob}\n" for entry in entries).encode()
        data, end = self.git.run(self.folder, "cat-file", "--batch", given=names), -1
        for entry in entries:
            start = data.index(b"\n", end + 1) + 1
            yield data[start : (end := start + entry.size)]

    def budget_for(self, names: Sequence[str]) -> Budget:
        return Budget()

    async def read(self, entries: Sequence[TreeEntry]) -> list[bytes | SourceFailure]:
        return await run_blocking(lambda: [*self.blobs(entries)])

    def date(self) -> datetime | None:
        seconds = self.git.run(self.folder, "log", "-1", "--format=%ct", self.commit)
        with suppress(ValueError, OverflowError, OSError):
            return datetime.fromtimestamp(int(seconds), UTC)
        return None


class Copies:
    """The cached copies of one repository. Its methods block.

    A `ref` is a branch, a tag or a commit, and None stands for the default branch.
    """

    def __init__(
        self, address: str, settings: Settings, deadline: float, *, trusted: bool = True
    ) -> None:
        place = GitPlace(address)
        # A helper would store a password that it saw work, and a redirect could lead anywhere.
        options = ["credential.helper="] * (place.shown != address)
        options += ["http.followRedirects=false"] * (not trusted)
        self._git, self._address = Git(settings.env, deadline, options), address
        key = hashlib.sha256(os.fsencode(place.id.removesuffix(".git"))).hexdigest()[:24]
        self._home = Path(settings.cache_dir or _scratch().name, "git", key)

    def held(self, ref: str | None) -> Copy | None:
        """Return the copy at which `ref` was last fetched, without a request."""
        with suppress(OSError):
            commit = (
                ref if ref and FULL_SHA.fullmatch(ref) else self._ref_file(ref).read_text("latin-1")
            )
            if FULL_SHA.fullmatch(commit) and (self._home / commit).is_dir():
                return Copy(self._git, self._home / commit, commit)
        return None

    def fetched_on(self, ref: str | None) -> str:
        with suppress(OSError):
            return str(datetime.fromtimestamp(self._ref_file(ref).stat().st_mtime, UTC).date())
        return "its commit"

    def fresh(self, ref: str | None) -> Copy:
        """Return the copy at which `ref` now is, and fetch it if that is needed."""
        is_a_commit = bool(ref and FULL_SHA.fullmatch(ref))
        if is_a_commit and (copy := self._if_intact(self.held(ref))):
            return copy
        if ref and (ref.startswith("-") or re.search(r"[\s~^:?*\[\\]|\.\.|@\{", ref)):
            raise SourceFailure(
                f"{ref!r:.80} is not a branch, tag or commit", kind=ErrorKind.INVALID
            )
        self._make_home()
        with tempfile.TemporaryDirectory(dir=self._home, ignore_cleanup_errors=True) as scratch:
            staged = Path(scratch, "bare")
            staged.mkdir()
            self._git.run(staged, "init", "--bare", "--quiet", "--template=")
            name, commit = (ref or "", ref or "") if is_a_commit else self._resolved(staged, ref)
            if not (commit and self._if_intact(self.held(commit))):
                commit = self._fetch(staged, name)
                with suppress(OSError):  # another process was first
                    staged.rename(self._home / commit)
        if not is_a_commit:
            write_atomically(self._ref_file(ref), commit.encode())
        self._sweep()
        return Copy(self._git, self._home / commit, commit)

    def _make_home(self) -> None:
        """Use a temporary folder if the cache cannot be written, as in a harness's sandbox."""
        with suppress(OSError):
            make_private_folder(self._home)
        if not os.access(self._home, os.W_OK):
            self._home = Path(_scratch().name, "git", self._home.name)
            make_private_folder(self._home)

    def _if_intact(self, copy: Copy | None) -> Copy | None:
        """Return the copy, or delete it and return None if it is damaged."""
        if copy is None:
            return None
        try:
            self._git.run(copy.folder, "rev-list", "--quiet", "--objects", "-1", copy.commit)
        except SourceFailure as failure:
            if failure.kind is ErrorKind.TIMEOUT:
                raise
            shutil.rmtree(copy.folder, ignore_errors=True)
            return None
        return copy

    def _resolved(self, staged: Path, ref: str | None) -> tuple[str, str]:
        """Return the ref's full name and its commit, which is "" for an abbreviated commit."""
        names = (
            [f"refs/tags/{ref}^{{}}", f"refs/tags/{ref}", f"refs/heads/{ref}", ref]
            if ref
            else ["HEAD"]
        )
        listing = os.fsdecode(self._git.run(staged, "ls-remote", "--", self._address, *names))
        commits: Mapping[str, str] = {
            row.partition("\t")[2]: row.partition("\t")[0] for row in listing.split("\n")
        }
        if name := next((name for name in names if name in commits), None):
            return name.removesuffix("^{}"), commits[name]
        if ref and re.fullmatch("[0-9a-f]{7,}", ref):
            return ref, ""
        missing = f"branch or tag {ref!r:.80}" if ref else "default branch; name one with #BRANCH"
        raise SourceFailure(f"it has no {missing}", kind=ErrorKind.NOT_FOUND)

    def _fetch(self, staged: Path, name: str) -> str:
        def watch() -> None:
            with suppress(FileNotFoundError):
                size = sum(file.stat().st_size for file in (staged / "objects/pack").iterdir())
                if size > MAX_COPY_BYTES:
                    limit = f"it is over the limit of {MAX_COPY_BYTES // MIB} MiB"
                    raise SourceFailure(limit, kind=ErrorKind.INVALID)

        try:
            self._git.run(
                staged, *_FETCH, "--depth=1", "--", self._address, f"{name}:refs/it", watch=watch
            )
            name = "refs/it"
        except SourceFailure as failure:
            # Some servers give no commit by its name, or no history cut short.
            if failure.kind not in (ErrorKind.NOT_FOUND, ErrorKind.ERROR):
                raise
            every = [
                "refs/heads/*:refs/heads/*",
                "refs/tags/*:refs/tags/*",
                *["HEAD:refs/it"] * (name == "HEAD"),
            ]
            self._git.run(
                staged, *_FETCH, "--update-head-ok", "--", self._address, *every, watch=watch
            )
            name = "refs/it" if name == "HEAD" else name
        try:
            return (
                self._git.run(staged, "rev-parse", "--verify", f"{name}^{{commit}}")
                .decode()
                .strip()
            )
        except SourceFailure:
            raise SourceFailure(f"it has no commit {name:.80}", kind=ErrorKind.NOT_FOUND) from None

    def _ref_file(self, ref: str | None) -> Path:
        return self._home / f"{hashlib.sha256(os.fsencode(ref or '')).hexdigest()[:16]}.ref"

    def _sweep(self) -> None:
        with suppress(OSError):
            noted = {note.read_text("latin-1") for note in self._home.glob("*.ref")}
            for path in self._home.iterdir():
                if path.name not in noted and time.time() - path.stat().st_mtime > _KEPT_SECONDS:
                    shutil.rmtree(path, ignore_errors=True)


@cache
def _scratch() -> tempfile.TemporaryDirectory[str]:
    """Return a folder to use in place of the cache. It is deleted when the program ends."""
    return tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
