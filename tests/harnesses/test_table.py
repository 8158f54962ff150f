from pathlib import Path

import pytest

from capscout.core.errors import UsageError
from capscout.harnesses import detect_harness, harness_named
from capscout.harnesses.builtins import tool_names
from capscout.harnesses.servers import purpose_of
from capscout.settings import Settings


@pytest.mark.parametrize("name", ["claude-code", "Claude Code", "claude_code", "claude"])
def test_a_harness_is_named_as_people_type_it(name):
    assert harness_named(name).name == "claude-code"


def test_an_unknown_harness_gets_the_choices():
    with pytest.raises(UsageError, match="'emacs'; choose from claude-code, codex"):
        harness_named("emacs")


@pytest.mark.parametrize(
    ("env", "name"),
    [
        ({"CLAUDECODE": "1"}, "claude-code"),
        ({"CODEX_THREAD_ID": "abc"}, "codex"),
        ({"GEMINI_CLI": "1"}, "gemini-cli"),
        ({"CURSOR_AGENT": "1"}, "cursor"),
        ({"COPILOT_CLI": "1"}, "github-copilot"),
        ({"COPILOT_AGENT": "1"}, "github-copilot"),
        ({"OPENCODE": "1"}, "opencode"),
        ({"CLAUDECODE": "0"}, None),
        ({"CODEX_HOME": "/x", "GEMINI_API_KEY": "k"}, None),
    ],
)
def test_a_harness_is_detected_only_by_what_it_sets_itself(env, name):
    assert detect_harness(env) == name


def test_new_things_go_to_the_repository_root_or_the_users_folder():
    settings = Settings(cwd="src/deep", env={"CODEX_HOME": "~/codex"})
    codex = harness_named("codex")
    assert codex.skill_folder("project", settings) == Path.cwd() / ".agents/skills"
    assert codex.skill_folder("user", settings) == Path.home() / "codex/skills"
    assert harness_named("windsurf").agent_folder("user", settings) is None


def test_tool_names_include_those_that_only_steer_a_session():
    assert {"Read", "AskUserQuestion"} <= set(tool_names("claude-code"))


def test_an_everyday_word_names_a_product_only_when_alone():
    assert "issues" in purpose_of("linear-mcp")
    assert "SQL" in purpose_of(None, "prod-postgres")
    assert purpose_of("linear-algebra") is None
