"""Work out what a conversation asks for now: its last message, and those that it depends on."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from capscout.core.relevance.frame import is_light
from capscout.core.relevance.task import Role, parse_task
from capscout.core.relevance.text.clauses import clauses
from capscout.core.relevance.text.remarks import is_remark, is_small_talk
from capscout.tools.selecting.messages import Answered, Call, Event, Said

_MOST_LEANED_ON = 4  # of the user's messages that have a subject
_OF_A_FOLLOW_UP = 0.3  # "for two people" mostly gives arguments to the subject's tools
_FADING = 0.8  # for each message further back
_READ = 600  # characters, of a message whose manner is judged and of the model's offer
_GOES_ON = re.compile(
    r"(?i)^\W*(?:yes|yeah|yep|sure|(?:and|or) (?:in|for|on|at|the)|(?:and )?(?:what|how) about)\b"
    r"|\b(?:instead|the same|i meant?|that one|go ahead)\b|\bagain\W*$"
)
_REFERRING = frozenset({"it", "that", "them", "those", "one"})


class Ask(NamedTuple):
    text: str
    weight: float
    origin: str  # for a reason; empty for the last message


class Turn(NamedTuple):
    asks: Sequence[Ask]  # none for small talk
    under_way: Sequence[Call]  # unanswered, or answered with no word from the model since
    made: Sequence[Call]  # since this subject began, the latest first
    earlier: Sequence[Call]  # those before that, the latest first


def turn_of(events: Sequence[Event], is_served: Callable[[str], bool]) -> Turn:
    """Read the current turn. `is_served` says whether some tool fits a text by itself."""
    users = [at for at, each in enumerate(events) if isinstance(each, Said) and each.by_user]
    asks: list[Ask] = []
    start, subjects = len(events), 0
    for at in reversed(users):
        text, is_last = _text(events[at]), at == users[-1]
        offer = _offer_before(events, at)
        if is_remark(text) and not is_served(text):
            if is_last and is_small_talk(text):
                start = at
                break
            leans = True
        else:
            leans = at != users[0] and _leans(text, offer, is_served)
            weight = _OF_A_FOLLOW_UP if leans else 1.0
            asks.append(
                Ask(text, weight * _FADING**subjects, "" if is_last else "an earlier message")
            )
            subjects += 1
        start = at
        if leans and is_last and not is_remark(offer) and is_served(offer):
            asks.append(Ask(offer, _OF_A_FOLLOW_UP, "the last answer"))
        if not leans or subjects == _MOST_LEANED_ON:
            break
    made = [each for each in reversed(events[start if users else 0 :]) if isinstance(each, Call)]
    earlier = [each for each in reversed(events[:start]) if isinstance(each, Call)]
    return Turn(asks, _under_way(events), made, earlier)


def _under_way(events: Sequence[Event]) -> list[Call]:
    waiting: dict[str, Call] = {}
    just_answered: list[Call] = []
    for event in events:
        if isinstance(event, Answered):
            just_answered += [waiting.pop(event.id)] if event.id in waiting else []
            continue
        just_answered = []
        if isinstance(event, Call):
            waiting[event.id] = event
    return [*reversed(waiting.values()), *just_answered]


def _text(event: Event) -> str:
    return event.text if isinstance(event, Said) else ""


def _offer_before(events: Sequence[Event], at: int) -> str:
    """Return the end of the model's answer, which is where it offers or asks something."""
    said = next((each for each in reversed(events[:at]) if isinstance(each, Said)), None)
    if said is None or said.by_user:
        return ""
    sentences = re.split(r"(?<=[.!?])\s+|\n+", said.text[-_READ:])
    return " ".join([each for each in sentences if each.endswith("?")] or sentences[-2:])


def _leans(text: str, offer: str, is_served: Callable[[str], bool]) -> bool:
    """Return whether a message depends on earlier ones, as "and in Paris?" does."""
    text = text[:_READ]
    if _GOES_ON.search(text):
        return True
    requests = [each for each in clauses(text) if each.asks]
    if not requests:
        return offer.endswith("?") or not is_served(text)
    need = parse_task(text)
    has_a_subject = any(
        want.role in (Role.OBJECT, Role.PRODUCT, Role.DETAIL) or not is_light(want.term)
        for want in need.wants[: need.asked]
        if want.role is not Role.VALUE
    )
    refers = not _REFERRING.isdisjoint(word.lower() for word in requests[0].words[:2])
    return (refers and bool(requests[0].verb)) or (
        (refers or not has_a_subject) and not is_served(text)
    )
