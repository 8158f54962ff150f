"""Lists the capscout commands that a coding agent may run only with a person's approval.

`capscout setup` adds them to the agent's permission rules, so that it asks first. If the agent has
no such rules, capscout's hook checks each shell command against this list.
"""

import re

# Each entry is a subcommand, followed by any word that must also be among its arguments.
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


def guarded_commands(wildcard: str = "") -> list[str]:
    """Return each guarded command line, with `wildcard` where other options may appear."""
    return ["capscout " + " ".join(words).replace(" --", f" {wildcard}--") for words in GUARDED]


def needs_approval(command: str) -> bool:
    """Return whether a shell command runs a guarded capscout command, in any usual spelling."""
    quote, arguments = "[\"']?", r"\s(?:[^;&|\n]*\s)?"
    guarded = "|".join(f"{quote}{arguments}{quote}".join(words) for words in GUARDED)
    pattern = rf"\bcapscout(?:\.exe)?{quote}\s+{quote}(?:{guarded})\b"
    return re.search(pattern, command.replace("\\\n", " ")) is not None
