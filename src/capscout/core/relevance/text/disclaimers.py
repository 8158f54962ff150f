"""Find the uses that a description disclaims, as in "not for scanned PDFs"."""

import re

_REST_OF_SENTENCE = r"(?:(?![.!?](?:\s|$)|[;\n]).)*"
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
