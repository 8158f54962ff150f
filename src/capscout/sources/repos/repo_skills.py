"""The skills of one GitHub repository: one call for its tree, and the raw host for the rest."""

import asyncio
import hashlib
import time
from contextlib import suppress
from pathlib import Path

from attrs import evolve

from capscout.core.candidate import Candidate, with_ref
from capscout.core.errors import ErrorKind, FormatError, SourceError, SourceFailure
from capscout.core.source import Query, SourceResult
from capscout.core.values.identity import GitHubFolder
from capscout.core.values.text import counted
from capscout.files.formats.skill import read_skill
from capscout.files.threads import run_blocking
from capscout.index import StoredListing
from capscout.sources.github.client import GitHub
from capscout.sources.github.skills import MAX_SKILL_BYTES
from capscout.sources.repos.mirrors import without_mirrors
from capscout.sources.repos.skill_files import SkillFiles, SkillFileStore

MAX_READS = 200  # in one search; the next goes on from there
_RESAVED_AFTER_SECONDS = 3_600


class RepoSkills:
    def __init__(self, cache_dir: Path | None, api_url: str, folder: GitHubFolder) -> None:
        name = f"repos {api_url} {folder.url}"
        self._folder = folder
        self._store = SkillFileStore(cache_dir, name)
        self._index = StoredListing(cache_dir, name)

    async def shortlist(self, query: Query, github: GitHub, max_age: float) -> SourceResult:
        """GitHub is not asked at all while the files are younger than `max_age` seconds."""
        files, told = await run_blocking(self._store.load), SourceResult()
        if not 0 <= time.time() - files.whole_at < max_age:
            files, told = await self._update(query, github, files)
        found = await self._index.shortlist(
            query, files.blobs, lambda path: self._skill(path, files.texts[path])
        )
        return evolve(found, errors=found.errors + told.errors, note=told.note)

    async def _update(
        self, query: Query, github: GitHub, old: SkillFiles
    ) -> tuple[SkillFiles, SourceResult]:
        tree = await github.tree(self._folder, cached=True)
        paths = set(filter(self._is_wanted, tree.skill_files))
        listed = {entry.path: entry.sha for entry in tree.entries if entry.path in paths}
        paths = set(without_mirrors(listed))
        listed = {path: listed[path] for path in paths}
        blobs = {path: blob for path, blob in old.blobs.items() if listed.get(path) == blob}
        texts = {path: old.texts[path] for path in blobs}
        missing = sorted(paths - blobs.keys(), key=lambda path: (-_overlap(query, path), path))
        errors: list[SourceError] = []

        async def read(path: str) -> None:
            try:
                content = await github.file(self._folder, path, MAX_SKILL_BYTES)
                if content.lstrip()[:9].lower().startswith((b"<!doctype", b"<html")):
                    raise SourceFailure("an HTML page came in place of the file")
            except SourceFailure as failure:
                lasting = failure.kind in (ErrorKind.NOT_FOUND, ErrorKind.INVALID)
                error = failure.as_error(f"{self._folder.full_name}/{path}")
                errors.append(evolve(error, kind=ErrorKind.FILE) if lasting else error)
            else:
                # Of what came, which for some minutes after a push may be older than the tree.
                blobs[path] = hashlib.sha1(b"blob %d\0%b" % (len(content), content)).hexdigest()
                texts[path] = content.decode(errors="surrogateescape")

        with suppress(TimeoutError):
            async with asyncio.timeout((query.deadline - time.monotonic()) / 2):
                await asyncio.gather(*map(read, missing[:MAX_READS]))
        errors = self._summed(errors, len(paths) - len(blobs))
        is_whole = not (tree.note or tree.truncated or errors)
        files = SkillFiles(whole_at=time.time() if is_whole else 0.0, texts=texts, blobs=blobs)
        if blobs != old.blobs or abs(files.whole_at - old.whole_at) > _RESAVED_AFTER_SECONDS:
            await run_blocking(self._store.save, files)
        notes = [
            tree.note,
            f"GitHub lists only a part of {self._folder.full_name}" if tree.truncated else None,
            None if paths else f"{self._folder.id.removeprefix('github:')} has no SKILL.md",
        ]
        return files, SourceResult(errors=errors, note="; ".join(filter(None, notes)) or None)

    def _summed(self, errors: list[SourceError], unread: int) -> list[SourceError]:
        """Each bad file by itself, and one error for all that a later search may yet read."""
        errors = sorted(errors, key=lambda error: error.path or "")
        bad = [error for error in errors if not error.is_outage]
        if unread == len(bad):
            return bad
        later = SourceError(kind=ErrorKind.TIMEOUT, error="the next search reads on")
        first = next((error for error in errors if error.is_outage), later)
        skills = counted(unread - len(bad), "skill")
        message = f"{skills} of {self._folder.full_name} not read yet: {first.error}"
        return [*bad, evolve(first, error=message, path=None)]

    def _is_wanted(self, path: str) -> bool:
        within = f"{self._folder.path}/".lstrip("/")
        return path.startswith(within) and "node_modules" not in path.split("/")

    def _skill(self, path: str, text: str) -> Candidate | SourceResult:
        folder = self._folder._replace(path=path.rpartition("/")[0])
        try:
            skill = read_skill(
                text.encode(errors="surrogateescape"),
                id=folder.id,
                folder_name=folder.path.rpartition("/")[2] or folder.repo,
            )
        except FormatError as error:
            where = f"{folder.full_name}/{path}"
            return SourceResult(
                errors=[SourceError(kind=ErrorKind.FILE, error=str(error), path=where)]
            )
        return with_ref(evolve(skill, url=folder.url), folder.ref)


def _overlap(query: Query, path: str) -> int:
    return sum(word.lower() in path.lower() for word in query.keywords)
