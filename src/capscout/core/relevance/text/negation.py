"""Find what a task forbids ("don't use Helm") and what a description disclaims ("not for PDFs").

The patterns take only wording that is unambiguous, because a forbidden candidate is never offered.
"The build does not start" reports a fault and forbids nothing. Any other negative wording is left
to the model, through `negative_phrases`.
"""

import re
from typing import NamedTuple

_REST_OF_CLAUSE = (
    r"(?:(?![.!?,:](?:\s|$)|[;\n()–—]| - | but | (?:and )?(?:just|only|then) ).){0,200}"
)
_REST_OF_SENTENCE = r"(?:(?![.!?](?:\s|$)|[;\n]).)*"
_START = r"(?:^|(?<=[.!?,;:–—-] )|(?<=\n)|(?<= but | and )|(?<=please |you do )|(?<=\bso ))"
_WE = r"(?:i|we)(?:['’]m|['’]re| am| are| really| do| did| ca| can| wo)?"
_NOT = r"(?: ?not|n['’]?t| never| no longer)"
_WORD = r"[\w/+#-]{1,40}(?:\.\w{1,9})?"
_FEW_WORDS = rf"(?:{_WORD} ){{0,4}}?{_WORD}"

# In each pattern, the group that matches is what the task forbids.
_FORBIDDEN_FIRST = (
    # "Helm is popular, but don't use it."
    rf"{_START}([^.!?,;\n]{{3,80}}?)[.,;]? (?:(?:but|so|and|please) ){{0,2}}"
    rf"(?:(?:do{_NOT}|never) use|stay away from|steer clear of|avoid) (?:it|that|them)\b"
    # "Leave Helm to me", "I'll write the chart myself", "the helm skill is broken".
    rf"|\b(?:leav(?:e|ing)|keep(?:ing)?) ({_FEW_WORDS}) "
    r"(?:alone|untouched|out of (?:it|this)|(?:to|for) (?:me|us))(?=[.!,;]|$| (?:and|please)\b)"
    rf"|{_START}(?:(?:i|we)(?:['’]ll| will| can|['’]d rather| want to)|let me)"
    rf" ({_FEW_WORDS}) (?:myself|ourselves|by hand|manually|later)\b"
    rf"|\bthe ({_FEW_WORDS} skill) (?:is (?:broken|buggy)|keeps \w+ing|(?:does)?{_NOT} work)"
    # "Helm is off limits", "Helm won't be needed".
    rf"|(?:{_START}|(?<=since )|(?<=because ))({_FEW_WORDS})(?:"
    r"(?: is| are|['’]s| would be) (?:\w+ly )?(?:off[ -]limits|forbidden|prohibited|banned"
    r"|unnecessary|overkill|ruled out|out of (?:the question|scope)|a no-go|off the table)"
    rf"|(?: is| are|['’]s| will| wo)?{_NOT} (?:to )?(?:be )?(?:needed|wanted|required|necessary"
    r"|allowed|permitted|an option|welcome|relevant|what (?:i|we) (?:want|need))"
    rf"|(?: must| should| may| is| are){_NOT} (?:to )?be (?:used|touched|run|invoked|involved)"
    r"| (?:must|should) be avoided| can wait|[?:] no(?:,? thanks)?"
    r")(?=[.!,;]|$| (?:here|for|on|in|at|now|today|this|so)\b)"
)
_FORBIDDEN_LAST = (
    # "Don't use Helm", "we'd rather not use Helm".
    rf"(?:{_START}(?:(?:really|just|absolutely) )?(?:do{_NOT}|never(?: mind)?|nothing|not|none of"
    r"|(?:there(?:['’]s| is) )?no need (?:to|for)|no|(?:stay|keep) away from|steer clear of"
    r"|refrain from|under no circumstances|(?:keep your )?hands off|(?:stop|quit)(?= \w+ing )"
    r"|hold off on|wait before(?: you)?"
    r"|(?:i|we) forbid(?: you to)?|make sure (?:not to|you don['’]t)"
    r"|(?:you(?: are|['’]re)|it(?: is|['’]s)) (?:forbidden|prohibited|banned) (?:to|from)"
    rf"|you(?: must| should| may| are|['’]re){_NOT}(?: allowed)?(?: to)?"
    rf"|(?:i|we)(?:['’]d| would) (?:rather|prefer)(?: that)?(?: you| we)?(?: did| do)?{_NOT}"
    rf"|{_WE}{_NOT} (?:(?:want|need)(?: to)?(?: use)?|(?:allowed to )?us(?:e|ing)"
    r"|ask(?:ed|ing)?(?: you)? (?:for|to)|care about|looking for|interested in)"
    r"|(?:i|we)(?:['’]ve| have)? (?:banned|ditched|dropped|stopped using|moved away from)"
    rf"|this is{_NOT} (?:an?|about)|(?:avoid|skip|ignore)(?= using| (?:\w+ )?\S+ skill))"
    # "Deploy it, and skip the chart". As a task's first word, "avoid" states the goal.
    r"|(?:(?<=\w[.,;] )|(?<= and | but )|(?<= while ))"
    r"(?:skip(?:ping)?|avoid(?:ing)?|omit|leave out|hold off on|forget)"
    r"|\b(?:other than|instead of|rather than|except(?: for)?|(?:anything |everything )but"
    r"|but not|(?:not|without) using|apart from|that(?:['’]s not| is not| isn['’]t))"
    rf"|\b(?P<without>without|with no)) (?!only |forget|hesitate)({_REST_OF_CLAUSE})"
)
_NEGATIVE_WORD = (
    r"(?i)n['’]t\b|\b(?:no|not|none|never|nothing|nobody|neither|nor|dont|cant|cannot|without|minus"
    r"|zero|skip|avoid|omit|ignor|forget|refrain|instead|except|rather|forbid|prohibit|ban|veto"
    r"|reject|refus|ditch|overkill|unnecessary|pointless|myself|ourselves|later)(?:s|e|t?ed|den|p?ing)?\b"
)
# The patterns are slow to compile, so a task must first have a negative word or one of these.
_OTHER_CUE = (
    r"(?i)\b(?:off|away|clear of|leav|keep|drop|stop|quit|out|wait|skill|than|apart"
    r"|by hand|manually)|thing but"
)

