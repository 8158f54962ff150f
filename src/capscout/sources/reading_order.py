"""Chooses which files to read when there are too many: manifests, then the files they name."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from capscout.core.risk.findings import Unread
from capscout.core.values.text import counted
from capscout.files.formats.filetree import MAX_FILE_BYTES, MAX_FILES, MAX_TOTAL_BYTES, MIB, TOO_BIG
from capscout.files.threads import checkpoint


class Budget(NamedTuple):
    files: int = MAX_FILES
    size: int = MAX_TOTAL_BYTES


_MANIFESTS = frozenset(
    {"package.json", "pyproject.toml", "setup.py", "requirements.txt", "cargo.toml", "go.mod"}
    | {"binding.gyp", ".npmrc", "plugin.json", "marketplace.json", "hooks.json", ".mcp.json"}
    | {"server.json", "settings.json", "skill.md", "agents.md", "claude.md", "gemini.md"}
)
_ROOT_DOCUMENTS = ("readme", "license", "licence", "copying")
_HARNESS_FOLDERS = frozenset({"hooks", "commands", "agents"})
_PERIPHERAL_FOLDERS = frozenset(
    {"node_modules", ".venv", "venv", "vendor", "examples", "docs", ".github"}
    | {"test", "tests", "__tests__", "fixtures"}
)
_MEDIA = (
    *(".png", ".jpg", ".jpeg", ".gif", ".webp", ".ico", ".mp3", ".mp4", ".wav"),
    *(".ttf", ".otf", ".woff", ".woff2"),
)
_PATH_LIKE = re.compile(rb"[\w@.-]{1,255}(?:/[\w@.-]{1,255}){0,30}")
_IMPLIED_ENDINGS = ("", ".js", ".ts", ".py", "/index.js")
_MAX_LISTED = 20


class ReadingOrder:
    """Yields a listing's paths in batches within a budget, and reports those left unread."""

    def __init__(self, sizes: Mapping[str, int], budget: Budget) -> None:
        self._budget = budget
        self._files_left, self._bytes_left = budget
        self._too_big = sorted(path for path, size in sizes.items() if size > MAX_FILE_BYTES)
        self._waiting = {
            path: sizes[path] for path in sorted(sizes, key=_rank) if sizes[path] <= MAX_FILE_BYTES
        }
        self._named: set[str] = set()

    def batches(self, read: Mapping[str, bytes]) -> Iterator[list[str]]:
        """Yield batches of paths. The caller adds each batch to `read` before the next."""
        fits = sum(self._waiting.values()) <= self._bytes_left
        if not fits or len(self._waiting) > self._files_left:
            leading = [path for path in self._waiting if leads(path) and not _is_peripheral(path)]
            # Half the budget is kept for what these refer to, however many of them there are.
            batch = self._take(leading[: self._files_left // 2])
            while batch:
                yield batch
                named = {name for path in batch for name in self._named_in(path, read)}
                self._named |= named
                batch = self._take(sorted(named, key=_rank))
        yield self._take(list(self._waiting))

    def left(self) -> list[Unread]:
        """Return the files that were not read, with the reason."""
        files, size = self._budget
        reason = f"past the limit of {files:,} files or {size // MIB} MiB"
        unread = [Unread(path=p, reason=TOO_BIG, code=self._may_run(p)) for p in self._too_big]
        singly = list(self._waiting)[:_MAX_LISTED]
        unread += [Unread(path=path, reason=reason, code=self._may_run(path)) for path in singly]
        folders = defaultdict(list)
        for path in list(self._waiting)[_MAX_LISTED:]:
            folders[path.partition("/")[0] if "/" in path else "."].append(path)
        return unread + [
            Unread(
                path=f"{folder}/",
                reason=f"{counted(len(paths), 'more file')} {reason}",
                code=any(map(self._may_run, paths)),
            )
            for folder, paths in sorted(folders.items())
        ]

    def _may_run(self, path: str) -> bool:
        """Return whether a file may be code. Even an image may, once a file names it."""
        return path in self._named or not path.lower().endswith(_MEDIA)

    def _take(self, paths: Iterable[str]) -> list[str]:
        batch = []
        for path in paths:
            if self._files_left and self._waiting[path] <= self._bytes_left:
                self._files_left -= 1
                self._bytes_left -= self._waiting.pop(path)
                batch.append(path)
        return batch

    def _named_in(self, path: str, read: Mapping[str, bytes]) -> Iterator[str]:
        """Yield the unread paths that a file's text mentions."""
        checkpoint()
        folder = posixpath.dirname(path)
        for word in set(_PATH_LIKE.findall(read.get(path, b""))):
            name = word.decode().rstrip(".")
            # The last form is for a path that starts with a variable, such as `$ROOT/run.sh`.
            for form in (posixpath.join(folder, name), name, name.partition("/")[2]):
                stem = posixpath.normpath(form)
                yield from (stem + end for end in _IMPLIED_ENDINGS if stem + end in self._waiting)


def leads(path: str) -> bool:
    """Return whether a file says what will run: a manifest, a README, a hook or a command."""
    *folders, name = path.lower().split("/")
    if name in _MANIFESTS:
        return True
    return folders[-1] in _HARNESS_FOLDERS if folders else name.startswith(_ROOT_DOCUMENTS)


def _is_peripheral(path: str) -> bool:
    return not _PERIPHERAL_FOLDERS.isdisjoint(path.lower().split("/")[:-1])


def _rank(path: str) -> tuple[bool, bool, bool, int, str]:
    media = path.lower().endswith(_MEDIA)
    return media, _is_peripheral(path), not leads(path), path.count("/"), path
