"""Read the parts of a target that are to be installed: all of it, or skills inside it."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from functools import cached_property

from attrs import evolve

from capscout.core.candidate import Kind
from capscout.core.errors import ErrorKind, FormatError, SourceFailure, UsageError
from capscout.core.protocols.inspection import Fetched
from capscout.core.risk.findings import Finding, Severity
from capscout.core.values.identity import id_within
from capscout.core.values.text import counted, listed
from capscout.files.formats.licence import is_licence_file, licence_file_for, licence_in
from capscout.files.formats.skill import read_skill, skill_files
from capscout.inspection.inspector import FileInspector
from capscout.inspection.reading import Reading
from capscout.install.contents import folders_above
from capscout.install.errors import InstallError
from capscout.install.subject import Subject
from capscout.sources.mirrors import originals


class SeveralSkills(UsageError):
    def __init__(self, source: str, skills: Mapping[str, str]) -> None:
        held = f"{counted(len(skills), 'skill')}: {listed(skills, 12)}"
        super().__init__(f"{source} holds {held}; choose with --skill, or take --all")
        self.source, self.skills = source, skills


class NotFound(InstallError):
    """The source does not have the folder, or the skill, that was asked for."""


class Bundle:
    """All the files of one target, which may hold many skills. They are indexed once."""

    def __init__(self, subject: Subject, whole: Reading) -> None:
        self.subject = subject
        self.whole = whole

    @cached_property
    def skills(self) -> dict[str, str]:
        """The name that each skill gives itself, by its folder. "" is the target's own folder."""
        skills = {}
        for path in skill_files(self.whole.fetched.files):
            folder = path.rpartition("/")[0]
            skills[folder] = folder.rpartition("/")[2] or self.whole.inspection.candidate.name
            with suppress(FormatError):
                content = self.whole.fetched.files[path]
                skills[folder] = read_skill(content, id="-", folder_name=skills[folder]).name
        return skills

    def folders_named(self, name: str) -> list[str]:
        """Return the skill at this path, else those with this folder name, else with this name."""
        if (path := name.strip("/")) in self.skills:
            return [path]
        by_folder = [f for f in self.skills if f.rpartition("/")[2].lower() == path.lower()]
        return self._originals(by_folder or self._namesakes.get(path.lower(), []))

    def holds(self, path: str) -> bool:
        """Whether it has a file or a folder at this path."""
        return path in self.whole.fetched.files or path in self._folders

    def choose(self, names: Collection[str], every: bool) -> list[str]:
        """Return the folders to install. Raises SeveralSkills where a person has to choose."""
        kind, candidate = self.whole.inspection.candidate.kind, self.subject.candidate
        if not (kind == Kind.SKILL or names or (self.skills and (every or kind == Kind.AGENT))):
            return [""]
        if not self.skills:
            raise NotFound(
                f"{candidate.id} has no SKILL.md that could be read, so it is not a skill"
            )
        unread = (file.path.lower() for file in self.whole.fetched.unread)
        if every and any(path.endswith(("skill.md", "*")) for path in unread):
            raise InstallError(
                f"{candidate.id} is too big to read whole; name folders in it as targets"
            )
        skills = self._original_skills
        if every or list(skills) == [""] or (len(skills) == 1 and not names):
            return list(skills)
        listed_as = [candidate.name] if candidate.sources else []
        found = [self.folders_named(name) for name in names or listed_as]
        if not found or any(len(folders) != 1 for folders in found):
            raise SeveralSkills(candidate.id, skills)
        return list(dict.fromkeys(folder for [folder] in found))

    async def read_folder(self, folder: str, inspector: FileInspector) -> Reading:
        """Return the inspection of one skill's folder, by itself."""
        if not folder:
            return self.whole
        wanted, told = self.subject.candidate, self.whole.inspection.candidate
        inner = evolve(
            wanted, name=folder.rpartition("/")[2], kind=Kind.SKILL, sources=(), pin=told.pin
        )
        inner, fetched = evolve(inner, license=told.license), self._inside(folder)
        if fetched.unread and (own_id := id_within(wanted.id, folder)) != wanted.id:
            # What the whole had no room for may be had by itself.
            pin = None if own_id.startswith("file:") else told.pin
            with suppress(SourceFailure):
                alone = evolve(self.subject, candidate=evolve(inner, id=own_id, pin=pin))
                fetched = evolve((await _read(alone, inspector)).fetched, pin=told.pin)
        findings = tuple(dict.fromkeys(fetched.findings + self._harm_outside_skills))
        return await inspector.examine(inner, evolve(fetched, findings=findings))

    @cached_property
    def _folders(self) -> set[str]:
        return {folder for path in self.whole.fetched.files for folder in folders_above(path)}

    @cached_property
    def _namesakes(self) -> dict[str, list[str]]:
        folders = defaultdict(list)
        for folder, name in self.skills.items():
            folders[name.lower()].append(folder)
        return dict(folders)

    @cached_property
    def _original_skills(self) -> dict[str, str]:
        folders = (each for same in self._namesakes.values() for each in self._originals(same))
        return {folder: self.skills[folder] for folder in sorted(folders)}

    def _originals(self, namesakes: Iterable[str]) -> list[str]:
        """Return the folders that are not mirrors of another one, by their place or content."""
        return originals({folder: frozenset(self._files[folder].items()) for folder in namesakes})

    @cached_property
    def _files(self) -> Mapping[str, Mapping[str, bytes]]:
        """Each skill's files, by its folder and then by their paths inside that."""
        files: dict[str, dict[str, bytes]] = {folder: {} for folder in self.skills}
        for path, content in self.whole.fetched.files.items():
            for folder in files.keys() & folders_above(path):
                files[folder][path.removeprefix(f"{folder}/")] = content
        return files

    @cached_property
    def _harm_outside_skills(self) -> tuple[Finding, ...]:
        """Harm in the package counts against each skill in it, but harm in another skill not."""
        return tuple(
            finding
            for finding in self.whole.inspection.findings
            if finding.severity is Severity.CRITICAL
            if self.skills.keys().isdisjoint(folders_above(finding.path))
        )

    @cached_property
    def _shared_licence_files(self) -> list[str]:
        """Those below the top and outside every skill, which outrank the package's own."""
        paths = (p for p in self.whole.fetched.files if is_licence_file(p.rpartition("/")[2]))
        return [p for p in paths if "/" in p and self.skills.keys().isdisjoint(folders_above(p))]

    def _inside(self, folder: str) -> Fetched:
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
            # What was left behind may be counted by a folder above this one.
            unread=tuple(
                evolve(file, path=file.path.removeprefix(prefix))
                for file in whole.unread
                if file.path.startswith(prefix) or prefix.startswith(file.path.rstrip("*"))
            ),
            facts=facts,
        )


async def read_whole(subject: Subject, inspector: FileInspector) -> Reading:
    """Fetch and scan all that an install of the subject could write. Raises InstallError."""
    wanted = subject.candidate
    try:
        reading = await _read(subject, inspector)
    except SourceFailure as failure:
        error = NotFound if failure.kind is ErrorKind.NOT_FOUND else InstallError
        raise error(f"{wanted.id}: inspection blocked: {failure}") from None
    pin = reading.inspection.candidate.pin
    if wanted.pin and pin and not pin.value.startswith(wanted.pin.value):
        raise InstallError(f"{wanted.id} was asked for at {wanted.pin}, but came at {pin}")
    return reading


async def _read(subject: Subject, inspector: FileInspector) -> Reading:
    options = evolve(subject.candidate.fetch_options, to_install=True)
    candidate = evolve(subject.candidate, fetch_options=options)
    return await inspector.read(candidate, subject.source)
