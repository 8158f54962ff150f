"""Candidates' terms in tantivy. An index is written once and never changed.

BM25 is not used: its statistics change with the pool, and with documents since deleted. Here a
hit's score depends on the task and that candidate alone, as the matcher's fit does. So the hits
of separate indexes compare, and no history of edits can change a shortlist.
"""

import math
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Self

import tantivy
from tantivy import Occur, Query

from capscout.core.candidate import Candidate
from capscout.core.relevance.task import search_terms
from capscout.core.relevance.text.fields import fields
from capscout.core.relevance.text.terms import term_line
from capscout.core.search.filters import Filter

ENGINE_VERSION = tantivy.tantivy.__version__

# Scores are sums of whole numbers, which floats add exactly in any order.
# The head is the name and the description; a body is either "body" or "prose".
# The rest is what follows that in a skill with references.
_POINTS = {"name": 60, "head": 100, "body": 45, "prose": 40, "rest": 20}
_LIGHT_TERM = 0.2  # one that weighs less is sought only in the head, which is much quicker
_INDEXED_BODY = 4000
_LONG_BODY = 1000
_WRITER_BYTES = 64_000_000
_BATCH = 64


def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    for name in (*_POINTS, "traits"):
        tokenizer = "en_stem" if name in ("prose", "rest") else "whitespace"
        builder.add_text_field(name, tokenizer_name=tokenizer, index_option="basic")
    builder.add_unsigned_field("row", indexed=True, fast=True)
    builder.add_float_field("prior", fast=True)
    builder.add_bytes_field("record", stored=True)
    return builder.build()


_SCHEMA = _schema()


class TermIndex:
    """Rows are numbered in the order they were added. tantivy fails with ValueError or OSError."""

    def __init__(self, index: tantivy.Index) -> None:
        index.config_reader("manual")  # or a thread would poll the folder for commits
        self._searcher = index.searcher()
        self.rows = self._searcher.num_docs

    @classmethod
    def open(cls, folder: Path) -> Self:
        return cls(tantivy.Index.open(str(folder)))

    def best(self, probe: Query, count: int) -> list[tuple[float, int]]:
        """Scores and rows, best first."""
        count = min(count, self.rows + 1)
        hits = self._searcher.search(probe, count, count=False, weight_by_field="prior").hits
        rows = self._searcher.fast_field_values("row", [address for _, address in hits])
        return [(score, int(row or 0)) for (score, _), row in zip(hits, rows, strict=True)]

    def record(self, row: int) -> bytes:
        [(_, address)] = self._searcher.search(_has("row", row), 1, count=False).hits
        record: bytes = self._searcher.doc(address)["record"][0]
        return record


class TermIndexWriter:
    """With no folder, the index is in memory."""

    def __init__(self, folder: Path | None = None) -> None:
        self._index = tantivy.Index(_SCHEMA, str(folder) if folder else None)
        self._index.config_reader("manual")
        self._writer = self._index.writer(_WRITER_BYTES, num_threads=1)
        self._waiting: list[tantivy.Document] = []
        self._rows = 0

    def add(self, candidate: Candidate, record: bytes = b"") -> None:
        document = _document(candidate)
        document.add_unsigned("row", self._rows)
        if record:
            document.add_bytes("record", record)
        self._waiting.append(document)
        self._rows += 1
        if len(self._waiting) == _BATCH:
            self._hand_over()

    def finish(self) -> TermIndex:
        self._hand_over()
        self._writer.commit()
        self._writer.wait_merging_threads()
        return TermIndex(self._index)

    def _hand_over(self) -> None:
        """In batches, since waking tantivy's thread costs more than a short document does."""
        while self._waiting:
            self._writer.add_document(self._waiting.pop())


def _document(candidate: Candidate) -> tantivy.Document:
    text = fields(candidate)
    name = term_line(text.name)
    head = f"{name} {term_line(text.description)}"
    document = tantivy.Document()
    document.add_text("name", name)
    document.add_text("head", head)
    body = text.body[:_INDEXED_BODY]
    if body and not candidate.input_schema and _is_long_prose(body):
        document.add_text("prose", body.encode(errors="replace").decode())
    elif body:
        document.add_text("body", term_line(body))
    if candidate.references:
        rest = f"{text.body[_INDEXED_BODY:]}\n{text.references}"
        document.add_text("rest", rest.encode(errors="replace").decode())
    capabilities = map(_capability, candidate.capabilities or ())
    document.add_text("traits", " ".join([candidate.kind, *capabilities]))
    document.add_float("prior", _prior(candidate, len(head)))
    return document


def _is_long_prose(body: str) -> bool:
    """tantivy stems English nearly as `terms` does, and on a thread of its own."""
    return len(body) > _LONG_BODY and len(body.encode("ascii", "ignore")) > 0.9 * len(body)


def _capability(name: str) -> str:
    return "+" + name.casefold().encode(errors="replace")[:100].hex()


def _prior(candidate: Candidate, length: int) -> float:
    """Favours the focused, then the popular. A trace of the id makes ties rare."""
    focus = 1 / (1 + length / 450)
    popularity = min(1.0, math.log10(max(1, candidate.stars)) / 4) if candidate.stars else 0
    trace = zlib.crc32(candidate.id.encode(errors="replace")) / 2**32
    factor = 1 + focus + 0.01 * popularity + 0.002 * trace
    return math.exp2(factor) - 2  # tantivy multiplies a score by log2(2 + prior)


def probe_for(task: str) -> Query:
    return _any_of(
        Query.const_score_query(_has(field, term), max(1, round(weight * points)))
        for term, weight in search_terms(task).items()
        for field, points in _POINTS.items()
        if field == "head" or weight >= _LIGHT_TERM
    )


def narrowed(probe: Query, wanted: Filter, *, lacking: bool) -> Query:
    """Only the wanted kinds, and those with (or else `lacking`) the required capabilities."""
    conditions = []
    if wanted.kinds is not None:
        conditions.append((Occur.Must, _any_of(_has("traits", str(k)) for k in wanted.kinds)))
    if wanted.requires:
        holds_all = Query.boolean_query([(Occur.Must, _holds(name)) for name in wanted.requires])
        conditions.append((Occur.MustNot if lacking else Occur.Must, holds_all))
    scoreless = [(occur, Query.const_score_query(query, 0)) for occur, query in conditions]
    return Query.boolean_query([(Occur.Must, probe), *scoreless]) if scoreless else probe


def _holds(capability: str) -> Query:
    granted = _any_of(_has("traits", _capability(name)) for name in (capability, "*"))
    withheld = _has("traits", _capability(f"!{capability}"))
    return Query.boolean_query([(Occur.Must, granted), (Occur.MustNot, withheld)])


def _any_of(queries: Iterable[Query]) -> Query:
    return Query.boolean_query([(Occur.Should, query) for query in queries])


def _has(field: str, term: str | int) -> Query:
    return Query.term_query(_SCHEMA, field, term, "basic")
