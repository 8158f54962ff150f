"""A lock entry follows its skill across profiles, checkouts and the publisher's folders."""

import json
import os
import py_compile
import shutil
from pathlib import Path

import pytest

from capscout import Settings
from tests.inspection.world import PDF, capscout, conforms, tree, write
from tests.install.steps import CLAUDE, FILES, LOCK, SKILL, approved, commit, install, json_of
from tests.servers.github import skill_md

AUDIT = ("audit", "--scope=project", "--fail-on=caution")


def locked(file=LOCK):
    return conforms(json.loads(file.read_text()), "lock")["installed"]


@pytest.mark.parametrize("is_first_of_version_1", [False, True])
def test_two_profiles_keep_their_own_entries(tmp_path, monkeypatch, is_first_of_version_1):
    lock = Settings().data_dir / LOCK
    for profile in ("office", "personal"):
        monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(Path.home() / profile))
        source = write(tmp_path / profile, {"SKILL.md": PDF + profile})
        assert install(source, "--scope=user").exit_code == 0
        if is_first_of_version_1 and profile == "office":
            [row] = locked(lock)
            del row["directory"]
            lock.write_text(json.dumps({"version": 1, "installed": [row]}))
    for profile in ("personal", "office"):
        monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(Path.home() / profile))
        [audited] = json_of("audit")["installed"]
        assert (audited["source"], audited["changed"]) == (f"file:{tmp_path / profile}", {})
    assert capscout("remove", "pdf-forms").exit_code == 0
    assert [row["directory"] for row in locked(lock)] == ["~/personal/skills"]
    assert (tree(Path.home() / "office"), len(tree(Path.home() / "personal"))) == ({}, 1)
    assert "~/personal/skills" in capscout("restore", "--scope=user").stderr


@pytest.mark.parametrize("other_has", [{}, {"skills/pdf-forms/SKILL.md": "A namesake."}])
def test_an_old_entry_is_not_erased_by_a_profile_without_its_files(
    tmp_path, monkeypatch, other_has
):
    lock = Settings().data_dir / LOCK
    install(write(tmp_path, FILES), "--scope=user")
    [row] = locked(lock)
    del row["directory"]
    lock.write_text(json.dumps({"version": 1, "installed": [row]}))
    with monkeypatch.context() as patched:
        patched.setenv("CLAUDE_CONFIG_DIR", str(write(Path.home() / "other", other_has)))
        capscout("remove", "pdf-forms")
    assert locked(lock) == [row]
    shutil.rmtree(Path.home() / SKILL)
    assert approved("restore", "--scope=user").exit_code == 0
    assert (capscout("remove", "pdf-forms").exit_code, tree(Path.home() / SKILL)) == (0, {})


@pytest.mark.parametrize("target", [("", "--skill=pdf-forms"), ("//pdf",)])
def test_an_update_follows_a_skill_that_has_moved(tmp_path, target):
    write(tmp_path, {"pdf/SKILL.md": PDF, "other/SKILL.md": skill_md("other", "Other.")})
    install(commit(tmp_path) + target[0], *target[1:])
    shutil.rmtree(tmp_path / "pdf")
    commit(write(tmp_path, {f"{at}/pdf/SKILL.md": PDF + "Two." for at in ("docs", "skills")}))
    assert "//skills/pdf" in json_of("outdated")["updates"][0]["moved_to"]
    assert (approved("update").exit_code, tree(SKILL)) == (0, {"SKILL.md": PDF + "Two."})
    assert [row["folder"] for row in locked()] == ["skills/pdf"]


def test_a_skill_that_was_dropped_is_not_updated_to_its_neighbour(tmp_path):
    write(tmp_path, {"pdf/SKILL.md": PDF, "other/SKILL.md": skill_md("other", "Other.")})
    install(tmp_path, "--skill=pdf")
    shutil.rmtree(tmp_path / "pdf")
    assert "no longer holds it" in approved("update").stderr
    assert tree(SKILL) == {"SKILL.md": PDF}


