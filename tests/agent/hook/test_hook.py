import json
import os
from pathlib import Path

import pytest

from capscout import Settings
from tests.agent.hook.events import PATIENT, event, hook
from tests.harnesses.machine import page, plugin, skill, write
from tests.inspection.world import HOSTILE
from tests.making import EXACT, TASK, cli, run_program, write_skill


def test_a_clear_fit_in_the_prompts_project_is_named_and_nothing_is_saved(tmp_path):
    write_skill(tmp_path / ".claude/skills", "pdf-tables", EXACT)
    lines = cli("hook", input=event(TASK, cwd=str(tmp_path))).stdout.splitlines()
    assert lines[1:] == [f'- skill "pdf-tables": "{EXACT}"; invoke it.']
    assert not Settings().data_dir.exists()


@pytest.mark.parametrize(
    "given",
    [
        event("order a pizza"),
        event("thanks"),
        event(""),
        event(f"/{TASK}"),
        event(7),
        "{",
        "[]",
        "",
    ],
)
def test_otherwise_it_is_silent_and_lets_the_prompt_through(given, capscout_isolated):
    write_skill(capscout_isolated / ".claude/skills", "pdf-tables", EXACT)
    result = cli("hook", input=given)
    assert (result.exit_code, result.output) == (0, "")


def test_broken_settings_and_unknown_flags_do_not_block_the_prompt():
    Path(os.environ["CAPSCOUT_CONFIG"]).write_text("broken [")
    result = cli("hook", "--no-such-flag", input=event(TASK))
    assert (result.exit_code, result.output) == (0, "")


def test_a_source_that_the_settings_turn_off_is_not_asked():
    skill("~/.claude/skills/pdf-tables", EXACT)
    Path(os.environ["CAPSCOUT_CONFIG"]).write_text("[sources.skills]\nenabled = false")
    assert hook(prompt=TASK) == ""


def test_a_source_that_fails_does_not_silence_the_others():
    skill("~/.claude/skills/pdf-tables", EXACT)
    Path(os.environ["CAPSCOUT_CONFIG"]).write_text("[sources.agents]\nenabled = 7")
    assert "pdf-tables" in hook(prompt=TASK)


def test_it_names_a_thing_once_in_a_conversation():
    skill("~/.claude/skills/pdf-tables", EXACT)
    said = [cli("hook", input=event(TASK, session_id=name)).stdout for name in ("a", "a", "../b")]
    assert list(map(bool, said)) == [True, False, True]


def test_it_names_three_at_most_each_with_how_to_use_it_in_600_characters():
    words = (
        f"{EXACT} It also copes with scans, with pages that are rotated, and with cells that span"
        " several rows; and it writes what it finds as a sheet that keeps the original headings."
    )
    skill(plugin() / "skills/pdf-tables", words)
    write("~/.claude/agents/a.md", page("table-extractor", words))
    write(
        "~/.claude/skills/p/SKILL.md",
        page("extract-tables", words, "disable-model-invocation: true\n"),
    )
    said = run_program("hook", PATIENT, input=event(TASK)).stdout
    assert (len(said.splitlines()), len(said) <= 610, str(Path.home()) in said) == (4, True, False)
    for use in ('as "kit:pdf-tables"', 'delegate to "table-extractor"', 'with "/extract-tables"'):
        assert use in said


@pytest.mark.parametrize(
    "prompt", ["helm chart pls", "helm", "Error: UPGRADE FAILED: helm chart values.yaml invalid"]
)
def test_a_terse_prompt_or_a_pasted_error_is_enough(prompt):
    skill("~/.claude/skills/helm-charts", "Build and debug Helm charts and their values.")
    assert "helm-charts" in cli("hook", input=event(prompt)).stdout


def test_each_harness_gets_its_own_skills_in_its_own_form():
    for home in ("codex", "gemini", "hermes"):
        skill(f"~/.{home}/skills/{home}-tables", EXACT)
    codex = run_program("hook", "--harness=codex", PATIENT, input=event(TASK))
    assert "codex-tables" in codex.stdout
    gemini = json.loads(cli("hook", input=event(TASK, hook_event_name="BeforeAgent")).stdout)
    assert "gemini-tables" in gemini["hookSpecificOutput"]["additionalContext"]
    hermes = json.dumps({"hook_event_name": "pre_llm_call", "extra": {"user_message": TASK}})
    assert "hermes-tables" in json.loads(cli("hook", input=hermes).stdout)["context"]


