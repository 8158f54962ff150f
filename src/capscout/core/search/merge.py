"""One candidate for one thing, however many sources found it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from attrs import evolve, fields, frozen

from capscout.core.candidate import Candidate, Kind, with_installation
from capscout.core.protocols.abilities import Fetches, can
from capscout.core.search.mcp_role import classified
from capscout.core.source import STAGE_ORDER, Source, Stage
from capscout.core.values.identity import GitHubFolder, identity_of, repository_of, scheme_of
from capscout.core.whereabouts import Distribution

# These say which bytes are meant, so they are never borrowed from a find with another id.
_OF_THE_ID = (
    "id",
    "pin",
    "install_cmd",
    "path",
    "available_in",
    "judgement",
    "off",
    "installation",
)
_GATHERED = ("tags", "notes")


@frozen
class Found:
    """A candidate, and what the sources that found it lend it."""

    candidate: Candidate
    source: Source  # the one to ask for its files
    stage: Stage
    tier: int
    sources: tuple[str, ...]

    @classmethod
    def by(cls, source: Source, candidates: Iterable[Candidate]) -> list["Found"]:
        stage = Stage(source.stage)
        return [cls(c, source, stage, c.tier or source.tier, (source.name,)) for c in candidates]

    def is_elsewhere(self, harness: str | None) -> bool:
        """Whether it is installed, but only for other harnesses than this one."""
        places = self.candidate.available_in
        return self.stage is Stage.LOCAL and bool(harness and places) and harness not in places

    def stamped(self) -> Candidate:
        return evolve(
            self.candidate,
            sources=self.sources,
            tier=self.tier,
            installed=self.stage in (Stage.BUILTIN, Stage.LOCAL),
        )


def merge(finds: Iterable[Found]) -> list[Found]:
    """The result does not depend on the order of `finds`, though its own order does."""
    private: list[Found] = []
    by_id: defaultdict[str, list[Found]] = defaultdict(list)
    for found in finds:
        if scheme_of(found.candidate.id):
            by_id[identity_of(found.candidate.id)].append(found)
        else:
            private.append(found)
    things = {identity: _combined(group) for identity, group in by_id.items()}
    _join_registry_entries(things)
    _join_repositories(things)
    return [_classified(found) for found in (*things.values(), *private)]


def join_copies(finds: Iterable[Found], harness: str | None) -> list[Found]:
    """One for a skill or an agent that is installed in several places, with the same text."""
    copies: defaultdict[object, list[Found]] = defaultdict(list)
    for found in _without_the_installed(list(finds), harness):
        thing = found.candidate
        is_file = thing.path and thing.kind in (Kind.SKILL, Kind.AGENT)
        text = (thing.kind, thing.name, thing.description, thing.body)
        copies[text if is_file and found.stage is Stage.LOCAL else id(found)].append(found)
    return [_usable_copy(group, harness) if group[1:] else group[0] for group in copies.values()]


def _without_the_installed(finds: list[Found], harness: str | None) -> list[Found]:
    """An outside find goes if what is installed says that it came from there."""
    here = {
        key
        for found in finds
        if found.stage is Stage.LOCAL
        and (origin := found.candidate.installation.origin)
        and not found.is_elsewhere(harness)
        for key in ((identity_of(origin), None), (repository_of(origin), found.candidate.name))
    }

    def is_here(thing: Candidate) -> bool:
        if plugin := thing.distribution.plugin:
            return (f"plugin:{plugin}@{thing.distribution.marketplace}", None) in here
        return not here.isdisjoint(
            [(identity_of(thing.id), None), (repository_of(thing.id), thing.name)]
        )

    return [f for f in finds if not here or f.stage is Stage.LOCAL or not is_here(f.candidate)]


def _usable_copy(copies: Sequence[Found], harness: str | None) -> Found:
    first, *others = sorted(
        copies,
        key=lambda found: (
            found.is_elsewhere(harness),
            bool(found.candidate.off),
            harness not in found.candidate.installation.loaded_by,
            not found.candidate.available_in,
            found.candidate.id,
        ),
    )
    usable = [first.candidate, *(found.candidate for found in others if not found.candidate.off)]
    places = dict.fromkeys(name for copy in usable for name in copy.available_in)
    paths = tuple(found.candidate.path or "" for found in others)
    available_in = places if first.candidate.available_in else ()
    return evolve(
        first,
        candidate=with_installation(
            evolve(first.candidate, available_in=available_in), copies=paths
        ),
    )


def _classified(found: Found) -> Found:
    if found.stage in (Stage.BUILTIN, Stage.LOCAL):
        return found
    return evolve(found, candidate=classified(found.candidate))


def _join_registry_entries(things: dict[str, Found]) -> None:
    """The MCP registry checks that an entry's package names the entry back."""
    for identity in sorted(key for key in things if key.startswith("mcp:")):
        package = f"npm:{things[identity].candidate.npm_name}"
        if package in things:
            things[identity] = _combined([things[identity], things.pop(package)])


