"""Parses the event that a harness (coding agent) sends to the hook, and formats the reply."""

import json
import mmap
import re
from contextlib import suppress
from typing import Any, Literal, NamedTuple

from capscout.harnesses.harness import Harness, Hook
from capscout.harnesses.table import HARNESSES, harness_named

EventKind = Literal["prompt", "start", "compaction", "tool", "other"]

# A harness sends its own messages as prompts that start like this.
_FROM_THE_HARNESS = (
    r"\[SYSTEM NOTIFICATION"
    r"|<(?:[\w-]+[-_]notification|teammate-message|local-command-|turn_aborted)"
)
# The user's text may follow a notice that background work has finished.
_NOTICES = r"\A<([\w-]+[-_]notification)>(?s:.*)</\1>\s*(?:Read the output file to retrieve.*\s*)?"
# A harness puts these blocks before the user's text. They may contain the hook's earlier output.
_REMINDERS = r"(?s)\A(?:<([\w-]+[-_]reminder|hook_context)>.*?</\1>\s*)*+"
_DEFAULT_HOOK = Hook("", "UserPromptSubmit", "SessionStart")
# An event that has no name is recognized by the first of these fields that it has.
_KIND_BY_FIELD: tuple[tuple[str, EventKind], ...] = (
    ("toolName", "tool"),
    ("prompt", "prompt"),
    ("source", "start"),
    ("trigger", "compaction"),
)


class Event(NamedTuple):
    harness: Harness
    hook: Hook
    kind: EventKind
    name: str | None
    fields: dict[str, Any]

    @property
    def conversation_id(self) -> str:
        return str(self.fields.get("session_id") or self.fields.get(self.hook.session_key) or "")

    @property
    def prompt(self) -> str:
        """Return what the user typed, without any text that the harness added."""
        text: str = self.fields.get("prompt") or self.fields.get("extra", {}).get(
            "user_message", ""
        )
        text = text.strip()
        if not text.startswith(("<", "[")):
            return text
        for block in (_REMINDERS, _NOTICES, _REMINDERS):
            text = re.sub(block, "", text)
        return "" if re.match(_FROM_THE_HARNESS, text) else text

    def tool_argument(self, tools: tuple[str, ...], key: str) -> str:
        """Return an argument of the pending tool call, or "" if the tool is not one of `tools`."""
        arguments = self.fields.get("toolArgs") if self.fields.get("toolName") in tools else {}
        parsed: Any = json.loads(arguments) if isinstance(arguments, str) else arguments
        return str(parsed.get(key, ""))

    def last_compaction(self) -> int | None:
        """Return the transcript offset of the last context compaction, or None if there is none.

        This applies only to harnesses that send no event when they compact the context.
        """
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
    """Parse the hook's input. Without `harness_name`, infer the harness from the event's format."""
    fields = json.loads(data)
    name = fields.get("hook_event_name") or fields.get("hookEventName")
    senders = (row for row in HARNESSES if row.hook and _is_sent_by(row.hook, name, fields))
    harness = harness_named(harness_name) if harness_name else next(senders, HARNESSES[0])
    hook = harness.hook or _DEFAULT_HOOK
    names: dict[EventKind, list[str | None]] = {
        "tool": [hook.tool_event],
        "prompt": [hook.prompt_event, _DEFAULT_HOOK.prompt_event],
        "start": [hook.start_event, _DEFAULT_HOOK.start_event],
        "compaction": [hook.compaction_event, "PreCompact", "PostCompact"],
    }
    name = name or next((names[kind][0] for key, kind in _KIND_BY_FIELD if key in fields), None)
    kind: EventKind = next((each for each in names if name and name in names[each]), "other")
    return Event(harness, hook, kind, name, fields)


def _is_sent_by(hook: Hook, name: str | None, fields: dict[str, Any]) -> bool:
    has_own_key = hook.session_key != _DEFAULT_HOOK.session_key and hook.session_key in fields
    return has_own_key or name == hook.prompt_event
