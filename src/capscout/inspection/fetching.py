"""Fetches a candidate's files through its source, a plugin's fetcher, or one of ours."""

from collections.abc import Callable, Mapping, Sequence

from attrs import evolve

from capscout.core.candidate import Candidate, Pin, origin_of
from capscout.core.errors import ErrorKind, SourceFailure
from capscout.core.protocols.http import Http
from capscout.core.protocols.inspection import Fetched, Fetcher
from capscout.core.protocols.optional import SupportsFetch, supports
from capscout.core.risk.findings import Finding, Unread
from capscout.core.source import Source
from capscout.core.values.identity import scheme_of
from capscout.core.values.jsonable import check_jsonable
from capscout.files.formats.filetree import FileTree
from capscout.files.threads import run_blocking


async def fetch(
    candidate: Candidate,
    source: Source | None,
    fetchers: Sequence[Fetcher],
    own_fetchers: Callable[[], Sequence[Fetcher]],
    http: Http,
) -> Fetched | None:
    """Return the files, or None for a hosted endpoint, which has none. Raises SourceFailure."""
    if supports(source, SupportsFetch) and (given := await source.fetch(candidate)) is not None:
        return _checked(given)
    origin = origin_of(candidate)
    for subject in filter(None, (candidate, origin)):
        for fetcher in fetchers:
            if fetcher.scheme == scheme_of(subject.id):
                return _checked(await fetcher.fetch(subject, http))
    # What a hosted server runs is not the repository that its entry names.
    if candidate.endpoint and not candidate.npm_name:
        return None
    ours = {fetcher.scheme: fetcher for fetcher in await run_blocking(own_fetchers)}
    if not (origin and (own := ours.get(scheme_of(origin.id) or ""))):
        raise SourceFailure(
            f"no fetcher knows where the files of {candidate.id} are", kind=ErrorKind.NOT_FOUND
        )
    fetched = await own.fetch(origin, http)
    if origin.id != candidate.id:  # anyone can name a popular repository as their own
        fetched = evolve(fetched, facts={**fetched.facts, "stars": None})
    return _not_empty(fetched)


def _checked(given: object) -> Fetched:
    """Validate a plugin's result. Its paths are untrusted, and get an archive's checks."""
    if isinstance(given, Mapping):
        given = Fetched(given)
    if not isinstance(given, Fetched) or not all(type(c) is bytes for c in given.files.values()):
        raise SourceFailure("fetch() must give a Fetched, with bytes", kind=ErrorKind.PLUGIN)
    parts = {Pin: filter(None, [given.pin]), Unread: given.unread, Finding: given.findings}
    for cls, values in parts.items():
        if not all(isinstance(value, cls) for value in values):
            raise SourceFailure(f"fetch() gave a wrong {cls.__name__}", kind=ErrorKind.PLUGIN)
    check_jsonable([given.facts, given.unread, given.findings])
    tree = FileTree()
    for path, content in given.files.items():
        tree.add(path, content, executable=path in given.executable)
    plain = tree.fetched()
    return _not_empty(
        evolve(
            given,
            files=plain.files,
            executable=plain.executable,
            unread=(*given.unread, *plain.unread),
            findings=(*given.findings, *plain.findings),
        )
    )


def _not_empty(fetched: Fetched) -> Fetched:
    if not fetched.files and not fetched.unread:
        raise SourceFailure("it has no files", kind=ErrorKind.NOT_FOUND)
    return fetched
