import sys
from pathlib import Path

import pytest

from capscout import discover
from capscout.harnesses.servers import McpConfig
from capscout.harnesses.servers.configured import configured_servers
from capscout.settings import Settings
from capscout.testing import check_source
from tests.harnesses.machine import faults, names, plugin, write

POSTGRES = {"command": "npx", "args": ["-y", "@modelcontextprotocol/server-postgres"]}


async def listed(**settings):
    return await McpConfig(Settings(**settings)).list_all()


@pytest.mark.parametrize(
    ("path", "content", "harness"),
    [
        (".mcp.json", {"mcpServers": {"db": POSTGRES}}, "claude-code"),
        ("~/.claude.json", {"mcpServers": {"db": POSTGRES}}, "claude-code"),
        ("~/.codex/config.toml", '\ufeff[mcp_servers.db]\r\ncommand = "x"', "codex"),
        (".cursor/mcp.json", {"mcpServers": {"db": POSTGRES}}, "cursor"),
        ("~/.cursor/mcp.json", {"mcpServers": {"db": POSTGRES}}, "cursor"),
        (".vscode/mcp.json", '{// ours\n"servers": {"db": {"url": "x"},},}', "github-copilot"),
        (".github/mcp.json", {"mcpServers": {"db": POSTGRES}}, "github-copilot"),
        ("~/.copilot/mcp-config.json", {"mcpServers": {"db": POSTGRES}}, "github-copilot"),
        ("~/.codeium/mcp_config.json", {"mcpServers": {"db": POSTGRES}}, "windsurf"),
        (".gemini/settings.json", {"mcpServers": {"db": {"httpUrl": "x"}}}, "gemini-cli"),
        ("~/.gemini/settings.json", {"mcpServers": {"db": POSTGRES}}, "gemini-cli"),
        ("opencode.json", {"mcp": {"db": {"type": "local", "command": ["x"]}}}, "opencode"),
        ("~/.config/opencode/opencode.jsonc", {"mcp": {"db": {"url": "x"}}}, "opencode"),
        ("~/.codeium/windsurf/mcp_config.json", {"mcpServers": {"db": POSTGRES}}, "windsurf"),
    ],
)
async def test_each_harnesss_config_is_read(path, content, harness):
    file = write(path, content)
    [server] = (await listed()).candidates
    assert (server.name, server.kind, server.mcp_role) == ("db", "mcp", "server")
    assert (server.path, server.available_in) == (str(file), (harness,))


async def test_claude_codes_servers_for_this_project_come_first_and_others_not_at_all():
    here = {"mcpServers": {"db": {"command": "mine"}}, "disabledMcpServers": ["off"]}
    projects = {str(Path.cwd()): here, "/other": {"mcpServers": {"theirs": POSTGRES}}}
    state = {"mcpServers": {"db": POSTGRES, "off": POSTGRES}, "projects": projects}
    write("~/.claude.json", {**state, "history": "x" * 6_000_000})
    found = await listed()
    local, user, off = found.candidates
    assert (bool(off.off), local.off) == (True, None)
    assert (local.installation.scope, local.notes, found.note) == ("local", (), "switched off: off")
    assert (user.installation.shadowed_by, user.installation.loaded_by) == (local.path, ())


async def test_a_server_that_is_shadowed_in_one_harness_still_loads_in_another():
    write(".mcp.json", {"mcpServers": {"db": {"command": "ours"}}})
    for file in ("~/.claude.json", "~/.cursor/mcp.json"):
        write(file, {"mcpServers": {"db": POSTGRES}})
    _, user = (await listed()).candidates
    assert (user.installation.shadowed_by, user.installation.loaded_by) == (None, ("cursor",))


