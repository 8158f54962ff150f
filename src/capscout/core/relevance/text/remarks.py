"""Recognise messages that name no subject. The matchers, the hook and `select` all ask here."""

import re

from capscout.core.relevance.text.terms import terms_of, words
from capscout.core.relevance.text.wording import CONVERSATIONAL

_LONGEST_REMARK = 600  # characters
_ASSENTS = """
    yes yeah yep yup sure ahead proceed continue confirm confirmed approve approved retry again
    please absolutely definitely correct si oui ja
"""
_COURTESIES = """
    thanks thank thx cheers appreciate appreciated bye goodbye hello hi hey morning afternoon
    evening night welcome lol haha no nope nah never nevermind stop
"""
_FILLERS = """
    go going try carry sound exactly alright awesome amazing excellent wonderful brilliant lovely
    lot bunch day today weekend help helpful helped see soon care take hope well thing things
    everything nothing job work meet talk got understood makes sense idea plan like love use
"""
_ASSENT, _COURTESY = frozenset(_ASSENTS.split()), frozenset(_COURTESIES.split())
_SAY_NOTHING = CONVERSATIONAL | _ASSENT | _COURTESY | frozenset(_FILLERS.split())
_OUTCOME = re.compile(r"(?i)\b(?:that|it|this) \w+ed\b(?= it\b)")  # "that fixed it"
_ORDERS = re.compile(r"(?i)\b(?:do|try) (?:it|that|so|this)\b|\bgo (?:on|for)\b")
_PLEASANTRY = re.compile(
    r"(?i)\b(?:how|who)(?: are|['’]s| is| was| have) (?:you|it|thing)|what.?s up"
    r"|\bhave a (?:nice|good|great)|\bto meet you|\bsee you|\byou(?:['’]re| are) \w+\W*$"
)


def is_remark(text: str) -> bool:
    """Return whether every word is a conversational one, as in "thanks" or "yes, go ahead"."""
    return len(text) < _LONGEST_REMARK and all(
        word.lower() in _SAY_NOTHING or not terms_of(word) for word in words(_OUTCOME.sub("", text))
    )


def is_small_talk(text: str) -> bool:
    """Return whether this is a remark that does not ask for earlier work to go on."""
    if not is_remark(text):
        return False
    said = {word.lower() for word in words(text)}
    if _PLEASANTRY.search(text) or ({"no", "nope", "not"} & said and not {"again", "other"} & said):
        return not _ORDERS.search(text) or bool({"not", "don"} & said)
    return bool(said & _COURTESY) and not (said & _ASSENT or _ORDERS.search(text))
