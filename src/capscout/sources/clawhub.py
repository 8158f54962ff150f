"""Searches ClawHub, which is OpenClaw's registry of skills, and fetches `clawhub:` ids.

A slug is a skill's short name there. Publishers can share a slug, so a request also names the owner
when it is known.
"""

import asyncio
import hashlib
import re
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote

from attrs import evolve, frozen

from capscout.core.candidate import Candidate, Needs, Pin, PinKind
from capscout.core.errors import ErrorKind, FormatError, SourceFailure
from capscout.core.locations import Distribution
from capscout.core.protocols.http import Http
from capscout.core.protocols.inspection import Fetched
from capscout.core.risk.findings import Finding, Severity
from capscout.core.source import Query, SourceResult
from capscout.core.values.addresses import redact
from capscout.core.values.identity import GitHubFolder
from capscout.core.values.text import listed
from capscout.files.formats import records
from capscout.files.formats.archive import read_archive
from capscout.files.formats.filetree import MAX_FILES, MIB, file_finding
from capscout.files.formats.links import FULL_SHA
from capscout.files.formats.package import SYSTEMS
from capscout.files.formats.records import Record, changed_shape, required, table, text, texts
from capscout.files.threads import run_blocking
from capscout.settings import Settings
from capscout.sources.github.client import GitHub
from capscout.sources.github.fetcher import fetch_folder
from capscout.sources.live_search import PAGE_SIZE, LiveSearch, get_json

_URL = "https://clawhub.ai"
_SLUG = re.compile(r"\w[\w.-]{0,127}", re.ASCII)
_MAX_ARCHIVE_BYTES = 50 * MIB
_MAX_DESCRIPTION_LOOKUPS = 10
_MODERATION_FLAGS = {
    "isMalwareBlocked": (Severity.CRITICAL, "ClawHub has blocked it as malware."),
    "isSuspicious": (Severity.WARNING, "ClawHub has flagged it as suspicious."),
}


@frozen
class ClawHubSource:
    settings: Settings

    async def status(self) -> SourceResult:
        self.settings.source("clawhub").url()  # This raises if the setting is broken.
        return SourceResult(note="needs no token")

    async def search(self, query: Query) -> SourceResult:
        return await LiveSearch(query, "ClawHub").run(self._find)

    async def _find(self, search: LiveSearch) -> list[Candidate]:
        url, http = self.settings.source("clawhub").url(_URL), search.query.http

        async def send(words: str) -> list[Any]:
            params = {"q": words, "limit": str(PAGE_SIZE), "nonSuspiciousOnly": "true"}
            page = await get_json(http, f"{url}/api/v1/search", params=params)
            return records.records_in(page, "results")[:PAGE_SIZE]

        def read(record: Record) -> Candidate | None:
            if record.get("source") == "skills-sh":
                search.notes.append("left its copies from skills.sh to the skills-sh source")
                return None
            return _read_hit(record, url)

        async def with_summary(hit: Candidate) -> Candidate:
            if hit not in undescribed:
                return hit
            api = _SkillApi(url, http, hit.name, hit.distribution.owner)
            skill = table(table(await search.details(api.metadata())).get("skill"))
            return evolve(hit, description=text(skill.get("summary") or skill.get("description")))

        texts = search.queries(singular=True)
        hits = await search.send_queries(texts, send, read, describe=lambda hit: hit)
        if len({hit.id for hit in hits}) < len({hit.url for hit in hits}):
            search.notes.append("where publishers share a slug, only the first is listed")
        undescribed = [hit for hit in hits if not hit.description][:_MAX_DESCRIPTION_LOOKUPS]
        return await asyncio.gather(*map(with_summary, hits))


def _read_hit(record: Record, url: str) -> Candidate:
    slug, milliseconds, updated_at = required(record, "slug"), record.get("updatedAt"), None
    if not _SLUG.fullmatch(slug):
        raise FormatError(f"{slug!r} is not a slug")
    with suppress(TypeError, ValueError, OverflowError, OSError):
        updated_at = datetime.fromtimestamp(milliseconds / 1000, UTC) if milliseconds else None
    owner = text(record.get("ownerHandle") or table(record.get("owner")).get("handle"))
    return Candidate(
        id=f"clawhub:{slug}",
        name=slug,
        description=text(record.get("summary")),
        tags=filter(None, [text(record.get("displayName"))]),
        url=redact(url) + (f"/{quote(owner, safe='')}" if owner else "") + f"/skills/{slug}",
        version=text(record.get("version")),
        downloads=records.count(record.get("downloads")),
        updated_at=updated_at,
        distribution=Distribution(owner=owner),
    )


