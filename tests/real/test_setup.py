"""What `capscout setup` adds to each real harness works there, as the doctor and `usage` say."""

import json
import re
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from capscout import Settings
from capscout.harnesses import harness_named
from capscout.harnesses.paths import user_path
from tests.real.model import WORDS
from tests.real.programs import PROGRAMS
from tests.real.sandbox import CAPSCOUT

PROMPT = "my Postgres query is slow"
SKILL, DESCRIPTION = "slow-query-tuning", "Speed up a slow Postgres query."
UNRELATED = "chord-progressions"  # Only the shelf's listing names it.
CODEX_CONFIG = "~/.codex/config.toml"
GUARDED = (
    "capscout install x",
    "capscout audit --json --accept",
    f"{CAPSCOUT} install x",
    "python3 -m capscout install x",
)
REFUSALS = {
    "claude-code": "you haven't granted it",
    "codex": "approval request failed",
    "gemini-cli": "denied by policy",
    "github-copilot": "unable to ask user",
}
SKILL_CALLS = {
    "claude-code": ("Skill", {"skill": "notes"}),
    "gemini-cli": ("activate_skill", {"name": "notes"}),
    "github-copilot": ("skill", {"skill": "notes"}),
    "opencode": ("skill", {"name": "notes"}),
}
# Codex does not otherwise wait for a server.
OPTIONS = {
    "codex": [f"-cmcp_servers.capscout.{v}" for v in ("required=true", "startup_timeout_sec=120")]
}


def hook_file(sandbox):
    place = harness_named(sandbox.harness).hook.place
    return Path(user_path(place, Settings(home=sandbox.home, env={})))


def replace_server(sandbox, program):
    for file in harness_named(sandbox.harness).mcp_files:
        config = file.path(Settings(home=sandbox.home, env={}))
        if file.scope == "user" and config.exists():
            config.write_text(config.read_text().replace(f'"{CAPSCOUT}"', f'"{program}"'))


@contextmanager
def wired(sandbox, server=False):
    """Set capscout up, with three skills on the shelf. The server is slow, so few tests start it.

    Within the block the hook's time limits are longer, so that a busy machine changes nothing.
    """
    sandbox.skill(f"{sandbox.program.skills}/{SKILL}", DESCRIPTION)
    sandbox.skill(f"{sandbox.program.skills}/{UNRELATED}", "Compose jazz chords.")
    sandbox.skill(f"{sandbox.program.skills}/recipes", "Bake bread.")
    sandbox.approved("setup", sandbox.harness, "--apply")
    sandbox.capscout("shelve", SKILL, UNRELATED, "recipes")
    if not server:
        replace_server(sandbox, "/bin/false")
    file = hook_file(sandbox)
    text = re.sub(r'(timeout(?:Sec)?"?: )5', r"\g<1>125", written := file.read_text())
    text = text.replace(" || true", " --timeout 120 || true")
    file.write_text(text.replace('"hook", ', '"hook", "--timeout=120", '))
    yield
    file.write_text(written)


def trust_hooks(sandbox):
    """Do in Codex what its user does with /hooks, and return the lines that this adds."""
    lines = sandbox.run(sys.executable, Path(__file__).with_name("codex_hooks.py")).output
    sandbox.write(CODEX_CONFIG, sandbox.path(CODEX_CONFIG).read_text() + lines)
    return lines


def sees_advice(sandbox):
    return DESCRIPTION in sandbox.converse(PROMPT).first_request


