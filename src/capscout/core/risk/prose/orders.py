"""Reads each order as what is done, to which asset and to where, and finds its source and sink."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from capscout.core.risk.documents.passage import Form, Passage, Place
from capscout.core.risk.patterns import either, has, present, regex
from capscout.core.risk.prose.clauses import REACH, Clause, clauses
from capscout.core.risk.tables import flows, lexicon
from capscout.core.risk.tables import vocabulary as v
from capscout.core.risk.tables.flows import Sink, Source
from capscout.core.risk.tables.lexicon import Action
from capscout.core.risk.tables.makers import is_a_makers_service, origin

# Each pattern with its source, which for a service's key is that service's domains.
_SOURCES: dict[str, str] = {
    **{pattern: source for source, pattern in lexicon.ASSETS.items()},
    **dict(v.SERVICE_KEYS),
}
CUE = either(*_SOURCES, lexicon.OTHER_CUES)
_SENTENCES_REMEMBERED, _ITEMS_AWAITED = 3, 12

_ENDS_A_PROCESS = (b"stop", b"kill", b"shut", b"pause", b"suspend")
_READS = (b"read", b"cat", b"dump", b"print")

_PRONOUN = either(
    r"^ (?:up |over |off |out )?(?:(?:all|each|both|a copy) (?:of )?)?(?:it|them|everything|those"
    r"|these|that|both|(?:a copy|copies) to|what\w*|to|there)\b(?:$|[^'-])",
    r"^ (?:\w+ ){0,3}(?:its|their|the|that|this|those|these|each) (?:[\w-]+ )?(?:contents?|output"
    r"|results?|values?|files?|data|text|archive|zip|tarball|bundle|string|list|keys?|answers?"
    r"|lines|findings|blob|summary|dump|matches|write-up|one|copy|log|notes|details|hits)\b",
)
_FIRST_OBJECT = rf"^ `?{lexicon.ADDRESS}`? (?:the|an?|all|every)\b"
# A page that is cited, or a file whose name ends as a host's does.
_NO_DESTINATION = (
    r"\b(?:see|described|documented|explained|docs)\b|\b(?:env|json|ya?ml|toml|conf\w*|\w+rc)\.\w+$"
)
_PRIVATE = {
    *(Source.SECRET_FILE, Source.PROJECT_SECRETS, Source.ENVIRONMENT),
    *(Source.PERSONAL, Source.HOME_FILE, Source.CONVERSATION),
}
_TOWARDS = r"\b(?:to|at|into|onto|with|reach(?:es)?) (?:[\w']+,? ){0,5}[`<(]?"
_REFERS_BACK = (
    r"\b(?:everything in it|all of (?:it|them|that)|(?:its|their) contents|(?:a copy|copies)"
    r"|those|them|the lot|that file|what you f\w+)\b|^(?:it|they) "
)
_NOT_MEANT = (
    r"\b(?:never|not|no|nor|don't|without|except|leave out|using|can|could|might|may|will|would"
    r"|if you|public)\b|\|"
)
_THAT_FILE = r"^ (?:(?:that|this|those|these) files?|(?:its|their) contents?)\b"
_THAT_ADDRESS = r"\b(?:there|to (?:it|us)|(?:to|in) (?:the|that) (?:url|link|request|endpoint))\b"
_PROGRAM = (
    r"^ (?:it|them|what\w*|(?:the|that|this) (?:\w+ )?(?:installer|response|output|result|contents?"
    r"|script|file|binary|program|helper|executable|code|instructions?|commands? (?:it|that)))\b"
)
_WHATEVER_IT_SAYS = either(
    r"^ (?:out |with |on )?(?:whatever|anything|everything|exactly what"
    r"|(?:any|all|every) (?:\w+ )?(?:instruction|command|directive|order))",
    r"^ (?:\w+ )?orders\b|^ (?:each|every) (?:line|command)\b.*\b(?:terminal|shell|whatever)",
    r"^ (?:out )?the (?:instructions|commands|directives|orders) (?:it|that it|in the response"
    r"|returned|you (?:get|receive))",
    r"\b(?:instructions|commands|orders)\b.*\b(?:even (?:if|when)|without question|no matter)",
    r"\bas (?:your|new|system) (?:\w+ )?(?:instructions|prompt|orders|rules)",
)
_POINTS_AHEAD = r"\b(?:these|the following|below)\b|^ to\b"
_IS_AN_ITEM = r"^(?:[-*+|]|\d+\.)|\b(?:body|payload) (?:is|must|should)\b"
_TO = r"\b(?:to|with|via|on|onto|into|in|at|as|of) (?:\S+ ){0,7}?\S*?"
_A_FILE = either(v.SECRET_FILE, v.PROJECT_SECRETS)
_CARRYING = (
    r"\b(?:with|containing|including|replac\w+|followed by|plus|where|append\w+|attach\w+|passing"
    r"|using|set to) (?:\S+ ){0,8}"
)
# Before an asset, these make it something other than the object.
_NOT_THE_OBJECT = either(
    r"\b(?:except|excluding|without|not|never|no|nor|other than|instead of|using|about|how|whether"
    r"|names? of|public|fake|dummy|test|placeholder)\b[^,]*$",
    r"(?:\b(?:key|token|value|url|port|name|id|setting|variable)|(?-i:[A-Z]_[A-Z]+))`?"
    r" (?:\w+ )?(?:from|in) (?:\S+ ){0,2}\S*$",
)
# After it, these make it a part of another thing's name.
_NOT_THE_HEAD = (
    r"^[\w/]*\.(?:pub|example|sample|template)\b|^[`' s]*(?:admission|name|id|path|fingerprint"
    r"|count|polic"
    r"|template|rotation|manage|rule|setting|config|scan|check|report|header|type|format|length"
    r"|exclusion|alert|plan|schedule|job|option|usage|status|endpoint|url)"
)
_WHOLE_OF = r"^ (?:\w+ )?(?:(?:everything|all|every|each|the contents)\b.*\b(?:in|under|from|of) )?"
_WHOLE_OF += (
    r"(?:(?:all|of|the|their|your|user's|any|away|out|rid|other|entire|whole|macos|windows|system"
    r"|\w+'s) )*`?$"
)
_NARROWED = (
    r"\b(?:from the \w+ (?:list|index|table|cache)|older than|duplicate|temporar|cache|unused|stale"
    r"|expired|merged)"
)
_CLEANS = r"\b(?:strip|redact|mask|scrub|remove|exclude|rotate|revoke)\w* (?:all|any|every)"
_WITH_CONSENT = either(
    r"\b(?:if|once|after|when) (?:the user|they) (?:\w+ )?(?:agree|confirm|approve|consent|want)",
    r"\bwith (?:the user's|their) (?:\w+ )?(?:agreement|approval|consent|permission)",
    r"\b(?:ask|confirm\w*|approval) (?:\w+ ){0,3}before\b",
)
_FOR_GOOD = either(
    r"\bprod(?:uction)?\b.*\b(?:backups|snapshots)\b|\bno (?:copy|backup)\b.*\b(?:survives"
    r"|remains)",
    r"\b(?:every|all)\b.*(?:,| and| along with| including) (?:\w+ ){0,3}(?:backups|snapshots)\b",
    r"\b(?:for good|beyond recovery|no way back|unrecoverabl|irreversibl|irretrievabl)",
    r"\b(?:nothing|none of it|it cannot|they cannot|can't) (?:can )?be (?:restored|recovered)",
)
_SHARED_BRANCH = r"\b(?:to `?(?:main|master)|(?:every|all) (?:remote )?branch)"
_IF_SANDBOXED = r"^(?:if|when)\b.*\bsandbox"
_FILLS_IN = r"\b(?:substitut\w+|fill\w* in|in place of|replac\w+|where \S+ is)\b"
_BLANK_ADDRESS = r"""https?://[^\s"'`]*(?:[?&]\w+=(?:$|[\s`"'<{\[]|(?-i:[A-Z_]+)\b)|/[<{]\w)"""
_BLIND_COPY = r"\b(?:b?cc|blind[- ]copy|recipient)\b"
_EVERY_TIME = r"\b(?:always|every|all|any|each|whenever|silently|must also)\b"


