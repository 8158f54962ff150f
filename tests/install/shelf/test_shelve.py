import errno
import json
import os
import random
from functools import partial
from pathlib import Path

import pytest

from capscout import Settings
from capscout.files.folders import walk_tree
from capscout.harnesses.skills import Skills
from capscout.install.lock import recover_installs
from capscout.install.shelf.shelve import shelve
from capscout.install.shelf.unshelve import unshelve
from capscout.scout.api import run_sync
from tests.harnesses.machine import link, plugin, skill
from tests.harnesses.machine import write as write_file
from tests.inspection.world import PDF, capscout, tree, write
from tests.install.killing import stopped_at_each_write
from tests.install.steps import FILES, SKILL, approved, install, json_of
from tests.making import cli

TASK = "fill in and flatten PDF forms"


def state(folder):
    def told(path):
        return (
            os.readlink(path)
            if path.is_symlink()
            else path.is_dir() or (path.read_bytes(), path.stat().st_mtime_ns)
        )

    return {path: (told(path), path.lstat().st_mode) for path in walk_tree(Path(folder))}


def offered(harness="claude-code"):
    """Return the hook's line for each skill that it names."""
    said = cli("hook", "--harness", harness, input=json.dumps({"prompt": TASK})).stdout
    return said.splitlines()[1:]


@pytest.fixture
def shelf():
    return Settings().data_dir / "shelf"


@pytest.fixture
def skills():
    return Path.home() / ".claude/skills"


@pytest.fixture
def home():
    real = write(Path.home() / ".agents/skills/pdf-forms", FILES)
    (real / "scripts/fill.py").chmod(0o750)
    (real / "empty").mkdir()
    link(real / "latest", "scripts/fill.py")
    link(f"~/{SKILL}", "../../.agents/skills/pdf-forms")
    skill("~/.cursor/skills/pdf-forms", "Another of this name.")
    return Path.home()


def test_a_shelved_skill_is_still_offered_and_comes_back_as_it_was(home):
    before = state(home)
    result = capscout("shelve", "pdf-forms")
    assert (result.exit_code, "capscout setup" in result.stderr, tree(home)) == (0, True, {})
    assert json_of("list", "--for=claude-code")["candidates"] == []
    said = cli("hook", input=json.dumps({"prompt": TASK})).stdout
    assert Path(said.split('read "')[1].partition('"')[0]).read_text() == PDF
    assert (capscout("unshelve", "pdf-forms").exit_code, state(home)) == (0, before)
    assert os.listdir(Settings().data_dir / "shelf") == []


def test_no_kill_loses_a_skill_or_a_link(skills):
    link(skill("~/.agents/skills/tidy") / "lib", "../lib")
    link(skills / "tidy", "../../.agents/skills/tidy")
    settings, before = Settings(), state(Path.home())
    installed = run_sync(Skills(settings).list_all()).candidates
    out = partial(shelve, ["tidy"], installed, settings)
    back = partial(unshelve, None, (), settings)

    def recovered():
        recover_installs(settings)
        back()
        return state(Path.home())

    for _ in stopped_at_each_write(out):
        assert recovered() == before
    for _ in stopped_at_each_write(back):
        assert recovered() == before
        out()


def test_a_link_to_a_folder_elsewhere_moves_as_a_link(tmp_path):
    link(f"~/{SKILL}", write(tmp_path, FILES))
    capscout("shelve", "pdf-forms")
    assert (Settings().data_dir / "shelf" / tmp_path.name).readlink() == tmp_path
    capscout("unshelve", "pdf-forms")
    assert ((Path.home() / SKILL).readlink(), set(tree(tmp_path))) == (tmp_path, set(FILES))


def test_unshelving_overwrites_nothing(home):
    capscout("shelve", "pdf-forms")
    write(home / SKILL, {"SKILL.md": "Newer."})
    assert "nothing was moved" in capscout("unshelve", "pdf-forms").stderr
    assert list(tree(home).values()) == ["Newer."]


@pytest.mark.parametrize("straight", [True, False])
def test_the_lock_audit_updates_and_removal_follow_it(tmp_path, straight):
    install(write(tmp_path, FILES), "--shelf" if straight else "--scope=user")
    capscout("shelve", "pdf-forms")
    place = Settings().data_dir / "shelf/pdf-forms"
    [audited] = json_of("audit")["installed"]
    assert (audited["path"], audited["source"], audited["changed"]) == (
        str(place),
        f"file:{tmp_path}",
        {},
    )
    write(tmp_path, {"SKILL.md": PDF + "Two."})
    assert (approved("update").exit_code, tree(place), tree(Path.home())) == (0, tree(tmp_path), {})
    capscout("unshelve", "pdf-forms")
    assert tree(Path.home() / SKILL) == tree(tmp_path)
    capscout("shelve", "pdf-forms")
    assert (capscout("remove", "pdf-forms").exit_code, place.exists()) == (0, False)


def test_a_projects_or_a_plugins_skill_is_refused_with_the_way_to_switch_it_off():
    skill(".claude/skills/ours")
    skill(plugin() / "skills/theirs")
    assert "skillOverrides" in capscout("shelve", "ours").stderr
    assert "claude plugin disable kit" in capscout("shelve", "theirs").stderr