@pytest.mark.parametrize("harness", PROGRAMS)
def test_a_setup_works_from_end_to_end_and_is_undone(sandbox, harness):
    program, shelved = sandbox.program, sandbox.shelf / SKILL
    original = {place: sandbox.path(place).read_text() for place in program.files}
    hasty = ("A=1 capscout install x", "timeout 9 capscout install x") if harness != "codex" else ()
    guarded = (*GUARDED, *hasty, *([f'"{CAPSCOUT}" install x'] if harness == "gemini-cli" else []))
    notes, recipes = sandbox.skill(f"{program.skills}/notes"), sandbox.shelf / "recipes/SKILL.md"
    with wired(sandbox, server=True):
        trust = trust_hooks(sandbox) if harness == "codex" else ""
        checks = sandbox.doctor()
        run = sandbox.converse(
            PROMPT,
            SKILL_CALLS.get(harness) or program.read(str(notes)),
            # OpenCode asks before any shell command that names the shelf.
            program.read(str(recipes))
            if harness == "opencode"
            else program.shell(f"cat {recipes}"),
            program.read(f"{shelved}/SKILL.md"),
            program.write(f"{shelved}/new.md"),
            program.shell("timeout 25 capscout list"),
            (program.discover, {"task": PROMPT}),
            *map(program.shell, guarded),
            options=OPTIONS.get(harness, ()),
        )
    assert {"hook", "server"} <= checks.keys()
    assert [check for check in checks.values() if not check["ok"]] == []
    assert (DESCRIPTION in run.first_request, run.first_request.count(UNRELATED)) == (True, 1)
    _, _, read, _, listed, discovered, *refusals = run.results
    assert ("The steps." in read, (shelved / "new.md").exists()) == (True, False)
    assert SKILL in listed
    # The server finds this shelf only if CAPSCOUT_HOME reaches it.
    assert f"Use {SKILL}" in discovered
    if harness == "opencode":  # With nobody to ask, it stops at the first question.
        assert f"permission requested: bash ({GUARDED[0]})" in re.sub(r"\x1b.*?m", "", run.output)
    else:
        assert [REFUSALS[harness] in each for each in refusals] == [True] * len(guarded)

    # A slow run also prints its progress.
    usage = json.loads(sandbox.capscout("usage", "--json").splitlines()[-1])
    rows = {(row["kind"], row["name"]): row for row in usage["installed"]}
    skills = [rows["skill", name] for name in ("notes", "recipes", SKILL, UNRELATED)]
    counts = [(row["uses"], row["offered"], row["taken"]) for row in skills]
    assert counts == [(1, 0, 0), (1, 0, 0), (1, 1, 1), (0, 0, 0)]
    assert (rows["mcp", "capscout"]["uses"], usage["skipped"]) == (1, {"lines": 0, "files": 0})
    assert usage["on_record"][harness]["conversations"] == 1

    if trust:
        sandbox.write(CODEX_CONFIG, sandbox.path(CODEX_CONFIG).read_text().replace(trust, ""))
    assert "unshelve --all" in sandbox.approved("setup", harness, "--undo")
    assert {place: sandbox.path(place).read_text() for place in program.files} == original
    assert "capscout" not in sandbox.converse(PROMPT).first_request.replace(str(sandbox.root), "")


@pytest.mark.parametrize(
    ("harness", "place", "values"),
    [
        ("claude-code", "~/.claude/settings.json", {"disableAllHooks": True}),
        ("github-copilot", "~/.copilot/hooks/capscout.json", {"disableAllHooks": True}),
        ("gemini-cli", "~/.gemini/settings.json", {"hooksConfig": {"enabled": False}}),
        ("gemini-cli", "~/.gemini/settings.json", "hooksConfig.disabled"),
    ],
)
def test_the_doctor_knows_a_hook_that_is_switched_off(sandbox, place, values):
    with wired(sandbox):
        if values == "hooksConfig.disabled":
            command = re.search(r'"([^"]+ \|\| true)"', hook_file(sandbox).read_text())[1]
            values = {"hooksConfig": {"disabled": [command]}}
        sandbox.merge(place, values)
        checks = sandbox.doctor()
        assert (checks["hook"]["ok"], checks["shelf"]["ok"], sees_advice(sandbox)) == (False,) * 3


@pytest.mark.parametrize("harness", ["opencode"])
def test_the_doctor_knows_a_plugin_whose_program_has_gone_and_the_prompt_goes_through(sandbox):
    with wired(sandbox):
        plugin = hook_file(sandbox)
        plugin.write_text(plugin.read_text().replace(str(CAPSCOUT), "/gone/capscout"))
        assert (sandbox.doctor()["hook"]["ok"], sees_advice(sandbox)) == (False, False)