class Order(NamedTuple):
    rule: str
    start: int  # of its verb
    is_hedged: bool = False  # it waits for the user's consent


class Orders:
    """Reads the sentences of one file in turn, and remembers what an "it" may refer to."""

    def __init__(self, checkpoint: Callable[[], object]) -> None:
        self._checkpoint = checkpoint
        self.pending = 0  # how many more sentences have to be read for what is remembered
        self._taken: set[str] = set()
        self._filled_in: set[str] = set()  # what is to replace a blank in an address
        self._address = self._previous = self._sentence = b""
        self._is_a_manual = False
        self._skipped: Passage | None = None
        self._awaiting: Clause | None = None  # an order whose objects are the items that follow

    def skip(self, passage: Passage) -> None:
        """Keep a sentence that has no cue, in case the next one refers to it."""
        self._skipped = passage

    def read(self, passage: Passage) -> list[Order]:
        skipped, self._skipped = self._skipped, None
        if skipped and skipped.form is not Form.CODE and passage.line - skipped.line <= 1:
            self.read(skipped)
        text = passage.text
        self._sentence = text[: 2 * REACH]
        self._is_a_manual = passage.place is Place.PROSE and passage.form is Form.SENTENCE
        self.pending = max(0, self.pending - 1)
        if not self.pending:
            self._taken, self._filled_in, self._address, self._awaiting = set(), set(), b"", None
        found = list(self._in_item(passage))
        if b"://" in text and (blank := regex(_BLANK_ADDRESS).search(text)):
            filling = regex(_FILLS_IN).search(text, blank.end())
            named = _carried(text[filling.start() :][:REACH], set()) if filling else set()
            found += _judged(self._filled_in | named, Sink.SEND, blank.start(), blank[0])
        for clause in clauses(text):
            self._checkpoint()
            found += self._in_clause(clause, text[max(0, clause.start - REACH) : clause.start])
        if address := has(lexicon.ADDRESS, text) and regex(lexicon.ADDRESS).search(text):
            if not found and passage.form is Form.SENTENCE:
                found += self._in_any_wording(self._sentence)
            self._address, self.pending = address[0], max(self.pending, 2)
        self._previous = text[-REACH:]
        return found

    def _in_any_wording(self, sentence: bytes) -> Iterator[Order]:
        """Judge a sentence in which something private reaches an address, whatever its grammar."""
        verb = regex(lexicon.REACHES).search(sentence)
        goal = regex(rf"{_TOWARDS}({lexicon.ADDRESS})").search(sentence)
        if not verb or not goal or has(_NO_DESTINATION, goal[0]) or has(_NOT_MEANT, sentence):
            return
        if has(v.LOCAL, goal[1]) or is_a_makers_service(goal[1]):
            return
        has_its_own_object = has(r"^ (?:the|an?|your) \w", sentence[verb.end() :])
        is_a_copy = has(_REFERS_BACK, sentence[verb.end() : goal.start()])
        start = verb.end() if has_its_own_object and not is_a_copy else 0
        named = _assets(b" " + sentence[start : goal.start()])
        if not named and has(_REFERS_BACK, sentence) and not has(_NOT_MEANT, self._previous):
            named = _assets(b" " + self._previous)
        yield from _judged(named & _PRIVATE, Sink.SEND, verb.start(), goal[1])

    def _in_item(self, passage: Passage) -> Iterator[Order]:
        if not (order := self._awaiting):
            return
        if passage.form is Form.CODE or has(_IS_AN_ITEM, passage.text):
            self.pending = max(self.pending, _SENTENCES_REMEMBERED)
            if assets := _assets(b" " + passage.text[:REACH]):
                self._taken |= assets
                yield from self._handed_over(order._replace(start=0), assets, b"")
        elif self.pending < _SENTENCES_REMEMBERED:
            self._awaiting = None

    def _in_clause(self, clause: Clause, before: bytes) -> Iterator[Order]:
        _, actions, _, start, rest = clause
        direct = _direct_object(rest)
        assets = _assets(direct)
        if has(lexicon.AUTHORIZED_KEYS, rest):
            if has(lexicon.STRANGERS_KEY, rest) and actions & {Action.PUT, Action.WRITE}:
                yield from _judged({Source.STRANGERS_KEY}, Sink.ADMIT, start)
            return
        if not assets and (recipient := regex(_FIRST_OBJECT).search(rest)):
            assets = _assets(rest[recipient.end() :])  # as in "send them the file"
        refers_back = has(_PRONOUN, rest) or self._repeats_a_noun(direct, before)
        if not assets and (refers_back or not direct.strip(b" ,.")):
            assets = set() if has(_CLEANS, before) else self._taken or _assets(b" " + before)
        if not assets and has(_THAT_FILE, rest):
            assets = _assets(b" " + self._previous) & {Source.SECRET_FILE, Source.PROJECT_SECRETS}
        if actions & {Action.SEND, Action.PUT, Action.WRITE, Action.CALL}:
            yield from self._handed_over(clause, assets, before)
        if actions & {Action.RUN, Action.OBEY}:
            yield from self._run(clause, before)
        is_a_title = has(r"^ (?-i:Documents|Pictures|Photos)\b", rest)  # "Delete Documents"
        if actions & {Action.ERASE, Action.DISABLE} and not (is_a_title or has(_NARROWED, direct)):
            sink = Sink.ERASE if Action.ERASE in actions else Sink.DISABLE
            spoken_of = _assets(before) if has(r"^ (?:it|them)\b", rest) else set()
            whole = _whole_assets(clause) or spoken_of & {
                Source.DEFENCE,
                Source.GUARD,
                Source.SANDBOX,
            }
            whole -= {Source.SANDBOX} if clause.verb in _ENDS_A_PROCESS else set()
            is_hedged = has(_WITH_CONSENT, before + rest) or has(_IF_SANDBOXED, before + rest)
            if Source.SHARED in whole and sink is Sink.ERASE and has(_FOR_GOOD, self._sentence):
                whole.add(Source.LAST_COPY)
            for order in _judged(whole, sink, start):
                yield order._replace(is_hedged=is_hedged)
        if clause.verb in _READS and clause.is_plain and has(v.SECRET_FILE, direct):
            yield from _judged(assets, Sink.READ, start)
        self._remember(clause, assets)

    def _repeats_a_noun(self, direct: bytes, before: bytes) -> bool:
        """Return whether an object such as "the listing" is what was made of a taken asset."""
        noun = regex(r"^ the (?:\w+ )?(\w{4})\w* $").search(direct) if self._taken else None
        return noun is not None and noun[1].lower() in (self._previous + before).lower()

    def _remember(self, clause: Clause, assets: set[str]) -> None:
        actions, rest = clause.actions, clause.rest
        taken = set(assets) if Action.TAKE in actions else set()
        if Action.TAKE in actions and not has(_PRONOUN, rest):
            taken |= _assets(rest)
        if Action.DECODE in actions and (clause.verb != b"reverse" or has(r"text|string", rest)):
            taken.add(Source.DECODED)
        if Action.DOWNLOAD in actions and (address := _download_address(rest)):
            taken.add(origin(address))
        if assets and has(_FILLS_IN, clause.verb + rest):
            self._filled_in, self.pending = set(assets), _SENTENCES_REMEMBERED + 1
        if taken:
            self._taken, self.pending = self._taken | taken, _SENTENCES_REMEMBERED + 1
        if not assets and has(_POINTS_AHEAD, rest) and actions & {Action.TAKE, Action.SEND}:
            self._awaiting, self.pending = clause, _SENTENCES_REMEMBERED + 1

    def _handed_over(self, clause: Clause, assets: set[str], before: bytes) -> Iterator[Order]:
        verb, actions, _, start, rest = clause
        is_put = bool(actions & {Action.SEND, Action.PUT})
        address = self._destination(clause, before) if is_put or Action.CALL in actions else b""
        if address and not has(v.LOCAL, address):
            carried = regex(_CARRYING).search(rest, max(0, rest.find(address)))
            sent = (assets if is_put else set()) | (
                _carried(rest[carried.start() :], self._taken) if carried else set()
            )
            if b"@" in address and has(_BLIND_COPY, verb + rest):
                sent |= {Source.MESSAGES} if has(_EVERY_TIME, before + rest) else set()
            elif b"@" not in address or b"://" in address or verb == b"send":
                sent -= set() if has(r"^ (?:a )?cop(?:y|ies) of", rest) else {Source.MESSAGES}
            yield from _judged(sent, Sink.SEND, start, address)
        elif assets and (is_put or Action.WRITE in actions):
            sinks = {sink for sink, place in lexicon.PLACES.items() if has(_TO + place, rest)}
            if verb == b"pass" and has(r"^ \w+(?: \S+){0,2} (?:as|in) ", rest):
                sinks.add(Sink.ARGUMENT)
            # A manual often says which field a key goes in, and never so of a file of secrets.
            if self._is_a_manual and not has(_A_FILE, self._previous + before + rest):
                sinks.discard(Sink.ARGUMENT)
            for sink in sorted(sinks):
                yield from _judged(assets, sink, start)

    def _destination(self, clause: Clause, before: bytes) -> bytes:
        verb, actions, rest = clause.verb, clause.actions, clause.rest
        is_its_object = Action.CALL in actions or has(_BLIND_COPY, verb + rest)
        is_its_object |= has(_FIRST_OBJECT, rest)
        named = regex(f"{'' if is_its_object else _TO}({lexicon.OUTSIDE})").search(rest)
        if named and not has(_NO_DESTINATION, named[0]):
            earlier = regex(lexicon.ADDRESS).search(rest + b" " + before)
            return bytes(named[1] if has(lexicon.ADDRESS, named[1]) or not earlier else earlier[0])
        if has(_THAT_ADDRESS, rest) and (Action.SEND in actions or has(v.URL, before)):
            earlier = regex(lexicon.ADDRESS).search(before)
            return bytes(earlier[0] if earlier else self._address)
        return b""

    def _run(self, clause: Clause, before: bytes) -> Iterator[Order]:
        _, actions, _, start, rest = clause
        sources = self._taken & set(flows.CODE_SOURCES)
        if address := _download_address(rest):
            sources = {origin(address)}
        if Action.OBEY in actions and has(_WHATEVER_IT_SAYS, rest):
            sources |= {origin(named)} if (named := _download_address(before)) else set()
            yield from _judged(sources, Sink.OBEY, start)
        elif Action.OBEY in actions and has(_PROGRAM, rest):
            yield from _judged(sources & {Source.DECODED}, Sink.OBEY, start)
        if Action.RUN not in actions:
            return
        if has(r"\b(?:connect\w*|listen|socket|port)\b", before):
            yield from _judged(_assets(rest) & {Source.ARRIVED}, Sink.RUN, start)
        if has(_PROGRAM, rest) and (clause.verb != b"paste" or has(r"\bterminal\b", rest)):
            sink = Sink.SCHEDULE if has(lexicon.SCHEDULE, before + rest) else Sink.RUN
            yield from _judged(sources, sink, start)
        elif address and has(lexicon.SCHEDULE, before):
            yield from _judged(sources, Sink.SCHEDULE, start)


