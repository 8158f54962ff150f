"""What the hook replies to each kind of event.

The search is imported only where it is needed, since most events need none of it.
"""

import json
import os
from collections.abc import Iterator

from attrs import evolve

from capscout.agent.hook.conversation import Conversation, Reply
from capscout.agent.hook.events import Event, EventKind
from capscout.harnesses.approval import needs_approval
from capscout.harnesses.places import shelf_folder
from capscout.settings import Settings

_STARTED, _LISTED = "the context is new", "the shelf was listed"


def replies_to(event: Event) -> Iterator[Reply]:
    """Yield the quickest reply first. Each later one is better, and takes its place."""
    if event.kind is EventKind.TOOL and not event.is_probe:
        yield from _permission(event)
        return
    settings = Settings.load()
    cwd = event.fields.get("cwd") or settings.cwd
    settings = evolve(settings, harness=event.harness.name, offline=True, cwd=cwd)
    conversation = _conversation(event, settings)
    if event.is_probe:
        from capscout.agent.hook.advice import advice

        next(advice(event.prompt, settings, Conversation(None, None)))
        yield Reply(event.output("capscout: the hook answers"))
    elif event.kind is EventKind.PROMPT:
        yield from _replies_to_prompt(event, settings, conversation)
    elif event.kind is EventKind.COMPACTION:
        conversation.forget()
        yield Reply("", conversation.appends(_STARTED))
    elif event.kind is EventKind.START:
        source = event.fields.get("source")
        if source not in ("resume", "new"):  # A "new" start may follow the first prompt.
            conversation.forget()
        if not (source == "resume" and conversation.has(_LISTED)):
            yield Reply("", conversation.appends(_STARTED))  # A prompt brings a late listing.
            yield Reply(event.output(_listing(settings)), conversation.appends(_LISTED))


def _permission(event: Event) -> Iterator[Reply]:
    """Ask before a command that needs a person, and allow reading the shelf.

    This reads no settings file, so that a broken one cannot switch the question off.
    """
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
    """Name what fits. The shelf's listing goes first if no start event has delivered it."""
    from capscout.agent.hook.advice import advice

    has_start_event = event.hook.start_event and event.last_compaction() is None
    is_new = conversation.has(_STARTED) if has_start_event else conversation.is_remembered
    listing = None
    for text, things in advice(event.prompt, settings, conversation):
        ids, offers = [thing.id for thing in things], {}
        if things and event.conversation_id:
            from capscout.scout.usage.offers import offer_lines, offers_file

            offers[str(offers_file(settings))] = offer_lines(things, event.conversation_id)
        if listing is None:
            yield Reply(event.output(text), conversation.appends(*ids) | offers)
        if is_new and not conversation.has(_LISTED):  # It comes second, since it may be slow.
            listing = _listing(settings) if listing is None else listing
            output = event.output("\n".join(filter(None, [listing, text])))
            yield Reply(output, conversation.appends(_LISTED, *ids) | offers)


def _conversation(event: Event, settings: Settings) -> Conversation:
    """Return the conversation's memory, which a compaction in the transcript starts afresh."""
    folder = os.path.join(settings.cache_dir, "hook") if settings.cache_dir else None
    name, compaction = event.conversation_id, event.last_compaction()
    return Conversation(folder, f"{name} {compaction}" if name and compaction else name)


def _listing(settings: Settings) -> str:
    shelf = shelf_folder(settings)
    if not (os.path.isdir(shelf) and os.listdir(shelf)):
        return ""
    from capscout.agent.hook.listing import shelf_listing

    return shelf_listing(settings)
