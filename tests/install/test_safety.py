"""Nothing is lost, whatever stops a command and whoever else is at work."""

import asyncio
import json
import os
import shlex
import shutil
import subprocess
from functools import partial
from pathlib import Path

import pytest

from capscout import Settings
from capscout.files.folders import delete_tree
from capscout.install import apply_plan, make_plan, make_plans, make_update_plan
from capscout.install.lock import recover_installs
from capscout.install.remove import remove
from tests.inspection.world import PDF, capscout, tree, write
from tests.install.killing import failed, interrupted, killed, stopped_at_each_write
from tests.install.steps import CLAUDE, FILES, LOCK, SKILL, approved, install, json_of
from tests.making import PROGRAM
from tests.servers.github import skill_md


def without_dates(files):
    return {
        path: "".join(x for x in text.splitlines() if "_at" not in x)
        for path, text in files.items()
    }


def prepared(make, *arguments, **options):
    """Plan once, and return the plan's digest and a function that applies it.

    A command does nothing else while it writes, so this is all that a kill needs to interrupt.
    """
    plan = asyncio.run(make(*arguments, **options))
    return plan.digest, lambda: apply_plan(plan, approved=plan.digest)


@pytest.mark.parametrize(
    ("verb", "stop", "in_one_step"),
    [
        ("install", killed, True),
        ("install", failed, False),
        ("update", killed, True),
        ("update", killed, False),
        ("update", interrupted, True),
        ("remove", killed, True),
    ],
)
def test_a_set_is_changed_whole_or_not_at_all(tmp_path, verb, stop, in_one_step):
    source, saved, settings = tmp_path / "source", tmp_path / "saved", Settings.load()
    write(source, {f"{name}/SKILL.md": skill_md(name, "One.") for name in "ab"})
    command = ["install", source, "--all", *CLAUDE, "--harness=codex"]
    digest, act = prepared(make_plans, source, all_skills=True, harnesses=["claude-code", "codex"])
    if verb != "install":
        act()
        write(source, {f"{name}/SKILL.md": skill_md(name, "Two.") for name in "ab"})
    if verb == "update":
        command, (digest, act) = ["update"], prepared(make_update_plan)
    elif verb == "remove":
        act = partial(remove, "a", settings, harness=None, scope=None)
    old = without_dates(tree(shutil.copytree(".", saved)))

    def start_again():
        for name in os.listdir():
            delete_tree(Path(name))
        shutil.copytree(saved, ".", dirs_exist_ok=True)

    act()
    new, retried = without_dates(tree(".")), []
    start_again()
    for _ in stopped_at_each_write(act, stop, in_one_step=in_one_step):
        recover_installs(settings)
        state = without_dates(tree("."))
        assert state in (old, new)
        if verb != "remove" and state not in retried:  # The same approval works in either state.
            retried.append(state)
            assert capscout(*command, "--approve", digest).exit_code == 0
            assert without_dates(tree(".")) == new
        start_again()
    assert verb == "remove" or len(retried) == 2


def test_an_approval_to_replace_still_holds_after_any_kill(tmp_path):
    write(SKILL, {"SKILL.md": "Mine."})
    digest, act = prepared(make_plan, write(tmp_path, FILES), harness="claude-code", replace=True)
    for _ in stopped_at_each_write(act):
        assert tree(SKILL) in ({"SKILL.md": "Mine."}, tree(tmp_path))
        assert (
            capscout("install", tmp_path, *CLAUDE, "--replace", "--approve", digest).exit_code == 0
        )
        assert set(tree(".")) == {str(LOCK), *(f"{SKILL}/{path}" for path in FILES)}
        delete_tree(SKILL)
        LOCK.unlink()
        write(SKILL, {"SKILL.md": "Mine."})


def test_an_edit_made_after_a_kill_stays_and_leaves_no_second_copy(tmp_path):
    install(write(tmp_path, FILES))
    write(tmp_path, {"SKILL.md": PDF + "Two."})
    _, act = prepared(make_update_plan)
    next(n for n in stopped_at_each_write(act) if "Two." in tree(SKILL)["SKILL.md"])
    write(SKILL, {"SKILL.md": "Edited."})
    said = subprocess.run([*PROGRAM, "remove", "nothing"], capture_output=True, text=True).stderr
    assert "was interrupted; its changes have been completed" in said
    assert tree(SKILL)["SKILL.md"] == "Edited."
    assert os.listdir(SKILL.parent) == [SKILL.name]
    assert json_of("outdated")["updates"] == []  # the lock has the version that was edited