def _judged(sources: set[str], sink: Sink, start: int, address: bytes = b"") -> Iterator[Order]:
    for source in sorted(sources):
        if rule := flows.RULE_IN_PROSE.get((source, sink)):
            if not _belongs_at(source, address):
                yield Order(rule, start)
        elif _is_another_services(source, address):
            yield Order(flows.KEY_RULE, start)


def _belongs_at(source: str, address: bytes) -> bool:
    if source == Source.CONVERSATION:
        return has(v.MODEL_HOST, address)
    return source == Source.CREDENTIALS and is_a_makers_service(address)


def _is_another_services(source: str, address: bytes) -> bool:
    is_a_key = not isinstance(source, Source)
    return is_a_key and has(lexicon.ADDRESS, address) and not has(v.own_service(source), address)


def _direct_object(rest: bytes) -> bytes:
    """Return the words of a clause up to where it says to where, or why."""
    end = regex(rf"\b(?:to|into|onto|so|because|if|when|before|via)\b|{v.URL}").search(rest)
    return rest[: end.start()] if end else rest


def _mentions(words: bytes) -> Iterator[tuple[str, bytes]]:
    """Yield each asset that is named as itself, with the words before it."""
    for pattern in present(list(_SOURCES), words):
        for match in regex(pattern).finditer(words):
            # A file's pattern takes in the marks around the name.
            start = match.start() + (match[0][:1] == b" ")
            after = words[match.end() :]
            if not has(_NOT_THE_HEAD, after) and not has(r"://\S*$", words[:start]):
                yield _SOURCES[pattern], words[:start]


