"""GitHub's REST API and raw host, as one search sees them. Every failure is a SourceFailure."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar, Unpack
from urllib.parse import quote

from attrs import Factory, define, evolve, frozen

from capscout.core.errors import ErrorKind, FormatError, SourceFailure
from capscout.core.protocols.http import (
    MAX_BODY_BYTES,
    Http,
    HttpFailure,
    RequestOptions,
    Response,
    Token,
)
from capscout.core.values.identity import GitHubFolder
from capscout.files.formats.links import FULL_SHA
from capscout.files.formats.records import Record, changed_shape, records_in, table
from capscout.files.threads import run_blocking
from capscout.settings import Settings
from capscout.sources.github.access import ADVICE, Budget, Purpose, find_token
from capscout.sources.github.files import File, file_in, first_fresh
from capscout.sources.github.replies import Commit, Repository, Tree

T = TypeVar("T")

API_URL = "https://api.github.com"
RAW_URL = "https://raw.githubusercontent.com"
_JSON = "application/vnd.github+json"
_RAW = "application/vnd.github.raw+json"
_EMPTY_REPOSITORY = 409
_LONGEST_PAGE = 100
_MOST_PAGES = 5
_TREE_BYTES = 40 * 1024 * 1024  # GitHub truncates at 100,000 entries


@frozen
class Hits:
    items: list[Any]
    timed_out: bool


@define
class _Known:
    """What one search has learned, whichever source or fetcher asked."""

    repositories: dict[str, Repository] = Factory(dict)
    trees: dict[tuple[str, str | None], Tree] = Factory(dict)  # by repository and sha
    tree_of_commit: dict[str, str | None] = Factory(dict)
    spent_limits: dict[str, HttpFailure] = Factory(dict)  # by the prefix that each covers


class GitHub:
    """A cheap client. All clients of one `http` share a budget and each other's answers.

    Calls about a whole repository use only the owner and name of `folder`. A `ref` left
    out is the folder's, else the default branch. `cached=True` is for static listings.
    """

    def __init__(self, settings: Settings, http: Http) -> None:
        config = settings.source("github")
        self.url = config.url(API_URL)
        # The names of another host's repositories are not for the public raw host to hear.
        self.raw_url = config.url(RAW_URL if self.url == API_URL else "", "raw_url")
        self._env = settings.env
        self._http = http
        self.budget = http.shared(Budget)
        self._known = http.shared(_Known)

    async def token(self) -> Token | None:
        find = partial(run_blocking, find_token, self._env, self.url)
        secret = await self._http.once(("github token", self.url), find)
        return Token(secret, self.url) if secret else None

    async def search(self, what: str, text: str, limit: int) -> Hits:
        """Search `code` or `repositories`. Searches have their own limit, not the hourly one."""
        items: list[Any] = []
        params: dict[str, str | int] = {"q": text, "per_page": min(limit, _LONGEST_PAGE)}
        for number in range(1, _MOST_PAGES + 1):
            answer = await self._api(what, None, params=params | {"page": number})
            page = await run_blocking(answer.json)
            items += records_in(page, "items")[:limit]
            if len(items) >= limit or 'rel="next"' not in answer.headers.get("Link", ""):
                break
        for item in items if what == "repositories" else ():
            with suppress(FormatError):
                repository = Repository.read(table(item))
                self._known.repositories[self._key(repository.folder)] = repository
        return Hits(items[:limit], bool(page.get("incomplete_results")))

    async def repository(self, folder: GitHubFolder, *, cached: bool = False) -> Repository:
        """Return a repository's facts, without using the calls that are kept for inspections."""

        async def ask() -> Repository:
            spend = partial(self.budget.spend, Purpose.DESCRIBING)
            answer = await self._api(f"repos/{folder.full_name}", spend, cached=cached)
            return await _read(answer, Repository.read)

        known = self._known.repositories.get(self._key(folder))
        return known or await self._http.once(("github repository", self._key(folder)), ask)

    async def commit(self, folder: GitHubFolder, ref: str | None = None) -> Commit:
        """Resolve a ref to its commit. A full sha costs a call too, so pass that to `tree`."""
        name, ref = self._key(folder), _ref(folder, ref)

        def spend() -> None:
            if all(name != known for known, _ in self._known.trees):
                self.budget.promise(name)
            self.budget.spend(Purpose.INSPECTING)

        async def ask() -> Commit:
            path = f"repos/{folder.full_name}/commits/{ref}"
            try:
                # The answer carries the commit's patches, a page of files at a time.
                answer = await self._api(path, spend, params={"per_page": 1})
                commit = await _read(answer, Commit.read)
            except SourceFailure:
                self.budget.release(name)
                raise
            self._known.tree_of_commit[commit.sha] = commit.tree
            return commit

        return await self._http.once(("github commit", name, ref), ask)

    async def tree(
        self,
        folder: GitHubFolder,
        ref: str | None = None,
        *,
        cached: bool = False,
        recursive: bool = True,
    ) -> Tree:
        """Return the repository's tree, or a folder's if `ref` is that folder's sha.

        Asking by sha counts as inspecting, and is free if the search saw that very tree.
        """
        name, ref = self._key(folder), _ref(folder, ref)
        for sha in (ref, self._known.tree_of_commit.get(ref)):
            if recursive and sha and (name, sha) in self._known.trees:
                return self._known.trees[name, sha]

        def spend() -> None:
            self.budget.release(name)
            self.budget.spend(Purpose.LISTING if cached else _purpose(ref, Purpose.DESCRIBING))

        async def ask() -> Tree:
            try:
                answer = await self._api(
                    f"repos/{folder.full_name}/git/trees/{ref}",
                    spend,
                    cached=cached,
                    params={"recursive": 1} if recursive else None,
                    limit=_TREE_BYTES,
                )
            except HttpFailure as failure:
                if failure.status != _EMPTY_REPOSITORY:
                    raise
                return Tree(sha=None, entries=(), truncated=False)
            tree = await _read(answer, Tree.read)
            if recursive:
                self._known.trees[name, tree.sha] = tree
            return evolve(tree, note=answer.note)

        return await self._http.once(("github tree", name, ref, recursive), ask)

    async def listing(self, folder: GitHubFolder, path: str) -> File:
        """Return a cached file, by its path from the repository's root, from either host."""
        ways = [self._contents, self._raw] if self.raw_url else [self._contents]
        if not await self.token() and not self.budget.spares_a_file():
            ways.reverse()
        asks = [partial(way, folder, path, MAX_BODY_BYTES, cached=True) for way in ways]
        return await first_fresh(asks, self._http.deadline)

    async def file(
        self,
        folder: GitHubFolder,
        path: str,
        limit: int,
        *,
        private: bool = False,
        blob: str | None = None,
    ) -> bytes:
        """Return a file that is known to exist, from the raw host or else from the API.

        For a link, give its `blob`: asked by path, the API answers with the target's content.
        """
        by_api = partial(self._contents, folder, path, limit, blob=blob)
        if private or not self.raw_url:
            return (await by_api()).body
        try:
            return (await self._raw(folder, path, limit)).body
        except SourceFailure as failure:
            if failure.kind is ErrorKind.INVALID:
                raise
            first = failure
        try:
            return (await by_api()).body
        except SourceFailure as second:
            # The raw host has no private files, so its 404 says nothing.
            raise second if first.kind is ErrorKind.NOT_FOUND else first from None

    async def guess(self, folder: GitHubFolder, path: str, limit: int) -> bytes:
        """Return a file that may well be missing, without spending any of the hourly calls."""
        if not self.raw_url and not await self.token():
            raise SourceFailure("no raw host is set", kind=ErrorKind.NOT_FOUND)
        return (await (self._raw if self.raw_url else self._contents)(folder, path, limit)).body

    def _key(self, folder: GitHubFolder) -> str:
        """Return a key that includes the API, since another host may have the same name."""
        return f"{self.url}/{folder.full_name.lower()}"

    async def _raw(
        self, folder: GitHubFolder, path: str, limit: int, *, cached: bool = False
    ) -> File:
        place = f"{folder.full_name}/{_ref(folder)}/{_quoted(path)}"
        return file_in(await self._get(self.raw_url, place, cached, limit=limit), path)

    async def _contents(
        self,
        folder: GitHubFolder,
        path: str,
        limit: int,
        *,
        cached: bool = False,
        blob: str | None = None,
    ) -> File:
        ref = _ref(folder)
        query = "" if ref == "HEAD" else f"?ref={ref}"
        place = f"git/blobs/{_quoted(blob)}" if blob else f"contents/{_quoted(path)}{query}"
        answer = await self._api(
            f"repos/{folder.full_name}/{place}",
            partial(self.budget.spend, _purpose(ref, Purpose.LISTING)),
            cached=cached,
            headers={"Accept": _RAW},
            limit=limit,
        )
        return await run_blocking(file_in, answer, path, from_api=True)

    async def _api(
        self,
        path: str,
        spend: Callable[[], None] | None,
        *,
        cached: bool = False,
        **options: Unpack[RequestOptions],
    ) -> Response:
        token = options["token"] = await self.token()
        options["meter"] = None if token else spend
        options.setdefault("headers", {"Accept": _JSON})
        # Searches have a limit of their own, so a spent hourly one must not stop them.
        base = self.url if spend else f"{self.url}/search"
        try:
            return await self._get(base, path, cached, **options)
        except HttpFailure as failure:
            raise _advised(failure, token) from None

    async def _get(
        self, base: str, path: str, cached: bool, **options: Unpack[RequestOptions]
    ) -> Response:
        """Once the limit of `base` is spent it is asked no more: GitHub may ban those who go on."""
        spent, spend = self._known.spent_limits, options.get("meter")

        def meter() -> None:
            if base in spent:
                raise spent[base]
            if spend:
                spend()

        options["meter"] = meter
        get = self._http.get_cached if cached else self._http.get
        try:
            return await get(f"{base}/{path}", **options)
        except HttpFailure as failure:
            if failure.kind is ErrorKind.RATE_LIMIT:
                spent[base] = failure
            raise


