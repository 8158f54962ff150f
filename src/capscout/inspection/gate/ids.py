"""The ids by which a policy or a hearing may know a candidate."""

import os
import re
from collections.abc import Iterable

from capscout.core.candidate import Candidate, origin_of
from capscout.core.values.identity import id_within, location_of
from capscout.harnesses.paths import project_folders
from capscout.harnesses.servers.configured import ConfiguredServer
from capscout.inspection.policy import Judged
from capscout.settings import Settings


def outside_ids(candidate: Candidate, folder: str, settings: Settings) -> Judged:
    """Return the candidate's own id, and that of its files or of its host."""
    files = None if candidate.endpoint else origin_of(candidate)
    own = [id_within(each.id, folder) for each in filter(None, (files, candidate))]
    ids = [*(_from_project_root(each, settings) for each in own), candidate.endpoint]
    return Judged(_unique(ids), candidate.license, _aliases(own, settings))


def installed_ids(
    candidate: Candidate, server: ConfiguredServer | None, settings: Settings
) -> Judged:
    """Return where the candidate came from, what it runs, and where it lies."""
    installed = candidate.installation
    origin, places = installed.origin or "", [candidate.id]
    if installed.shelved_from:
        places.append(f"file:{installed.shelved_from}")
    ids = [
        None if installed.origin_is_claimed else origin,
        *installed.runs,
        *(_from_project_root(place, settings) for place in places),
        server_address(server) if server else None,  # last, since only the first is shown
    ]
    installer = installed.provenance and installed.provenance.installer
    is_unlocked = installed.scope in ("project", "nested") and installer != "capscout"
    aliases = _aliases([origin, *places], settings)
    return Judged(_unique(ids), candidate.license, aliases, is_unlocked)


def server_address(server: ConfiguredServer) -> str | None:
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


def _aliases(ids: list[str], settings: Settings) -> list[str]:
    real = [real_location(each, settings) for each in ids if each]
    return _unique([*ids, *real, *(_from_project_root(each, settings) for each in real)])


def _from_project_root(candidate_id: str, settings: Settings) -> str:
    """Return the id with a path in the project made relative, as it is in every clone."""
    return candidate_id.replace(f":{project_folders(settings)[-1]}{os.sep}", ":", 1)


def _unique(ids: Iterable[str | None]) -> list[str]:
    return list(dict.fromkeys(filter(None, ids)))
