"""A candidate's searchable text, by field."""

import re
from collections import deque
from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple

from capscout.core.candidate import Candidate
from capscout.core.relevance.tables import is_known
from capscout.core.relevance.text import spelling
from capscout.core.relevance.text.negation import part_description
from capscout.core.relevance.text.terms import stem

_NAME_LENGTH = 200
_DESCRIPTION_LENGTH = 2000
BODY_LENGTH = 12_000
REFERENCES_LENGTH = 40_000
_MOST_TAGS = 20
_SCHEMA_PARTS = 600
_SCHEMA_NESTS = frozenset({"items", "anyOf", "oneOf", "allOf", "enum", "title", "description"})
_SCHEMA_TABLES = frozenset({"properties", "$defs", "definitions"})
WHEN_TO_USE = "When to use: "  # opens a body whose first paragraph belongs to the description
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z][a-z])")
_RUN_TOGETHER = re.compile(r"[A-Za-z][a-z]{6,}")


class Fields(NamedTuple):
    name: str
    summary: str  # its description, less what that says it is not for
    labels: str  # its tags, a built-in's jobs, and the words run together in its name
    body: str  # a tool's parameters, then the start of the body
    ruled_out: tuple[str, ...]
    references: str  # more of the body, then its other files

    @property
    def description(self) -> str:
        return f"{self.summary}\n{self.labels}"


def fields(candidate: Candidate) -> Fields:
    name = candidate.name[:_NAME_LENGTH]
    # An agent's description may go on with sample dialogues, which read like a body.
    summary, _, examples = candidate.description[:_DESCRIPTION_LENGTH].partition("<example>")
    body = candidate.body[:BODY_LENGTH]
    if body.startswith(WHEN_TO_USE):
        scope, _, body = body.removeprefix(WHEN_TO_USE).partition("\n\n")
        summary = f"{summary}\n{scope}"[:_DESCRIPTION_LENGTH]
    summary, ruled_out, _ = part_description(summary)
    labels = [
        *candidate.tags[:_MOST_TAGS],
        *candidate.can,
        *map(_parted, _RUN_TOGETHER.findall(name)),
    ]
    if examples:
        body = f"{examples}\n{body}"[:BODY_LENGTH]
    if candidate.input_schema:
        body = "\n".join([*_schema_text(candidate.input_schema), body])[:BODY_LENGTH]
    rest = candidate.body[BODY_LENGTH : 2 * BODY_LENGTH]
    references = f"{rest}\n{candidate.references[:REFERENCES_LENGTH]}".strip()
    tags = " ".join(labels)[:_DESCRIPTION_LENGTH]
    return Fields(name, summary, tags, body, ruled_out, references)


@lru_cache(maxsize=1 << 14)  # in C, unlike cachetools, and it is asked for every name indexed
def _parted(word: str) -> str:
    small = word.lower()
    return "" if is_known(stem(small)) else " ".join(spelling.parted(small))


def _schema_text(schema: Mapping[str, Any]) -> Iterator[str]:
    """Parameters' names, descriptions and choices, without the schema's own keywords."""
    waiting: deque[object] = deque([schema])
    for _ in range(_SCHEMA_PARTS):
        if not waiting:
            return
        part = waiting.popleft()
        if isinstance(part, str):
            yield part[:_DESCRIPTION_LENGTH]
        elif isinstance(part, list | tuple):
            waiting.extend(part[:_SCHEMA_PARTS])
        elif isinstance(part, Mapping):
            for key, value in islice(part.items(), _SCHEMA_PARTS):
                if key in _SCHEMA_TABLES and isinstance(value, Mapping):
                    for name, parameter in islice(value.items(), _SCHEMA_PARTS):
                        waiting += _HUMP.sub(" ", str(name)[:_NAME_LENGTH]), parameter
                elif key in _SCHEMA_NESTS:
                    waiting.append(value)
