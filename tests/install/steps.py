"""What a person does at the command line."""

import json
from pathlib import Path

from tests.inspection.world import PDF, capscout
from tests.servers.git import git

FILES = {"SKILL.md": PDF, "scripts/fill.py": "print('filled')\r\n"}
SKILL = Path(".claude/skills/pdf-forms")
LOCK = Path("capscout.lock")
CLAUDE = ("--harness", "claude-code")


def publish(world, files=FILES):
    world.configure()
    in_folder = {f"pdf/{path}": content for path, content in files.items()}
    return world.github.add("acme/skills", in_folder, modes={"pdf/scripts/fill.py": "100755"})


def json_of(*arguments):
    return json.loads(capscout(*arguments, "--json").stdout)


def approved(*arguments):
    return capscout(*arguments, "--approve", json_of(*arguments)["digest"])


def install(target="acme/skills/pdf", *options):
    return approved("install", target, *CLAUDE, *options)


def commit(folder):
    """Commit all that the folder holds, and return its address as a git repository."""
    git(folder, "init", "--quiet")
    git(folder, "add", "--all")
    git(folder, "commit", "--quiet", "--allow-empty", "--message=Change")
    return f"file://{Path(folder).absolute()}"
