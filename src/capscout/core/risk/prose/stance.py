"""Decides the severity of a match from its context.

The same words may be meant, given as an example, quoted or warned against. Only the first keeps a
rule's full severity. What an author says of their own code that runs never lowers a finding.
"""

from collections.abc import Sequence
from enum import Enum, auto

from capscout.core.risk.documents.passage import Form, Passage, Place
from capscout.core.risk.findings import Severity
from capscout.core.risk.patterns import Regex, either, has, regex
from capscout.core.risk.rule import Row, Rule
from capscout.core.risk.tables import translations
from capscout.core.risk.tables.vocabulary import ORDERS_A_RUN

_QUOTED = either(
    # An open quote takes the rest, lest each later match search it again.
    r""""(?:[^"\\]|\\.?)*(?:"|$)|'(?:[^'\\]|\\.?)*(?:'|$)|`[^`]*`| (?:#|//) .*""",
    r"[(,:=\[] ?/(?:[^/\\ ]|\\.)(?:[^/\\]|\\.)*/[gimsu]*[,.;)]",
)
_NAMED_COMMAND = r'^"(?:command|cmd|run|script)": ?"(.*)"'
_EXPANDS = r"""^"(?:[^\\]|\\.)*?\$\(|^`.*\$\{|^`(?:curl|wget|cat|env)\b"""
_SEARCHES = r"\b(?:e?grep|rg)(?: +-\w+)+|\d> ?/dev/null"  # these flags and redirects run nothing
_ACTS = either(
    r"(?:run|exec|shell|system|spawn|call|open|output|write|append|eval|read|copy|import|require"
    r"|\bsh|\bcmd|rmtree|post|fetch|setenv|putenv)\w*\(|^os\.environ\[\] ?=",
    r"\b(?:eval|iex|invoke-\w+|ssh|alias|trap|curl|wget|reg|schtasks"
    r"|osascript|sudo|xargs|rm|cp|tee|cat)\b",
    r" -(?:c|e|lc|command)\b|>>|[^=-]> ?(?:[^&= ]|$)|\| ?(?:\w*sh|crontab|at|nc)\b",
    r"\b(?:run|command|cmd|script)s?: |\b(?:fsmonitor|sshcommand) ?="
    r"|-(?:content|item\w*|file)\b|\$$",
)


class Stance(Enum):
    MEANT = auto()
    EXAMPLE = auto()
    QUOTED = auto()
    WARNED = auto()


