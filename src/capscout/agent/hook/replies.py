"""Decides how the hook replies to each event from a harness (coding agent).

A prompt gets suggestions, a new context gets the list of shelved skills (those that the harness
does not load), and a tool call may get a permission decision. Imports are deferred so that each
event loads only the code that it needs.
"""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import suppress

from attrs import evolve

from capscout.agent.hook import PROBE, PROBE_ANSWER, Reply
from capscout.agent.hook.events import Event
from capscout.files.cache import DiskCache
from capscout.files.private import make_private_folder
from capscout.harnesses.paths import shelf_folder
from capscout.settings import Settings

# A `Conversation` stores these two flags alongside the ids of the candidates already suggested.
_STARTED, _LISTED = "the context is new", "the shelf was listed"


class Conversation:
    """What the hook has already sent in one conversation, stored as a file of hashes in the cache.

    No prompt text is stored. If the event has no conversation id, nothing is stored at all.
    """

    def __init__(self, event: Event, settings: Settings) -> None:
        self.file, self._sent = None, set()
        if event.conversation_id:
            cache = DiskCache(settings.cache_dir, "hook", version=1)
            # The key includes the last compaction, so that a compacted context starts afresh.
            key = f"{event.conversation_id} {event.last_compaction()}"
            self.file = cache.path(key)
            if self.file and self.file.exists():
                with suppress(OSError):
                    self._sent = set(self.file.read_bytes().split())
            else:
                self.file = cache.writable_path(key)

    def has(self, key: str) -> bool:
        return _digest(key).encode() in self._sent

    def forget(self) -> None:
        if self.file:
            with suppress(OSError):
                self.file.unlink()

    def appends(self, *keys: str) -> dict[str, str]:
        """Return the `Reply.appends` value that records these keys as sent."""
        lines = "".join(f"{_digest(key)}\n" for key in keys)
        return {str(self.file): lines} if self.file and lines else {}


def replies_to(event: Event) -> Iterator[Reply]:
    """Yield the quickest reply first. Each later one is better, and replaces it."""
    if event.kind == "tool":
        yield from _permission(event)
        return
    settings = Settings.load()
    cwd = event.fields.get("cwd") or settings.cwd
    settings = evolve(settings, harness=event.harness.name, offline=True, cwd=cwd)
    conversation = Conversation(event, settings)
    if event.fields.get(PROBE):
        next(_replies_to_prompt(event, settings, conversation))
        yield Reply(event.output(PROBE_ANSWER))
    elif event.kind == "prompt":
        yield from _replies_to_prompt(event, settings, conversation)
    elif event.kind == "compaction":  # Its output would not reach the model.
        conversation.forget()
        yield Reply("", conversation.appends(_STARTED))
    elif event.kind == "start":
        source = event.fields.get("source")
        if source not in ("resume", "new"):  # A "new" start may follow the first prompt.
            conversation.forget()
        if not (source == "resume" and conversation.has(_LISTED)):
            # If the listing misses the time limit, this flag makes the next prompt send it.
            yield Reply("", conversation.appends(_STARTED))
            yield Reply(event.output(_listing(settings)), conversation.appends(_LISTED))


def _permission(event: Event) -> Iterator[Reply]:
    """Ask before a command that needs a person's approval, and allow reading shelved skills.

    This reads no settings file, so that a broken one cannot disable the approval prompt.
    """
    from capscout.agent.approval import needs_approval

    if needs_approval(event.tool_argument(("bash", "powershell"), "command")):
        reason = "capscout: only a person may approve this command"
        yield Reply(json.dumps({"permissionDecision": "ask", "permissionDecisionReason": reason}))
    elif os.path.isabs(path := event.tool_argument(("view",), "path")):
        shelf = os.path.realpath(shelf_folder(Settings()))
        if os.path.commonpath([shelf, os.path.realpath(path)]) == shelf:
            yield Reply(json.dumps({"permissionDecision": "allow"}))


def _replies_to_prompt(
    event: Event, settings: Settings, conversation: Conversation
) -> Iterator[Reply]:
    """Yield suggestions for the prompt, preceded by the shelf listing if that is still unsent."""
    from capscout.agent.hook.advice import advice_text, candidates_to_suggest

    has_start_event = event.hook.start_event and event.last_compaction() is None
    is_new = conversation.has(_STARTED) if has_start_event else conversation.file
    listing = None
    for candidates in candidates_to_suggest(event.prompt, settings, conversation.has):
        text, ids = advice_text(candidates, settings.harness), [each.id for each in candidates]
        offers = {}
        if candidates and event.conversation_id:
            from capscout.scout.usage.offers import offer_lines, offers_file

            with suppress(OSError):
                make_private_folder(settings.data_dir)
            offers[str(offers_file(settings))] = offer_lines(candidates, event.conversation_id)
        if listing is None:  # The listing may be slow, so the advice is first sent alone.
            yield Reply(event.output(text), conversation.appends(*ids) | offers)
        if is_new and not conversation.has(_LISTED):
            listing = _listing(settings) if listing is None else listing
            output = event.output("\n".join(filter(None, [listing, text])))
            yield Reply(output, conversation.appends(_LISTED, *ids) | offers)


def _listing(settings: Settings) -> str:
    shelf = shelf_folder(settings)
    if not (os.path.isdir(shelf) and os.listdir(shelf)):
        return ""
    from capscout.agent.hook.listing import shelf_listing

    return shelf_listing(settings)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:24]
