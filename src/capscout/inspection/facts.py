"""What a candidate's own files say about it, and what a person should know of that."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime

from attrs import evolve, fields_dict

from capscout.core.candidate import Candidate, Kind, Needs
from capscout.core.errors import FormatError
from capscout.core.protocols.inspection import Fetched
from capscout.files.formats.agent import read_agent
from capscout.files.formats.front_matter import first_paragraph
from capscout.files.formats.licence import clearest
from capscout.files.formats.package import Package
from capscout.files.formats.skill import read_skill, skill_files

HEAVY_ABOVE = 15  # dependencies
STALE_AFTER_DAYS = 365
MAX_BODY_BYTES = 100_000


def informed(
    candidate: Candidate, fetched: Fetched, package: Package
) -> tuple[Candidate, list[str]]:
    """The candidate as its files describe it, and the faults met in reading them."""
    learned = {name: fact for name, fact in fetched.facts.items() if name in fields_dict(Candidate)}
    candidate = evolve(candidate, **{k: fact for k, fact in learned.items() if fact is not None})
    # A bare target has only the default kind, and the last word of its address for a name.
    bare = not candidate.sources and candidate.kind == Kind.SKILL
    kind = _kind_of(fetched.files, package) if bare else candidate.kind
    faults = list(package.faults)
    try:
        own = definition(candidate, kind, fetched.files)
    except FormatError as error:
        own = None
        faults.append(f"its instructions could not be read: {error}")
    if kind == Kind.SKILL and (count := len(skill_files(fetched.files))) != 1:
        several = f"it holds {count} skills; `capscout install --skill NAME` takes one"
        faults.append(several if count else "it has no SKILL.md, so it is no skill to install")
    if own is None:
        readme = _readme(fetched.files)
        own = evolve(
            candidate,
            name=package.name or candidate.name,
            kind=kind,
            description=package.description or candidate.description or first_paragraph(readme),
            body=readme,
            license=None,
            notes=(),
        )
    names = package.dependencies
    if names is not None:
        names = tuple(sorted({*names, *(learned.get("dependencies") or ())}))
    hooks = Needs(hooks=kind == Kind.PLUGIN and "hooks/hooks.json" in fetched.files)
    return evolve(
        candidate,
        name=own.name if bare else candidate.name,
        kind=own.kind if bare else kind,
        description=own.description or candidate.description,
        body=own.body or candidate.body,
        tags=dict.fromkeys([*candidate.tags, *own.tags]),
        version=candidate.version or own.version,
        capabilities=candidate.capabilities if own.capabilities is None else own.capabilities,
        license=clearest(own.license, package.license or candidate.license),
        dependencies=names,
        native=package.native or bool(candidate.native),
        needs=_together([candidate.needs, own.needs, package.needs, hooks]),
    ), [*faults, *own.notes]


def flags(candidate: Candidate, now: datetime) -> Iterator[str]:
    """Those that hold whether or not its files were read."""
    if len(candidate.dependencies or ()) > HEAVY_ABOVE:
        yield f"heavy: {len(candidate.dependencies or ())} dependencies"
    if candidate.native:
        yield "heavy: it has native code"
    if (
        not candidate.endpoint
        and candidate.updated_at
        and (days := (now - candidate.updated_at).days) > STALE_AFTER_DAYS
    ):
        yield f"stale: last updated {days:,} days ago"
    if candidate.archived:
        yield "archived: its repository is no longer kept"
    if candidate.deprecated:
        yield "deprecated by its publisher"


def _kind_of(files: Mapping[str, bytes], package: Package) -> Kind:
    skills = skill_files(files)
    if skills and ("/" not in skills[0] or package.kind is None):
        return Kind.SKILL
    if len(files) == 1 and min(files).lower().endswith(".md") and not _readme(files):
        return Kind.AGENT
    return package.kind or Kind.TOOL


def definition(candidate: Candidate, kind: Kind, files: Mapping[str, bytes]) -> Candidate | None:
    """The one skill or agent that the files hold, if that is what they are."""
    skills = skill_files(files)
    if kind in (Kind.SKILL, Kind.AGENT) and len(skills) == 1:
        folder = skills[0].rpartition("/")[0].rpartition("/")[2]
        return read_skill(files[skills[0]], id=candidate.id, folder_name=folder or candidate.name)
    if kind == Kind.AGENT and len(files) == 1:
        return read_agent(files[min(files)], id=candidate.id, file_name=min(files))
    return None


def _readme(files: Mapping[str, bytes]) -> str:
    names = [path for path in files if path.lower().partition(".")[0] == "readme"]
    shortest = min(sorted(names), key=len, default=None)  # README.md before README.zh.md
    return files[shortest][:MAX_BODY_BYTES].decode("utf-8-sig", "replace") if shortest else ""


def _together(stated: Iterable[Needs | None]) -> Needs:
    every = [needs for needs in stated if needs]
    joined = {
        name: dict.fromkeys(item for needs in every for item in getattr(needs, name))
        for name in ("programs", "variables", "tools", "runtimes")
    }
    return Needs(
        systems=next((needs.systems for needs in reversed(every) if needs.systems), ()),
        programs=joined["programs"],
        variables=joined["variables"],
        tools=joined["tools"],
        runtimes=joined["runtimes"],
        hooks=any(needs.hooks for needs in every),
        remark=next((needs.remark for needs in every if needs.remark), None),
    )
