"""Planning a setup or its undoing, and carrying out the plan that was approved."""

import hashlib
import json
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial, reduce
from pathlib import Path

from attrs import evolve, field, frozen

from capscout.agent.setup.addition import HOOK, Addition, Recorded
from capscout.agent.setup.additions import additions
from capscout.agent.setup.wired import is_our_hook
from capscout.core.values.jsonable import from_jsonable, to_jsonable
from capscout.files.changes import check_writable
from capscout.files.files import read_bytes
from capscout.files.row_file import VERSION, RowFile
from capscout.harnesses import Harness
from capscout.harnesses.config_files import as_items
from capscout.harnesses.harness import scope_of, user_path
from capscout.harnesses.servers.configured import MAX_STATE_BYTES
from capscout.install import InstallError, Plan
from capscout.install.applying import add_plan, changing
from capscout.install.errors import editing_file, on_disk
from capscout.install.lock import read_lock
from capscout.install.removing import add_removal
from capscout.settings import Settings

Rewrite = Callable[[bytes | None], bytes | None]

_IN_USE_SECONDS = 10
_SAVE_SECONDS = 0.5
_MOST_WRITES = 10


@frozen(kw_only=True)
class SettingsPlan:
    """The edits that bring a harness's settings in line with what capscout needs."""

    added: list[Addition] = field(factory=list)
    removed: list[Addition] = field(factory=list)
    left: list[str] = field(factory=list)  # Each says what stays untouched, and why.
    edits: list[tuple[Path, Rewrite]] = field(factory=list)
    record: list[Recorded] = field(factory=list)  # The whole setup record afterwards.
    emptied: list[str] = field(factory=list)  # These folders go if nothing is left in them.
    _contents: dict[Path, bytes | None] = field(factory=dict, init=False)

    def digest(self, skills: Sequence[Plan], gone: Sequence[Path]) -> str:
        shown = to_jsonable([self.added, self.removed, [plan.digest for plan in skills], gone])
        return f"sha256:{hashlib.sha256(json.dumps(shown).encode()).hexdigest()}"

    def add(self, harness: str, addition: Addition) -> None:
        data = self._content(addition)
        there = addition.current_value(data)
        if (holders := self._holders(addition)) and addition not in (r.addition for r in holders):
            self.record.append(evolve(holders[0], addition=addition, new_folders=()))
        is_hook_list = addition.part == HOOK and addition.is_item
        if is_hook_list and any(is_our_hook(json.dumps(each)) for each in as_items(there)):
            return
        if self._edit(addition, addition.added_to):
            self.added.append(addition)
            self.record[:] = [each for each in self.record if each.addition != addition]
            self.record.append(Recorded.before_adding(harness, addition, data))
        elif not addition.is_in(data):
            self.left.append(f"{addition.file} has its own {_what(addition)}")

    def is_stale(self, recorded: Recorded, wanted: Sequence[Addition]) -> bool:
        now = next((each for each in wanted if each == recorded.addition), None)
        return now is None or now.is_misplaced(self._content(now))

    def remove(self, recorded: Recorded) -> None:
        """Take an addition out, unless another profile that shares its file still needs it."""
        addition = recorded.addition
        self.record.remove(recorded)
        self.emptied.extend(recorded.new_folders)
        if self._holders(addition):
            return
        data = self._content(addition)
        if self._edit(addition, recorded.removed_from):
            self.removed.append(addition)
        there = addition.current_value(data)
        if addition.is_item:
            is_changed = addition.part == HOOK and is_our_hook(json.dumps(there))
        else:
            is_changed = there is not None
        if is_changed and not addition.is_in(data):
            self.left.append(f"{_what(addition)} in {addition.file} was changed after the setup")

    def _holders(self, addition: Addition) -> list[Recorded]:
        alike = (each for each in self.record if each.addition.value == addition.value)
        return [each for each in alike if each.addition.resolved() == addition.resolved()]

    def _content(self, addition: Addition) -> bytes | None:
        """Return the addition's file as the edits so far would leave it."""
        if (path := Path(addition.file).resolve()) not in self._contents:
            self._contents[path] = _read(path)
        return self._contents[path]

    def _edit(self, addition: Addition, rewrite: Rewrite) -> bool:
        """Plan an edit of the addition's file, and say whether it changes anything."""
        before, path = self._content(addition), Path(addition.file).resolve()
        if (after := rewrite(before)) == before:
            return False
        check_writable(path)
        self._contents[path] = after
        self.edits.append((path, partial(_rewritten, addition.file, rewrite)))
        return True


