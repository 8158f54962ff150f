"""What in a skill's own files keeps a harness from offering it to the model."""

import os
from codecs import BOM_UTF8

from capscout.core.candidate import Candidate, with_installation
from capscout.core.errors import FormatError
from capscout.files.files import read_bytes
from capscout.files.formats.documents import read_yaml
from capscout.files.formats.front_matter import read_page
from capscout.harnesses.config_files import as_table
from capscout.harnesses.harness import Obstacle
from capscout.harnesses.walk import is_skill_file

_BY_NOTE = {
    "it has no front": Obstacle.NO_FRONT_MATTER,
    "a comment stands above": Obstacle.NO_FRONT_MATTER,
    "its front matter is not valid": Obstacle.INVALID_YAML,
    "it has no name": Obstacle.NO_NAME,
    "it has no description": Obstacle.NO_DESCRIPTION,
    "its description is over": Obstacle.LONG_DESCRIPTION,
}


def with_obstacles(skill: Candidate, data: bytes) -> Candidate:
    """Return the skill with the obstacles that the bytes of its SKILL.md show."""
    found = [o for note in skill.notes for start, o in _BY_NOTE.items() if note.startswith(start)]
    if data.startswith(BOM_UTF8):
        found.append(Obstacle.BYTE_ORDER_MARK)
    if b"paths:" in data and as_table(read_page(data).fields).get("paths"):
        found.append(Obstacle.PATHS)
    return with_installation(skill, obstacles=tuple(each.name for each in found))


def is_misnamed(file: str) -> bool:
    """Say whether a harness that opens SKILL.md misses this file, which depends on the disk."""
    folder, name = os.path.split(file)
    return name != "SKILL.md" and not os.path.exists(os.path.join(folder, "SKILL.md"))


def is_explicit_only(file: str) -> bool:
    """Say whether a skill's `agents/openai.yaml` lets only a person call it."""
    if not is_skill_file(file):
        return False
    try:
        document = read_yaml(read_bytes(f"{os.path.dirname(file)}/agents/openai.yaml"))
    except (OSError, FormatError):
        return False  # Codex too offers a skill whose file it cannot read.
    return as_table(as_table(document).get("policy")).get("allow_implicit_invocation") is False
