"""Plans `capscout setup` or its undo, and applies the approved plan in one transaction.

A setup edits the settings of a harness (coding agent) and installs capscout's own skills.
"""

import hashlib
import json
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import reduce
from pathlib import Path
from typing import NamedTuple

from attrs import evolve

from capscout.agent.setup.contents import SKILLS
from capscout.agent.setup.editing import Rewrite, SettingsPlan, read_settings, record_file
from capscout.core.values.jsonable import to_jsonable
from capscout.files.row_file import VERSION
from capscout.harnesses import Harness
from capscout.install import InstallError, Plan, make_plans
from capscout.install.apply import add_plan, open_changes
from capscout.install.lock import Lock, recover_installs
from capscout.install.lock_entry import PlacedEntry
from capscout.install.remove import add_removal
from capscout.scout.scout import Scout
from capscout.settings import Settings

_IN_USE_SECONDS = 10
_SAVE_SECONDS = 0.5
_MAX_WRITES = 10


class SetupPlan(NamedTuple):
    harness: Harness
    undo: bool
    settings_plan: SettingsPlan
    installs: list[Plan]
    removals: list[Path]
    refusals: list[str]  # Each says why one of capscout's skills is not installed.

    @property
    def digest(self) -> str:
        """Return a hash of the changes, which ties the user's approval to exactly this plan."""
        edits, installs = self.settings_plan, [plan.digest for plan in self.installs]
        shown = to_jsonable([edits.added, edits.removed, installs, self.removals])
        return f"sha256:{hashlib.sha256(json.dumps(shown).encode()).hexdigest()}"


async def plan_setup(scout: Scout, harness: Harness, *, undo: bool) -> SetupPlan:
    """Plan a setup or its undo. Any unedited copy of capscout's own skills is replaced."""
    settings, plans = scout.settings, list[Plan]()
    recover_installs(settings)
    settings_plan = SettingsPlan(harness, settings, undo=undo)
    if not undo and harness.skill_folder("user", settings):
        unedited = unedited_skills(harness, settings)
        for skill in SKILLS:
            replace = skill in unedited
            planned = await make_plans(
                [skill], harnesses=harness.name, scope="user", replace=replace, scout=scout
            )
            plans += planned.plans
    return SetupPlan(
        harness,
        undo,
        settings_plan,
        installs=[plan for plan in plans if plan.changes and not plan.refusal],
        removals=[each.path for each in _installed_skills(harness, settings)] if undo else [],
        refusals=[plan.refusal for plan in plans if plan.refusal],
    )


def apply_setup(plan: SetupPlan, settings: Settings) -> None:
    """Apply the approved changes to the files' current contents, which are read again first."""
    harness, shown = plan.harness, plan.settings_plan
    # A running harness keeps rewriting its state file, and could overwrite our edit.
    states = [file.path(settings).resolve() for file in harness.mcp_files if file.projects_key]
    in_use = [p for p in states if p.exists() and time.time() - p.stat().st_mtime < _IN_USE_SECONDS]
    paths = [*(path for path, _ in shown.edits), *plan.removals]
    paths += [each.destination for each in plan.installs if each.destination]
    new_folders = sorted({str(up) for path in paths for up in path.parents if not up.exists()})
    with open_changes(settings, [("user", path) for path in paths]) as changes:
        now = SettingsPlan(harness, settings, undo=plan.undo)
        if (now.added, now.removed) != (shown.added, shown.removed):
            raise InstallError("the settings have changed since they were shown; run this again")
        for path, rewrite in now.edits:
            changes.edit(path, rewrite)
        if now.added:
            now.record[-1] = evolve(now.record[-1], new_folders=(*new_folders, *now.emptied))
        record = json.dumps({"version": VERSION, "made": to_jsonable(now.record)}, indent=2)
        changes.edit(record_file(settings).path, lambda _: record.encode())
        for install in plan.installs:
            add_plan(install, changes)
        for placed in changes.lock("user").installed:
            if placed.path in plan.removals:
                add_removal(placed, changes)
    for folder in sorted(now.emptied, reverse=True):
        with suppress(OSError):
            Path(folder).rmdir()
    for path in in_use:
        if rewrites := [rewrite for edited, rewrite in now.edits if edited == path]:
            _repeat_until_kept(path, rewrites, settings)


def unedited_skills(harness: Harness, settings: Settings) -> dict[Path, Path]:
    """Map each of capscout's skills to its installed copy, leaving out copies that were edited."""
    copies = {e.path.name: e.path for e in _installed_skills(harness, settings) if not e.edits()}
    return {skill: copies[skill.name] for skill in SKILLS if skill.name in copies}


def _installed_skills(harness: Harness, settings: Settings) -> list[PlacedEntry]:
    """Return capscout's own skills in the user's folder, whichever capscout installed them."""
    folder = harness.skill_folder("user", settings)
    return [
        placed
        for placed in Lock("user", settings).installed
        if (placed.entry.harness, placed.path.parent) == (harness.name, folder)
        and any(Path(placed.entry.source).parts[-3:] == skill.parts[-3:] for skill in SKILLS)
    ]


def _repeat_until_kept(path: Path, rewrites: Sequence[Rewrite], settings: Settings) -> None:
    """Repeat the edit until a running harness stops overwriting it with its stale copy."""

    def rewrite(data: bytes | None) -> bytes | None:
        return reduce(lambda data, each: each(data), rewrites, data)

    for _ in range(_MAX_WRITES):
        time.sleep(_SAVE_SECONDS)
        with open_changes(settings, [("user", path)]) as changes:
            if rewrite(saved := read_settings(path)) == saved:
                return
            changes.edit(path, rewrite)
    raise InstallError(f"another program keeps overwriting {path}; close it, and run this again")
