"""Formats a candidate (a search result) as an install argument for capscout, npm or pnpm.

The argument includes the candidate's pin: the exact commit or version that was inspected.
"""

import re
import shlex

from capscout.core.candidate import Candidate, Pin, PinKind, origin_of
from capscout.core.values.identity import GitHubFolder

# Untrusted text that matches this cannot be read as an option, and needs no shell quoting.
SAFE_WORD = re.compile(r"\w[\w.+-]*", re.ASCII)


def portable_id(candidate: Candidate) -> str:
    """Return an id that is enough to fetch the candidate without the report it came in."""
    name, owner = (origin_of(candidate) or candidate).id, candidate.distribution.owner
    shared_slug = name.startswith("clawhub:") and "/" not in name and owner
    return name.replace(":", f":{owner}/", 1) if shared_slug else name


def pinned_target(name: str, pin: Pin | None) -> str:
    """Return the name with its pin, as `capscout install` takes it."""
    return f"{name}{'#' if name.startswith('git:') else '@'}{pin.value}" if pin else name


def install_command(*candidates: Candidate, harness: str | None = None) -> str:
    targets = [*dict.fromkeys(pinned_target(portable_id(each), each.pin) for each in candidates)]
    options = [f"--harness={harness}"] if harness else []
    options += ["--"] if any(target.startswith("-") for target in targets) else []
    return shlex.join(["capscout", "install", *options, *targets])


def slug_of(name: str) -> str:
    """Return the name's words in lower case, joined by hyphens. Non-Latin letters are kept."""
    return "-".join(re.findall(r"[^\W_]+", name.lower()))[:64].rstrip("-")


def pinned_source(candidate: Candidate) -> tuple[str | None, GitHubFolder | None]:
    """Return (npm package, GitHub folder) for the candidate's pin. At most one of them is set."""
    origin, pin = origin_of(candidate), candidate.pin
    if not (origin and pin and SAFE_WORD.fullmatch(pin.value)):
        return None, None
    if pin.kind == PinKind.VERSION and re.match(r"npm:[@\w]", origin.id):
        return origin.id.removeprefix("npm:"), None
    if pin.kind == PinKind.COMMIT and origin.id.startswith("github:"):
        return None, GitHubFolder.parse(origin.id, pin.value)
    return None, None


def npm_spec(candidate: Candidate, *, subfolders: bool) -> str | None:
    """Return the pinned package spec for npm. Pass `subfolders` for pnpm, which supports them."""
    name, folder = pinned_source(candidate)
    if name and candidate.pin:
        return f"{name}@{candidate.pin.value}"
    if folder and (subfolders or not folder.path):
        return f"github:{folder.full_name}#{folder.ref}" + (folder.path and f"&path:/{folder.path}")
    return None
