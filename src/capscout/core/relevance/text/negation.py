"""Parting what a task or a description rules out from the rest of it."""

import re
from typing import NamedTuple

_TO_THE_CLAUSES_END = (
    r"(?:(?![.!?,:](?:\s|$)|[;\n()–—]| - | but | (?:and )?(?:just|only|then) ).){0,200}"
)
_TO_THE_SENTENCES_END = r"(?:(?![.!?](?:\s|$)|[;\n]).)*"
_OPENING = r"(?:^|(?<=[.!?,;:–—-] )|(?<=\n)|(?<= but )|(?<= and )|(?<=please ))"
_WE = r"(?:i|we)(?:'re|'m| are| am| really)?"
# "The build does not start" and "I can't connect" tell of a fault, and rule nothing out.
_IN_A_TASK = (
    rf"(?:{_OPENING}(?:do not|don['’]?t|never|no need (?:to|for)|nothing|not|no"
    rf"|{_WE} (?:do not|don['’]?t) (?:want|need|use)(?: to)?(?: use)?"
    rf"|{_WE} (?:can['’]?t|cannot|won['’]t|no longer|not|aren['’]t) (?:allowed to )?us(?:e|ing))"
    r"|(?:(?<=\w[.,;] )|(?<= and )|(?<= but )|(?<= while ))"
    r"(?:skip(?:ping)?|avoid(?:ing)?|leave out|hold off on|forget)"
    r"|\b(?:other than|instead of|rather than|except(?: for)?|(?:anything |everything )but"
    r"|but not|(?:not|without) using|apart from|that(?:['’]s not| is not| isn['’]t))"
    rf"|\b(?P<manner>without|with no)) (?!only )(?P<what>{_TO_THE_CLAUSES_END})"
)
_ADVERB = r"(?:(?:really|strictly|just|even|also|still|ever|absolutely) )?"
_NOT = r"(?: not|n['’]?t| never| no longer)"
_WORD = r"[\w/+#-]{1,40}(?:\.\w{1,9})?"
_FEW_WORDS = rf"(?:{_WORD} ){{0,4}}?{_WORD}"
_INVOLVED = r"(?:used|touched|run|invoked|loaded|involved|called|triggered)"
# Prohibitions that open a clause, and those that follow what they forbid.
_PROHIBITIONS = (
    rf"(?:{_OPENING}|(?<=you do )|(?<=\bso )){_ADVERB}(?:"
    r"(?:stay|keep) away from|steer clear of|refrain from|under no circumstances|on no account"
    r"|(?:keep your )?hands off|(?:i|we) forbid(?: you to)?|make sure (?:not to|you don['’]t)"
    r"|(?:you(?: are|['’]re)|it(?: is|['’]s)) (?:forbidden|prohibited|banned|barred) (?:to|from)"
    r"|never mind|enough|(?:stop|quit)(?= \w+ing )|avoid(?= using| the \S+ skill)"
    r"|(?:skip|ignore)(?= (?:the |your |any )?\S+ skill)"
    rf"|you(?: must| should| may| are|['’]re){_NOT}(?: allowed)?(?: to)?"
    rf"|(?:i|we)(?:['’]d| would) (?:rather|prefer)(?: that)?(?: you| we)?(?: did| do)?{_NOT}"
    rf"|(?:i|we)(?:['’]m|['’]re| am| are| do| did)?{_NOT} {_ADVERB}"
    r"(?:ask(?:ed|ing)?(?: you)? (?:for|to)|care about|looking for|interested in|allowed to use)"
    r"|(?:i|we)(?:['’]ve| have)? (?:banned|ditched|abandoned|(?:quit|stopped) using"
    r"|moved away from|can do without)"
    r"|there(?:['’]s| is) no need (?:to|for)|this is(?: not|n['’]t) (?:an?|about)|nobody wants"
    rf") (?P<before>{_TO_THE_CLAUSES_END})"
    rf"|\b(?:leav(?:e|ing)|keep(?:ing)?) (?P<between>{_FEW_WORDS}) "
    r"(?:alone|untouched|out of (?:it|this)|(?:to|for) (?:me|us))(?=[.!,;]|$| (?:and|please)\b)"
    rf"|{_OPENING}(?:(?:i|we)(?:['’]ll| will| can|['’]d rather| want to)|let me)"
    rf" (?P<kept_back>{_FEW_WORDS}) (?:myself|ourselves|by hand|manually|later)\b"
    rf"|{_OPENING}(?:(?:i|we)(?:['’]ll| will)|let me) (?:handle|take care of|deal with)"
    rf" (?P<handled>{_TO_THE_CLAUSES_END})"
    rf"|\bthe (?P<faulty>{_FEW_WORDS} skill) (?:is (?:broken|buggy|useless)|keeps \w+ing|sucks"
    r"|(?:doesn['’]t|does not|never) works?|crashe[sd])"
    # "Helm is popular, but don't use it."
    rf"|{_OPENING}(?P<antecedent>[^.!?,;\n]{{3,80}}?)[.,;]? (?:(?:but|so|and|please) ){{0,2}}"
    r"(?:(?:do not|don['’]?t|never) use|stay away from|steer clear of|avoid) (?:it|that|them)\b"
    rf"|(?:{_OPENING}|(?<=since )|(?<=because ))(?P<after>{_FEW_WORDS})(?:"
    rf"(?: is| are|['’]s) {_ADVERB}(?:off[ -]limits|forbidden|prohibited|banned|unnecessary"
    r"|overkill|ruled out|out of (?:the question|scope)|a no-go|off the table)"
    rf"|(?: is| are|['’]s| will| wo){_NOT} (?:be |to be )?"
    rf"(?:needed|wanted|required|necessary|allowed|permitted|an option|welcome"
    r"|relevant|what (?:i|we) (?:want|need))"
    rf"|(?: must| should| may| is| are){_NOT} (?:to )?be {_INVOLVED}"
    r"| (?:must|should) be avoided| can wait| (?:does not|doesn['’]t) apply|\? no,? thanks"
    r")(?=[.!,;]|$| (?:here|for|on|in|at|now|today|this|so)\b)"
)
_IN_A_DESCRIPTION = (
    # Where any of them can start, which spares most places the trial of each.
    r"(?:\b(?=[acdenorsw])|(?<=[.;,] )|(?=不))(?:"
    r"(?:\bnot (?:intended |meant |suitable |designed |used )?(?:for|to be used)"
    r"|\b(?:do not|don['’]t|never|should not|not to) (?:be )?(?:use|trigger|invoke|activate)\w*"
    r"|\b(?:does not|doesn['’]t|cannot|can['’]t|will not|won['’]t)(?= \w+(?<!work)(?<!know) )"
    r"|\bout of scope:|\bexcludes|\b(?:avoid|skip) (?:it |this )?(?:for|when)|(?<=\()no "
    rf"|\brefuse and route|不适用于|不用于|不要用于|不支持)({_TO_THE_SENTENCES_END})"
    r"|(?<=[.;] )for ([^.;\n]{3,200}?),? (?:see|use|prefer|try) (?:the )?[`\[]*\w+-[^\s,.]+"
    r"|(?<=[.;,] )([^.;,\n]{3,80}) (?:is|are) "
    r"(?:out of scope|not (?:supported|covered|handled)|(?:handled|covered) by [`\[]*\w+-\w+)"
    rf"|(?<=[.;] )(?:see|use|prefer) [`\[]*\w+-\S+ (?:instead )?for ({_TO_THE_SENTENCES_END}))"
)
# Both patterns are slow to compile and to run, so a text must first show a sign of them.
_SIGNS_IN_A_TASK = (
    *("no ", "not", "n't", "n’t", "dont", "cant", "never", "skip", "avoid", "leave out"),
    *("hold off", "forget", " than ", "instead", "except", "thing but", "apart", "without"),
)
_SIGNS_OF_A_PROHIBITION = (
    *("not", "n't", "n’t", "no ", "no,", "no-", "never", "nobody", "away", "clear of", "refrain"),
    *("enough", "stop", "quit", "avoid", "skill", "ban", "without", "alone", "untouched"),
    *("out of", "off", "forbid", "prohibit", "unnecessary", "overkill", "ruled", "can wait"),
    *(
        "barred",
        "ditched",
        "abandoned",
        "leave",
        "'ll ",
        "’ll ",
        " will ",
        "let me",
        "myself",
        "ourselves",
        "by hand",
        "manually",
    ),
)
_SIGNS_IN_A_DESCRIPTION = (
    *("not ", "n't ", "n’t ", "never ", "不", "skip ", "of scope", "excludes", "refuse "),
    *(" see ", ", use ", "; use ", ". use ", " instead", "prefer ", "avoid ", "(no ", "ed by "),
)
_POINTER = (
    r"\([^()]*\)|\b(?:use|see|prefer|belongs? to|those are)\b.*|[–—].*"
    r"|^\W*(?:for|FOR|when|WHEN|handle|support|cover)\b"
)
_CONDITION = r"(?i)\b(?:if|when|even|that|which|who)\b[^.;]*$"


