"""Searches the skills that a site lists under `/.well-known`, and fetches `well-known:` ids.

An index gives each skill either a URL and a digest or, in the older form, a list of files.
"""

import hashlib
import re
from functools import partial
from typing import Any
from urllib.parse import quote, urlsplit

from attrs import evolve, frozen

from capscout.core.candidate import Candidate, Pin, PinKind
from capscout.core.errors import ErrorKind, FormatError, SourceFailure
from capscout.core.locations import Distribution, SiteDownload
from capscout.core.protocols.http import Http
from capscout.core.protocols.inspection import Fetched
from capscout.core.source import Query, SourceResult
from capscout.core.values.jsonable import from_jsonable
from capscout.files.formats import filetree
from capscout.files.formats.archive import read_archive
from capscout.files.formats.documents import read_json
from capscout.files.formats.filetree import MAX_FILE_BYTES, MAX_TOTAL_BYTES
from capscout.files.formats.links import web_address
from capscout.files.formats.records import Record, read_candidates, records_in
from capscout.files.threads import run_blocking
from capscout.settings import Settings
from capscout.sources import listings
from capscout.sources.folder import require_digest

_FOLDERS = (".well-known/agent-skills", ".well-known/skills")
_NAME = re.compile(r"\w[\w.-]{0,63}")
_DIGEST = re.compile(r"sha256:[0-9a-f]{64}")
_MAX_LISTED_FILES = 500


class WellKnownSource(listings.ListingSource):
    name = "well-known"

    async def search_location(self, query: Query, location: str) -> SourceResult:
        url = listings.parse_web_location(location)
        response = await listings.get_first(query.http, _index_urls(url))
        parse = partial(read_skill_index, url=response.url, origin=listings.printable_url(url))
        found = await self.shortlist(query, location, response.body, parse)
        return evolve(found, note=response.note)


def _index_urls(url: str) -> list[str]:
    """Return the URLs to try for a site's index: under its path first, then at its root."""
    if listings.is_file_url(url):
        return [url]
    if url.endswith(_FOLDERS):
        return [f"{url}/index.json"]
    bases = dict.fromkeys([url, re.sub(r"(//[^/]+).*", r"\1", url)])
    return [f"{base}/{folder}/index.json" for base in bases for folder in _FOLDERS]


@frozen(kw_only=True)
class _IndexedSkill:
    name: str
    description: str | None = None
    type: str | None = None
    url: str | None = None
    digest: str | None = None
    files: Any = None


def read_skill_index(data: bytes, url: str, origin: str) -> SourceResult:
    """Parse the index found at `url`. `origin` is the configured URL that led there."""
    site = site_of(web_address(".", url))

    def read(record: Record) -> Candidate:
        entry = from_jsonable(record, _IndexedSkill)
        if not _NAME.fullmatch(entry.name):
            raise FormatError("a skill's name is at most 64 letters, digits and hyphens")
        if entry.url is None:
            folder = web_address(f"./{quote(entry.name)}/", url)
            download = SiteDownload("files", folder, _checked_files(entry.files), origin)
        elif entry.type in ("skill-md", "archive"):
            download = SiteDownload(entry.type, web_address(entry.url, url), origin=origin)
        else:
            raise FormatError(f"its type is {entry.type!r:.40}, not skill-md or archive")
        digest = entry.digest.lower() if entry.url and entry.digest is not None else None
        if digest is not None and not _DIGEST.fullmatch(digest):
            raise FormatError("its digest is not `sha256:` and 64 hex digits")
        return Candidate(
            id=f"well-known:{site}/{entry.name}",
            name=entry.name,
            description=entry.description,
            url=download.url + ("SKILL.md" if download.files else ""),
            pin=Pin(PinKind.DIGEST, digest) if digest else None,
            distribution=Distribution(download=download),
        )

    return read_candidates(records_in(read_json(data), "skills"), read)