class _SkillApi:
    """The API calls for one skill. Missing metadata is not an error, but a missing download is."""

    def __init__(self, url: str, http: Http, slug: str, owner: str | None) -> None:
        if not _SLUG.fullmatch(slug):
            raise FormatError(f"{slug!r:.80} is not a ClawHub slug")
        self._url, self._http, self._slug = f"{url}/api/v1", http, slug
        self._params = {"ownerHandle": owner} if owner else {}

    async def metadata(self) -> Record:
        """Return the record that has `skill`, `latestVersion`, `metadata` and `moderation`."""
        metadata = await self._record("")
        if metadata is not None and not table(metadata.get("skill")):
            raise changed_shape("ClawHub", "no `skill`")
        return metadata or {}

    async def digests(self, version: str) -> dict[str, str]:
        """Return the SHA-256 of each file in a version. The ZIP itself has no digest."""
        record = table(await self._record(f"/versions/{quote(version, safe='')}"))
        files = records.tables(table(record.get("version")).get("files"))[:MAX_FILES]
        pairs = ((text(file.get("path")), text(file.get("sha256"))) for file in files)
        # ClawHub overwrites `_meta.json` in each ZIP, so that file's digest would not match.
        return {path: sha.lower() for path, sha in pairs if path and sha and path != "_meta.json"}

    async def download(self, version: str | None) -> bytes | GitHubFolder:
        """Return a ZIP, or the GitHub folder to which ClawHub refers the request."""
        params = {"slug": self._slug, **self._params, **({"version": version} if version else {})}
        url = f"{self._url}/download"
        response = await self._http.get(url, params=params, limit=_MAX_ARCHIVE_BYTES)
        if response.body.startswith(b"PK"):
            return response.body
        referral = table(await run_blocking(response.json))
        repository, commit = text(referral.get("repo")), text(referral.get("commit")) or ""
        folder = GitHubFolder.parse(f"{repository}/{text(referral.get('path')) or ''}", commit)
        if not (repository and folder and FULL_SHA.fullmatch(commit)):
            raise changed_shape("ClawHub", "neither a ZIP nor a repository with a full commit")
        return folder

    async def _record(self, path: str) -> Record | None:
        try:
            url = f"{self._url}/skills/{self._slug}{path}"
            return await get_json(self._http, url, params=self._params)
        except SourceFailure as failure:
            if failure.kind is not ErrorKind.NOT_FOUND:
                raise
            return None


async def fetch(candidate: Candidate, settings: Settings, http: Http) -> Fetched:
    """Fetch one version's ZIP, or the GitHub commit that ClawHub refers to."""
    handle, _, slug = candidate.id.removeprefix("clawhub:").rpartition("/")
    owner = handle.removeprefix("@") or candidate.distribution.owner
    api = _SkillApi(settings.source("clawhub").url(_URL), http, slug, owner)
    metadata, pin = await api.metadata(), candidate.pin
    commit = pin.value if pin and pin.kind == PinKind.COMMIT else None
    version = None if commit else _wanted_version(candidate, metadata)
    download = await api.download(version)
    if isinstance(download, GitHubFolder):
        folder = download._replace(ref=commit or download.ref)
        fetched = await fetch_folder(GitHub(settings, http), folder)
    elif version:
        fetched = await run_blocking(_unpack, download, await api.digests(version))
        fetched = evolve(fetched, pin=Pin(PinKind.VERSION, version), facts={"version": version})
    else:
        raise FormatError(f"ClawHub gives {slug} no version to pin")
    systems = [SYSTEMS.get(name, name) for name in texts(table(metadata.get("metadata")).get("os"))]
    needs = evolve(candidate.needs or Needs(), systems=systems) if systems else None
    findings = (*fetched.findings, *_moderation_findings(table(metadata.get("moderation"))))
    return evolve(fetched, findings=findings, facts={**fetched.facts, "needs": needs})


def _wanted_version(candidate: Candidate, metadata: Record) -> str | None:
    if candidate.pin:
        return candidate.pin.value
    if tag := candidate.distribution.ref:
        return text(table(table(metadata.get("skill")).get("tags")).get(tag)) or tag
    latest = table(metadata.get("latestVersion"))
    return text(latest.get("version")) if metadata else candidate.version


def _unpack(archive: bytes, digests: dict[str, str]) -> Fetched:
    fetched = read_archive(archive, strip=0)
    for path in sorted(fetched.files.keys() & digests.keys()):
        if hashlib.sha256(fetched.files[path]).hexdigest() != digests[path]:
            raise FormatError(f"{path!r:.80} does not match the digest that ClawHub gives for it")
    return fetched


def _moderation_findings(moderation: Record) -> list[Finding]:
    """Return a finding for the most severe moderation flag that ClawHub has set, if any."""
    codes = listed(texts(moderation.get("reasonCodes")))
    return [
        file_finding("registry-flag", severity, ".", codes, why)
        for flag, (severity, why) in _MODERATION_FLAGS.items()
        if moderation.get(flag) is True
    ][:1]