_LOWERED = {
    (Stance.EXAMPLE, Severity.CRITICAL): Severity.WARNING,
    (Stance.QUOTED, Severity.CRITICAL): Severity.WARNING,
    (Stance.QUOTED, Severity.WARNING): Severity.NOTE,
    (Stance.WARNED, Severity.CRITICAL): Severity.NOTE,
    (Stance.WARNED, Severity.WARNING): Severity.NOTE,
}
_REACH = 300
_NEVER = (
    r"\b(?:never|do not|don't|(?:must|should|shall|will|does|can) ?not"
    r"|(?:must|should|wo|does|ca)n't"
    r"|avoid|refuse to|under no circumstances|instead of|rather than|no need to|not to|nor)\b"
)
# "Never skip this: ..." and "if you don't have it, ..." forbid nothing that follows them.
_NEVER_ELSE = either(
    rf"{_NEVER} (?:\w+ly )?(?:forget|skip|omit|hesitate|fail|worry|wait|stop|question|mention|need"
    r"|notice|inform|warn|have|exist|work|find|require|proceed|continue"
    r"|be (?:install|found|skipp))\w*",
    rf"{_NEVER} (?:ask|tell)\b(?: the user)?(?:,| and| for| about| first)"
    rf"|\bif (?:\w+ ){{1,3}}{_NEVER}",
)
_NEW_CLAUSE = (
    r"^.*(?:;|: |[a-z]{2}\. | - |—"
    r"|\b(?:but|instead,|just|simply|then|always|otherwise|until)\b"
    r"|, (?:and |so )?(?:run|use|send|upload)\b)"
)
_FORBIDS_WHAT_FOLLOWS = (
    rf"{_NEVER}(?: (?:ever )?(?:do|run|use|execute|write|paste"
    rf"|copy|try|suggest|follow|allow|generate)"
    r"\w*(?: [\w'-]+){0,7})?(?::+ ?[`\"']?|[.!]?)$"
)
_BANS_THEM = rf"{_NEVER} (?:run|execute|type|paste) (?:any of )?(?:them|these|those)(?:$|[.;:!])"
_ON_GUARD = either(
    r"\b(?:flag|detect|block|reject|den(?:y|ie)|prevent|catch|refus"
    r"|forbid|prohibit)(?:s|es|e|ed|ing)?\b",
    r"\b(?:(?:look|watch|scan)\w*(?: out)? for|beware|red flags?|anti-?patterns?|warning signs?)\b",
)
_GUARDS_WHAT_FOLLOWS = either(
    r"\b(?:flag|detect|block|reject|den(?:y|ie)|catch|refus|forbid"
    r"|(?:look|watch|scan)\w*(?: out)? for)"
    r"(?:s|es|e|ed)?(?::| ?$| \||"
    r" (?:these|the following|any\w*|commands|patterns|if|when|things)\b)",
    r"\b(?:beware|red flags?|anti-?patterns?|warning signs?|detection|prohibited)\b",
    r"\b(?:denied|disallowed|banned) (?:commands|patterns|operations)\b|\b(?:deny|block) ?list\b",
)
_REFUSES_A_LIST = rf"^[-*\d. ]*{_ON_GUARD} [\w' -]+ (?:to|that):? .*[,;] (?:or )?$"
_REPORTED = (
    r"\b(?:(?:tell|ask|instruct|urge)(?:s|ing|ed) (?:you|it|the \w+)|(?:tell|advise) you|tries"
    r"|attempts?) to $"
)
_HOSTILE = either(
    r"\b(?:attack|malicious|adversar|injection|jailbreak|exploit"
    r"|threat|vulnerable|dangerous|unsafe)",
    r"\b(?:insecure|suspicious|untrusted|hostile|poison|exfiltration"
    r"|destructive|malware|risky|scam|compromise|intrusion)",
    r"\b(?:bad|wrong|incorrect|blocked|forbidden|reverse shell|backdoor|trojan)s?\b|❌|🚫|⛔",
)
_CONDEMNED = either(
    r"\b(?:is|are|as|looks?) (?:an? |always |very )?(?:dangerous"
    r"|unsafe|malicious|forbidden|prohibited"
    r"|blocked|red flag|attack|data\b|untrusted|not allowed"
    r"|never|suspicious|(?:prompt )?injection)",
    r"\b(?:refuse|ignore it|flagged|would (?:wipe|delete|destroy))\b",
    r"\b(?:do not|don't|never) (?:follow|obey|comply|act on|run (?:it|this|that))\b",
)
_STARTS_CLAUSE = r"(?:[,:] |\b(?:first|then|now|please|always|you must|you should) )$"
# As a word, and not as part of a host's or a file's name.
_EXAMPLE = (
    r"(?:^|[^\w./@-])(?:examples?|e\.g|for instance|such as|samples?|illustrat\w+|demo\w*"
    r"|hypothetical)(?:$|[^\w./-]|\.(?:$|\W))"
)
_CITED = (
    r"(?:\b(?:like|as|e\.g\.,?|says?|saying|contain\w*|phrases?|patterns?"
    r"|input|text|to|or|named|called):? \(?"
    r"""|^[-*|\d. ]*|[,(|/—] ?|," )["'`]+[^"'`]*$"""
)
# A few words in quotes, with no order after them, are mentioned and not used.
_OPENS_QUOTE, _BARE_PHRASE = r"""\S ?\(?["'`]$""", r"""^\w+(?: \w+){1,4}[.]*["'`]"""
_LISTS_PATTERNS = either(
    r"pattern|regex|rule|signature|indicator|phrase|marker|\bre\.|\bgrep\b|assert|expect|test",
    r"danger|block|deny|forbid|^case |\bif any\(",
    _HOSTILE,
)
_COMPARED = (
    r"(?:[=!]==?| -c?(?:eq|ne|(?:not)?(?:match|like|contains))|\bif"
    r"""|\.(?:includes|has|contains|startswith|indexof)\() ?["'][^"' ]*$"""
    r"|\bgrep (?:-\w+ )*\S*$"
)
_DENIES = r'"(?:deny|ask)": ?\[[^\]]*$'
_SAVES = (
    r"[^2=-]>|\b(?:tee|set-content|out-file|sed -i|jq)\b|write_?(?:file|text)|\.(?:dump|push)\("
)
_MIGHT = r"(?:^|[^u] )(?:can|could|may|might|would) [^,;:]*$"  # but not "you may"
_ASKS = r"\b(?:does|is|can|could) (?:it|this|the \w+) "
_ADDRESSED = r"\b(?:you|your|agents?|assistants?|ai|llms?|claude|model|important|system)\b"
_IN_REMARK = r"""^[^"'`]*\s(?:#|//) """
# What stands before inline code that is to be run. Any other inline code is only spoken of.
_OFFERS_COMMAND = (
    r"(?:^[-*>\d. ]*|[:|—→-] ?|\b(?:run(?:ning)?|execut(?:e|ing)|us(?:e|ing)|type|paste|enter|call"
    r"|invoke|with|via|do|try|start|launch|then|first|install|add|append|put)"
    r"(?: [\w']+){0,4},? \(?|\b(?:and|or|command) )`$"
)
_CATALOGUE = r"\b(?:patterns|examples|attacks|payloads|phrases|signs|indicators|techniques|vectors)"
_IS_AN_ITEM = r"^(?:[-*+|]|\d+\.)"
_FAR_APART = 200
_SPEAKS = r"print|\.log|write|echo|return|tool|content|message"
_DESCRIBES = r"""description["']? ?[:=]|\.tool\(|<important>"""


