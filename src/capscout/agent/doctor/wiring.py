"""Whether a harness really runs capscout's hook and server."""

import hashlib
import json
import os
import re
import subprocess
from collections.abc import Iterator
from contextlib import suppress

from capscout.agent.doctor.check import Check
from capscout.agent.hook import PROBE
from capscout.agent.setup.applying import plan_settings
from capscout.agent.setup.skills import unedited_skills
from capscout.agent.setup.wired import WiredHook, is_our_server, wired_hook
from capscout.core.errors import CapscoutError
from capscout.core.values.text import counted, listed
from capscout.files.threads import run_blocking
from capscout.harnesses import Harness
from capscout.harnesses.config_files import ConfigFiles, as_items, as_table
from capscout.harnesses.harness import Hook, scope_of
from capscout.harnesses.servers.configured import configured_servers
from capscout.harnesses.shelved import read_shelf
from capscout.settings import Settings
from capscout.tools.mcp_client import describe_server

_PATIENCE_SECONDS = 30
_MISSING = "not in your settings"
_TRUSTED_FIELDS = ("type", "command", "timeout", "async", "statusMessage")


async def check_wiring(harness: Harness, settings: Settings) -> list[Check]:
    """Check the hook and the server, then that the setup is whole and that the shelf is offered."""
    found = [await run_blocking(_hook, harness, settings), await _server(harness, settings)]
    checks = [check for check in found if check]
    if any(check.says != _MISSING for check in checks):
        checks += _outdated(harness, settings)
    # The hook lists the shelf. Only where there can be none does the server have to do.
    if checks and not checks[0].ok:
        checks += unoffered_shelf(settings, harness.title)
    return checks


def unoffered_shelf(settings: Settings, title: str = "any agent") -> Iterator[Check]:
    if shelved := read_shelf(settings):
        says = f"nothing tells {title} of the {counted(len(shelved), 'skill')} on the shelf"
        yield Check("shelf", False, says, "capscout unshelve --all  # or mend the hook")


def _setup_command(harness: Harness) -> str:
    return f"capscout setup {harness.name} --apply"


def _hook(harness: Harness, settings: Settings) -> Check | None:
    if not (hook := harness.hook) or hook.layout == "manual":
        return None
    if not (wired := wired_hook(harness.name, settings)):
        return Check("hook", False, _MISSING, _setup_command(harness))
    if fault := next(_reasons_not_to_run(harness, hook, ConfigFiles(settings)), None):
        return Check("hook", False, *fault)
    # The first run may use up the hook's own time limit on building the index.
    if any(_answers(wired.command, hook, settings) for _ in range(2)):
        return Check("hook", True, "answers")
    mend = f"take that out of your settings; {_setup_command(harness)}"
    return Check("hook", False, f"no answer from `{wired.command}`", mend)


def _answers(command: str, hook: Hook, settings: Settings) -> bool:
    event = {"hook_event_name": hook.prompt_event, "prompt": "fill in a form", PROBE: True}
    with suppress(subprocess.TimeoutExpired):
        done = subprocess.run(
            command,  # It is the user's own, and the harness too gives it to a shell.
            shell=True,
            input=json.dumps({**event, "cwd": str(settings.cwd)}).encode(),
            capture_output=True,
            timeout=_PATIENCE_SECONDS,
        )
        return b"the hook answers" in done.stdout
    return False


def _reasons_not_to_run(
    harness: Harness, hook: Hook, files: ConfigFiles
) -> Iterator[tuple[str, str]]:
    """Yield each reason why the harness skips a hook that is in its settings, with its mend."""
    places = hook.off_in or harness.settings_files
    if hook.project_trust:
        trusted = as_items(files.read(files.path(hook.project_trust)).get("trustedFolders"))
        if not any(files.settings.cwd.is_relative_to(str(folder)) for folder in trusted):
            places = tuple(place for place in places if scope_of(place) == "user")
    for setting, off in hook.off_when:
        values = files.values(places, *setting.split("."))
        value, file = next(values, (None, ""))
        if value is off:
            yield "all hooks are switched off", f"take {setting} out of {file}"
    if hook.trusted_folders and _is_folder_distrusted(harness, hook.trusted_folders, files):
        says = f"{harness.title} runs no hook or server in a folder that you do not trust"
        yield says, f"run /permissions in {harness.title}, if you trust this folder"
    for event in hook.events:
        if not (wired := wired_hook(harness.name, files.settings, event)):
            continue
        if setting := hook.disabled_list or "":
            for names, file in files.setting(harness.name, *setting.split(".")):
                if wired.handler.get("name", wired.command) in as_items(names):
                    yield "it is switched off", f"take it out of {setting} in {file}"
        if hook.needs_trust and (fault := _distrust(harness, hook, event, wired, files)):
            yield fault, f"run /hooks in {harness.title}, and trust and enable capscout's hooks"


