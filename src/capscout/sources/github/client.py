"""A client for GitHub's REST API and its raw host. Every failure is a SourceFailure.

The raw host (raw.githubusercontent.com) serves public files without using the API's rate limit.
"""

import asyncio
import time
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar, Unpack
from urllib.parse import quote, urlsplit

from capscout.core.errors import ErrorKind, FormatError, SourceFailure
from capscout.core.protocols.http import (
    FRESH_SECONDS,
    MAX_BODY_BYTES,
    Http,
    HttpFailure,
    RequestOptions,
    Response,
    Token,
)
from capscout.core.values.identity import GitHubFolder, GitLocation
from capscout.files.formats.links import FULL_SHA
from capscout.files.formats.records import Record, changed_shape, records_in, table
from capscout.files.threads import run_blocking
from capscout.settings import Settings, SourceSettings
from capscout.sources.github import replies
from capscout.sources.github.budget import TOKEN_ADVICE, CallBudget, CallPurpose
from capscout.sources.github.replies import Commit, GitHubFile, Repository, TreeListing
from capscout.sources.programs import output_of

T = TypeVar("T")

_API_URL = "https://api.github.com"
_RAW_URL = "https://raw.githubusercontent.com"
_EMPTY_REPOSITORY_STATUS = 409
_MAX_PAGES = 5
_MAX_TREE_BYTES = 40 * 1024 * 1024  # GitHub truncates a tree at 100,000 entries.
_FIRST_HOST_SECONDS = 5.0


def find_token(settings: Settings, api_url: str = "") -> str | None:
    """Return the token from the environment, or else the one that `gh` has. It blocks."""
    api_url = api_url or settings.source("github").url(_API_URL)
    for variable in ("GITHUB_TOKEN", "GH_TOKEN"):
        if token := settings.env.get(variable, "").strip():
            return token
    host = (urlsplit(api_url).hostname or "").removeprefix("api.")
    return output_of("gh", "auth", "token", "--hostname", host, env=settings.env)


def clone_location(folder: GitHubFolder, settings: Settings) -> GitLocation:
    """Return the git address of a folder on the user's GitHub."""
    api_url = settings.source("github").url(_API_URL)
    site = api_url.removesuffix("/api/v3").replace("://api.", "://", 1)
    return GitLocation(f"{site}/{folder.full_name.lower()}.git", folder.path, folder.ref)


class _SearchState:
    """The GitHub data that all the sources and fetchers of one search share."""

    def __init__(self) -> None:
        self.trees: dict[tuple[str, str | None], TreeListing] = {}  # by (repository, sha)
        self.tree_of_commit: dict[str, str | None] = {}
        self.rate_limits: dict[str, HttpFailure] = {}  # by the URL prefix that is rate-limited


