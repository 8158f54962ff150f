"""Where the user's own settings already start capscout. A project's are a stranger's."""

import json
import re
import shlex
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from capscout.core.errors import FormatError
from capscout.files.files import read_bytes
from capscout.harnesses import HARNESSES, harness_named
from capscout.harnesses.config_files import ConfigFiles, as_items, as_table
from capscout.harnesses.servers.configured import ConfiguredServer, configured_servers
from capscout.settings import Settings


class WiredHook(NamedTuple):
    command: str
    handler: Mapping[str, Any] = {}  # As the settings have it.
    matcher: str | None = None
    position: tuple[int, int] = (0, 0)  # The indexes of its group, and within that group.


def is_our_hook(command: str) -> bool:
    return "capscout" in command and " hook" in command


def wired_hook(harness: str, settings: Settings, event: str | None = None) -> WiredHook | None:
    """Return capscout's hook for an event of a harness, by default for the prompt event."""
    hook, files = harness_named(harness).hook, ConfigFiles(settings)
    if not hook or hook.layout == "manual":
        return None
    if hook.layout == "plugin":
        with suppress(OSError, FormatError, ValueError):
            if words := re.search(rb'(?m)= (\[".*"\])', read_bytes(files.path(hook.place))):
                return WiredHook(shlex.join(map(str, json.loads(words[1]))))
        return None
    events = as_table(files.read(files.path(hook.place)).get("hooks"))
    for outer, group in enumerate(map(as_table, as_items(events.get(event or hook.prompt_event)))):
        for inner, handler in enumerate(map(as_table, as_items(group.get("hooks", group)))):
            if is_our_hook(command := str(handler.get("bash") or handler.get("command"))):
                return WiredHook(command, handler, group.get("matcher"), (outer, inner))
    return None


def wired_servers(settings: Settings) -> list[ConfiguredServer]:
    return [server for server in configured_servers(settings).servers if is_our_server(server)]


def is_wired_anywhere(settings: Settings) -> bool:
    """Say whether any harness starts capscout's hook or server."""
    hooks = (wired_hook(harness.name, settings) for harness in HARNESSES if harness.hook)
    return any(hooks) or bool(wired_servers(settings))


def is_our_server(server: ConfiguredServer) -> bool:
    words = (server.launch.command or "", *server.launch.args)
    is_capscout = any(word.rpartition("/")[2].startswith("capscout") for word in words)
    return server.scope in ("user", "local") and "mcp" in server.launch.args and is_capscout
