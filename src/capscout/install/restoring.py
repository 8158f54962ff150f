"""Plan to rebuild what a lock file lists, byte for byte."""

from pathlib import Path

from attrs import evolve

from capscout.files.threads import run_blocking
from capscout.harnesses import Scope
from capscout.install.contents import changes
from capscout.install.errors import InstallError
from capscout.install.judging import refusal_text
from capscout.install.lock import Locked
from capscout.install.placing import Edits
from capscout.install.plan import Plan, RestorePlan
from capscout.install.planning import Progress, open_planner
from capscout.install.replanning import Replanner, for_each_entry
from capscout.install.subject import subject_locked
from capscout.scout import Scout


async def make_restore_plan(
    *,
    scope: Scope = "project",
    replace: bool = False,
    scout: Scout | None = None,
    progress: Progress = lambda doing: None,
) -> RestorePlan:
    """Fetch each entry at its pin, check it against its hashes, and scan it afresh."""
    async with open_planner(scout, progress) as planner:
        lock, replanner = await run_blocking(planner.lock, scope), Replanner(planner, scope)
        if not lock.path.exists():
            hint = ", and the user's own is read with --scope user" if scope == "project" else ""
            raise InstallError(f"there is no {lock.path}; `capscout install` writes one{hint}")
        entries = lock.unclaimed | lock.entries
        if lock.other_profiles and not entries:
            raise InstallError(
                f"all that {lock.path} lists was installed for another profile, such as the one"
                f" with {lock.other_profiles[0].directory}; run this with that profile's variables"
            )

        async def plan(place: Path, entry: Locked) -> Plan | str:
            found = await run_blocking(entry.survey, place, entry.files, scope, planner.settings)
            if changes(entry.files, found.files):
                return await replanner.as_locked(entry, Edits.REPLACE if replace else Edits.REFUSE)
            source = (await subject_locked(entry, planner.scout, pinned=True)).candidate
            source = evolve(source, license=entry.license)
            refusal = await run_blocking(planner.gate.refusal, source, None, entry.folder)
            # An entry of the first format has no licence: `audit` reads that from its files.
            if refusal and (entry.license or not refusal.until_read):
                raise InstallError(refusal_text(refusal))
            return entry.name

        results, errors = await for_each_entry(entries, plan)
    return RestorePlan(
        lock_file=lock.path,
        plans=tuple(result for result in results if isinstance(result, Plan)),
        present=tuple(result for result in results if isinstance(result, str)),
        errors=(*lock.faults, *errors),
    )
