"""Searches ClawHub for skills."""

import asyncio
from contextlib import suppress
from datetime import UTC, datetime
from urllib.parse import quote

from attrs import evolve

from capscout.core.candidate import Candidate
from capscout.core.errors import FormatError
from capscout.core.locations import Distribution
from capscout.core.values.addresses import redact
from capscout.files.formats.records import Record, count, required, table, text
from capscout.sources.clawhub.client import SLUG, ClawHub
from capscout.sources.live_search import PAGE, LiveSearch

_MOST_DESCRIBED = 10


async def find_skills(clawhub: ClawHub, search: LiveSearch) -> list[Candidate]:
    def read(record: Record) -> Candidate | None:
        if record.get("source") == "skills-sh":
            search.notes.append("left its copies of skills.sh's entries to the skills-sh source")
            return None
        return _read_hit(record, clawhub.url)

    async def described(hit: Candidate) -> Candidate:
        details = await search.attempt(clawhub.skill(hit.name, owner=hit.distribution.owner))
        skill = table(table(details).get("skill"))
        return evolve(hit, description=text(skill.get("summary") or skill.get("description")))

    hits = await search.ask(
        search.texts(by_starts=True), lambda text: clawhub.search(text, PAGE), read, lambda hit: hit
    )
    if len({hit.id for hit in hits}) < len({hit.url for hit in hits}):
        search.notes.append("where publishers share a slug, only the first is listed")
    bare = [hit for hit in hits if not hit.description][:_MOST_DESCRIBED]
    fuller = dict(zip(map(id, bare), await asyncio.gather(*map(described, bare)), strict=True))
    return [fuller.get(id(hit), hit) for hit in hits]


def _read_hit(record: Record, url: str) -> Candidate:
    if not SLUG.fullmatch(slug := required(record, "slug")):
        raise FormatError(f"{slug!r} is not a slug")
    owner = text(record.get("ownerHandle") or table(record.get("owner")).get("handle"))
    return Candidate(
        id=f"clawhub:{slug}",
        name=slug,
        description=text(record.get("summary")),
        tags=filter(None, [text(record.get("displayName"))]),
        url=redact(url) + (f"/{quote(owner, safe='')}" if owner else "") + f"/skills/{slug}",
        version=text(record.get("version")),
        downloads=count(record.get("downloads")),
        updated_at=_from_milliseconds(record.get("updatedAt")),
        distribution=Distribution(owner=owner or None),
    )


def _from_milliseconds(value: object) -> datetime | None:
    with suppress(ValueError, OverflowError, OSError):
        if value and isinstance(value, int | float):
            return datetime.fromtimestamp(value / 1000, UTC)
    return None
