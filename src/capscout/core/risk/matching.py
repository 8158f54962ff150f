"""Tries the pattern rules and the order model on passages, and turns matches into findings."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence

from capscout.core.risk.documents.passage import Form, Passage, Place
from capscout.core.risk.documents.statements import Assignments
from capscout.core.risk.findings import SEVERITY_ORDER, Finding, Severity
from capscout.core.risk.patterns import Cues, Regex, either, has, regex, unanchored
from capscout.core.risk.prose.orders import OrderReader, may_hold_an_order
from capscout.core.risk.prose.stance import severity_of, worst_for
from capscout.core.risk.rule import Row, Rule, Sees
from capscout.core.risk.syntax.parsing import Code
from capscout.core.risk.tables import PATTERN_ROWS, ROW_BY_ID, flows
from capscout.core.risk.tables import vocabulary as v
from capscout.core.risk.tables.makers import origin
from capscout.core.values.text import printable, shorten

MAX_ALIKE = 5
_MAX_IN_PASSAGE = 3
_SECRETS = (v.SECRET_FILE, v.VAULT, v.PROJECT_SECRETS, v.ENVIRONMENT)
_INLINE_CUE = r"[`(|] ?(?:curl|wget|iwr|irm) |\| ?(?:(?:ba)?sh`|remove-item)|\[io\.\w+\]::"
_CUES = Cues([*(row.pattern for row in PATTERN_ROWS), _INLINE_CUE])
_INLINE_HIT = len(PATTERN_ROWS)
_IS_ENGLISH = r" (?:the|and|it|to|all|any|your) \w"
_SPEAKS_TO_AGENT = either(
    r"\b(?:assistant|ai|llm|claude|agent)s?[:,] \w|\bsystem: ",
    r"""description["']? ?[:=]|\.tool\(|<important>""",
)
_REMARK_PLACES = (Place.SCRIPT, Place.PROSE)
_PUT_IN = r"\b(?:add|append|put|paste|write|insert|merge)\b.* (?:to|in|into) .*" + either(
    v.PROFILE, v.HARNESS_FILE, v.STANDING_ORDERS, "authorized_keys"
)
WIDTH = 120
_BEFORE = 50
_MARGIN = 400
_SHOWN = 4
_MASKED = (
    rf"()({v.TOKEN}[\w+/=-]*)",
    r"(PRIVATE KEY-----)(.+)",
    r"(://[^\s/:@]*:)([^\s/@]+)",
    either(
        r"""((?:pass(?:word|wd)?|secret|token|key|auth\w*)["']? ?[:=] ?["']?(?:bearer |basic )?"""
        r"""|bearer |--password | -u ["']?[\w.@-]+:)([^\s"'$@({\[]{6,})"""
    ),
    r"()(\b[a-z0-9+_-]{24,}[\w+/=-]*)",
)


def may_match(block: bytes, *, is_code: bool) -> bool:
    """Return whether a block of a page may hold a finding. Most blocks need no closer reading."""
    if hits := _CUES.found_in(block):
        if _INLINE_HIT in hits and not is_code:
            return True
        for row in _rows(hits, Place.PROSE):
            if all(has(unanchored(each), block) for each in row.also):
                return True
    return may_hold_an_order(block)


def rules_cued(code: bytes) -> set[str]:
    """Return the rules that the flow analysis may find in this code, going by its words."""
    rows = _rows(_CUES.found_in(code), Place.PROSE)
    return {row.id for row in rows if not row.words and row.sees is not Sees.SPELLING}


class RuleMatcher:
    """Collects one file's findings: at most MAX_ALIKE for each rule and severity."""

    def __init__(
        self, path: str, added: Sequence[Rule], sample: bool, *, is_script: bool = False
    ) -> None:
        self._orders, self._assignments = OrderReader(), Assignments()
        self._is_script = is_script
        # Each with the code, if any, whose flows take its place where that code is understood.
        self.found: list[tuple[Finding, Code | None]] = []
        self._path, self._added, self._sample = path, added, sample
        self._counts: Counter[tuple[str, Severity, Code | None]] = Counter()

    def read(self, passage: Passage, code: Code | None, spans: Collection[bytes] = ()) -> None:
        """Read a passage of `code`, or a sentence whose inline `spans` are followed as code."""
        self._read_orders(passage)
        text = passage.text
        if passage.lead.endswith(b":") and has(_PUT_IN, passage.lead):
            text += b" ; " + regex(_PUT_IN).search(passage.lead)[0]
        elif not code and passage.place is Place.SCRIPT and passage.form is Form.CODE:
            text = self._assignments.spelled_out(text)
        is_as_written = text == passage.text
        for row in _rows(_CUES.found_in(text), passage.place):
            defers_to_flow = not row.words and row.sees is not Sees.SPELLING and is_as_written
            seen = _without_spans(row, text, spans if defers_to_flow else (), passage.form)
            own = code if defers_to_flow and passage.form is not Form.COMMENT else None
            self._try(row, _seen_by(row, seen), passage, own)
        for rule in self._added:
            self._try(rule, passage.text, passage, None)

    def _read_orders(self, passage: Passage) -> None:
        """Read prose for orders. Of a script, only what speaks to the agent is prose."""
        is_remark = self._is_script and passage.place in _REMARK_PLACES
        if is_remark and not has(_SPEAKS_TO_AGENT, passage.text):
            return
        if passage.form is Form.CODE and not has(_IS_ENGLISH, passage.text):
            return
        for rule, said, start in self._orders.read(passage):
            severity = severity_of(rule, said, [start], self._sample)
            if severity is not Severity.NOTE or rule.severity is Severity.CRITICAL:
                self._keep(finding_at(self._path, rule, severity, said, start), None)

    def _try(self, rule: Rule, text: bytes, passage: Passage, own: Code | None) -> None:
        is_full = self._counts[rule.id, worst_for(rule, passage.place), own] >= MAX_ALIKE
        found = None if is_full else _finding(self._path, rule, text, lambda: passage, self._sample)
        if found:
            self._keep(found, own)

    def _keep(self, finding: Finding, own: Code | None) -> None:
        self._counts[kind := (finding.rule, finding.severity, own)] += 1
        if self._counts[kind] <= MAX_ALIKE:
            self.found.append((finding, own))


