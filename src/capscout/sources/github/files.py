"""Get a file from either of GitHub's two hosts: the API or the raw host."""

import asyncio
import base64
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress

from attrs import frozen

from capscout.core.errors import ErrorKind, SourceFailure
from capscout.core.protocols.http import Response
from capscout.files.formats.records import table

_PATIENCE_SECONDS = 5.0


@frozen
class File:
    body: bytes
    note: str | None = None  # for an old copy: its age, in words for `SourceResult.note`


def file_in(answer: Response, path: str, *, from_api: bool = False) -> File:
    media = answer.headers.get("Content-Type", "")
    if media.startswith("text/html") and not path.lower().endswith((".html", ".htm")):
        raise SourceFailure(
            f"GitHub sent an HTML page in place of {path!r}", kind=ErrorKind.NETWORK
        )
    # A server that does not know the raw media type wraps the file in JSON.
    if from_api and media.startswith("application/json"):
        with suppress(SourceFailure, ValueError):
            wrapper = table(answer.json())
            if wrapper.get("encoding") == "base64":
                return File(base64.b64decode(str(wrapper.get("content"))), answer.note)
    return File(answer.body, answer.note)


async def first_fresh(ways: Sequence[Callable[[], Awaitable[File]]], deadline: float) -> File:
    """Return the first fresh file, else a cached one, or raise all the failures as one."""
    old, failures = [], []
    patience = min((deadline - time.monotonic()) / 2, _PATIENCE_SECONDS)
    for way in ways:
        try:
            async with asyncio.timeout(None if way is ways[-1] else patience):
                file = await way()
        except TimeoutError:
            failures.append(SourceFailure("GitHub did not answer in time", kind=ErrorKind.TIMEOUT))
        except SourceFailure as failure:
            failures.append(failure)
        else:
            if not file.note:
                return file
            old.append(file)
    if old:
        return old[0]
    missing = (failure for failure in failures if failure.kind is ErrorKind.NOT_FOUND)
    if gone := next(missing, None):
        raise gone
    message = "; ".join(dict.fromkeys(map(str, failures)))
    raise SourceFailure(message, kind=failures[0].kind, retry_after=failures[0].retry_after)
