"""The base class of the search sources that read this machine."""

from abc import ABC, abstractmethod

from capscout.core.source import Query, SourceResult, Stage
from capscout.files.threads import run_blocking
from capscout.settings import Settings


class LocalSource(ABC):
    """Its work is in blocking methods, which the hook calls without an event loop."""

    name: str
    stage = Stage.LOCAL
    tier = 1

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    @abstractmethod
    def search_sync(self, query: Query) -> SourceResult: ...

    @abstractmethod
    def read_all(self) -> SourceResult: ...

    async def search(self, query: Query) -> SourceResult:
        return await run_blocking(self.search_sync, query)

    async def list_all(self) -> SourceResult:
        return await run_blocking(self.read_all)
