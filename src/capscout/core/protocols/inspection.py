"""Defines the protocols for fetching and inspecting a candidate, and the types of their results.

To inspect a candidate is to fetch its files and scan them for risks. A pin is the exact commit,
version or digest of those files.
"""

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
    pin: Pin | None = None  # if None, the candidate's pin is used, or else a digest of the files
    executable: frozenset[str] = field(default=frozenset(), kw_only=True)
    # These two are set only for a local folder: file permissions, and git-ignored paths.
    modes: Mapping[str, int] = field(factory=dict, hash=False, kw_only=True, repr=False)
    ignored: tuple[str, ...] = field(default=(), kw_only=True, repr=False)
    unread: tuple[Unread, ...] = field(default=(), kw_only=True)  # files not fetched, with reasons
    # Risks noticed while fetching, such as a path that leads out of the folder.
    findings: tuple[Finding, ...] = field(default=(), kw_only=True)
    # Candidate fields discovered while fetching, such as {"deprecated": True}.
    facts: Mapping[str, Any] = field(factory=dict, hash=False, kw_only=True)


class Fetcher(Protocol):
    """Gets the files of candidates whose id has this scheme; raises SourceFailure if it cannot."""

    @property
    def scheme(self) -> str: ...
    async def fetch(self, candidate: Candidate, http: Http) -> Fetched: ...


@frozen
class RunsHere:
    """Whether a candidate can run on this machine, and why."""

    answer: Answer
    reasons: tuple[str, ...] = ()


@frozen(kw_only=True)
class Inspection:
    candidate: Candidate  # updated with its pin, install command and declared metadata
    verdict: Verdict | None = None  # None if no files were scanned
    findings: tuple[Finding, ...] = ()
    unread: tuple[Unread, ...] = ()
    blocked: bool = False  # it has files, but they could not be fetched
    outage: SourceError | None = None  # the error that blocked it, if a retry may succeed
    install_script: bool = False  # npm would run one of the package's scripts on install
    notes: tuple[str, ...] = ()


class Inspector(Protocol):
    """Fetches and scans candidates for one search."""

    async def inspect(self, candidate: Candidate, source: Source | None) -> Inspection:
        """Fetch and scan the candidate. If fetching fails, return a blocked inspection."""

    def runs_here(self, candidate: Candidate) -> RunsHere:
        """Return whether it can run on this machine. This runs for every match, so keep it fast."""
