"""Indexes candidates' terms with tantivy, and finds the candidates that share a task's terms.

BM25 is not used, because its statistics change with the pool and with deleted documents. Here a
hit's score depends only on the task and that candidate, so an index that has been through any
number of edits ranks as a fresh one does.
"""

import math
import re
import zlib
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import tantivy
from tantivy import DocAddress, Occur, Query

from capscout.core.candidate import Candidate
from capscout.core.errors import CapscoutError
from capscout.core.relevance.text.fields import fields
from capscout.core.relevance.text.terms import term_line
from capscout.core.search.request import Filter

TANTIVY_VERSION = tantivy.tantivy.__version__

# What a term scores in each field. Sums of whole numbers are exact in any order.
_POINTS = {
    "name": 60,
    "head": 100,  # the name and the description
    "body": 45,
    "prose": 40,  # a long English body, which tantivy stems on its own thread
    "references": 20,
}
_MINOR_TERM_WEIGHT = 0.2  # Lighter terms are looked up only in the head, which is much quicker.
_INDEXED_BODY_LENGTH = 4000
_LONG_BODY_LENGTH = 1000
_WRITER_BYTES = 64_000_000
_BATCH_SIZE = 64  # Waking tantivy's thread costs more than a short document does.
_OTHER_SCRIPTS = re.compile(r"[^\W\x00-\u036f]{2,}")
_WORD_HYPHEN = re.compile(r"(?<!(?<![a-zA-Z0-9])[eE])-")  # The one in "e-mail" joins a word.


class IndexFailure(CapscoutError):
    """The index's folder cannot be read or written."""


def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    for name in (*_POINTS, "traits"):
        tokenizer = "en_stem" if name in ("prose", "references") else "whitespace"
        builder.add_text_field(name, tokenizer_name=tokenizer, index_option="basic")
    builder.add_unsigned_field("number", indexed=True, fast=True)
    builder.add_float_field("prior", fast=True)
    builder.add_bytes_field("record", stored=True)
    return builder.build()


_SCHEMA = _schema()


class TermIndex:
    """A tantivy index, in a folder or in memory. Only one thread may change it at a time."""

    def __init__(self, folder: Path | None = None) -> None:
        with _tantivy_errors():
            self._index = tantivy.Index(_SCHEMA, str(folder) if folder else None)
            self._index.config_reader("manual")  # Otherwise a thread polls the folder.
        self._writer: tantivy.IndexWriter | None = None
        self._batch: list[tantivy.Document] = []

    def add(self, candidate: Candidate, number: int, record: bytes = b"") -> None:
        """Index a candidate under a number, which others may share, and store `record` with it."""
        document = _document(candidate)
        document.add_unsigned("number", number)
        if record:
            document.add_bytes("record", record)
        self._batch.append(document)
        if len(self._batch) == _BATCH_SIZE:
            self._flush()

    def delete(self, numbers: Collection[int]) -> None:
        with _tantivy_errors():
            self._flush().delete_documents_by_query(_numbered(numbers))

    def commit(self) -> None:
        """Make the changes visible to new snapshots, and release tantivy's writer."""
        writer, self._writer = self._flush(), None
        with _tantivy_errors():
            writer.commit()
            writer.wait_merging_threads()
            self._index.reload()

    def snapshot(self, hidden: Collection[int] = ()) -> "Snapshot":
        """Return the index as last committed, without the candidates under the hidden numbers."""
        return Snapshot(self._index.searcher(), hidden)

    def _flush(self) -> tantivy.IndexWriter:
        with _tantivy_errors():
            self._writer = self._writer or self._index.writer(_WRITER_BYTES, num_threads=1)
            while self._batch:
                self._writer.add_document(self._batch.pop())
        return self._writer


class Snapshot:
    """A read-only view of an index, which later commits do not change. Threads may share it."""

    def __init__(self, searcher: tantivy.Searcher, hidden: Collection[int]) -> None:
        self._searcher = searcher
        self._hidden = _numbered(hidden) if hidden else None
        self.size = searcher.num_docs
        if self._hidden:
            self.size -= len(searcher.search(self._hidden, self.size + 1, count=False).hits)

    def hits(self, query: Query, count: int) -> list[tuple[float, DocAddress]]:
        """Return the best matches with their scores, best first."""
        if self._hidden:
            query = query.and_must_not_match(self._hidden)
        count = min(count, self.size + 1)
        return self._searcher.search(query, count, count=False, weight_by_field="prior").hits

    def number(self, address: DocAddress) -> int:
        return int(self._searcher.fast_field_values("number", [address])[0] or 0)

    def record(self, address: DocAddress) -> bytes:
        record: bytes = self._searcher.doc(address)["record"][0]
        return record

    def records(self) -> Iterator[bytes]:
        return (self.record(address) for _, address in self.hits(Query.all_query(), self.size + 1))

    def search(self, groups: Iterable[Mapping[str, float]], count: int) -> list[tuple[int, float]]:
        """Return the best candidates' numbers and scores. Of each group, only one term counts."""
        query = _any_of(
            Query.disjunction_max_query([_any_of(_scored(*each)) for each in synonyms.items()])
            for synonyms in groups
        )
        hits = self.hits(query, count)
        numbers = self._searcher.fast_field_values("number", [address for _, address in hits])
        return [(int(number or 0), score) for number, (score, _) in zip(numbers, hits, strict=True)]

    def count(self, term: str) -> int:
        """Return how many candidates have the term in their name, description or body."""
        result: Any = self._searcher.search(_any_of(_has(f, term) for f in ("head", "body")), 1)
        return int(result.count)

    def terms(self, prefix: str) -> list[str]:
        """Return the terms of names and descriptions that start with the prefix."""
        return sorted(term for term, _ in self._searcher.terms_with_prefix("head", prefix))