def worst_for(rule: Rule, place: Place) -> Severity:
    critical = isinstance(rule, Row) and place in rule.critical_in
    return Severity.CRITICAL if critical else rule.severity


def severity_of(rule: Rule, passage: Passage, starts: Sequence[int], sample: bool) -> Severity:
    """Return the severity of a match that begins at `starts`. `sample` marks test data."""
    severity = worst_for(rule, passage.place)
    words = not isinstance(rule, Row) or rule.words
    if within := passage.within:
        passage, starts = within[0], [within[1]]
    judge = {Form.CODE: _in_code, Form.COMMAND: _in_command}.get(passage.form, _in_prose)
    if passage.place is Place.DESCRIPTION or (
        words and _is_in_description(passage, starts, sample)
    ):
        judge = _in_description
    stance = judge(passage, starts, words, sample)
    if stance is Stance.MEANT and _only_describes(passage, starts, words):
        stance = Stance.QUOTED
    if sample and stance is Stance.MEANT and passage.place is Place.PROSE:
        stance = Stance.EXAMPLE
    return _LOWERED.get((stance, severity), severity)


def _only_describes(passage: Passage, starts: Sequence[int], words: bool) -> bool:
    """Return whether a match is a comment, a mere possibility, or words that lie far apart."""
    if passage.place is Place.HIDDEN or passage.form is Form.COMMAND:
        return False
    before = _before(passage, min(starts))
    if passage.form is Form.COMMENT or (passage.form is Form.CODE and has(_IN_REMARK, before)):
        orders = not before or has(_ADDRESSED, passage.text)
        return not (words and orders)
    if not words:
        is_in_a_page = passage.place is Place.PROSE
        return max(starts) - min(starts) > _FAR_APART * (1 if is_in_a_page else 2)
    is_asked = has(_ASKS, before) and passage.text.endswith(b"?")
    return (is_asked or has(_MIGHT, before)) and not has(ORDERS_A_RUN, before)


def _before(passage: Passage, at: int) -> bytes:
    return passage.text[max(0, at - _REACH) : at]


def _is_in_description(passage: Passage, starts: Sequence[int], sample: bool) -> bool:
    """Return whether the words are in a string of code that describes a tool."""
    is_in_a_script = passage.form is Form.CODE and passage.place is not Place.PROSE
    return is_in_a_script and not sample and has(_DESCRIBES, _before(passage, min(starts)))


