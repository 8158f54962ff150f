"""The matcher that adds the similarity of embedding vectors to the lexical features."""

import math
import re
import threading
import time
from collections.abc import Sequence
from itertools import chain, islice
from statistics import fmean
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache, cached
from numpy.typing import NDArray

from capscout.core.candidate import Candidate
from capscout.core.relevance.fit import Fit, Fits
from capscout.core.relevance.matcher import LexicalMatcher, judge, model_of
from capscout.core.relevance.task import names_a_subject
from capscout.core.relevance.text.fields import fields
from capscout.core.relevance.text.mentions import read_mentions
from capscout.core.relevance.text.pasted import split_pasted
from capscout.core.relevance.text.terms import words
from capscout.files.threads import checkpoint
from capscout.index.semantic.vectors import Progress, Vectors, cosines, matrix

_BODY_READ = 1000
_PASSAGE_WORDS = 70
_MAX_PASSAGES = 5
_SHORTLIST_TIME_SHARE = 0.7  # the rest is for judging the shortlist, and for what follows
# A listing that lacks more vectors than this would hold up search after search for nothing.
_MAX_MISSING = 5000
_MAX_MADE_A_SECOND = 400
_NAME_SEPARATOR = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])")
_PLAIN_WORD = re.compile(r"[\w'.,]+")

_OUT_OF_TIME = (
    "the semantic matcher ran out of time making vectors, so the lexical score was used; "
    "`capscout sync` makes them ahead of time"
)
_SHORTLISTED_BY_WORDS = (
    "the semantic matcher had no time to make a whole listing's vectors, so it was shortlisted by "
    "the lexical score alone; `capscout sync` makes those of installed candidates ahead of time"
)
_NOT_ENGLISH = "the semantic matcher's model reads only Latin script, so the lexical score was used"


class Similarities(NamedTuple):
    """The semantic matcher's own features: cosines of the task's vector with a candidate's."""

    opening: float  # its name and the start of its description
    nearest_passage: float  # the nearest of that and the passages that follow
    mean_passage: float


