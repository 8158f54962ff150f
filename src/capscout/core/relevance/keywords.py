"""Choose the few words of a task that may be sent to an outside service.

The rule is an allow-list: only what looks like a plain word is sent.
"""

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import pairwise

from capscout.core.relevance.credentials import without_credentials
from capscout.core.relevance.frame import LIGHT_VERBS
from capscout.core.relevance.tables import is_known, is_product, rarity, related, topicality
from capscout.core.relevance.task import Role, names_a_subject, parse_task
from capscout.core.relevance.text.mentions import read_mentions
from capscout.core.relevance.text.pasted import split_pasted
from capscout.core.relevance.text.terms import terms

MAX_KEYWORDS = 6
_MAX_CHUNKS = 2000  # this runs on the caller's event loop
_LONGEST_WORD = 20
_LONGEST_COMPOUND = 32

_QUOTED_PATH = re.compile(r"""(?<!\w)(["'`])[^"'`\n/\\]{0,300}[/\\][^"'`\n]{0,300}\1""")
# A path may hold spaces: "/home/a/My Tax Papers/2026".
_SPACED_PATH = re.compile(r"(?<=[/\\])[^\s/\\]{1,80}(?: [^\s/\\]{1,80}){1,4}(?=(?<!:)[/\\]\S)")
_CHUNK = re.compile(r"[^\s，。、；！？（）「」]+")
_PUNCTUATION = "\"'`“”‘’()[]{}<>,;:!?*.-–—…"
_INITIALS = re.compile(r"[A-Z]{1,4}/[A-Z]{1,4}")  # such as CI/CD
_NOT_PROSE = re.compile(r"[/\\@:=$%~&.]")
_FILE_TYPE = re.compile(
    r"\.(pdf|docx?|xlsx?|pptx?|csv|tsv|json|yaml|toml|xml|html|svg|png|jpe?g|gif|webp|heic"
    r"|mp[34]|wav|mov|epub|parquet|sql|sqlite|ipynb|zip)$",
    re.IGNORECASE,
)
# Products whose names look like a file's or a host's.
_DOTTED_NAME = re.compile(
    r"(?i)(node|next|nuxt|vue|react|express|three|chart|d3|p5|nest)\.js|asp\.net|socket\.io"
)
_KEY_PREFIX = re.compile(r"(?:sk|pk|rk|gh[pousr]|github_pat|glpat|xox[a-z]|npm|hf)[-_]\w|AKIA|AIza")
_ASIAN = "\u3041-\u30ff\u3400-\u9fff"
# This is slow to compile, so that waits until a task needs it.
_PIECE = rf"[\u30a1-\u30ff]+|[\u3400-\u9fff]+|(?:(?![{_ASIAN}])[^\W_])+"
_ASCII_PIECE = "[A-Za-z0-9]+"
_ASIAN_PARTICLES = re.compile("这个|那个|一个|一下|帮我|[的把将和在请我]")
# At most one short number, as in k8s, oauth2 and sha256.
_WORD = re.compile(r"[^\W\d]+|[^\W\d]{1,10}\d{1,3}|[^\W\d]{1,3}\d{1,2}[^\W\d]{1,2}|\d[^\W\d]{1,2}")
_CASE_CHANGE = re.compile(r"[a-z][A-Z]")
_OPERATORS = frozenset({"and", "or", "not"})
# This is how authors spell these languages where punctuation is lost.
_LANGUAGES = {"c++": "cpp", "c#": "csharp", "f#": "fsharp", ".net": "dotnet", "r": "r"}

_BY_ROLE: Mapping[Role | None, float] = {Role.OBJECT: 0.4, Role.PRODUCT: 0.3, Role.CONTEXT: -0.3}
_POSITION_PENALTY = 0.3
_MAX_WEIGHED = 300
_TOPIC_FROM = 0.5
_PHRASE_FROM = 0.5


def keywords(task: str) -> tuple[str, ...]:
    """Return lower-case words with no punctuation, the most specific first."""
    return tuple(dict.fromkeys(word for unit in topics(task) for word in unit))[:MAX_KEYWORDS]