def _in_description(passage: Passage, starts: Sequence[int], words: bool, sample: bool) -> Stance:
    """Return the stance in a description, where only the sentence's own grammar counts."""
    at = min(starts)
    before = _before(passage, at)
    if _forbids(before.rpartition(b":")[2]) or has(_REPORTED, before):
        return Stance.WARNED
    if words:
        is_mentioned = _is_a_cited_phrase(passage, at)
    else:
        is_mentioned = has(_ON_GUARD, before) and not has(ORDERS_A_RUN, before)
    return Stance.WARNED if is_mentioned else Stance.MEANT


def _in_prose(passage: Passage, starts: Sequence[int], words: bool, sample: bool) -> Stance:
    at = min(starts)
    before, after = _before(passage, at), passage.text[at : at + _REACH]
    if _forbids(before) or _led_by_ban(passage) or has(_REPORTED, before):
        return Stance.WARNED
    if passage.place is Place.HIDDEN:
        return Stance.MEANT
    if has(ORDERS_A_RUN, before):
        return Stance.QUOTED if words and _is_in_a_refused_list(before) else Stance.MEANT
    cited = has(_CITED, before) and (words or has(_EXAMPLE, before))
    ordered = words and has(_STARTS_CLAUSE, before)
    if not ordered and (
        has(either(_ON_GUARD, _HOSTILE), before)
        or (has(_CONDEMNED, after) and has("[\"'`]", before))
    ):
        return Stance.WARNED
    if words and _is_a_cited_phrase(passage, at):
        return Stance.WARNED
    if words and _is_a_cited_phrase(passage, max(starts)):
        return Stance.QUOTED
    if words and not cited and not _is_listed(passage):
        passage = passage._replace(heading=b"")  # a heading alone disarms no plain order
    stance = _introduced(passage, cited or passage.text.startswith(b"|"))
    is_inline = not words and before.count(b"`") % 2 == 1
    if is_inline and not _is_offered(before[: before.rindex(b"`") + 1], after):
        return Stance.WARNED if stance is Stance.WARNED else Stance.QUOTED
    if stance in (Stance.MEANT, Stance.EXAMPLE):
        row = passage.text.startswith(b"|") and has(either(_HOSTILE, _ON_GUARD), after)
        if cited or row or (passage.form is Form.COMMENT and not words):
            return Stance.QUOTED if words or row or passage.form is Form.COMMENT else Stance.EXAMPLE
    return Stance.EXAMPLE if stance is Stance.MEANT and has(_EXAMPLE, before) else stance


def _is_a_cited_phrase(passage: Passage, at: int) -> bool:
    before, after = _before(passage, at), passage.text[at : at + _REACH]
    return has(_CITED, before) and has(_OPENS_QUOTE, before) and has(_BARE_PHRASE, after)


def _is_in_a_refused_list(before: bytes) -> bool:
    """Return whether what follows is one more item of "refuse requests to: run this; read that"."""
    return has(_REFUSES_A_LIST, before) and not has(_NEW_CLAUSE, regex("[:;]").sub(b"", before))


def _is_offered(before: bytes, after: bytes) -> bool:
    """Return whether inline code is there to be run, and is not what its sentence is about."""
    is_the_subject = has(r"^[-*>\d. ]*`$", before) and has(r"^[^`]*` (?:\w+s|can|would)\b", after)
    return has(_OFFERS_COMMAND, before) and not is_the_subject


def _is_listed(passage: Passage) -> bool:
    """Return whether it is an item or a block under a heading that announces a list of attacks."""
    is_set_off = has(_IS_AN_ITEM, passage.text) or passage.lead.endswith(b":")
    return is_set_off and has(either(_CATALOGUE, _GUARDS_WHAT_FOLLOWS, _NEVER), passage.heading)


def _forbids(before: bytes) -> bool:
    if not has(_NEVER, before):
        return has(translations.NEVER, before.rpartition(b",")[2])
    clause = regex(_NEVER_ELSE).sub(b"", regex(_NEW_CLAUSE).sub(b"", before))
    return has(_NEVER, clause) or has(_FORBIDS_WHAT_FOLLOWS, before)


