import subprocess
import sys
from pathlib import Path

import pytest

from capscout import discover
from capscout.harnesses.skills import Skills
from capscout.settings import Settings
from capscout.testing import check_source
from tests.harnesses.machine import faults, link, names, page, plugin, skill, write


async def listed(**settings):
    return await Skills(Settings(**settings)).list_all()


async def best(task):
    return (await discover(task, sources=["skills"])).best


@pytest.mark.parametrize(
    ("harness", "places"),
    {
        "claude-code": ".claude/skills ~/.claude/skills",
        "codex": "~/.codex/skills ~/.codex/skills/.system",
        "cursor": ".cursor/skills ~/.cursor/skills",
        "github-copilot": ".github/skills ~/.copilot/skills",
        "gemini-cli": ".gemini/skills ~/.gemini/skills",
        "opencode": ".opencode/skills ~/.config/opencode/skills",
        "windsurf": ".windsurf/skills ~/.codeium/windsurf/skills",
        "openclaw": "~/.openclaw/skills ~/.openclaw/workspace/skills",
        "hermes": ".hermes/skills ~/.hermes/skills/category",
        "roo": ".roo/skills ~/.roo/skills",
        "dsh": ".dsh/skills ~/.dsh/skills",
    }.items(),
)
async def test_each_harnesss_places_are_read(harness, places):
    folders = [skill(f"{place}/s{n}") for n, place in enumerate(places.split())]
    found = [(c.id, c.path, c.available_in[:1], c.installed) for c in (await listed()).candidates]
    assert sorted(found) == sorted((f"file:{f}", str(f), (harness,), True) for f in folders)


@pytest.mark.parametrize(
    "place", [".agents/skills", "skills", "~/.agents/skills", "~/.config/agents/skills"]
)
async def test_a_shared_place_counts_for_every_harness(place):
    skill(f"{place}/tidy")
    [found] = (await listed()).candidates
    assert {"claude-code", "codex", "dsh"} <= set(found.available_in)


@pytest.mark.parametrize("variable", ["CLAUDE_CONFIG_DIR", "CODEX_HOME", "DSH_HOME"])
async def test_a_variable_moves_a_harnesss_home(variable, tmp_path):
    skill(tmp_path / "skills/moved")
    assert names(await listed(env={variable: str(tmp_path)})) == ["moved"]


async def test_project_folders_are_sought_up_to_the_repositorys_root():
    for folder, name in {"a/b": "near", ".": "top", "..": "outside", "other": "beside"}.items():
        skill(f"{folder}/.claude/skills/{name}")
    assert names(await listed(cwd="a/b")) == ["near", "top"]


async def test_a_root_holds_skills_or_is_one(tmp_path):
    one = skill(tmp_path / "one")
    skill(one / "examples/inner")
    skill(tmp_path / "many/a/same")
    write(tmp_path / "many/b/same/Skill.md", page("same"))
    skill(tmp_path / "many/node_modules/vendored")
    found = await listed(roots=[one, one / "SKILL.md", tmp_path / "many", tmp_path / "typo"])
    assert names(found) == ["one", "same", "same"]
    assert {each.available_in for each in found.candidates} == {()}
    assert faults(found) == {tmp_path / "typo": "no such file or folder"}


async def test_a_stray_skill_file_does_not_hide_a_harnesss_skills():
    skill("~/.claude/skills", name="stray")
    skill("~/.claude/skills/tidy")
    assert names(await listed()) == ["stray", "tidy"]


async def test_a_skill_linked_into_several_harnesses_is_one(tmp_path):
    real = skill(tmp_path / "tidy")
    link("~/.claude/skills/tidy", real)
    link(".claude/skills/tidy", real)
    link("~/.cursor/skills", tmp_path)
    link("~/.codex/skills/tidy/SKILL.md", real / "SKILL.md")
    [found] = (await listed()).candidates
    assert (found.id, found.notes) == (f"file:{real}", ())
    assert {*found.available_in} == {"claude-code", "codex", "cursor", "github-copilot", "opencode"}


async def test_each_fault_is_reported_and_costs_only_itself():
    home = skill("~/.claude/skills/good").parent
    skill("~/.claude/not-skills/other")
    link(home / "up", "..")
    expected = {
        link(home / "dead", "gone"): "something that is gone",
        link(home / "loop", "loop"): "back to itself",
        write(home / "binary/SKILL.md", b"\xff\xfe\0"): "not UTF-8",
        write(home / "huge/SKILL.md", "x" * (5 * 2**20 + 1)): "over the limit",
        skill(home / ("d/" * 33)): "more than 32 folders deep",
    }
    found = await listed()
    assert names(found) == ["good"]
    assert {error.kind for error in found.errors} == {"file"}
    assert faults(found).keys() == expected.keys()
    assert all(cause in faults(found)[path] for path, cause in expected.items())