_DISCLAIMER = (
    # The lookahead spares most positions a trial of each alternative.
    r"(?:\b(?=[acdenorsw])|(?<=[.;,] )|(?=不))(?:"
    r"(?:\bnot (?:intended |meant |suitable |designed |used )?(?:for|to be used)"
    r"|\b(?:do not|don['’]t|never|should not|not to) (?:be )?(?:use|trigger|invoke|activate)\w*"
    r"|\b(?:does not|doesn['’]t|cannot|can['’]t|will not|won['’]t)(?= \w+(?<!work)(?<!know) )"
    r"|\bout of scope:|\bexclud(?:es|ing)|\bexcept\b|\b(?:avoid|skip) (?:it |this )?(?:for|when)"
    r"|(?<=\()no |(?<=[,;] )(?:but )?(?:not|no|never) (?!just|only|matter)"
    rf"|不适用于|不用于|不要用于|不支持)({_REST_OF_SENTENCE})"
    # "For restores, see pg-restore", "restores are out of scope", "use pg-restore for restores".
    r"|(?<=[.;] )for ([^.;\n]{3,200}?),? (?:see|use|prefer|try) (?:the )?[`\[]*\w+-[^\s,.]+"
    r"|(?<=[.;,] )([^.;,\n]{3,80}) (?:is|are) (?:out of scope|unsupported|excluded"
    r"|not (?:supported|covered|handled|included)|(?:handled|covered) by [`\[]*\w+-\w+)"
    rf"|(?<=[.;] )(?:see|use|prefer) [`\[]*\w+-\S+ (?:instead )?for ({_REST_OF_SENTENCE}))"
)
# Every indexed description is checked, so the pattern starts at the first sentence with a cue.
_DISCLAIMER_CUES = (
    *("not ", "n't ", "n’t ", "never ", "不", "skip ", "of scope", "exclud", "except ", "unsupp"),
    *(" see ", " try ", "prefer ", "avoid ", "(no ", ", no ", "; no ", "ed by "),
)
# What a disclaimer says beside the use itself, such as the skill to use instead.
_REDIRECTION = (
    r"\([^()]*\)|\b(?:use|see|prefer|belongs? to|those are)\b.*|[–—].*"
    r"|^\W*(?:for|FOR|when|WHEN|handle|support|cover)\b"
)


class Prohibitions(NamedTuple):
    rest: str  # the task without them
    forbidden: list[str]
    without: list[str]  # What follows "without" may be the goal, as in "without downtime".


def split_prohibitions(task: str) -> Prohibitions:
    """Cut the clauses that forbid something out of a task."""
    forbidden: list[str] = []
    without: list[str] = []

    def cut(found: re.Match[str]) -> str:
        phrases = without if found.groupdict().get("without") else forbidden
        phrases.append(found[found.lastindex or 0])
        return ""

    if re.search(_NEGATIVE_WORD, task) or re.search(_OTHER_CUE, task):
        for pattern in (_FORBIDDEN_FIRST, _FORBIDDEN_LAST):
            task = re.sub(pattern, cut, task, flags=re.IGNORECASE)
    return Prohibitions(task, forbidden, without)


def negative_phrases(task: str) -> list[str]:
    """Return the phrases that have a negative word in them, whatever it applies to."""
    phrases = re.split(r"[.!?,;]\s|\n|\s(?:but|so|and|-)\s", task)
    return [phrase for phrase in phrases if re.search(_NEGATIVE_WORD, phrase)]


def split_disclaimers(description: str) -> tuple[str, tuple[str, ...]]:
    """Return a description without its disclaimers, and each use that they rule out."""
    lower = description.lower()
    cues = list(map(lower.find, filter(lower.__contains__, _DISCLAIMER_CUES)))
    if "use " in lower and (redirection := re.search(r"use (?:the )?[`\[]*\w+-", lower)):
        cues.append(redirection.start())
    if not cues:
        return description, ()
    start = max(0, lower.rfind(". ", 0, min(cues) + 2))
    uses: list[str] = []

    def cut(found: re.Match[str]) -> str:
        # "Trigger even if the user does not say X" makes X a use.
        is_a_statement = found[0].lower().startswith(("does", "can", "w"))
        before = found.string[: found.start()][-80:]
        if is_a_statement and re.search(r"(?i)\b(?:if|when|even|that|which|who)\b[^.;]*$", before):
            return found[0]
        listed = re.sub(_REDIRECTION, "", found[found.lastindex or 0])
        uses.extend(use.strip(" :.") for use in re.split(r",|\bor\b", listed) if use.strip())
        return ""

    rest = re.sub(_DISCLAIMER, cut, description[start:], flags=re.IGNORECASE)
    return description[:start] + rest, tuple(uses)
