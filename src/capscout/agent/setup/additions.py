"""All that a harness needs: the MCP server, the hook, the permissions and capscout's skills."""

import shlex
from collections.abc import Iterator
from pathlib import Path

from capscout.agent.setup.addition import SERVER, Addition, Step, own_command
from capscout.agent.setup.hooks import hook_additions, hook_steps
from capscout.agent.setup.permissions import permission_additions, permission_steps
from capscout.harnesses import HARNESSES, Harness
from capscout.harnesses.wiring.listed import Server
from capscout.harnesses.wiring.servers import add_server
from capscout.install.destinations import server_file
from capscout.settings import Settings

SKILLS = sorted(
    file.parent for file in Path(__file__).resolve().parents[2].glob("skills/*/SKILL.md")
)

# The variables that the server reads. Settings get their names, and never their values.
_SECRETS = ("CAPSCOUT_STORE", "GITHUB_TOKEN", "GH_TOKEN", "BRAVE_API_KEY")
_OTHER_VARIABLES = """
    CAPSCOUT_HOME CAPSCOUT_CACHE CAPSCOUT_CONFIG CAPSCOUT_OFFLINE CAPSCOUT_OUTSIDE CAPSCOUT_PLUGINS
    CAPSCOUT_USER SEARXNG_URL XDG_CACHE_HOME XDG_DATA_HOME XDG_STATE_HOME SSH_AUTH_SOCK
    HTTPS_PROXY HTTP_PROXY ALL_PROXY NO_PROXY https_proxy http_proxy all_proxy no_proxy
    SSL_CERT_FILE SSL_CERT_DIR REQUESTS_CA_BUNDLE CURL_CA_BUNDLE NODE_EXTRA_CA_CERTS
"""


def additions(harness: Harness, settings: Settings) -> Iterator[Addition]:
    """Yield all that `setup --apply` writes into a harness's settings."""
    if any(file.scope == "user" for file in harness.mcp_files):
        path, file = server_file(harness.name, "user", settings)
        server = Server(own_command("mcp", harness.name), env=_forwarded(harness))
        if entry := add_server("capscout", server, harness.name, "user").entry:
            yield Addition(SERVER, str(path), (file.key, entry[0]), entry[1])
    yield from hook_additions(harness, settings)
    yield from permission_additions(harness, settings)


def manual_steps(harness: Harness, settings: Settings) -> Iterator[Step]:
    """Yield the steps that capscout cannot take itself."""
    if not harness.mcp_files:
        yield from server_steps(harness)
    yield from hook_steps(harness, settings)
    yield from permission_steps(harness)


def server_steps(harness: Harness) -> Iterator[Step]:
    """Yield the ways to add the server by hand."""
    plain = Server(own_command("mcp", harness.name))
    command = add_server("capscout", plain, harness.name, "user").command
    if harness.mcp_files and (harness.user_mcp or not command):
        file = harness.mcp_files[0]
        config = add_server("capscout", plain, harness.name, file.scope).config
        yield Step(SERVER, f"Merge this into {file.place}:", config or "")
    if command:
        yield Step(SERVER, "For its command line, run:" if harness.user_mcp else "Run:", command)
    elif not harness.mcp_files:
        words = shlex.join(plain.launch)
        yield Step(SERVER, f"If {harness.title} takes MCP servers, give it:", words)
    if variables := _forwarded(harness):
        config = add_server("capscout", plain._replace(env=variables), harness.name, "user").config
        advice = "It withholds environment variables unless the entry names them, like this:"
        yield Step(SERVER, advice, config or "")


def _forwarded(harness: Harness) -> dict[str, str]:
    """Return references to the variables that the harness would not pass on to the server."""
    match harness.mcp.withholds:
        case "secrets":
            return {name: f"${{{name}:-}}" for name in _SECRETS}
        case "most":
            places = [p for each in HARNESSES if each.hook for p in each.skills if p[0] == "$"]
            homes = [place[2:].partition(":")[0] for place in places]
            return {name: f"${{{name}}}" for name in (*_OTHER_VARIABLES.split(), *homes, *_SECRETS)}
    return {}