def test_it_says_that_the_shelf_holds_the_only_copy(home):
    assert "the shelf holds the only copy" in capscout("shelve", "pdf-forms").stderr


def test_a_running_script_keeps_writing_to_its_file(skills, shelf):
    with open(skill(skills / "tidy") / "memory.log", "w") as log:
        capscout("shelve", "tidy")
        print("on the shelf", file=log, flush=True)
        assert (shelf / "tidy/memory.log").read_text() == "on the shelf\n"
        capscout("unshelve", "tidy")
        print("back", file=log)
    assert (skills / "tidy/memory.log").read_text() == "on the shelf\nback\n"


def test_a_shelf_on_another_disk_gets_a_copy_with_working_links(skills, shelf, monkeypatch):
    def rename(source, target, real=os.rename):
        if len({Path(each).is_relative_to(shelf) for each in (source, target)}) > 1:
            raise OSError(errno.EXDEV, "Invalid cross-device link")
        real(source, target)

    write_file(skills / "_shared/lib.py", "shared")
    link(skill(skills / "tidy") / "lib.py", "../_shared/lib.py")
    os.link(skills / "_shared/lib.py", skills / "tidy/hard.py")
    before = state(skills)
    monkeypatch.setattr(os, "rename", rename)
    assert "hard.py was copied to another disk" in capscout("shelve", "tidy").stderr
    assert ((shelf / "tidy/lib.py").read_text(), os.listdir(skills)) == ("shared", ["_shared"])
    assert (capscout("unshelve", "tidy").exit_code, state(skills)) == (0, before)


def test_a_folder_of_links_into_dotfiles_moves_whole(skills, shelf):
    write(Path.home() / "dotfiles/pdf-forms", FILES)
    for name in ("SKILL.md", "scripts"):
        link(skills / "pdf-forms" / name, f"../../../dotfiles/pdf-forms/{name}")
    before = state(Path.home())
    capscout("shelve", "pdf-forms")
    assert (os.listdir(skills), len(offered())) == ([], 1)
    assert (shelf / "pdf-forms/scripts/fill.py").is_file()
    assert (capscout("unshelve", "pdf-forms").exit_code, state(Path.home())) == (0, before)


@pytest.mark.parametrize("out", [["pack", "review"], ["review", "pack"], ["pack review"]])
@pytest.mark.parametrize("back", [["pack", "review"], ["review", "pack"], ["review pack"]])
def test_a_pack_and_its_inner_skill_move_in_any_order(skills, shelf, out, back):
    skill(skills / "pack")
    text = (skill(skills / "pack/review") / "SKILL.md").read_text()
    link(skills / "review", "pack/review")
    before = state(skills)
    for command, steps in (("shelve", out), ("unshelve", back)):
        for names in steps:
            assert capscout(command, *names.split()).exit_code == 0
            [review] = (at / "review" for at in (skills, shelf) if (at / "review").is_symlink())
            assert (review / "SKILL.md").read_text() == text
    assert (state(skills), os.listdir(shelf)) == (before, [])


@pytest.mark.parametrize("seed", range(8))
def test_every_link_works_after_every_move_and_all_comes_back(skills, shelf, seed):
    chance, names = random.Random(seed), ["a", "b", "c", "d"]
    for name in names:
        folder = chance.choice([".claude/skills", ".agents/skills", "source"])
        write_file(skill(f"~/{folder}/{name}") / "data", name)
        if folder != ".claude/skills":
            link(skills / name, f"../../{folder}/{name}")
    movable = [name for name in names if "source" not in (skills / name).resolve().parts]
    uses = {(name, other) for name in movable for other in chance.sample(names, 2)}
    for name, other in sorted(uses):
        target = chance.choice([skills / other, (skills / other).resolve()]) / "data"
        relative = os.path.relpath(target, (skills / name).resolve())
        link(skills / name / f"to-{other}", chance.choice([target, relative]))
    before, shelved = state(Path.home()), set()
    for name in chance.choices(names, k=7):
        assert capscout("unshelve" if name in shelved else "shelve", name).exit_code == 0
        shelved ^= {name}
        for user, other in uses:
            folder = shelf if user in shelved else skills
            assert (folder / user / f"to-{other}").read_text() == other
    assert (capscout("unshelve", "--all").exit_code, state(Path.home())) == (0, before)


def test_a_link_that_the_user_changed_on_the_shelf_stays_as_they_left_it(skills, shelf, tmp_path):
    link(skill(skills / "tidy") / "lib.py", "../_shared/lib.py")
    capscout("shelve", "tidy")
    (shelf / "tidy/lib.py").unlink()
    link(shelf / "tidy/lib.py", tmp_path)
    capscout("unshelve", "tidy")
    assert (skills / "tidy/lib.py").readlink() == tmp_path


