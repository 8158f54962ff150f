"""Keeps bare copies of git repositories in the cache folder, with one copy for each commit.

A copy is created atomically and never changes, so processes share it without a lock. The copies are
not in `DiskCache`, which expires entries: those made by `capscout sync` must be kept.
"""

import hashlib
import os
import re
import shutil
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import NamedTuple

from attrs import evolve

from capscout.core.errors import ErrorKind, SourceFailure
from capscout.core.protocols.inspection import Fetched
from capscout.core.values.identity import GitLocation
from capscout.files.formats.filetree import MIB
from capscout.files.formats.links import FULL_SHA
from capscout.files.private import make_private_folder
from capscout.files.safe_io import write_atomically
from capscout.files.threads import run_blocking
from capscout.settings import Settings
from capscout.sources.programs import Git
from capscout.sources.trees import MAX_ENTRIES, TreeEntry, read_folder

MAX_COPY_BYTES = 512 * MIB
_UNREFERENCED_SECONDS = 24 * 3600  # how long to keep a copy that no known ref points to
_FETCH = ("fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head")
_FETCHED_REF = "refs/it"
_BAD_REF = re.compile(r"^-|[\s~^:?*\[\\]|\.\.|@\{")


class GitCopy(NamedTuple):
    """A bare repository that holds one commit, as a `CommitTree`. Its non-async methods block."""

    git: Git
    folder: Path
    commit: str

    def entries(self) -> list[TreeEntry]:
        rows = self.git.run(self.folder, "ls-tree", "-r", "-l", "-z", self.commit).split(b"\0")[:-1]
        if len(rows) > MAX_ENTRIES:
            raise SourceFailure(f"it has over {MAX_ENTRIES:,} files", kind=ErrorKind.INVALID)
        entries = []
        for details, _, path in (os.fsdecode(row).partition("\t") for row in rows):
            mode, _, sha, size = details.split()
            entries.append(TreeEntry(path, mode, sha, int(size) if size.isdigit() else 0))
        return entries

    def blobs(self, entries: Sequence[TreeEntry]) -> list[bytes]:
        """Return each file's raw content, without applying git filters or attributes."""
        names = "".join(f"{entry.sha}\n" for entry in entries).encode()
        output = self.git.run(self.folder, "cat-file", "--batch", stdin=names)
        contents, end = [], -1
        for entry in entries:
            start = output.index(b"\n", end + 1) + 1
            end = start + entry.size
            contents.append(output[start:end])
        return contents

    def date(self) -> datetime | None:
        seconds = self.git.run(self.folder, "log", "-1", "--format=%ct", self.commit)
        with suppress(ValueError, OverflowError, OSError):
            return datetime.fromtimestamp(int(seconds), UTC)
        return None

    async def read(self, entries: Sequence[TreeEntry]) -> list[bytes]:
        return await run_blocking(self.blobs, entries)

    async def fetch_folder(self, path: str) -> Fetched:
        fetched = await read_folder(self, await run_blocking(self.entries), path)
        return evolve(fetched, facts={**fetched.facts, "updated_at": await run_blocking(self.date)})


