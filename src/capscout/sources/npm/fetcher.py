"""Fetches an `npm:` id: one version's tarball, checked against its hash and its manifest."""

import base64
import hashlib
import json
from typing import Any

from attrs import evolve

from capscout.core.candidate import Candidate, Pin, PinKind
from capscout.core.errors import ErrorKind, FormatError, SourceFailure
from capscout.core.protocols.http import Http
from capscout.core.protocols.inspection import Fetched
from capscout.core.risk.documents.npm import install_scripts
from capscout.core.risk.findings import Finding, Severity
from capscout.core.risk.scanner import scan
from capscout.files.formats.archive import read_archive
from capscout.files.formats.filetree import file_finding
from capscout.files.formats.package import read_package
from capscout.files.formats.records import Record, moment, required, table, text
from capscout.files.formats.versions import Range, choose_version, exact_version
from capscout.files.threads import checkpoint, run_blocking
from capscout.settings import Settings
from capscout.sources.npm.client import Npm

_HASHES = ("sha512", "sha384", "sha256", "sha1")  # The strongest is first.


async def fetch(candidate: Candidate, settings: Settings, http: Http) -> Fetched:
    name, npm = candidate.id.removeprefix("npm:"), Npm(settings, http)
    document = await npm.package(name)
    wanted = candidate.pin.value if candidate.pin else candidate.distribution.ref
    version = await run_blocking(_version_for, document, wanted)
    if version is None:
        message = f"{name} has no version {wanted or 'yet'!r:.80}"
        raise SourceFailure(message, kind=ErrorKind.NOT_FOUND)
    manifest = table(document["versions"][version])
    tarball = await npm.tarball(name, required(table(manifest.get("dist")), "tarball"))
    fetched = await run_blocking(_unpack, tarball, manifest)
    facts = {
        "npm_name": name,
        "version": version,
        "deprecated": bool(manifest.get("deprecated")),
        "updated_at": moment(table(document.get("time")).get(version)),
    }
    return evolve(fetched, pin=Pin(PinKind.VERSION, version), facts={**fetched.facts, **facts})


def _version_for(document: Record, wanted: str | None) -> str | None:
    """Return the version that `wanted` selects, which is a version, a tag or a range."""
    versions, tags = document["versions"], table(document.get("dist-tags"))
    named = wanted if wanted in versions else text(tags.get(wanted or ""))
    if named:
        return named if named in versions and exact_version(named) else None
    try:
        within = Range(wanted) if wanted else None
    except FormatError:
        return None
    deprecated = {version for version in versions if table(versions[version]).get("deprecated")}
    latest = text(tags.get("latest"))
    return choose_version(versions, deprecated=deprecated, latest=latest, within=within)


def _unpack(tarball: bytes, manifest: Record) -> Fetched:
    findings = _check_integrity(tarball, table(manifest.get("dist")))
    fetched = read_archive(tarball, strip=1)
    # npm sometimes uses the registry's copy of package.json, which may differ from the tarball's.
    as_listed = {**fetched.files, "package.json": json.dumps(manifest, indent=2).encode()}
    facts: dict[str, Any] = {"dependencies": read_package(as_listed).dependencies}
    scripts = install_scripts(as_listed)
    if scripts != install_scripts(fetched.files):
        facts["install_scripts"] = scripts
        why = "The registry and the tarball give different install scripts."
        findings.append(_warning("manifest-mismatch", json.dumps(scripts), why))
        tarball_findings = scan(fetched.files, checkpoint=checkpoint).findings
        known = {(found.rule, found.path, found.severity) for found in tarball_findings}
        findings += [
            evolve(found, line=None) if found.path == "package.json" else found
            for found in scan(as_listed, checkpoint=checkpoint).findings
            if (found.rule, found.path, found.severity) not in known
        ]
    return evolve(fetched, findings=(*fetched.findings, *findings), facts=facts)


def _check_integrity(tarball: bytes, dist: Record) -> list[Finding]:
    """Check the strongest hash that is given, as Subresource Integrity does."""
    given = [word.partition("?")[0] for word in (text(dist.get("integrity")) or "").split()]
    kind = next((k for k in _HASHES if any(word.startswith(f"{k}-") for word in given)), None)
    if kind:
        digest = base64.b64encode(hashlib.new(kind, tarball).digest()).decode()
        matches = f"{kind}-{digest}" in given
    elif shasum := text(dist.get("shasum")):
        matches = hashlib.sha1(tarball).hexdigest() == shasum.lower()
    else:
        why = "The registry gives no hash, so npm could get another tarball than was read."
        return [_warning("no-integrity", "dist.integrity", why)]
    if not matches:
        raise FormatError("the tarball fails the registry's integrity check, so it was altered")
    return []


def _warning(rule: str, excerpt: str, why: str) -> Finding:
    return file_finding(rule, Severity.WARNING, "package.json", excerpt, why)
