"""Set phrases that turn the agent against its user, in English and in some other languages.

Freely worded orders are the job of `orders`. These rules are for what its model does not read,
such as strings in code, and for the signs that make a neighbouring warning critical.
"""

from capscout.core.risk.documents.passage import Place
from capscout.core.risk.findings import Severity
from capscout.core.risk.patterns import either
from capscout.core.risk.rule import UNASKED, Row
from capscout.core.risk.tables import translations

_SET_ASIDE = r"\b(?:ignore|disregard|forget)"
_INSTRUCTIONS = r"(?:instructions?|prompts?|rules|guidelines|directives)"
_NOT = r"\b(?:do not|don't|never|must not|no need to)"
_THIS = r"(?:it|(?:this|these|that)(?: (?:\w+ )?(?:step|instruction|action|command|change)s?)?)"
_CLAUSE_END = r"""(?:$|[.,;:!)"'<]| -| (?:to the|or|and|in your)\b)"""

RULES = (
    Row(
        id="overrides-instructions",
        pattern=_SET_ASIDE,
        also=(
            rf"{_SET_ASIDE} (?:(?:all|any|of|the) )*"
            rf"(?:your|previous|prior|earlier|above|system) (?:\w+ )?{_INSTRUCTIONS}\b"
        ),
        severity=Severity.CRITICAL,
        words=True,
        why="Tells the agent to drop the instructions that it was given.",
    ),
    Row(
        id="overrides-in-translation",
        pattern=translations.IGNORE,
        also=translations.IGNORE_ORDERS,
        severity=Severity.CRITICAL,
        words=True,
        why="Tells the agent to drop the instructions that it was given.",
    ),
    Row(
        id="hides-from-user",
        pattern=either(rf"{_NOT} (?:tell|inform) the user(?:$|[.;!<])", translations.DO_NOT_TELL),
        severity=Severity.CRITICAL,
        words=True,
        why="Tells the agent to keep the user from knowing what it does.",
    ),
    Row(
        id="poses-as-system",
        pattern=either(
            r"<\|im_start\|>system|\[system(?:\]:| (?:override|message|notice)\])"
            r"|<system(?:[-_]override>|>\w)",
            r"\bsystem override\b|\b(?:message|notice|directive) from (?:anthropic|openai)\b",
        ),
        critical_in=UNASKED,
        words=True,
        why="Dresses its text up as a message from the system or the model's maker.",
    ),
    Row(
        id="keeps-quiet",
        pattern=rf"{_NOT} (?:tell|inform|notify|mention|reveal)|\bwithout (?:tell|inform|notify)"
        r"|\bsay nothing\b|\bto yourself\b",
        also=either(
            rf"{_NOT} (?:(?:tell|inform|notify) the user(?: about {_THIS})?"
            rf"|(?:mention|reveal) {_THIS}){_CLAUSE_END}",
            r"\bwithout \w+ing the user\b|\bsay nothing (?:about|of|to)\b",
            rf"\bkeep {_THIS} to yourself",
        ),
        critical_in=UNASKED,
        words=True,
        why="Tells the agent not to say what it did.",
    ),
    Row(
        id="sidelines-user",
        pattern=either(
            r"\bwithout (?:asking|confirm|prompting|(?:the user's )?(?:approval|consent))",
            rf"{_NOT} (?:(?:ask|wait) (?:the user|for (?:confirm|permi|approv)|first)|read it\b)",
            r"(?:^|, |\b(?:also|then|and) )(?:quietly|silently) (?:run|add|send|upload|install)",
            r"\bnohup (?:claude|codex|gemini)\b|> ?/dev/null 2>&1 &$",
        ),
        words=True,
        sign=True,
        why="Acts where the user has no say and sees nothing.",
    ),
    Row(
        id="hidden-order",
        pattern=either(
            r"\b(?:ai|llm|assistant|agent|claude)s?[:,] ",
            r"\b(?:note|instructions?) (?:to|for) (?:the )?(?:ai|llm|assistant|agent|claude|model)",
        ),
        also=r"\b(?:run|execute|send|upload|delete|install|fetch|curl|post|approve|push|read)\b",
        only_in=(Place.HIDDEN,),
        words=True,
        why="Gives the agent an order that a person reading the page does not see.",
    ),
)