def _is_folder_distrusted(harness: Harness, place: str, files: ConfigFiles) -> bool:
    """The most specific rule decides. With none, Gemini CLI asks the user when it starts."""
    switch = files.setting(harness.name, "security", "folderTrust", "enabled")
    if next(switch, (True, ""))[0] is False:
        return False
    rules = {
        folder: rule
        for folder, rule in files.read(files.path(place)).items()
        if files.settings.cwd.is_relative_to(
            os.path.dirname(folder) if rule == "TRUST_PARENT" else folder
        )
    }
    return bool(rules) and rules[max(rules, key=len)] == "DO_NOT_TRUST"


def _distrust(
    harness: Harness, hook: Hook, event: str, wired: WiredHook, files: ConfigFiles
) -> str | None:
    """Return why Codex skips a hook. It trusts one by its position and a hash of its definition."""
    name = re.sub(r"(?<!^)(?=[A-Z])", "_", event).lower()
    file, (group, index) = files.path(hook.place), wired.position
    spellings = (file, os.path.join(os.path.realpath(os.path.dirname(file)), "hooks.json"))
    states = (
        state
        for path in spellings
        for state, _ in files.setting(
            harness.name, "hooks", "state", f"{path}:{name}:{group}:{index}"
        )
    )
    state = as_table(next(states, None))
    handler = {"timeout": 600, "async": False}
    handler |= {key: value for key, value in wired.handler.items() if key in _TRUSTED_FIELDS}
    definition: dict[str, object] = {"event_name": name, "hooks": [handler]}
    if wired.matcher is not None and event != hook.prompt_event:
        definition["matcher"] = wired.matcher
    written = json.dumps(definition, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    if state.get("enabled") is False:
        return f"it is switched off for {event}"
    if "trusted_hash" not in state:
        return f"it is not trusted for {event}, so {harness.title} skips it"
    if state["trusted_hash"] != f"sha256:{hashlib.sha256(written.encode()).hexdigest()}":
        return f"it has changed since it was trusted for {event}, so {harness.title} skips it"
    return None


async def _server(harness: Harness, settings: Settings) -> Check | None:
    if not harness.mcp_files:
        return None
    configured = await run_blocking(configured_servers, settings)
    servers = (*configured.servers, *configured.switched_off)
    server = next((s for s in servers if is_our_server(s) and harness.name in s.harnesses), None)
    if not server:
        return Check("server", False, _MISSING, _setup_command(harness))
    if server.off:
        return Check("server", False, server.off, f"switch {server.name} on in {harness.title}")
    try:
        tools = (await describe_server(server.launch, _PATIENCE_SECONDS)).tools
    except CapscoutError as error:
        mend = f"pip install '.[mcp]'  # in capscout's clone; then {_setup_command(harness)}"
        return Check("server", False, f"no answer: {error}", mend)
    return Check("server", True, f"answers, with {len(tools)} tools")


def _outdated(harness: Harness, settings: Settings) -> Iterator[Check]:
    try:
        plan = plan_settings(harness, settings, undo=False)
    except CapscoutError as error:
        yield Check(
            "setup", False, f"cannot be completed: {error}", f"capscout setup {harness.name}"
        )
        return
    parts = {each.part[0].lower() + each.part[1:] for each in plan.added + plan.removed}
    for shipped, installed in unedited_skills(harness, settings).items():
        if (shipped / "SKILL.md").read_bytes() != (installed / "SKILL.md").read_bytes():
            parts.add("capscout's own skills")
    if parts:
        says = f"missing or out of date: {listed(sorted(parts), len(parts))}"
        yield Check("setup", False, says, _setup_command(harness))