def terms_query(weights: Mapping[str, float]) -> Query:
    """Return a query that scores a candidate by the weights of the terms that it has."""
    return _any_of(query for term, weight in weights.items() for query in _scored(term, weight))


def _scored(term: str, weight: float) -> list[Query]:
    return [
        Query.const_score_query(_has(field, term), max(1, round(weight * points)))
        for field, points in _POINTS.items()
        if field == "head" or weight >= _MINOR_TERM_WEIGHT
    ]


def filtered(query: Query, wanted: Filter, *, lacking: bool = False) -> Query:
    """Restrict a query to the wanted kinds that have, or are `lacking`, required capabilities."""
    conditions = []
    if wanted.kinds is not None:
        conditions.append((Occur.Must, _any_of(_has("traits", str(k)) for k in wanted.kinds)))
    if wanted.requires:
        has_all = Query.boolean_query([(Occur.Must, _grants(name)) for name in wanted.requires])
        conditions.append((Occur.MustNot if lacking else Occur.Must, has_all))
    unscored = [(occur, Query.const_score_query(condition, 0)) for occur, condition in conditions]
    return Query.boolean_query([(Occur.Must, query), *unscored]) if unscored else query


def _document(candidate: Candidate) -> tantivy.Document:
    text = fields(candidate)
    # A whole name is never in the cache of analysed words, but its parts mostly are.
    name = term_line(_WORD_HYPHEN.sub(" ", text.name))
    head = f"{name} {term_line(text.description)}"
    document = tantivy.Document()
    document.add_text("name", name)
    document.add_text("head", head)
    body = text.body[:_INDEXED_BODY_LENGTH]
    if body and not candidate.input_schema and _is_long_english(body):
        document.add_text("prose", body.encode(errors="replace").decode())
    elif body:
        document.add_text("body", term_line(body))
    if candidate.references:
        rest = f"{text.body[_INDEXED_BODY_LENGTH:]}\n{text.references}"
        document.add_text("references", rest.encode(errors="replace").decode())
    # tantivy's tokenizer suits only English, so words in other scripts get our own analysis.
    whole = text.body + text.references
    if not whole.isascii() and (foreign := _OTHER_SCRIPTS.findall(whole)):
        document.add_text("body", term_line(" ".join(dict.fromkeys(foreign))))
    capabilities = map(_capability_term, candidate.capabilities or ())
    document.add_text("traits", " ".join([candidate.kind, *capabilities]))
    document.add_float("prior", _prior(candidate, len(head)))
    return document


def _is_long_english(body: str) -> bool:
    return len(body) > _LONG_BODY_LENGTH and len(body.encode("ascii", "ignore")) > 0.9 * len(body)


def _prior(candidate: Candidate, head_length: int) -> float:
    """Return a weight that favours short descriptions, then stars. The id's hash breaks ties."""
    focus = 1 / (1 + head_length / 450)
    popularity = min(1.0, math.log10(max(1, candidate.stars)) / 4) if candidate.stars else 0
    tie_break = zlib.crc32(candidate.id.encode(errors="replace")) / 2**32
    factor = 1 + focus + 0.01 * popularity + 0.002 * tie_break
    return math.exp2(factor) - 2  # tantivy multiplies a score by log2(2 + prior).


def _capability_term(name: str) -> str:
    return "+" + name.casefold().encode(errors="replace")[:100].hex()


def _grants(capability: str) -> Query:
    granted = _any_of(_has("traits", _capability_term(name)) for name in (capability, "*"))
    return granted.and_must_not_match(_has("traits", _capability_term(f"!{capability}")))


def _numbered(numbers: Collection[int]) -> Query:
    return Query.term_set_query(_SCHEMA, "number", list(numbers))


def _any_of(queries: Iterable[Query]) -> Query:
    return Query.boolean_query([(Occur.Should, query) for query in queries])


def _has(field: str, term: str) -> Query:
    return Query.term_query(_SCHEMA, field, term, "basic")


@contextmanager
def _tantivy_errors() -> Iterator[None]:
    """Tell tantivy's errors apart from a caller's own ValueError or OSError."""
    try:
        yield
    except (OSError, ValueError) as error:
        raise IndexFailure(str(error)) from error
