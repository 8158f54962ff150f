import json
import os
import shlex
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest

from capscout import Settings
from capscout.core.preferences import usage_key
from capscout.scout.usage import offers, store, transcripts
from tests.agent.hook.events import PATIENT, event, hook
from tests.harnesses.machine import skill, write
from tests.making import EXACT, TASK, UNRELATED, cli, cli_json, run_program
from tests.scout import transcripts as made

FILE = "/home/sam/.agents/skills/pdf-tables/SKILL.md"
USE = ("Skill", {"skill": "pdf-tables"})


@pytest.fixture
def things():
    skill("~/.claude/skills/pdf-tables", EXACT)
    skill("~/.claude/skills/jazz", UNRELATED)
    write("~/.claude/agents/reviewer.md", "---\nname: reviewer\ndescription: Reviews.\n---\nGo.")
    write("~/.claude.json", {"mcpServers": {"team-notes": {"command": "notes"}}})


def usage():
    return {row["name"]: row for row in cli_json("usage", "--json")["installed"]}


def uses():
    return {name: row["uses"] for name, row in usage().items() if row["uses"]}


def skipped():
    return tuple(cli_json("usage", "--json")["skipped"].values())


def offered(conversation, prompt=TASK):
    return "pdf-tables" in cli("hook", input=event(prompt, session_id=conversation)).stdout


def started(tool, arguments, **more):
    return "tool.execution_start", {"toolName": tool, "arguments": arguments, **more}


CONVERSATIONS = {
    "claude-code": lambda: made.claude(
        USE,
        ("Read", {"file_path": FILE}),
        ("Skill", {"skill": made.SECRET}),
        ("Agent", {"subagent_type": "reviewer", "prompt": made.SECRET}),
        ("mcp__team-notes__find_note", {"words": made.SECRET}),
    ),
    "codex": lambda: made.codex(
        made.codex_call("exec_command", {"cmd": f"sed -n '1,200p' {FILE}"}),
        {
            "type": "message",
            "role": "user",
            "content": [{"text": "<skill>\n<name>pdf-tables</name>"}],
        },
        {"type": "message", "role": "developer", "content": [{"text": f"<skill> cat {FILE}"}]},
        made.codex_call("spawn_agent", {"agent_type": "reviewer"}),
        made.codex_call("find_note", {}, namespace="mcp__team_notes"),
    ),
    "gemini-cli": lambda: made.gemini(
        ("activate_skill", {"name": "pdf-tables"}),
        ("run_shell_command", {"command": f'cat "{FILE}"'}),
        ("invoke_agent", {"agent_name": "reviewer"}),
        ("mcp_team-notes_find_note", {}),
    ),
    "github-copilot": lambda: made.copilot(
        started("skill", {"skill": "pdf-tables"}),
        ("skill.invoked", {"name": "pdf-tables", "trigger": "agent-invoked"}),
        started("view", {"path": FILE}),
        started("task", {"agent_type": "reviewer", "name": "jazz"}),
        started("team-notes-find_note", {}, mcpServerName="team-notes"),
    ),
    "opencode": lambda: made.opencode(
        ("skill", {"name": "pdf-tables"}),
        ("read", {"filePath": FILE}),
        ("task", {"subagent_type": "reviewer"}),
        ("team-notes_find_note", {}),
    ),
}


@pytest.mark.parametrize("harness", CONVERSATIONS)
def test_each_harnesss_uses_count_once_and_no_text_is_kept(things, harness):
    CONVERSATIONS[harness]()
    assert uses() == uses() == {"pdf-tables": 2, "reviewer": 1, "team-notes": 1}
    assert usage()["pdf-tables"]["last_used"].startswith(made.stamp()[:10])
    assert list(cli_json("usage", "--json")["on_record"]) == [harness]
    kept = b"".join(p.read_bytes() for p in Settings().data_dir.iterdir())
    assert b"initech" not in kept.lower()
    assert b"/home" not in kept


@pytest.mark.parametrize(
    "command",
    [
        f"ls {FILE}",
        f"git add {FILE}",
        f"cat > {FILE}",
        f"sed -i s/a/b/ {FILE}",
        f"cat x; rm {FILE}",
    ],
)
def test_a_command_that_does_not_read_a_skill_is_no_use(things, command):
    made.claude(("Bash", {"command": command}), ("Write", {"file_path": FILE}))
    assert uses() == {}


def test_no_record_is_not_never_used(things):
    assert {row["uses"] for row in usage().values()} == {None}
    assert "no record" in cli("usage").stdout
    made.codex()  # Codex does not load these.
    assert usage()["jazz"]["uses"] is None
    made.claude()
    assert (usage()["jazz"]["uses"], usage()["jazz"]["last_used"]) == (0, None)
    assert usage()["jazz"]["context_characters"] == len(f"- jazz: {UNRELATED}\n")


def test_a_typed_command_counts_and_a_copy_of_a_call_does_not(things):
    typed = "<command-message>jazz</command-message>\n<command-name>/jazz</command-name>"
    call = made.claude_call(*USE)
    made.append(made.claude(), {"type": "user", "message": {"content": typed}}, call)
    made.append(
        made.claude(id="fork"), call, {**made.claude_call(*USE), "type": "api-request-blob"}
    )
    assert uses() == {"jazz": 1, "pdf-tables": 1}


