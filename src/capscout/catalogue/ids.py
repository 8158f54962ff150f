"""Works out which candidate a catalogue row is about, and finds rows by id or name.

It reads plain rows, and not parsed entries, so that the prompt hook need not import cattrs.
"""

from typing import Any, NamedTuple

from capscout.core.values.identity import GitHubFolder, identity_of, scheme_of
from capscout.core.values.text import listed
from capscout.files.row_file import Row, StoreError, objects


class CandidateKey(NamedTuple):
    """A key that is equal for two rows about one candidate."""

    identity: str  # the candidate's normalised id
    name: str  # set only for a row with no path, since a repository can hold several candidates


def candidate_id_of(row: Row) -> str:
    """Return the id that outside sources give the row's candidate, or else the row's own id."""
    own = str(row.get("id") or "")
    if scheme_of(own):
        return own
    repo, path = str(row.get("repo") or "").strip(), str(row.get("path") or "").strip()
    linked = None if repo and path else GitHubFolder.from_url(str(row.get("url") or ""))
    root = (GitHubFolder.from_url(repo) or GitHubFolder.parse(repo)) if repo else linked
    if root is None:
        return f"npm:{row['npmName']}" if row.get("npmName") else own
    if path:
        folder = GitHubFolder.parse(f"{root.full_name}/{path}".replace("\\", "/"))
        return folder.id if folder else own
    return (linked if linked and linked.full_name.lower() == root.full_name.lower() else root).id


def candidate_key(row: Row) -> CandidateKey:
    name = "" if row.get("path") else str(row.get("name"))
    return CandidateKey(identity_of(candidate_id_of(row)), name)


def row_named(rows: list[Any], name: str) -> Row | None:
    """Return the row with this id, candidate id or name. Raises StoreError if several match."""
    found = _with_id(rows, name) or [row for row in objects(rows) if row.get("name") == name]
    return _only(found, name)


def row_for_hearing(rows: list[Any], submitted: Row) -> Row | None:
    """Return the existing row that a submitted hearing is about, if there is one."""
    if own := str(submitted.get("id") or ""):
        return _only(_with_id(rows, own), own)
    identity, name = candidate_key(submitted)
    if identity:
        same = (
            row for row in _with_identity(rows, identity) if not name or row.get("name") == name
        )
    else:
        namesakes = (row for row in objects(rows) if row.get("name") == submitted.get("name"))
        same = (row for row in namesakes if not scheme_of(candidate_id_of(row)))
    return next(same, None)


def _with_id(rows: list[Any], wanted: str) -> list[Row]:
    own = [row for row in objects(rows) if str(row.get("id")) == wanted][:1]
    return own or (_with_identity(rows, identity_of(wanted)) if scheme_of(wanted) else [])


def _with_identity(rows: list[Any], identity: str) -> list[Row]:
    # A substring test comes first, because working out every row's id costs more than parsing.
    word = identity.partition(":")[2].lower()
    if identity.startswith("github:"):
        word = word.rpartition("/")[2]
    keys = ("id", "repo", "path", "url", "npmName")
    likely = (r for r in objects(rows) if word in " ".join(map(str, map(r.get, keys))).lower())
    return [row for row in likely if candidate_key(row).identity == identity]


def _only(found: list[Row], name: str) -> Row | None:
    if len(found) > 1:
        ids = listed(str(row.get("id")) for row in found)
        raise StoreError(f"several entries are about {name}; name one by its own id: {ids}")
    return found[0] if found else None
