import json
import os
import re
import shlex
import tomllib
from pathlib import Path

import pytest

import capscout
from capscout import scan
from capscout.harnesses import HARNESSES
from tests.harnesses.machine import link, write
from tests.inspection.world import tree
from tests.making import cli

OWN = '{\r\n\t// mine\r\n\t"model": "x",\r\n\t"permissions": {"ask": ["Bash(rm:*)"]}\r\n}\r\n'


def agreed(*arguments):
    return cli(*arguments, "--approve", cli(*arguments).stderr.split()[-1])


@pytest.mark.parametrize("harness", [harness.name for harness in HARNESSES[:13]])
def test_setup_shows_blocks_that_parse_and_changes_nothing(harness, capscout_isolated):
    shown = cli("setup", harness).stdout
    for block in shown.split("\n\n"):
        if block.startswith(("{", "[[")):
            assert (json.loads if block[0] == "{" else tomllib.loads)(block)
    assert all(words in shown for words in ("mcp", "hook", "skills/capscout", "not who agreed"))
    assert "capscout install" in shown.partition("approval")[2].replace('", "', " ")
    assert list(capscout_isolated.iterdir()) == []


@pytest.mark.parametrize(
    ("harness", "server", "rule"),
    [
        ("claude-code", "claude mcp add --scope user capscout -- ", "Bash(capscout install:*)"),
        ("codex", "codex mcp add capscout -- ", 'decision = "prompt"'),
        ("cursor", "into .cursor/mcp.json", '"block_instructions"'),
        ("gemini-cli", "gemini mcp add --scope user capscout ", '"ask_user"'),
        ("github-copilot", '"servers"', '"capscout install": false'),
        ("github-copilot", "copilot mcp add capscout -- ", "In Copilot CLI"),
        ("hermes", "hermes mcp add capscout --command ", "Keep command approval on"),
        ("opencode", '"type": "local"', '"capscout install*": "ask"'),
        ("windsurf", '"mcpServers"', '"windsurf.cascadeCommandsDenyList"'),
    ],
)
def test_setup_gives_each_harness_its_own_server_entry_and_rule(harness, server, rule):
    shown = cli("setup", harness).stdout
    assert server in shown
    assert rule in shown


def test_the_shipped_skills_pass_the_scanner_and_install_as_setup_says():
    commands = [c for c in cli("setup", "codex").stdout.splitlines() if c.startswith("capscout in")]
    for words in map(shlex.split, commands):
        for folder in words[2:4]:
            assert scan({"SKILL.md": Path(folder, "SKILL.md").read_bytes()}).verdict == "pass"
        digest = json.loads(cli(*words[1:], "--json").stdout)["digest"]
        assert cli(*words[1:], "--approve", digest).exit_code == 0
    assert Path("~/.codex/skills/capscout/SKILL.md").expanduser().is_file()


@pytest.mark.parametrize(
    "harness", ["claude-code", "codex", "gemini-cli", "opencode", "cursor", "roo"]
)
def test_apply_asks_changes_nothing_the_second_time_and_is_undone(harness):
    for file in (
        "~/.claude/settings.json",
        "~/.gemini/settings.json",
        "~/.config/opencode/opencode.jsonc",
    ):
        write(file, OWN)
    write("~/.codex/config.toml", '# mine\nmodel = "x"\n')
    before = {path: path.read_bytes() for path in Path.home().rglob("*") if path.is_file()}
    asked = cli("setup", harness, "--apply")
    assert (asked.exit_code, len(tree(Path.home()))) == (1, len(before))
    assert cli("setup", harness, "--apply", "--approve=sha256:0").exit_code == 1

    assert agreed("setup", harness, "--apply").exit_code == 0
    after = tree(Path.home())
    assert sum("mine" in text for path, text in after.items() if "skills/" not in path) == 4
    assert any(path.endswith("skills/capscout/SKILL.md") for path in after)
    assert (cli("setup", harness, "--apply").stdout, tree(Path.home())) == (
        "Nothing to change.\n",
        after,
    )

    assert agreed("setup", harness, "--undo").exit_code == 0
    empty = [path.name for path in Path.home().rglob("*/") if not any(path.iterdir())]
    assert empty == (["skills"] if harness == "roo" else [])  # It has no settings, so no record.
    assert {path: path.read_bytes() for path in Path.home().rglob("*") if path.is_file()} == before


def test_claude_code_asks_before_all_that_needs_a_person_and_may_read_the_shelf(tmp_path):
    file = write(tmp_path / "dotfiles/settings.json", "{}")
    file.chmod(0o600)
    link("~/.claude/settings.json", file)
    agreed("setup", "claude-code", "--apply")
    rules = json.loads(file.read_text())["permissions"]
    assert {f"Bash(capscout {word}:*)" for word in ("install", "update", "accept", "setup")} <= {
        *rules["ask"]
    }
    assert rules["allow"] == [f"Read(/{os.environ['CAPSCOUT_HOME']}/shelf/**)"]
    assert file.stat().st_mode & 0o777 == 0o600


def test_a_settings_file_that_does_not_parse_stops_every_change():
    write("~/.claude/settings.json", "{")
    result = cli("setup", "claude-code", "--apply")
    assert ("settings.json: not valid JSON" in result.stderr, len(tree(Path.home()))) == (True, 1)


def test_codex_is_told_to_pass_on_every_variable_of_capscouts_own():
    source = "".join(file.read_text() for file in Path(capscout.__file__).parent.rglob("*.py"))
    agreed("setup", "codex", "--apply")
    config = tomllib.loads(Path("~/.codex/config.toml").expanduser().read_text())
    wanted = {*re.findall(r'"(CAPSCOUT_[A-Z_]+)"', source), "CODEX_HOME", "XDG_CONFIG_HOME"}
    assert wanted - set(config["mcp_servers"]["capscout"]["env_vars"]) == set()
