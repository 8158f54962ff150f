"""`capscout usage` on 2 GB of transcripts: a first run, then with nothing new and with a little.

python -m benchmarks.usage [MEGABYTES]
"""

import json
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

SKILLS = [f"skill-{number}" for number in range(150)]
CODE = 'def total(cart):\n    return sum(item["price"] for item in cart.items)\n'


def conversation(chance: random.Random, size: int) -> tuple[bytes, int]:
    """Return about `size` bytes in Claude Code's format, and the number of skill uses in them."""
    lines, uses = [], 0
    common = {"sessionId": chance.randbytes(16).hex(), "timestamp": "2026-06-01T09:00:00.000Z"}
    while size > 0:
        name = chance.choices(["Bash", "Edit", "mcp__notes__find", "Skill"], [60, 30, 8, 2])[0]
        arguments = {"command": "pytest -q", "text": CODE * chance.randrange(20)}
        if name == "Skill":
            arguments, uses = {"skill": chance.choice(SKILLS)}, uses + 1
        id = f"toolu_{chance.randbytes(12).hex()}"
        call = {"type": "tool_use", "id": id, "name": name, "input": arguments}
        # Most results are a few kilobytes, and now and then one is an image of several megabytes.
        result = CODE * min(80_000, int(20 * chance.paretovariate(1.1)))
        answer = {"type": "tool_result", "tool_use_id": id, "content": result}
        for role, block in (("assistant", call), ("user", answer)):
            lines.append(json.dumps({"type": role, "message": {"content": [block]}, **common}))
            size -= len(lines[-1])
    return "\n".join([*lines, ""]).encode(), uses


def run(title: str, home: Path, expected: int) -> None:
    environment = {"HOME": str(home), "PATH": os.environ["PATH"]}
    command = [sys.executable, "-m", "capscout", "usage", "--json"]
    with subprocess.Popen(command, cwd=home, env=environment, stdout=subprocess.PIPE) as process:
        counted = sum(row["uses"] for row in json.load(process.stdout)["installed"])
        _, _, used = os.wait4(process.pid, 0)
    assert counted == expected, f"counted {counted} uses of {expected}"
    print(
        f"{title}: {used.ru_utime + used.ru_stime:.2f} s of CPU, "
        f"{used.ru_maxrss / 1024:.0f} MB of memory, {counted:,} uses"
    )


def main(megabytes: int) -> None:
    chance, uses = random.Random(0), 0
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        for name in SKILLS:
            (home / ".claude/skills" / name).mkdir(parents=True)
            text = f"---\nname: {name}\ndescription: Does a job.\n---\n"
            (home / ".claude/skills" / name / "SKILL.md").write_text(text)
        (projects := home / ".claude/projects/shop").mkdir(parents=True)
        written = files = 0
        while written < megabytes * 2**20:
            content, count = conversation(chance, 2**20)
            # A quarter of it all is one very long conversation.
            files += written > megabytes * 2**18
            with open(projects / f"{files}.jsonl", "ab") as file:
                written, uses = written + file.write(content), uses + count
        print(f"{written / 2**30:.2f} GB in {files + 1:,} files")
        run("first run", home, uses)
        run("nothing new", home, uses)
        content, count = conversation(chance, 2**20)
        with open(projects / "0.jsonl", "ab") as file:
            file.write(content)
        run("1 MB added to the longest", home, uses + count)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 2048)
