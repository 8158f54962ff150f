"""Finds the other skills that a skill needs, from its front matter and its `../` paths."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from capscout.core.errors import FormatError
from capscout.files.formats.front_matter import items_of, normalised_keys, read_markdown

# The specification has no such field, so these are the keys that publishers use.
_SKILL_KEYS = ("depends", "dependson", "requiresskills", "requiredskills")
_AMBIGUOUS_KEYS = ("dependencies", "requires")  # They may list programs or packages instead.
_NAME = re.compile(r"[^\W_][\w.-]*")
# The path may follow a variable for the skill's folder, as in `${SKILL_DIR}/../other/x`.
_UPWARD_PATH = re.compile(rb"(?:(?<=\}/)|(?<![\w./]))(?:\./)?((?:\.\./){1,8}[\w-][\w./-]{0,300})")

_RELATED = rb"(?i)\b(?:see also|related|further reading|next steps|alternatives?)\b"
_HEADING = re.compile(rb"(#{1,6})[ \t]")


class NeededSkill(NamedTuple):
    name: str  # A skill's name, or for a link the sibling folder's.
    is_link: bool
    is_certain: bool  # If false, the need counts only if the source has a skill of this name.


def skills_needed_by(files: Mapping[str, bytes]) -> list[NeededSkill]:
    """Return what the skill with these files needs beside it, each name once."""
    found: dict[str, NeededSkill] = {}
    for each in (*_declared(files), *_linked(files, related=False)):
        earlier = found.get(each.name, each)
        found[each.name] = each._replace(is_certain=each.is_certain or earlier.is_certain)
    return sorted(found.values())


def skills_mentioned_by(files: Mapping[str, bytes]) -> list[str]:
    """Return the siblings that it links to only as further reading."""
    mentioned = {each.name for each in _linked(files, related=True) if each.is_certain}
    return sorted(mentioned - {each.name for each in skills_needed_by(files)})


def _declared(files: Mapping[str, bytes]) -> Iterator[NeededSkill]:
    fields: Mapping[str, object] = {}
    with suppress(FormatError):
        markdown = next((files[path] for path in files if path.lower() == "skill.md"), b"")
        fields = read_markdown(markdown).fields or {}
    metadata = normalised_keys(fields.get("metadata"))
    for table in (fields, metadata, normalised_keys(metadata.get("openclaw"))):
        for key in (*_SKILL_KEYS, *_AMBIGUOUS_KEYS):
            value, is_certain = table.get(key), key in _SKILL_KEYS
            if isinstance(value, dict):
                value, is_certain = normalised_keys(value).get("skills"), True
            for name in filter(_NAME.fullmatch, items_of(value, spaced=is_certain)):
                yield NeededSkill(name, is_link=False, is_certain=is_certain)


def _linked(files: Mapping[str, bytes], *, related: bool) -> Iterator[NeededSkill]:
    """Yield the siblings that paths lead to: those under "See also", or else all the others."""
    for path, content in files.items():
        if b"../" not in content or b"\0" in content:
            continue
        lines = (
            _lines_with_see_also(content) if path.lower().endswith(".md") else [(content, False)]
        )
        text = b"\n".join(line for line, is_related in lines if is_related == related)
        for written in set(_UPWARD_PATH.findall(text)):
            target = posixpath.normpath(posixpath.join(posixpath.dirname(path), written.decode()))
            up, name, inner = [*target.rstrip(".").split("/", 2), "", ""][:3]
            if up == ".." and name.strip("."):
                yield NeededSkill(name, is_link=True, is_certain=inner.lower() == "skill.md")


def _lines_with_see_also(markdown: bytes) -> Iterator[tuple[bytes, bool]]:
    """Yield each line, and whether it stands under a heading or a label such as "See also"."""
    section_level, is_labelled = 0, False
    for line in markdown.splitlines():
        if heading := _HEADING.match(line):
            if not section_level or len(heading[1]) <= section_level:
                section_level = len(heading[1]) if re.search(_RELATED, line) else 0
            is_labelled = False
        elif line.strip() and not (is_labelled and line.lstrip().startswith((b"- ", b"* "))):
            is_labelled = bool(re.match(_RELATED, line.lstrip(b" >*_-(")))
        yield line, bool(section_level) or is_labelled or b"see also" in line.lower()
