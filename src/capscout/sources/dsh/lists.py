"""Parses the community's three lists of DeepSeek Harness plugins."""

import io
import re
from datetime import datetime
from typing import Any

from attrs import evolve, frozen

from capscout.core.candidate import Candidate, Kind
from capscout.core.errors import FormatError
from capscout.core.locations import Distribution
from capscout.core.source import SourceResult
from capscout.core.values.identity import GitHubFolder
from capscout.core.values.jsonable import from_jsonable
from capscout.core.values.text import counted
from capscout.files.formats.documents import read_json, read_text
from capscout.files.formats.front_matter import text_of
from capscout.files.formats.links import npm_name
from capscout.files.formats.records import Record, read_candidates, records_in
from capscout.files.threads import checkpoint

HARNESS = "dsh"

_ASSIGNMENT = re.compile(rb"(?:^|[\r\n])[^/\r\n]{0,9}window\.__DSH_DATA__\s*+=")
_HEADING = re.compile(r"(#{1,6})\s++(.*)")
_BULLET = re.compile(r"\s*+[-*+]\s++\**+\[([^\]]*+)\]\(([^\s)]*+)[^)]*+\)\**+(.*)")
_STARS = re.compile(r"`?⭐\ufe0f? ?(\d[\d,]{0,11})(?![\d.kK])`?")
# The first of these that starts a word of a heading gives its entries their kind.
_KINDS = {
    "skill": Kind.SKILL,
    "mcp": Kind.MCP,
    "profile": Kind.PROFILE,
    "patch": Kind.PROFILE,
    "orchestrat": Kind.ORCHESTRATOR,
    "aggregator": Kind.ORCHESTRATOR,
    "agent": Kind.AGENT,
    "ui": Kind.UI,
    "client": Kind.UI,
    "visual": Kind.UI,
    "harness": Kind.RUNTIME,
    "runtime": Kind.RUNTIME,
    "loop": Kind.WORKFLOW,
    "workflow": Kind.WORKFLOW,
}


@frozen(kw_only=True)
class _Plugin:
    name: str | None = None
    url: str | None = None
    fullName: str | None = None
    description: Any = None  # text, or text by language
    category: Any = None
    type: str | None = None
    stars: int | None = None
    pushedAt: datetime | None = None
    license: str | None = None
    npm: str | None = None
    npmName: str | None = None


def read_data_script(data: bytes) -> SourceResult:
    """Parse the object that a script assigns to `window.__DSH_DATA__`, without running it."""
    assignment = _ASSIGNMENT.search(data)
    if not assignment:
        raise FormatError("not a list of plugins: it assigns nothing to window.__DSH_DATA__")
    document = read_json(data[assignment.end() :].rstrip().removesuffix(b";"))
    return read_candidates(records_in(document, "plugins"), _plugin)


def read_plugin_list(data: bytes) -> SourceResult:
    document = read_json(data)
    if not isinstance(document, list):
        document = records_in(document, "plugins")
    return read_candidates(document, _plugin)


def _plugin(record: Record) -> Candidate:
    plugin = from_jsonable(record, _Plugin)
    folder = GitHubFolder.from_url(plugin.url) or GitHubFolder.parse(plugin.fullName or "")
    package = plugin.npm or plugin.npmName
    package = npm_name(package) if package else None
    if not (folder or package):
        raise FormatError("it names no GitHub repository or npm package")
    description, category = plugin.description, plugin.category
    if isinstance(description, dict):
        description = " ".join(text_of(description[language]) for language in sorted(description))
    if isinstance(category, dict):
        category = category.get("title") or category.get("id")
    listed = _in_folder(folder) if folder else Candidate(id=f"npm:{package}", name=str(package))
    return evolve(
        listed,
        name=plugin.name or listed.name,
        kind=_kind_named_by(plugin.type or ""),
        description=description,
        category=category,
        stars=plugin.stars,
        updated_at=plugin.pushedAt,
        license=plugin.license,
        npm_name=package,
        available_in=HARNESS,
    )


def read_harness_list(data: bytes) -> SourceResult:
    """Parse a Markdown page of linked bullets, whose headings give their kinds."""
    candidates, elsewhere, heading, kind, fenced = [], 0, "", Kind.PLUGIN, False
    for line in io.StringIO(read_text(data), newline=None):
        checkpoint()
        fenced ^= line.lstrip().startswith("```")
        if fenced:
            continue
        if (title := _HEADING.match(line)) and len(title[1]) == 2:
            heading = title[2].strip("*`# \t")
            kind = _kind_named_by(heading)
        elif line.lstrip().startswith(("- ", "* ", "+ ")):
            bullet = _BULLET.match(line)
            if bullet and (folder := GitHubFolder.from_url(bullet[2])):
                listed = _bullet(folder, bullet[1], bullet[3])
                candidates.append(evolve(listed, kind=kind, category=heading or None))
            elif not (bullet and bullet[2].startswith("#")):  # the page's table of contents
                elsewhere += 1
    if not candidates and not heading:
        raise FormatError("not a list of plugins: it has no headings and no links to GitHub")
    note = f"left out {counted(elsewhere, 'bullet')} with no repository" if elsewhere else None
    return SourceResult(candidates, note=note)


def _bullet(folder: GitHubFolder, label: str, rest: str) -> Candidate:
    listed, stars = _in_folder(folder), _STARS.search(rest)
    return evolve(
        listed,
        # A folder is often called just `plugin`, and then the label has the name.
        name=(folder.path and label.rpartition("/")[2].strip()) or listed.name,
        description=_STARS.sub("", rest).strip().lstrip("—–-: "),
        stars=int(stars[1].replace(",", "")) if stars else None,
    )


def _in_folder(folder: GitHubFolder) -> Candidate:
    return Candidate(
        id=folder.id,
        name=folder.path.rpartition("/")[2] or folder.repo,
        url=folder.url,
        available_in=HARNESS,
        distribution=Distribution(ref=folder.ref),
    )


def _kind_named_by(text: str) -> Kind:
    words = re.findall(r"[a-z]+", text.lower())
    named = (kind for start, kind in _KINDS.items() if any(w.startswith(start) for w in words))
    return next(named, Kind.PLUGIN)
