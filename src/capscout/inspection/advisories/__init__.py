"""Ask OSV about a candidate's package and pinned dependencies, and report what it knows."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import partial

from attrs import frozen

from capscout.core.candidate import Candidate, origin_of
from capscout.core.errors import SourceFailure
from capscout.core.protocols.http import Http
from capscout.core.protocols.inspection import Fetched
from capscout.core.risk.findings import SEVERITY_ORDER, Finding, ScanResult, Severity
from capscout.core.values.text import counted, printable, shorten
from capscout.files.formats.dependencies import NPM, Dependency, Package, read_dependencies
from capscout.files.threads import run_blocking
from capscout.inspection.advisories.osv import API_URL, Advisory, Osv
from capscout.inspection.advisories.servers import bundled_packages
from capscout.inspection.gate.rejections import (
    KNOWN_MALWARE,
    KNOWN_VULNERABILITY,
    Scan,
    known_malware,
)
from capscout.settings import Settings

MOST_PACKAGES = 10_000
_PATIENCE_SECONDS = 40  # OSV gives a batch 35

Chooser = Callable[[Sequence[Dependency]], Awaitable[Sequence[Dependency]]]


@frozen
class Advisories:
    """What OSV said. With `is_complete` false, what an earlier check found still stands."""

    findings: tuple[Finding, ...] = ()
    gaps: tuple[str, ...] = ()  # what was not checked, and why
    is_complete: bool = False
    has_failed: bool = False  # OSV could not be reached

    def added_to(self, result: ScanResult, content: Scan, settings: Settings) -> ScanResult:
        """Return the scan's result with these findings, the worst first."""
        earlier = [] if self.is_complete else known_malware(content, settings)
        findings = dict.fromkeys((*result.findings, *self.findings, *earlier))
        worst_first = sorted(findings, key=lambda finding: SEVERITY_ORDER[finding.severity])
        return ScanResult(tuple(worst_first), result.unread)


def osv_url(settings: Settings) -> str | None:
    """Return OSV's address, or None if the user has switched it off."""
    table = settings.source("osv")
    is_on = table.get("enabled", bool)
    if is_on is None:
        is_on = settings.env.get("CAPSCOUT_OUTSIDE") != "configured" or "osv" in settings.sources
    return table.url(API_URL) if is_on else None


async def check_candidate(
    candidate: Candidate, fetched: Fetched, settings: Settings, http: Http
) -> Advisories:
    """Check an outside candidate. Nothing is sent about one that is private or on this machine."""
    source = (origin_of(candidate) or candidate).id
    own = []
    if source.startswith("npm:") and fetched.pin:
        own = [Dependency(Package(NPM, source[4:], fetched.pin.value), "package.json")]
    has_stars = candidate.stars is not None and "github" in candidate.sources

    async def choose(dependencies: Sequence[Dependency]) -> Sequence[Dependency]:
        from capscout.inspection.advisories.privacy import is_public

        return dependencies if await is_public(source, settings, http, has_stars=has_stars) else ()

    return await _check(fetched.files, own, choose, settings, http)


async def check_installed(
    origin: str | None,
    files: Mapping[str, bytes],
    started: Sequence[Dependency],
    settings: Settings,
    http: Http,
) -> Advisories:
    """Check what is installed, with the packages that a server's command starts.

    If it came from no outside source, each name is judged by the registry that it would come from.
    """
    from capscout.inspection.advisories.privacy import from_public_registries, is_public

    async def choose(dependencies: Sequence[Dependency]) -> Sequence[Dependency]:
        if origin is None or origin.startswith("file:") or started:
            return await from_public_registries(dependencies, settings, http)
        ask = partial(is_public, origin, settings, http)
        return dependencies if await http.once(("is public", origin), ask) else ()

    return await _check(files, started, choose, settings, http)


async def _check(
    files: Mapping[str, bytes],
    own: Sequence[Dependency],
    choose: Chooser,
    settings: Settings,
    http: Http,
) -> Advisories:
    if not (url := osv_url(settings)):
        return Advisories()
    found, faults = await run_blocking(read_dependencies, files)
    found += await run_blocking(list, bundled_packages(files))
    gaps = [f"not checked with OSV: the packages in {fault}" for fault in faults]
    every = list({each.package: each for each in reversed([*own, *found])}.values())

    def not_checked(count: int, cause: object) -> tuple[str, ...]:
        gap = [f"not checked with OSV: {counted(count, 'package')}, as {cause}"] if count else []
        return tuple(printable(shorten(each, 300)) for each in (*gaps, *gap))

    if len(every) > MOST_PACKAGES:
        return Advisories(gaps=not_checked(len(every), f"the limit is {MOST_PACKAGES:,}"))
    if every and http.offline:
        return Advisories(gaps=not_checked(len(every), "capscout is offline"), has_failed=True)
    try:
        # The rest of a search's time is for reading the files.
        async with asyncio.timeout(min(_PATIENCE_SECONDS, (http.deadline - time.monotonic()) / 2)):
            sent = {each.package: each for each in await choose(every)} if every else {}
            advisories = await Osv(url, http).advisories(sorted(sent))
    except (SourceFailure, TimeoutError) as failure:
        cause = f"OSV could not be reached ({str(failure) or 'no answer in time'})"
        return Advisories(gaps=not_checked(len(every), cause), has_failed=True)
    gaps_left = not_checked(len(every) - len(sent), "their source is not known to be public")
    findings = (_finding(each, sent[each.package].path) for each in advisories)
    return Advisories(tuple(findings), gaps_left, is_complete=not gaps_left)


def _finding(advisory: Advisory, path: str) -> Finding:
    package = f"{advisory.package.name} {advisory.package.version}".strip()
    fix = {None: "", "": "no fix is known"}.get(advisory.fixed, f"fixed in {advisory.fixed}")
    parts = (f"{package} has {advisory.id}", fix, advisory.summary)
    rule, severity, why = (
        (KNOWN_MALWARE, Severity.CRITICAL, "OSV lists a package that it installs as malware.")
        if advisory.is_malware
        else (KNOWN_VULNERABILITY, Severity.WARNING, "A package that it installs has a known flaw.")
    )
    excerpt = shorten(printable("; ".join(filter(None, parts))), 300)
    return Finding(rule=rule, severity=severity, path=path, line=None, excerpt=excerpt, why=why)