def plan_settings(harness: Harness, settings: Settings, *, undo: bool) -> SettingsPlan:
    """Plan a setup, which also takes out what an older one added and is no longer needed."""
    wanted = [] if undo else list(additions(harness, settings))
    own_files = _files_of_profile(harness, settings)
    with on_disk():
        earlier = from_jsonable(_record_file(settings).rows(), list[Recorded])
        plan = SettingsPlan(record=list(earlier))
        for recorded in reversed(earlier):
            if recorded.harness == harness.name and _entry(recorded.addition.file) in own_files:
                with editing_file(recorded.addition.file):
                    if plan.is_stale(recorded, wanted):
                        plan.remove(recorded)
        for addition in wanted:
            with editing_file(addition.file):
                plan.add(harness.name, addition)
    return plan


def apply_settings(
    harness: Harness,
    settings: Settings,
    shown: SettingsPlan,
    skills: Sequence[Plan],
    gone: Sequence[Path],
    *,
    undo: bool,
) -> None:
    """Make the edits that were shown, in the files as they are at the moment of writing."""
    # A harness keeps saving the file that holds its state, for as long as it runs.
    states = [file.path(settings).resolve() for file in harness.mcp_files if file.projects_key]
    in_use = [p for p in states if p.exists() and time.time() - p.stat().st_mtime < _IN_USE_SECONDS]
    places = [path for path, _ in shown.edits]
    places += [*gone, *(plan.destination for plan in skills if plan.destination)]
    new_folders = sorted({str(up) for place in places for up in place.parents if not up.exists()})
    with changing(settings, [("user", place) for place in places]) as changes:
        now = plan_settings(harness, settings, undo=undo)
        if (now.added, now.removed) != (shown.added, shown.removed):
            raise InstallError("the settings have changed since they were shown; look again")
        for path, rewrite in now.edits:
            changes.edit(path, rewrite)
        if now.added:
            now.record[-1] = evolve(now.record[-1], new_folders=(*new_folders, *now.emptied))
        record = json.dumps({"version": VERSION, "made": to_jsonable(now.record)}, indent=2)
        changes.edit(_record_file(settings).path, lambda _: record.encode())
        for plan in skills:
            add_plan(plan, changes)
        for place in gone:
            entry = read_lock("user", settings).entries[place]
            add_removal("user", place, entry, settings, changes)
    for folder in sorted(now.emptied, reverse=True):
        with suppress(OSError):
            Path(folder).rmdir()
    for path in in_use:
        if rewrites := [rewrite for edited, rewrite in now.edits if edited == path]:
            _repeat_until_kept(path, rewrites, settings)


def _repeat_until_kept(path: Path, rewrites: Sequence[Rewrite], settings: Settings) -> None:
    """Edit again if a harness that had read the file before the edit then saves its old copy."""

    def rewrite(data: bytes | None) -> bytes | None:
        return reduce(lambda data, each: each(data), rewrites, data)

    for _ in range(_MOST_WRITES):
        time.sleep(_SAVE_SECONDS)
        with changing(settings, [("user", path)]) as changes:
            if rewrite(saved := _read(path)) == saved:
                return
            changes.edit(path, rewrite)
    raise InstallError(f"another program keeps overwriting {path}; close it, and run this again")


def _read(path: Path) -> bytes | None:
    return read_bytes(path, MAX_STATE_BYTES) if path.exists() else None


def _files_of_profile(harness: Harness, settings: Settings) -> set[Path]:
    """Return the user's files of a harness. Each profile, such as a CODEX_HOME, has its own."""
    places = [*harness.settings_files, *(file.place for file in harness.mcp_files)]
    places += [each.place for each in (harness.hook, harness.ask_rules) if each and each.place]
    return {_entry(user_path(place, settings)) for place in places if scope_of(place) == "user"}


def _entry(file: str) -> Path:
    """Return one spelling of a file's place, without following the file if it is a link."""
    return Path(file).parent.resolve() / Path(file).name


def _record_file(settings: Settings) -> RowFile:
    return RowFile(settings.data_dir / "setup.json", "made")


def _what(addition: Addition) -> str:
    return ".".join(addition.keys) or "text"


def _rewritten(file: str, rewrite: Rewrite, data: bytes | None) -> bytes | None:
    with editing_file(file):
        return rewrite(data)
