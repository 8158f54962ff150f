import os
import stat
import tempfile
from functools import partial
from pathlib import Path

import pytest

from capscout.files import transaction
from capscout.files.changes import Edit, Move, Patch, file_maker
from capscout.files.row_file import StoreError
from capscout.files.transaction import commit, commit_lock, recover_interrupted
from tests.inspection.world import tree, write
from tests.install.killing import stopped_at_each_write


def change(anchor, changes):
    with commit_lock(anchor, changes):
        commit(anchor, changes)


def appending(text):
    return Edit(lambda old: (old or b"") + text)


@pytest.fixture(params=["one disk", "two disks"])
def elsewhere(request, tmp_path_factory):
    near = tmp_path_factory.mktemp("elsewhere")
    if request.param == "one disk":
        yield near
        return
    if not os.path.isdir("/dev/shm") or os.stat("/dev/shm").st_dev == near.stat().st_dev:
        pytest.skip("there is no second file system")
    with tempfile.TemporaryDirectory(dir="/dev/shm") as far:
        yield Path(far)


@pytest.mark.parametrize("is_hard_linked", [False, True])
def test_an_edit_is_made_again_on_top_of_another_programs_write(tmp_path, is_hard_linked):
    file, seen = write(tmp_path, {"settings": "a"}) / "settings", []
    if is_hard_linked:
        (tmp_path / "twin").hardlink_to(file)

    def rewrite(old):
        seen.append(old)
        if len(seen) < 3:
            file.write_bytes(old + b"b")
        return old + b"!"

    change(tmp_path, {file: Edit(rewrite)})
    assert set(tree(tmp_path).values()) == {"abb!"}


def test_a_write_just_before_the_swap_is_not_lost(tmp_path, monkeypatch):
    file, put = write(tmp_path, {"settings": "a"}) / "settings", transaction._put

    def overtaken(*paths):
        monkeypatch.setattr(transaction, "_put", put)
        file.write_text("b")
        put(*paths)

    monkeypatch.setattr(transaction, "_put", overtaken)
    change(tmp_path, {file: appending(b"!")})
    assert tree(tmp_path) == {"settings": "b!"}


def test_an_edited_file_keeps_its_mode_owner_and_links(tmp_path):
    file = write(tmp_path, {"real": "a"}) / "real"
    file.chmod(0o640)
    (tmp_path / "link").symlink_to("real")
    if os.geteuid() == 0:
        os.chown(file, 1234, 1234)
    before = file.stat()
    change(tmp_path, {tmp_path / "link": appending(b"!")})
    assert (tmp_path / "link").is_symlink()
    assert (file.read_text(), stat.S_IMODE(file.stat().st_mode)) == ("a!", 0o640)
    assert (file.stat().st_uid, file.stat().st_gid) == (before.st_uid, before.st_gid)


def test_a_read_only_file_stops_the_whole_change(tmp_path):
    (write(tmp_path, {"settings": "a"}) / "settings").chmod(0o400)
    with pytest.raises(StoreError, match="read-only"):
        change(
            tmp_path, {tmp_path / "new": file_maker(b"x"), tmp_path / "settings": appending(b"!")}
        )
    assert os.listdir(tmp_path) == ["settings"]


@pytest.mark.parametrize("make", [file_maker(b"theirs"), None])
def test_a_patch_never_passes_through_a_link(tmp_path, make):
    write(tmp_path, {"skill/a": "a", "notes/guide": "mine"})
    (tmp_path / "skill/references").symlink_to("../notes")
    with pytest.raises(StoreError, match="is a link"):
        change(tmp_path, {tmp_path / "skill": Patch({"references/guide": make})})
    assert tree(tmp_path / "notes") == {"guide": "mine"}


def test_a_patch_turns_files_and_folders_into_each_other(tmp_path):
    skill = write(tmp_path / "skill", {"file": "1", "folder/a": "2", "gone/deep/b": "3"})
    (skill / "empty").mkdir()
    removed = dict.fromkeys(["file", "folder/a", "gone/deep/b"])
    change(
        tmp_path, {skill: Patch(removed | {"file/a": file_maker(b"4"), "folder": file_maker(b"5")})}
    )
    assert tree(skill) == {"file/a": "4", "folder": "5"}
    assert sorted(os.listdir(skill)) == ["empty", "file", "folder"]


def test_a_move_on_one_disk_keeps_what_a_running_script_writes(tmp_path):
    with open(write(tmp_path / "from", {"log": "a"}) / "log", "a") as log:
        change(tmp_path, {tmp_path / "to": Move(tmp_path / "from")})
        log.write("b")
    assert tree(tmp_path) == {"to/log": "ab"}


@pytest.mark.parametrize("is_edited_after", [False, True])
def test_every_kind_of_change_is_whole_or_undone_after_a_kill(tmp_path, elsewhere, is_edited_after):
    def set_up(name):
        home, far = tmp_path / name, elsewhere / name
        write(home, {"skill/a": "1", "skill/b": "2", "moved/c": "3", "one": "4", "two": "5"})
        (home / "twin").hardlink_to(home / "two")
        (home / "moved/link").symlink_to("c")
        far.mkdir()
        return home, far

    def run(home, far):
        changes = {
            home / "one": appending(b"!"),
            home / "two": appending(b"!"),
            home / "skill": Patch({"a": file_maker(b"new"), "b": None, "d/e": file_maker(b"new")}),
            far / "moved": Move(home / "moved", {"link": "./c"}),
            home / "moved": partial(os.symlink, "twin"),
        }
        change(home, changes)

    def state(*folders):
        paths = [(n, f, path) for n, f in enumerate(folders) for path in f.rglob("*")]
        return {
            (n, str(p.relative_to(f))): os.readlink(p) if p.is_symlink() else p.read_text()
            for n, f, p in paths
            if p.is_symlink() or p.is_file()
        }

    folders = set_up("whole")
    old = state(*folders)
    run(*folders)
    new = state(*folders)
    assert (new[1, "moved/link"], new[0, "twin"], new[0, "moved"]) == ("./c", "5!", "twin")
    folders = [*set_up("first")]
    for number in stopped_at_each_write(lambda: run(*folders)):
        was_swapped = (folders[0] / "one").read_text() == "4!"
        if is_edited_after:
            (folders[0] / "one").write_text("edited")
        recover_interrupted(folders[0])
        if is_edited_after:
            assert state(*folders) == (new if was_swapped else old) | {(0, "one"): "edited"}
        else:
            assert state(*folders) in (old, new)
        folders[:] = set_up(str(number))
