"""Plans an MCP server or a plugin, which is a command or a config entry and not a set of files."""

from collections.abc import Mapping
from typing import Any

from attrs import evolve

from capscout.core.candidate import Kind
from capscout.files.formats.package import read_package
from capscout.harnesses.registration import registration_for
from capscout.harnesses.registration.servers import Registration
from capscout.harnesses.servers.launch import read_launch
from capscout.inspection.results import InspectedFiles
from capscout.install.destinations import harness_or_any
from capscout.install.errors import InstallError
from capscout.install.lock_entry import LockEntry
from capscout.install.plan import Plan, with_refusal
from capscout.scout.history import saved_candidate
from capscout.settings import Settings


def with_registration(
    plan: Plan, inspected: InspectedFiles, settings: Settings
) -> tuple[Plan, Registration]:
    """Return the plan with the pinned command or config that adds the candidate to a harness."""
    candidate, files = inspected.inspection.candidate, inspected.fetched.files
    # The secrets and arguments of a server on npm are in its listing in the MCP registry.
    name = read_package(files).registry_name
    listing = saved_candidate(f"mcp:{name}", settings) if name else None
    if listing and listing.npm_name == candidate.npm_name:
        candidate = evolve(candidate, needs=listing.needs, distribution=listing.distribution)
    registration = registration_for(candidate, files, plan.harness, plan.scope)
    if plan.refusal or not (registration.command or registration.config):
        cause = "; ".join(registration.lacks) or "follow its README"
        refusal = f"capscout knows no pinned way to set up this {plan.kind}; {cause}"
        return with_refusal(plan, refusal), registration
    configs = harness_or_any(plan.harness).mcp_files if plan.kind == Kind.MCP else ()
    return evolve(
        plan,
        command=registration.command,
        config=registration.config,
        config_file=next((f.path(settings) for f in configs if f.scope == plan.scope), None),
        secrets=registration.secrets,
        notes=tuple(dict.fromkeys([*plan.notes, *registration.notes])),
    ), registration


def server_to_write(
    plan: Plan, registration: Registration, previous: LockEntry | None
) -> tuple[str, dict[str, Any]] | None:
    """Return the server's name and its entry for the config file, or None if it is incomplete."""
    if previous and previous.server:
        return previous.name, _repinned(previous.server, registration)
    if plan.refusal or registration.lacks or not registration.entry:
        return None
    name, entry = registration.entry
    return name, dict(entry)


def _repinned(locked: Mapping[str, Any], registration: Registration) -> dict[str, Any]:
    """Return a locked server's entry at the new pin, with its other arguments as they were.

    A lock file is untrusted, so the entry must start the very package that was just scanned.
    """
    if not registration.entry:
        raise InstallError("its source is no longer a server")
    _, new_entry = registration.entry
    if new_entry.keys().isdisjoint(("command", "args")):
        if "command" in locked or hosted_url(locked) != hosted_url(new_entry):
            raise InstallError("its locked entry is not that of a hosted server; install it again")
        return dict(locked)
    new, old = read_launch(dict(new_entry)), read_launch(dict(locked))
    if (old.command, old.args[:1]) != (new.command, new.args[:1]) or old.url:
        raise InstallError("its locked entry starts something else; install it again")
    count = 2 if new.command == "npx" else 3  # These first arguments name the package.
    args = [*new.args[:count], *old.args[count:]]
    return {**locked, **({"args": args} if "args" in locked else {"command": [new.command, *args]})}


def hosted_url(server: Mapping[str, Any]) -> str | None:
    return None if "command" in server else read_launch(dict(server)).url
