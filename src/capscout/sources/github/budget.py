"""Rations GitHub API calls when there is no token, in which case GitHub allows only 60 an hour.

One search may make eight calls in all. They are divided between listing known repositories,
describing the hits of keyword searches ("live searches"), and inspecting candidates. The division
does not depend on which service answers first, so the same input gives the same report.
"""

from collections import Counter
from enum import Enum

from capscout.core.errors import ErrorKind, SourceFailure

TOKEN_ADVICE = "set GITHUB_TOKEN to raise it"
_CALLS_PER_SEARCH = 8
_RESERVED_FOR_INSPECTION = 3


class CallPurpose(Enum):
    """The reason for a call. Each value is that purpose's maximum number of calls per search."""

    DESCRIBING = 3
    LISTING = 5
    INSPECTING = _CALLS_PER_SEARCH


class BudgetExhausted(SourceFailure):
    def __init__(self) -> None:
        message = f"one search may spend {_CALLS_PER_SEARCH} of GitHub's hourly calls"
        super().__init__(f"{message}; {TOKEN_ADVICE}", kind=ErrorKind.RATE_LIMIT)


class CallBudget:
    """Counts one search's calls.

    Listings have priority, and live searches share the rest, except for a reserve for inspections.
    Those are served in rank order.
    """

    def __init__(self) -> None:
        self.live_searches: set[str] = set()  # each live search adds its name when it starts
        self._spent: Counter[CallPurpose] = Counter()
        self._reserved: set[str] = set()
        self._spare_call_was_requested = False

    def share_of(self, search: str) -> int:
        """Return how many trees a live search may request. Calls are divided round-robin."""
        left_by_listings = CallPurpose.LISTING.value - self._spent[CallPurpose.LISTING]
        calls = range(min(CallPurpose.DESCRIBING.value, left_by_listings))
        return len(calls[sorted(self.live_searches).index(search) :: len(self.live_searches)])

    def claim_spare_call(self) -> bool:
        """Return whether to spend an API call on a file that the raw host serves without a limit.

        Only the first request in a search may do so, and only if there is no live search.
        """
        was_requested, self._spare_call_was_requested = self._spare_call_was_requested, True
        return not (was_requested or self.live_searches)

    def spend(self, purpose: CallPurpose) -> None:
        reserved = 0 if purpose is CallPurpose.INSPECTING else _RESERVED_FOR_INSPECTION
        if self._left() <= reserved or self._spent[purpose] >= purpose.value:
            raise BudgetExhausted
        self._spent[purpose] += 1

    def reserve(self, repository: str) -> None:
        """Reserve a call for a repository's tree, so that an inspection that starts can finish."""
        if repository not in self._reserved and self._left() < 2:
            raise BudgetExhausted
        self._reserved.add(repository)

    def release(self, repository: str) -> None:
        self._reserved.discard(repository)

    def _left(self) -> int:
        return _CALLS_PER_SEARCH - self._spent.total() - len(self._reserved)
