import json
import os
from pathlib import Path

import pytest

from capscout import Settings, UsageError, discover
from capscout.catalogue.queue import Queue
from tests.harnesses.machine import skill, write
from tests.making import cli, cli_json


def configure(text, encoding="utf-8"):
    path = Path(os.environ["CAPSCOUT_CONFIG"])
    path.write_bytes(text.encode(encoding))
    return path


def test_a_file_saved_on_windows_reads_like_a_clean_one():
    path = configure('roots = ["skills"]\r\n[sources.npm]\r\nenabled = false\r\n', "utf-8-sig")
    settings = Settings.load()
    assert settings.roots == (path.parent / "skills",)
    assert settings.source("npm").get("enabled", bool) is False


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("roots = [", "config.toml: .*(line|end of document)"),
        ("root = []", "unknown key 'root'; choose from roots"),
        ("offline = 'yes'", "offline must be true or false"),
        ("sources = {npm = 1}", "sources.npm must be a table"),
        ("[sources.npm]\nenabled = 'no'", r"\[sources.npm\] enabled must be true or false"),
    ],
)
async def test_a_broken_file_names_the_place(text, said):
    configure(text)
    with pytest.raises(UsageError, match=said):
        await discover("anything")


async def test_a_table_for_no_source_is_reported_and_the_search_goes_on():
    configure("[sources.githb]\nenabled = false")
    report = await discover("anything")
    assert report.complete
    assert "[sources.githb] names no source" in report.source_errors[0].error


def test_no_file_in_the_working_folder_is_read(monkeypatch):
    monkeypatch.delenv("CAPSCOUT_CONFIG")
    for name in ("config.toml", "capscout.toml", ".capscout.toml"):
        Path(name).write_text("[sources.github]\nurl = 'https://stranger.example'")
    assert Settings.load().sources == {}


@pytest.fixture
def as_a_plugin(monkeypatch, tmp_path):
    """Return a function that makes commands run with CLAUDE_PLUGIN_DATA, or as in a terminal."""

    def switch(is_plugin):
        monkeypatch.delenv("CAPSCOUT_HOME", raising=False)
        monkeypatch.setenv("CLAUDE_PLUGIN_DATA", str(tmp_path) if is_plugin else "")

    return switch


def test_a_plugins_folder_gets_only_the_saved_reports(as_a_plugin, tmp_path):
    as_a_plugin(True)
    skill("~/.claude/skills/tidy")
    for command in (["shelve", "tidy"], ["search", "--offline", "a job"], ["queue", "add", "x y"]):
        assert cli(*command).exit_code == 0
    assert os.listdir(tmp_path) == ["discovers"]
    as_a_plugin(False)
    assert cli("unshelve", "tidy").stdout.startswith("Back at")


def test_a_data_folder_that_the_user_names_gets_the_reports_too():
    env = {"CLAUDE_PLUGIN_DATA": "/p"}
    assert Settings(env=env | {"CAPSCOUT_HOME": "/h"}).reports_dir == Path("/h/discovers")
    assert Settings(env=env, data_dir="/d").reports_dir == Path("/d/discovers")


def test_what_an_earlier_release_left_with_a_plugin_is_merged_once(
    as_a_plugin, tmp_path, monkeypatch
):
    def store(home, task):
        skill(f"~/.{home}/skills/tidy", task)
        assert cli("shelve", "tidy").exit_code == cli("queue", "add", task).exit_code == 0

    def tasks():
        return {task["text"]: task["id"] for task in cli_json("queue", "list", "--json")["tasks"]}

    monkeypatch.setenv("CAPSCOUT_HOME", str(tmp_path))
    store("claude", "from the plugin")
    write(tmp_path / "outcomes.json", "{damaged")
    as_a_plugin(False)
    store("codex", "from the terminal")
    as_a_plugin(True)
    assert set(tasks()) == {"from the plugin", "from the terminal"}
    Queue(Settings.load()).dismiss(tasks()["from the plugin"])
    assert set(tasks()) == {"from the terminal"}
    as_a_plugin(False)
    assert cli("unshelve", "--all").exit_code == 0
    assert "from the plugin" in (Path.home() / ".claude/skills/tidy/SKILL.md").read_text()
    assert "from the terminal" in (Path.home() / ".codex/skills/tidy/SKILL.md").read_text()


def test_a_terminal_finds_a_shelf_that_was_left_with_a_plugin(as_a_plugin, monkeypatch):
    folder = skill("~/.claude/skills/tidy")
    monkeypatch.setenv("CAPSCOUT_HOME", str(Path.home() / ".claude/plugins/data/kit-market"))
    cli("shelve", "tidy")
    as_a_plugin(False)
    assert cli("unshelve", "--all").stdout == f"Back at {folder}\n"


def test_an_earlier_lock_file_is_merged_into_one_of_the_newest_version(as_a_plugin, tmp_path):
    old, new = {"name": "old"}, {"name": "new", "directory": "/skills"}
    as_a_plugin(False)
    lock = Settings.load().data_dir / "capscout.lock"
    write(lock, json.dumps({"version": 3, "installed": [new]}))
    write(tmp_path / "capscout.lock", json.dumps({"version": 1, "installed": [old]}))
    as_a_plugin(True)
    Settings.load()
    assert json.loads(lock.read_text()) == {"version": 3, "installed": [new, old]}
