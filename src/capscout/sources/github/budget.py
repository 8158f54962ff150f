"""Shares out GitHub's API calls when there is no token, which leaves only 60 calls an hour.

One search may make eight, among all its sources and inspections. The shares do not depend on
which service answers first, so the same input gives the same report.
"""

from collections import Counter
from enum import Enum

from capscout.core.errors import ErrorKind, SourceFailure

TOKEN_ADVICE = "set GITHUB_TOKEN to raise it"
_CALLS_PER_SEARCH = 8
_KEPT_FOR_INSPECTION = 3


class CallPurpose(Enum):
    """Why a call is made. The value is the most calls that this purpose gets in one search."""

    DESCRIBING = 3
    LISTING = 5
    INSPECTING = _CALLS_PER_SEARCH


class CallsSpent(SourceFailure):
    def __init__(self) -> None:
        message = f"one search may spend {_CALLS_PER_SEARCH} of GitHub's hourly calls"
        super().__init__(f"{message}; {TOKEN_ADVICE}", kind=ErrorKind.RATE_LIMIT)


class CallBudget:
    """Listings spend first, live searches share what is left, and inspections go by rank."""

    def __init__(self) -> None:
        self.live_searches: set[str] = set()  # Each adds its name as it starts.
        self._spent: Counter[CallPurpose] = Counter()
        self._reserved: set[str] = set()
        self._has_spared_a_call = False

    def share_of(self, search: str) -> int:
        """Return how many trees a live search may request. They are dealt in order of name."""
        left_by_listings = CallPurpose.LISTING.value - self._spent[CallPurpose.LISTING]
        calls = range(min(CallPurpose.DESCRIBING.value, left_by_listings))
        return len(calls[sorted(self.live_searches).index(search) :: len(self.live_searches)])

    def spare_a_call(self) -> bool:
        """Return whether the API may serve a file that the raw host would serve for nothing."""
        had_spared, self._has_spared_a_call = self._has_spared_a_call, True
        return not (had_spared or self.live_searches)

    def spend(self, purpose: CallPurpose) -> None:
        kept = 0 if purpose is CallPurpose.INSPECTING else _KEPT_FOR_INSPECTION
        if self._left() <= kept or self._spent[purpose] >= purpose.value:
            raise CallsSpent
        self._spent[purpose] += 1

    def reserve(self, repository: str) -> None:
        """Reserve a call for a tree, so that parallel inspections do not each stop half way."""
        if repository not in self._reserved and self._left() < 2:
            raise CallsSpent
        self._reserved.add(repository)

    def release(self, repository: str) -> None:
        self._reserved.discard(repository)

    def _left(self) -> int:
        return _CALLS_PER_SEARCH - self._spent.total() - len(self._reserved)
