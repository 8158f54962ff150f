"""Plans the edits of a harness's settings that add capscout's setup, update it or undo it.

`setup.json` in the data folder records each addition that was made, so that only those are ever
removed. Several profiles may link to one settings file. An addition then stays until the last of
them is undone.
"""

import json
from collections.abc import Callable
from pathlib import Path

from attrs import evolve

from capscout.agent.setup.addition import HOOK, Addition, Recorded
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
    """The edits for one profile. A setup also removes what an older one no longer needs."""

    def __init__(self, harness: Harness, settings: Settings, *, undo: bool) -> None:
        self.added: list[Addition] = []
        self.removed: list[Addition] = []
        self.left: list[str] = []  # Each says what stays untouched, and why.
        self.edits: list[tuple[Path, Rewrite]] = []
        self.emptied: list[str] = []  # These folders go if nothing is left in them.
        self._contents: dict[Path, bytes | None] = {}
        wanted = [] if undo else list(additions(harness, settings))
        own_files = _files_of_profile(harness, settings)
        with disk_errors():
            self.record = from_jsonable(record_file(settings).rows(), list[Recorded])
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
        data, sharers = self._content(addition), self._records_of(addition)
        if sharers and addition not in (each.addition for each in sharers):
            self.record.append(evolve(sharers[0], addition=addition, new_folders=()))
        if _has_our_hook(addition, data):
            return
        if self._edit(addition, addition.added_to):
            self.added.append(addition)
            self.record = [each for each in self.record if each.addition != addition]
            self.record.append(Recorded.before_adding(harness, addition, data))
        elif not addition.is_in(data):
            self.left.append(f"{addition.file} has its own {addition.subject}")

    def _remove(self, recorded: Recorded) -> None:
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
            self.left.append(f"{addition.subject} in {addition.file} was changed after the setup")

    def _records_of(self, addition: Addition) -> list[Recorded]:
        """Return each profile's record of this addition to this real file."""
        alike = (each for each in self.record if each.addition.value == addition.value)
        return [each for each in alike if each.addition.resolved() == addition.resolved()]

    def _content(self, addition: Addition) -> bytes | None:
        """Return the addition's file as the edits so far would leave it."""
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
    """Return whether the addition is for a list of hooks that has some form of capscout's hook."""
    if not (addition.part == HOOK and addition.is_item):
        return False
    return any(is_our_hook(json.dumps(each)) for each in as_items(addition.current_value(data)))


def _files_of_profile(harness: Harness, settings: Settings) -> set[str]:
    """Return the user's files of a harness. Each profile, such as a CODEX_HOME, has its own."""
    places = [*harness.settings_files, *(file.place for file in harness.mcp_files)]
    places += [each.place for each in (harness.hook, harness.ask_rules) if each and each.place]
    return {resolve_parents(Path(user_path(p, settings))) for p in places if scope_of(p) == "user"}
