"""Checks that a harness (coding agent) will run capscout's prompt hook and MCP server.

Both are started to see whether they respond. Only the commands in the user's own settings are run,
since a project's settings are untrusted.
"""

import hashlib
import json
import os
import re
import subprocess
from collections.abc import Iterator
from contextlib import suppress

from capscout.agent.doctor import Check
from capscout.agent.hook import PROBE, PROBE_ANSWER
from capscout.agent.setup.applying import unedited_skills
from capscout.agent.setup.detection import ConfiguredHook, configured_hook, is_our_server
from capscout.agent.setup.editing import SettingsPlan
from capscout.core.errors import CapscoutError
from capscout.core.values.text import counted, listed
from capscout.files.threads import run_blocking
from capscout.harnesses.config_files import ConfigFiles, as_items, as_table
from capscout.harnesses.harness import Harness, Hook
from capscout.harnesses.installed.shelf import read_shelf
from capscout.harnesses.paths import scope_of, user_path
from capscout.harnesses.servers.configured import configured_servers
from capscout.settings import Settings
from capscout.tools.mcp_client import describe_server

_TIMEOUT_SECONDS = 30
_MISSING = "not in your settings"
_HASHED_FIELDS = ("type", "command", "timeout", "async", "statusMessage")


async def check_integration(harness: Harness, settings: Settings) -> list[Check]:
    """Check the hook, the MCP server, the rest of the setup, and access to shelved skills."""
    checks = []
    if harness.hook and harness.hook.layout != "manual":
        checks.append(await run_blocking(_check_hook, harness, harness.hook, ConfigFiles(settings)))
    if harness.mcp_files:
        checks.append(await _check_server(harness, settings))
    if any(check.message != _MISSING for check in checks):
        checks += _check_setup(harness, settings)
    # The model learns of shelved skills from the hook or, if the harness has none, the server.
    if checks and not checks[0].ok:
        checks += check_shelf(settings, harness.title)
    return checks


def check_shelf(settings: Settings, reader: str) -> Iterator[Check]:
    """Report any shelved skills (those kept out of the model's context) as hidden from `reader`."""
    if shelved := read_shelf(settings):
        message = f"nothing tells {reader} about the {counted(len(shelved), 'skill')} on the shelf"
        yield Check("shelf", False, message, "capscout unshelve --all  # or fix the hook")


def _setup_command(harness: Harness) -> str:
    return f"capscout setup {harness.name} --apply"


def _check_hook(harness: Harness, hook: Hook, configs: ConfigFiles) -> Check:
    if not (ours := configured_hook(hook, hook.prompt_event, configs)):
        return Check("hook", False, _MISSING, _setup_command(harness))
    if problem := next(_reasons_hook_is_skipped(harness, hook, configs), None):
        return Check("hook", False, *problem)
    event = {"hook_event_name": hook.prompt_event, "prompt": "fill in a form", PROBE: True}
    for _ in range(2):  # The first run may time out while it builds the search index.
        with suppress(subprocess.TimeoutExpired):
            done = subprocess.run(
                # This is the user's own command, which the harness also runs in a shell.
                ours.command,
                shell=True,
                input=json.dumps({**event, "cwd": str(configs.settings.cwd)}).encode(),
                capture_output=True,
                timeout=_TIMEOUT_SECONDS,
            )
            if PROBE_ANSWER.encode() in done.stdout:
                return Check("hook", True, "answers")
    fix = f"remove that hook from your settings, then run {_setup_command(harness)}"
    return Check("hook", False, f"no answer from `{ours.command}`", fix)


def _reasons_hook_is_skipped(
    harness: Harness, hook: Hook, configs: ConfigFiles
) -> Iterator[tuple[str, str]]:
    """Yield each reason why the harness skips a hook that is in its settings, with the fix."""
    templates, title = hook.off_in or harness.settings_files, harness.title
    if hook.project_trust:
        trusted = as_items(configs.read_template(hook.project_trust).get("trustedFolders"))
        if not any(configs.settings.cwd.is_relative_to(str(folder)) for folder in trusted):
            templates = tuple(template for template in templates if scope_of(template) == "user")
    for setting, off in hook.off_when:
        value, file = next(configs.values(templates, *setting.split(".")), (None, ""))
        if value is off:
            yield "all hooks are switched off", f"remove {setting} from {file}"
    if hook.trusted_folders and _is_folder_distrusted(harness, hook.trusted_folders, configs):
        message = f"{title} runs no hook or server in a folder that you do not trust"
        yield message, f"run /permissions in {title}, if you trust this folder"
    setting = hook.disabled_list or ""
    for event in hook.events:
        if ours := configured_hook(hook, event, configs):
            for names, file in configs.values(harness.settings_files, *setting.split(".")):
                if ours.handler.get("name", ours.command) in as_items(names):
                    yield "it is switched off", f"remove it from {setting} in {file}"
            if hook.needs_trust and (problem := _why_untrusted(harness, hook, ours, configs)):
                yield problem, f"run /hooks in {title}, and trust and enable capscout's hooks"


