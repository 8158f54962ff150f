"""Changes several of the user's files and folders so that all of the changes happen, or none.

New content is staged in a folder beside its destination, and then swapped in, one step at a time.
A journal lists the steps, so that the next command can undo those of a killed process. If someone
has since edited a result, it finishes the steps instead, and the edit is kept.

The journal is in the anchor folder, which is the project or the data folder. Each step has a slot,
which is a staging folder that holds the version that is not at the step's destination.
"""

import ctypes
import errno
import hashlib
import json
import logging
import os
import stat
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from itertools import takewhile
from pathlib import Path

from attrs import frozen

from capscout.core.values.text import printable
from capscout.files.changes import (
    Change,
    Edit,
    Move,
    Patch,
    Replacement,
    check_writable,
    file_maker,
)
from capscout.files.folders import copy_tree, delete_tree, is_folder, locked, walk_tree
from capscout.files.private import make_private_folder
from capscout.files.row_file import StoreError
from capscout.files.safe_io import read_bytes, resolve_parents, write_atomically

VERSION = 2
_JOURNAL, _STAGES, _STEPS = ".capscout-journal", "places.json", "steps.json"
_EXCHANGE = 2  # Linux's RENAME_EXCHANGE and macOS's RENAME_SWAP
_EDIT_ATTEMPTS = 20
_MAX_BYTES = 256 * 1024 * 1024

_log = logging.getLogger(__name__)


@contextmanager
def commit_lock(anchor: Path, destinations: Iterable[Path] = ()) -> Iterator[None]:
    """Lock the anchor and the destinations' folders, and recover any interrupted transaction."""
    interrupted = [stage for stage in _Journal(anchor).stages() if stage.parent.is_dir()]
    folders = {anchor, *(destination.parent for destination in (*destinations, *interrupted))}
    make_private_folder(anchor)
    with ExitStack() as held:
        for folder in sorted(set(map(os.path.realpath, folders))):
            held.enter_context(locked(folder))
        if outcome := _Journal(anchor).recover():
            _log.warning("capscout: an earlier command was interrupted; %s", printable(outcome))
        yield


def recover_interrupted(anchor: Path) -> None:
    """Undo or finish the transaction of a killed process, if there is one."""
    if os.path.lexists(anchor / _JOURNAL):
        with commit_lock(anchor):
            pass


def commit(anchor: Path, changes: Mapping[Path, Change]) -> None:
    """Make the changes in order, within `commit_lock`. On an error, all are undone."""
    journal = _Journal(anchor)
    try:
        stager = _Stager(journal.begin(changes))
        steps = [step for item in changes.items() for step in stager.steps_for(*item)]
        journal.record(steps)
        for number, step in enumerate(steps):
            attempts_left = _EDIT_ATTEMPTS if step.destination in stager.edits else 1
            while not steps[number].apply():
                attempts_left -= 1
                if not attempts_left:
                    raise StoreError(f"another program is changing {step.destination}; try again")
                steps[number] = stager.edit(step.destination, stager.edits[step.destination])
                journal.record(steps)
        journal.mark_done()
    finally:
        with suppress(OSError):  # The journal then stays for the next command.
            if (outcome := journal.recover()) and outcome != _UNDONE:
                _log.warning("capscout: %s", printable(outcome))


