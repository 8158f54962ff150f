"""Checks a candidate's own package and its pinned dependencies for known malware and flaws.

This module lists the packages and turns advisories into findings. `privacy` decides which names
may be sent, and `osv` asks the OSV database about them.
"""

import asyncio
import re
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from attrs import frozen

from capscout.core.candidate import Candidate, origin_of
from capscout.core.errors import FormatError, SourceFailure
from capscout.core.protocols.http import Http
from capscout.core.protocols.inspection import Fetched
from capscout.core.risk.findings import Finding, Severity
from capscout.core.values.text import counted, listed, printable, shorten
from capscout.files.formats.documents import read_json
from capscout.files.formats.pinned_dependencies import (
    NPM,
    PYPI,
    Dependency,
    PackageVersion,
    read_dependencies,
)
from capscout.files.formats.records import table
from capscout.files.formats.versions import exact_version
from capscout.files.threads import run_blocking
from capscout.harnesses.servers.launch import Launch, read_launch
from capscout.harnesses.servers.program import program_of, shell_commands
from capscout.inspection.advisories.osv import API_URL, Advisory, Osv
from capscout.inspection.gate.rejections import KNOWN_MALWARE, KNOWN_VULNERABILITY
from capscout.settings import Settings

_MAX_PACKAGES = 10_000
_TIMEOUT_SECONDS = 40  # OSV itself allows a batch 35 seconds.
_SERVER_CONFIG_FILES = ("mcp.json", "plugin.json", "gemini-extension.json")
_REGISTRY_OPTION = re.compile(r"(?i)^(?:--|npm_config_|uv_|pip_)[\w-]*(?:registry|index)")


@frozen
class AdvisoryCheck:
    """What OSV reported. Unless the check is complete, malware found earlier still counts."""

    findings: tuple[Finding, ...] = ()
    unchecked: tuple[str, ...] = ()  # The packages that were not checked, and why.
    is_complete: bool = False
    has_failed: bool = False  # OSV could not be reached.


def osv_url(settings: Settings) -> str | None:
    """Return OSV's address, or None if the user has switched it off."""
    options = settings.source("osv")
    is_on = options.get("enabled", bool)
    if is_on is None:
        is_on = settings.env.get("CAPSCOUT_OUTSIDE") != "configured" or "osv" in settings.sources
    return options.url(API_URL) if is_on else None


async def check_candidate(
    candidate: Candidate, fetched: Fetched, settings: Settings, http: Http
) -> AdvisoryCheck:
    """Check a fetched candidate. No name is sent if the candidate is private or local."""
    source, own = (origin_of(candidate) or candidate).id, []
    if source.startswith("npm:") and fetched.pin:
        own = [Dependency(PackageVersion(NPM, source[4:], fetched.pin.value), "package.json")]
    has_stars = candidate.stars is not None and "github" in candidate.sources
    return await check_packages(fetched.files, own, settings, http, source, has_stars=has_stars)


async def check_packages(
    files: Mapping[str, bytes],
    others: Sequence[Dependency],
    settings: Settings,
    http: Http,
    source: str | None,
    *,
    has_stars: bool = False,
) -> AdvisoryCheck:
    """Check the packages that the files pin, and `others`, as far as `privacy.shareable` allows."""
    if not (url := osv_url(settings)):
        return AdvisoryCheck()
    pinned, problems = await run_blocking(read_dependencies, files)
    pinned += await run_blocking(list, _bundled_server_packages(files))
    if source:  # With no source, a range does not say which registry the package comes from.
        pinned += _ranged_dependencies(files, {each.package.name for each in pinned})
    every = list({each.package: each for each in reversed([*others, *pinned])}.values())

    def unchecked(count: int, cause: str) -> tuple[str, ...]:
        parts = [f"the packages in {problem}" for problem in problems]
        parts += [f"{counted(count, 'package')}, as {cause}"] if count else []
        return tuple(printable(shorten(f"not checked with OSV: {part}", 300)) for part in parts)

    if not every:
        return AdvisoryCheck(unchecked=unchecked(0, ""), is_complete=not problems)
    if len(every) > _MAX_PACKAGES:
        return AdvisoryCheck(unchecked=unchecked(len(every), f"the limit is {_MAX_PACKAGES:,}"))
    if http.offline:
        return AdvisoryCheck((), unchecked(len(every), "capscout is offline"), has_failed=True)
    from capscout.inspection.advisories.privacy import shareable

    try:
        # At least half of the remaining time is left for scanning the files.
        async with asyncio.timeout(min(_TIMEOUT_SECONDS, (http.deadline - time.monotonic()) / 2)):
            sent = await shareable(every, source, settings, http, has_stars=has_stars)
            paths = {each.package: each.path for each in sent}
            advisories, in_doubt = await Osv(url, http).advisories(sorted(paths))
    except (SourceFailure, TimeoutError) as failure:
        cause = f"OSV could not be reached ({str(failure) or 'no answer in time'})"
        return AdvisoryCheck(unchecked=unchecked(len(every), cause), has_failed=True)
    left = unchecked(len(every) - len(sent), "the source is not known to be public")
    findings = tuple(_finding(each, paths[each.package]) for each in advisories)
    doubt = f"not checked with OSV: the unpinned {listed(in_doubt)}; some versions have advisories"
    return AdvisoryCheck(findings, (*left, printable(doubt)) if in_doubt else left, not left)


