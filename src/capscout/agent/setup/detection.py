"""Finds capscout's prompt hook and MCP server in the user's settings for a coding agent."""

import json
import re
import shlex
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from capscout.core.errors import FormatError
from capscout.files.safe_io import read_bytes
from capscout.harnesses.config_files import ConfigFiles, as_tables, look_up
from capscout.harnesses.harness import Hook
from capscout.harnesses.paths import user_path
from capscout.harnesses.servers.configured import ConfiguredServer, configured_servers
from capscout.harnesses.table import HARNESSES
from capscout.settings import Settings


class ConfiguredHook(NamedTuple):
    event: str
    command: str
    handler: Mapping[str, Any] = {}  # The hook's entry in the settings file.
    matcher: str | None = None
    group_index: int = 0
    handler_index: int = 0  # Within its group.


def configured_hook(hook: Hook, event: str, configs: ConfigFiles) -> ConfiguredHook | None:
    """Return capscout's handler for an event of a harness, if the user's settings have one."""
    path = user_path(hook.place, configs.settings)
    if hook.layout == "plugin":
        with suppress(OSError, FormatError, ValueError):
            if words := re.search(rb'= (\[".*"\])', read_bytes(path)):
                return ConfiguredHook(event, shlex.join(map(str, json.loads(words[1]))))
    elif hook.layout != "manual":
        groups = as_tables(look_up(configs.read(path), ("hooks", event)))
        for outer, group in enumerate(groups):
            for inner, handler in enumerate(as_tables(group.get("hooks", group))):
                if is_our_hook(command := str(handler.get("bash") or handler.get("command"))):
                    return ConfiguredHook(
                        event,
                        command,
                        handler,
                        matcher=group.get("matcher"),
                        group_index=outer,
                        handler_index=inner,
                    )
    return None


def is_set_up_anywhere(settings: Settings) -> bool:
    """Return whether any harness starts capscout's hook or server."""
    configs, hooks = ConfigFiles(settings), (row.hook for row in HARNESSES if row.hook)
    has_hook = any(configured_hook(hook, hook.prompt_event, configs) for hook in hooks)
    return has_hook or any(map(is_our_server, configured_servers(settings).servers))


def is_our_hook(command: str) -> bool:
    return "capscout" in command and " hook" in command


def is_our_server(server: ConfiguredServer) -> bool:
    """Return whether this is capscout's server, configured by the user and not by a project."""
    words = (server.launch.command or "", *server.launch.args)
    is_capscout = any(word.rpartition("/")[2].startswith("capscout") for word in words)
    return server.scope in ("user", "local") and "mcp" in server.launch.args and is_capscout