@pytest.mark.parametrize(("folder", "winner"), [(".claude", "user"), (".gemini", "project")])
async def test_of_two_with_one_name_each_harness_has_its_own_winner(folder, winner):
    both = {
        "user": skill(f"~/{folder}/skills/tidy", "Tidies spreadsheet tables."),
        "project": skill(f"{folder}/skills/other", "Tidies spreadsheet tables too.", name="tidy"),
    }
    others, wins = skill("~/.roo/skills/tidy"), both.pop(winner)
    notes = {Path(each.path): " ".join(each.notes) for each in (await listed()).candidates}
    assert "it shadows the" in notes[wins]
    assert f"shadowed by the {winner}'s skill of this name, {wins}" in notes[both.popitem()[1]]
    assert notes[others] == ""
    assert (await best("tidy spreadsheet tables")).candidate.path == str(wins)


async def test_only_the_installed_version_of_a_plugin_counts():
    skill(plugin() / "skills/current")
    skill("~/.claude/plugins/cache/market/kit/1.0.0/skills/old")
    skill("~/.claude/plugins/marketplaces/market/skills/on-offer")
    [found] = (await listed()).candidates
    assert found.notes == ("it comes with the plugin kit, as kit:current",)


@pytest.mark.parametrize(
    ("entry", "manifest", "expected"),
    [
        ({"source": "./", "skills": ["./skills/a"]}, {}, ["a"]),
        ({"source": "./kit", "skills": ["./skills/a"]}, {}, ["a", "b"]),
        ({"source": "./", "skills": ["./skills/gone"]}, {}, ["a", "b"]),
        ({"source": "./kit", "skills": ["./more/"]}, {}, ["a", "b", "c"]),
        ({}, {"skills": "./more"}, ["a", "b", "c"]),
        ({}, {"skills": ["../outside"]}, ["a", "b"]),
    ],
)
async def test_lists_narrow_or_widen_what_a_plugin_brings(entry, manifest, expected):
    folder = plugin()
    for path in ("skills/a", "skills/b", "more/c", "../outside/d"):
        skill(folder / path)
    write(folder / ".claude-plugin/plugin.json", manifest)
    market = "~/.claude/plugins/marketplaces/market/.claude-plugin/marketplace.json"
    write(market, {"plugins": [{"name": "kit", **entry}]})
    assert names(await listed()) == expected


async def test_a_plugin_counts_only_where_it_is_on():
    skill(plugin(scope="project", projectPath=str(Path.cwd())) / "skills/a")
    assert names(await listed()) == ["a"]
    assert names(await listed(cwd=Path.home())) == []
    write(".claude/settings.local.json", {"enabledPlugins": {"kit@market": False}})
    assert "settings.local.json" in (await listed()).candidates[0].off


async def test_plugins_are_sought_where_a_variable_has_moved_them(tmp_path):
    skill(tmp_path / "kit/skills/a")
    listing = {"version": 2, "plugins": {"kit@m": [{"installPath": str(tmp_path / "kit")}]}}
    write(tmp_path / "installed_plugins.json", listing)
    assert names(await listed(env={"CLAUDE_CODE_PLUGIN_CACHE_DIR": str(tmp_path)})) == ["a"]


async def test_the_first_version_of_the_plugin_list_is_read_and_a_lost_folder_reported(tmp_path):
    skill(tmp_path / "skills/a")
    folders = {"kit@m": tmp_path, "lost@m": tmp_path / "gone"}
    plugins = {key: {"installPath": str(folder)} for key, folder in folders.items()}
    write("~/.claude/plugins/installed_plugins.json", {"version": 1, "plugins": plugins})
    found = await listed()
    assert names(found) == ["a"]
    assert "lost@m has no folder" in faults(found)[tmp_path / "gone"]


async def test_a_settings_file_that_is_no_object_is_reported():
    skill("~/.claude/skills/one")
    file = write("~/.claude/settings.json", [])
    assert faults(await listed()) == {file: "not a JSON object"}


async def test_a_lock_file_larger_than_other_files_may_be_still_gives_origins():
    skill(".agents/skills/tidy")
    entry = {"name": "tidy", "kind": "skill", "source": "github:acme/tidy"}
    write("capscout.lock", {"installed": [entry, {"name": "x" * 6_000_000}]})
    assert (await listed()).candidates[0].installation.origin == "github:acme/tidy"


async def test_a_search_sees_an_edit():
    skill("~/.claude/skills/one", "Brews espresso coffee.")
    assert (await best("brew espresso coffee")).candidate.name == "one"
    skill("~/.claude/skills/one", "Prunes climbing roses.")
    assert await best("brew espresso coffee") is None


def test_a_second_search_parses_nothing():
    skill("~/.claude/skills/one")
    code = "import sys, capscout; capscout.discover_sync('a job'); print('yaml' in sys.modules)"
    runs = [subprocess.check_output([sys.executable, "-c", code], text=True) for _ in range(2)]
    assert runs == ["True\n", "False\n"]


async def test_it_keeps_the_contract():
    skill("~/.claude/skills/tables", "Extracts tables from a PDF.")
    assert [each.name for each in await check_source(Skills(Settings()))] == ["tables"]


async def test_no_real_skill_is_lost(shared_rows):
    rows = shared_rows("skills/corpus.jsonl")
    for row in rows:
        text = f"---\n{row['front_matter']}\n---\n{row['body']}"
        write(f"~/.claude/skills/{row['origin']}/{row['id']}/SKILL.md", text)
    found = await listed()
    assert found.errors == ()
    assert sorted((c.name, c.description.split()) for c in found.candidates) == sorted(
        (row["name"], row["description"].split()) for row in rows
    )
