"""A client for ClawHub's public API. Every failure is a SourceFailure."""

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

from capscout.core.errors import ErrorKind, FormatError, SourceFailure
from capscout.core.protocols.http import Http
from capscout.core.values.identity import GitHubFolder
from capscout.files.formats.filetree import MAX_FILES
from capscout.files.formats.links import FULL_SHA, folder_named
from capscout.files.formats.records import Record, changed_shape, records_in, required, table, text
from capscout.files.threads import run_blocking
from capscout.settings import Settings

URL = "https://clawhub.ai"
SLUG = re.compile(r"\w[\w.-]{0,127}", re.ASCII)
_ARCHIVE_BYTES = 50 * 1024 * 1024


class ClawHub:
    """The client for one search. Publishers can share a slug, so `owner` says whose is meant."""

    def __init__(self, settings: Settings, http: Http) -> None:
        self.url = settings.source("clawhub").url(URL)
        self._http = http

    async def search(self, text: str, limit: int) -> list[Any]:
        params: dict[str, str | int] = {"q": text, "limit": limit, "nonSuspiciousOnly": "true"}
        return records_in(await self._get("search", params), "results")[:limit]

    async def skill(self, slug: str, *, owner: str | None = None) -> Record:
        """Return a skill's record: `skill`, `latestVersion`, `metadata`, `owner`, `moderation`."""
        document = await self._get(f"skills/{_checked(slug)}", _without_empty(ownerHandle=owner))
        if not table(document.get("skill")):
            raise changed_shape("ClawHub", "no `skill`")
        return document

    async def file_digests(self, slug: str, version: str, owner: str | None) -> dict[str, str]:
        """Return the SHA-256 of each file in a version. The ZIP itself has no digest."""
        path = f"skills/{_checked(slug)}/versions/{quote(version, safe='')}"
        files = table(
            (await self._get(path, _without_empty(ownerHandle=owner))).get("version")
        ).get("files")
        records = map(table, files[:MAX_FILES] if isinstance(files, list) else ())
        pairs = ((text(record.get("path")), text(record.get("sha256"))) for record in records)
        # ClawHub puts a `_meta.json` of its own into each ZIP, over any that was published.
        return {path: sha.lower() for path, sha in pairs if path and sha and path != "_meta.json"}

    async def download(
        self,
        slug: str,
        version: str | None = None,
        *,
        owner: str | None = None,
        limit: int = _ARCHIVE_BYTES,
    ) -> bytes | GitHubFolder:
        """Return a ZIP, or the GitHub folder to which a request with no version is referred."""
        params = _without_empty(slug=_checked(slug), version=version, ownerHandle=owner)
        answer = await self._http.get(f"{self.url}/api/v1/download", params=params, limit=limit)
        if answer.body.startswith(b"PK"):
            return answer.body
        handoff = table(await run_blocking(answer.json))
        try:
            folder = folder_named(f"{required(handoff, 'repo')}/{text(handoff.get('path')) or ''}")
            if not FULL_SHA.fullmatch(commit := required(handoff, "commit")):
                raise FormatError("`commit` is not a full commit")
        except FormatError as error:
            raise changed_shape("ClawHub", error) from None
        return folder._replace(ref=commit)

    async def _get(self, path: str, params: Mapping[str, str | int]) -> Record:
        answer = await self._http.get(f"{self.url}/api/v1/{path}", params=params)
        return table(await run_blocking(answer.json))


def _checked(slug: str) -> str:
    if not SLUG.fullmatch(slug):
        raise SourceFailure(f"{slug!r:.80} is not a ClawHub slug", kind=ErrorKind.INVALID)
    return slug


def _without_empty(**params: str | None) -> dict[str, str]:
    return {name: value for name, value in params.items() if value}