def test_counts_outlast_the_transcripts_and_take_in_claude_codes_own(things):
    path = made.claude(USE, USE)
    tallies = {name: {"usageCount": 1, "lastUsedAt": 10**12} for name in ("jazz", "pdf-tables")}
    write("~/.claude.json", {"skillUsage": tallies})
    assert uses() == {"pdf-tables": 2, "jazz": 1}
    path.unlink()
    assert uses() == {"pdf-tables": 2, "jazz": 1}


def test_damage_is_skipped_and_counted_and_a_half_line_is_read_once_it_is_whole(
    things, monkeypatch
):
    monkeypatch.setattr(transcripts, "MAX_LINE_BYTES", 1000)
    path, line = made.claude(USE), json.dumps(made.claude_call(*USE)).encode()
    damage = [b"\xff\x00 junk", b'{"tool_use": }', b'{"long": "%b"}' % (b"x" * 3000), b""]
    path.write_bytes(path.read_bytes() + b"\n".join([*damage, line + b"\r", line[:90]]))
    made.append("~/.claude/projects/-shop/other.jsonl", {"format": "new"})
    write("~/.local/share/opencode/opencode.db", "not a database")
    assert (uses(), skipped()) == ({"pdf-tables": 2}, (4, 2))
    with path.open("ab") as file:
        file.write(line[90:].replace(b"pdf-tables", b"jazz"))
    assert (uses(), skipped()) == ({"pdf-tables": 2, "jazz": 1}, (3, 2))


def test_a_second_run_reads_only_what_is_new(things):
    path = made.claude(("Skill", {"skill": "abcd"}), *[USE] * 3)
    assert uses() == {"pdf-tables": 3}
    path.write_text(path.read_text().replace("abcd", "jazz"))  # A whole reading would see this.
    made.claude(USE)
    made.opencode(("skill", {"name": "pdf-tables"}))
    assert uses() == {"pdf-tables": 5}
    made.opencode(("skill", {"name": "pdf-tables"}))
    path.unlink()
    made.claude(("Skill", {"skill": "jazz"}))  # This is a new file in the old one's place.
    assert uses() == {"pdf-tables": 6, "jazz": 1}


def test_an_opencode_call_counts_once_it_has_its_arguments(things):
    path = made.opencode(("skill", {}), ("bash", {}))
    assert uses() == {}
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("UPDATE part SET data = json_set(data, '$.state.input.name', 'jazz')")
    assert uses() == {"jazz": 1}


def test_the_hook_reads_only_a_little_of_recent_transcripts(things, monkeypatch):
    monkeypatch.setattr(store, "QUICK_BYTES", 2000)
    made.claude(*[USE] * 50)
    os.utime(made.claude(("Skill", {"skill": "jazz"}), id="old"), (1, 1))
    assert offered("a")
    with store.open_store(Settings()) as record:
        [(key, total)] = record.totals().items()
    assert (key, 0 < total.uses < 10) == (usage_key("skill", "pdf-tables"), True)
    assert uses() == {"pdf-tables": 50, "jazz": 1}


def test_a_damaged_or_newer_record_is_named_and_stops_no_search(things):
    usage()
    with closing(sqlite3.connect(file := Settings().data_dir / "usage.db")) as database:
        database.execute("PRAGMA user_version = 2")
    assert "upgrade capscout" in cli("usage").stderr
    file.write_text("damaged" * 100)
    assert "move it away" in cli("usage").stderr
    report = cli_json("search", TASK, "--json", "--offline")
    assert (report["best"], report["source_errors"][0]["source"]) == (1, "usage")
    assert offered("a")


def test_use_breaks_a_tie_visibly_and_never_makes_a_misfit_fit(things):
    skill("~/.claude/skills/pdf-tables-b", EXACT)
    skill("~/.claude/skills/pdf-tables-c", f"{EXACT} ")
    made.claude(*[("Skill", {"skill": name}) for name in ("pdf-tables-c", "jazz")] * 20)
    ranked = {c["name"]: c for c in cli_json("search", TASK, "--json", "--offline")["candidates"]}
    [adjustment] = ranked["pdf-tables-c"]["breakdown"]["adjustments"]
    assert ("20 times" in adjustment["reason"], adjustment["points"]) == (True, 0.05)
    assert ranked["pdf-tables-c"]["rank"] < ranked["pdf-tables-b"]["rank"]
    assert "jazz" not in ranked or not ranked["jazz"]["breakdown"]["adjustments"]


def test_offers_are_counted_with_those_that_were_taken(things):
    run_program("hook", PATIENT, input=event(TASK, session_id="taken"))
    assert offered("ignored")
    made.claude(USE, id="taken")
    made.claude(id="ignored")
    made.claude(USE, id="unprompted")
    row = usage()["pdf-tables"]
    assert (row["uses"], row["offered"], row["taken"]) == (2, 2, 1)
    assert "Initech" not in offers.offers_file(Settings()).read_text()


