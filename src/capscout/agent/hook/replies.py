"""Decides what the hook replies to each kind of event, and remembers what it has already said.

Only a prompt needs the search, so the other events do not import it.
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

# A conversation remembers these two facts as it does the ids of the candidates that were named.
_STARTED, _LISTED = "the context is new", "the shelf was listed"


class Conversation:
    """What the hook has said in one conversation, as a file of digests in the cache.

    Nothing of a prompt is stored. Without a conversation's id, nothing is stored at all.
    """

    def __init__(self, event: Event, settings: Settings) -> None:
        self.file, self._said = None, set()
        if event.conversation_id:
            cache = DiskCache(settings.cache_dir, "hook", version=1)
            # A compaction that shows only in the transcript starts a new file.
            key = f"{event.conversation_id} {event.last_compaction()}"
            self.file = cache.path(key)
            if self.file and self.file.exists():
                with suppress(OSError):
                    self._said = set(self.file.read_bytes().split())
            else:
                self.file = cache.writable_path(key)

    def has(self, key: str) -> bool:
        return _digest(key).encode() in self._said

    def forget(self) -> None:
        if self.file:
            with suppress(OSError):
                self.file.unlink()

    def appends(self, *keys: str) -> dict[str, str]:
        """Return what a reply must append for these keys to count as said."""
        lines = "".join(f"{_digest(key)}\n" for key in keys)
        return {str(self.file): lines} if self.file and lines else {}


def replies_to(event: Event) -> Iterator[Reply]:
    """Yield the quickest reply first. Each later one is better, and takes its place."""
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
            # If the listing is too late, this makes the next prompt bring it.
            yield Reply("", conversation.appends(_STARTED))
            yield Reply(event.output(_listing(settings)), conversation.appends(_LISTED))


def _permission(event: Event) -> Iterator[Reply]:
    """Ask before a command that needs a person's approval, and allow reading the shelf.

    This reads no settings file, so that a broken one cannot switch the question off.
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
    """Name what fits, after the shelf's listing if no start event has delivered that."""
    from capscout.agent.hook.advice import advice_text, candidates_to_name

    has_start_event = event.hook.start_event and event.last_compaction() is None
    is_new = conversation.has(_STARTED) if has_start_event else conversation.file
    listing = None
    for candidates in candidates_to_name(event.prompt, settings, conversation.has):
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
