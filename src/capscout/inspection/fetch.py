"""Fetches a candidate's files through its source, a plugin's fetcher or one of capscout's own."""

from collections.abc import Mapping

from attrs import evolve

from capscout.core.candidate import Candidate, Pin, origin_of
from capscout.core.errors import ErrorKind, SourceFailure
from capscout.core.protocols.inspection import Fetched
from capscout.core.protocols.optional import SupportsFetch, supports
from capscout.core.risk.findings import Finding, Unread
from capscout.core.source import Source
from capscout.core.values.identity import scheme_of
from capscout.core.values.jsonable import check_jsonable
from capscout.files.formats.filetree import FileTree
from capscout.files.threads import run_blocking
from capscout.inspection.inspector import FileInspector


async def fetch(
    candidate: Candidate, source: Source | None, inspector: FileInspector
) -> Fetched | None:
    """Return the files, or None for a hosted endpoint, which has none. Raises SourceFailure."""
    if supports(source, SupportsFetch) and (given := await source.fetch(candidate)) is not None:
        return _validated(given)
    origin = origin_of(candidate)
    for wanted in filter(None, (candidate, origin)):
        for fetcher in inspector.fetchers:
            if fetcher.scheme == scheme_of(wanted.id):
                return _validated(await fetcher.fetch(wanted, inspector.http))
    # A hosted server may name a repository, but nothing proves that it runs that code.
    if candidate.endpoint and not candidate.npm_name:
        return None
    # One shared job resumes inspections in order of rank, which decides who gets GitHub's calls.
    own = await inspector.http.once("own fetchers", lambda: run_blocking(inspector.own_fetchers))
    by_scheme = {each.scheme: each for each in own}
    if origin is None or (scheme := scheme_of(origin.id) or "") not in by_scheme:
        message = f"no fetcher knows where the files of {candidate.id} are"
        raise SourceFailure(message, kind=ErrorKind.NOT_FOUND)
    fetched = await by_scheme[scheme].fetch(origin, inspector.http)
    if origin.id != candidate.id:  # Anyone can name a popular repository as their own.
        fetched = evolve(fetched, facts={**fetched.facts, "stars": None})
    return _not_empty(fetched)


def _validated(given: object) -> Fetched:
    """Validate a plugin's result. Its paths are untrusted, so they get an archive's checks."""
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
    safe = tree.fetched()
    unread, findings = (*given.unread, *safe.unread), (*given.findings, *safe.findings)
    checked = evolve(given, files=safe.files, executable=safe.executable)
    return _not_empty(evolve(checked, unread=unread, findings=findings))


def _not_empty(fetched: Fetched) -> Fetched:
    if not fetched.files and not fetched.unread:
        raise SourceFailure("it has no files", kind=ErrorKind.NOT_FOUND)
    return fetched
