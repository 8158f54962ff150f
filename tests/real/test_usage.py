"""`capscout usage` counts what each real harness writes in its transcripts."""

import json

import pytest

from tests.real.programs import PROGRAMS
from tests.real.test_setup import PROMPT, SKILL, UNRELATED, trust_hooks, wired

SKILL_CALLS = {
    "claude-code": ("Skill", {"skill": "notes"}),
    "gemini-cli": ("activate_skill", {"name": "notes"}),
    "github-copilot": ("skill", {"skill": "notes"}),
    "opencode": ("skill", {"name": "notes"}),
}


@pytest.mark.parametrize("harness", PROGRAMS)
def test_uses_and_taken_offers_are_counted(sandbox, harness):
    program = sandbox.program
    notes = sandbox.skill(f"{program.skills}/notes", "Keep a diary.")
    shelved = f"{sandbox.shelf / SKILL}/SKILL.md"
    with wired(sandbox):
        if harness == "codex":
            trust_hooks(sandbox)
        sandbox.converse(
            PROMPT,
            SKILL_CALLS.get(harness) or program.read(str(notes)),
            # OpenCode asks before any shell command that names the shelf.
            program.read(shelved) if harness == "opencode" else program.shell(f"cat {shelved}"),
            (program.discover, {"task": PROMPT}),
        )
    # A slow run also prints its progress.
    usage = json.loads(sandbox.capscout("usage", "--json").splitlines()[-1])
    rows = {(row["kind"], row["name"]): row for row in usage["installed"]}
    skills = [rows["skill", name] for name in ("notes", SKILL, UNRELATED)]
    counts = [(row["uses"], row["offered"], row["taken"]) for row in skills]
    assert counts == [(1, 0, 0), (1, 1, 1), (0, 0, 0)]
    assert rows["mcp", "capscout"]["uses"] == 1
    assert usage["skipped"] == {"lines": 0, "files": 0}
    assert usage["on_record"][harness]["conversations"] == 1
