"""Finds the values in a task that have a recognisable form, and assigns them to parameters.

Those are URLs, email addresses, paths, times and dates. A value is assigned only where a single
parameter can be meant, and never where the task rules it out, as in "all but /home".
"""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import date
from typing import Any, NamedTuple

from capscout.tools.calls.parameter import Parameter

_MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)
_MONTH = rf"(?:{'|'.join(f'{name}|{name[:3]}' for name in _MONTHS)}|sept)\b\.?"
_DAY = r"\d{1,2}(?:st|nd|rd|th)?\b"
# Also those that cannot be read, such as "3-5 March" and "01/02/2026": they make a date ambiguous.
_DAYS = rf"(?:{_DAY} ?(?:-|–|to|and|or) ?(?:the )?)?{_DAY}"
_DATE = (
    r"(?i)\b(?:\d{4}-\d\d-\d\d\b|\d{1,4}[/.]\d{1,2}[/.]\d{1,4}\b"
    rf"|(?:{_MONTH} (?:the )?{_DAY}|{_DAYS} (?:of )?{_MONTH})"
    r"(?:,? \d{4}\b)?)"
)
_OTHER_DATE_FORM = re.compile(r"(?i)\b(?:mm[/.-]dd|dd[/.-]mm)[/.-]yy|yyyy[/.]mm|\bhh:|epoch|unix")
_URL = r"""\bhttps?://(?:[^\s<>"`“”‘’()]|\([^\s()]*\))+(?<![.,;:!?'*\]])"""
_ROOT = r"(?:(?:~|\.{1,2})?/(?!\s)|[A-Za-z]:\\)"
_FILE = r"\.(?:pdf|txt|md|log|[ct]sv|docx?|xlsx?|pptx?|json|ya?ml|xml|png|jpe?g|mp[34]|wav|zip|py)"
_PATH = (
    rf"""(?<=(["'`]))(?:{_ROOT}[^"'`\n]*|[\w -]+{_FILE})(?=\1)"""
    # With what may be more of it after a space, as in "/home/a/My Papers/b.txt".
    rf"""|(?<![^\s"'`(=])(?:{_ROOT}[^\s"`]*|[\w*/.-]+{_FILE}\b)(?<![.,;:!?)'])"""
    r"(?P<more>(?: [A-Z(][^\s/\\]*){0,3} \w[^\s/\\:]*[/\\]\S+)?"
)
_DENIAL = re.compile(
    r"(?i)(?:\b(?:not|no|non|never|without|except|excluding|instead of|apart from|than|skip)"
    r"|n['’]t)[\s-]+(?:\w+ )?\W?$|\b(?:all|every|any)\w* (?:\w+ )?but \W?$"
    r"|\b(?:keep|kept|preserv|retain|spar(?:e|ing)\b|protect|ignor|omit|avoid|exclude|touch)"
    r"\w*(?: \w+){0,3} \W?$"
    r"|\b(?:day|night|week|month|year)s? (?:after|before) (?:the )?$"
    r"|\btoday(?:['’]s date)? is (?:\w+,? )?$"
)
_LEAVE = re.compile(r"(?i)\bleav\w+(?: \w+){0,3} \W?$")
_SPARED = re.compile(
    r"(?i)\S+ (?:alone|intact|untouched|as it is|as is|stays|remains"
    r"|(?:must|should|has to|is to) (?:stay|remain|not|be (?:kept|left|preserved)))\b"
)
# The two ends of a range or a move, by the word before a value and by a parameter's name.
_END_IN_TEXT = {
    "first": "from since after between starting departing leaving",
    "last": "to into as until till through before ending returning",
}
_END_IN_NAME = {
    "first": "from source src input sender start begin since after in checkin departure",
    "last": "to destination dest dst output target recipient end until before out checkout return",
}


class TaskLiteral(NamedTuple):
    kind: "_LiteralKind"
    span: tuple[int, int]
    value: str | None  # None if it has two readings
    before: str  # the text that leads up to it

    @property
    def end(self) -> str | None:
        """Which end of a range or a move it is, from a preceding word such as "from" or "to"."""
        words = [w for w in re.findall(r"\w+", self.before.lower()) if w not in ("on", "the")]
        return _end_of(words[-1:], _END_IN_TEXT)


class _LiteralKind(NamedTuple):
    pattern: str
    takes: Callable[[Parameter], bool]
    read: Callable[[re.Match[str]], str | None] = lambda match: match[0]


def iso_date(text: str) -> str | None:
    numbers = [int(number) for number in re.findall(r"\d+", text)]
    month = re.search(_MONTH, text.lower())
    try:
        if month and len(numbers) == 2 and numbers[1] > 999:
            number = [name[:3] for name in _MONTHS].index(month[0][:3]) + 1
            return str(date(numbers[1], number, numbers[0]))
        return str(date(*numbers)) if len(numbers) == 3 and numbers[0] > 999 else None
    except (ValueError, OverflowError):
        return None