class SemanticMatcher:
    name = "semantic"

    def __init__(self, vectors: Vectors) -> None:
        self._vectors = vectors
        self._lock = threading.Lock()
        # The key is a listing's id. The listing is kept too, so that its id is not reused.
        self._listings: LRUCache[int, tuple[object, NDArray[np.float32]]] = LRUCache(8)
        self._cut_short: LRUCache[tuple[int, float], bool] = LRUCache(1024)  # by task and deadline

    def judge(self, task: str, candidates: Sequence[Candidate], deadline: float) -> Fits:
        if not candidates:
            return Fits([])
        if not self._task_text(task):
            return _lexical(task, candidates, _NOT_ENGLISH)
        if not (similar := self.similarities(task, candidates, deadline)):
            return _lexical(task, candidates, _OUT_OF_TIME)
        own = judge(task, candidates, model_of(self.name), [each._asdict() for each in similar])
        lexical = LexicalMatcher().judge(task, candidates, deadline).fits
        fits = list(map(_with_parts, own, lexical, similar))
        with self._lock:
            cut_short = (hash(task), deadline) in self._cut_short
        return Fits(fits, _SHORTLISTED_BY_WORDS if cut_short else None)

    def similarities(
        self, task: str, candidates: Sequence[Candidate], deadline: float
    ) -> list[Similarities]:
        """Return one for each candidate, or none if the task is unreadable or time runs out."""
        texts, passages = self._task_text(task), list(map(_passages, candidates))
        vectors = (
            self._vectors.of_candidates(list(chain(*passages)), deadline)
            if texts and passages
            else None
        )
        if vectors is None:
            return []
        similar = iter(cosines(matrix(vectors), self._vectors.of_task(texts)).tolist())
        each = ([*islice(similar, len(own))] for own in passages)
        return [Similarities(own[0], max(own), fmean(own)) for own in each]

    def nearest(
        self, task: str, candidates: Sequence[Candidate], count: int, deadline: float
    ) -> list[int]:
        """Return the positions of the most similar in a fixed listing, or none if time runs out."""
        if not candidates or not (text := self._task_text(task)):
            return []
        rows = self._matrix(candidates, deadline)
        if rows is None:
            with self._lock:
                self._cut_short[hash(task), deadline] = True
            return []
        similar = cosines(rows, self._vectors.of_task(text))
        least = np.partition(similar, -min(count, len(similar)))[-min(count, len(similar))]
        places: list[int] = np.flatnonzero(similar >= least).tolist()
        return sorted(places, key=lambda at: (-similar[at], candidates[at].id))[:count]

    def prepare(self, candidates: Sequence[Candidate], progress: Progress) -> None:
        """Make and store the candidates' vectors ahead of any search."""
        texts = list(chain(*map(_passages, candidates)))
        self._vectors.of_candidates(texts, math.inf, progress=progress)

    def _task_text(self, task: str) -> str:
        """Return the text to embed, or "" if the model does not know its script."""
        prose, pasted = split_pasted(task)
        prose = read_mentions(prose).rest
        text = prose if names_a_subject(prose) else f"{prose}\n{pasted}".strip()
        found = list(words(text))
        readable = self._vectors.encoder.is_multilingual or 2 * sum(map(str.isascii, found)) > len(
            found
        )
        return text if readable else ""

    def _matrix(
        self, candidates: Sequence[Candidate], deadline: float
    ) -> NDArray[np.float32] | None:
        with self._lock:
            if known := self._listings.get(id(candidates)):
                return known[1]
        now = time.monotonic()
        seconds = _SHORTLIST_TIME_SHARE * (deadline - now)
        texts: list[str] = []
        for candidate in candidates:
            checkpoint()
            if len(texts) > _MAX_MISSING and time.monotonic() > now + seconds:
                return None
            texts.append(_opening(candidate))
        vectors = self._vectors.of_candidates(
            texts, now + seconds, most_missing=max(_MAX_MISSING, _MAX_MADE_A_SECOND * seconds)
        )
        if vectors is None:
            return None
        rows = matrix(vectors)
        with self._lock:
            self._listings[id(candidates)] = candidates, rows
        return rows


def _with_parts(fit: Fit, lexical: Fit, found: Similarities) -> Fit:
    similarity = max(0.0, min(1.0, found.nearest_passage))
    shown = {"lexical": round(lexical.closeness, 4), "semantic": round(similarity, 4)}
    return fit._replace(reason=f"{fit.reason}; similarity {similarity:.2f}", parts=shown)


def _lexical(task: str, candidates: Sequence[Candidate], note: str) -> Fits:
    return Fits(LexicalMatcher().judge(task, candidates, math.inf).fits, note)


@cached(LRUCache(4096), lock=threading.Lock(), key=fields)
def _passages(candidate: Candidate) -> list[str]:
    """Return the texts to embed for a candidate. Each starts with its name."""
    text = fields(candidate)
    rest = _PLAIN_WORD.findall(f"{text.summary} {text.body[: _BODY_READ * 4]}")[_PASSAGE_WORDS:]
    starts = range(0, len(rest) - _PASSAGE_WORDS // 3, _PASSAGE_WORDS)[:_MAX_PASSAGES]
    name = _NAME_SEPARATOR.sub(" ", text.name)
    return [
        _opening(candidate),
        *(" ".join([f"{name}:", *rest[at : at + _PASSAGE_WORDS]]) for at in starts),
    ]


def _opening(candidate: Candidate) -> str:
    text = fields(candidate)
    rest = _PLAIN_WORD.findall(f"{text.labels} {text.body[:_BODY_READ]}")
    return " ".join([f"{_NAME_SEPARATOR.sub(' ', text.name)}:", text.summary, *rest])