@frozen
class _Swap:
    """A step that exchanges what is at `destination` with what is staged in the folder `slot`.

    Every kind of step reads its progress from the disk, so it can be stopped and run again.
    `apply` and `revert` return False, and change nothing, if someone else's work is in the way.
    """

    destination: Path
    slot: Path
    old: str | None  # the `_signature` of each version, or None if it is no file at all
    new: str | None

    def apply(self) -> bool:
        staged, displaced = self._in_slot()
        if self._is_applied(staged, displaced):
            return True
        if not self._destination_has(self.old):
            return False
        _put(staged or self.slot / "nothing", self.destination, self.slot / "old")
        if _signature(self._in_slot()[1]) in (self.old, None):
            return True
        self.revert()  # Another program wrote between the check and the swap.
        return False

    def revert(self) -> bool:
        staged, displaced = self._in_slot()
        if not (displaced or self._is_applied(staged, displaced)):
            return True
        if is_free := self._destination_has(self.new):
            _put(displaced or self.slot / "nothing", self.destination, self.slot / "undone")
        return is_free

    def is_edited(self, written: Collection[str | None]) -> bool:
        """Return whether the step was applied, and its destination has been edited since."""
        return self._is_applied(*self._in_slot()) and _signature(self.destination) not in written

    def _in_slot(self) -> tuple[Path | None, Path | None]:
        """Return the paths of the new and the old version, or None for one not in the slot."""
        held = self.slot.iterdir() if self.slot.is_dir() else ()
        found = {_signature(path) == self.new: path for path in held}
        return found.get(True), found.get(False)

    def _is_applied(self, staged: Path | None, displaced: Path | None) -> bool:
        return staged is None if self.new else displaced is not None

    def _destination_has(self, signature: str | None) -> bool:
        return _is_reachable(self.destination) and _signature(self.destination) in (signature, None)


class _Rename(_Swap):
    """A step that renames `slot`, which is the user's own file or folder, to `destination`."""

    def apply(self) -> bool:
        return self._rename(self.slot, self.destination)

    def revert(self) -> bool:
        return _inode(self.destination) != self.new or self._rename(self.destination, self.slot)

    def is_edited(self, written: Collection[str | None]) -> bool:
        return _inode(self.destination) == self.new and _signature(self.slot) not in written

    def _rename(self, source: Path, target: Path) -> bool:
        if _inode(source) == self.new and _is_reachable(target) and not os.path.lexists(target):
            source.rename(target)
        return _inode(target) == self.new


class _Overwrite(_Swap):
    """A step that writes into a file, because a new one would lose its hard links or its owner."""

    def apply(self) -> bool:
        return self._write("new")

    def revert(self) -> bool:
        return self._write("old") or not (self.slot / "started").exists()

    def is_edited(self, written: Collection[str | None]) -> bool:
        return (self.slot / "started").exists() and not self._holds_our_content()

    def _write(self, version: str) -> bool:
        if not self._holds_our_content():
            return False
        content = (self.slot / version).read_bytes()
        if content != self.destination.read_bytes():
            (self.slot / "started").touch()
            with open(self.destination, "r+b") as file:
                file.write(content)
                file.truncate()
                os.fsync(file.fileno())
        return True

    def _holds_our_content(self) -> bool:
        """Return whether the file holds either version, or one partly written over the other."""
        if not (self.destination.is_file() and self.slot.is_dir()):
            return False
        now, old, new = (
            p.read_bytes() for p in (self.destination, self.slot / "old", self.slot / "new")
        )
        if now in (old, new) or not (self.slot / "started").exists():
            return now in (old, new)
        return _is_partly_written(now, new, over=old) or _is_partly_written(now, old, over=new)


def _is_partly_written(content: bytes, written: bytes, *, over: bytes) -> bool:
    pairs = zip(content, written, strict=False)
    cut = sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))
    return content[cut:] == over[cut:]


_KINDS = {"swap": _Swap, "rename": _Rename, "overwrite": _Overwrite}
_UNDONE = "its changes have been undone"


