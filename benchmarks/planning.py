"""CPU time to plan N installs, or N updates, with N skills on the shelf. The skills are made up."""

import asyncio
import tempfile
import time
from pathlib import Path

from benchmarks.asking import row
from capscout import Scout, Settings
from capscout.install import apply_plan, make_plans, make_update_plan

SIZES = (25, 100, 400)


def publish(folder: Path, count: int, text: str) -> Path:
    for number in range(count):
        skill = folder / f"{folder.name}{number}"
        skill.mkdir(parents=True, exist_ok=True)
        page = f"---\nname: {skill.name}\ndescription: Tidy CSV files.\n---\n{text}\n"
        (skill / "SKILL.md").write_text(page)
    return folder


async def measure(root: Path, count: int) -> tuple[float, float]:
    settings = Settings(offline=True, env={}, cwd=root, home=root, data_dir=root / "data")
    async with Scout(settings, plugins=[]) as scout:
        options = {"all_skills": True, "shelf": True, "scout": scout}
        shelved = await make_plans([publish(root / "a", count, "One.")], **options)
        apply_plan(shelved, approved=shelved.digest)
        publish(root / "a", count, "Two.")
        more = publish(root / "b", count, "One.")
        began = time.process_time()
        installs = await make_plans([more], **options)
        between = time.process_time()
        updates = await make_update_plan(scout=scout)
        ended = time.process_time()
    assert len(installs.plans) == len(updates.plans) == count
    return between - began, ended - between


def main() -> None:
    row("skills", "install, s", "ms each", "update, s", "ms each")
    for count in SIZES:
        with tempfile.TemporaryDirectory() as root:
            install, update = asyncio.run(measure(Path(root).resolve(), count))
        row(str(count), install, 1000 * install / count, update, 1000 * update / count)


if __name__ == "__main__":
    main()
