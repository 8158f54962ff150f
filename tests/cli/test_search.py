import json
import os
import pty
import re
import subprocess
from pathlib import Path

import pytest

from capscout import Settings
from tests.making import EXACT, PROGRAM, TASK, cli, cli_json, run_program, write_skill


@pytest.fixture
def skills(capscout_isolated):
    folder = capscout_isolated / ".claude/skills"
    write_skill(folder, "pdf-tables", EXACT)
    return folder


def on_a_terminal(*arguments, **env):
    ours, theirs = pty.openpty()
    env = {**os.environ, "TERM": "xterm", **env}
    subprocess.run([*PROGRAM, *arguments], stdout=theirs, env=env, check=True)
    shown = os.read(ours, 65536).decode()
    os.close(ours)
    os.close(theirs)
    return shown


def test_the_recommendation_comes_first_and_the_arithmetic_on_request(skills):
    shown = cli("search", *TASK.split()).stdout
    assert shown.startswith("use-existing: pdf-tables\n")
    assert "x 67%" not in shown
    assert "x 67%" in cli("search", TASK, "--explain").stdout


def test_the_json_is_the_saved_report(skills):
    cli("search", TASK, "--no-save")
    assert not Settings().data_dir.exists()
    printed = cli_json("search", TASK, "--json")
    [saved] = (Settings().data_dir / "discovers").iterdir()
    assert json.loads(saved.read_text()) == printed


def test_an_answer_is_given_even_if_it_cannot_be_saved(skills):
    Settings().data_dir.touch()
    result = cli("search", TASK)
    assert (result.exit_code, "not saved" in result.stderr) == (0, True)


def test_colour_is_only_for_a_terminal_and_a_strangers_controls_never_reach_it(skills):
    write_skill(skills, "pdf-tables-2", f"[red]{EXACT}\x1b]0;owned\x07\x9b2J\u202e")
    assert "\x1b[" in on_a_terminal("search", TASK)
    for arguments in (["search", TASK, "--explain"], ["search", TASK, "--json"], ["list"]):
        shown = on_a_terminal(*arguments, NO_COLOR="1", COLUMNS="300")
        assert "[red]" in shown
        assert not set("\x1b\x07\x9b\u202e") & set(shown)


@pytest.mark.parametrize(
    "arguments",
    [[], [" "], ["x", "--kind", "widget"], ["x", "--source", "no"], ["x", "--harness", "no"]],
)
def test_misuse_is_one_line_and_exit_2(arguments):
    result = cli("search", *arguments)
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (2, "", 1)


def test_a_bad_file_is_a_warning_with_its_path(skills):
    (skills / "huge").mkdir()
    (skills / "huge/SKILL.md").write_bytes(b"x" * 6_000_000)
    result = cli("search", TASK)
    assert (result.exit_code, str(skills / "huge") in result.stderr) == (0, True)
    listed = cli_json("list", "--json")
    assert [len(listed["candidates"]), len(listed["source_errors"])] == [1, 1]


def test_sources_shows_each_ones_state():
    states = {s["name"]: s["state"] for s in cli_json("sources", "--json")["sources"]}
    assert (states["skills"], states["dsh-topic"]) == ("ready", "off")
    assert "failed" not in states.values()


def test_every_command_has_help():
    names = re.findall(r"(?m)^  ([a-z]+)  ", cli("--help").stdout)
    assert {"search", "install", "board", "mcp"} < set(names)
    assert all(cli(name, "--help").exit_code == 0 for name in names)


def test_the_program_ends_though_a_plugin_left_a_thread_stuck(tmp_path, monkeypatch):
    (tmp_path / "stuck.py").write_text(
        "import asyncio, time, capscout\n"
        "class Stuck:\n"
        "    name, stage, tier = 'stuck', 'local', 1\n"
        "    async def search(self, query): await asyncio.to_thread(time.sleep, 600)\n"
        "@capscout.hookimpl\n"
        "def capscout_sources(): return [Stuck()]\n"
    )
    (info := tmp_path / "stuck-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: stuck\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[capscout]\nstuck = stuck\n")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setenv("CAPSCOUT_PLUGINS", "stuck")
    done = run_program("search", "x", "--json", "--deadline", "1")
    assert (done.returncode, json.loads(done.stdout)["recommendation"]) == (0, "inconclusive")


def test_a_plugins_exit_handler_runs_and_its_output_is_flushed(tmp_path, monkeypatch):
    (tmp_path / "tidy.py").write_text("import atexit; atexit.register(print, 'tidied', end='')")
    (info := tmp_path / "tidy-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: tidy\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[capscout]\ntidy = tidy\n")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setenv("CAPSCOUT_PLUGINS", "tidy")
    assert run_program("search", "x", "--json").stdout.endswith("}\ntidied")


def test_real_skills_and_agents_are_all_listed_and_searched(shared_rows, capscout_isolated):
    for number, row in enumerate(shared_rows("skills/corpus.jsonl")):
        folder = capscout_isolated / f".claude/skills/group-{number}" / Path(row["id"]).name
        folder.mkdir(parents=True)
        (folder / "SKILL.md").write_text(f"---\n{row['front_matter']}\n---\n{row['body']}")
    for number, row in enumerate(shared_rows("agents/files.jsonl")):
        name = Path(row["path"]).name
        place = "agents" if name == "SKILL.md" else ".claude/agents"
        (folder := Path(place, str(number))).mkdir(parents=True)
        (folder / name).write_text(row["text"])
    listed = cli_json("list", "--json")
    kinds = [candidate["kind"] for candidate in listed["candidates"]]
    assert (kinds.count("skill"), kinds.count("agent"), listed["source_errors"]) == (1167, 200, [])
    report = cli_json("search", "my Spark job spends all its time shuffling", "--json")
    assert report["recommendation"] == "use-existing"
    assert report["candidates"][report["best"] - 1]["name"] == "spark-optimization"
    assert cli_json("search", "order a pizza", "--json")["recommendation"] == "build-custom"