class GitCopies:
    """Finds or downloads the copy of a repository at `location.ref`. Its methods block."""

    def __init__(
        self, location: GitLocation, settings: Settings, deadline: float, *, trusted: bool = True
    ) -> None:
        config = []
        if location.shown != location.address:
            config.append("credential.helper=")  # A helper would store the address's password.
        if not trusted:
            config.append("http.followRedirects=false")  # A redirect could lead to a private host.
        self._git = Git(settings.env, deadline, config)
        self._address, self._ref = location.address, location.ref or ""
        self._is_at_commit = bool(FULL_SHA.fullmatch(self._ref))
        key = _digest(GitLocation(location.address).id.removesuffix(".git"))[:24]
        self._folder = Path(settings.cache_dir or _temporary_cache().name, "git", key)

    def cached(self) -> GitCopy | None:
        """Return the copy of the commit that the ref last pointed to, without using the network."""
        with suppress(OSError):
            commit = self._ref if self._is_at_commit else self._ref_file.read_text("latin-1")
            if FULL_SHA.fullmatch(commit) and (self._folder / commit).is_dir():
                return GitCopy(self._git, self._folder / commit, commit)
        return None

    def fetched_on(self) -> str:
        """Return the day on which the ref was last fetched, for a note."""
        with suppress(OSError):
            return str(datetime.fromtimestamp(self._ref_file.stat().st_mtime, UTC).date())
        return "its commit"

    def fetch(self) -> GitCopy:
        """Return the copy of the commit that the ref points to now, downloading it if necessary."""
        if self._is_at_commit and self._is_intact(self._ref):
            return GitCopy(self._git, self._folder / self._ref, self._ref)
        if _BAD_REF.search(self._ref):
            message = f"{self._ref!r:.80} is not a branch, tag or commit"
            raise SourceFailure(message, kind=ErrorKind.INVALID)
        self._make_folder()
        with tempfile.TemporaryDirectory(dir=self._folder, ignore_cleanup_errors=True) as scratch:
            staged = Path(scratch, "bare")
            staged.mkdir()
            self._git.run(staged, "init", "--bare", "--quiet", "--template=")
            name, commit = (self._ref, "") if self._is_at_commit else self._resolve(staged)
            if not self._is_intact(commit):
                commit = self._download(staged, name)
                with suppress(OSError):  # Another process has already created it.
                    staged.rename(self._folder / commit)
        if not self._is_at_commit:
            write_atomically(self._ref_file, commit.encode())
        self._delete_unreferenced()
        return GitCopy(self._git, self._folder / commit, commit)

    @property
    def _ref_file(self) -> Path:
        return self._folder / f"{_digest(self._ref)[:16]}.ref"

    def _make_folder(self) -> None:
        """Create the cache folder, or use a temporary one if it is read-only, as in a sandbox."""
        with suppress(OSError):
            make_private_folder(self._folder)
        if not os.access(self._folder, os.W_OK):
            self._folder = Path(_temporary_cache().name, "git", self._folder.name)
            make_private_folder(self._folder)

    def _is_intact(self, commit: str) -> bool:
        """Return whether there is a valid copy of the commit. Delete the copy if it is damaged."""
        if not (FULL_SHA.fullmatch(commit) and (self._folder / commit).is_dir()):
            return False
        try:
            self._git.run(self._folder / commit, "rev-list", "--quiet", "--objects", "-1", commit)
        except SourceFailure as failure:
            if failure.kind is ErrorKind.TIMEOUT:
                raise
            shutil.rmtree(self._folder / commit, ignore_errors=True)
            return False
        return True

    def _resolve(self, staged: Path) -> tuple[str, str]:
        """Return the ref's full name and its commit, which is "" for an abbreviated commit."""
        ref, names = self._ref, ["HEAD"]
        if ref:
            names = [f"refs/tags/{ref}^{{}}", f"refs/tags/{ref}", f"refs/heads/{ref}", ref]
        output = os.fsdecode(self._git.run(staged, "ls-remote", "--", self._address, *names))
        commits = {row.partition("\t")[2]: row.partition("\t")[0] for row in output.split("\n")}
        if name := next((name for name in names if name in commits), None):
            return name.removesuffix("^{}"), commits[name]
        if re.fullmatch("[0-9a-f]{7,}", ref):
            return ref, ""
        missing = f"branch or tag {ref!r:.80}" if ref else "default branch; name one with #BRANCH"
        raise SourceFailure(f"it has no {missing}", kind=ErrorKind.NOT_FOUND)

    def _download(self, staged: Path, name: str) -> str:
        """Fetch a ref or commit into the empty repository `staged`, and return its commit."""

        def check_size() -> None:
            with suppress(FileNotFoundError):
                size = sum(file.stat().st_size for file in (staged / "objects/pack").iterdir())
                if size > MAX_COPY_BYTES:
                    message = f"it is over the limit of {MAX_COPY_BYTES // MIB} MiB"
                    raise SourceFailure(message, kind=ErrorKind.INVALID)

        def fetch(option: str, *refspecs: str) -> None:
            self._git.run(staged, *_FETCH, option, "--", self._address, *refspecs, watch=check_size)

        local_name = _FETCHED_REF
        try:
            fetch("--depth=1", f"{name}:{_FETCHED_REF}")
        except SourceFailure as failure:
            # Some servers do not serve a commit by its id, or a shallow history.
            if failure.kind not in (ErrorKind.NOT_FOUND, ErrorKind.ERROR):
                raise
            everything = ["refs/heads/*:refs/heads/*", "refs/tags/*:refs/tags/*"]
            if name == "HEAD":
                everything.append(f"HEAD:{_FETCHED_REF}")
            else:
                local_name = name
            fetch("--update-head-ok", *everything)
        try:
            commit = self._git.run(staged, "rev-parse", "--verify", f"{local_name}^{{commit}}")
        except SourceFailure:
            raise SourceFailure(f"it has no commit {name:.80}", kind=ErrorKind.NOT_FOUND) from None
        return commit.decode().strip()

    def _delete_unreferenced(self) -> None:
        with suppress(OSError):
            referenced = {file.read_text("latin-1") for file in self._folder.glob("*.ref")}
            for path in self._folder.iterdir():
                is_old = time.time() - path.stat().st_mtime > _UNREFERENCED_SECONDS
                if is_old and path.name not in referenced:
                    shutil.rmtree(path, ignore_errors=True)


def _digest(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()


@cache
def _temporary_cache() -> tempfile.TemporaryDirectory[str]:
    """Return a folder to use in place of the cache. It is deleted when the program ends."""
    return tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
