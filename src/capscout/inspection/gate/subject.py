"""Describes a candidate by its ids and licence, for matching against policies and reviews."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from capscout.core.candidate import Candidate, Kind, origin_of
from capscout.core.values.identity import id_within, location_of
from capscout.harnesses.paths import project_folders
from capscout.settings import Settings

if TYPE_CHECKING:
    from capscout.harnesses.servers.configured import ConfiguredServer


class Subject(NamedTuple):
    ids: Sequence[str]  # Only the first is ever shown.
    licence: str | None
    aliases: Sequence[str] = ()  # Unproven ids, which can get it denied but never allowed.
    is_unlocked: bool = False  # Whether it is in the project but not in the lock file.


def subject_of(
    candidate: Candidate, folder: str, server: "ConfiguredServer | None", settings: Settings
) -> Subject:
    """Describe a candidate by where it came from, what it runs and where it is installed."""
    root, installed = f":{project_folders(settings)[-1]}{os.sep}", candidate.installation

    def relative(ids: Iterable[str]) -> list[str]:
        """Make paths inside the project relative, so that they are the same in every clone."""
        return [each.replace(root, ":", 1) for each in ids]

    if candidate.installed:
        paths = _unique([candidate.id, installed.shelved_from and f"file:{installed.shelved_from}"])
        origin = None if installed.origin_is_claimed else installed.origin
        address = server_address(server) if server else None
        ids = [origin, *installed.runs, *relative(paths), address]
        names = _unique([installed.origin, *paths])
    else:
        files = None if candidate.endpoint else origin_of(candidate)
        names = [id_within(each.id, folder) for each in filter(None, (files, candidate))]
        ids = [*relative(names), candidate.endpoint]
    real = [real_location(each, settings) for each in names]
    is_in_project = candidate.installed and installed.scope in ("project", "nested")
    is_locked = installed.provenance and installed.provenance.installer == "capscout"
    return Subject(
        ids=_unique(ids),
        licence=candidate.license,
        aliases=_unique([*names, *real, *relative(real)]),
        is_unlocked=is_in_project and not is_locked,
    )


def tool_ids(tool: Candidate) -> list[str]:
    """Return a tool's own id, and `tool:NAME` and `tool:GROUP/NAME` for each form of its name."""
    name = tool.name
    for group in tool.tags:  # A tool's group is among its tags, and may prefix its name.
        name = name.removeprefix(f"mcp__{group}__").removeprefix(f"{group}__")
    names = [name, tool.name, *(f"{group}/{name}" for group in tool.tags)]
    return [*(f"tool:{each}" for each in names), tool.id]


def licence_of(candidate: Candidate) -> str | None:
    """Return the candidate's licence. For an installed one, look in the files around it too."""
    if not (candidate.installed and candidate.path) or candidate.kind is Kind.MCP:
        return candidate.license
    from capscout.files.formats.licence import best_licence
    from capscout.sources.folder import nearest_licence

    # A skill that came from elsewhere is not under the licence of the project that holds it.
    folder, is_own = Path(candidate.path), not candidate.installation.origin
    return best_licence(candidate.license, nearest_licence(folder, search_parents=is_own))


def server_address(server: "ConfiguredServer") -> str | None:
    """Return a hosted server's URL for matching. It may still hold a key, so never show it."""
    url = None if server.written.command else server.written.url
    return url and re.sub(r"(?<=://)[^/]*@", "", re.split("[?#]", url)[0], count=1)


def real_location(candidate_id: str, settings: Settings) -> str:
    """Return the id's location, with the links in a path on this machine resolved."""
    location = location_of(candidate_id)
    if not (location.startswith("file:") and location.isprintable()):
        return location
    path = os.path.join(project_folders(settings)[-1], location.removeprefix("file:"))
    return f"file:{os.path.realpath(path)}"


def _unique(ids: Iterable[str | None]) -> list[str]:
    return list(dict.fromkeys(filter(None, ids)))
