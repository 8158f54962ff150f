"""Find the other skills that a skill needs, in its front matter and in its relative paths."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from capscout.core.errors import FormatError
from capscout.formats.front_matter import items_of, read_page, table_of

# The specification has no such field, so these are the keys that publishers use.
_SKILL_KEYS = ("depends", "dependson", "requiresskills", "requiredskills")
_AMBIGUOUS_KEYS = ("dependencies", "requires")  # They may list programs or packages instead.
_NAME = re.compile(r"[^\W_][\w.-]*")
# It may follow a variable that stands for the skill's folder, as in `${SKILL_DIR}/../other/x`.
_UPWARD_PATH = re.compile(rb"(?:(?<=\}/)|(?<![\w./]))(?:\./)?((?:\.\./){1,8}[\w-][\w./-]{0,300})")


class NeededSkill(NamedTuple):
    name: str  # A skill's name, or for a link the sibling folder's.
    is_link: bool
    is_certain: bool  # Otherwise it counts only if the source has a skill of this name.


def skills_needed_by(files: Mapping[str, bytes]) -> list[NeededSkill]:
    """Return what the skill with these files needs beside it, each name once."""
    found: dict[str, NeededSkill] = {}
    for each in (*_declared(files), *_linked(files)):
        earlier = found.get(each.name, each)
        found[each.name] = each._replace(is_certain=each.is_certain or earlier.is_certain)
    return sorted(found.values())


def _declared(files: Mapping[str, bytes]) -> Iterator[NeededSkill]:
    fields: Mapping[str, object] = {}
    with suppress(FormatError):
        page = next((files[path] for path in files if path.lower() == "skill.md"), b"")
        fields = read_page(page).fields or {}
    metadata = table_of(fields.get("metadata"))
    for table in (fields, metadata, table_of(metadata.get("openclaw"))):
        for key in (*_SKILL_KEYS, *_AMBIGUOUS_KEYS):
            value, is_certain = table.get(key), key in _SKILL_KEYS
            if isinstance(value, dict):
                value, is_certain = table_of(value).get("skills"), True
            for name in filter(_NAME.fullmatch, items_of(value, spaced=is_certain)):
                yield NeededSkill(name, is_link=False, is_certain=is_certain)


def _linked(files: Mapping[str, bytes]) -> Iterator[NeededSkill]:
    for path, content in files.items():
        for written in set(_UPWARD_PATH.findall(content)) if b"\0" not in content else ():
            target = posixpath.normpath(posixpath.join(posixpath.dirname(path), written.decode()))
            up, name, inner = [*target.rstrip(".").split("/", 2), "", ""][:3]
            if up == ".." and name.strip("."):
                yield NeededSkill(name, is_link=True, is_certain=inner.lower() == "skill.md")