async def test_a_projects_server_that_claude_codes_settings_reject_is_off():
    write(".mcp.json", {"mcpServers": {"db": POSTGRES, "rejected": {"command": "x"}}})
    write(".claude/settings.local.json", {"disabledMcpjsonServers": ["rejected", "own"]})
    write("~/.claude.json", {"mcpServers": {"own": {"command": "y"}}})
    assert [each.name for each in (await listed()).candidates if each.off] == ["rejected"]


async def test_one_server_set_up_alike_in_two_harnesses_is_one():
    write(".mcp.json", {"mcpServers": {"db": POSTGRES}})
    write("~/.cursor/mcp.json", {"mcpServers": {"db": POSTGRES}})
    [server] = (await listed()).candidates
    assert server.available_in == ("claude-code", "cursor")


async def test_a_plugin_brings_servers_from_a_file_and_from_its_manifest():
    folder = plugin()
    write(folder / ".mcp.json", {"a": {"command": "${CLAUDE_PLUGIN_ROOT}/run"}})
    write(folder / ".claude-plugin/plugin.json", {"mcpServers": {"b": POSTGRES}})
    assert names(await listed()) == ["a", "b"]
    assert configured_servers(Settings()).servers[0].launch.command == f"{folder}/run"


async def test_a_bad_file_or_entry_is_reported_and_costs_only_itself():
    entries = {"db": POSTGRES, "empty": {}, "off": {**POSTGRES, "enabled": False}}
    expected = {
        write(".mcp.json", {"mcpServers": entries}): "'empty': it has neither a command nor a url",
        write(".cursor/mcp.json", '{\n"mcpServers" 1}'): "not valid JSON at line 2",
        write(".vscode/mcp.json", {"mcpServers": entries}): "this file needs `servers`",
        write("opencode.json", []): "not a JSON object",
    }
    write(".gemini/settings.json", "")
    found = await listed()
    assert names(found) == ["db", "off"]
    assert faults(found).keys() == expected.keys()
    assert all(cause in faults(found)[path] for path, cause in expected.items())


async def test_secrets_reach_the_launch_and_nothing_else():
    local = {
        "command": "npx",
        "args": ["-y", "db-mcp", "postgres://me:hunter2@db/x", "--key", "${KEY}"],
        "env": {"TOKEN": "hunter2", "OTHER": "${UNSET:-hunter2}"},
    }
    hosted = {"url": "https://hunter2.a.com/hunter2?k=hunter2", "headers": {"X-Key": "hunter2"}}
    write(".mcp.json", {"mcpServers": {"local": local, "hosted": hosted, "bad": "hunter2"}})
    write("~/.cursor/mcp.json", '{"key": hunter2}')
    write("~/.codex/config.toml", "key = hunter2")
    settings = Settings(env={"KEY": "hunter2"})
    found, configured = await McpConfig(settings).list_all(), configured_servers(settings)
    assert (len(found.candidates), len(found.errors)) == (2, 3)
    assert "hunter2" not in repr((found, configured, [each.body for each in found.candidates]))
    candidate, server = found.candidates[0], configured.servers[0]
    assert (candidate.extra["env"], candidate.needs.variables) == (["OTHER", "TOKEN"], ("KEY",))
    assert (server.id, server.scope, server.launch.cwd) == (
        candidate.id,
        "project",
        str(Path.cwd()),
    )
    assert (server.launch.args[-1], server.launch.env["OTHER"]) == ("hunter2", "hunter2")


async def test_a_search_finds_a_server_by_its_package_and_starts_none():
    marker = {"command": sys.executable, "args": ["-c", "open('started', 'w')"]}
    write(".mcp.json", {"mcpServers": {"db": POSTGRES, "marker": marker}})
    report = await discover("query my postgres database", sources=["mcp-config"])
    assert (report.recommendation, report.best.candidate.name) == ("use-existing", "db")
    assert not Path("started").exists()


async def test_it_keeps_the_contract():
    write(".mcp.json", {"mcpServers": {"db": POSTGRES}})
    assert [each.name for each in await check_source(McpConfig(Settings()))] == ["db"]
