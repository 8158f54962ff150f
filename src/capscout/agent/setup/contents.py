"""Lists what `capscout setup` adds to a harness (coding agent), and the steps left to the user."""

import json
import shlex
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path

from capscout.agent.setup.addition import HOOK, SERVER, Addition, Instruction
from capscout.agent.setup.permissions import (
    permission_additions,
    permission_instructions,
    shelf_suffix,
)
from capscout.harnesses.harness import Harness, Hook
from capscout.harnesses.paths import user_path
from capscout.harnesses.registration.launches import ServerSpec
from capscout.harnesses.registration.servers import register_server
from capscout.harnesses.table import HARNESSES
from capscout.install.destinations import server_file
from capscout.settings import Settings

# The folders of the skills that ship with capscout.
SKILLS = sorted(f.parent for f in Path(__file__).resolve().parents[2].glob("skills/*/SKILL.md"))

# The environment variables that the MCP server reads. Only their names are written to settings.
_SECRETS = ("CAPSCOUT_STORE", "GITHUB_TOKEN", "GH_TOKEN", "BRAVE_API_KEY")
_OTHER_VARIABLES = """
    CAPSCOUT_HOME CAPSCOUT_CACHE CAPSCOUT_CONFIG CAPSCOUT_OFFLINE CAPSCOUT_OUTSIDE CAPSCOUT_PLUGINS
    CAPSCOUT_USER SEARXNG_URL XDG_CACHE_HOME XDG_DATA_HOME XDG_STATE_HOME SSH_AUTH_SOCK
    HTTPS_PROXY HTTP_PROXY ALL_PROXY NO_PROXY https_proxy http_proxy all_proxy no_proxy
    SSL_CERT_FILE SSL_CERT_DIR REQUESTS_CA_BUNDLE CURL_CA_BUNDLE NODE_EXTRA_CA_CERTS
"""
# The hook sees these tools' calls, to ask before an install and to allow reading a shelved skill.
_WATCHED_TOOLS = "bash|powershell|view"


def additions(harness: Harness, settings: Settings) -> Iterator[Addition]:
    """Yield everything that `setup --apply` writes into a harness's settings."""
    if any(file.scope == "user" for file in harness.mcp_files):
        path, file = server_file(harness.name, "user", settings)
        server = ServerSpec(_own_command("mcp", harness), env=_forwarded_variables(harness))
        if entry := register_server("capscout", server, harness, "user").entry:
            yield Addition(SERVER, str(path), (file.key, entry[0]), entry[1])
    if harness.hook:
        yield from _hook_additions(harness, harness.hook, settings)
    yield from permission_additions(harness, settings)


def manual_steps(harness: Harness, settings: Settings) -> Iterator[Instruction]:
    """Yield the steps that the user must do by hand."""
    if not harness.mcp_files:
        yield from server_instructions(harness)
    if not (hook := harness.hook):
        step = "No known hook can add context in this harness, so capscout's skill is used instead."
        yield Instruction(HOOK, step)
    elif hook.needs_trust:
        step = f"Then run /hooks in {harness.title}, which runs a hook only once you trust it."
        yield Instruction(HOOK, step)
    elif hook.layout == "manual":
        command = json.dumps(shlex.join(_own_command("hook", harness)))
        block = f"hooks:\n  {hook.prompt_event}:\n    - command: {command}"
        yield Instruction(HOOK, f"Merge this into {user_path(hook.place, settings)}:", block)
    yield from permission_instructions(harness)


def server_instructions(harness: Harness) -> Iterator[Instruction]:
    """Yield the ways to add the MCP server by hand."""
    server = ServerSpec(_own_command("mcp", harness))
    command = register_server("capscout", server, harness, "user").command
    if harness.mcp_files and (harness.user_mcp or not command):
        file = harness.mcp_files[0]
        config = register_server("capscout", server, harness, file.scope).config
        yield Instruction(SERVER, f"Merge this into {file.place}:", config)
    if command:
        step = "For its command line, run:" if harness.user_mcp else "Run:"
        yield Instruction(SERVER, step, command)
    elif not harness.mcp_files:
        step = f"If {harness.title} takes MCP servers, give it:"
        yield Instruction(SERVER, step, shlex.join(server.launch))
    if variables := _forwarded_variables(harness):
        config = register_server("capscout", server._replace(env=variables), harness, "user").config
        step = "The server gets only the environment variables that its entry lists, like this:"
        yield Instruction(SERVER, step, config)


def _hook_additions(harness: Harness, hook: Hook, settings: Settings) -> Iterator[Addition]:
    file, words = user_path(hook.place, settings), _own_command("hook", harness)
    command = f"{shlex.join(words)} || true"  # A missing capscout must not block the prompt.
    match hook.layout:
        case "group":
            group = {"hooks": [{"type": "command", "command": command, "timeout": hook.timeout}]}
            for event in hook.events:
                yield Addition(HOOK, file, ("hooks", event), group, is_item=True)
        case "own-file":
            handler = {"type": "command", "bash": command, "timeoutSec": hook.timeout}
            hooks = {event: [handler] for event in hook.events}
            if hook.tool_event:
                hooks[hook.tool_event] = [{"matcher": _WATCHED_TOOLS, **handler}]
            text = json.dumps({"version": 1, "hooks": hooks}, indent=2)
            yield Addition(HOOK, file, (), f"{text}\n")
        case "plugin":
            plugin = Path(__file__).with_name("opencode-plugin.js").read_text()
            plugin = plugin.replace("SHELF", json.dumps(shelf_suffix(settings)))
            yield Addition(HOOK, file, (), plugin.replace("= COMMAND", f"= {json.dumps(words)}"))


def _own_command(command: str, harness: Harness) -> list[str]:
    """Return the arguments that run a capscout command. The path is absolute: PATH may differ."""
    script = Path(sysconfig.get_path("scripts"), "capscout")
    # `-P` keeps a project's modules off the import path.
    program = [str(script)] if script.exists() else [sys.executable, "-P", "-m", "capscout"]
    return [*program, command, "--harness", harness.name]


def _forwarded_variables(harness: Harness) -> dict[str, str]:
    """Return references to the variables that the harness would not pass on to the server."""
    match harness.mcp.withholds:
        case "secrets":
            return {name: f"${{{name}:-}}" for name in _SECRETS}
        case "most":
            templates = [p for each in HARNESSES if each.hook for p in each.skills if p[0] == "$"]
            homes = [template[2:].partition(":")[0] for template in templates]
            return {name: f"${{{name}}}" for name in (*_OTHER_VARIABLES.split(), *homes, *_SECRETS)}
    return {}
