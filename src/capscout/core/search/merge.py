"""Merges the results of several sources, so that each skill or package is one candidate.

A harness is a coding agent such as Claude Code. A hearing is a recorded review of a candidate, and
a pin is an exact commit, version or digest.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from attrs import evolve, fields

from capscout.core.candidate import Candidate, Kind, with_installation
from capscout.core.locations import Distribution
from capscout.core.protocols.optional import SupportsFetch, supports
from capscout.core.search.mcp_role import classified
from capscout.core.source import STAGE_ORDER, Source, Stage
from capscout.core.values.identity import GitHubFolder, identity_of, repository_of, scheme_of

# These fields describe specific files, so they are never copied from a hit with another id.
_TIED_TO_ID = {"id", "pin", "install_cmd", "path", "available_in", "judgement", "off"}
_CONCATENATED = ("tags", "notes")


class Hit(NamedTuple):
    """A candidate together with the sources that found it."""

    candidate: Candidate
    source: Source  # the source that can fetch its files
    stage: Stage
    tier: int
    sources: tuple[str, ...]

    @property
    def key(self) -> object:
        """A value that is the same for this hit in every ranking of one search."""
        candidate = self.candidate
        return (
            identity_of(candidate.id) if scheme_of(candidate.id) else (id(self.source), candidate)
        )

    def is_for_other_harness(self, harness: str | None) -> bool:
        """Return whether the candidate is installed, but not for this harness."""
        harnesses = self.candidate.available_in
        return (
            self.stage is Stage.LOCAL and bool(harness and harnesses) and harness not in harnesses
        )

    def with_source_details(self) -> Candidate:
        return evolve(
            self.candidate,
            sources=self.sources,
            tier=self.tier,
            installed=self.stage in (Stage.BUILTIN, Stage.LOCAL),
        )


def merge(hits: Iterable[Hit]) -> list[Hit]:
    """Combine the hits for the same id, package or repository, whatever order they come in."""
    without_scheme: list[Hit] = []
    by_id: defaultdict[str, list[Hit]] = defaultdict(list)
    for hit in hits:
        if scheme_of(hit.candidate.id):
            by_id[identity_of(hit.candidate.id)].append(hit)
        else:
            without_scheme.append(hit)
    by_identity = {identity: _combined(group) for identity, group in by_id.items()}
    _join_registry_entries(by_identity)
    _join_repositories(by_identity)
    return [_classified(hit) for hit in (*by_identity.values(), *without_scheme)]


def join_copies(hits: Iterable[Hit], harness: str | None) -> list[Hit]:
    """Keep one hit for a skill or an agent that is installed in several folders."""
    copies: defaultdict[object, list[Hit]] = defaultdict(list)
    for hit in _drop_already_installed(list(hits), harness):
        candidate = hit.candidate
        is_file = candidate.path and candidate.kind in (Kind.SKILL, Kind.AGENT)
        text = (candidate.kind, candidate.name, candidate.description, candidate.body)
        copies[text if is_file and hit.stage is Stage.LOCAL else id(hit)].append(hit)
    return [_usable_copy(group, harness) if group[1:] else group[0] for group in copies.values()]


def _drop_already_installed(hits: list[Hit], harness: str | None) -> list[Hit]:
    """Drop each hit that is the recorded origin of an installed candidate."""
    origins = {
        key
        for hit in hits
        if hit.stage is Stage.LOCAL
        and (origin := hit.candidate.installation.origin)
        and not hit.is_for_other_harness(harness)
        for key in ((identity_of(origin), None), (repository_of(origin), hit.candidate.name))
    }

    def is_installed(candidate: Candidate) -> bool:
        if plugin := candidate.distribution.plugin:
            return (f"plugin:{plugin}@{candidate.distribution.marketplace}", None) in origins
        return not origins.isdisjoint(
            [(identity_of(candidate.id), None), (repository_of(candidate.id), candidate.name)]
        )

    return [
        h for h in hits if not origins or h.stage is Stage.LOCAL or not is_installed(h.candidate)
    ]


def _usable_copy(copies: Sequence[Hit], harness: str | None) -> Hit:
    """Return the copy that best suits the harness, with the other copies' paths recorded."""
    first, *others = sorted(
        copies,
        key=lambda hit: (
            hit.is_for_other_harness(harness),
            bool(hit.candidate.off),
            harness not in hit.candidate.installation.loaded_by,
            not hit.candidate.available_in,
            hit.candidate.id,
        ),
    )
    usable = [first.candidate, *(hit.candidate for hit in others if not hit.candidate.off)]
    harnesses = dict.fromkeys(name for copy in usable for name in copy.available_in)
    paths = tuple(hit.candidate.path or "" for hit in others)
    available_in = harnesses if first.candidate.available_in else ()
    candidate = with_installation(evolve(first.candidate, available_in=available_in), copies=paths)
    return first._replace(candidate=candidate)