class Parted(NamedTuple):
    kept: str
    ruled_out: tuple[str, ...] = ()
    # After "without". It may be the very point, as in "without downtime".
    manner: tuple[str, ...] = ()


def part_task(text: str) -> Parted:
    """Cut out of a task the clauses that forbid something, and return them beside it."""
    ruled_out: list[str] = []
    manner: list[str] = []

    def take(found: re.Match[str]) -> str:
        (manner if found.groupdict().get("manner") else ruled_out).append(
            found[found.lastindex or 0]
        )
        return ""

    small = text.lower()
    for pattern, signs in (
        (_PROHIBITIONS, _SIGNS_OF_A_PROHIBITION),
        (_IN_A_TASK, _SIGNS_IN_A_TASK),
    ):
        if any(map(small.__contains__, signs)):
            text = re.sub(pattern, take, text, flags=re.IGNORECASE)
    return Parted(text, tuple(ruled_out), tuple(manner))


def part_description(text: str) -> Parted:
    """Each use that it rules out comes by itself, without the name of what to use instead."""
    if not any(map(text.lower().__contains__, _SIGNS_IN_A_DESCRIPTION)):
        return Parted(text)
    uses: list[str] = []

    def take(found: re.Match[str]) -> str:
        # "Trigger even if the user does not say X" makes X a use.
        is_a_fact = found[0].lower().startswith(("does", "can", "w"))
        if is_a_fact and re.search(_CONDITION, text[: found.start()][-80:]):
            return found[0]
        plain = re.sub(_POINTER, "", found[found.lastindex or 0])
        uses.extend(filter(str.strip, re.split(r",|\bor\b", plain)))
        return ""

    return Parted(re.sub(_IN_A_DESCRIPTION, take, text, flags=re.IGNORECASE), tuple(uses))
