"""A stranger's named files, gathered so that every path is plain and stays inside its folder."""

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

_FAULTS = {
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


def digest_of(files: Mapping[str, bytes]) -> Pin:
    """Over names and contents alone, so that it is the same on every system."""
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


def inner_path(name: str) -> str | None:
    """`name` as a relative POSIX path; None if any system could take it to lead elsewhere."""
    name = name.replace("\\", "/")
    parts = [part for part in name.split("/") if part not in ("", ".")]
    # Windows drops a name's trailing spaces, and takes `C:` anywhere in a join as a new start.
    leaves = any(part.rstrip(" ") == ".." or part[1:2] == ":" for part in parts)
    return None if leaves or name.startswith("/") or "\0" in name else "/".join(parts)


class FileTree:
    """Takes files and links one by one. Each ends up in `files` or in `unread`."""

    def __init__(self, *, strip: int = 0) -> None:
        self.files: dict[str, bytes] = {}
        self._strip = strip  # leading folders to drop, as `tar --strip-components` does
        self._executable: set[str] = set()
        self._links: dict[str, str] = {}
        self._unread: list[Unread] = []
        self._findings: list[Finding] = []

    def add(self, name: str, content: bytes, *, executable: bool = False) -> None:
        if not (path := self._admit(name)):
            return
        if self.files.get(path, content) != content:
            self._report("path-duplicate", path)
            self._unread.append(Unread(path=path, reason="replaced by a later file of this name"))
        self._place(path, content, executable)

    def link(self, name: str, target: str) -> None:
        if path := self._admit(name):
            self._links[path] = target

    def skip(self, name: str, reason: str, *, code: bool = True) -> None:
        if path := self._admit(name):
            self._unread.append(Unread(path=path, reason=reason, code=code))

    def fetched(self) -> Fetched:
        self._follow_links()
        self._report_collisions()
        return Fetched(
            dict(sorted(self.files.items())),
            executable=frozenset(self._executable),
            unread=tuple(self._unread),
            findings=tuple(dict.fromkeys(self._findings)),
        )

    def _admit(self, name: str) -> str | None:
        if len(name) > MAX_PATH_LENGTH:
            raise FormatError(f"a file's path is over the limit of {MAX_PATH_LENGTH:,} characters")
        path = inner_path(name)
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
        """A link to a file becomes a copy of it, so that nobody has to write a stranger's link."""
        room = MAX_TOTAL_BYTES - sum(map(len, self.files.values()))
        for path, target in sorted(self._links.items()):
            goal = inner_path(posixpath.normpath(posixpath.join(posixpath.dirname(path), target)))
            shown = shorten(printable(target), 100)
            if path in self.files:
                self._report("path-duplicate", path)
            if goal is None:
                self._unread.append(Unread(path=path, reason=f"a link leading out, to {shown}"))
            elif goal in self.files and path not in self.files and len(self.files[goal]) <= room:
                room -= len(self.files[goal])
                self._place(path, self.files[goal], goal in self._executable)
            else:
                self._unread.append(Unread(path=path, reason=f"a link to {shown}, not followed"))
        self._links.clear()

    def _report_collisions(self) -> None:
        folded = {path: unicodedata.normalize("NFC", path).casefold() for path in self.files}
        # In this order a file comes just before its twin, and before a folder of the same name.
        paths = sorted(folded, key=lambda path: (folded[path].split("/"), path))
        for before, path in pairwise(paths):
            if f"{folded[path]}/".startswith(f"{folded[before]}/"):
                self._report("path-collision", path, before)

    def _report(self, rule: str, path: str, excerpt: str | None = None) -> None:
        severity, why = _FAULTS[rule]
        shown = shorten(printable(excerpt or path), 120)
        self._findings.append(
            Finding(rule=rule, severity=severity, path=path, line=None, excerpt=shown, why=why)
        )
