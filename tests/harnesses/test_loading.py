"""Which harnesses offer a skill. tests/real checks the same facts against the programs."""

import pytest

from tests.harnesses.machine import link, page, skill, write
from tests.making import cli_json


def offered(harness):
    found = cli_json("list", "--json", "--kind=skill", "--for", harness)["candidates"]
    return sorted(each["description"] for each in found if not each.get("person_only"))


def test_a_skill_in_a_category_folder_loads_only_where_it_is_sought_or_linked():
    folder = skill(".claude/skills/data/tidy", "Tidies.")
    assert (offered("claude-code"), offered("opencode")) == ([], ["Tidies."])
    link(".claude/skills/tidy", folder)
    assert offered("claude-code") == ["Tidies."]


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