def server_packages(launch: Launch, config_file: str) -> Iterator[Dependency]:
    """Yield the npm and Python packages that an MCP server's command downloads and starts."""
    for command in shell_commands(launch):
        program = program_of(command)
        if not (program.runs and (program.is_npm or program.command in ("uvx", "pipx"))):
            continue
        words = [*(command.command or "").split(), *command.args]
        spec = re.compile(rf"{re.escape(program.runs)}(?:\[[\w,-]*\])?(?:@|==)v?(\d+\.\d[\w.+!-]*)")
        version = next((found[1] for found in map(spec.fullmatch, words) if found), "")
        if program.is_npm and not exact_version(version):
            version = ""  # To npm, a version such as 1.2 is a range.
        package = PackageVersion(NPM if program.is_npm else PYPI, program.runs, version)
        has_own_index = any(map(_REGISTRY_OPTION.search, (*words, *launch.env)))
        yield Dependency(package, config_file, has_own_index=has_own_index)


def _ranged_dependencies(files: Mapping[str, bytes], pinned: set[str]) -> Iterator[Dependency]:
    """Yield the top `package.json`'s other dependencies, which OSV can check only by name."""
    with suppress(FormatError):  # `read_dependencies` reports a broken file.
        manifest = table(read_json(files.get("package.json", b"{}")))
        for key in ("dependencies", "optionalDependencies"):
            for name, spec in table(manifest.get(key)).items():
                if name not in pinned and not re.search("[:/]", str(spec)):  # Skip URLs and paths.
                    yield Dependency(PackageVersion(NPM, name, ""), "package.json")


def _bundled_server_packages(files: Mapping[str, bytes]) -> Iterator[Dependency]:
    for path in (path for path in files if path.lower().endswith(_SERVER_CONFIG_FILES)):
        servers: Mapping[str, object] = {}
        with suppress(FormatError):  # No harness would start what it cannot parse.
            document = table(read_json(files[path]))
            servers = table(document.get("mcpServers") or document.get("servers") or document)
        for entry in servers.values():
            with suppress(FormatError):
                yield from server_packages(read_launch(entry), path)


def _finding(advisory: Advisory, path: str) -> Finding:
    package = f"{advisory.package.name} {advisory.package.version}".strip()
    without_fix = {None: "its details were not fetched", "": "no fix is known"}
    fix = without_fix.get(advisory.fixed, f"fixed in {advisory.fixed}")
    parts = (f"{package} has {advisory.id}", "" if advisory.is_malware else fix, advisory.summary)
    rule, severity, why = (
        (KNOWN_MALWARE, Severity.CRITICAL, "OSV lists a package that it installs as malware.")
        if advisory.is_malware
        else (KNOWN_VULNERABILITY, Severity.WARNING, "A package that it installs has a known flaw.")
    )
    excerpt = shorten(printable("; ".join(filter(None, parts))), 300)
    return Finding(rule=rule, severity=severity, path=path, line=None, excerpt=excerpt, why=why)