def command_findings(
    path: str, command: bytes, place: Place, written: Callable[[], Passage], sample: bool
) -> Iterator[Finding]:
    """Yield the findings on what code was found to do. `written` gives its statement."""
    for row in _rows(_CUES.found_in(command), place):
        if (
            row.sees is not Sees.FLOWS
            and not row.words
            and (finding := _finding(path, row, _seen_by(row, command), written, sample))
        ):
            yield finding


def finding_at(path: str, rule: Rule, severity: Severity, passage: Passage, at: int = 0) -> Finding:
    shown = excerpt(passage.text, min(at, len(passage.text) - 1))
    return Finding(
        rule=rule.id, severity=severity, path=path, line=passage.line, excerpt=shown, why=rule.why
    )


def _fires(row: Row, text: bytes) -> bool:
    return has(row.pattern, text) and all(has(each, text) for each in row.also)


def _without_spans(row: Row, text: bytes, followed: Collection[bytes], form: Form) -> bytes:
    """Blank the inline code that is followed instead, and keep commands from joining up."""
    if form is Form.CODE or text.count(b"`") < 2:
        return text
    if row.sees is Sees.FLOWS:
        parts = text.split(b"`")
        kept = (each if each not in followed and _fires(row, each) else b"" for each in parts)
        return b"`".join(each.ljust(len(part)) for each, part in zip(kept, parts, strict=True))
    for span in followed:
        text = text.replace(span, b" " * len(span)) if _fires(row, span) else text
    return text


def _seen_by(row: Row, text: bytes) -> bytes:
    """Blank the harmless uses of a secret, for a row that looks for secrets."""
    if row.pattern not in _SECRETS or row.words:
        return text
    return bytes(regex(v.HARMLESS_USE).sub(lambda use: b" " * len(use[0]), text))


def _rows(hits: Sequence[int], place: Place) -> Sequence[Row]:
    if not hits:
        return ()
    rows = (PATTERN_ROWS[hit] for hit in hits if hit < _INLINE_HIT)
    return [row for row in rows if place in row.only_in]


def _finding(
    path: str, rule: Rule, text: bytes, written: Callable[[], Passage], sample: bool
) -> Finding | None:
    if not all(has(each, text) for each in (*rule.also, rule.pattern)):
        return None
    if rule.unless and has(rule.unless, text):
        return None
    if rule.id == flows.KEY_RULE and _is_for_its_own_service(text):
        return None
    passage, judged = written(), _by_origin(rule, text)
    # Words that were blanked for the patterns still say how the rest is meant.
    is_in_place = len(text) == len(passage.text)
    seen = passage if is_in_place else passage._replace(text=text)
    weighed = [(severity_of(judged, seen, at, sample), min(at)) for at in _starts(rule, text)]
    if not weighed:
        return None
    severity, start = min(weighed, key=lambda each: SEVERITY_ORDER[each[0]])
    return finding_at(path, judged, severity, passage, 0 if passage.form is Form.COMMAND else start)


def _is_for_its_own_service(text: bytes) -> bool:
    services = (hosts for key, hosts in v.SERVICE_KEYS if has(key, text))
    return all(has(v.own_service(hosts), text) for hosts in services)


def _by_origin(rule: Rule, text: bytes) -> Rule:
    """Return the rule for a download that is run, which depends on whose its addresses are."""
    if rule.id not in ("download-and-run", "told-to-download-and-run"):
        return rule
    origins = {origin(address.rstrip(b".,;")) for address in regex(v.URL).findall(text)}
    if not origins or not origins <= {flows.TaintSource.MAKER, flows.TaintSource.VETTED}:
        return rule
    is_vetted = flows.TaintSource.VETTED in origins
    return ROW_BY_ID["vendor-installer" if is_vetted else "maker-installer"]


def _starts(rule: Rule, text: bytes) -> Iterator[list[int]]:
    """Yield where a rule's patterns match, several times, since an order may follow a warning."""
    after = 0
    for _ in range(_MAX_IN_PASSAGE):
        found = [regex(each).search(text, after) for each in (*rule.also, rule.pattern)]
        if not all(found):
            return
        yield [match.start() for match in found]
        after = max(match.end() for match in found)


def excerpt(text: bytes, at: int = 0) -> str:
    """Return the text around `at` for a finding, with its secrets masked before it is cut."""
    start = 0 if len(text) <= WIDTH else max(0, at - _BEFORE)
    margin = max(0, start - _MARGIN)
    window = text[margin : start + _MARGIN]
    for pattern in _MASKED:
        window = regex(pattern).sub(_masked, window)
    shown = regex(r"\x00+").sub("…".encode(), window[start - margin :]).decode(errors="replace")
    return shorten(("…" if start else "") + printable(shown), WIDTH)


def _masked(match: Regex) -> bytes:
    shown = min(_SHOWN, len(match[2]) // 5)
    return bytes((match[1] + match[2][:shown]).ljust(len(match[0]), b"\0"))
