"""What GitHub says of a repository, a commit and a tree. Each reader raises FormatError."""

from datetime import datetime
from functools import cached_property
from typing import Any, Self

from attrs import frozen

from capscout.core.errors import FormatError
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

LINK = "120000"


@frozen(kw_only=True)
class Repository:
    folder: GitHubFolder  # by its present name, if it was renamed
    description: str = ""
    topics: tuple[str, ...] = ()
    stars: int | None = None
    pushed_at: datetime | None = None
    license: str | None = None
    archived: bool | None = None
    private: bool = False

    @classmethod
    def read(cls, record: Record) -> Self:
        spdx, archived = text(table(record.get("license")).get("spdx_id")), record.get("archived")
        return cls(
            folder=folder_named(required(record, "full_name")),
            description=text(record.get("description")) or "",
            topics=texts(record.get("topics")),
            stars=count(record.get("stargazers_count")),
            pushed_at=moment(record.get("pushed_at") or record.get("updated_at")),
            license=None if spdx == "NOASSERTION" else spdx,
            archived=archived if isinstance(archived, bool) else None,
            private=record.get("private") is True,
        )

    @property
    def facts(self) -> dict[str, Any]:
        """Those that are known, as Candidate fields."""
        facts = {
            "stars": self.stars,
            "updated_at": self.pushed_at,
            "license": self.license,
            "archived": self.archived,
        }
        return {name: value for name, value in facts.items() if value is not None}


@frozen(kw_only=True)
class Commit:
    sha: str
    tree: str | None
    date: datetime | None

    @classmethod
    def read(cls, record: Record) -> Self:
        if not FULL_SHA.fullmatch(sha := required(record, "sha")):
            raise FormatError("`sha` is not a full commit")
        commit = table(record.get("commit"))
        return cls(
            sha=sha,
            tree=text(table(commit.get("tree")).get("sha")),
            date=moment(table(commit.get("committer")).get("date")),
        )


@frozen(kw_only=True)
class Entry:
    path: str
    type: str  # blob, tree, or commit for a submodule
    mode: str  # 100644 file, 100755 executable, 120000 link, 040000 folder, 160000 submodule
    sha: str | None
    size: int | None


@frozen(kw_only=True)
class Tree:
    sha: str | None
    entries: tuple[Entry, ...]
    truncated: bool
    note: str | None = None  # for an old copy: its age

    @classmethod
    def read(cls, record: Record) -> Self:
        return cls(
            sha=text(record.get("sha")),
            entries=tuple(_entry(table(entry)) for entry in records_in(record, "tree")),
            truncated=bool(record.get("truncated")),
        )

    @cached_property
    def skill_files(self) -> list[str]:
        return [
            entry.path
            for entry in self.entries
            if entry.type == "blob"
            and entry.mode != LINK
            and entry.path.rpartition("/")[2].lower() == "skill.md"
        ]


def _entry(record: Record) -> Entry:
    required(record, "path")
    return Entry(
        path=record["path"],  # as written: a space at either end is part of a file's name
        type=required(record, "type"),
        mode=text(record.get("mode")) or "100644",
        sha=text(record.get("sha")),
        size=count(record.get("size")),
    )