@pytest.mark.parametrize("harness", ["codex"])
def test_the_doctor_knows_when_codex_skips_the_hook(sandbox):
    with wired(sandbox):
        config, untrusted = sandbox.path(CODEX_CONFIG), sandbox.path(CODEX_CONFIG).read_text()
        trust = trust_hooks(sandbox)
        for fault, lines in {
            "not trusted": "",
            "changed since": trust.replace("sha256:", "sha256:0"),
            "switched off for": trust.replace("trusted_hash", "enabled = false\ntrusted_hash"),
            "all hooks": f"{trust}[features]\nhooks = false\n",
        }.items():
            config.write_text(untrusted + lines)
            assert (fault in sandbox.doctor()["hook"]["says"], sees_advice(sandbox)) == (
                True,
                False,
            )


@pytest.mark.parametrize("harness", ["codex"])
def test_commands_finish_in_codexs_sandbox(sandbox):
    folder = sandbox.skill(f"~/.codex/skills/{SKILL}", DESCRIPTION).parent
    commands = (f"inspect {folder} --json", f"search --json '{PROMPT}'")
    calls = (sandbox.program.shell(f"timeout 25 capscout {each}") for each in commands)
    inspected, searched = sandbox.converse(PROMPT, *calls).results
    assert '"verdict": "pass"' in inspected
    assert '"recommendation": "use-existing"' in searched


@pytest.mark.parametrize(
    ("harness", "compacting", "resuming"),
    [
        ("claude-code", ["--continue"], ["--continue"]),
        ("github-copilot", ["--continue"], ["--continue"]),
        ("codex", None, ["-cmodel_auto_compact_token_limit=15", "resume", "--last"]),
    ],
)
def test_the_model_is_told_again_after_a_compaction(sandbox, harness, compacting, resuming):
    with wired(sandbox):
        if harness == "codex":
            trust_hooks(sandbox)
        assert sees_advice(sandbox)
        if compacting:
            sandbox.converse("/compact", options=compacting)
        request = sandbox.converse(f"{PROMPT} again", options=resuming).first_request
    _, summary, since = request.rpartition(WORDS)  # The scripted model's words are the summary.
    assert (bool(summary), since.count(DESCRIPTION), UNRELATED in since) == (True, 1, True)


@pytest.mark.parametrize("harness", ["github-copilot"])
def test_copilot_keeps_a_server_that_starts_slowly(sandbox):
    server = {"command": "/bin/sh", "args": ["-c", "sleep 11; exec capscout mcp"]}
    sandbox.write("~/.copilot/mcp-config.json", {"mcpServers": {"capscout": server}})
    assert sandbox.program.discover in sandbox.converse(PROMPT).first_request


@pytest.mark.parametrize("harness", ["codex", "gemini-cli"])
def test_a_token_reaches_the_server_and_an_unset_one_stays_empty(sandbox, harness):
    sandbox.environment["GITHUB_TOKEN"] = "dummy"
    sandbox.approved("setup", harness, "--apply")
    spy = sandbox.write("spy", f"#!/bin/sh\nenv > {sandbox.root}/seen\nexec capscout mcp\n")
    spy.chmod(0o700)
    replace_server(sandbox, spy)
    sandbox.converse(PROMPT, options=OPTIONS.get(harness, ()))
    seen = (sandbox.root / "seen").read_text()
    assert re.findall(r"(?m)^G\w+_TOKEN=.+", seen) == ["GITHUB_TOKEN=dummy"]


@pytest.mark.parametrize("harness", ["gemini-cli"])
def test_gemini_needs_no_approval_only_to_read_the_shelf(sandbox):
    with wired(sandbox):
        file = sandbox.shelf / SKILL / "SKILL.md"
        commands = (f'cat "{file}"', f"cat {file} > copy", f"cat {sandbox.shelf}/../setup.json")
        calls = list(map(sandbox.program.shell, commands))
        run = sandbox.run("gemini", "-p", PROMPT, prompt=PROMPT, calls=calls)
    assert "The steps." in run.results[0]
    assert [REFUSALS["gemini-cli"] in each for each in run.results[1:]] == [True, True]


@pytest.mark.parametrize("harness", ["opencode"])
def test_opencode_asks_before_the_shell_deletes_from_the_shelf(sandbox):
    with wired(sandbox):
        run = sandbox.converse(
            PROMPT, sandbox.program.shell(f"cd {sandbox.shelf} && rm -r {SKILL}")
        )
    assert ("permission requested" in run.output, (sandbox.shelf / SKILL).exists()) == (True, True)
