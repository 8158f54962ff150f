"""Defines the optional methods and attributes that a source may have besides `search`."""

from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cache
from typing import Protocol, TypeGuard, TypeVar

from capscout.core.candidate import Candidate, Kind, strings
from capscout.core.errors import UsageError
from capscout.core.protocols.http import Http
from capscout.core.protocols.inspection import Fetched
from capscout.core.source import Query, Source, SourceResult

A = TypeVar("A")


class SupportsList(Source, Protocol):
    async def list_all(self) -> Iterable[Candidate] | SourceResult:
        """Return every candidate that the source has."""


class SupportsFetch(Source, Protocol):
    async def fetch(self, candidate: Candidate) -> Fetched | None:
        """Return the candidate's files, or None to use the default fetcher for its id's scheme."""


class SupportsStatus(Source, Protocol):
    async def status(self) -> SourceResult:
        """Return a result whose `skipped` or `note` says how the source is set up."""


class SupportsLookup(Source, Protocol):
    async def lookup(self, ids: Sequence[str], harness: str | None) -> SourceResult:
        """Return a catalogue's entries for these ids, without filtering by the task."""


class SupportsSync(Source, Protocol):
    async def sync(self, http: Http, progress: Callable[[int, int | None], None]) -> str:
        """Update a local copy, calling `progress(done, total)`, and return a summary."""


class SupportsOfflineSearch(Source, Protocol):
    async def search_offline(self, query: Query) -> SourceResult | None:
        """Search a remote source's local copies. Return None if it has none."""


class SupportsReviews(Source, Protocol):
    async def reviews(self, name: str, http: Http) -> list[str]:
        """Return a few printable lines of third-party reviews of the named candidate."""


class DeclaresKinds(Source, Protocol):
    @property
    def offers(self) -> Collection[Kind | str]:
        """The kinds that the source can return. A search for other kinds skips it."""


class DeclaresHarnesses(Source, Protocol):
    @property
    def harnesses(self) -> Collection[str]:
        """The harnesses (coding agents) for which this source is searched by default."""


class SupportsClose(Protocol):
    async def aclose(self) -> None: ...


def supports(source: object, protocol: Callable[..., A]) -> TypeGuard[A]:
    """Return whether the source has the only attribute that `protocol` itself declares.

    From Python 3.12, `isinstance` would miss the members of a mock or of a wrapper.
    """
    try:
        return getattr(source, _member_of(protocol), None) is not None
    except Exception:
        return True  # Assume support: the real call will raise the error and report it.


@cache
def _member_of(protocol: object) -> str:
    [member] = (name for name in vars(protocol) if not name.startswith("_"))
    return str(member)


def declared(source: object, member: str) -> frozenset[str]:
    """Return a source's `offers` or `harnesses`. Raise UsageError unless they are strings."""
    try:
        return frozenset(strings(getattr(source, member)))
    except Exception as error:
        raise UsageError(f"its {member} must be a collection of names: {error}") from None
