"""Setup changes what its plan names, and nothing else that is the user's."""

import json
import os
import tomllib
from fnmatch import fnmatchcase
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from capscout.agent.setup import applying
from capscout.agent.setup.addition import Addition
from capscout.agent.setup.editing import SettingsPlan
from capscout.files import transaction
from capscout.harnesses import harness_named
from capscout.settings import Settings
from tests.agent.setup.test_setup import agreed
from tests.harnesses.machine import link, skill, write
from tests.inspection.world import tree
from tests.install.killing import killed
from tests.making import cli

OPENCODE = "~/.config/opencode/opencode.json"
SETTINGS = "~/.claude/settings.json"


def loaded(file):
    return json.loads(Path(file).expanduser().read_text())


@pytest.mark.usefixtures("only_settings")
def test_keys_below_dotted_ones_stay_at_the_top_of_codexs_config():
    text = 'mcp_servers.docs.command = "docs"\nsandbox_mode = "read-only"\n'
    file = write("~/.codex/config.toml", text)
    agreed("setup", "codex", "--apply")
    after = tomllib.loads(file.read_text())
    assert "CAPSCOUT_HOME" in after["mcp_servers"].pop("capscout")["env_vars"]
    assert after == tomllib.loads(text)
    agreed("setup", "codex", "--undo")
    assert file.read_text() == text


@pytest.mark.usefixtures("only_settings")
def test_what_a_harness_saves_during_the_setup_is_kept(monkeypatch):
    file, added_to, saves = write("~/.claude.json", {}), Addition.added_to, []
    digest = cli("setup", "claude-code", "--apply").stderr.split()[-1]

    def edit_while_the_harness_saves(addition, data):
        if addition.file == str(file) and len(saves) < 5:
            saves.append(len(saves))
            write(file, {**loaded(file), "saves": saves})
        return added_to(addition, data)

    monkeypatch.setattr(Addition, "added_to", edit_while_the_harness_saves)
    assert cli("setup", "claude-code", "--apply", "--approve", digest).exit_code == 0
    assert (loaded(file)["saves"], list(loaded(file)["mcpServers"])) == (saves, ["capscout"])


@pytest.mark.usefixtures("only_settings")
def test_the_server_is_added_again_if_a_harness_saves_its_older_copy(monkeypatch):
    file, older_copies = write("~/.claude.json", {"starts": 1}), [{"starts": 2}]

    class Clock:
        time = staticmethod(lambda: file.stat().st_mtime)
        sleep = staticmethod(lambda _: older_copies and write(file, older_copies.pop()))

    monkeypatch.setattr(applying, "time", Clock)
    agreed("setup", "claude-code", "--apply")
    assert (loaded(file)["starts"], list(loaded(file)["mcpServers"])) == (2, ["capscout"])


def test_a_read_only_file_stops_the_setup_before_it_asks():
    write("~/.claude.json", {"a": 1}).chmod(0o400)
    before = tree(Path.home())
    result = cli("setup", "claude-code", "--apply")
    assert (result.exit_code, ".claude.json is read-only" in result.stderr) == (1, True)
    assert tree(Path.home()) == before


@pytest.mark.parametrize("is_hard_linked", [False, True])
@pytest.mark.usefixtures("only_settings")
def test_a_file_keeps_its_owner_its_mode_and_its_hard_links(is_hard_linked, tmp_path):
    file = write("~/.gemini/settings.json", {"a": 1})
    file.chmod(0o640)
    if is_hard_linked:
        os.link(file, tmp_path / "dotfile.json")
    if os.geteuid() == 0:
        os.chown(file, 12345, 12345)

    def attributes():
        status = file.stat()
        return status.st_mode, status.st_uid, status.st_gid, status.st_nlink

    before = attributes()
    for flag in ("--apply", "--undo"):
        agreed("setup", "gemini-cli", flag)
        assert ("hooks" in loaded(file), attributes()) == (flag == "--apply", before)


def opencode_action(permission, tool, key_path):
    """Decide as OpenCode does: by the last rule that matches."""
    action = "ask" if tool == "external_directory" else "allow"
    for key, rules in ({"*": permission} if isinstance(permission, str) else permission).items():
        for pattern, said in ({"*": rules} if isinstance(rules, str) else rules).items():
            if fnmatchcase(tool, key) and fnmatchcase(key_path, pattern):
                action = said
    return action


actions = st.sampled_from(["allow", "ask", "deny"])
patterns = st.sampled_from(["*", "git *", "capscout *", "*--replace*", "*/secret/*"])
rules = actions | st.dictionaries(patterns, actions, min_size=1, max_size=3)
tools = st.sampled_from(["*", "bash", "edit", "external_directory"])


