"""Fetches a `well-known:` id: a skill that a site lists, checked against the index's digest."""

import hashlib
from urllib.parse import quote, urlsplit

from attrs import evolve

from capscout.core.candidate import Candidate, Pin, PinKind
from capscout.core.errors import ErrorKind, SourceFailure
from capscout.core.protocols.http import Http
from capscout.core.protocols.inspection import Fetched
from capscout.files.formats.archive import read_archive
from capscout.files.formats.filetree import (
    MAX_FILE_BYTES,
    MAX_TOTAL_BYTES,
    FileTree,
    digest_of,
    inner_path,
)
from capscout.files.threads import run_blocking
from capscout.settings import Settings
from capscout.sources import published
from capscout.sources.folder.fetcher import at_digest
from capscout.sources.well_known.skill_index import read_skill_index

MAX_LISTED_FILES = 500
_INDEXES = (".well-known/agent-skills/index.json", ".well-known/skills/index.json")


async def fetch(candidate: Candidate, settings: Settings, http: Http) -> Fetched:
    has_address = candidate.distribution.download
    listed = candidate if has_address else await _listed(candidate, settings, http)
    download = listed.distribution.download
    assert download  # every skill in a site's index has one
    form, url = download.type, download.url
    origin = download.origin or _configured_origin(urlsplit(url).netloc, settings)
    if form == "files":
        fetched = await _files(url, list(download.files), origin, http)
        digest = await run_blocking(digest_of, fetched.files)
        return at_digest(evolve(fetched, pin=digest), candidate.pin)
    limit = MAX_TOTAL_BYTES if form == "archive" else MAX_FILE_BYTES
    body = (await http.get(url, listed_by=origin, limit=limit)).body
    pin = Pin(PinKind.DIGEST, f"sha256:{(await run_blocking(hashlib.sha256, body)).hexdigest()}")
    if (wanted := candidate.pin or listed.pin) not in (None, pin):
        raise SourceFailure(f"what the site serves does not match {wanted}", kind=ErrorKind.INVALID)
    if form == "archive":
        return evolve(await run_blocking(read_archive, body), pin=pin)
    return Fetched({"SKILL.md": body}, pin)


async def _files(url: str, names: list[str], origin: str, http: Http) -> Fetched:
    if len(names) > MAX_LISTED_FILES:
        raise SourceFailure(f"it lists over {MAX_LISTED_FILES} files", kind=ErrorKind.INVALID)
    tree, room = FileTree(), MAX_TOTAL_BYTES
    for name in dict.fromkeys(names):
        content = b""
        if path := inner_path(name):  # one that leads out is reported, and never asked for
            limit = min(MAX_FILE_BYTES, room)
            content = (await http.get(url + quote(path), listed_by=origin, limit=limit)).body
            room -= len(content)
        tree.add(name, content)
    return tree.fetched()


async def _listed(candidate: Candidate, settings: Settings, http: Http) -> Candidate:
    """Look up a bare id in its site's index."""
    site, _, name = candidate.id.removeprefix("well-known:").rpartition("/")
    host = site.partition("/")[0]
    origin = _configured_origin(host, settings)
    base = (origin or f"https://{host}") + site.removeprefix(host)
    for index in _INDEXES:
        try:
            answer = await http.get(f"{base}/{index}", listed_by=origin)
        except SourceFailure as failure:
            if failure.kind not in (ErrorKind.NOT_FOUND, ErrorKind.AUTH, ErrorKind.INVALID):
                raise
            continue
        skills = (await run_blocking(read_skill_index, answer.body, answer.url, origin)).candidates
        if found := next((skill for skill in skills if skill.name == name), None):
            return found
    raise SourceFailure(f"{site} lists no skill named {name!r:.80}", kind=ErrorKind.NOT_FOUND)


def _configured_origin(host: str, settings: Settings) -> str:
    """Return the host's origin if the settings name it, or "". Only then may it be private."""
    for source in ("well-known", "ard"):
        for place in published.configured(settings.source(source)):
            parts = urlsplit(place if "://" in place else f"https://{place}")
            if parts.netloc.rpartition("@")[2].lower() == host.lower():
                return f"{parts.scheme}://{host}"
    return ""