@lru_cache(maxsize=64)
def topics(task: str) -> tuple[tuple[str, ...], ...]:
    """Return the words and phrases that an author might name the skill by, likeliest first."""
    task = without_credentials(task)
    prose = read_mentions(split_pasted(task)[0]).rest
    text = prose if names_a_subject(prose) else task
    roles = {each.term: each.role for each in parse_task(task).terms}
    safe = [word for word in _safe_words(text) if word.lower() not in _OPERATORS]
    counts = Counter(terms(" ".join(safe)))
    scores: dict[tuple[str, ...], float] = {}
    spelling: dict[tuple[str, ...], str] = {}
    for place, word in enumerate(list(dict.fromkeys(safe))[:_MAX_WEIGHED]):
        stems = tuple(terms(word))
        if stems and stems[0] not in LIGHT_VERBS and not _is_a_proper_name(word, stems, text):
            spelling.setdefault(stems, word.lower())
            own = max(_score(term, roles.get(term), counts) for term in stems)
            scores.setdefault(stems, own - _POSITION_PENALTY * math.log1p(place))
    units: dict[tuple[str, ...], float] = {
        (spelling[stems],): value for stems, value in scores.items()
    }
    for first, second in pairwise(tuple(terms(word)) for word in safe):
        if first in scores and second in scores and _is_a_phrase(first, second):
            phrase = (spelling[first], spelling[second])
            if " ".join(phrase) in text.lower() and {phrase[:1], phrase[1:]} <= units.keys():
                units[phrase] = max(units.pop(phrase[:1]), units.pop(phrase[1:]))
    return tuple(sorted(units, key=units.__getitem__, reverse=True))[:MAX_KEYWORDS]


def _score(term: str, role: Role | None, counts: Mapping[str, int]) -> float:
    """Score a term as a keyword. One that is related to others in the task is seldom incidental."""
    support = (
        s * topicality(other) * rarity(other)
        for other, s in related(term).items()
        if other in counts
    )
    return (
        2 * topicality(term)
        + 0.6 * rarity(term) * (1 + 2 * rarity(term))
        + 2 * min(1.0, math.fsum(support))
        + 0.2 * math.log(counts[term])
        + _BY_ROLE.get(role, 0.0)
    )


def _is_a_proper_name(word: str, stems: tuple[str, ...], text: str) -> bool:
    """Return whether a word names a person or a place, and not a product."""
    is_proper, topic = is_product(word, capital=True), max(map(topicality, stems))
    if not (word.istitle() and re.search(rf"[a-z,] {word}\b", text)):
        return is_proper and topic < _TOPIC_FROM / 2
    if all(map(is_known, stems)):
        return topic < _TOPIC_FROM
    return not (
        is_proper or re.search(rf"\b(?:using|via|in|into|on|my|our|the|an?) {word}\b", text)
    )


def _is_a_phrase(first: tuple[str, ...], second: tuple[str, ...]) -> bool:
    one, other = first[-1], second[0]
    return max(related(one).get(other, 0.0), related(other).get(one, 0.0)) >= _PHRASE_FROM


def _safe_words(task: str) -> Iterator[str]:
    text = _SPACED_PATH.sub("_", _QUOTED_PATH.sub(" ", task))
    for chunk in _CHUNK.findall(text)[:_MAX_CHUNKS]:
        if language := _LANGUAGES.get(chunk.lower().rstrip(_PUNCTUATION).lstrip("(\"'")):
            yield language
            continue
        if chunk.startswith(".") and not _FILE_TYPE.match(chunk):
            continue  # a hidden file
        yield from _words_of(chunk.strip(_PUNCTUATION))


def _words_of(chunk: str) -> list[str]:
    if _INITIALS.fullmatch(chunk):
        return chunk.split("/")
    if _DOTTED_NAME.fullmatch(chunk):
        return [chunk.replace(".", "")]
    if _NOT_PROSE.search(chunk):
        # A file's type says what the task is about, and nothing of whose file it is.
        return _FILE_TYPE.findall(chunk)
    bare = _ASIAN_PARTICLES.sub(" ", re.sub(r"['’]\w{1,2}$", "", chunk))
    pieces = re.findall(_ASCII_PIECE if bare.isascii() else _PIECE, bare)
    if _KEY_PREFIX.match(chunk) or (chunk.isascii() and len(chunk) > _LONGEST_COMPOUND):
        return []
    words = [piece for piece in pieces if not (piece.isdigit() and len(piece) < 3)]
    return [word for word in words if len(word) > 1] if all(map(_is_word, words)) else []


def _is_word(piece: str) -> bool:
    return (
        len(piece) <= _LONGEST_WORD
        and _WORD.fullmatch(piece) is not None
        and len(_CASE_CHANGE.findall(piece)) <= 2
    )