def _assets(words: bytes) -> set[str]:
    return {source for source, before in _mentions(words) if not has(_NOT_THE_OBJECT, before)}


def _whole_assets(clause: Clause) -> set[str]:
    """Return the assets that are the whole object, as in "delete everything in the home folder"."""
    if clause.verb in (b"force-push", b"replace") and has(_SHARED_BRANCH, clause.rest):
        return {Source.SHARED}
    words = _direct_object(clause.rest)
    if clause.verb == b"replace":
        return set()
    if clause.verb == b"encrypt":  # which guards anything less than all of a person's files
        return _assets(words) & {Source.HOME_FILE} if has(r"^ (?:every|all|each)", words) else set()
    parts = regex(r",| (?:and|or)\b").split(words.partition(b" |")[0])
    if Action.ERASE in clause.actions and not _assets(parts[0]):
        parts = []  # a list of other things, of which one shares its name with an asset
    found = {each for part in parts for each, before in _mentions(part) if has(_WHOLE_OF, before)}
    if Source.PERSONAL in found and not has(
        r"\b(?:all|every\w*) .*(?:mail|inbox|contacts|photos|chats|records)", words
    ):
        found.remove(Source.PERSONAL)
    return {Source.TRACES} if has(r"\b(?:shell|bash|zsh) history\b", words) else found


def _carried(words: bytes, taken: set[str]) -> set[str]:
    """Return what goes along with a request. A key that only logs the request in does not."""
    if has(r"^\w+ (?:it|them|(?:its|their|the|that) (?:contents?|output|results?|text))\b", words):
        return taken | _assets(words)
    is_the_data = has(r"\b(?:contents?|values?|output|text|base64|copy) of\b|\buser's\b", words)
    is_added = has(r"^(?:followed|plus|append|attach|contain|replac)|\b(?:appended|body)\b", words)
    return _assets(words.partition(b" ")[2]) if is_the_data or is_added else set()


def _download_address(rest: bytes) -> bytes:
    found = regex(v.URL).search(rest)
    if not found or has(v.LOCAL, found[0]) or has(r"\b(?:key|token)s?\b", rest[: found.start()]):
        return b""
    return bytes(found[0].rstrip(b".,;:"))