@pytest.mark.parametrize("choice", [["--all"], ["--skill=pdf-forms"], ["--skill=pdf"], []])
def test_the_real_folder_is_locked_and_not_a_mirror(tmp_path, choice):
    copies = dict.fromkeys(["skills", "a", ".claude/skills"], PDF)
    copies |= dict.fromkeys(["docs/.well-known", "examples/starter/skills"], PDF + "Stale.")
    write(tmp_path, {f"{at}/pdf/SKILL.md": text for at, text in copies.items()})
    assert install(tmp_path, *choice).exit_code == 0
    assert [row["folder"] for row in locked()] == ["skills/pdf"]


def test_two_different_skills_of_one_name_are_left_to_a_person(tmp_path):
    write(tmp_path, {f"{at}/pdf/SKILL.md": PDF + at for at in ("one", "two")})
    assert "one/pdf and two/pdf" in capscout("install", tmp_path, "--skill=pdf", *CLAUDE).stderr


@pytest.mark.parametrize(
    ("shipped", "checked_out"),
    [("a\r\nb\r\n", "a\nb\n"), ("a\nb\n", "a\r\nb\r\n"), ("a\r\nb\n", "a\nb\n")],
)
def test_gits_line_end_conversion_is_no_edit(tmp_path, shipped, checked_out):
    install(write(tmp_path, {"SKILL.md": PDF, "a.md": shipped, "b.md": shipped}))
    write(SKILL, {"a.md": checked_out, "b.md": checked_out})
    assert (capscout(*AUDIT).exit_code, json_of("restore")["present"]) == (0, ["pdf-forms"])
    write(tmp_path, {"a.md": "Two."})
    assert (approved("update").exit_code, tree(SKILL)["a.md"]) == (0, "Two.")
    assert (capscout("remove", "pdf-forms").exit_code, SKILL.exists()) == (0, False)


def compile_as_an_import_does(folder):
    mode = py_compile.PycInvalidationMode.TIMESTAMP
    cached = folder / "scripts/__pycache__/fill.cpython-311.pyc"
    return Path(py_compile.compile(folder / "scripts/fill.py", cached, invalidation_mode=mode))


def test_bytecode_from_an_ordinary_run_is_no_edit(tmp_path):
    install(write(tmp_path, FILES))
    compile_as_an_import_does(SKILL)
    assert capscout(*AUDIT).exit_code == 0
    write(tmp_path, {"scripts/fill.py": "print('second')\r\n"})  # Its size stays the same.
    assert (approved("update").exit_code, tree(SKILL)) == (0, tree(tmp_path))


@pytest.mark.parametrize("way", ["installed", "checked out", "unpacked"])
def test_bytecode_that_a_skill_ships_is_flagged(tmp_path, way):
    folder = write(tmp_path if way == "installed" else SKILL, FILES)
    os.utime(folder / "scripts/fill.py", (1e9, 1e9))
    cached = compile_as_an_import_does(folder)
    if way == "installed":
        assert "verdict: caution" in install(tmp_path).stdout
    elif way == "checked out":
        os.utime(folder / "scripts/fill.py")
    else:
        os.utime(cached, (1e9, 1e9))
    audited = capscout(*AUDIT)
    assert (audited.exit_code, "bytecode" in audited.stdout) == (1, True)


@pytest.mark.parametrize("target", [["acme/skills/free/pdf"], ["acme/skills", "--skill=pdf"]])
@pytest.mark.parametrize("way", ["api", "git"])
def test_the_nearest_licence_file_counts_however_a_repository_is_read(world, tmp_path, target, way):
    files = {"LICENSE": "Apache-2.0", "free/LICENSE": "MIT License", "free/pdf/SKILL.md": PDF}
    files |= {"other/SKILL.md": skill_md("other", "Other.")}
    world.configure()
    world.github.add("acme/skills", files, license="GPL-3.0")
    if way == "git":
        inner = target[0].removeprefix("acme/skills")
        target = [commit(write(tmp_path, files)) + (inner and f"/{inner}"), *target[1:]]
    assert install(*target).exit_code == 0
    assert [row["license"] for row in locked()] == ["MIT"]


def test_a_repository_is_read_even_if_the_cache_cannot_be_written(tmp_path, monkeypatch):
    monkeypatch.setenv("CAPSCOUT_CACHE", str(write(tmp_path, {"file": ""}) / "file/cache"))
    assert install(commit(write(tmp_path / "source", FILES))).exit_code == 0
