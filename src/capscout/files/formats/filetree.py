"""Collects a candidate's files in memory, and checks that no path could lead out of its folder.

Archives, repositories and local folders are all read through `FileTree`, under the same limits.
"""

import hashlib
import posixpath
import unicodedata
from collections.abc import Mapping
from itertools import pairwise

from capscout.core.candidate import Pin, PinKind
from capscout.core.errors import FormatError
from capscout.core.protocols.inspection import Fetched
from capscout.core.risk.findings import Finding, Severity, Unread
from capscout.core.values.text import printable, shorten

MIB = 1024 * 1024
MAX_FILES = 10_000
MAX_FILE_BYTES = 16 * MIB
MAX_TOTAL_BYTES = 96 * MIB
MAX_PATH_LENGTH = 1024
TOO_BIG = f"over the limit of {MAX_FILE_BYTES // MIB} MiB for one file"

_RULES = {
    "path-escape": (Severity.CRITICAL, "Unpacking this would write outside the package's folder."),
    "path-duplicate": (
        Severity.WARNING,
        "Two different files have this one name, so what is reviewed may not be what is unpacked.",
    ),
    "path-collision": (
        Severity.WARNING,
        "This name clashes with another on some file systems, where one would replace the other.",
    ),
}


def file_finding(rule: str, severity: Severity, path: str, excerpt: str, why: str) -> Finding:
    """Return a finding about a whole file, with its untrusted excerpt made safe to print."""
    shown = shorten(printable(excerpt), 120)
    return Finding(rule=rule, severity=severity, path=path, line=None, excerpt=shown, why=why)


def content_digest(files: Mapping[str, bytes]) -> Pin:
    """Return a pin that hashes only names and contents, so that it is the same on any system."""
    whole = hashlib.sha256()
    for path in sorted(files):
        whole.update(hashlib.sha256(path.encode("utf-8", "surrogatepass")).digest())
        whole.update(hashlib.sha256(files[path]).digest())
    return Pin(PinKind.DIGEST, f"sha256:{whole.hexdigest()}")


def line_end_variants(content: bytes) -> tuple[bytes, ...]:
    """Return a text with LF and with CRLF line ends, as git may check it out; none for a binary."""
    if b"\0" in content:
        return ()
    plain = content.replace(b"\r\n", b"\n")
    return plain, plain.replace(b"\n", b"\r\n")


def safe_relative_path(name: str) -> str | None:
    """Return `name` as a relative POSIX path, or None if on some system it would lead outside."""
    name = name.replace("\\", "/")
    parts = [part for part in name.split("/") if part not in ("", ".")]
    # Windows drops a name's trailing spaces, and takes `C:` anywhere in a join as a new start.
    leaves = any(part.rstrip(" ") == ".." or part[1:2] == ":" for part in parts)
    return None if leaves or name.startswith("/") or "\0" in name else "/".join(parts)


class FileTree:
    """Takes files and links one by one, and records each that it cannot include as unread."""

    def __init__(self, *, strip: int = 0) -> None:
        self.files: dict[str, bytes] = {}
        self._strip = strip  # leading folders to drop, as `tar --strip-components` does
        self._executable: set[str] = set()
        self._links: dict[str, str] = {}
        self._unread: list[Unread] = []
        self._findings: list[Finding] = []

    def add(self, name: str, content: bytes, *, executable: bool = False) -> None:
        if not (path := self._checked_path(name)):
            return
        if self.files.get(path, content) != content:
            self._report("path-duplicate", path)
            self._unread.append(Unread(path=path, reason="replaced by a later file of this name"))
        self._place(path, content, executable)

    def link(self, name: str, target: str) -> None:
        if path := self._checked_path(name):
            self._links[path] = target

    def skip(self, name: str, reason: str) -> None:
        """Record a file that was not read."""
        if path := self._checked_path(name):
            self._unread.append(Unread(path=path, reason=reason))

    def fetched(self) -> Fetched:
        """Return the files, with the findings on their paths."""
        self._follow_links()
        self._report_collisions()
        return Fetched(
            dict(sorted(self.files.items())),
            executable=frozenset(self._executable),
            unread=tuple(self._unread),
            findings=tuple(dict.fromkeys(self._findings)),
        )

    def _checked_path(self, name: str) -> str | None:
        if len(name) > MAX_PATH_LENGTH:
            raise FormatError(f"a file's path is over the limit of {MAX_PATH_LENGTH:,} characters")
        path = safe_relative_path(name)
        if path is None:
            self._report("path-escape", name)
            self._unread.append(Unread(path=name, reason="its path leads out of the folder"))
        elif not (path := "/".join(path.split("/")[self._strip :])):
            self._unread.append(Unread(path=name, reason="not inside the package", code=False))
        return path

    def _place(self, path: str, content: bytes, executable: bool) -> None:
        self.files[path] = content
        (self._executable.add if executable else self._executable.discard)(path)

    def _follow_links(self) -> None:
        """Turn each link to a file into a copy, so that an install never writes an unsafe link."""
        room = MAX_TOTAL_BYTES - sum(map(len, self.files.values()))
        for path, target in sorted(self._links.items()):
            joined = posixpath.normpath(posixpath.join(posixpath.dirname(path), target))
            resolved, shown = safe_relative_path(joined), shorten(printable(target), 100)
            copy = self.files.get(resolved or "")
            if path in self.files:
                self._report("path-duplicate", path)
            if resolved is None:
                self._unread.append(Unread(path=path, reason=f"a link leading out, to {shown}"))
            elif path in self.files or copy is None or len(copy) > room:
                self._unread.append(Unread(path=path, reason=f"a link to {shown}, not followed"))
            else:
                room -= len(copy)
                self._place(path, copy, resolved in self._executable)
        self._links.clear()

    def _report_collisions(self) -> None:
        folded = {path: unicodedata.normalize("NFC", path).casefold() for path in self.files}
        # Sorting puts names that collide next to each other, with a file before a folder.
        paths = sorted(folded, key=lambda path: (folded[path].split("/"), path))
        for before, path in pairwise(paths):
            if f"{folded[path]}/".startswith(f"{folded[before]}/"):
                self._report("path-collision", path, before)

    def _report(self, rule: str, path: str, excerpt: str | None = None) -> None:
        severity, why = _RULES[rule]
        self._findings.append(file_finding(rule, severity, path, excerpt or path, why))
