"""The source for the skills that skills.sh lists."""

from functools import partial

from capscout.core.candidate import Kind
from capscout.core.hooks import hookimpl
from capscout.core.source import Query, Source, SourceResult, Stage
from capscout.settings import Settings

_URL = "https://skills.sh"


class SkillsShSource:
    name = "skills-sh"
    offers = (Kind.SKILL,)
    stage = Stage.REMOTE
    tier = 2

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    async def status(self) -> SourceResult:
        self._settings.source(self.name).url()
        return SourceResult(note="needs no token; its hits are read on GitHub")

    async def search(self, query: Query) -> SourceResult:
        from capscout.sources.github.client import GitHub
        from capscout.sources.live_search import LiveSearch
        from capscout.sources.skills_sh.search import find_skills

        url = self._settings.source(self.name).url(_URL)
        find = partial(find_skills, url, GitHub(self._settings, query.http))
        return await LiveSearch(query, "skills.sh").run(find)


@hookimpl
def capscout_sources(settings: Settings) -> list[Source]:
    return [SkillsShSource(settings)]
