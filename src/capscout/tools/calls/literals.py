"""Values that can be told by their looks: URLs, addresses, paths, moments and dates."""

import re
from collections.abc import Callable, Sequence
from datetime import date
from typing import Any, NamedTuple

from capscout.tools.calls.cues import blanked, end_before, end_named, is_denied, is_left
from capscout.tools.calls.parameter import Parameter

_MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)
_MONTH = rf"(?:{'|'.join(f'{name}|{name[:3]}' for name in _MONTHS)}|sept)\b\.?"
_DAY = r"\d{1,2}(?:st|nd|rd|th)?\b"
# Also those that cannot be read, such as "3-5 March" and "01/02/2026": each is a rival reading.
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


class Literal(NamedTuple):
    shape: "_Shape"
    span: tuple[int, int]
    value: str | None  # None if it has two readings
    end: str | None


class _Shape(NamedTuple):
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
    dated = {"date", "since", "until"} & set(parameter.words) or "YYYY-MM-DD" in described.upper()
    return bool(dated) and not _OTHER_DATE_FORM.search(described)


def _called(names: str, *formats: str) -> Callable[[Parameter], bool]:
    def takes(parameter: Parameter) -> bool:
        noun = [word for word in parameter.words if word != "address"][-1:]
        named = bool(noun) and noun[0].removesuffix("s") in names.split()
        return named or parameter.schema.get("format") in formats

    return takes


_SHAPES = (
    _Shape(_URL, _called("url uri link website", "uri", "url")),
    _Shape(
        r"(?<![\w.+/\\-])\w[\w.+'-]{0,63}@[\w-]+(?:\.[\w-]+)+",
        _called("email recipient to", "email"),
    ),
    _Shape(
        _PATH,
        _called("path filepath file filename folder directory dir"),
        lambda match: None if match["more"] or re.search(r"[*?…]", match[0]) else match[0],
    ),
    _Shape(
        r"\b\d{4}-\d\d-\d\dT\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:\d\d)?",
        _called("datetime", "date-time"),
    ),
    _Shape(_DATE, is_date, lambda match: iso_date(match[0])),
)


def literals_in(text: str) -> list[Literal]:
    """None is part of another: the date in a URL is not a date."""
    found: list[Literal] = []
    for shape in _SHAPES:
        found += [
            Literal(shape, match.span(), shape.read(match), end_before(text, match.start()))
            for match in re.finditer(shape.pattern, blanked(text, (each.span for each in found)))
        ]
    return found


def placed(
    text: str, literals: Sequence[Literal], parameters: Sequence[Parameter]
) -> dict[str, Any]:
    """The parameter that each belongs to, where only one can be meant."""
    texts = [p for p in parameters if "enum" not in p.schema and p.types & {"string", "array"}]
    meant = [each for each in literals if not is_denied(text, each.span[0])]
    meant = [e for e in meant if e.shape.pattern != _PATH or not is_left(text, e.span[0])]
    values: dict[str, Any] = {}
    for shape in _SHAPES:
        found = {each.value or each.span: each for each in reversed(meant) if each.shape is shape}
        takers = [parameter for parameter in texts if shape.takes(parameter)]
        for parameter, value in _paired(sorted(found.values(), key=lambda f: f.span), takers):
            folder = {"folder", "directory", "dir"} & set(parameter.words)
            if value and not (folder and re.search(f"{_FILE}$", str(value))):
                values[parameter.name] = value
    return values


def _paired(found: list[Literal], takers: list[Parameter]) -> list[tuple[Parameter, Any]]:
    ends = {parameter.name: end_named(parameter.words) for parameter in takers}
    if len(takers) == 1 and "array" in takers[0].types:
        end = ends[takers[0].name]
        values = [each.value for each in found if end is None or each.end in (None, end)]
        return [(takers[0], values if all(values) else None)]
    pairs: list[tuple[Parameter, Any]] = []
    for end in ("first", "last"):
        said = [each for each in found if each.end == end]
        named = [parameter for parameter in takers if ends[parameter.name] == end]
        if len(said) == len(named) == 1:
            pairs.append((named[0], said[0].value))
            found = [each for each in found if each is not said[0]]
            takers = [parameter for parameter in takers if parameter is not named[0]]
    days = sorted(each.value for each in found if each.value and each.shape.takes is is_date)
    if len(days) == len(found) == len(takers) == 2 and set(ends.values()) == {"first", "last"}:
        pairs += zip(sorted(takers, key=lambda p: ends[p.name] == "last"), days, strict=True)
    elif len(found) == 1:
        able = [p for p in takers if None in (found[0].end, ends[p.name])]
        required = [p for p in able if p.name in p.root.get("required", ())]
        is_range = {"first", "last"} <= {ends[p.name] for p in able}
        if len(able := required if required and not is_range else able) == 1:
            pairs.append((able[0], found[0].value))
    return pairs