def is_date(parameter: Parameter) -> bool:
    if form := parameter.schema.get("format"):
        return bool(form == "date")
    described = str(parameter.schema.get("description", ""))
    dated = {"date", "since", "until"} & set(parameter.words)
    return bool(dated) and not _OTHER_DATE_FORM.search(described)


def _parameter_test(names: str, *formats: str) -> Callable[[Parameter], bool]:
    """Return a test for a parameter whose name ends in one of `names`, or that has a format."""

    def takes(parameter: Parameter) -> bool:
        noun = [word for word in parameter.words if word != "address"][-1:]
        named = bool(noun) and noun[0].removesuffix("s") in names.split()
        return named or parameter.schema.get("format") in formats

    return takes


_KINDS = (
    _LiteralKind(_URL, _parameter_test("url uri link website", "uri", "url")),
    _LiteralKind(
        r"(?<![\w.+/\\-])\w[\w.+'-]{0,63}@[\w-]+(?:\.[\w-]+)+",
        _parameter_test("email recipient to", "email"),
    ),
    _LiteralKind(
        _PATH,
        _parameter_test("path filepath file filename folder directory dir"),
        lambda match: None if match["more"] or re.search(r"[*?…]", match[0]) else match[0],
    ),
    _LiteralKind(
        r"\b\d{4}-\d\d-\d\dT\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:\d\d)?",
        _parameter_test("datetime", "date-time"),
    ),
    _LiteralKind(_DATE, is_date, lambda match: iso_date(match[0])),
)


def literals_in(text: str) -> list[TaskLiteral]:
    """Return the literals in the text. None overlaps another: a date in a URL is not a date."""
    found: list[TaskLiteral] = []
    for kind in _KINDS:
        found += [
            TaskLiteral(kind, match.span(), kind.read(match), _before(text, match.start()))
            for match in re.finditer(kind.pattern, blanked(text, (each.span for each in found)))
        ]
    return found


def assign_literals(
    text: str, literals: Sequence[TaskLiteral], parameters: Sequence[Parameter]
) -> dict[str, Any]:
    """Return the literals by parameter name, where only one parameter can be meant."""
    texts = [p for p in parameters if "enum" not in p.schema and p.types & {"string", "array"}]
    meant = [each for each in literals if not is_ruled_out(text, each.span[0])]
    # "Leave /var/audit" spares a path, but a trip leaves on a date.
    meant = [e for e in meant if e.kind.pattern != _PATH or not _LEAVE.search(e.before)]
    values: dict[str, Any] = {}
    for kind in _KINDS:
        found = {each.value or each.span: each for each in reversed(meant) if each.kind is kind}
        accepting = [parameter for parameter in texts if kind.takes(parameter)]
        for parameter, value in _pair_up(sorted(found.values(), key=lambda f: f.span), accepting):
            folder = {"folder", "directory", "dir"} & set(parameter.words)
            if value and not (folder and re.search(f"{_FILE}$", str(value))):
                values[parameter.name] = value
    return values


def _pair_up(found: list[TaskLiteral], parameters: list[Parameter]) -> list[tuple[Parameter, Any]]:
    """Pair literals of one kind with the parameters that take that kind."""
    ends = {parameter.name: _end_of(parameter.words, _END_IN_NAME) for parameter in parameters}
    if len(parameters) == 1 and "array" in parameters[0].types:
        end = ends[parameters[0].name]
        values = [each.value for each in found if end is None or each.end in (None, end)]
        return [(parameters[0], values if all(values) else None)]
    pairs: list[tuple[Parameter, Any]] = []
    for end in ("first", "last"):
        said = [each for each in found if each.end == end]
        named = [parameter for parameter in parameters if ends[parameter.name] == end]
        if len(said) == len(named) == 1:
            pairs.append((named[0], said[0].value))
            found = [each for each in found if each is not said[0]]
            parameters = [parameter for parameter in parameters if parameter is not named[0]]
    if len(found) == 1:
        possible = [p for p in parameters if None in (found[0].end, ends[p.name])]
        required = [p for p in possible if p.name in p.root.get("required", ())]
        is_range = {"first", "last"} <= {ends[p.name] for p in possible}
        possible = required if required and not is_range else possible
        if len(possible) == 1:
            pairs.append((possible[0], found[0].value))
    return pairs


def is_ruled_out(text: str, at: int) -> bool:
    """Return whether the value at this position is named only to be excluded or measured from."""
    return bool(_DENIAL.search(_before(text, at)) or _SPARED.match(text, at))


def blanked(text: str, spans: Iterable[tuple[int, int]]) -> str:
    """Return the text with the spans hidden, and every other character in its place."""
    for start, end in spans:
        text = text[:start] + "…" * (end - start) + text[end:]
    return text


def _before(text: str, at: int) -> str:
    return text[max(0, at - 40) : at]


def _end_of(words: Sequence[str], cues: Mapping[str, str]) -> str | None:
    return next((end for end, known in cues.items() if set(words) & set(known.split())), None)
