"""Parses what GitHub's API returns for a repository, a commit, a tree and a file."""

import base64
import posixpath
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from typing import Any, NamedTuple

from attrs import field, frozen

from capscout.core.errors import ErrorKind, FormatError, SourceFailure
from capscout.core.protocols.http import Response
from capscout.core.values.identity import GitHubFolder
from capscout.files.formats.links import FULL_SHA, folder_named
from capscout.files.formats.records import (
    Record,
    count,
    moment,
    records_in,
    required,
    table,
    text,
    texts,
)
from capscout.sources.trees import FOLDER, REGULAR, SUBMODULE, TreeEntry


@frozen
class Repository:
    folder: GitHubFolder  # has the current name, if the repository was renamed
    description: str = ""
    topics: tuple[str, ...] = ()
    private: bool = False
    # Candidate fields from GitHub: stars, updated_at, license and archived.
    facts: Mapping[str, Any] = field(factory=dict, hash=False)


class Commit(NamedTuple):
    sha: str
    tree_sha: str | None
    date: datetime | None


class TreeListing(NamedTuple):
    sha: str | None = None
    entries: tuple[TreeEntry, ...] = ()
    truncated: bool = False
    note: str | None = None  # gives the age, if this is a stale cached copy

    def skill_paths(self) -> list[str]:
        return [e.path for e in self.entries if e.is_file and is_skill_file(e.path)]


class GitHubFile(NamedTuple):
    body: bytes
    note: str | None = None  # gives the age, if this is a stale cached copy


def is_skill_file(path: str) -> bool:
    return posixpath.basename(path).lower() == "skill.md"


def read_repository(record: Record) -> Repository:
    spdx, archived = text(table(record.get("license")).get("spdx_id")), record.get("archived")
    facts = {
        "stars": count(record.get("stargazers_count")),
        "updated_at": moment(record.get("pushed_at") or record.get("updated_at")),
        "license": None if spdx == "NOASSERTION" else spdx,
        "archived": archived if isinstance(archived, bool) else None,
    }
    return Repository(
        folder_named(required(record, "full_name")),
        description=text(record.get("description")) or "",
        topics=texts(record.get("topics")),
        private=record.get("private") is True,
        facts={name: value for name, value in facts.items() if value is not None},
    )


def read_commit(record: Record) -> Commit:
    sha, commit = required(record, "sha"), table(record.get("commit"))
    if not FULL_SHA.fullmatch(sha):
        raise FormatError("`sha` is not a full commit")
    date = moment(table(commit.get("committer")).get("date"))
    return Commit(sha, text(table(commit.get("tree")).get("sha")), date)


def read_tree(record: Record) -> TreeListing:
    entries = tuple(_read_entry(table(entry)) for entry in records_in(record, "tree"))
    return TreeListing(text(record.get("sha")), entries, bool(record.get("truncated")))


def _read_entry(record: Record) -> TreeEntry:
    required(record, "path")  # Only validate it: `required` strips spaces, which a path may have.
    modes = {"blob": text(record.get("mode")) or REGULAR, "tree": FOLDER}
    mode = modes.get(required(record, "type"), SUBMODULE)
    sha, size = text(record.get("sha")) or "", count(record.get("size")) or 0
    return TreeEntry(record["path"], mode, sha, size)


def read_file(response: Response, path: str, *, from_api: bool = False) -> GitHubFile:
    media_type = response.headers.get("Content-Type", "")
    if media_type.startswith("text/html") and not path.lower().endswith((".html", ".htm")):
        message = f"GitHub sent an HTML page in place of {path!r}"
        raise SourceFailure(message, kind=ErrorKind.NETWORK)
    # A server that does not know the raw media type wraps the file in JSON.
    if from_api and media_type.startswith("application/json"):
        with suppress(SourceFailure, ValueError):
            wrapper = table(response.json())
            if wrapper.get("encoding") == "base64":
                return GitHubFile(base64.b64decode(str(wrapper.get("content"))), response.note)
    return GitHubFile(response.body, response.note)
