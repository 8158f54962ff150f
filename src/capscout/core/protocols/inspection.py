"""The results of fetching and inspecting a candidate, and the protocols that produce them."""

from collections.abc import Mapping
from typing import Any, Protocol

from attrs import field, frozen

from capscout.core.candidate import Answer, Candidate, Pin
from capscout.core.errors import SourceError
from capscout.core.protocols.http import Http
from capscout.core.risk.findings import Finding, Unread, Verdict
from capscout.core.source import Source


@frozen
class Fetched:
    """A candidate's files at one pin, by their relative POSIX paths."""

    files: Mapping[str, bytes] = field(hash=False, repr=False)
    pin: Pin | None = None  # None takes the candidate's pin, else a digest of the files
    executable: frozenset[str] = field(default=frozenset(), kw_only=True)
    # Only a local folder has these two: its files' permissions, and what git ignores in it.
    modes: Mapping[str, int] = field(factory=dict, hash=False, kw_only=True, repr=False)
    ignored: tuple[str, ...] = field(default=(), kw_only=True, repr=False)
    unread: tuple[Unread, ...] = field(default=(), kw_only=True)  # what was left behind, and why
    findings: tuple[Finding, ...] = field(default=(), kw_only=True)  # such as a path that escapes
    # Candidate fields learned on the way, such as {"deprecated": True}.
    facts: Mapping[str, Any] = field(factory=dict, hash=False, kw_only=True)


class Fetcher(Protocol):
    """Gets the files of candidates whose id has this scheme; raises SourceFailure if it cannot."""

    @property
    def scheme(self) -> str: ...
    async def fetch(self, candidate: Candidate, http: Http) -> Fetched: ...


@frozen
class RunsHere:
    answer: Answer
    reasons: tuple[str, ...] = ()


@frozen(kw_only=True)
class Inspection:
    candidate: Candidate  # with its pin, install command and all that its files declare
    verdict: Verdict | None = None  # None where there was nothing to read, or no way to
    findings: tuple[Finding, ...] = ()
    unread: tuple[Unread, ...] = ()
    blocked: bool = False  # it has files, but they could not be fetched
    outage: SourceError | None = None  # what blocked it, where a later try may get through
    install_script: bool = False  # npm would run a script of its own on install
    notes: tuple[str, ...] = ()


class Inspector(Protocol):
    """Reads candidates for one search."""

    async def inspect(self, candidate: Candidate, source: Source | None) -> Inspection:
        """Fetch and scan the candidate. If it cannot be read, return a blocked inspection."""

    def runs_here(self, candidate: Candidate) -> RunsHere:
        """Say whether it can run here. This is called for every fit, so it must be quick."""
