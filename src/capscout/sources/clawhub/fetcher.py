"""Fetches a `clawhub:` id: one version's ZIP, or the GitHub commit that ClawHub refers to."""

import hashlib
from collections.abc import Awaitable, Mapping

from attrs import evolve

from capscout.core.candidate import Candidate, Needs, Pin, PinKind
from capscout.core.errors import ErrorKind, SourceFailure
from capscout.core.protocols.http import Http
from capscout.core.protocols.inspection import Fetched
from capscout.core.risk.findings import Finding, Severity
from capscout.core.values.text import listed, printable, shorten
from capscout.files.formats.archive import read_archive
from capscout.files.formats.package import SYSTEMS
from capscout.files.formats.records import Record, table, text, texts
from capscout.files.threads import run_blocking
from capscout.settings import Settings
from capscout.sources.clawhub.client import ClawHub
from capscout.sources.github.client import GitHub
from capscout.sources.github.fetcher import fetch_folder

_MODERATION = {
    "isMalwareBlocked": (Severity.CRITICAL, "ClawHub has blocked it as malware."),
    "isSuspicious": (Severity.WARNING, "ClawHub has flagged it as suspicious."),
}


async def fetch(candidate: Candidate, settings: Settings, http: Http) -> Fetched:
    handle, _, slug = candidate.id.removeprefix("clawhub:").rpartition("/")
    owner = handle.removeprefix("@") or candidate.distribution.owner
    clawhub, pin = ClawHub(settings, http), candidate.pin
    about = await _or_empty(clawhub.skill(slug, owner=owner))
    commit = pin.value if pin and pin.kind == PinKind.COMMIT else None
    version = None if commit else pin.value if pin else _version(about, candidate)
    download = await clawhub.download(slug, version, owner=owner)
    if not isinstance(download, bytes):
        folder = download._replace(ref=commit or download.ref)
        fetched = await fetch_folder(GitHub(settings, http), folder)
    elif version:
        fetched = await run_blocking(read_archive, download, strip=0)
        digests = await _or_empty(clawhub.file_digests(slug, version, owner))
        await run_blocking(_check_digests, fetched.files, digests)
        fetched = evolve(fetched, pin=Pin(PinKind.VERSION, version), facts={"version": version})
    else:
        raise SourceFailure(f"ClawHub gives {slug} no version to pin", kind=ErrorKind.INVALID)
    systems = [SYSTEMS.get(name, name) for name in texts(table(about.get("metadata")).get("os"))]
    needs = evolve(candidate.needs or Needs(), systems=systems) if systems else None
    return evolve(
        fetched,
        findings=(*fetched.findings, *_moderation(table(about.get("moderation")))),
        facts={**fetched.facts, "needs": needs},
    )


async def _or_empty(record: Awaitable[Record]) -> Record:
    """Return the record, or an empty one if it is not found. The download decides existence."""
    try:
        return await record
    except SourceFailure as failure:
        if failure.kind is not ErrorKind.NOT_FOUND:
            raise
        return {}


def _version(about: Record, candidate: Candidate) -> str | None:
    if tag := candidate.distribution.ref:
        return text(table(table(about.get("skill")).get("tags")).get(tag)) or str(tag)
    return text(table(about.get("latestVersion")).get("version")) if about else candidate.version


def _check_digests(files: Mapping[str, bytes], digests: Record) -> None:
    for path in sorted(files.keys() & digests.keys()):
        if hashlib.sha256(files[path]).hexdigest() != digests[path]:
            raise SourceFailure(
                f"{path!r:.80} does not match the digest that ClawHub gives for it",
                kind=ErrorKind.INVALID,
            )


def _moderation(moderation: Record) -> list[Finding]:
    reasons = shorten(printable(listed(texts(moderation.get("reasonCodes")))), 120)
    return [
        Finding(
            rule="registry-flag", severity=severity, path=".", line=None, excerpt=reasons, why=why
        )
        for flag, (severity, why) in _MODERATION.items()
        if moderation.get(flag) is True
    ][:1]
