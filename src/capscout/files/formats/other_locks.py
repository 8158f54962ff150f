"""Where a skill came from, as `npx skills` and `gh skill` record it. capscout only reads these.

`npx skills` (vercel-labs/skills 1.5) writes `skills-lock.json` where it was run, and for the user
`.skill-lock.json`. `gh skill` shares the latter, and adds `metadata` to each SKILL.md it installs.
"""

import posixpath
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from capscout.core.errors import FormatError
from capscout.core.locations import Provenance
from capscout.core.values.identity import GitHubFolder, GitPlace
from capscout.files.formats.documents import read_json
from capscout.files.formats.front_matter import table_of
from capscout.files.formats.records import Record, required, table, text

PROJECT_LOCK = "skills-lock.json"
NPX, GH = "npx skills", "gh skill"

_USER_LOCK = ".skill-lock.json"
_NEWEST_VERSION = 3
_WELL_KNOWN = re.compile(r"https?://(.+?)/\.well-known/")


def user_locks(home: Path, env: Mapping[str, str]) -> list[Path]:
    """`gh` knows only the last."""
    state = env.get("XDG_STATE_HOME")
    return [*([Path(state, "skills", _USER_LOCK)] if state else []), home / ".agents" / _USER_LOCK]


def read_other_lock(data: bytes) -> tuple[dict[str, Provenance], list[str]]:
    """By the name of each skill's folder; and the entries that are no use. Raises FormatError."""
    document = table(read_json(data)) if data.strip() else {"skills": {}}  # gh starts it empty
    version, skills = document.get("version"), document.get("skills")
    if isinstance(version, int) and version > _NEWEST_VERSION:
        raise FormatError(f"version {version} is newer than this capscout reads")
    if not isinstance(skills, dict):
        raise FormatError("it has no `skills` table")
    found, faults = {}, []
    for name, record in skills.items():
        try:
            found[_folder_name(name)] = _locked(name, table(record))
        except FormatError as error:
            faults.append(f"{name!r:.60}: {error}")
    return found, faults


def provenance_in(front_matter: Mapping[str, Any] | None) -> Provenance | None:
    """From a page's `fields`. It outranks a lock file, which knows a skill only by name."""
    metadata = table_of((front_matter or {}).get("metadata"))
    told = {key: text(value) for key, value in metadata.items()}
    if path := told.get("localpath"):
        return Provenance(GH, f"file:{path}")
    if not (repository := told.get("githubrepo")):
        return None
    if owner := told.get("githubowner"):  # as its first releases wrote it
        repository = f"https://github.com/{owner}/{repository}"
    if not re.match(r"https?://", repository):
        return None
    # Unless it is pinned, a tag is only the release that was then the latest.
    ref = told.get("githubref") or ""
    branch = ref.removeprefix("refs/heads/") if ref.startswith("refs/heads/") else None
    place = _in_repository(repository.removesuffix(".git") + ".git", told.get("githubpath"))
    return Provenance(GH, *place, told.get("githubpinned") or branch, told.get("githubtreesha"))


def _locked(name: str, record: Record) -> Provenance:
    source, url = required(record, "source"), text(record.get("sourceUrl"))
    place: tuple[str, str | None]
    match kind := text(record.get("sourceType")):
        case "github" | "gitlab" | "git":
            short = kind == "github" and GitHubFolder.parse(source)
            path = text(record.get("skillPath"))
            address = url or (short.url if short else source)
            place = _in_repository(address, path and posixpath.dirname(path))
        case "local":
            place = f"file:{source}", None
        case "node_modules":
            place = f"npm:{source}", None
        case "well-known":
            site = _WELL_KNOWN.match(GitPlace(url or "").shown)
            place = f"well-known:{site[1] if site else source}/{name}", ""
        case _:
            raise FormatError(f"capscout cannot read from a source of the type {kind!r:.40}")
    ref = text(record.get("ref")) or text(record.get("pinnedRef"))
    files_hash = text(record.get("computedHash")) or text(record.get("skillFolderHash"))
    return Provenance(NPX, *place, ref, files_hash)


def _in_repository(address: str, folder: str | None) -> tuple[str, str | None]:
    address = GitPlace(address).shown
    if not (repository := GitHubFolder.from_url(address)):
        place = GitPlace.parse(address, surely=True)
        return place.id if place else address, "" if folder == "." else folder
    inner = GitHubFolder.parse(f"{repository.full_name}/{folder or ''}")
    if inner is None:
        return repository.id, None
    return inner.id, None if folder is None else ""


def _folder_name(name: str) -> str:
    """gh keys a skill as `namespace/name`, and npx gives its folder a plainer name than its key."""
    return re.sub(r"[^a-z0-9._]+", "-", name.rpartition("/")[2].lower()).strip(".-")
