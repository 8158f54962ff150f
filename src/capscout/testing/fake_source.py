"""Provides a fake search source for tests, and a way to make it a default source."""

import asyncio
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from unittest import mock

from capscout.core.candidate import Candidate
from capscout.core.errors import ErrorKind, SourceFailure
from capscout.core.hooks import hookimpl
from capscout.core.plugins import Plugins
from capscout.core.protocols.inspection import Fetched
from capscout.core.search.answers import validate_source
from capscout.core.source import Query, Source, Stage

Files = Mapping[str, bytes | str]


class FakeSource:
    """Returns all of `candidates` for every task, after `delay` seconds, or raises `error`.

    `files` is what the security scan reads: `{path: content}` for every candidate, or `{id: {path:
    content}}`. A remote candidate with no files cannot be scanned, so its recommendation is
    `review` at best.
    """

    def __init__(
        self,
        candidates: Iterable[Candidate] = (),
        name: str = "fake",
        stage: Stage | str = Stage.LOCAL,
        delay: float = 0.0,
        error: BaseException | type[BaseException] | str | None = None,
        files: Files | Mapping[str, Files] | None = None,
        *,
        tier: int | None = None,
    ) -> None:
        self.candidates = list(candidates)
        self.name = name
        self.stage = Stage(stage)
        self.tier = tier or (2 if self.stage is Stage.REMOTE else 1)
        self.delay = delay
        self.error = error
        self.files = files or {}
        self.queries: list[Query] = []  # The queries received.
        self.fetched: list[str] = []  # The ids passed to `fetch`.

    async def search(self, query: Query) -> list[Candidate]:
        self.queries.append(query)
        return await self.list_all()

    async def list_all(self) -> list[Candidate]:
        await asyncio.sleep(self.delay)
        if self.error is not None:
            raise SourceFailure(self.error) if isinstance(self.error, str) else self.error
        return list(self.candidates)

    async def fetch(self, candidate: Candidate) -> Fetched:
        self.fetched.append(candidate.id)
        own = self.files.get(candidate.id)
        files = {
            path: content.encode() if isinstance(content, str) else content
            for path, content in (own if isinstance(own, Mapping) else self.files).items()
            if not isinstance(content, Mapping)
        }
        if not files:
            raise SourceFailure(f"{self.name} has no files for it", kind=ErrorKind.NOT_FOUND)
        return Fetched(files)


@contextmanager
def default_sources(*sources: Source, keep_installed: bool = False) -> Iterator[None]:
    """Make these the default sources, for code that calls `discover()` or creates a `Scout`.

    They replace the installed plugins' sources, or are added to them if `keep_installed`. This
    applies in every thread, to each `Scout` whose first search is inside the block.
    """
    for source in sources:
        validate_source(source)

    class DefaultSources:
        @hookimpl
        def capscout_sources(self) -> list[Source]:
            return list(sources)

    class PluginsWithFakes(Plugins):
        def load_installed(self, distributions: Collection[str] | None = None) -> None:
            if keep_installed:
                super().load_installed(distributions)
            self.add(DefaultSources())

    with mock.patch("capscout.scout.registry.Plugins", PluginsWithFakes):
        yield