class _Stager:
    """Turns changes into steps, and stages their content without touching any destination."""

    def __init__(self, stage_name: str) -> None:
        self.edits: dict[Path, Edit] = {}
        self._stage_name = stage_name
        self._vacated: set[Path] = set()

    def steps_for(self, path: Path, change: Change) -> list[_Swap]:
        destination = _destination_of(path, change)
        match change:
            case Edit():
                self.edits[destination] = change
                return [self.edit(destination, change)]
            case Move():
                return self._move(Path(resolve_parents(change.source)), destination, change.links)
            case Patch():
                replacements = change.expand(destination).items()
                return [self._swap(*each, beside=destination) for each in replacements]
        return [self._swap(destination, change, beside=destination)]

    def edit(self, destination: Path, edit: Edit) -> _Swap:
        slot, signature = self._new_slot(destination), _signature(destination)
        old = read_bytes(destination, _MAX_BYTES) if signature else None
        new = edit.rewrite(old)
        if new == old:
            return _Swap(slot / "unchanged", slot, None, None)
        check_writable(destination)
        if new is not None:
            file_maker(new, like=destination)(slot / "new")
            if old is not None and _links_and_owner(destination) != _links_and_owner(slot / "new"):
                file_maker(old)(slot / "old")
                return _Overwrite(destination, slot, None, None)
        return _Swap(destination, slot, signature, _signature(slot / "new"))

    def _move(self, source: Path, target: Path, links: Mapping[str, str]) -> list[_Swap]:
        if os.path.lexists(target) and target not in self._vacated:
            raise StoreError(f"{target} is already there, so {source} was not moved")
        relinked = Patch({name: partial(os.symlink, to) for name, to in links.items()})

        def copy(new: Path) -> None:
            copy_tree(source, new)
            for name, to in links.items():
                (new / name).unlink()
                (new / name).symlink_to(to)

        try:  # A trial rename is needed, because two bind mounts of one disk share an st_dev.
            self._new_slot(source).rename(self._new_slot(target) / "probe")
        except OSError as error:
            if error.errno != errno.EXDEV:
                raise
            # The source's signature is taken before the copy, so that a later write is noticed.
            removal = self._swap(source, None, beside=source)
            steps = [self._swap(target, copy, beside=target), removal]
        else:
            rename = _Rename(target, source, None, str(source.lstat().st_ino))
            steps = [*self.steps_for(source, relinked), rename]
        self._vacated.add(source)
        return steps

    def _swap(self, destination: Path, make: Replacement, *, beside: Path) -> _Swap:
        slot = self._new_slot(beside)
        old = None if destination in self._vacated else _signature(destination)
        if make:
            make(slot / "new")
        return _Swap(destination, slot, old, _signature(slot / "new"))

    def _new_slot(self, beside: Path) -> Path:
        # Programs that look for skills skip node_modules, so they never load staged files.
        slot = beside.parent / self._stage_name / "node_modules" / os.urandom(6).hex()
        slot.mkdir(0o700, parents=True)
        return slot


class _Journal:
    """The staging folders of one transaction and, while they are being applied, its steps."""

    def __init__(self, anchor: Path) -> None:
        self._anchor = Path(os.path.realpath(anchor))
        self._folder = self._anchor / _JOURNAL

    def begin(self, changes: Mapping[Path, Change]) -> str:
        """Note where content will be staged, and return the name of those folders."""
        self._folder.mkdir()
        destinations = [_destination_of(*item) for item in changes.items()]
        destinations += [
            Path(resolve_parents(c.source)) for c in changes.values() if isinstance(c, Move)
        ]
        name = f".capscout-{os.urandom(4).hex()}"
        stages = sorted({self._relative(destination.parent / name) for destination in destinations})
        self._write(_STAGES, {"version": VERSION, "made_in": _inode(self._folder), "at": stages})
        return name

    def record(self, steps: Sequence[_Swap]) -> None:
        kinds = {kind: name for name, kind in _KINDS.items()}
        rows = [
            [kinds[type(s)], self._relative(s.destination), self._relative(s.slot), s.old, s.new]
            for s in steps
        ]
        self._write(_STEPS, rows)

    def mark_done(self) -> None:
        (self._folder / _STEPS).unlink(missing_ok=True)

    def stages(self) -> list[Path]:
        """Return the staging folders of an unfinished transaction, if there is one."""
        try:
            head = json.loads(read_bytes(self._folder / _STAGES))
            # A journal that came with a cloned project could swap in a stranger's files.
            if head["made_in"] != _inode(self._folder):
                raise ValueError
            if head["version"] != VERSION:
                raise StoreError(
                    f"{self._folder} is from another release of capscout, which was interrupted;"
                    " run `capscout audit` with that release, so that it undoes its change"
                )
            stages = [self._anchor / stage for stage in head["at"]]
            if not all(stage.name.startswith(".capscout-") for stage in stages):
                raise ValueError
        except (FileNotFoundError, NotADirectoryError):
            return []
        except (ValueError, LookupError, TypeError):
            raise StoreError(
                f"{self._folder} was not made here by this capscout; delete it"
            ) from None
        return stages

    def recover(self) -> str | None:
        """Undo or finish any recorded steps, clear up, and return a sentence on what was done."""
        stages, outcome = self.stages(), None
        if stages and (self._folder / _STEPS).exists():
            rows = json.loads((self._folder / _STEPS).read_bytes())
            steps = [
                _KINDS[kind](self._anchor / destination, self._anchor / slot, old, new)
                for kind, destination, slot, old, new in rows
            ]
            outcome = _revert_or_finish(steps)
            self.mark_done()
        for folder in (*stages, self._folder):
            delete_tree(folder)
        return outcome

    def _relative(self, path: Path) -> str:
        """Return the path relative to the anchor, so that a project can be moved after a kill."""
        return str(path.relative_to(self._anchor) if path.is_relative_to(self._anchor) else path)

    def _write(self, name: str, value: object) -> None:
        write_atomically(self._folder / name, json.dumps(value).encode(), durable=True)


