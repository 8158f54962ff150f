"""Searches what is installed for a prompt, on this thread.

It ranks and concludes as `Scout.discover` does. But it asks only local sources, one after another,
because loading asyncio and the plugins would take longer than the search.
"""

import time
from datetime import UTC, datetime
from typing import cast

from capscout.agent.hook import MAX_WORK_SECONDS
from capscout.core.errors import ErrorKind, SourceError
from capscout.core.protocols.http import Http
from capscout.core.report import Report, Status
from capscout.core.search.assessment import SourceAnswer
from capscout.core.search.conclusion import conclude
from capscout.core.search.fits import FitCache
from capscout.core.search.ranking import Ranker, query_for
from capscout.core.search.request import Request
from capscout.core.source import SourceResult
from capscout.files.threads import checkpoint
from capscout.harnesses.agents import Agents
from capscout.harnesses.builtins import BuiltIns
from capscout.harnesses.local_source import LocalSource
from capscout.harnesses.servers import McpConfig
from capscout.harnesses.skills import Skills
from capscout.harnesses.table import harness_in_use
from capscout.index.matchers import load_matcher
from capscout.inspection.runs_here import Machine
from capscout.scout.context import ContextReader
from capscout.settings import Settings

_MAX_PROMPT_CHARACTERS = 20_000


class InstalledSearch:
    """One search of the installed skills, agents and servers. Creating it asks the sources."""

    def __init__(self, prompt: str, settings: Settings, matcher: str) -> None:
        half = _MAX_PROMPT_CHARACTERS // 2
        self._settings = settings
        self._request = request = Request(
            task=prompt if len(prompt) <= 2 * half else f"{prompt[:half]}\n{prompt[-half:]}",
            now=datetime.now(UTC),
            harness=harness_in_use(settings),
            limit=8,
            offline=True,
            deadline=MAX_WORK_SECONDS,
        )
        no_http = cast(Http, None)  # These sources make no request.
        deadline = time.monotonic() + MAX_WORK_SECONDS
        self._query = query = query_for(request, load_matcher(matcher, settings), no_http, deadline)
        context = ContextReader(settings).read(project=True)
        machine = Machine(settings.env, query.harness)
        self._ranker = Ranker(
            request, FitCache(query, checkpoint), machine.runs, context.refusal, context.preferences
        )
        self._answers = [self._ask(each(settings)) for each in (Agents, McpConfig, Skills)]

    def report(self, *, builtins: bool = True) -> Report:
        """Rank what was found, with or without the harness's built-in tools."""
        answers = self._answers + ([self._ask(BuiltIns(self._settings))] if builtins else [])
        return conclude(self._request, self._ranker.rank(answers), answers)

    def _ask(self, source: LocalSource) -> SourceAnswer:
        try:
            if self._settings.source(source.name).get("enabled", bool) is False:
                return SourceAnswer(source, Status.NOT_NEEDED)
            return SourceAnswer(source, Status.OK, source.search_sync(self._query))
        except Exception as error:  # The other sources may still have an answer.
            failure = SourceError(kind=ErrorKind.ERROR, error=repr(error))
            return SourceAnswer(source, Status.FAILED, SourceResult(errors=[failure]))
