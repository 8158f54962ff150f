"""Plans the edits that add, update or remove capscout in a harness's (coding agent's) settings.

`setup.json` in the data folder records each addition, and only recorded ones are ever removed. A
profile is one of a harness's config folders, chosen by a variable such as CODEX_HOME. Several
profiles may symlink to one settings file; an addition then stays until all of them are undone.
"""

import json
from collections.abc import Callable
from pathlib import Path

from attrs import evolve

from capscout.agent.setup.addition import HOOK, Addition, UndoRecord
from capscout.agent.setup.contents import additions
from capscout.agent.setup.detection import is_our_hook
from capscout.core.values.jsonable import from_jsonable
from capscout.files.changes import check_writable
from capscout.files.row_file import RowFile
from capscout.files.safe_io import read_bytes, resolve_parents
from capscout.harnesses import Harness
from capscout.harnesses.config_files import as_items
from capscout.harnesses.paths import scope_of, user_path
from capscout.harnesses.servers.configured import MAX_STATE_BYTES
from capscout.install.errors import disk_errors, format_errors
from capscout.settings import Settings

Rewrite = Callable[[bytes | None], bytes | None]


class SettingsPlan:
    """The edits for one profile. Setting up again also removes additions that are now obsolete."""

    def __init__(self, harness: Harness, settings: Settings, *, undo: bool) -> None:
        self.added: list[Addition] = []
        self.removed: list[Addition] = []
        self.left: list[str] = []  # Messages that say what was left unchanged, and why.
        self.edits: list[tuple[Path, Rewrite]] = []
        self.emptied: list[str] = []  # Folders to delete if they end up empty.
        self._contents: dict[Path, bytes | None] = {}
        wanted = [] if undo else list(additions(harness, settings))
        own_files = _files_of_profile(harness, settings)
        with disk_errors():
            self.record = from_jsonable(record_file(settings).rows(), list[UndoRecord])
            for recorded in self.record[::-1]:
                file = recorded.addition.file
                if recorded.harness == harness.name and resolve_parents(Path(file)) in own_files:
                    with format_errors(file):
                        same = next((each for each in wanted if each == recorded.addition), None)
                        if same is None or same.is_misplaced(self._content(same)):
                            self._remove(recorded)
            for addition in wanted:
                with format_errors(addition.file):
                    self._add(harness.name, addition)

    def _add(self, harness: str, addition: Addition) -> None:
        data, shared_records = self._content(addition), self._records_of(addition)
        if shared_records and addition not in (each.addition for each in shared_records):
            self.record.append(evolve(shared_records[0], addition=addition, new_folders=()))
        if _has_our_hook(addition, data):
            return
        if self._edit(addition, addition.added_to):
            self.added.append(addition)
            self.record = [each for each in self.record if each.addition != addition]
            self.record.append(UndoRecord.before_adding(harness, addition, data))
        elif not addition.is_in(data):
            self.left.append(f"{addition.file} has its own {addition.key_path}")

    def _remove(self, recorded: UndoRecord) -> None:
        addition = recorded.addition
        self.record.remove(recorded)
        self.emptied += recorded.new_folders
        if self._records_of(addition):
            return
        data = self._content(addition)
        if self._edit(addition, recorded.removed_from):
            self.removed.append(addition)
        is_occupied = not addition.is_item and addition.current_value(data) is not None
        if (is_occupied or _has_our_hook(addition, data)) and not addition.is_in(data):
            self.left.append(f"{addition.key_path} in {addition.file} was changed after the setup")

    def _records_of(self, addition: Addition) -> list[UndoRecord]:
        """Return every profile's record of this addition, comparing files by their real paths."""
        alike = (each for each in self.record if each.addition.value == addition.value)
        return [each for each in alike if each.addition.resolved() == addition.resolved()]

    def _content(self, addition: Addition) -> bytes | None:
        """Return the contents of the addition's file, with the edits planned so far applied."""
        if (path := Path(addition.file).resolve()) not in self._contents:
            self._contents[path] = read_settings(path)
        return self._contents[path]

    def _edit(self, addition: Addition, rewrite: Rewrite) -> bool:
        """Plan an edit of the addition's file, and return whether it changes anything."""
        before, path = self._content(addition), Path(addition.file).resolve()
        if (after := rewrite(before)) == before:
            return False
        check_writable(path)
        self._contents[path] = after
        self.edits.append((path, format_errors(addition.file)(rewrite)))
        return True


def record_file(settings: Settings) -> RowFile:
    return RowFile(settings.data_dir / "setup.json", "made")


def read_settings(path: Path) -> bytes | None:
    return read_bytes(path, MAX_STATE_BYTES) if path.exists() else None


def _has_our_hook(addition: Addition, data: bytes | None) -> bool:
    """Return whether the addition targets a list of hooks that already has a capscout hook."""
    if not (addition.part == HOOK and addition.is_item):
        return False
    return any(is_our_hook(json.dumps(each)) for each in as_items(addition.current_value(data)))


def _files_of_profile(harness: Harness, settings: Settings) -> set[str]:
    """Return the paths of the harness's user-level config files in the current profile."""
    templates = [*harness.settings_files, *(file.place for file in harness.mcp_files)]
    templates += [each.place for each in (harness.hook, harness.ask_rules) if each and each.place]
    return {
        resolve_parents(Path(user_path(p, settings))) for p in templates if scope_of(p) == "user"
    }
