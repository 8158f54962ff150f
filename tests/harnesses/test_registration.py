import json
import shlex
import tomllib

import pytest
from attrs import evolve

from capscout.core.candidate import Candidate, Needs, Pin
from capscout.core.locations import Distribution
from capscout.harnesses.registration import registration_for
from capscout.harnesses.servers.launch import read_launch
from capscout.harnesses.targets import install_command
from capscout.sources.mcp_registry.server_json import read_server

SHA = "a" * 40
SERVER = Candidate(
    id="npm:@acme/pdf",
    name="@acme/pdf",
    kind="mcp",
    pin=Pin("version", "1.2.3"),
    needs=Needs(variables=["PDF_KEY", "$(reboot)"]),
)


def on_github(path="", **fields):
    return Candidate(id=f"github:acme/x{path}", name="x", pin=Pin("commit", SHA), **fields)


def test_claude_code_gets_its_own_command_with_secrets_by_name():
    assert registration_for(SERVER, {}, "claude-code").command == (
        "claude mcp add --scope project pdf '--env=PDF_KEY=${PDF_KEY}' -- npx -y @acme/pdf@1.2.3"
    )


@pytest.mark.parametrize(
    "harness",
    [
        None,
        "claude-code",
        "codex",
        "cursor",
        "github-copilot",
        "gemini-cli",
        "hermes",
        "opencode",
        "windsurf",
    ],
)
def test_each_config_block_reads_back_as_the_pinned_server(harness):
    config = registration_for(SERVER, {}, harness).config
    (servers,) = (tomllib.loads if harness == "codex" else json.loads)(config).values()
    launch = read_launch(servers["pdf"])
    assert (launch.command, *launch.args) == ("npx", "-y", "@acme/pdf@1.2.3")
    assert launch.variables() == ("PDF_KEY",)


@pytest.mark.parametrize(
    ("harness", "start"),
    {
        "gemini-cli": "gemini mcp add --scope user '--env=PDF_KEY=${PDF_KEY}' pdf npx --",
        "github-copilot": "copilot mcp add pdf '--env=PDF_KEY=${PDF_KEY}' -- npx",
        "hermes": "hermes mcp add pdf --env 'PDF_KEY=${PDF_KEY}' --command npx --args",
    }.items(),
)
def test_each_command_has_its_programs_order_of_arguments(harness, start):
    assert registration_for(SERVER, {}, harness, "user").command == f"{start} -y @acme/pdf@1.2.3"


@pytest.mark.parametrize(
    ("scope", "key", "reference"),
    [("project", "servers", "${env:PDF_KEY}"), ("user", "mcpServers", "${PDF_KEY}")],
)
def test_copilots_block_is_in_the_dialect_of_the_file_that_it_goes_in(scope, key, reference):
    config = json.loads(registration_for(SERVER, {}, "github-copilot", scope).config)
    assert config[key]["pdf"]["env"] == {"PDF_KEY": reference}


def test_codexs_command_is_said_to_reach_past_the_project():
    assert "in every project" in registration_for(SERVER, {}, "codex", "project").notes[0]


def test_a_server_that_was_read_on_github_is_started_from_that_commit():
    npm = {"package.json": b'{"name": "x", "bin": "x.js"}'}
    python = {"pyproject.toml": b'[project.scripts]\nserve = "x:main"'}
    at_root, inside = on_github(kind="mcp"), on_github("/py", kind="mcp")
    assert registration_for(at_root, npm, "codex").command.endswith(f"'github:acme/x#{SHA}'")
    assert f"x@{SHA}#subdirectory=py' serve" in registration_for(inside, python, "codex").command
    assert registration_for(inside, npm, "codex").command is None


def test_a_dsh_plugin_is_added_at_its_commit():
    command = registration_for(on_github(kind="plugin", available_in="dsh"), {}, None).command
    assert command == f"dsh plugin --profile web add 'github:acme/x#{SHA}'"


