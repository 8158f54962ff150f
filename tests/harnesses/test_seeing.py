"""What each harness really loads."""

import json
from pathlib import Path

import pytest

from capscout import discover
from capscout.core.locations import Distribution
from tests.harnesses.machine import page, plugin, skill, write
from tests.making import EXACT, TASK, cli, cli_json, outside, popular


def listed(*options):
    return {each["name"]: each for each in cli_json("list", "--json", *options)["candidates"]}


def test_commands_are_skills_under_their_files_names():
    write(".claude/commands/team/ship.md", page("ignored", "Ships a release."))
    write("~/.claude/commands/note.md", "Writes a note.")
    write(plugin() / "commands/commit.md", page("x", "Creates a git commit."))
    write("~/.gemini/commands/plan.toml", 'description = "Plans."\nprompt = "Plan {{args}}"')
    found = listed("--kind=skill")
    assert {name: each["person_only"] for name, each in found.items()} == {
        "ship": False,
        "note": False,
        "commit": False,
        "plan": True,
    }
    assert found["note"]["notes"] == []
    assert listed("--kind=plugin").keys() == {"kit"}


def test_a_skill_outranks_a_command_of_its_name():
    write("~/.claude/commands/tidy.md", "A command.")
    skill(".claude/skills/tidy", "A skill.")
    assert listed("--for=claude-code")["tidy"]["description"] == "A skill."


def test_nested_skills_codexs_plugins_and_agents_and_geminis_extensions_are_read():
    skill("apps/web/.claude/skills/nested")
    skill("node_modules/x/.claude/skills/strangers")
    for version in ("1.9.0", "1.10.0"):
        skill(f"~/.codex/plugins/cache/market/kit/{version}/skills/v{version[2]}")
    write("~/.codex/agents/a.toml", 'name = "checker"\ndescription = "Checks."')
    manifest = {"name": "maps", "mcpServers": {"places": {"command": "node"}}}
    write("~/.gemini/extensions/maps/gemini-extension.json", manifest)
    skill("~/.gemini/extensions/maps/skills/route")
    assert listed("--for=claude-code").keys() == {"nested"}
    assert listed("--for=codex").keys() == {"kit", "v1", "checker"}
    assert listed("--for=gemini-cli").keys() == {"maps", "places", "route"}


def test_a_harness_loads_some_of_the_others_places():
    skill(".claude/skills/claudes")
    skill("~/.agents/skills/shared")
    assert listed("--for=cursor").keys() == {"claudes", "shared"}
    assert listed("--for=claude-code").keys() == {"claudes"}


@pytest.mark.parametrize(
    ("harness", "folder", "file", "switch"),
    [
        ("claude-code", ".claude", "settings.json", {"skillOverrides": {"pdf-tables": "off"}}),
        ("gemini-cli", ".gemini", "settings.json", {"skills": {"disabled": ["pdf-tables"]}}),
        (
            "codex",
            ".codex",
            "config.toml",
            '[[skills.config]]\npath = "~/.codex/skills/pdf-tables/SKILL.md"\nenabled = false',
        ),
    ],
)
async def test_what_is_switched_off_is_listed_so_and_not_offered(harness, folder, file, switch):
    skill(f"~/{folder}/skills/pdf-tables", EXACT)
    write(f"~/{folder}/{file}", switch)
    assert file in listed()["pdf-tables"]["off"]
    assert " off " in cli("list").stdout
    report = await discover(TASK, sources=["skills"], harness=harness)
    assert (report.best, "switched off" in report.reason) == (None, True)


def test_a_plugin_that_starts_off_is_off_until_it_is_enabled():
    folder = plugin()
    write(folder / ".claude-plugin/plugin.json", {"defaultEnabled": False})
    write(folder / ".mcp.json", {"db": {"command": "x"}})
    skill(folder / "skills/a")
    assert [bool(each["off"]) for each in listed().values()] == [True] * 3
    write("~/.claude/settings.json", {"enabledPlugins": {"kit@market": True}})
    assert [each["off"] for each in listed().values()] == [None] * 3


def test_a_model_is_not_told_where_a_persons_skill_is(monkeypatch):
    text = page("pdf-tables", EXACT, "disable-model-invocation: true\n")
    folder = str(write("~/.claude/skills/pdf-tables/SKILL.md", text).parent)
    assert folder in cli("search", TASK, "--offline").stdout
    monkeypatch.setenv("CLAUDECODE", "1")
    for flag in ("--explain", "--json"):
        told = cli("search", TASK, "--offline", flag).stdout
        assert ("pdf-tables" in told, folder in told) == (True, False)


@pytest.mark.parametrize("installer", ["npx", "gh", "plugin"])
async def test_what_another_tool_installed_is_not_offered_again(installer):
    found, ours = popular(), "Extract tables from a PDF of an invoice, and mail them."
    if installer == "plugin":
        write(plugin("pdf-tables") / ".claude-plugin/plugin.json", {"description": ours})
        found = popular(
            kind="plugin", distribution=Distribution(plugin="pdf-tables", marketplace="market")
        )
    else:
        told = "metadata:\n  github-repo: https://github.com/acme/skills\n" * (installer == "gh")
        write(".claude/skills/pdf-tables/SKILL.md", page("pdf-tables", ours, told))
    if installer == "npx":
        record = {"source": "acme/skills", "sourceType": "github"}
        Path("skills-lock.json").write_text(json.dumps({"skills": {"pdf-tables": record}}))
    report = await discover(TASK, sources=["skills", "plugins", outside(found)], exhaustive=True)
    assert [entry.candidate.installed for entry in report.ranked] == [True]
    assert ("market" if installer == "plugin" else "github:acme/skills") in cli("list").stdout


def test_inspect_takes_an_installed_name():
    folder = skill("~/.claude/skills/tidy")
    assert cli_json("inspect", "tidy", "--json")["id"] == f"file:{folder}"
    assert cli("inspect", "untidy").exit_code == 2
