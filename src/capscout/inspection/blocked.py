"""What can still be learned of a candidate whose files could not be had."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import datetime

from attrs import evolve

from capscout.core.candidate import Candidate
from capscout.core.errors import ErrorKind, SourceFailure
from capscout.core.protocols.http import Http, HttpFailure
from capscout.core.protocols.inspection import Inspection
from capscout.core.values.text import printable, shorten
from capscout.files.formats.records import text
from capscout.inspection.facts import MAX_BODY_BYTES, flags
from capscout.settings import Settings
from capscout.sources.npm.client import Npm

Reviews = Callable[[str], Awaitable[list[str]]]

_PATIENCE_SECONDS = 3.0
_MOST_REVIEWS = 3
_PASSING = (ErrorKind.TIMEOUT, ErrorKind.NETWORK, ErrorKind.RATE_LIMIT)


async def blocked(
    candidate: Candidate,
    failure: SourceFailure,
    settings: Settings,
    http: Http,
    reviews: Reviews | None,
    now: datetime,
) -> Inspection:
    notes = [f"inspection blocked: {failure}", *flags(candidate, now)]
    # The rest of the search's time is for the next candidate.
    seconds = min(_PATIENCE_SECONDS, (http.deadline - time.monotonic()) / 2)
    if failure.kind is not ErrorKind.OFFLINE and seconds > 0:
        readme, opinions = await asyncio.gather(
            _readme(candidate, Npm(settings, http), seconds), _opinions(candidate, reviews, seconds)
        )
        if readme:
            candidate = evolve(candidate, body=readme[:MAX_BODY_BYTES])
            notes.append("only its README on npm was read")
        notes += [f"said of it on the web: {opinion}" for opinion in opinions[:_MOST_REVIEWS]]
    return Inspection(
        candidate=evolve(candidate, install_cmd=None),
        blocked=True,
        outage=failure.as_error() if _may_pass(failure) else None,
        notes=tuple(shorten(printable(note), 400) for note in notes),
    )


def _may_pass(failure: SourceFailure) -> bool:
    """Whether the fault is the service's or the token's, and says nothing of the candidate."""
    status = isinstance(failure, HttpFailure) and failure.status
    return failure.kind in _PASSING or status == 401 or (status or 0) >= 500


async def _readme(candidate: Candidate, npm: Npm, seconds: float) -> str | None:
    name = candidate.id[4:] if candidate.id.startswith("npm:") else candidate.npm_name
    with suppress(SourceFailure, TimeoutError, ValueError):
        async with asyncio.timeout(seconds):
            return text((await npm.package(name)).get("readme")) if name else None
    return None


async def _opinions(candidate: Candidate, reviews: Reviews | None, seconds: float) -> list[str]:
    with suppress(Exception):  # a second choice that fails adds nothing to "blocked"
        async with asyncio.timeout(seconds):
            return await reviews(candidate.name) if reviews else []
    return []
