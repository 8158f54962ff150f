"""Infers from their specs which tools are used together.

A tool's family is its group or, if it has none, the prefix of its name. Within a family, one tool
supplies another if it looks up or creates something that the other takes: `list_channels` supplies
`post_message(channel_id)`, and `create_document` supplies `add_paragraph`.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache
from itertools import islice
from typing import Any, NamedTuple

from capscout.core.relevance.frame import effect_of
from capscout.core.relevance.text.terms import terms
from capscout.tools.schema import name_words
from capscout.tools.tool import Tool

MAX_FAMILY = 60  # a larger family is too loose for all of its tools to count as related
_SIMILAR = 12  # the tools that are compared with one that has no such family
_MAX_PARAMETERS, _MAX_DESCRIPTION = 30, 2000
_LIKELY = 0.5  # the strength of a link that descriptions show, against 1 for one that names show

# Words that say how an object is referred to, as in `channel_id`, and not which object it is.
_REFERENCES = frozenset(terms("id ids uid uuid key name slug handle ref identifier number code"))
_GENERIC = _REFERENCES | frozenset(terms("all api tool info detail data new mcp"))
_ROLES = frozenset(terms("start end source target origin destination parent"))
# A position has many spellings, and the tool that supplies one seldom shares any of them.
_POSITION = frozenset(terms("lat latitude coordinates geocode geocoding geo 经纬 坐标"))
_CREATES = frozenset(terms("create new init initialize start generate"))
_TAKES_A_NEW_NAME = _CREATES | frozenset(terms("find search lookup resolve"))
_ADDS = frozenset(terms("add insert"))
_IDENTIFIER = re.compile(r"\b[A-Za-z][a-z0-9]*+(?:[_A-Z]|[.-]\w)\w*(?:[.-]\w+)*", re.ASCII)
_PREFIX = re.compile(r"[^\W_]+(?:_\d+)?(?=[_-])")

Terms = frozenset[str]


class ToolProfile(NamedTuple):
    """What a tool's spec says about the objects that it handles."""

    family: Terms  # of its family's name
    name: Terms  # of its own name, without the family's
    verb: str
    objects: Terms  # the rest of its name
    effect: str | None  # such as "read", "create" or "delete"
    summary: Terms  # of its name, its first sentence and what it returns
    inputs: Mapping[Terms, bool]  # each object that it takes, and whether that is required
    referenced: set[Terms]  # those that it takes by an id or by coordinates
    required: frozenset[str]  # the names of its required parameters
    mentions: frozenset[str]  # the identifiers in its descriptions


class Relations:
    """Works out a tool's relations when they are first asked for, and keeps them."""

    def __init__(
        self, tools: Mapping[str, Tool], search: Callable[[Iterable[str], int], list[str]]
    ) -> None:
        self._tools, self._search = tools, search
        self.family = {name: tool.group or _prefix_of(name) for name, tool in tools.items()}
        self.members: dict[str, list[str]] = defaultdict(list)
        for name, family in self.family.items():
            self.members[family].append(name)
        self.profile = cache(lambda name: _profile(tools[name], self.family[name]))
        self._neighbours = cache(self._find_neighbours)

    def followers(self, name: str) -> dict[str, float]:
        """Return the tools that work on what this one makes or finds, with strengths up to 1."""
        ours, found = self.profile(name), {}
        for other in self._neighbours(name):
            theirs = self.profile(other)
            strengths = [_supplies(ours, each) for each in theirs.inputs]
            if self._tools[name].short_name in theirs.mentions:
                strengths.append(1.0)
            if ours.effect == "create":
                strengths.append(_overlap(ours.objects, theirs.objects))
                # `add_paragraph` takes the `filename` that `create_document` was given.
                if ours.required & theirs.required or frozenset() < ours.objects <= theirs.summary:
                    strengths.append(_LIKELY)
            if any(strengths):
                found[other] = max(strengths)
        return found

    def prerequisites(self, name: str) -> list[str]:
        """Return the best supplier of each required input, and those that its description names."""
        ours, found = self.profile(name), []
        others = {other: self.profile(other) for other in self._neighbours(name)}
        for needed in (each for each, is_required in ours.inputs.items() if is_required):
            # A lookup is likelier than a creation, and then one with few parameters.
            suppliers = [
                (_supplies(it, needed), it.effect != "create", -len(it.required), other)
                for other, it in others.items()
            ]
            # A user can state a `city`, so only a tool that is named for it counts as a supplier.
            least = _LIKELY if needed in ours.referenced else 1.0
            if suppliers and max(suppliers)[0] >= least:
                found.append(max(suppliers)[-1])
        for other, it in others.items():
            if self._tools[other].short_name in ours.mentions and it.effect in ("read", "create"):
                found.append(other)
        return list(dict.fromkeys(found))

    def fillers(self, name: str) -> list[str]:
        """Return the tools that add content to the object that this one creates."""
        if _CREATES.isdisjoint(self.profile(name).name):
            return []
        likely = (other for other, strength in self.followers(name).items() if strength >= _LIKELY)
        return [other for other in likely if self.profile(other).verb in _ADDS]

    def _find_neighbours(self, name: str) -> list[str]:
        """Return the rest of a tool's family, or else the most similar tools in its group."""
        others = self.members[self.family[name]]
        if not 1 < len(others) <= MAX_FAMILY:
            profile, group = self.profile(name), self._tools[name].group
            own = profile.name.union(*profile.inputs, terms(" ".join(profile.mentions)))
            similar = self._search(sorted(own), _SIMILAR)
            others = [other for other in similar if self._tools[other].group == group]
        return [other for other in others if other != name]


