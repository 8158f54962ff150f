"""Merges into the data folder what an earlier release stored in a harness's plugin folder.

That release kept all its data under `CLAUDE_PLUGIN_DATA`, where a terminal could not find it.
"""

import json
import logging
import os
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from capscout.files.changes import Change, Edit, Move
from capscout.files.row_file import RowFile, StoreError, objects
from capscout.files.transaction import commit, commit_lock

_log = logging.getLogger(__name__)


class _Layout(NamedTuple):
    key: str  # This is the key of the file's list of rows.
    identity: tuple[str, ...] = ()  # With none, only equal rows are the same.
    newest: int = 1  # This is the newest version of the file that capscout writes.


_FILES = {
    "skill-scout-queue.json": _Layout("tasks", ("id",)),
    "skill-catalogue.json": _Layout("entries", ("id",)),
    "outcomes.json": _Layout("outcomes"),
    "accepted.json": _Layout("accepted", newest=2),
    "rejected.json": _Layout("rejected"),
    "mcp-tools.json": _Layout("servers", ("server",)),
    "git-hosts.json": _Layout("hosts"),
    "setup.json": _Layout("made"),
    "capscout.lock": _Layout("installed", ("name", "kind", "harness", "directory"), newest=3),
    "shelf.json": _Layout("shelved", newest=2),
}


def merge_once(old: Path, new: Path) -> bool:
    """Copy each stored file's rows from `old` to `new`, and move the shelved skills there.

    The old files stay as they are, and a record in `new` keeps them from being merged twice. Where
    both folders have a row with the same identity, the one in `new` wins. If the merge fails, this
    logs a warning and returns False.
    """
    try:
        _merge(old, new)
    except (OSError, StoreError) as error:
        _log.warning("capscout: the data in %s was not merged into %s: %s", old, new, error)
        return False
    return True


def _merge(old: Path, new: Path) -> None:
    record = RowFile(new / "merged.json", "merged")
    if old.resolve() == new.resolve() or not (_unmerged(old, record) or _shelved(old)):
        return
    with commit_lock(new):
        folders = _free_names(_shelved(old), new / "shelf")
        changes: dict[Path, Change] = {
            new / "shelf" / name: Move(old / "shelf" / was) for was, name in folders.items()
        }
        merged = []
        for path in _unmerged(old, record):
            layout = _FILES[path.name]
            try:
                RowFile(new / path.name, layout.key, newest=layout.newest).rows()
                rows = RowFile(path, layout.key, newest=layout.newest).rows()
            except StoreError as error:
                _log.warning("capscout: %s", error)
                continue
            if layout.key == "shelved":
                moved = (row for row in objects(rows) if row.get("folder") in folders)
                rows = [row | {"folder": folders[row["folder"]]} for row in moved]
            version = json.loads(path.read_bytes()).get("version", 1)
            changes[new / path.name] = Edit(partial(_with_rows, layout, rows, version))
            merged.append(str(path))
        changes[record.path] = Edit(partial(_with_rows, _Layout(record.key), merged, 1))
        commit(new, changes)


def _unmerged(old: Path, record: RowFile) -> list[Path]:
    paths = [old / name for name in _FILES if os.path.isfile(old / name)]
    merged = record.rows() if paths else []
    return [path for path in paths if str(path) not in merged]


def _shelved(folder: Path) -> list[str]:
    """Return the names on the folder's shelf, unless that is another program's and has no skill."""
    shelf = folder / "shelf"
    has_skills = (folder / "shelf.json").is_file() or any(shelf.glob("*/SKILL.md"))
    return sorted(os.listdir(shelf)) if has_skills and shelf.is_dir() else []


def _free_names(names: list[str], shelf: Path) -> dict[str, str]:
    """Map each name to itself, or to `name.2` and so on if the shelf has that name already."""
    free = {}
    for name in names:
        numbered = (f"{name}.{number}" if number > 1 else name for number in count(1))
        untaken = (each for each in numbered if each == name or each not in names)
        free[name] = next(each for each in untaken if not os.path.lexists(shelf / each))
    return free


def _with_rows(layout: _Layout, rows: list[Any], version: int, content: bytes | None) -> bytes:
    def identity(row: Any) -> str:
        has_identity = layout.identity and isinstance(row, dict)
        return repr([row.get(key) for key in layout.identity] if has_identity else row)

    document: dict[str, Any] = json.loads(content) if content else {"version": 1, layout.key: []}
    known = set(map(identity, document[layout.key]))
    document[layout.key] += [row for row in rows if identity(row) not in known]
    document["version"] = max(version, document.get("version", 1))
    return f"{json.dumps(document, indent=2)}\n".encode()