def test_what_is_offered_in_vain_is_offered_less_until_it_is_used(things, monkeypatch):
    assert all(offered(f"c{number}") for number in range(6))  # No record is no proof of vain.
    for number in range(4):
        made.claude(id=f"c{number}")
    assert not offered("d")
    assert usage()["pdf-tables"]["paused_until"]
    assert "silent: pdf-tables is paused" in cli("search", TASK, "--explain").stdout
    assert offered("e", f"use the pdf-tables skill to {TASK}")
    tomorrow = time.time() + 90_000
    with monkeypatch.context() as later:
        later.setattr(time, "time", lambda: tomorrow)
        assert offered("f")
    assert not offered("g")
    made.claude(USE, id="h")
    assert offered("i")


def test_a_muted_skill_is_kept_and_found_but_not_named_by_the_hook(things):
    assert cli("mute", "pdf-tabels").exit_code == 2
    assert cli("mute", "PDF-tables").exit_code == 0
    assert (offered("a"), usage()["pdf-tables"]["muted"]) == (False, True)
    assert cli_json("search", TASK, "--json", "--offline")["best"] == 1
    assert "silent: pdf-tables is muted" in cli("search", TASK, "--explain").stdout
    cli("unmute", "pdf-tables")
    assert offered("a")


def test_the_shelfs_listing_leaves_out_what_is_muted(things):
    cli("shelve", "jazz", "pdf-tables")
    cli("mute", "jazz")
    listing = hook(hook_event_name="SessionStart", session_id="a")
    assert ("pdf-tables" in listing, "jazz" in listing) == (True, False)


def test_the_stored_formats_of_version_1_open(things):
    folder = Settings().data_dir
    write(folder / "muted.json", {"version": 1, "muted": [{"name": "jazz"}]})
    offer = {"version": 1, "kind": "skill", "name": "jazz", "conversation": "ab", "at": 1780000000}
    write(folder / "offers.jsonl", f'{json.dumps(offer)}\n{{"version": 1, "ki')
    assert (usage()["jazz"]["muted"], usage()["jazz"]["offered"]) == (True, 1)


def doctor(topic):
    checks = cli_json("doctor", "--json", "--harness", "claude-code")["checks"]["claude-code"]
    return [each for each in checks if each["topic"] == topic]


def test_the_doctor_shelves_misfits_then_the_unused_and_never_what_is_in_use(tmp_path, monkeypatch):
    monkeypatch.setenv("SLASH_COMMAND_TOOL_CHAR_BUDGET", "1")
    write("pyproject.toml", '[project]\ndependencies = ["fastapi"]')
    for name, length in {"pdf": 90, "xlsx": 80, "bazel": 5, "nx": 4, "django": 3, "vue": 2}.items():
        os.utime(skill(f"~/.claude/skills/{name}", f"{name} words " * length) / "SKILL.md", (1, 1))
    skill("~/.claude/skills/added-today", "Long. " * 150)

    def advised():
        words = shlex.split(doctor("budget")[0]["mend"], comments=True)
        return [word for word in words[2:] if word != "--in-place"]

    assert advised() == ["bazel", "django", "nx", "vue"]  # Nothing is known of use.
    write(tmp_path / "site/package.json", {"dependencies": {"vue": "3"}})
    made.claude(("Skill", {"skill": "pdf"}), ("Skill", {"skill": "nx"}), cwd=tmp_path / "site")
    assert advised() == ["bazel", "django"]  # Hours of record show no disuse.
    made.claude(("Skill", {"skill": "xlsx"}), id="old", days_ago=90)
    assert advised() == ["bazel", "django", "xlsx", "vue"]


def test_within_the_budget_only_a_long_record_is_grounds_for_shelving(things):
    made.claude(USE)
    os.utime(Path.home() / ".claude/skills/jazz/SKILL.md", (1, 1))
    assert doctor("idle") == []
    made.claude(id="old", days_ago=20)
    assert "not used in 20 days" in doctor("idle")[0]["says"]
    assert [each["mend"] for each in doctor("idle")] == ["capscout shelve --in-place jazz"]


def test_a_failed_outcome_silences_the_hook_for_similar_tasks_only(things):
    made.claude(*[USE] * 30)
    assert offered("a")
    cli("outcome", "pdf-tables", "--failed", "--task", "compose a jazz tune")
    assert offered("b")
    cli("outcome", "pdf-tables", "--failed", "--task", TASK)
    assert not offered("c")
    assert offered("d", f"use the pdf-tables skill to {TASK}")
    assert (Settings().data_dir / "outcomes.json").stat().st_mode & 0o077 == 0


def test_the_doctor_names_a_server_that_is_never_called_only_from_a_record(things):
    assert doctor("unused") == []
    path = made.claude()
    assert [(each["ok"], each["mend"]) for each in doctor("unused")] == [(True, None)]
    made.claude(id="old", days_ago=20)
    assert ["team-notes" in each["mend"] for each in doctor("unused")] == [True]
    made.append(Path(path), made.claude_call("mcp__team-notes__find_note", {}))
    assert doctor("unused") == []
