"""Builds the command or settings that add a plugin to DeepSeek Harness or Claude Code."""

import json
import shlex
from typing import Any

from capscout.core.candidate import Candidate
from capscout.core.values.identity import GitPlace
from capscout.harnesses.wiring.terms import Wiring, npm_spec, pinned_place, slug_of


def dsh_plugin(candidate: Candidate) -> Wiring:
    spec = npm_spec(candidate, subfolders=True)
    return Wiring(command=spec and shlex.join(["dsh", "plugin", "--profile", "web", "add", spec]))


def claude_plugin(candidate: Candidate) -> Wiring:
    """Return settings with a pinned marketplace, since `claude plugin install` takes no pin."""
    if not (source := _pinned_source(candidate)):
        return Wiring()
    name = slug_of(candidate.distribution.plugin or candidate.name) or "plugin"
    own, plugin = f"pinned-{name}", {**candidate.distribution.plugin_entry, "name": name}
    inline = {"source": "settings", "name": own, "plugins": [{**plugin, "source": source}]}
    config = {
        "extraKnownMarketplaces": {own: {"source": inline}},
        "enabledPlugins": {f"{name}@{own}": True},
    }
    # Claude Code adds a declared marketplace when it starts, and until then cannot install from it.
    install = f"claude plugin install {name}@{own}"
    step = f"after saving its pinned settings, start Claude Code once, then run `{install}`"
    return Wiring(config=json.dumps(config, indent=2), notes=(step,))


def _pinned_source(candidate: Candidate) -> dict[str, Any] | None:
    (package, folder), place = pinned_place(candidate), GitPlace.parse(candidate.id)
    if not (pin := candidate.pin):
        return None
    if package:
        return {"source": "npm", "package": package, "version": pin.value}
    if folder and not folder.path:
        return {"source": "github", "repo": folder.full_name, "sha": pin.value}
    if folder:
        place = GitPlace(f"https://github.com/{folder.full_name}.git", folder.path)
    if place and place.path:
        return {"source": "git-subdir", "url": place.shown, "path": place.path, "sha": pin.value}
    return {"source": "url", "url": place.shown, "sha": pin.value} if place else None