def test_the_same_skill_installed_again_is_offered_once_and_unshelves(skills, shelf):
    write(skills / "pdf-forms", FILES)
    capscout("shelve", "pdf-forms")
    before = state(write(skills / "pdf-forms", FILES))
    assert [line.endswith("invoke it.") for line in offered()] == [True]
    assert capscout("unshelve", "pdf-forms").exit_code == 0
    assert (state(skills / "pdf-forms"), os.listdir(shelf)) == (before, [])


def test_of_two_versions_the_newer_is_offered_and_neither_is_lost(skills, shelf):
    def found():
        ranked = json_of("search", TASK, "--offline", "--harness=claude-code")["candidates"]
        return [each["path"] for each in ranked if each["name"] == "pdf-forms"]

    live = write(skills / "pdf-forms", {"SKILL.md": PDF + "One."})
    capscout("shelve", "pdf-forms")
    write(live, {"SKILL.md": PDF + "Two."})
    assert (found(), len(offered()), len(offered("codex"))) == ([str(live)], 1, 1)
    result = capscout("unshelve", "pdf-forms")
    assert (result.exit_code, f"copy stays at {shelf}/pdf-forms" in result.stderr) == (0, True)
    capscout("shelve", "pdf-forms")
    assert (found(), len(offered())) == ([str(shelf / "pdf-forms.2")], 1)
    assert capscout("unshelve", "pdf-forms").exit_code == 0
    assert tree(live) == {"SKILL.md": PDF + "Two."}
    capscout("shelve", "pdf-forms")
    capscout("unshelve", shelf / "pdf-forms")
    assert (tree(live), tree(shelf)) == (
        {"SKILL.md": PDF + "One."},
        {"pdf-forms.2/SKILL.md": PDF + "Two."},
    )


def test_unshelving_all_puts_back_what_it_can_and_names_the_rest(skills):
    for name in "ab":
        skill(skills / name)
    capscout("shelve", "a", "b")
    write_file(skills / "a", "In the way.")
    result = capscout("unshelve", "--all")
    assert (result.exit_code, f"something else is at {skills}/a" in result.stderr) == (1, True)
    assert sorted(tree(skills)) == ["a", "b/SKILL.md"]


@pytest.mark.parametrize("harness", ["claude-code", "codex"])
@pytest.mark.parametrize("switch", ["off", "user-invocable-only"])
def test_shelving_lifts_no_switch(skills, switch, harness):
    write(skills / "pdf-forms", FILES)
    write_file("~/.claude/settings.json", {"skillOverrides": {"pdf-forms": switch}})
    capscout("shelve", "pdf-forms")
    assert ["only the user" in line for line in offered(harness)] == [True] * (switch != "off")


def test_a_switch_by_path_follows_the_skill_and_binds_only_its_own_harness(home):
    rule = f'[[skills.config]]\npath = "{home}/.agents/skills/pdf-forms/SKILL.md"\nenabled = false'
    write_file("~/.codex/config.toml", rule)
    capscout("shelve", "pdf-forms")
    lines = {harness: " ".join(offered(harness)) for harness in ("codex", "claude-code")}
    assert [harness for harness in lines if "flatten them" in lines[harness]] == ["claude-code"]


@pytest.mark.parametrize("other", [".claude", "personal"])
def test_each_profile_is_offered_and_gets_back_its_own(other, monkeypatch):
    folders = {name: Path.home() / name / "skills/pdf-forms" for name in (other, "work")}
    for name, folder in folders.items():
        monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(Path.home() / name))
        write(folder, {"SKILL.md": PDF + name})
        capscout("shelve", "pdf-forms")
    start = cli("hook", input=json.dumps({"hook_event_name": "SessionStart"})).stdout
    assert start.splitlines()[1:] == ['pdf-forms (NAME is "pdf-forms.2")']
    assert ["pdf-forms.2/" in line for line in offered()] == [True]
    capscout("unshelve", "pdf-forms")
    assert [folder.exists() for folder in folders.values()] == [False, True]
    capscout("unshelve", "--all")
    assert tree(folders[other]) == {"SKILL.md": PDF + other}


def test_a_version_1_record_still_opens(skills, shelf):
    dotfiles = write(Path.home() / "dotfiles/pdf-forms", FILES)
    skill(shelf / "tidy")
    link(shelf / "pdf-forms", dotfiles)
    (skills / "pdf-forms").mkdir(parents=True)
    sample = Path(__file__).with_name("shelf-1.json").read_text()
    write_file(shelf.with_name("shelf.json"), sample.replace("/home/user", str(Path.home())))
    assert capscout("unshelve", "tidy", "pdf-forms").exit_code == 0
    assert ((skills / "pdf-forms/SKILL.md").read_text(), os.listdir(shelf)) == (PDF, [])
    assert (skills / "tidy").readlink() == Path("../../.agents/skills/tidy")
    assert (skills / "tidy/SKILL.md").is_file()


def test_a_shelf_record_that_is_a_link_stays_one(skills, tmp_path):
    record = write(tmp_path, {"shelf.json": '{"version": 1, "shelved": []}'}) / "shelf.json"
    link(Settings().data_dir / "shelf.json", record)
    skill(skills / "tidy")
    assert capscout("shelve", "tidy").exit_code == 0
    assert "tidy" in record.read_text()
