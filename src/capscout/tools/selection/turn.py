"""Finds what the user currently asks for in a conversation.

That is the last message and, if it is a follow-up such as "yes, do it", the messages that it
depends on.
"""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from capscout.core.relevance.frame import is_light_verb
from capscout.core.relevance.task import Role, parse_task
from capscout.core.relevance.text.clauses import clauses
from capscout.core.relevance.text.remarks import is_remark, is_small_talk
from capscout.tools.selection.messages import Event, TextMessage, ToolCall, ToolResult

_MAX_REQUESTS = 4
_FOLLOW_UP_WEIGHT = 0.3  # a follow-up such as "for two people" mostly gives arguments
_MAX_CHARACTERS = 600  # that are read to tell whether a message is a follow-up
_FOLLOW_UP = re.compile(
    r"(?i)^\W*(?:yes|yeah|yep|sure|(?:and|or) (?:in|for|on|at|the)|(?:and )?(?:what|how) about)\b"
    r"|\b(?:instead|the same|i meant?|that one|go ahead)\b|\bagain\W*$"
)
_PRONOUNS = frozenset({"it", "that", "them", "those", "one"})


class UserRequest(NamedTuple):
    text: str
    weight: float
    origin: str  # shown in explanations; empty for the last message


class Turn(NamedTuple):
    """The current task. Each list of calls has the latest first."""

    requests: Sequence[UserRequest]  # none for small talk
    pending: Sequence[ToolCall]  # unanswered, or answered with no message since
    calls: Sequence[ToolCall]  # all that were made for this task
    earlier_calls: Sequence[ToolCall]


def current_turn(events: Sequence[Event], has_tool_for: Callable[[str], bool]) -> Turn:
    """Read back from the user's last message to the one that began the current task."""
    messages = [
        (at, e.text) for at, e in enumerate(events) if isinstance(e, TextMessage) and e.by_user
    ]
    requests: list[UserRequest] = []
    start = 0
    for start, text in reversed(messages):
        is_first, is_last = start == messages[0][0], start == messages[-1][0]
        offer = _offer_before(events, start)
        if is_remark(text) and not has_tool_for(text):
            is_follow_up = not (is_last and is_small_talk(text))
        else:
            is_follow_up = not is_first and _is_follow_up(text, offer, has_tool_for)
            weight = _FOLLOW_UP_WEIGHT if is_follow_up else 1.0
            requests.append(UserRequest(text, weight, "" if is_last else "an earlier message"))
        if is_follow_up and is_last and not is_remark(offer) and has_tool_for(offer):
            requests.append(UserRequest(offer, _FOLLOW_UP_WEIGHT, "the last answer"))
        if not is_follow_up or len(requests) > _MAX_REQUESTS:
            break
    return Turn(requests, _pending_calls(events), _calls(events[start:]), _calls(events[:start]))


def _calls(events: Sequence[Event]) -> list[ToolCall]:
    return [each for each in reversed(events) if isinstance(each, ToolCall)]


def _pending_calls(events: Sequence[Event]) -> list[ToolCall]:
    """Return the calls with no result yet, and those whose results end the conversation."""
    waiting: dict[str, ToolCall] = {}
    just_answered: list[ToolCall] = []
    for event in events:
        if not isinstance(event, ToolResult):
            just_answered = []
        elif event.id in waiting:
            just_answered.append(waiting.pop(event.id))
        if isinstance(event, ToolCall):
            waiting[event.id] = event
    return [*reversed(waiting.values()), *just_answered]


def _offer_before(events: Sequence[Event], at: int) -> str:
    """Return the end of the model's preceding answer, where it offers or asks something."""
    answer = next((each for each in reversed(events[:at]) if isinstance(each, TextMessage)), None)
    if answer is None or answer.by_user:
        return ""
    sentences = re.split(r"(?<=[.!?])\s+|\n+", answer.text[-_MAX_CHARACTERS:])
    return " ".join([each for each in sentences if each.endswith("?")] or sentences[-2:])


def _is_follow_up(text: str, offer: str, has_tool_for: Callable[[str], bool]) -> bool:
    """Return whether a message depends on earlier ones, as "and in Paris?" does."""
    text = text[:_MAX_CHARACTERS]
    if _FOLLOW_UP.search(text):
        return True
    request = next((each for each in clauses(text) if each.is_request), None)
    if request is None:
        return offer.endswith("?") or not has_tool_for(text)
    if not _PRONOUNS.isdisjoint(word.lower() for word in request.words[:2]):
        return bool(request.verb) or not has_tool_for(text)
    task = parse_task(text)
    has_subject = any(
        word.role in (Role.OBJECT, Role.PRODUCT, Role.DETAIL) or not is_light_verb(word.term)
        for word in task.terms
        if word.role not in (Role.VALUE, Role.PASTED)
    )
    return not has_subject and not has_tool_for(text)
