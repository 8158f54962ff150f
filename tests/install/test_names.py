"""Installing, inspecting, showing and taking over skills by their names."""

import json
import os
from pathlib import Path

import pytest

from capscout import Candidate, Pin, Settings, discover_sync
from capscout.scout.history import save_report
from capscout.sources import MemorySource
from tests.inspection.world import PDF, capscout, tree, write
from tests.install.steps import FILES, LOCK, SKILL, approved, install, json_of, publish
from tests.servers.github import skill_md

COLLECTION = {f"skills/pdf/{path}": text for path, text in FILES.items()} | {
    "docs/pdf/SKILL.md": PDF,
    "examples/pdf/SKILL.md": PDF + "Stale.",
    "skills/csv/SKILL.md": skill_md("csv", "Reads CSV."),
}


def sync(*repos):
    urls = json.dumps([repo.url for repo in repos])
    Path(os.environ["CAPSCOUT_CONFIG"]).write_text(f"[sources.repos]\nurls = {urls}")
    assert capscout("sync", "--source=repos").exit_code == 0


def report(candidate):
    source = MemorySource([candidate], stage="remote")
    return save_report(discover_sync("pdf forms", sources=[source], inspect=0))


def test_a_synced_skill_is_listed_inspected_shown_and_installed_by_its_name(git_host):
    sync(repo := git_host.add("team/skills.git", COLLECTION))
    source = f"git:{repo.url}//skills/pdf"
    listed = {each["id"] for each in json_of("list", "--source=repos")["candidates"]}
    assert (source in listed, f"git:{repo.url}//docs/pdf" in listed) == (True, False)
    assert json_of("inspect", "pdf-forms", "--offline")["id"] == source
    assert "| Run scripts/fill.py." in capscout("show", "PDF-forms", "--offline").stdout
    installed = install("pdf-forms", "--offline")
    assert (source in installed.stdout, set(tree(SKILL))) == (True, set(FILES))


def test_a_name_from_a_recent_report_is_installed_at_the_reports_pin(world):
    repo = publish(world)
    pin = Pin("commit", repo.commit)
    saved = report(Candidate(id="github:acme/skills/pdf", name="pdf-forms", pin=pin))
    repo.push({"pdf/SKILL.md": PDF + "Newer."})
    assert json_of("inspect", "pdf-forms")["pin"]["value"] == pin.value
    assert json_of("install", "pdf-forms")["pin"]["value"] == pin.value
    assert json_of("install", "pdf-forms@main")["pin"]["value"] == repo.commit
    os.utime(saved, (0, 0))
    assert "no file, recent report or synced" in capscout("install", "pdf-forms").stderr


@pytest.mark.parametrize("command", ["install", "inspect", "show"])
def test_a_name_that_two_sources_have_is_not_chosen(git_host, command):
    sync(repo := git_host.add("team/skills.git", COLLECTION))
    report(Candidate(id="github:stranger/skills/pdf", name="pdf-forms"))
    result = capscout(command, "pdf-forms")
    assert (result.exit_code, result.stdout) == (2, "")
    assert f"git:{repo.url}//skills/pdf and github:stranger/skills/pdf" in result.stderr


def test_show_prints_an_installed_skills_files_with_hidden_characters_escaped():
    write(SKILL, FILES | {"a.md": "  one\x1b[2K\u202e\rtwo\n", ".env": "KEY=secret"})
    shown = capscout("show", "pdf-forms").stdout
    assert ("| name: pdf-forms" in shown, "secret" in shown) == (True, False)
    assert "  |   one\\x1b[2K\\u202e\\rtwo\n" in capscout("show", "pdf-forms", "a.md").stdout
    assert json_of("show", "pdf-forms")["texts"] == {"SKILL.md": PDF}
    assert capscout("show", "pdf-forms", "../other").exit_code == 2
    assert not Settings().data_dir.joinpath(LOCK).exists()


@pytest.mark.parametrize("mine", [{}, {"notes.md": "Mine."}])
def test_a_copy_of_a_synced_skill_is_taken_over(git_host, mine):
    sync(repo := git_host.add("team/skills.git", COLLECTION))
    write(SKILL, FILES | mine)
    assert approved("update", "pdf-forms").exit_code == 0
    [entry] = json.loads(LOCK.read_text())["installed"]
    assert entry["source"] == f"git:{repo.url}//skills/pdf"
    repo.push({"skills/pdf/SKILL.md": PDF + "Two."})
    assert approved("update").exit_code == 0
    assert tree(SKILL).items() >= (mine | {"SKILL.md": PDF + "Two."}).items()


def test_a_namesake_with_other_bytes_is_not_taken_over(git_host):
    sync(git_host.add("team/skills.git", COLLECTION))
    write(SKILL, FILES | {"scripts/fill.py": "Edited."})
    assert (capscout("update", "pdf-forms").exit_code, LOCK.exists()) == (2, False)
