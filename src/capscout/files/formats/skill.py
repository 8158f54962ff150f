"""A SKILL.md, or a slash command."""

from collections.abc import Iterable

from attrs import evolve

from capscout.core.candidate import Candidate, Kind
from capscout.core.locations import Installation
from capscout.files.formats.agent import autonoetic_agent
from capscout.files.formats.front_matter import read_page, text_of, toml_page
from capscout.files.formats.manifest import describe
from capscout.files.formats.other_locks import provenance_in

# The Agent Skills specification's limit, which some harnesses enforce.
_LONGEST_DESCRIPTION = 1024


def skill_files(paths: Iterable[str]) -> list[str]:
    """Each skill's own file. One that lies inside another skill is an example, not a skill."""
    found = {
        tuple(path.split("/")[:-1]): path
        for path in sorted(paths, reverse=True)
        if path.rpartition("/")[2].lower() == "skill.md" and "node_modules/" not in path
    }
    return sorted(
        path
        for folder, path in found.items()
        if not any(folder[:depth] in found for depth in range(len(folder)))
    )


def read_skill(data: bytes, *, id: str, folder_name: str) -> Candidate:
    """An autonoetic manifest gives an agent. Raises FormatError; lesser faults are `notes`."""
    page = read_page(data)
    if agent := autonoetic_agent(page, id=id, default_name=folder_name):
        return agent
    notes = []
    if page.fields is not None:
        if not text_of(page.fields.get("name")):
            notes.append("it has no name, so it takes its folder's")
        if len(text_of(page.fields.get("description"))) > _LONGEST_DESCRIPTION:
            notes.append(f"its description is over {_LONGEST_DESCRIPTION:,} characters")
    skill = describe(page, id=id, kind=Kind.SKILL, default_name=folder_name, notes=notes)
    if not (claim := provenance_in(page.fields)):
        return skill
    claimed = Installation(origin=claim.origin, origin_is_claimed=True, provenance=claim)
    return evolve(skill, installation=claimed)


def read_command(data: bytes, *, id: str, file_name: str) -> Candidate:
    """It is called by its file's name, and needs no front matter."""
    name, _, suffix = file_name.rpartition(".")
    page = toml_page(data, "prompt") if suffix.lower() == "toml" else read_page(data)
    fields = {**(page.fields or {}), "name": None}
    command = describe(page._replace(fields=fields), id=id, kind=Kind.SKILL, default_name=name)
    return evolve(command, notes=page.notes, installation=Installation(is_command=True))