def test_a_marketplace_plugin_gets_settings_that_hold_the_pin_and_its_entry():
    entry = {"strict": False, "lspServers": {"pyright": {"command": "pyright-langserver"}}}
    listed = Distribution(plugin="pdf", marketplace="acme", plugin_entry=entry)
    registration = registration_for(
        on_github("/pdf", kind="plugin", distribution=listed), {}, "claude-code"
    )
    (market,) = json.loads(registration.config)["extraKnownMarketplaces"].values()
    (plugin,) = market["source"]["plugins"]
    assert (plugin["source"]["sha"], plugin | entry, registration.command) == (SHA, plugin, None)
    assert "`claude plugin install pdf@pinned-pdf`" in registration.notes[-1]


def listed(**record):
    server = read_server({"name": "com.acme/pdf", **record}, id="mcp:com.acme/pdf")
    return evolve(server, pin=SERVER.pin) if server.npm_name else server


def npm_package(**fields):
    return listed(packages=[{"registryType": "npm", "identifier": "pdf", **fields}])


def test_a_hosted_server_keeps_its_transport_and_its_headers():
    header = {"name": "Authorization", "value": "Bearer {GITHUB_TOKEN}", "isRequired": True}
    server = listed(remotes=[{"type": "sse", "url": "https://a.example/x", "headers": [header]}])
    assert registration_for(server, {}, "claude-code").command.endswith(
        "sse pdf https://a.example/x '--header=Authorization: Bearer ${PDF_GITHUB_TOKEN}'"
    )
    assert "only SSE" in registration_for(server, {}, "codex").notes[0]


def test_a_package_that_serves_http_is_reached_at_its_address_and_started_by_hand():
    transport = {"type": "streamable-http", "url": "http://localhost:{port}/mcp"}
    registration = registration_for(npm_package(transport=transport), {}, "claude-code")
    assert registration.command.endswith("--transport http pdf 'http://localhost:<port>/mcp'")
    assert registration.lacks == (
        "fill in <port>",
        "no harness starts it; run: env npx -y pdf@1.2.3",
    )


def test_a_runners_options_cannot_change_what_runs():
    words = ["-y", "--quiet", "pdf@latest", "--package=other"]
    server = npm_package(runtimeArguments=[{"type": "positional", "value": w} for w in words])
    registration = registration_for(server, {}, "claude-code")
    assert registration.command.endswith("-- npx --quiet -y pdf@1.2.3")
    assert registration.lacks[0].endswith("by hand: --package=other")


def test_codexs_block_is_toml_whatever_an_argument_holds():
    server = npm_package(packageArguments=[{"type": "positional", "value": '🙂\x7f"'}])
    config = tomllib.loads(registration_for(server, {}, "codex").config)
    assert config["mcp_servers"]["pdf"]["args"][-1] == '🙂\x7f"'


@pytest.mark.parametrize("harness", ["claude-code", "codex", "cursor", "gemini-cli", "opencode"])
def test_every_real_record_gives_a_complete_block_or_says_what_it_lacks(harness, shared_rows):
    for row in shared_rows("listings/mcp-registry.jsonl"):
        server = read_server(row["server"], id="mcp:x/y")
        registration = registration_for(
            evolve(server, pin=server.npm_name and SERVER.pin), {}, harness
        )
        packages = [p for p in server.distribution.packages if p["registryType"] == "npm"][:1]
        remotes = [r for r in server.distribution.remotes if r["url"] == server.endpoint][:1]
        parts = [
            *(p.get("environmentVariables") for p in packages),
            *(r.get("headers") for r in remotes),
        ]
        required = [each["name"] for part in parts for each in part or () if each.get("isRequired")]
        config = (registration.config or "").replace("bearer_token_env_var", "Authorization")
        assert registration.lacks or (config and all(name in config for name in required)), (
            server.name
        )


def test_a_strangers_words_stay_one_argument_and_never_become_an_option():
    hostile = on_github("/a b;$(reboot)'`x`")
    assert shlex.split(install_command(hostile)) == ["capscout", "install", f"{hostile.id}@{SHA}"]
    listed = Distribution(plugin="--help", marketplace="m; reboot")
    assert (
        registration_for(on_github(kind="plugin", distribution=listed), {}, "claude-code").command
        is None
    )
    named = Candidate(id="npm:x", name="--scope=user; x", kind="mcp", pin=SERVER.pin)
    assert shlex.split(registration_for(named, {}, "codex").command)[3] == "scope-user-x"
