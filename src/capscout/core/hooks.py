"""Declares the pluggy hooks that a plugin can implement.

A plugin is a module in the entry-point group `capscout`. It can add sources (which search for
candidates), fetchers (which download a candidate's files) and risk rules.
"""

from collections.abc import Iterable
from typing import Any

import pluggy

from capscout.core.protocols.inspection import Fetcher
from capscout.core.source import Source

PROJECT = "capscout"
hookspec = pluggy.HookspecMarker(PROJECT)
hookimpl = pluggy.HookimplMarker(PROJECT)


@hookspec
def capscout_sources(settings: Any) -> Iterable[Source] | None:
    """Return sources. Do no slow work here: this runs at every start."""


@hookspec
def capscout_fetchers(settings: Any) -> Iterable[Fetcher] | None:
    """Return fetchers, one for each id scheme. They take precedence over capscout's own."""


@hookspec
def capscout_rules() -> Iterable[Any] | None:
    """Return more `Rule`s for the risk scanner."""
