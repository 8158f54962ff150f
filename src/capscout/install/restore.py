"""Builds a plan to reinstall a lock file's missing or changed entries, byte for byte."""

from attrs import evolve

from capscout.files.threads import run_blocking
from capscout.harnesses import Scope
from capscout.install.conflicts import OnEdit
from capscout.install.errors import InstallError
from capscout.install.lock_entry import LockEntry, PlacedEntry
from capscout.install.lock_planner import LockPlanner, for_each_entry, locked_candidate
from capscout.install.plan import Plan, RestorePlan
from capscout.install.planner import Planner, Progress, open_planner, refusal_text
from capscout.scout.scout import Scout


async def make_restore_plan(
    *,
    scope: Scope = "project",
    replace: bool = False,
    scout: Scout | None = None,
    progress: Progress = lambda doing: None,
) -> RestorePlan:
    """Fetch each missing or changed entry at its pin, check its hashes, and scan it again."""
    async with open_planner(scout, progress) as planner:
        lock, lock_planner = await run_blocking(planner.lock, scope), LockPlanner(planner, scope)
        if not lock.path.exists():
            hint = "; for the user's lock file, pass --scope user" if scope == "project" else ""
            raise InstallError(f"there is no {lock.path}; `capscout install` writes one{hint}")
        entries = {
            (e.path, e.entry.name): e for e in (*lock.missing_without_profile, *lock.installed)
        }.values()
        if lock.other_profiles and not entries:
            raise InstallError(
                f"every entry in {lock.path} belongs to another profile, such as the one"
                f" with {lock.other_profiles[0].directory}; set that profile's variable"
            )

        async def plan_or_name(placed: PlacedEntry) -> Plan | str:
            entry = placed.entry
            present, _ = await run_blocking(placed.read, entry.files)
            if present == entry.files:
                await run_blocking(_check_still_allowed, entry, planner)
                return entry.name
            on_edit = OnEdit.REPLACE if replace else OnEdit.REFUSE
            plan, payload = await lock_planner.locked(entry, on_edit)
            if plan.refusal:
                raise InstallError(plan.refusal)
            # Use the lock file's executable bits, since Windows does not store them.
            return evolve(plan, files=entry.files, payload=evolve(payload, target=placed))

        results, errors = await for_each_entry(entries, plan_or_name)
    return RestorePlan(
        lock_file=lock.path,
        plans=tuple(result for result in results if isinstance(result, Plan)),
        present=tuple(result for result in results if isinstance(result, str)),
        errors=(*lock.invalid, *errors),
    )


def _check_still_allowed(entry: LockEntry, planner: Planner) -> None:
    """Raise InstallError if a policy, a review or a scan has refused an entry since its install."""
    candidate = evolve(
        locked_candidate(entry, planner.settings, pinned=True), license=entry.license
    )
    refusal = planner.gate.refusal(candidate, None, entry.folder)
    # Old entries record no licence, so a policy on licences is left to `audit` for them.
    if refusal and (entry.license or not refusal.pending_inspection):
        raise InstallError(refusal_text(refusal))