def _prefix_of(name: str) -> str:
    """Return `browser` for `browser_click`. A tool with no such prefix is a family of its own."""
    prefix = _PREFIX.match(name)
    return prefix[0] if prefix and not any(map(effect_of, terms(prefix[0]))) else name


def _supplies(tool: ToolProfile, needed: Terms) -> float:
    """Return how likely the tool is to look up or create the `needed` object, from 0 to 1."""
    if tool.effect not in ("read", "create", "convert", None) or tool.inputs.get(needed):
        return 0.0
    return max(_overlap(needed, tool.objects), _LIKELY * len(needed & tool.summary) / len(needed))


def _overlap(ours: Terms, theirs: Terms) -> float:
    return len(ours & theirs) / max(1, len(ours | theirs))


def _profile(tool: Tool, family: str) -> ToolProfile:
    """Extract a tool's verb, objects and inputs from its name, description and schemas."""
    description = tool.candidate.description[:_MAX_DESCRIPTION]
    family_terms = frozenset(terms(family) if tool.group or family != tool.candidate.name else ())
    full_name = _name_terms(tool.short_name)
    name = [term for term in full_name if term not in family_terms] or full_name
    first_sentence = terms(re.split(r"[.\n]\s", description)[0])
    verb = next((t for t in [*name, *first_sentence[:1]] if effect_of(t) or t in _CREATES), "")
    objects = frozenset(name) - {verb} - _GENERIC

    schema, output = tool.candidate.input_schema or {}, tool.output_schema or {}
    required = frozenset(map(str, schema.get("required", ())))
    inputs: dict[Terms, bool] = {}
    referenced = {_POSITION}
    for parameter, note in _properties(schema):
        if taken := _object_taken(parameter, note, verb, objects):
            inputs[taken] = inputs.get(taken) or parameter in required
            if _REFERENCES.intersection(_name_terms(parameter)):
                referenced.add(taken)

    returned = re.findall(r"(?i)\breturns?\b[^.]*", description)
    returned += [str(output.get(key, "")) for key in ("title", "description")]
    returned += [word for field, _ in _properties(output) for word in name_words(field)]
    summary = frozenset([*name, *first_sentence, *terms(" ".join(returned))])
    notes = " ".join([description, *(note for _, note in _properties(schema))])
    return ToolProfile(
        family=family_terms - _GENERIC,
        name=frozenset(name) - _GENERIC or frozenset(name),
        verb=verb,
        objects=objects,
        effect="create" if verb in _CREATES else effect_of(verb),
        summary=summary | _POSITION if _POSITION & {*name, *first_sentence} else summary,
        inputs=inputs,
        referenced=referenced,
        required=required,
        mentions=frozenset(_IDENTIFIER.findall(notes)),
    )


def _object_taken(parameter: str, note: str, verb: str, objects: Terms) -> Terms:
    """Return the object that a parameter refers to: `channel` for `channel_id`."""
    words = frozenset(_name_terms(parameter))
    if _POSITION & {*words, *terms(note[:100])}:
        return _POSITION
    taken = words - _REFERENCES - _ROLES
    if not taken and words & _REFERENCES:
        taken = objects  # a bare `id` is that of the tool's own object
    # `find_user(name)` and `create_user(name)` take a name, but need no user.
    needs_none = "name" in words and taken <= objects and verb in _TAKES_A_NEW_NAME
    return frozenset() if needs_none else taken


def _name_terms(name: str) -> list[str]:
    return terms(" ".join(name_words(name)))


def _properties(schema: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """Yield the name and description of each property of an object, or of an array's items."""
    items = schema.get("items")
    properties = (items if isinstance(items, Mapping) else schema).get("properties")
    if isinstance(properties, Mapping):
        for name, part in islice(properties.items(), _MAX_PARAMETERS):
            note = part.get("description") if isinstance(part, Mapping) else None
            yield str(name), str(note or "")[:_MAX_DESCRIPTION]
