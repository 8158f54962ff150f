"""The capscout commands that an agent may run only with a person's approval."""

import re

# Each is a command's name, then any word that must also be among its arguments.
GUARDED = (
    ("install",),
    ("update",),
    ("restore",),
    ("accept",),
    ("audit", "--accept"),
    ("setup",),
    ("sync",),
    ("catalogue", "adopt"),
    ("catalogue", "import"),
    ("store", "push"),
)

_QUOTE = "[\"']?"
_ARGUMENTS = r"\s(?:[^;&|\n]*\s)?"
PATTERN = rf"\bcapscout(?:\.exe)?{_QUOTE}\s+{_QUOTE}(?:{{}})\b".format(
    "|".join(f"{_QUOTE}{_ARGUMENTS}{_QUOTE}".join(words) for words in GUARDED)
)


def needs_approval(command: str) -> bool:
    """Say whether a shell command runs a guarded capscout command, in any usual spelling."""
    return re.search(PATTERN, command.replace("\\\n", " ")) is not None
