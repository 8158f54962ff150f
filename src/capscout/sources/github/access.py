"""Find a GitHub token, or else share out the 60 anonymous calls an hour."""

from collections import Counter
from collections.abc import Mapping
from enum import Enum
from urllib.parse import urlsplit

from capscout.core.errors import ErrorKind, SourceFailure
from capscout.sources.programs import output_of

CALLS_PER_SEARCH = 8
ADVICE = "set GITHUB_TOKEN to raise it"
_KEPT_FOR_INSPECTION = 3


class Purpose(Enum):
    """Why a call is made. The value is the most calls that it gets in one search."""

    DESCRIBING = 3
    LISTING = 5
    INSPECTING = CALLS_PER_SEARCH


class BudgetSpent(SourceFailure):
    def __init__(self) -> None:
        super().__init__(
            f"one search may spend {CALLS_PER_SEARCH} of GitHub's hourly calls; {ADVICE}",
            kind=ErrorKind.RATE_LIMIT,
        )


class Budget:
    """Shares out one search's calls, whichever service happens to answer first.

    Listings ask before anything has answered. Searches that will list repositories `join` as they
    start, and are dealt what the listings leave. Inspections ask in the order of their rank.
    """

    def __init__(self) -> None:
        self.searches: set[str] = set()
        self._spent: Counter[Purpose] = Counter()
        self._promised: set[str] = set()
        self._file_asked = False

    def join(self, search: str) -> None:
        self.searches.add(search)

    def share_of(self, search: str) -> int:
        left = min(Purpose.DESCRIBING.value, Purpose.LISTING.value - self._spent[Purpose.LISTING])
        return len(range(left)[sorted(self.searches).index(search) :: len(self.searches)])

    def spares_a_file(self) -> bool:
        """Whether a call can be spared for a file, which the raw host would serve for nothing."""
        asked, self._file_asked = self._file_asked, True
        return not (asked or self.searches)

    def spend(self, purpose: Purpose) -> None:
        kept = 0 if purpose is Purpose.INSPECTING else _KEPT_FOR_INSPECTION
        if self._left() <= kept or self._spent[purpose] >= purpose.value:
            raise BudgetSpent
        self._spent[purpose] += 1

    def promise(self, repository: str) -> None:
        """Reserve a call for its tree, so that parallel inspections do not each get half way."""
        if repository not in self._promised and self._left() < 2:
            raise BudgetSpent
        self._promised.add(repository)

    def release(self, repository: str) -> None:
        self._promised.discard(repository)

    def _left(self) -> int:
        return CALLS_PER_SEARCH - self._spent.total() - len(self._promised)


def find_token(env: Mapping[str, str], api_url: str) -> str | None:
    """Return the token from the environment, or else the one that `gh` has for this host."""
    for variable in ("GITHUB_TOKEN", "GH_TOKEN"):
        if token := env.get(variable, "").strip():
            return token
    host = (urlsplit(api_url).hostname or "").removeprefix("api.")
    return output_of("gh", "auth", "token", "--hostname", host, env=env)