@given(actions | st.dictionaries(tools, rules, max_size=3))
@settings(max_examples=20, suppress_health_check=[HealthCheck.function_scoped_fixture])
def test_no_denial_in_opencode_is_loosened_and_undo_restores_each_form(permission):
    file, here = write(OPENCODE, {"permission": permission}), Settings()
    before, shelf = file.read_bytes(), here.data_dir / "shelf"
    plan, data = SettingsPlan(harness_named("opencode"), here, undo=False), before
    for path, rewrite in plan.edits:
        data = rewrite(data) if path == file else data
    for use in [
        ("bash", "capscout install x"),
        ("bash", "capscout install x --replace"),
        ("bash", "git push"),
        ("edit", "src/a.py"),
        ("external_directory", f"{shelf}/secret/*"),
    ]:
        was, now = (opencode_action(json.loads(d)["permission"], *use) for d in (before, data))
        assert now == was or (was != "deny" and use[1].startswith(("capscout", str(shelf))))
    for recorded in reversed(plan.record):
        data = recorded.removed_from(data) if recorded.addition.file == str(file) else data
    assert json.loads(data) == json.loads(before)


@pytest.mark.parametrize(
    "permission", ["allow", {"bash": "allow"}, {"bash": {"*": "allow", "* --replace": "deny"}}]
)
@pytest.mark.usefixtures("only_settings")
def test_opencode_asks_whatever_form_its_permissions_have(permission):
    file = write(OPENCODE, {"permission": permission})
    before = file.read_bytes()
    agreed("setup", "opencode", "--apply")
    for command in (
        "capscout install x",
        "/env/bin/capscout audit --json --accept",
        "A=1 python -m capscout update",
        "'/my env/capscout' install x",
        f"rm -r {Settings().data_dir}/shelf",
    ):
        assert opencode_action(loaded(file)["permission"], "bash", command) == "ask"
    for path, action in {"../data/shelf/a": "deny", "metadata/shelf/a": "allow"}.items():
        assert opencode_action(loaded(file)["permission"], "edit", path) == action
    assert cli("setup", "opencode", "--apply").stdout == "Nothing to change.\n"
    agreed("setup", "opencode", "--undo")
    assert file.read_bytes() == before


@pytest.mark.parametrize("denied", ["*", "* --replace"])
@pytest.mark.usefixtures("only_settings")
def test_rules_that_have_come_to_override_a_denial_are_moved_or_taken_out(denied):
    agreed("setup", "opencode", "--apply")
    config = loaded(OPENCODE)
    config["permission"]["bash"] = {denied: "deny", **config["permission"]["bash"]}
    write(OPENCODE, config)
    agreed("setup", "opencode", "--apply")
    permission = loaded(OPENCODE)["permission"]
    assert opencode_action(permission, "bash", "capscout install x --replace") == "deny"
    assert cli("setup", "opencode", "--apply").stdout == "Nothing to change.\n"
    agreed("setup", "opencode", "--undo")
    assert loaded(OPENCODE) == {"permission": {"bash": {denied: "deny"}}}


@pytest.mark.usefixtures("only_settings")
def test_a_tool_that_opencodes_older_setting_turns_off_gets_no_rule():
    write(OPENCODE, {"tools": {"bash": False}})
    agreed("setup", "opencode", "--apply")
    assert "bash" not in loaded(OPENCODE)["permission"]


@pytest.mark.parametrize(
    ("file", "content", "priority"),
    [
        ("policies/own.toml", "toolName = 'run_shell_command'", 99),
        ("policies/own.toml", "toolName = '*'", 99),
        ("policies/own.toml", "toolName = 'run_shell_command'\ncommandPrefix = 'rm'", 900),
        ("settings.json", {"tools": {"exclude": ["run_shell_command(capscout)"]}}, 399),
    ],
)
@pytest.mark.usefixtures("only_settings")
def test_geminis_rules_rank_below_the_users_denials(file, content, priority):
    denial = f"[[rule]]\n{content}\ndecision = 'deny'\npriority = 100\n"
    write(f"~/.gemini/{file}", denial if isinstance(content, str) else content)
    agreed("setup", "gemini-cli", "--apply")
    policy = tomllib.loads(Path("~/.gemini/policies/capscout.toml").expanduser().read_text())
    assert {rule["priority"] for rule in policy["rule"]} == {priority}


