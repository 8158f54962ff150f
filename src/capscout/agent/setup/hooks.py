"""Writing capscout's hook into a harness's settings, in each layout."""

import json
import shlex
from collections.abc import Iterator
from pathlib import Path

from capscout.agent.setup.addition import HOOK, Addition, Step, own_command, shelf_mark
from capscout.harnesses import Harness
from capscout.harnesses.harness import user_path
from capscout.harnesses.places import shelf_folder
from capscout.settings import Settings

# The hook asks before a guarded shell command, and lets the model view a shelved skill.
_WATCHED_TOOLS = "bash|powershell|view"


def hook_additions(harness: Harness, settings: Settings) -> Iterator[Addition]:
    if not (hook := harness.hook):
        return
    file, words = user_path(hook.place, settings), own_command("hook", harness.name)
    # Whatever becomes of capscout, the prompt goes through.
    command = f"{shlex.join(words)} || true"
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
            plugin = plugin.replace("SHELF", json.dumps(shelf_mark(Path(shelf_folder(settings)))))
            yield Addition(HOOK, file, (), plugin.replace("= COMMAND", f"= {json.dumps(words)}"))


def hook_steps(harness: Harness, settings: Settings) -> Iterator[Step]:
    """Yield what the user must do by hand."""
    if not (hook := harness.hook):
        yield Step(HOOK, "No hook is known that can add context here, so the skill does its job.")
    elif hook.needs_trust:
        title = harness.title
        yield Step(HOOK, f"Then run /hooks in {title}, which runs a hook only once you trust it.")
    elif hook.layout == "manual":
        command = json.dumps(shlex.join(own_command("hook", harness.name)))
        text = f"hooks:\n  {hook.prompt_event}:\n    - command: {command}"
        yield Step(HOOK, f"Merge this into {user_path(hook.place, settings)}:", text)
