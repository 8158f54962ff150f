"""Infer from their specs which tools are used together."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import lru_cache
from heapq import nlargest
from itertools import islice
from typing import Any, NamedTuple

from capscout.core.relevance.frame import effect_of
from capscout.core.relevance.text.terms import terms
from capscout.tools.calls.parameter import name_words
from capscout.tools.inventory import Tool
from capscout.tools.selecting.index import ToolIndex, best_of

_MOST_NEIGHBOURS, _NEAREST = 60, 12  # a family that is read whole; else the nearest by terms
_MOST_PARAMETERS = 30
_READ = 2000  # characters of a description
_OPTIONAL = 0.3  # the weight of an optional parameter, against 1 for a required one
_DESCRIBED = 0.5  # the strength of a link that descriptions show, against 1 for names
# Words that say how a thing is referred to, as in `channel_id`, and not which thing it is.
_HANDLES = frozenset(terms("id ids uid uuid key name slug handle ref identifier number code"))
_ENDS = frozenset(terms("start end source target origin destination parent"))
# A position has many spellings, and the tool that supplies one seldom uses any of them.
_COORDINATES = frozenset(terms("lat latitude coordinates 经纬 坐标"))
_GEOCODING = frozenset(terms("geocode geocoding geo"))
_PLACE = frozenset(terms("coordinates"))
_FILLERS = _HANDLES | frozenset(terms("all api tool info detail data new mcp"))
_MAKES = frozenset(terms("create new init initialize start generate"))
_FINDS = frozenset(terms("find search lookup resolve"))
[_NAME] = terms("name")
_ADDS = frozenset(terms("add insert"))
_OPENS = frozenset(terms("login authenticate authorize connect init initialize navigate launch"))
_COMES_FIRST = re.compile(r"(?i)\b(?:call|use|run)\w* (?:\w+ ){0,3}(?:first|before)\b")
_IDENTIFIER = re.compile(r"\b[A-Za-z][a-z0-9]*+(?:[_A-Z]|[.-]\w)\w*(?:[.-]\w+)*", re.ASCII)
_FIRST_WORD = re.compile(r"[^\W_]+(?:_\d+)?(?=[_-])")


class Link(NamedTuple):
    """How another tool bears on a given one. Each strength is from 0 to 1."""

    supplies: float  # it looks up or creates something that the given tool takes
    follows: float  # it takes, or works on, what the given tool looks up or creates
    is_named: float  # the given tool's description names it
    names: float  # its description names the given tool
    same_object: float


class Profile(NamedTuple):
    """What one tool's spec says about the things that it handles."""

    family: frozenset[str]  # the terms of its family's name
    name: frozenset[str]  # the terms of its name, without those of its family
    objects: frozenset[str]  # those of them that are no verb
    effect: str | None  # such as "read", "create" or "delete"
    adds: bool  # whether it puts something into what exists, as `add_paragraph` does
    opens: bool  # whether it starts a session, or says that it comes first
    summary: frozenset[str]  # the terms of its first sentence and of what it returns
    inputs: Mapping[frozenset[str], float]  # the things that it takes, by how surely
    parameters: frozenset[str]  # the required ones' names
    mentions: frozenset[str]  # the identifiers in its descriptions


class Companions:
    """Finds a tool's links when they are first asked for, and keeps them."""

    def __init__(self, tools: Mapping[str, Tool], index: ToolIndex) -> None:
        self._tools, self._index = tools, index
        self._profiles: dict[str, Profile] = {}
        self._links: dict[str, dict[str, Link]] = {}
        self.family = {name: tool.group or _prefix_of(name) for name, tool in tools.items()}
        self._places = {name: at for at, name in enumerate(tools)}
        self.members: dict[str | None, list[str]] = defaultdict(list)
        for name, family in self.family.items():
            self.members[family].append(name)

    def profile(self, name: str) -> Profile:
        if name not in self._profiles:
            self._profiles[name] = _profile(self._tools[name], self.family[name] or "")
        return self._profiles[name]

    def links(self, name: str) -> Mapping[str, Link]:
        """Return the tools that have any link with this one."""
        if name not in self._links:
            found = {other: self._link(name, other) for other in self._neighbours(name)}
            self._links[name] = {other: link for other, link in found.items() if any(link)}
        return self._links[name]

    def prerequisites(self, name: str) -> list[str]:
        """Return the suppliers that its description names, and the best for each required input."""
        links = self.links(name)
        found = [other for other, link in links.items() if link.is_named and link.supplies]
        others = {other: self.profile(other) for other, link in links.items() if link.supplies}
        for thing in (thing for thing, weight in self.profile(name).inputs.items() if weight == 1):
            # A lookup is likelier than a creation, and then one with few parameters.
            offers = [
                (_yields(it, thing), it.effect != "create", -len(it.parameters), other)
                for other, it in others.items()
            ]
            found += [best[-1] for best in nlargest(1, offers) if best[0] >= _DESCRIBED]
        return list(dict.fromkeys(found))

    def fillers(self, name: str) -> list[str]:
        """Return the tools that add to what this one creates, in the order that they were given."""
        if self.profile(name).effect != "create" or self.profile(name).adds:
            return []
        links = self.links(name)
        found = (o for o in links if links[o].follows >= _DESCRIBED and self.profile(o).adds)
        return sorted(found, key=self._places.__getitem__)

    def _neighbours(self, name: str) -> list[str]:
        """Return the rest of its family or, of too many, those that share its rarest terms."""
        family, profile = self.family[name], self.profile(name)
        if family and 1 < len(self.members[family]) <= _MOST_NEIGHBOURS:
            return [other for other in self.members[family] if other != name]
        own = sorted(profile.name.union(*profile.inputs, terms(" ".join(profile.mentions))))
        scores = self._index.scores([{term: self._index.rarity(term)} for term in own])
        is_alone = not self._tools[name].group
        near = {
            other: score
            for other, score in scores.items()
            if other != name
            and (self.family[other] == family or (is_alone and not self._tools[other].group))
        }
        return best_of(near, _NEAREST)

    def _link(self, name: str, other: str) -> Link:
        ours, theirs = self.profile(name), self.profile(other)
        same_object = _overlap(ours.objects, theirs.objects)
        if ours.objects and ours.objects <= theirs.summary:
            same_object = max(same_object, _DESCRIBED)
        names = float(self._tools[name].short_name in theirs.mentions)
        follows = max(_supplies(ours, theirs), names)
        if ours.effect == "create" or ours.opens:
            # `add_paragraph` takes the `filename` that `create_document` was given.
            shared = _DESCRIBED * bool(ours.parameters & theirs.parameters)
            follows = max(follows, same_object, shared)
        return Link(
            supplies=_supplies(theirs, ours),
            follows=follows,
            is_named=float(self._tools[other].short_name in ours.mentions),
            names=names,
            same_object=same_object,
        )