def _advised(failure: HttpFailure, token: Token | None) -> HttpFailure:
    if failure.kind is ErrorKind.RATE_LIMIT and not token:
        advice = f", or {ADVICE}"
    elif failure.status == 401:
        advice = "; check GITHUB_TOKEN, GH_TOKEN or `gh auth status`"
    else:
        return failure
    return HttpFailure(
        f"{failure}{advice}",
        kind=failure.kind,
        retry_after=failure.retry_after,
        status=failure.status,
    )


async def _read(answer: Response, read: Callable[[Record], T]) -> T:
    try:
        return await run_blocking(lambda: read(table(answer.json())))
    except FormatError as error:
        raise changed_shape("GitHub", error) from None


def _purpose(ref: str, otherwise: Purpose) -> Purpose:
    return Purpose.INSPECTING if FULL_SHA.fullmatch(ref) else otherwise


def _ref(folder: GitHubFolder, ref: str | None = None) -> str:
    return _quoted(ref or folder.ref or "HEAD")


def _quoted(path: str) -> str:
    """Quote a path or ref, and refuse `..`, which could lead the token to another endpoint."""
    if ".." in path.split("/"):
        raise SourceFailure(f"{path!r:.80} leads out of its repository", kind=ErrorKind.INVALID)
    return quote(path, errors="replace")
