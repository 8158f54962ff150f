"""The SKILL.md files of one repository, kept so that only those that change are fetched again."""

import hashlib
import json
from contextlib import suppress
from pathlib import Path

from attrs import field, frozen

from capscout.core.values.jsonable import from_jsonable, to_jsonable
from capscout.files.files import write_atomically
from capscout.files.private import make_private_folder

VERSION = 1


@frozen(kw_only=True)
class SkillFiles:
    version: int = VERSION
    whole_at: float = 0.0  # when these were last known to be all of them, by `time.time()`
    texts: dict[str, str] = field(factory=dict, hash=False)  # by path
    blobs: dict[str, str] = field(factory=dict, hash=False)  # by path: the git id of that text


class SkillFileStore:
    """A cache: what cannot be read is fetched again, and what cannot be written stays in memory."""

    def __init__(self, cache_dir: Path | None, name: str) -> None:
        digest = hashlib.sha256(name.encode()).hexdigest()[:32]
        self._path = cache_dir and cache_dir / "repos" / f"{digest}.json"
        self._held: SkillFiles | None = None

    def load(self) -> SkillFiles:
        if self._held is None and self._path:
            with suppress(OSError, ValueError, RecursionError):
                files = from_jsonable(json.loads(self._path.read_bytes()), SkillFiles)
                if files.version == VERSION and files.texts.keys() == files.blobs.keys():
                    self._held = files
        return self._held or SkillFiles()

    def save(self, files: SkillFiles) -> None:
        self._held = files
        if self._path:
            with suppress(OSError):
                make_private_folder(self._path.parent)
                write_atomically(self._path, json.dumps(to_jsonable(files)).encode())