def _is_folder_distrusted(harness: Harness, template: str, configs: ConfigFiles) -> bool:
    """Return whether Gemini CLI's most specific rule for the working folder is DO_NOT_TRUST.

    If no rule matches, Gemini CLI asks the user when it starts.
    """
    if configs.setting(harness, "security", "folderTrust", "enabled")[0] is False:
        return False
    cwd = configs.settings.cwd
    rules = {
        folder: rule
        for folder, rule in configs.read_template(template).items()
        if cwd.is_relative_to(os.path.dirname(folder) if rule == "TRUST_PARENT" else folder)
    }
    return bool(rules) and rules[max(rules, key=len)] == "DO_NOT_TRUST"


def _why_untrusted(
    harness: Harness, hook: Hook, ours: ConfiguredHook, configs: ConfigFiles
) -> str | None:
    """Return why Codex skips the hook, or None if it runs it.

    Codex records trust under the hook's position in its file, with a hash of its definition.
    """
    name = re.sub(r"(?<!^)(?=[A-Z])", "_", ours.event).lower()
    folder, file = os.path.split(user_path(hook.place, configs.settings))
    paths = (os.path.join(each, file) for each in (folder, os.path.realpath(folder)))
    keys = (f"{path}:{name}:{ours.group_index}:{ours.handler_index}" for path in paths)
    states = (configs.setting(harness, "hooks", "state", key)[0] for key in keys)
    state = as_table(next(filter(None, states), None))

    handler = {"timeout": 600, "async": False}
    handler |= {key: value for key, value in ours.handler.items() if key in _HASHED_FIELDS}
    definition: dict[str, object] = {"event_name": name, "hooks": [handler]}
    if ours.matcher is not None and ours.event != hook.prompt_event:
        definition["matcher"] = ours.matcher
    written = json.dumps(definition, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    if state.get("enabled") is False:
        return f"it is switched off for {ours.event}"
    if "trusted_hash" not in state:
        return f"it is not trusted for {ours.event}, so {harness.title} skips it"
    if state["trusted_hash"] != f"sha256:{hashlib.sha256(written.encode()).hexdigest()}":
        return f"it has changed since it was trusted for {ours.event}, so {harness.title} skips it"
    return None


async def _check_server(harness: Harness, settings: Settings) -> Check:
    configured = await run_blocking(configured_servers, settings)
    servers = (*configured.servers, *configured.switched_off)
    server = next((s for s in servers if is_our_server(s) and harness.name in s.harnesses), None)
    if not server:
        return Check("server", False, _MISSING, _setup_command(harness))
    if server.off:
        return Check("server", False, server.off, f"switch {server.name} on in {harness.title}")
    try:
        tools = (await describe_server(server.launch, _TIMEOUT_SECONDS)).tools
    except CapscoutError as error:
        fix = f"pip install '.[mcp]'  # in capscout's clone; then {_setup_command(harness)}"
        return Check("server", False, f"no answer: {error}", fix)
    return Check("server", True, f"answers, with {len(tools)} tools")


def _check_setup(harness: Harness, settings: Settings) -> Iterator[Check]:
    """Report the parts that another run of `capscout setup` would change."""
    try:
        plan = SettingsPlan(harness, settings, undo=False)
    except CapscoutError as error:
        fix = f"capscout setup {harness.name}"
        yield Check("setup", False, f"cannot be completed: {error}", fix)
        return
    parts = {each.part[0].lower() + each.part[1:] for each in plan.added + plan.removed}
    for shipped, installed in unedited_skills(harness, settings).items():
        if (shipped / "SKILL.md").read_bytes() != (installed / "SKILL.md").read_bytes():
            parts.add("capscout's own skills")
    if parts:
        message = f"missing or out of date: {listed(sorted(parts), len(parts))}"
        yield Check("setup", False, message, _setup_command(harness))
