"""Lists the remote services that capscout can search or fetch from.

Each `ServicePlugin` below is an entry point in pyproject.toml, and registers like any plugin. Every
search loads this module, so it imports no service: a row names its code as `module:attribute`,
which is imported when the source or fetcher is first used.
"""

import os
from functools import cache
from pkgutil import resolve_name
from typing import Any, NamedTuple

from capscout.core.candidate import Candidate, Kind
from capscout.core.hooks import hookimpl
from capscout.core.protocols.http import Http
from capscout.core.protocols.inspection import Fetched
from capscout.core.source import Stage
from capscout.settings import Settings


class SourceRow(NamedTuple):
    """The facts about a source that a search needs in order to decide whether to query it."""

    name: str
    code: str  # names a class that takes `settings` and has the methods of a source
    offers: tuple[Kind, ...] | None = None
    tier: int = 2
    harnesses: tuple[str, ...] | None = None
    methods: tuple[str, ...] = ()  # optional methods, besides `search` and `status`
    needs_settings: bool = False  # if True, searches skip it until it is configured


class LazySource:
    """A source that imports and creates its implementation when a method is first called."""

    stage = Stage.REMOTE

    def __init__(self, row: SourceRow, settings: Settings) -> None:
        self._row, self._settings = row, settings
        self._is_configured = bool(settings.source(row.name).table)
        self._load = cache(lambda: resolve_name(f"{__package__}.{row.code}")(settings=settings))
        self.name, self.tier, self.harnesses = row.name, row.tier, row.harnesses
        self.offers = () if row.needs_settings and not self._is_configured else row.offers

    def __getattr__(self, method: str) -> Any:
        if method.startswith("_") or method not in ("search", "status", *self._row.methods):
            raise AttributeError(method)
        if method == "search_offline" and not self._may_have_copies():
            raise AttributeError(method)  # so that an offline search need not import the source

        async def call(*args: object, **kwargs: object) -> Any:
            return await getattr(self._load(), method)(*args, **kwargs)

        return call

    def _may_have_copies(self) -> bool:
        """Return whether the settings may name a local repository, or git has copied any."""
        cache_dir = self._settings.cache_dir
        return self._is_configured or bool(cache_dir and os.path.isdir(cache_dir / "git"))


class LazyFetcher(NamedTuple):
    scheme: str
    # Names a function `async fetch(candidate, settings, http)`, which raises FormatError for
    # malformed data and SourceFailure for any other failure.
    code: str
    settings: Settings

    async def fetch(self, candidate: Candidate, http: Http) -> Fetched:
        fetch = resolve_name(f"{__package__}.{self.code}")
        fetched: Fetched = await fetch(candidate, self.settings, http)
        return fetched


class ServicePlugin:
    """The plugin for one service: its sources, and its fetchers by the scheme of their ids."""

    def __init__(self, *sources: SourceRow, fetchers: dict[str, str] | None = None) -> None:
        self.__name__ = __name__  # capscout recognises its own plugins by this name.
        self.sources, self.fetchers = sources, fetchers or {}

    def __dir__(self) -> list[str]:
        """List only the hooks, because pluggy inspects every attribute, which slows start-up."""
        return ["capscout_sources", "capscout_fetchers"]

    @hookimpl
    def capscout_sources(self, settings: Settings) -> list[LazySource]:
        return [LazySource(row, settings) for row in self.sources]

    @hookimpl
    def capscout_fetchers(self, settings: Settings) -> list[LazyFetcher]:
        return [LazyFetcher(scheme, code, settings) for scheme, code in self.fetchers.items()]


_SKILLS = (Kind.SKILL,)
_PACKAGES = (Kind.SKILL, Kind.MCP, Kind.PLUGIN)

folder = ServicePlugin(fetchers={"file": "folder:fetch"})
git = ServicePlugin(fetchers={"git": "git:fetch"})
github = ServicePlugin(
    SourceRow("github", "github.search:GitHubSource", _PACKAGES),
    fetchers={"github": "github.fetcher:fetch"},
)
npm = ServicePlugin(
    SourceRow("npm", "npm.search:NpmSource", _PACKAGES, tier=3),
    fetchers={"npm": "npm.fetcher:fetch"},
)
skills_sh = ServicePlugin(SourceRow("skills-sh", "skills_sh:SkillsShSource", _SKILLS))
clawhub = ServicePlugin(
    SourceRow("clawhub", "clawhub:ClawHubSource", _SKILLS), fetchers={"clawhub": "clawhub:fetch"}
)
mcp_registry = ServicePlugin(
    SourceRow("mcp-registry", "mcp_registry:McpRegistrySource", (Kind.MCP,), methods=("sync",))
)
marketplaces = ServicePlugin(
    SourceRow(
        "marketplaces",
        "marketplaces:MarketplacesSource",
        (Kind.PLUGIN, Kind.MCP),
        methods=("search_offline",),
    )
)
repos = ServicePlugin(
    SourceRow("repos", "repos:ReposSource", _SKILLS, methods=("search_offline", "list_all", "sync"))
)
well_known = ServicePlugin(
    SourceRow("well-known", "well_known:WellKnownSource", _SKILLS),
    fetchers={"well-known": "well_known:fetch"},
)
ard = ServicePlugin(SourceRow("ard", "ard:ArdSource", needs_settings=True))
dsh = ServicePlugin(
    SourceRow("dsh-topic", "dsh:DshTopicSource", harnesses=("dsh",)),
    SourceRow("dsh-plugins", "dsh:DshPluginsSource", harnesses=("dsh",)),
    SourceRow("dsh-harness-list", "dsh:DshHarnessListSource", harnesses=("dsh",)),
    SourceRow("dsh-registry", "dsh:DshRegistrySource", harnesses=("dsh",)),
)
web = ServicePlugin(SourceRow("web", "web:WebSource", _PACKAGES, tier=4, methods=("reviews",)))