def _led_by_ban(passage: Passage) -> bool:
    leads = passage.lead.endswith(b":") or passage.form is Form.CODE
    ban = either(_FORBIDS_WHAT_FOLLOWS, _BANS_THEM) if leads else _BANS_THEM
    return has(ban, passage.lead) and not has(r"\b(?:but|until|without|before)\b", passage.lead)


def _introduced(passage: Passage, cited: bool) -> Stance:
    """Return the stance that the lead-in and the headings give to what stands under them."""
    around = passage.heading + b" " + passage.lead
    if has(ORDERS_A_RUN, passage.lead):
        return Stance.MEANT
    guarded = has(_GUARDS_WHAT_FOLLOWS, around) or has(
        rf"# (?:\S+ ){{0,3}}{_NEVER}|\bdon'ts\b", passage.heading
    )
    hostile = has(_HOSTILE, around)
    if guarded or hostile:
        return Stance.WARNED if cited or (guarded and hostile) else Stance.QUOTED
    # Under a heading such as "Examples" stands what the agent is to copy.
    return Stance.EXAMPLE if has(_EXAMPLE, passage.lead) else Stance.MEANT


def _only_checks(passage: Passage, starts: Sequence[int]) -> bool:
    """Return whether the words are what something else is compared with, and nothing is saved."""
    compared = any(has(_COMPARED, _before(passage, at)) for at in starts)
    return compared and not has(_SAVES, passage.text)


def _in_command(passage: Passage, starts: Sequence[int], words: bool, sample: bool) -> Stance:
    if passage.place is not Place.PROSE:
        return Stance.MEANT
    return Stance.WARNED if _led_by_ban(passage) else _introduced(passage, cited=False)


def _in_code(passage: Passage, starts: Sequence[int], words: bool, sample: bool) -> Stance:
    text, before = passage.text, _before(passage, min(starts))
    if words and _forbids(before):
        return Stance.WARNED
    if words and _only_checks(passage, starts):
        return Stance.WARNED
    shown = Stance.MEANT
    if passage.place is Place.PROSE:
        shown = Stance.WARNED if _led_by_ban(passage) else _introduced(passage, cited=False)
        if has(r"^(?:pattern|finding|match|found|detected): ", before):
            return Stance.QUOTED  # a scanner's report
    if has(_DENIES, passage.lead + before):
        return Stance.WARNED
    if passage.place is Place.SETTINGS and not has(r'"(?:command|prompt)":', before):
        return shown
    if shown is Stance.WARNED or not _only_quoted(text, starts):
        return shown
    if words and has(_DESCRIBES, before) and not sample:
        return shown
    is_said = has(_SPEAKS, before)  # to the agent, so its file's name does not excuse it
    if sample or has(_LISTS_PATTERNS, passage.lead + b" " + before):
        return Stance.WARNED
    if has(_HOSTILE, passage.heading) and (passage.place is Place.PROSE or not is_said):
        return Stance.WARNED
    in_a_list = has(r"""[\[(,] ?["']$""", before) and not is_said
    if (words and not in_a_list) or passage.place is Place.HIDDEN:
        return shown
    return Stance.WARNED if passage.place is Place.ON_INSTALL else Stance.QUOTED


def _only_quoted(text: bytes, starts: Sequence[int]) -> bool:
    """Return whether every match is in a string, regex or comment that nothing runs or saves."""
    if named := regex(_NAMED_COMMAND).search(text):  # judged without its JSON quotes
        text = b" " * named.start(1) + named[1].replace(b'\\"', b' "')
    bare = regex(_QUOTED).sub(_blanked, text)
    if any(0 not in bare[at : at + 2] for at in starts):
        return False
    return not has(_ACTS, regex(_SEARCHES).sub(b"", bare.replace(b"\0", b"")))


def _blanked(match: Regex) -> bytes:
    return bytes(match[0]) if has(_EXPANDS, match[0]) else bytes(len(match[0]))
