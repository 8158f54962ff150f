"""Parses a site's index of skills, in the form with digests or the older one that lists files."""

import re
from typing import Any
from urllib.parse import quote, urlsplit

from attrs import frozen

from capscout.core.candidate import Candidate, Pin, PinKind
from capscout.core.errors import FormatError
from capscout.core.locations import Distribution, SiteDownload
from capscout.core.source import SourceResult
from capscout.core.values.jsonable import from_jsonable
from capscout.files.formats.documents import read_json
from capscout.files.formats.links import web_address
from capscout.files.formats.records import Record, read_candidates, records_in

_NAME = re.compile(r"\w[\w.-]{0,63}")
_DIGEST = re.compile(r"sha256:[0-9a-f]{64}")
_WELL_KNOWN = re.compile(r"/\.well-known/(?:agent-)?skills(?=/|$)")
_TYPES = ("skill-md", "archive")


@frozen(kw_only=True)
class _Entry:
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
        entry = from_jsonable(record, _Entry)
        if not _NAME.fullmatch(entry.name):
            raise FormatError("a skill's name is at most 64 letters, digits and hyphens")
        if entry.url is None:
            form, files = "files", _files(entry.files)
            address = web_address(f"./{quote(entry.name)}/", url)
            page = address + "SKILL.md"
        elif entry.type in _TYPES:
            form, files = entry.type, []
            page = address = web_address(entry.url, url)
        else:
            raise FormatError(f"its type is {entry.type!r:.40}, not skill-md or archive")
        return Candidate(
            id=f"well-known:{site}/{entry.name}",
            name=entry.name,
            description=entry.description,
            url=page,
            pin=_pin(entry.digest) if entry.url else None,
            distribution=Distribution(download=SiteDownload(form, address, tuple(files), origin)),
        )

    return read_candidates(records_in(read_json(data), "skills"), read)


def site_of(url: str) -> str:
    """Return the host and path without the well-known folders, so a skill has only one id."""
    parts = urlsplit(url)
    return parts.netloc.rpartition("@")[2].lower() + _WELL_KNOWN.sub("", parts.path).rstrip("/")


def _pin(digest: str | None) -> Pin | None:
    if digest is None:
        return None
    if not _DIGEST.fullmatch(digest.lower()):
        raise FormatError("its digest is not `sha256:` and 64 hex digits")
    return Pin(PinKind.DIGEST, digest.lower())


def _files(files: Any) -> list[str]:
    if not isinstance(files, list) or not all(isinstance(path, str) for path in files):
        raise FormatError("it has neither a `url` nor a list of `files`")
    if not any(path.lower() == "skill.md" for path in files):
        raise FormatError("its files include no SKILL.md")
    return files
