"""Completes a candidate's name, description, licence and requirements from its own files."""

from collections.abc import Mapping

from attrs import evolve, fields_dict

from capscout.core.candidate import Candidate, Kind, Needs
from capscout.core.errors import FormatError
from capscout.core.protocols.inspection import Fetched
from capscout.files.formats.agent import read_agent
from capscout.files.formats.documents import lossy_text
from capscout.files.formats.front_matter import first_paragraph
from capscout.files.formats.licence import best_licence
from capscout.files.formats.package import Package, read_package
from capscout.files.formats.skill import read_skill, skill_files

MAX_BODY_BYTES = 100_000


def with_metadata(candidate: Candidate, fetched: Fetched) -> tuple[Candidate, list[str]]:
    """Return the candidate as its files describe it, and the problems met in reading them."""
    files = fetched.files
    package = read_package(files, unread=[file.path for file in fetched.unread])
    facts = {
        k: v for k, v in fetched.facts.items() if k in fields_dict(Candidate) and v is not None
    }
    candidate = evolve(candidate, **facts)
    # A target that a person typed has only the default kind, and a name taken from its address.
    is_typed = not candidate.sources and candidate.kind == Kind.SKILL
    kind = _detect_kind(files, package) if is_typed else candidate.kind
    problems, declared = list(package.faults), None
    try:
        declared = read_definition(candidate, kind, files)
    except FormatError as error:
        problems.append(f"its instructions could not be read: {error}")
    if kind == Kind.SKILL and (count := len(skill_files(files))) != 1:
        several = f"it holds {count} skills; `capscout install --skill NAME` takes one"
        problems.append(several if count else "it has no SKILL.md, so it is no skill to install")
    if declared is None:
        readme = _readme(files)
        declared = evolve(
            candidate,
            name=package.name or candidate.name,
            kind=kind,
            description=package.description or candidate.description or first_paragraph(readme),
            body=readme,
            license=None,
            notes=(),
        )
    dependencies = package.dependencies
    if dependencies is not None:
        dependencies = tuple(sorted({*dependencies, *facts.get("dependencies", ())}))
    if declared.capabilities is not None:
        candidate = evolve(candidate, capabilities=declared.capabilities)
    hooks = Needs(hooks=kind == Kind.PLUGIN and "hooks/hooks.json" in files)
    completed = evolve(
        candidate,
        name=declared.name if is_typed else candidate.name,
        kind=declared.kind if is_typed else kind,
        description=declared.description or candidate.description,
        body=declared.body or candidate.body,
        tags=dict.fromkeys([*candidate.tags, *declared.tags]),
        version=candidate.version or declared.version,
        license=best_licence(declared.license, package.license or candidate.license),
        dependencies=dependencies,
        native=package.native or bool(candidate.native),
        needs=_merge_needs(*filter(None, [candidate.needs, declared.needs, package.needs, hooks])),
    )
    return completed, [*problems, *declared.notes]


def read_definition(
    candidate: Candidate, kind: Kind, files: Mapping[str, bytes]
) -> Candidate | None:
    """Parse the files as one skill or agent. Return None if they hold none, or several."""
    skills = skill_files(files)
    if kind in (Kind.SKILL, Kind.AGENT) and len(skills) == 1:
        folder = skills[0].rpartition("/")[0].rpartition("/")[2]
        return read_skill(files[skills[0]], id=candidate.id, folder_name=folder or candidate.name)
    if kind == Kind.AGENT and len(files) == 1:
        return read_agent(files[min(files)], id=candidate.id, file_name=min(files))
    return None


def _detect_kind(files: Mapping[str, bytes], package: Package) -> Kind:
    skills = skill_files(files)
    if skills and ("/" not in skills[0] or package.kind is None):
        return Kind.SKILL
    if len(files) == 1 and min(files).lower().endswith(".md") and not _readme(files):
        return Kind.AGENT
    return package.kind or Kind.TOOL


def _readme(files: Mapping[str, bytes]) -> str:
    names = [path for path in files if path.lower().partition(".")[0] == "readme"]
    shortest = min(sorted(names), key=len, default=None)  # README.md wins over README.zh.md.
    return lossy_text(files[shortest][:MAX_BODY_BYTES]) if shortest else ""


def _merge_needs(*every: Needs) -> Needs:
    def union(name: str) -> dict[str, None]:
        return dict.fromkeys(item for needs in every for item in getattr(needs, name))

    return Needs(
        systems=next((needs.systems for needs in reversed(every) if needs.systems), ()),
        programs=union("programs"),
        variables=union("variables"),
        tools=union("tools"),
        runtimes=union("runtimes"),
        hooks=any(needs.hooks for needs in every),
        remark=next((needs.remark for needs in every if needs.remark), None),
    )