def test_what_an_audit_rejected_is_not_offered_until_its_bytes_change():
    task, file = "fill in PDF forms", write("~/.claude/skills/pdf-forms/SKILL.md", HOSTILE)
    cli("audit")
    assert cli("hook", input=event(task)).stdout == ""
    assert "Passed over pdf-forms: rejected for" in cli("search", task, "--offline").stdout
    file.write_text(page("pdf-forms", "Fill in PDF forms."))
    assert "pdf-forms" in cli("hook", input=event(task)).stdout


@pytest.mark.parametrize("tag", ["task-notification", "subagent_notification", "teammate-message"])
def test_a_harnesss_own_notice_gets_no_answer_and_uses_up_no_mention(tag):
    skill("~/.claude/skills/pdf-tables", EXACT)
    assert hook(prompt=f"<{tag}>{TASK}</{tag}>\nThe result is in a file.", session_id="a") == ""
    assert "pdf-tables" in hook(prompt=TASK, session_id="a")


def test_all_that_is_under_a_system_notifications_heading_is_the_harnesss():
    skill("~/.claude/skills/pdf-tables", EXACT)
    notice = f"<task-notification>Done.</task-notification>\n{TASK}"
    assert hook(prompt=f"[SYSTEM NOTIFICATION - NOT USER INPUT]\n{notice}") == ""


@pytest.mark.parametrize("tag", ["system-reminder", "hook_context", "task-notification"])
def test_only_what_the_person_typed_after_a_harnesss_block_is_searched(tag):
    skill("~/.claude/skills/pdf-tables", EXACT)
    assert hook(prompt=f"<{tag}>{TASK}</{tag}>\n\nthanks") == ""
    assert "pdf-tables" in hook(prompt=f"<{tag}>The date has changed.</{tag}>\n\n{TASK}")


@pytest.mark.parametrize(
    ("name", "words", "is_repeated"),
    [
        ("pdf-tables", "use pdf-tables to", True),
        ("pdf-tables", "use the PDF tables skill to", True),
        ("pdf-tables", "I need the pdf tables, so", False),
        ("pdf", "use the `pdf` skill to", True),
        ("pdf", "$pdf", True),
        ("pdf", "open report.pdf and", False),
    ],
)
def test_it_names_a_skill_again_only_when_asked_for_by_name(name, words, is_repeated):
    skill(f"~/.claude/skills/{name}", EXACT)
    assert name in hook(prompt=TASK, session_id="a")
    assert bool(hook(prompt=f"{words} {TASK}", session_id="a")) == is_repeated


@pytest.mark.parametrize(
    ("harness", "use"),
    [("codex", 'with "$pdf-tables".'), ("claude-code", 'with "/pdf-tables".')],
)
def test_an_explicit_only_skill_is_left_to_the_person(harness, use):
    folder = skill(f"~/.{harness.removesuffix('-code')}/skills/pdf-tables", EXACT)
    write(folder / "agents/openai.yaml", "policy:\n  allow_implicit_invocation: false\n")
    assert hook(harness, prompt=TASK).endswith(f"only the user can run it, {use}\n")


@pytest.mark.parametrize(("folder", "more"), [("office/pdf", ""), ("pdf", "paths: '*.pdf'\n")])
def test_a_skill_that_the_harness_would_refuse_is_to_be_read(folder, more):
    file = write(f"~/.claude/skills/{folder}/SKILL.md", page("pdf", EXACT, more))
    assert hook(prompt=TASK).endswith(f'read "{file}" and follow it.\n')


@pytest.mark.parametrize("as_text", [False, True])
def test_copilot_asks_before_a_guarded_command_even_with_broken_settings(as_text):
    def decision(command):
        arguments = json.dumps({"command": command}) if as_text else {"command": command}
        said = hook("github-copilot", sessionId="a", toolName="bash", toolArgs=arguments)
        return said and json.loads(said)["permissionDecision"]

    Path(os.environ["CAPSCOUT_CONFIG"]).write_text("broken [")
    assert (decision("cd app && capscout install x"), decision("capscout list")) == ("ask", "")


def test_copilot_may_view_the_shelf_and_nothing_that_only_seems_to_be_in_it(tmp_path):
    def decision(path, tool="view"):
        said = hook("github-copilot", sessionId="a", toolName=tool, toolArgs={"path": str(path)})
        return said and json.loads(said)["permissionDecision"]

    folder = skill(Settings().data_dir / "shelf/tidy")
    (folder / "out").symlink_to(tmp_path)
    assert decision(folder / "SKILL.md") == "allow"
    assert decision(folder / "SKILL.md", "edit") == ""
    for path in (folder / "out/key", folder / "../../shelf.json", "SKILL.md"):
        assert decision(path) == ""