def test_a_journal_that_came_with_a_clone_moves_nothing():
    head = {"version": 1, "made_in": 1, "tag": "ab", "places": [str(SKILL)]}
    files = {
        ".capscout-journal/places.json": json.dumps(head),
        ".capscout-journal/undo.json": "[null]",
    }
    write(".", files | {".claude/skills/.capscout-ab/node_modules/0/old/SKILL.md": PDF})
    assert "was not made here" in capscout("audit").stderr
    assert not SKILL.exists()


def test_installs_at_once_with_different_data_folders_each_get_their_own_files(tmp_path):
    sources, running = {}, []
    for name in "abcd":
        files = {f"{n}.txt": name for n in range(40)} | {"SKILL.md": skill_md(name, "Does.")}
        sources[name] = tree(write(tmp_path / name, files))
    commands = [["install", str(tmp_path / name), *CLAUDE] for name in sources]
    for command in [[*each, "--approve", json_of(*each)["digest"]] for each in commands]:
        env = os.environ | {"CAPSCOUT_HOME": f"{command[1]}-home"}
        running.append(subprocess.Popen([*PROGRAM, *command], env=env, stdout=subprocess.DEVNULL))
    assert [process.wait() for process in running] == [0] * 4
    assert {name: tree(SKILL.parent / name) for name in sources} == sources
    assert len(json.loads(LOCK.read_text())["installed"]) == 4


@pytest.mark.parametrize("source", [SKILL, "copy"])
def test_what_was_there_before_capscout_is_never_removed(source):
    mine = tree(write(SKILL, FILES))
    assert install(write(source, FILES)).exit_code == 0
    assert install(source).exit_code == capscout("remove", "pdf-forms").exit_code == 0
    assert tree(SKILL) == mine


def test_a_thousand_nested_folders_stop_no_update(tmp_path):
    install(write(tmp_path, FILES))
    deep = SKILL
    for _ in range(1100):
        (deep := deep / "d").mkdir()
    write(tmp_path, {"SKILL.md": PDF + "Two."})
    assert install(tmp_path).exit_code == 0
    assert (os.listdir(SKILL.parent), deep.exists()) == ([SKILL.name], True)
    delete_tree(SKILL)


@pytest.mark.parametrize("name", ["two  spaces", os.fsdecode(b"caf\xe9")])
def test_an_odd_path_is_restored_and_its_printed_command_works(tmp_path, name):
    install(source := write(tmp_path / name, FILES))
    shutil.rmtree(SKILL)
    assert approved("restore").exit_code == 0
    write(source, {"SKILL.md": PDF + "Two."})
    command = capscout("outdated").stdout.partition("approval: capscout")[2].splitlines()[0]
    ran = subprocess.run(
        ["bash", "-c", f"{shlex.join(PROGRAM)} {command} --json"], capture_output=True
    )
    assert json.loads(ran.stdout)["source"] == f"file:{source}"


def test_a_kill_in_a_folder_with_the_users_files_is_undone_and_keeps_a_later_one(tmp_path):
    install(write(tmp_path, FILES))
    write(SKILL, {".env": "Mine."})
    write(tmp_path, {path: f"{text}# Two." for path, text in FILES.items()})
    _, act = prepared(make_update_plan)
    old, old_lock, mine = tree(SKILL), LOCK.read_bytes(), {".env": "Mine.", "notes.md": "Later."}
    for _ in stopped_at_each_write(act):
        write(SKILL, mine)
        capscout("remove", "nothing")  # Any command that reads the lock file recovers first.
        is_undone = LOCK.read_bytes() == old_lock
        assert tree(SKILL) == (old if is_undone else tree(tmp_path)) | mine
        assert os.listdir(SKILL.parent) == [SKILL.name]
        (write(SKILL, old) / "notes.md").unlink()
        LOCK.write_bytes(old_lock)