def _revert_or_finish(steps: Sequence[_Swap]) -> str:
    """Revert the steps, or finish them if reverting would lose an edit."""
    written = {None, *(step.new for step in steps)}
    if edited := next((step.destination for step in steps if step.is_edited(written)), None):
        outcome = f"its changes have been completed, because {edited} was edited afterwards"
        skipped = [step for step in steps if not (step.is_edited(written) or step.apply())]
    else:
        outcome, skipped = _UNDONE, [step for step in reversed(steps) if not step.revert()]
    names = ", ".join(str(step.destination) for step in skipped)
    return f"{outcome}, except at {names}, which someone else has changed" if names else outcome


def _destination_of(path: Path, change: Change) -> Path:
    return Path(os.path.realpath(path) if isinstance(change, Edit) else resolve_parents(path))


def _is_reachable(destination: Path) -> bool:
    """Return whether the parent folder exists, and no folder above has become a link."""
    return destination.parent.is_dir() and resolve_parents(destination) == str(destination)


def _put(source: Path, destination: Path, aside: Path) -> None:
    """Move `source` to `destination`, and keep what was there at `source` or `aside`.

    Either path may be missing. A link is moved, and never followed.
    """
    if os.path.lexists(destination) and not (
        os.path.lexists(source) and _exchanged(source, destination)
    ):
        destination.rename(aside)
    if os.path.lexists(source) and not os.path.lexists(destination):
        source.rename(destination)


def _exchanged(one: Path, other: Path) -> bool:
    """Swap two paths in one step, so that no other program finds either one missing."""
    libc = ctypes.CDLL(None) if os.name == "posix" else None  # Python has no such call.
    call = getattr(libc, "renameat2", None) or getattr(libc, "renameatx_np", None)
    return call is not None and call(-1, bytes(one), -1, bytes(other), _EXCHANGE) == 0


def _inode(path: Path) -> str | None:
    return str(path.lstat().st_ino) if os.path.lexists(path) else None


def _links_and_owner(path: Path) -> tuple[int, int, int]:
    status = path.stat()
    return status.st_nlink, status.st_uid, status.st_gid


def _signature(path: Path | None) -> str | None:
    """Return a hash that an edit changes and a rename does not, or None if nothing is there."""
    if path is None or not os.path.lexists(path):
        return None
    digest = hashlib.sha256(str(_inode(path)).encode())
    with suppress(OSError):  # An unreadable path is identified by its inode alone.
        if is_folder(path):
            for inner in walk_tree(path):
                status, name = inner.lstat(), inner.relative_to(path)
                if "__pycache__" not in name.parts:
                    stamp = not is_folder(inner) and (status.st_size, status.st_mtime_ns)
                    digest.update(ascii((name, stamp)).encode())
        elif stat.S_ISREG(path.lstat().st_mode):
            with open(path, "rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()
