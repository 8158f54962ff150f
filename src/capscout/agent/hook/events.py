"""Reading each harness's hook input, and writing output in the form that it expects."""

import json
import mmap
import re
from contextlib import suppress
from enum import Enum, auto
from typing import Any, NamedTuple

from capscout.agent.hook import PROBE
from capscout.harnesses.harness import Harness, Hook
from capscout.harnesses.known import HARNESSES, harness_named

# A harness sends its own messages as prompts that start like this.
_NOT_TYPED = re.compile(
    r"\[SYSTEM NOTIFICATION"
    r"|<(?:[\w-]+[-_]notification|teammate-message|local-command-|turn_aborted)"
)
# A person's request may be queued behind a notice of finished background work.
_NOTICES = re.compile(
    r"\A<([\w-]+[-_]notification)>(?s:.*)</\1>\s*(?:Read the output file to retrieve.*\s*)?"
)
# It puts these blocks before what a person typed. One may hold this hook's own earlier output.
_REMINDERS = re.compile(r"(?:<([\w-]+[-_]reminder|hook_context)>.*?</\1>\s*)*+", re.DOTALL)
_PLAIN_HOOK = Hook("", "UserPromptSubmit", "SessionStart")


class EventKind(Enum):
    PROMPT = auto()
    START = auto()  # A conversation begins, resumes, or goes on from a summary.
    COMPACTION = auto()  # Its output would not reach the model.
    TOOL = auto()
    OTHER = auto()


class Event(NamedTuple):
    harness: Harness
    name: str | None
    fields: dict[str, Any]

    @property
    def hook(self) -> Hook:
        return self.harness.hook or _PLAIN_HOOK

    @property
    def kind(self) -> EventKind:
        name, hook = self.name, self.hook
        if name in (hook.prompt_event, _PLAIN_HOOK.prompt_event):
            return EventKind.PROMPT
        if name and name in (hook.start_event, _PLAIN_HOOK.start_event):
            return EventKind.START
        if name and name in (hook.compaction_event, "PreCompact", "PostCompact"):
            return EventKind.COMPACTION
        return EventKind.TOOL if name and name == hook.tool_event else EventKind.OTHER

    @property
    def is_probe(self) -> bool:
        return bool(self.fields.get(PROBE))

    @property
    def conversation_id(self) -> str | None:
        return str(self.fields.get("session_id") or self.fields.get("sessionId") or "") or None

    @property
    def prompt(self) -> str:
        """Return what the person typed, which is empty if the harness wrote all of it."""
        text = self.fields.get("prompt") or self.fields.get("extra", {}).get("user_message", "")
        text = _REMINDERS.sub("", text.strip(), count=1)
        text = _REMINDERS.sub("", _NOTICES.sub("", text), count=1)
        return "" if _NOT_TYPED.match(text) else text

    def tool_argument(self, tools: tuple[str, ...], key: str) -> str:
        """Return an argument of the coming tool call, or "" if that is to none of these tools."""
        arguments = self.fields.get("toolArgs") if self.fields.get("toolName") in tools else {}
        parsed: Any = json.loads(arguments) if isinstance(arguments, str) else arguments
        return str(parsed.get(key, ""))

    def last_compaction(self) -> int | None:
        """Return where the transcript marks its last compaction, if the harness has no event."""
        mark, path = self.hook.compaction_mark, self.fields.get("transcript_path")
        if mark and path:
            with suppress(OSError, ValueError), open(path, "rb") as file:
                with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
                    offset = content.rfind(mark.encode())
                return offset if offset >= 0 else None
        return None

    def output(self, text: str) -> str:
        """Return what to print so that the harness adds `text` to the model's context."""
        form = self.hook.output
        if not text or form == "text":
            return text
        if form == "hookSpecificOutput":
            return json.dumps({form: {"hookEventName": self.name, "additionalContext": text}})
        return json.dumps({form: text})


def read_event(data: bytes, harness_name: str | None) -> Event:
    """Parse the hook's input. If no harness is named, it is the first that sends such events."""
    fields = json.loads(data)
    name = fields.get("hook_event_name") or fields.get("hookEventName")
    if harness_name:
        harness = harness_named(harness_name)
    elif "sessionId" in fields:  # Only one harness spells it so, and it names no event.
        harness = next(h for h in HARNESSES if h.hook and h.hook.output == "additionalContext")
    else:
        senders = (each for each in HARNESSES if each.hook and name == each.hook.prompt_event)
        harness = next(senders, HARNESSES[0])
    return Event(harness, name or _name_by_fields(fields, harness.hook or _PLAIN_HOOK), fields)


def _name_by_fields(fields: dict[str, Any], hook: Hook) -> str | None:
    names = {
        "toolName": hook.tool_event,
        "prompt": hook.prompt_event,
        "source": hook.start_event,
        "trigger": hook.compaction_event,
    }
    return next((name for key, name in names.items() if key in fields), None)