class GitHub:
    """The GitHub client for one search. Clients with the same `http` share a budget and a cache.

    `overrides` is a source's settings, whose `url` and `raw_url` replace those of
    `[sources.github]`. Passing `max_age` to a method allows a cached response up to that many
    seconds old.
    """

    def __init__(
        self, settings: Settings, http: Http, overrides: SourceSettings | None = None
    ) -> None:
        config = settings.source("github")
        self.url = (overrides or config).url() or config.url(_API_URL)
        # Do not leak an Enterprise host's repository names to the public raw host.
        default_raw_url = config.url(_RAW_URL if self.url == _API_URL else "", "raw_url")
        self._raw_url = (overrides or config).url(default_raw_url, "raw_url")
        self.budget = http.shared(CallBudget)
        self._settings, self._http = settings, http
        self._state = http.shared(_SearchState)

    async def token(self) -> Token | None:
        find = partial(run_blocking, find_token, self._settings, self.url)
        secret = await self._http.once(("github token", self.url), find)
        return Token(secret, self.url) if secret else None

    async def search(self, what: str, text: str, limit: int) -> tuple[list[Any], bool]:
        """Search `code` or `repositories`, and return the hits and whether GitHub timed out."""
        items: list[Any] = []
        for number in range(1, _MAX_PAGES + 1):
            params: dict[str, str | int] = {"q": text, "per_page": limit, "page": number}
            response = await self._api(what, None, params=params)
            page = await run_blocking(response.json)
            items += records_in(page, "items")[:limit]
            if len(items) >= limit or 'rel="next"' not in response.headers.get("Link", ""):
                break
        return items[:limit], bool(page.get("incomplete_results"))

    async def repository(self, folder: GitHubFolder, max_age: float | None = None) -> Repository:
        async def request() -> Repository:
            spend = partial(self.budget.spend, CallPurpose.DESCRIBING)
            response = await self._api(f"repos/{folder.full_name}", spend, max_age)
            return await _parse(response, replies.read_repository)

        return await self._http.once(("github repository", self._key(folder)), request)

    async def commit(self, folder: GitHubFolder) -> Commit:
        """Resolve the folder's ref, or else the default branch, to a commit."""
        key, ref = self._key(folder), _ref(folder)

        def spend() -> None:
            if all(key != known for known, _ in self._state.trees):
                self.budget.reserve(key)
            self.budget.spend(CallPurpose.INSPECTING)

        async def request() -> Commit:
            try:
                # The response includes a patch for each file, so ask for only one file.
                path = f"repos/{folder.full_name}/commits/{ref}"
                response = await self._api(path, spend, params={"per_page": 1})
                commit = await _parse(response, replies.read_commit)
            except SourceFailure:
                self.budget.release(key)
                raise
            self._state.tree_of_commit[commit.sha] = commit.tree_sha
            return commit

        return await self._http.once(("github commit", key, ref), request)

    async def tree(
        self, folder: GitHubFolder, max_age: float | None = None, *, recursive: bool = True
    ) -> TreeListing:
        """Return the tree at the folder's ref, which may also be a subfolder's sha."""
        key, ref = self._key(folder), _ref(folder)
        for sha in (ref, self._state.tree_of_commit.get(ref)):
            if recursive and sha and (key, sha) in self._state.trees:
                return self._state.trees[key, sha]

        def spend() -> None:
            self.budget.release(key)
            purpose = _purpose(ref, CallPurpose.DESCRIBING)
            self.budget.spend(purpose if max_age is None else CallPurpose.LISTING)

        async def request() -> TreeListing:
            path = f"repos/{folder.full_name}/git/trees/{ref}"
            params = {"recursive": 1} if recursive else None
            try:
                response = await self._api(
                    path, spend, max_age, params=params, limit=_MAX_TREE_BYTES
                )
            except HttpFailure as failure:
                if failure.status != _EMPTY_REPOSITORY_STATUS:
                    raise
                return TreeListing()
            tree = await _parse(response, replies.read_tree)
            if recursive:
                self._state.trees[key, tree.sha] = tree
            return tree._replace(note=response.note)

        return await self._http.once(("github tree", key, ref, recursive), request)

    async def cached_file(self, folder: GitHubFolder, path: str) -> GitHubFile:
        """Return a file from the API or the raw host, or a stale cached copy if both fail.

        `path` is relative to the repository's root.
        """
        hosts = [self._from_api, self._from_raw_host] if self._raw_url else [self._from_api]
        if not await self.token() and not self.budget.claim_spare_call():
            hosts.reverse()
        stale, failures = [], []
        timeout_seconds = min((self._http.deadline - time.monotonic()) / 2, _FIRST_HOST_SECONDS)
        for get in hosts:
            try:
                async with asyncio.timeout(None if get is hosts[-1] else timeout_seconds):
                    file = await get(folder, path, MAX_BODY_BYTES, FRESH_SECONDS)
            except TimeoutError:
                message = "GitHub did not answer in time"
                failures.append(SourceFailure(message, kind=ErrorKind.TIMEOUT))
            except SourceFailure as failure:
                failures.append(failure)
            else:
                if not file.note:
                    return file
                stale.append(file)
        if stale:
            return stale[0]
        failures = [f for f in failures if f.kind is ErrorKind.NOT_FOUND][:1] or failures
        message = "; ".join(dict.fromkeys(map(str, failures)))
        raise SourceFailure(message, kind=failures[0].kind, retry_after=failures[0].retry_after)

    async def file(
        self, folder: GitHubFolder, path: str, limit: int, *, private: bool = False, sha: str = ""
    ) -> bytes:
        """Return a file that is known to exist, from the raw host or else from the API.

        For a symbolic link, give its `sha`: asked by path, the API returns the target's content.
        """
        raw_failure = None
        if self._raw_url and not private:
            try:
                return (await self._from_raw_host(folder, path, limit)).body
            except SourceFailure as failure:
                if failure.kind is ErrorKind.INVALID:
                    raise
                # The raw host serves no private files, so after a 404 the API may still have it.
                raw_failure = None if failure.kind is ErrorKind.NOT_FOUND else failure
        try:
            return (await self._from_api(folder, path, limit, sha=sha)).body
        except SourceFailure as failure:
            raise raw_failure or failure from None

    async def guess_file(self, folder: GitHubFolder, path: str, limit: int) -> bytes:
        """Return a file that may not exist, without using any of the 60 anonymous calls an hour."""
        if self._raw_url:
            return (await self._from_raw_host(folder, path, limit)).body
        if await self.token():
            return (await self._from_api(folder, path, limit)).body
        raise SourceFailure("no raw host is set", kind=ErrorKind.NOT_FOUND)

    def _key(self, folder: GitHubFolder) -> str:
        return f"{self.url}/{folder.full_name.lower()}"

    async def _from_raw_host(
        self, folder: GitHubFolder, path: str, limit: int, max_age: float | None = None
    ) -> GitHubFile:
        route = f"{folder.full_name}/{_ref(folder)}/{_quoted(path)}"
        return replies.read_file(await self._get(self._raw_url, route, max_age, limit=limit), path)

    async def _from_api(
        self,
        folder: GitHubFolder,
        path: str,
        limit: int,
        max_age: float | None = None,
        sha: str = "",
    ) -> GitHubFile:
        ref = _ref(folder)
        query = "" if ref == "HEAD" else f"?ref={ref}"
        route = f"git/blobs/{_quoted(sha)}" if sha else f"contents/{_quoted(path)}{query}"
        spend = partial(self.budget.spend, _purpose(ref, CallPurpose.LISTING))
        headers = {"Accept": "application/vnd.github.raw+json"}
        response = await self._api(
            f"repos/{folder.full_name}/{route}", spend, max_age, headers=headers, limit=limit
        )
        return await run_blocking(replies.read_file, response, path, from_api=True)

    async def _api(
        self,
        path: str,
        spend: Callable[[], None] | None,
        max_age: float | None = None,
        **options: Unpack[RequestOptions],
    ) -> Response:
        """Call the API. `spend` is None for a search, which has a separate rate limit."""
        token = options["token"] = await self.token()
        options["meter"] = None if token else spend
        options.setdefault("headers", {"Accept": "application/vnd.github+json"})
        base = self.url if spend else f"{self.url}/search"
        try:
            return await self._get(base, path, max_age, **options)
        except HttpFailure as failure:
            if failure.kind is ErrorKind.RATE_LIMIT and not token:
                message = f"{failure}, or {TOKEN_ADVICE}"
            elif failure.status == 401:
                message = f"{failure}; check GITHUB_TOKEN, GH_TOKEN or `gh auth status`"
            else:
                raise
            raise HttpFailure(
                message, kind=failure.kind, retry_after=failure.retry_after, status=failure.status
            ) from None

    async def _get(
        self, base: str, path: str, max_age: float | None, **options: Unpack[RequestOptions]
    ) -> Response:
        """Send a request, unless `base` is rate-limited. GitHub may ban a client that persists."""
        rate_limits, spend = self._state.rate_limits, options.get("meter")

        def meter() -> None:
            if base in rate_limits:
                raise rate_limits[base]
            if spend:
                spend()

        options["meter"] = meter
        try:
            if max_age is None:
                return await self._http.get(f"{base}/{path}", **options)
            return await self._http.get_cached(f"{base}/{path}", max_age=max_age, **options)
        except HttpFailure as failure:
            if failure.kind is ErrorKind.RATE_LIMIT:
                rate_limits[base] = failure
            raise


async def _parse(response: Response, read: Callable[[Record], T]) -> T:
    try:
        return await run_blocking(lambda: read(table(response.json())))
    except FormatError as error:
        raise changed_shape("GitHub", error) from None


def _purpose(ref: str, otherwise: CallPurpose) -> CallPurpose:
    """Return the purpose of a call. Only an inspection asks by a full sha."""
    return CallPurpose.INSPECTING if FULL_SHA.fullmatch(ref) else otherwise


def _ref(folder: GitHubFolder) -> str:
    return _quoted(folder.ref or "HEAD")


def _quoted(path: str) -> str:
    """URL-encode a path or ref. Refuse `..`, which could send the token to another endpoint."""
    if ".." in path.split("/"):
        raise SourceFailure(f"{path!r:.80} leads out of its repository", kind=ErrorKind.INVALID)
    return quote(path, errors="replace")
