"""Generates the command or settings that add an MCP server or a plugin to a coding agent.

The result installs exactly the version that capscout inspected. Nothing is run here.
"""

import json
import shlex
from collections.abc import Mapping
from typing import Any

from attrs import evolve

from capscout.core.candidate import Candidate, Kind
from capscout.core.values.identity import GitLocation
from capscout.files.formats.package import PLUGIN_MANIFEST, read_package
from capscout.harnesses.harness import Harness
from capscout.harnesses.paths import Scope
from capscout.harnesses.registration.launches import secrets_of, server_spec
from capscout.harnesses.registration.servers import Registration, register_server
from capscout.harnesses.table import HARNESSES, harness_named
from capscout.harnesses.targets import npm_spec, pinned_source, slug_of

# dsh is DeepSeek Harness, a coding agent whose plugins are npm packages.
_DSH_KINDS = (Kind.PROFILE, Kind.ORCHESTRATOR, Kind.UI, Kind.RUNTIME, Kind.WORKFLOW)
_NPM_PLUGIN_HOSTS = {harness.name for harness in HARNESSES if harness.plugin_format == "npm"}


def registration_for(
    candidate: Candidate, files: Mapping[str, bytes], harness: str | None, scope: Scope = "project"
) -> Registration:
    """Return how to add the candidate. It is empty for skills, agents and unknown kinds."""
    if candidate.kind in (Kind.SKILL, Kind.AGENT):
        return Registration()
    row, package = harness_named(harness) if harness else Harness("", ""), read_package(files)
    is_for_dsh = not _NPM_PLUGIN_HOSTS.isdisjoint([row.name, *candidate.available_in])
    is_for_dsh = is_for_dsh and PLUGIN_MANIFEST not in files
    registration = Registration()
    if candidate.kind == Kind.MCP and not (package.for_dsh and is_for_dsh):
        ascii_name = candidate.name.rpartition("/")[2].encode("ascii", "ignore").decode()
        name = slug_of(ascii_name) or "server"
        registration = register_server(name, server_spec(candidate, package, name), row, scope)
    elif package.for_dsh or is_for_dsh or candidate.kind in _DSH_KINDS:
        if spec := npm_spec(candidate, subfolders=True):
            registration = Registration(command=f"dsh plugin --profile web add {shlex.quote(spec)}")
    elif candidate.kind == Kind.PLUGIN:
        registration = _marketplace_plugin(candidate, row)
    notes = (*(f"not complete: {lack}" for lack in registration.lacks), *registration.notes)
    return evolve(registration, secrets=registration.secrets or secrets_of(candidate), notes=notes)


def _marketplace_plugin(candidate: Candidate, harness: Harness) -> Registration:
    """Return settings that declare a one-plugin marketplace at the inspected version.

    `claude plugin install` cannot select a version itself.
    """
    if not (source := _plugin_source(candidate)):
        return Registration()
    name = slug_of(candidate.distribution.plugin or candidate.name) or "plugin"
    own, plugin = f"pinned-{name}", {**candidate.distribution.plugin_entry, "name": name}
    inline = {"source": "settings", "name": own, "plugins": [{**plugin, "source": source}]}
    config = {
        "extraKnownMarketplaces": {own: {"source": inline}},
        "enabledPlugins": {f"{name}@{own}": True},
    }
    # Claude Code adds a declared marketplace when it starts, and until then cannot install from it.
    install = f"claude plugin install {name}@{own}"
    notes = [f"after saving its pinned settings, start Claude Code once, then run `{install}`"]
    if harness.name and harness.plugin_format != "marketplace":
        advice = f"in {harness.name}, install its skills one by one"
        notes.insert(0, f"it is set up as a Claude Code plugin; {advice}")
    return Registration(config=json.dumps(config, indent=2), notes=tuple(notes))


def _plugin_source(candidate: Candidate) -> dict[str, Any] | None:
    (package, folder), repository = pinned_source(candidate), GitLocation.parse(candidate.id)
    if not (pin := candidate.pin):
        return None
    if package:
        return {"source": "npm", "package": package, "version": pin.value}
    if folder and not folder.path:
        return {"source": "github", "repo": folder.full_name, "sha": pin.value}
    if folder:
        repository = GitLocation(f"https://github.com/{folder.full_name}.git", folder.path)
    if repository and repository.path:
        return {
            "source": "git-subdir",
            "url": repository.shown,
            "path": repository.path,
            "sha": pin.value,
        }
    return {"source": "url", "url": repository.shown, "sha": pin.value} if repository else None
