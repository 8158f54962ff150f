"""Reads where an installed skill came from, as recorded by `npx skills` and `gh skill`.

`npx skills` (vercel-labs/skills 1.5) writes `skills-lock.json` where it was run, and for the user
`.skill-lock.json`. `gh skill` shares the latter, and adds `metadata` to each SKILL.md it installs.
capscout never writes these records.
"""

import posixpath
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from capscout.core.errors import FormatError
from capscout.core.locations import Provenance
from capscout.core.values.identity import GitHubFolder, GitLocation
from capscout.files.formats.documents import read_json
from capscout.files.formats.records import Record, required, table, text

PROJECT_LOCK = "skills-lock.json"
NPX, GH = "npx skills", "gh skill"

_USER_LOCK = ".skill-lock.json"
_NEWEST_VERSION = 3
_WELL_KNOWN = re.compile(r"https?://(.+?)/\.well-known/")


def user_locks(home: Path, env: Mapping[str, str]) -> list[Path]:
    """Return the paths at which the user's lock file may be. `gh` uses only the last."""
    state = env.get("XDG_STATE_HOME")
    return [*([Path(state, "skills", _USER_LOCK)] if state else []), home / ".agents" / _USER_LOCK]


def read_skills_lock(data: bytes) -> tuple[dict[str, Provenance], list[str]]:
    """Return each skill's provenance by folder name, and a message on each unusable entry."""
    document = table(read_json(data)) if data.strip() else {"skills": {}}  # gh creates it empty.
    version, skills = document.get("version"), document.get("skills")
    if isinstance(version, int) and version > _NEWEST_VERSION:
        raise FormatError(f"version {version} is newer than this capscout reads")
    if not isinstance(skills, dict):
        raise FormatError("it has no `skills` table")
    found, errors = {}, []
    for name, record in skills.items():
        try:
            found[_folder_name(name)] = _from_lock_entry(name, table(record))
        except FormatError as error:
            errors.append(f"{name!r:.60}: {error}")
    return found, errors


def provenance_in(front_matter: Mapping[str, Any] | None) -> Provenance | None:
    """Return the provenance that `gh skill` wrote into a skill's front matter, if it did."""
    from capscout.files.formats.front_matter import normalised_keys  # The hook parses no skill.

    metadata = normalised_keys((front_matter or {}).get("metadata"))
    fields = {key: text(value) for key, value in metadata.items()}
    if path := fields.get("localpath"):
        return Provenance(GH, f"file:{path}")
    if not (repository := fields.get("githubrepo")):
        return None
    if owner := fields.get("githubowner"):  # gh's first releases wrote this key.
        repository = f"https://github.com/{owner}/{repository}"
    if not re.match(r"https?://", repository):
        return None
    # Unless it is pinned, a tag is only the release that was then the latest.
    ref = fields.get("githubref") or ""
    branch = ref.removeprefix("refs/heads/") if ref.startswith("refs/heads/") else None
    location = _source_and_folder(
        repository.removesuffix(".git") + ".git", fields.get("githubpath")
    )
    return Provenance(
        GH, *location, fields.get("githubpinned") or branch, fields.get("githubtreesha")
    )


def _from_lock_entry(name: str, record: Record) -> Provenance:
    source, url = required(record, "source"), text(record.get("sourceUrl"))
    location: tuple[str, str | None]
    match kind := text(record.get("sourceType")):
        case "github" | "gitlab" | "git":
            short = kind == "github" and GitHubFolder.parse(source)
            path = text(record.get("skillPath"))
            address = url or (short.url if short else source)
            location = _source_and_folder(address, path and posixpath.dirname(path))
        case "local":
            location = f"file:{source}", None
        case "node_modules":
            location = f"npm:{source}", None
        case "well-known":
            site = _WELL_KNOWN.match(GitLocation(url or "").shown)
            location = f"well-known:{site[1] if site else source}/{name}", ""
        case _:
            raise FormatError(f"capscout cannot read from a source of the type {kind!r:.40}")
    ref = text(record.get("ref")) or text(record.get("pinnedRef"))
    files_hash = text(record.get("computedHash")) or text(record.get("skillFolderHash"))
    return Provenance(NPX, *location, ref, files_hash)


def _source_and_folder(address: str, folder: str | None) -> tuple[str, str | None]:
    """Return the `source` and `folder` of a `Provenance` for a folder in a git repository."""
    address = GitLocation(address).shown
    if not (repository := GitHubFolder.from_url(address)):
        location = GitLocation.parse(address, allow_path=True)
        source = location.id if location else address
        return source, "" if folder == "." else folder
    inner = GitHubFolder.parse(f"{repository.full_name}/{folder or ''}")
    if inner is None:
        return repository.id, None
    return inner.id, None if folder is None else ""


def _folder_name(name: str) -> str:
    """Return the folder name for a lock file's key, without gh's namespace, as npx writes it."""
    return re.sub(r"[^a-z0-9._]+", "-", name.rpartition("/")[2].lower()).strip(".-")