def _checked_files(files: object) -> tuple[str, ...]:
    if not isinstance(files, list) or not all(isinstance(path, str) for path in files):
        raise FormatError("it has neither a `url` nor a list of `files`")
    if "skill.md" not in map(str.lower, files):
        raise FormatError("its files include no SKILL.md")
    return tuple(files)


def site_of(url: str) -> str:
    """Return the host and path without the well-known folders, so that a skill has only one id."""
    parts = urlsplit(url)
    path = re.sub(r"/\.well-known/(?:agent-)?skills(?=/|$)", "", parts.path)
    return parts.netloc.rpartition("@")[2].lower() + path.rstrip("/")


async def fetch(candidate: Candidate, settings: Settings, http: Http) -> Fetched:
    """Fetch a skill, and check it against its pin or else against the index's digest."""
    download, wanted = candidate.distribution.download, candidate.pin
    if download is None:
        download, listed_pin = await _look_up(candidate.id, settings, http)
        wanted = wanted or listed_pin
    origin = download.origin or _configured_origin(urlsplit(download.url).netloc, settings)
    if download.type == "files":
        return require_digest(await _fetch_files(download, origin, http), wanted)
    limit = MAX_TOTAL_BYTES if download.type == "archive" else MAX_FILE_BYTES
    body = (await http.get(download.url, listed_by=origin, limit=limit)).body
    pin = Pin(PinKind.DIGEST, f"sha256:{(await run_blocking(hashlib.sha256, body)).hexdigest()}")
    if wanted not in (None, pin):
        raise FormatError(f"what the site serves does not match {wanted}")
    if download.type == "archive":
        return evolve(await run_blocking(read_archive, body), pin=pin)
    return Fetched({"SKILL.md": body}, pin)


async def _fetch_files(download: SiteDownload, origin: str, http: Http) -> Fetched:
    if len(download.files) > _MAX_LISTED_FILES:
        raise FormatError(f"it lists over {_MAX_LISTED_FILES} files")
    tree, bytes_left = filetree.FileTree(), MAX_TOTAL_BYTES
    for name in dict.fromkeys(download.files):
        content = b""
        if path := filetree.safe_relative_path(name):  # An unsafe path is never requested.
            url, limit = download.url + quote(path), min(MAX_FILE_BYTES, bytes_left)
            content = (await http.get(url, listed_by=origin, limit=limit)).body
            bytes_left -= len(content)
        tree.add(name, content)
    fetched = tree.fetched()
    return evolve(fetched, pin=await run_blocking(filetree.content_digest, fetched.files))


async def _look_up(
    skill_id: str, settings: Settings, http: Http
) -> tuple[SiteDownload, Pin | None]:
    """Find a skill's download details and digest in its site's index, given only its id."""
    site, _, name = skill_id.removeprefix("well-known:").rpartition("/")
    host = site.partition("/")[0]
    origin = _configured_origin(host, settings)
    base = (origin or f"https://{host}") + site.removeprefix(host)
    for folder in _FOLDERS:
        try:
            response = await http.get(f"{base}/{folder}/index.json", listed_by=origin)
        except SourceFailure as failure:
            if failure.kind not in listings.MISSING_KINDS:
                raise
            continue
        index = await run_blocking(read_skill_index, response.body, response.url, origin)
        for skill in index.candidates:
            if skill.name == name and skill.distribution.download:
                return skill.distribution.download, skill.pin
    raise SourceFailure(f"{site} lists no skill named {name!r:.80}", kind=ErrorKind.NOT_FOUND)


def _configured_origin(host: str, settings: Settings) -> str:
    """Return the host's origin if the settings name it, or else "".

    Only a configured host may have a private address.
    """
    for source in ("well-known", "ard"):
        for location in listings.configured_locations(settings.source(source)):
            parts = urlsplit(location if "://" in location else f"https://{location}")
            if parts.netloc.rpartition("@")[2].lower() == host.lower():
                return f"{parts.scheme}://{host}"
    return ""
