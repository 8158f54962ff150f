"""Recognise messages that name no subject, such as "thanks". The hook and `select` both use it."""

import re

from capscout.core.relevance.text.terms import terms_of, words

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
    actually alone alright amazing awesome back brilliant bunch care carry cool day everything
    exactly excellent far fine first go going good got great help helped helpful hmm hope huh idea
    instead job last later leave like look looks lot love lovely makes mean meant meet mind next
    nice nothing now oh one oops perfect plan previous rest right second see sense soon sorry sound
    sounds still take talk thing things today try understood use wait way weekend well wonderful
    work worked works wrong
"""
_ASSENT, _COURTESY = frozenset(_ASSENTS.split()), frozenset(_COURTESIES.split())
_CONVERSATIONAL = _ASSENT | _COURTESY | frozenset(_FILLERS.split())
# A report that earlier work went well: "that fixed it", or "the chart looks good now".
_OUTCOME = (
    r"(?i)\b(?:that|it|this) \w+ed\b(?= it\b)"
    r"|(?:^|(?<=[.!,] ))(?:the|that|this|your|my|our)(?: (?!not|never)[\w.-]+){1,4}? "
    r"(?:work(?:s|ed)|(?:looks?|is|are|was|came out|works|worked) (?:\w+ly )?"
    r"(?:good|great|fine|perfect(?:ly)?|right|nice|awesome|done|working))(?: now)?(?=[.!,]|$)"
)
_GO_AHEAD = r"(?i)\b(?:do|try) (?:it|that|so|this)\b|\bgo (?:on|for)\b"
_PLEASANTRY = (
    r"(?i)\b(?:how|who)(?: are|['’]s| is| was| have) (?:you|it|thing)|what.?s up"
    r"|\bhave a (?:nice|good|great)|\bto meet you|\bsee you|\byou(?:['’]re| are) \w+\W*$"
)


def is_remark(text: str) -> bool:
    """Return whether a message has only praise and conversational words, as "yes, thanks" has."""
    return len(text) < _LONGEST_REMARK and all(
        word.lower() in _CONVERSATIONAL or not terms_of(word)
        for word in words(re.sub(_OUTCOME, "", text))
    )


def is_small_talk(text: str) -> bool:
    """Return whether this is a remark that does not ask for earlier work to go on."""
    if not is_remark(text):
        return False
    said, says_go = {word.lower() for word in words(text)}, re.search(_GO_AHEAD, text)
    declines = {"no", "nope", "not"} & said and not {"again", "other"} & said
    if declines or re.search(_PLEASANTRY, text):
        return not says_go or bool({"not", "don"} & said)
    return bool(said & _COURTESY) and not (said & _ASSENT or says_go)
