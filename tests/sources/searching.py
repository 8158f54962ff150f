"""Helpers that ask one source directly, with a real HTTP client."""

import time

from capscout.core.relevance.keywords import keywords as keywords_of
from capscout.core.relevance.matcher import LexicalMatcher
from capscout.core.source import Query
from capscout.http import HttpClient
from capscout.sources import services


def source_named(name, settings):
    """Return one of capscout's outside sources, as its plugin offers it."""
    plugins = [each for each in vars(services).values() if isinstance(each, services.ServicePlugin)]
    offered = (source for plugin in plugins for source in plugin.capscout_sources(settings))
    return next(source for source in offered if source.name == name)


async def search(source, task="pdf tables", *, keywords=None, seconds=30, cache_dir=None, **more):
    async with HttpClient(cache_dir) as client:
        http = client.until(time.monotonic() + seconds)
        query = Query(
            text=task,
            keywords=keywords_of(task) if keywords is None else tuple(keywords),
            deadline=http.deadline,
            http=http,
            matcher=LexicalMatcher(),
            **{"limit": 30, **more},
        )
        return await source.search(query)


def names(result):
    return sorted(candidate.name for candidate in result.candidates)


def kinds_of_errors(result):
    return [error.kind for error in result.errors]