def _join_repositories(things: dict[str, Found]) -> None:
    claims: defaultdict[str, list[str]] = defaultdict(list)
    for identity in sorted(key for key in things if key.startswith(("npm:", "mcp:"))):
        folder = GitHubFolder.from_url(things[identity].candidate.url)
        if folder and identity_of(folder.id) in things:
            claims[identity_of(folder.id)].append(identity)
    for named, claimants in claims.items():
        repository = things[named]
        owners = [key for key in claimants if _names_back(repository, things[key])]
        if owners:
            # The package is what would be installed, so it is what gets read.
            package = things[owners[0]]
            things[owners[0]] = _combined([package, things.pop(named)], preferred=package)
        elif len(claimants) == 1 and things[claimants[0]].stage is Stage.REMOTE:
            # Anyone can name a repository. What is left is the repository, under its own stars.
            claimant = things.pop(claimants[0])
            description = repository.candidate.description or claimant.candidate.description
            things[named] = evolve(
                repository,
                candidate=evolve(repository.candidate, description=description),
                sources=tuple(dict.fromkeys(repository.sources + claimant.sources)),
            )


def _names_back(repository: Found, package: Found) -> bool:
    name = repository.candidate.npm_name
    return name is not None and (
        name == package.candidate.npm_name or f"npm:{name}" == package.candidate.id
    )


def _precedence(found: Found) -> tuple[Any, ...]:
    candidate = found.candidate
    newest_first = -candidate.updated_at.timestamp() if candidate.updated_at else float("inf")
    return found.tier, newest_first, found.sources, repr(candidate), candidate.body


def _combined(group: Sequence[Found], preferred: Found | None = None) -> Found:
    if len(group) == 1:
        return group[0]
    ordered = sorted(group, key=_precedence)
    anchor = min(ordered, key=lambda found: (STAGE_ORDER[found.stage], found is not preferred))
    candidates = [found.candidate for found in ordered]
    # What is installed or was judged keeps its own pin, even if that is none.
    same_id = [anchor.candidate] + [
        candidate
        for candidate in candidates
        if anchor.stage is Stage.REMOTE
        and identity_of(candidate.id) == identity_of(anchor.candidate.id)
    ]
    values = {
        name: _first_known(name, same_id if name in _OF_THE_ID else candidates)
        for name in (field.name for field in fields(Candidate))
    }
    for name in _GATHERED:
        values[name] = tuple(dict.fromkeys(item for c in candidates for item in getattr(c, name)))
    values["notes"] += _change_since_hearing(anchor, candidates)
    values["extra"] = {key: value for c in reversed(candidates) for key, value in c.extra.items()}
    listings = [candidate.distribution for candidate in candidates]
    values["distribution"] = Distribution(
        **{field.name: _first_known(field.name, listings) for field in fields(Distribution)}
    )
    names = tuple(dict.fromkeys(name for found in ordered for name in found.sources))
    fetchers = [found for found in ordered if found.candidate.id == anchor.candidate.id]
    source = next((f.source for f in fetchers if can(f.source, Fetches)), anchor.source)
    return Found(Candidate(**values), source, anchor.stage, ordered[0].tier, names)


def _first_known(name: str, candidates: Sequence[Candidate | Distribution]) -> Any:
    values = [getattr(candidate, name) for candidate in candidates]
    # No dependencies is a fact; no tags is a gap.
    gaps: tuple[object, ...] = (
        (None,) if name in ("dependencies", "capabilities") else (None, "", (), {})
    )
    return next((value for value in values if value not in gaps), values[0])


def _change_since_hearing(anchor: Found, candidates: Sequence[Candidate]) -> tuple[str, ...]:
    judged = anchor.candidate
    if judged.judgement is None:
        return ()
    heard_at = judged.judgement.judged_at
    for current in (candidate for candidate in candidates if candidate.judgement is None):
        if judged.pin and current.pin and judged.pin.kind is current.pin.kind:
            if judged.pin != current.pin:
                return (f"changed since its hearing: judged at {judged.pin}, now {current.pin}",)
        elif heard_at and current.updated_at and current.updated_at > heard_at:
            return (f"changed since its hearing: updated on {current.updated_at:%Y-%m-%d}",)
    return ()