def _classified(hit: Hit) -> Hit:
    if hit.stage in (Stage.BUILTIN, Stage.LOCAL):
        return hit
    return hit._replace(candidate=classified(hit.candidate))


def _join_registry_entries(by_identity: dict[str, Hit]) -> None:
    """Join each MCP registry entry to its npm package. The registry has verified that link."""
    for identity in sorted(key for key in by_identity if key.startswith("mcp:")):
        package = f"npm:{by_identity[identity].candidate.npm_name}"
        if package in by_identity:
            by_identity[identity] = _combined([by_identity[identity], by_identity.pop(package)])


def _join_repositories(by_identity: dict[str, Hit]) -> None:
    """Join each package to the GitHub repository that it names."""
    claims: defaultdict[str, list[str]] = defaultdict(list)
    for identity in sorted(key for key in by_identity if key.startswith(("npm:", "mcp:"))):
        folder = GitHubFolder.from_url(by_identity[identity].candidate.url)
        if folder and identity_of(folder.id) in by_identity:
            claims[identity_of(folder.id)].append(identity)
    for named, claimants in claims.items():
        repository = by_identity[named]
        owners = [key for key in claimants if _confirms_package(repository, by_identity[key])]
        if owners:
            # The package is what would be installed, so inspect it and not the repository.
            package = by_identity[owners[0]]
            by_identity[owners[0]] = _combined([package, by_identity.pop(named)], preferred=package)
        elif len(claimants) == 1 and by_identity[claimants[0]].stage is Stage.REMOTE:
            # Any package can claim any repository, so an unconfirmed one must not gain its stars.
            claimant = by_identity.pop(claimants[0])
            description = repository.candidate.description or claimant.candidate.description
            by_identity[named] = repository._replace(
                candidate=evolve(repository.candidate, description=description),
                sources=tuple(dict.fromkeys(repository.sources + claimant.sources)),
            )


def _confirms_package(repository: Hit, package: Hit) -> bool:
    """Return whether the repository confirms the link, by naming this package as its own."""
    name = repository.candidate.npm_name
    return name is not None and (
        name == package.candidate.npm_name or f"npm:{name}" == package.candidate.id
    )


def _precedence(hit: Hit) -> tuple[Any, ...]:
    candidate = hit.candidate
    newest_first = -candidate.updated_at.timestamp() if candidate.updated_at else float("inf")
    return hit.tier, newest_first, hit.sources, repr(candidate), candidate.body


def _combined(group: Sequence[Hit], preferred: Hit | None = None) -> Hit:
    """Merge hits into one, taking each field from the most trusted hit that has a value for it."""
    if len(group) == 1:
        return group[0]
    ordered = sorted(group, key=_precedence)
    primary = min(ordered, key=lambda hit: (STAGE_ORDER[hit.stage], hit is not preferred))
    candidates = [hit.candidate for hit in ordered]
    # An installed or reviewed candidate keeps its own pin, even if that is None.
    same_id = [primary.candidate] + [
        candidate
        for candidate in candidates
        if primary.stage is Stage.REMOTE
        and identity_of(candidate.id) == identity_of(primary.candidate.id)
    ]
    values = {
        name: _first_known(name, same_id if name in _TIED_TO_ID else candidates)
        for name in (field.name for field in fields(Candidate))
    }
    for name in _CONCATENATED:
        values[name] = tuple(dict.fromkeys(item for c in candidates for item in getattr(c, name)))
    values["installation"] = primary.candidate.installation
    values["notes"] += _change_since_hearing(primary, candidates)
    values["extra"] = {key: value for c in reversed(candidates) for key, value in c.extra.items()}
    distributions = [candidate.distribution for candidate in candidates]
    values["distribution"] = Distribution(
        **{field.name: _first_known(field.name, distributions) for field in fields(Distribution)}
    )
    names = tuple(dict.fromkeys(name for hit in ordered for name in hit.sources))
    fetchers = [hit for hit in ordered if hit.candidate.id == primary.candidate.id]
    source = next((f.source for f in fetchers if supports(f.source, SupportsFetch)), primary.source)
    return Hit(Candidate(**values), source, primary.stage, ordered[0].tier, names)


def _first_known(name: str, candidates: Sequence[Candidate | Distribution]) -> Any:
    values = [getattr(candidate, name) for candidate in candidates]
    # An empty list of dependencies is a fact, but an empty list of tags only means unknown.
    unknown: list[object] = (
        [None] if name in ("dependencies", "capabilities") else [None, "", (), {}]
    )
    return next((value for value in values if value not in unknown), values[0])


def _change_since_hearing(primary: Hit, candidates: Sequence[Candidate]) -> tuple[str, ...]:
    judged = primary.candidate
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
