"""What each harness loads. tests/real checks the same facts against the programs."""

import json
from pathlib import Path

import pytest

from capscout import discover
from capscout.core.locations import Distribution
from tests.harnesses.machine import link, page, plugin, skill, write
from tests.making import EXACT, TASK, cli, cli_json, outside, popular


def offered(harness):
    found = cli_json("list", "--json", "--kind=skill", "--for", harness)["candidates"]
    return sorted(each["description"] for each in found if not each.get("person_only"))


def test_a_skill_in_a_category_folder_loads_only_where_it_is_sought_or_linked():
    folder = skill(".claude/skills/data/tidy", "Tidies.")
    assert (offered("claude-code"), offered("opencode")) == ([], ["Tidies."])
    link(".claude/skills/tidy", folder)
    assert offered("claude-code") == ["Tidies."]


@pytest.mark.parametrize(
    ("text", "skipping"),
    [
        ("\ufeff" + page("a"), {"codex"}),
        ("<!-- A remark -->\n" + page("a"), {"codex", "gemini-cli", "github-copilot", "opencode"}),
        (page("a", "Use when: asked"), {"github-copilot"}),
        (page("a", "word " * 300), {"github-copilot"}),
        ("---\ndescription: Does a job.\n---\n", {"gemini-cli", "opencode"}),
        ("---\nname: a\n---\nSteps.\n", {"codex", "gemini-cli", "opencode"}),
    ],
    ids=["bom", "comment", "colon", "long", "no-name", "no-description"],
)
def test_each_harness_skips_the_faults_that_it_does_not_tolerate(text, skipping):
    write(".agents/skills/a/SKILL.md", text)
    assert listed()["a"]["installation"]["skipped_by"].keys() == skipping


def test_a_skill_that_is_not_loaded_shadows_none():
    write("~/.claude/skills/tidy/SKILL.md", page("tidy", "Waits.", 'paths: "*.rs"\n'))
    skill(".claude/skills/tidy", "Loads.")
    assert offered("claude-code") == ["Loads."]


def test_denying_the_whole_skill_tool_leaves_no_skill_to_the_model():
    skill(".claude/skills/tidy")
    write("~/.claude/settings.json", {"permissions": {"deny": ["Skill"]}})
    assert offered("claude-code") == []


def test_each_harness_has_its_own_order_among_namesakes():
    for folder in ("agents", "gemini", "github"):
        skill(f".{folder}/skills/tidy", folder)
    assert (offered("gemini-cli"), offered("github-copilot")) == (["agents"], ["github"])


@pytest.mark.parametrize(
    ("harness", "file", "content"),
    [
        ("github-copilot", "~/.copilot/settings.json", {"disabledSkills": ["b"]}),
        ("opencode", "opencode.json", {"permission": {"skill": {"*": "deny", "a": "allow"}}}),
        ("claude-code", ".claude/settings.json", {"permissions": {"deny": ["Skill(b)"]}}),
        (
            "opencode",
            ".claude/skills/b/agents/openai.yaml",
            "policy: {allow_implicit_invocation: false}",
        ),
    ],
)
def test_what_the_user_or_the_author_keeps_from_the_model_is_not_offered(harness, file, content):
    for name in "ab":
        skill(f".claude/skills/{name}", name)
    write(file, content)
    assert offered(harness) == ["a"]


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
