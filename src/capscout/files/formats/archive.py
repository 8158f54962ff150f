"""Unpacks ZIP and tar archives in memory, within size limits. Nothing is written to disk."""

import gzip
import io
import stat
import tarfile
import zipfile
import zlib

from capscout.core.errors import FormatError
from capscout.core.protocols.inspection import Fetched
from capscout.files.formats.documents import lossy_text
from capscout.files.formats.filetree import (
    MAX_FILE_BYTES,
    MAX_FILES,
    MAX_TOTAL_BYTES,
    MIB,
    TOO_BIG,
    FileTree,
)
from capscout.files.threads import checkpoint

MAX_RATIO = 200
# A small archive is mostly padding, which packs far better than any ratio we would allow.
RATIO_APPLIES_FROM = 4 * MIB

_PARSER_ERRORS = (
    *(tarfile.TarError, zipfile.BadZipFile, zlib.error, OSError, EOFError),
    *(ValueError, OverflowError, IndexError, RuntimeError),
)


def read_archive(data: bytes, *, strip: int | None = None) -> Fetched:
    """Return an archive's files. Raises FormatError if it is damaged, empty or too big.

    `strip` leading folders are dropped from each path. By default, a single folder that wraps all
    the files is dropped.
    """
    fetched = _unpack(data, strip or 0)
    tops = {"".join(path.partition("/")[:2]) for path in fetched.files}
    wrapped = len(tops) == 1 and tops.pop().endswith("/")
    return _unpack(data, 1) if strip is None and wrapped else fetched


def _unpack(data: bytes, strip: int) -> Fetched:
    tree = FileTree(strip=strip)
    limits = _Limits(len(data))
    try:
        (_read_zip if data.startswith(b"PK") else _read_tar)(data, tree, limits)
    except FormatError:
        raise
    except _PARSER_ERRORS as error:
        raise FormatError(f"not a readable ZIP or tar archive ({error})") from None
    fetched = tree.fetched()
    if not fetched.files and not fetched.unread:
        raise FormatError("not a ZIP or tar archive with files in it")
    return fetched


class _Limits:
    """Counts an archive's entries and unpacked bytes against the limits."""

    def __init__(self, packed: int) -> None:
        self.limit = min(MAX_TOTAL_BYTES, max(RATIO_APPLIES_FROM, packed * MAX_RATIO))
        self._entries = self._bytes = 0

    def spend(self, size: int) -> None:
        checkpoint()
        self._entries += 1
        self._bytes += size
        if self._entries > MAX_FILES:
            raise FormatError(f"the archive is over the limit of {MAX_FILES:,} entries")
        if size < 0:
            raise FormatError("the archive gives a file a negative size")
        self.check(self._bytes)

    def check(self, size: int) -> None:
        if size > self.limit:
            by_size = self.limit == MAX_TOTAL_BYTES
            limit = f"{self.limit // MIB} MiB" if by_size else f"{MAX_RATIO} times its size"
            raise FormatError(f"the archive unpacks to over the limit of {limit}")


def _read_zip(data: bytes, tree: FileTree, limits: _Limits) -> None:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        for entry in archive.infolist():
            limits.spend(entry.file_size)
        for entry in archive.infolist():
            checkpoint()
            name, mode = entry.orig_filename, entry.external_attr >> 16
            if name.endswith(("/", "\\")) and not entry.file_size:
                continue
            if entry.flag_bits & 1:
                tree.skip(name, "encrypted")
            elif entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                # zipfile puts no bound on what one block of bzip2 or LZMA unpacks to.
                tree.skip(name, "packed by a method other than deflate")
            elif entry.file_size > MAX_FILE_BYTES:
                tree.skip(name, TOO_BIG)
            else:
                with archive.open(entry) as file:
                    content = file.read(entry.file_size + 1)
                if stat.S_ISLNK(mode):
                    tree.link(name, lossy_text(content))
                else:
                    tree.add(name, content, executable=bool(mode & 0o111))


def _read_tar(data: bytes, tree: FileTree, limits: _Limits) -> None:
    if data.startswith(b"\x1f\x8b"):
        data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(limits.limit + 1)
    limits.check(len(data))
    # Some unpackers read on past the end marker or a bad header, so files could hide there.
    with tarfile.open(
        fileobj=io.BytesIO(data), mode="r:", ignore_zeros=True, encoding="utf-8", errors="replace"
    ) as archive:
        for entry in archive:
            limits.spend(entry.size)
            if entry.isdir():
                continue
            if entry.issym():
                tree.link(entry.name, entry.linkname)
            elif entry.size > MAX_FILE_BYTES:
                tree.skip(entry.name, TOO_BIG)
            elif entry.isfile() and (file := archive.extractfile(entry)):
                tree.add(entry.name, file.read(), executable=bool(entry.mode & 0o111))
            else:
                tree.skip(entry.name, "a hard link" if entry.islnk() else "not a regular file")
