"""capscout's own skills, which a setup installs, keeps up to date and removes."""

import shlex
from pathlib import Path

from capscout.agent.setup.additions import SKILLS
from capscout.harnesses import Harness
from capscout.install import Plan, make_plans
from capscout.install.lock import Locked, read_lock
from capscout.scout import Scout
from capscout.settings import Settings


def install_command(harness: Harness) -> str:
    return f"capscout install {shlex.join(map(str, SKILLS))} --harness {harness.name} --scope user"


def installed_skills(harness: Harness, settings: Settings) -> dict[Path, Locked]:
    """Return those in this profile's folder, from whichever copy of capscout they came."""
    folder = harness.skill_folder("user", settings)
    return {
        place: entry
        for place, entry in read_lock("user", settings).entries.items()
        if (entry.harness, place.parent) == (harness.name, folder)
        and any(Path(entry.source).parts[-3:] == skill.parts[-3:] for skill in SKILLS)
    }


def unedited_skills(harness: Harness, settings: Settings) -> dict[Path, Path]:
    """Map each shipped skill to its installed copy, if the user has not edited that."""
    places = {
        place.name: place
        for place, entry in installed_skills(harness, settings).items()
        if not entry.edits(place, "user", settings)
    }
    return {skill: places[skill.name] for skill in SKILLS if skill.name in places}


async def plan_skills(harness: Harness, settings: Settings, scout: Scout) -> list[Plan]:
    """Plan their installs. An unedited copy is replaced, even one from another environment."""
    if not harness.skill_folder("user", settings):
        return []
    unedited, plans = unedited_skills(harness, settings), list[Plan]()
    for skill in SKILLS:
        planned = await make_plans(
            [skill], harnesses=harness.name, scope="user", replace=skill in unedited, scout=scout
        )
        plans += planned.plans
    return plans
