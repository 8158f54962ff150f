"""Fetches everything that an install target holds, and picks the skills to install from it.

A target such as a repository or a package may hold many skills. It is fetched only once.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from functools import cached_property

from attrs import evolve

from capscout.core.candidate import Candidate, Kind
from capscout.core.errors import ErrorKind, FormatError, SourceFailure
from capscout.core.protocols.inspection import Fetched
from capscout.core.protocols.optional import SupportsFetch, supports
from capscout.core.risk.findings import Finding, Severity
from capscout.core.source import Source
from capscout.core.values.identity import id_within
from capscout.files.formats.licence import is_licence_file, licence_file_for, licence_in
from capscout.files.formats.skill import read_skill, skill_files
from capscout.inspection.inspector import FileInspector
from capscout.inspection.results import InspectedFiles, inspect_files
from capscout.install.errors import InstallError, NotInSource, SeveralSkills
from capscout.install.file_states import folders_above
from capscout.scout.scout import Scout
from capscout.sources.mirrors import originals

DEADLINE = 300.0  # Seconds, for fetching and scanning one target.


class Bundle:
    """All the files of one target. `whole` is their inspection, and `requested` what was asked for.

    `source` is set only if the source that listed the candidate fetches its files itself.
    """

    def __init__(self, requested: Candidate, source: Source | None, whole: InspectedFiles) -> None:
        self.requested = requested
        self.source = source
        self.whole = whole

    @cached_property
    def skills(self) -> dict[str, str]:
        """The name that each skill gives itself, by its folder. "" is the target's own folder."""
        files, skills = self.whole.fetched.files, {}
        for path in skill_files(files):
            folder = path.rpartition("/")[0]
            skills[folder] = folder.rpartition("/")[2] or self.whole.inspection.candidate.name
            with suppress(FormatError):
                skills[folder] = read_skill(files[path], id="-", folder_name=skills[folder]).name
        return skills

    def folders_named(self, name: str) -> list[str]:
        """Return the folders that match by path, or else by folder name, or else by skill name."""
        if (path := name.strip("/")) in self.skills:
            return [path]
        by_folder = [f for f in self.skills if f.rpartition("/")[2].lower() == path.lower()]
        return self._without_mirrors(by_folder or self._folders_by_name.get(path.lower(), []))

    def choose(self, names: Collection[str], every: bool = False) -> list[str]:
        """Return the folders to install. Raises SeveralSkills where a person has to choose."""
        kind, wanted = self.whole.inspection.candidate.kind, self.requested
        if not (kind == Kind.SKILL or names or (self.skills and (every or kind == Kind.AGENT))):
            return [""]
        if not self.skills:
            raise NotInSource(f"{wanted.id} has no SKILL.md that could be read, so is not a skill")
        unread = (file.path.lower() for file in self.whole.fetched.unread)
        if every and any(path.endswith(("skill.md", "*")) for path in unread):
            raise InstallError(
                f"{wanted.id} is too big to read whole; name folders in it as targets"
            )
        skills = self._original_skills
        if every or list(skills) == [""] or (len(skills) == 1 and not names):
            return list(skills)
        listed_as = [wanted.name] if wanted.sources else []
        found = [self.folders_named(name) for name in names or listed_as]
        if not found or any(len(folders) != 1 for folders in found):
            raise SeveralSkills(wanted.id, skills)
        return list(dict.fromkeys(folder for [folder] in found))

    async def inspect_folder(self, folder: str, inspector: FileInspector) -> InspectedFiles:
        """Return the inspection of one skill's folder, by itself."""
        if not folder:
            return self.whole
        whole, fetched = self.whole.inspection.candidate, self._fetched_in(folder)
        skill = evolve(self.requested, name=folder.rpartition("/")[2], kind=Kind.SKILL, sources=())
        skill = evolve(skill, pin=whole.pin, license=whole.license)
        if fetched.unread and (own_id := id_within(skill.id, folder)) != skill.id:
            # The whole target passed a size limit, but this one folder may not.
            alone = evolve(skill, id=own_id, pin=None if own_id.startswith("file:") else whole.pin)
            with suppress(SourceFailure):
                fetched = evolve((await inspector.read(alone, self.source)).fetched, pin=whole.pin)
        findings = (*fetched.findings, *self._critical_outside_skills)
        return await inspect_files(skill, evolve(fetched, findings=findings), inspector)

    @cached_property
    def _folders_by_name(self) -> Mapping[str, list[str]]:
        folders = defaultdict(list)
        for folder, name in self.skills.items():
            folders[name.lower()].append(folder)
        return folders

    @cached_property
    def _original_skills(self) -> dict[str, str]:
        groups = map(self._without_mirrors, self._folders_by_name.values())
        return {
            folder: self.skills[folder] for folder in sorted(f for same in groups for f in same)
        }

    def _without_mirrors(self, folders: Iterable[str]) -> list[str]:
        return originals({folder: frozenset(self._files[folder].items()) for folder in folders})

    @cached_property
    def _files(self) -> Mapping[str, Mapping[str, bytes]]:
        """Each skill's files, by its folder and then by their paths inside that."""
        files: dict[str, dict[str, bytes]] = {folder: {} for folder in self.skills}
        for path, content in self.whole.fetched.files.items():
            for folder in files.keys() & folders_above(path):
                files[folder][path.removeprefix(f"{folder}/")] = content
        return files

    def _is_outside_skills(self, path: str) -> bool:
        return self.skills.keys().isdisjoint(folders_above(path))

    @cached_property
    def _critical_outside_skills(self) -> list[Finding]:
        """Harm in the package counts against each skill in it. Harm in another skill does not."""
        critical = (f for f in self.whole.inspection.findings if f.severity is Severity.CRITICAL)
        return [finding for finding in critical if self._is_outside_skills(finding.path)]

    @cached_property
    def _shared_licence_files(self) -> list[str]:
        """The licence files in subfolders that are no skill, which outrank the package's own."""
        paths = (p for p in self.whole.fetched.files if is_licence_file(p.rpartition("/")[2]))
        return [path for path in paths if "/" in path and self._is_outside_skills(path)]

    def _fetched_in(self, folder: str) -> Fetched:
        whole, prefix, files = self.whole.fetched, f"{folder}/", self._files[folder]
        facts = {**whole.facts, "dependencies": None}
        if path := licence_file_for(folder, self._shared_licence_files):
            facts["license"] = licence_in({path.rpartition("/")[2]: whole.files[path]})
        return evolve(
            whole,
            files=files,
            executable=frozenset(path for path in files if prefix + path in whole.executable),
            modes={p: whole.modes[prefix + p] for p in files if prefix + p in whole.modes},
            ignored=tuple(p.removeprefix(prefix) for p in whole.ignored if p.startswith(prefix)),
            # Unread files may be summed up as `folder/*`, for a folder above this one.
            unread=tuple(
                evolve(file, path=file.path.removeprefix(prefix))
                for file in whole.unread
                if file.path.startswith(prefix) or prefix.startswith(file.path.rstrip("*"))
            ),
            facts=facts,
        )


async def fetch_bundle(
    candidate: Candidate, scout: Scout, harness: str | None = None, found_by: str | None = None
) -> Bundle:
    """Fetch and scan all that installing the candidate could write. Raises InstallError."""
    names, runtime = (*candidate.sources, found_by), scout.runtime
    sources = (each for each in (await runtime.registry()).sources if each.name in names)
    source = next((each for each in sources if supports(each, SupportsFetch)), None)
    wanted = evolve(candidate, fetch_options=evolve(candidate.fetch_options, to_install=True))
    try:
        whole = await (await runtime.inspector(harness, DEADLINE)).read(wanted, source)
    except SourceFailure as failure:
        error = NotInSource if failure.kind is ErrorKind.NOT_FOUND else InstallError
        raise error(f"{wanted.id}: inspection blocked: {failure}") from None
    pin = whole.inspection.candidate.pin
    if wanted.pin and pin and not pin.value.startswith(wanted.pin.value):
        raise InstallError(f"{wanted.id} was asked for at {wanted.pin}, but came at {pin}")
    return Bundle(wanted, source, whole)
