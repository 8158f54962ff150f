"""Parses a Claude plugin marketplace's `.claude-plugin/marketplace.json`."""

import re
from typing import Any

from attrs import evolve, frozen

from capscout.core.candidate import Candidate, Kind, Pin, PinKind, with_ref
from capscout.core.errors import FormatError
from capscout.core.locations import Distribution
from capscout.core.source import SourceResult
from capscout.core.values.identity import GitHubFolder, GitPlace
from capscout.core.values.jsonable import from_jsonable
from capscout.files.formats.documents import read_json
from capscout.files.formats.filetree import inner_path
from capscout.files.formats.front_matter import items_of, table_of, text_of
from capscout.files.formats.links import FULL_SHA, first_web_address, inside, npm_name
from capscout.files.formats.records import Record, read_candidates, records_in, table
from capscout.files.formats.versions import exact_version

# Both names end up in `plugin@marketplace`, on a command line.
_NAME = re.compile(r"\w[\w.-]*")
# What an entry may itself define. It is scanned, and goes into the pinned settings.
_INLINE_KEYS = (
    "strict",
    "skills",
    "commands",
    "agents",
    "hooks",
    "mcpServers",
    "lspServers",
    "outputStyles",
)
_GIT_SOURCES = ("github", "url", "git-subdir")


@frozen(kw_only=True)
class _Plugin:
    name: str
    source: Any
    description: str | None = None
    displayName: str | None = None
    category: str | None = None
    homepage: Any = None
    license: Any = None
    version: Any = None
    tags: Any = None
    keywords: Any = None
    skills: Any = None


@frozen(kw_only=True)
class _Source:
    source: str
    repo: str | None = None
    url: str | None = None
    path: str | None = None
    ref: str | None = None
    sha: str | None = None
    package: str | None = None
    version: str | None = None
    registry: str | None = None


def read_marketplace(
    data: bytes, home: GitHubFolder | GitPlace | None, address: str
) -> SourceResult:
    """Return its plugins. `home` is the repository folder that holds it, if there is one."""
    document = read_json(data)
    records = records_in(document, "plugins")
    marketplace = _checked_name(text_of(document.get("name")), "marketplace")
    root = text_of(table_of(document.get("metadata")).get("pluginroot"))

    def read(record: Record) -> Candidate:
        plugin = from_jsonable(record, _Plugin)
        own = {key: record[key] for key in _INLINE_KEYS if key in record}
        listed = Candidate(
            id=f"{_checked_name(plugin.name, 'plugin')}@{marketplace}",
            kind=Kind.PLUGIN,
            name=plugin.name,
            description=plugin.description,
            body="\n".join(filter(None, [plugin.displayName, *_skill_names(plugin)])),
            tags=items_of([plugin.tags, plugin.keywords]),
            category=plugin.category,
            url=first_web_address([plugin.homepage]),
            license=text_of(plugin.license) or None,
            version=text_of(plugin.version) or None,
            extra={
                "marketplace_repo": home.full_name
                if isinstance(home, GitHubFolder) and not home.path
                else address,
            },
            distribution=Distribution(
                plugin=plugin.name, marketplace=marketplace, plugin_entry=own
            ),
        )
        if not isinstance(plugin.source, str):
            return _at_source(listed, from_jsonable(table(plugin.source), _Source))
        if "://" in plugin.source:
            return _at_source(listed, _Source(source="url", url=plugin.source))
        path = plugin.source if plugin.source.startswith(".") else f"{root}/{plugin.source}"
        if home:
            return _in_folder(listed, _inside(home, path))
        return _unreadable(listed, "a folder of a marketplace that is not in a repository")

    return read_candidates(records, read)


def _checked_name(name: str, what: str) -> str:
    if not _NAME.fullmatch(name):
        raise FormatError(f"a {what} needs a name of letters, digits and hyphens, not {name!r:.60}")
    return name


def _skill_names(plugin: _Plugin) -> list[str]:
    return [path.rstrip("/").rpartition("/")[2] for path in items_of(plugin.skills)]


def _at_source(listed: Candidate, source: _Source) -> Candidate:
    if source.source == "npm" and not source.registry:
        return _in_package(listed, npm_name(source.package or ""), source.version)
    if source.source not in _GIT_SOURCES:
        where = "another npm registry" if source.source == "npm" else f"a {source.source} source"
        return _unreadable(listed, where)
    address = source.repo or source.url
    if not address:
        raise FormatError("its source names no repository")
    repository = (
        GitHubFolder.from_url(address) or GitPlace.parse(address) or GitHubFolder.parse(address)
    )
    # A listing may not name what is on this machine.
    if not repository or re.match(r"(?i)(?:git[:+])*(?:file:|/(?!/)|\.)", address):
        return _unreadable(listed, "a place that is no git address on a network")
    commit = source.sha and source.sha.lower()
    if commit and not FULL_SHA.fullmatch(commit):
        raise FormatError(f"its sha {source.sha!r:.60} is not a full commit")
    folder = repository._replace(ref=commit or source.ref or repository.ref)
    return _in_folder(listed, _inside(folder, source.path or ""))


def _inside(folder: GitHubFolder | GitPlace, path: str) -> GitHubFolder | GitPlace:
    if isinstance(folder, GitHubFolder):
        return inside(folder, path)
    if (inner := inner_path(f"{folder.path}/{path}".lstrip("/"))) is None:
        raise FormatError(f"its path {path!r:.80} leads out of its repository")
    return folder._replace(path=inner)


def _in_folder(listed: Candidate, folder: GitHubFolder | GitPlace) -> Candidate:
    page = folder.url if isinstance(folder, GitHubFolder) else listed.url
    listed = evolve(listed, id=folder.id, url=page)
    if folder.ref and FULL_SHA.fullmatch(folder.ref):
        return evolve(listed, pin=Pin(PinKind.COMMIT, folder.ref))
    return _with_ref(listed, folder.ref)


def _in_package(listed: Candidate, name: str, version: str | None) -> Candidate:
    listed = evolve(listed, id=f"npm:{name}", npm_name=name)
    if version and (exact := exact_version(version)):
        return evolve(listed, version=str(exact), pin=Pin(PinKind.VERSION, str(exact)))
    return _with_ref(evolve(listed, version=None), version)


def _with_ref(listed: Candidate, ref: str | None) -> Candidate:
    """Record a branch, tag or range, which inspection later resolves to a pin."""
    return with_ref(listed, ref) if ref else listed


def _unreadable(listed: Candidate, where: str) -> Candidate:
    # A home page on GitHub would be inspected in place of what the plugin really installs.
    url = None if GitHubFolder.from_url(listed.url) else listed.url
    return evolve(listed, url=url, notes=[f"its files are in {where}, which capscout cannot read"])