def _prefix_of(name: str) -> str | None:
    """Return the family of a tool with no group: `browser` for `browser_click`."""
    first = _FIRST_WORD.match(name)
    return first[0] if first and not any(map(effect_of, terms(first[0]))) else None


def _supplies(supplier: Profile, taker: Profile) -> float:
    """Return how surely one tool yields something that another takes."""
    inputs = taker.inputs.items()
    return max((weight * _yields(supplier, thing) for thing, weight in inputs), default=0.0)


def _yields(tool: Profile, thing: frozenset[str]) -> float:
    # A tool that needs a thing is not its source.
    if tool.effect not in ("read", "create", "convert", None) or tool.inputs.get(thing) == 1:
        return 0.0
    named = _overlap(thing, tool.objects) * (1.0 if tool.effect else 0.6)
    return max(named, _DESCRIBED * len(thing & tool.summary) / len(thing))


def _overlap(ours: frozenset[str], theirs: frozenset[str]) -> float:
    shared = len(ours & theirs)
    return shared and shared / (len(ours) + len(theirs) - shared)


def _profile(tool: Tool, family: str) -> Profile:
    description = tool.candidate.description[:_READ]
    spoken, of_family = _terms_of_name(tool.short_name), frozenset(terms(family))
    own = [term for term in spoken if term not in of_family] or spoken
    summary = terms(re.split(r"[.\n]\s", description)[0])
    verb = next((t for t in [*own, *summary[:1]] if effect_of(t) or t in _MAKES), "")
    objects = frozenset(own) - {verb} - _FILLERS
    schema = tool.candidate.input_schema or {}
    required = frozenset(map(str, schema.get("required", ())))
    inputs: dict[frozenset[str], float] = {}
    notes = [description]
    for parameter, note in _parameters(schema):
        said = frozenset(_terms_of_name(parameter))
        # A bare `id` is that of the tool's own object.
        thing = said - _HANDLES - _ENDS or (objects if said & _HANDLES else frozenset())
        if not _COORDINATES.isdisjoint([*said, *terms(note[:100])]):
            thing = _PLACE
        # `find_user(name)` and `create_user(name)` take a name, but need no user.
        is_a_source = _NAME in said and thing <= objects and (verb in _MAKES or verb in _FINDS)
        if thing and not is_a_source:
            weight = 1.0 if parameter in required else _OPTIONAL
            inputs[thing] = max(weight, inputs.get(thing, 0))
        notes.append(note)
    output = tool.output_schema or {}
    returned = [*re.findall(r"(?i)\breturns?\b[^.]*", description), str(output.get("title", ""))]
    returned += [str(output.get("description", ""))]
    returned += [" ".join(name_words(field)) for field, _ in _parameters(output)]
    if not _COORDINATES.isdisjoint([*spoken, *summary]):
        summary += _PLACE
    if not _GEOCODING.isdisjoint(spoken):
        objects, verb = _PLACE, "get"
    return Profile(
        family=of_family - _FILLERS,
        name=frozenset(own) - _FILLERS or frozenset(own),
        objects=objects,
        effect="create" if verb in _MAKES else effect_of(verb),
        adds=verb in _ADDS,
        opens=not _OPENS.isdisjoint(own) or bool(_COMES_FIRST.search(description)),
        summary=frozenset([*summary, *terms(" ".join(returned))]),
        inputs=inputs,
        parameters=required,
        mentions=frozenset(_IDENTIFIER.findall(" ".join(notes))),
    )


@lru_cache(maxsize=1 << 12)
def _terms_of_name(name: str) -> tuple[str, ...]:
    return tuple(terms(" ".join(name_words(name))))


def _parameters(schema: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """Yield the name and description of each property of an object, or of an array's items."""
    items = schema.get("items")
    properties = (items if isinstance(items, Mapping) else schema).get("properties")
    if isinstance(properties, Mapping):
        for name, part in islice(properties.items(), _MOST_PARAMETERS):
            note = part.get("description") if isinstance(part, Mapping) else None
            yield str(name), str(note or "")[:_READ]