@pytest.mark.parametrize(
    ("harness", "variable"), [("claude-code", "CLAUDE_CONFIG_DIR"), ("codex", "CODEX_HOME")]
)
def test_each_profile_is_set_up_and_undone_on_its_own(harness, variable, tmp_path, monkeypatch):
    def in_profile(name, flag):
        monkeypatch.setenv(variable, str(tmp_path / name))
        assert agreed("setup", harness, flag).exit_code == 0
        return tree(tmp_path / name)

    office = in_profile("office", "--apply")
    assert in_profile("personal", "--apply").keys() == office.keys()
    assert in_profile("personal", "--undo") == {}
    assert tree(tmp_path / "office") == office
    assert in_profile("office", "--undo") == {}


@pytest.mark.parametrize("order", [("a", "b"), ("b", "a")])
@pytest.mark.usefixtures("only_settings")
def test_a_file_of_two_profiles_is_wired_until_both_are_undone(order, tmp_path, monkeypatch):
    shared = write(tmp_path / "dotfiles/settings.json", {"model": "opus"})
    states = []
    for profile, flag in [("a", "--apply"), ("b", "--apply"), *((p, "--undo") for p in order)]:
        if flag == "--apply":
            link(tmp_path / profile / "settings.json", shared)
        monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / profile))
        agreed("setup", "claude-code", flag)
        states.append(loaded(shared))
    assert "hooks" in states[0]
    assert states[1:] == [states[0], states[0], {"model": "opus"}]


def test_own_skills_from_another_environment_are_updated_unless_they_were_edited(tmp_path):
    names = ("capscout", "capscout-hearing")
    old = [skill(tmp_path / "old-env/capscout/skills" / name, "Old.") for name in names]
    words = ("install", *old, "--harness=roo", "--scope=user")
    cli(*words, "--approve", json.loads(cli(*words, "--json").stdout)["digest"])
    edited = write("~/.roo/skills/capscout-hearing/SKILL.md", "Mine.")
    result = agreed("setup", "roo", "--apply")
    assert "Old." not in Path("~/.roo/skills/capscout/SKILL.md").expanduser().read_text()
    assert (edited.read_text(), "--scope user --replace" in result.stderr) == ("Mine.", True)


@pytest.mark.parametrize("flag", ["--apply", "--undo"])
def test_a_setup_that_a_released_version_recorded_is_upgraded_or_undone(flag):
    text = Path(__file__).with_name("setup-1.json").read_text()
    record = write(Settings().data_dir / "setup.json", text.replace("/home/user", str(Path.home())))
    for row in loaded(record)["made"]:
        addition = Addition(**row["addition"] | {"keys": tuple(row["addition"]["keys"])})
        file = Path(addition.file)
        write(file, addition.added_to(file.read_bytes() if file.exists() else None))
    assert "includeDirectories" in loaded("~/.gemini/settings.json")["context"]
    assert agreed("setup", "gemini-cli", flag).exit_code == 0
    if flag == "--apply":
        after = loaded("~/.gemini/settings.json")
        assert set(after) == {"mcpServers", "hooks"}
        assert [len(groups) for groups in after["hooks"].values()] == [1, 1]
        agreed("setup", "gemini-cli", "--undo")
    assert tree(Path.home()) == {}


@pytest.mark.usefixtures("only_settings")
def test_undo_says_what_the_user_has_changed_and_how_to_get_shelved_skills_back():
    skill("~/.claude/skills/tidy")
    agreed("setup", "claude-code", "--apply")
    cli("shelve", "tidy")
    config = loaded("~/.claude.json")
    config["mcpServers"]["capscout"]["env"] = {"A": "1"}
    write("~/.claude.json", config)
    result = agreed("setup", "claude-code", "--undo")
    assert "mcpServers.capscout" in result.stderr
    assert "capscout unshelve --all" in result.stdout
    assert loaded("~/.claude.json") == config


def test_a_setup_that_was_killed_is_undone_even_after_the_harness_has_saved():
    state = write("~/.claude.json", {"account": "secret"})
    write(SETTINGS, {"model": "opus"})
    digest = cli("setup", "claude-code", "--apply").stderr.split()[-1]
    if (child := os.fork()) == 0:
        exchange = transaction._exchanged
        transaction._exchanged = lambda *paths: exchange(*paths) and state in paths and killed()
        try:
            cli("setup", "claude-code", "--apply", "--approve", digest)
        finally:
            os._exit(0)
    os.waitpid(child, 0)
    assert ("mcpServers" in loaded(state), "hooks" in loaded(SETTINGS)) == (True, False)
    write(state, {**loaded(state), "starts": 2})
    agreed("setup", "claude-code", "--undo")
    assert {name: json.loads(text) for name, text in tree(Path.home()).items()} == {
        ".claude.json": {"account": "secret", "starts": 2},
        ".claude/settings.json": {"model": "opus"},
    }
