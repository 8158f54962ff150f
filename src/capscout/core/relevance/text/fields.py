"""Collect the parts of a candidate's text that are searched, each cut to a limited length."""

import re
from collections import deque
from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple

from capscout.core.candidate import Candidate
from capscout.core.relevance.tables import is_known
from capscout.core.relevance.text.disclaimers import split_disclaimers
from capscout.core.relevance.text.spelling import split_compound
from capscout.core.relevance.text.terms import stem

_NAME_LENGTH = 200
_DESCRIPTION_LENGTH = 2000
BODY_LENGTH = 12_000
REFERENCES_LENGTH = 40_000
_MAX_TAGS = 20
_MAX_SCHEMA_NODES = 600
_SCHEMA_VALUES = frozenset({"items", "anyOf", "oneOf", "allOf", "enum", "title", "description"})
_SCHEMA_TABLES = frozenset({"properties", "$defs", "definitions"})
WHEN_TO_USE = "When to use: "  # If a body opens so, that paragraph belongs to the description.
_LONG_WORD = re.compile(r"[A-Za-z][a-z]{6,}")


class Fields(NamedTuple):
    name: str
    summary: str  # the description, without its disclaimers
    labels: str  # tags, a built-in tool's jobs, and the words that are run together in the name
    body: str  # a tool's parameters, then the start of the body
    disclaimers: tuple[str, ...]  # the uses that the description says it is not for
    references: str  # more of the body, then the skill's other files

    @property
    def description(self) -> str:
        return f"{self.summary}\n{self.labels}"


def fields(candidate: Candidate) -> Fields:
    name, body = candidate.name[:_NAME_LENGTH], candidate.body[:BODY_LENGTH]
    # An agent's description may go on with sample dialogues, which read like a body.
    summary, _, examples = candidate.description[:_DESCRIPTION_LENGTH].partition("<example>")
    if body.startswith(WHEN_TO_USE):
        scope, _, body = body.removeprefix(WHEN_TO_USE).partition("\n\n")
        summary = f"{summary}\n{scope}"[:_DESCRIPTION_LENGTH]
    summary, disclaimers = split_disclaimers(summary)
    compounds = map(_split_if_unknown, _LONG_WORD.findall(name))
    labels = " ".join([*candidate.tags[:_MAX_TAGS], *candidate.can, *compounds])
    if examples or candidate.input_schema:
        parts = [*_schema_text(candidate.input_schema), examples, body]
        body = "\n".join(filter(None, parts))[:BODY_LENGTH]
    rest = candidate.body[BODY_LENGTH : 2 * BODY_LENGTH]
    references = f"{rest}\n{candidate.references[:REFERENCES_LENGTH]}".strip()
    return Fields(name, summary, labels[:_DESCRIPTION_LENGTH], body, disclaimers, references)


@lru_cache(maxsize=1 << 14)  # This is in C, unlike cachetools, and is called for every name.
def _split_if_unknown(word: str) -> str:
    return "" if is_known(stem(word.lower())) else " ".join(split_compound(word.lower()))


def _schema_text(schema: Mapping[str, Any] | None) -> Iterator[str]:
    """Yield the parameters' names, descriptions and choices, without the schema's own keywords."""
    waiting: deque[object] = deque([schema])
    for _ in range(_MAX_SCHEMA_NODES):
        if not waiting:
            return
        node = waiting.popleft()
        if isinstance(node, str):
            yield node[:_DESCRIPTION_LENGTH]
        elif isinstance(node, list | tuple):
            waiting.extend(node[:_MAX_SCHEMA_NODES])
        elif isinstance(node, Mapping):
            for key, value in islice(node.items(), _MAX_SCHEMA_NODES):
                if key in _SCHEMA_TABLES and isinstance(value, Mapping):
                    for name, parameter in islice(value.items(), _MAX_SCHEMA_NODES):
                        spaced = re.sub("(?<=[a-z])(?=[A-Z][a-z])", " ", str(name)[:_NAME_LENGTH])
                        waiting += spaced, parameter
                elif key in _SCHEMA_VALUES:
                    waiting.append(value)
