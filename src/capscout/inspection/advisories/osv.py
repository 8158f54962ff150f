"""A client for OSV, the open database of vulnerabilities and malicious packages."""

import asyncio
import re
from collections.abc import Iterable, Sequence
from urllib.parse import quote

from attrs import frozen

from capscout.core.errors import SourceFailure
from capscout.core.protocols.http import Http
from capscout.files.formats.dependency_names import normalised_name
from capscout.files.formats.pinned_dependencies import PackageVersion
from capscout.files.formats.records import (
    Record,
    changed_shape,
    records_in,
    table,
    tables,
    text,
    texts,
)
from capscout.files.threads import run_blocking

API_URL = "https://api.osv.dev"
_MAX_DETAILED = 200  # The details of each advisory cost one request.
_BATCH = 1000  # OSV refuses more queries at once.
_MAX_PAGES = 20
_CONCURRENCY = 8
_MALWARE_PREFIX = "MAL-"  # OpenSSF's list of malicious packages uses it.
_EMBEDDED_MALICIOUS_CODE = "CWE-506"  # GitHub's advisories on malware carry it.


@frozen
class Advisory:
    id: str
    package: PackageVersion
    is_malware: bool
    summary: str = ""
    fixed: str | None = None  # The next fixed version: "" if none, None if not looked up.


class Osv:
    def __init__(self, url: str, http: Http) -> None:
        self._url, self._http = url, http
        self._semaphore = asyncio.Semaphore(_CONCURRENCY)

    async def advisories(
        self, packages: Sequence[PackageVersion]
    ) -> tuple[list[Advisory], list[str]]:
        """Return the advisories for these packages. Raises SourceFailure.

        A package with no version gets only malware that affects all of its versions. The second
        result names the packages with no version that have advisories for only some versions.
        """
        hits = [
            (package, id_)
            for start in range(0, len(packages), _BATCH)
            for package, id_ in await self._ids(packages[start : start + _BATCH])
        ]
        in_doubt = {package.name for package, _ in hits if not package.version}
        hits = [(p, id_) for p, id_ in hits if p.version or id_.startswith(_MALWARE_PREFIX)]
        # Malware goes first, so that no number of other advisories can hide it.
        hits.sort(key=lambda hit: (not hit[1].startswith(_MALWARE_PREFIX), hit))
        ids = list(dict.fromkeys(id_ for _, id_ in hits))[:_MAX_DETAILED]
        records = dict(zip(ids, await asyncio.gather(*map(self._record, ids)), strict=True))
        advisories, seen = [], set[tuple[PackageVersion, str]]()
        for package, id_ in hits:
            record = records.get(id_, {})
            # Several databases may list one flaw, each naming the others' ids.
            names = {(package, name) for name in (id_, *texts(record.get("aliases")))}
            is_new = seen.isdisjoint(names) and not record.get("withdrawn")
            if is_new and (package.version or _affects_every_version(record, package)):
                advisories.append(_advisory(id_, package, record))
                seen |= names
        return advisories, sorted(in_doubt - {each.package.name for each in advisories})

    async def _ids(self, packages: Sequence[PackageVersion]) -> set[tuple[PackageVersion, str]]:
        """Return each package with each of its advisories' ids, following the pages."""
        hits, tokens = set[tuple[PackageVersion, str]](), dict.fromkeys(packages, "")
        for _ in range(_MAX_PAGES):
            queries = [_query(package, token) for package, token in tokens.items()]
            answer = await self._http.post(f"{self._url}/v1/querybatch", json={"queries": queries})
            results = list(map(table, records_in(await run_blocking(answer.json), "results")))
            if len(results) != len(queries):
                raise changed_shape("OSV", "not one result for each query")
            asked, tokens = tokens, {}
            for package, result in zip(asked, results, strict=True):
                ids = (text(each.get("id")) for each in tables(result.get("vulns")))
                hits.update((package, id_) for id_ in ids if id_)
                if token := text(result.get("next_page_token")):
                    tokens[package] = token
            if not tokens:
                return hits
        raise SourceFailure(f"OSV's answer has more than {_MAX_PAGES} pages")

    async def _record(self, id_: str) -> Record:
        """Return the advisory, or an empty record on failure: its id is still worth reporting."""
        async with self._semaphore:
            try:
                answer = await self._http.get_cached(f"{self._url}/v1/vulns/{quote(id_, safe='')}")
                return table(await run_blocking(answer.json))
            except SourceFailure:
                return {}


def _query(package: PackageVersion, page_token: str) -> dict[str, object]:
    optional = {"version": package.version, "page_token": page_token}
    named = {"package": {"ecosystem": package.ecosystem, "name": package.name}}
    return {**named, **{key: value for key, value in optional.items() if value}}


def _advisory(id_: str, package: PackageVersion, record: Record) -> Advisory:
    weaknesses = texts(table(record.get("database_specific")).get("cwe_ids"))
    is_listed = any(
        name.startswith(_MALWARE_PREFIX) for name in (id_, *texts(record.get("aliases")))
    )
    fixes = (text(event.get("fixed")) for events in _ranges(record, package) for event in events)
    later = (fix for fix in fixes if fix and _order(fix) > _order(package.version))
    return Advisory(
        id_,
        package,
        is_malware=is_listed or _EMBEDDED_MALICIOUS_CODE in weaknesses,
        summary=text(record.get("summary")) or "",
        fixed=min(later, key=_order, default="") if record else None,
    )


def _affects_every_version(record: Record, package: PackageVersion) -> bool:
    return any(events == [{"introduced": "0"}] for events in _ranges(record, package))


def _ranges(record: Record, package: PackageVersion) -> Iterable[list[Record]]:
    """Yield the events of each range of the package's versions. Ranges of commits are skipped."""
    for affected in tables(record.get("affected")):
        named = table(affected.get("package"))
        is_same = normalised_name(str(named.get("name"))) == normalised_name(package.name)
        if is_same and named.get("ecosystem") == package.ecosystem:
            ranges = (each for each in tables(affected.get("ranges")) if each.get("type") != "GIT")
            yield from (tables(each.get("events")) for each in ranges)


def _order(version: str) -> tuple[tuple[int, ...], bool]:
    """Order any ecosystem's versions by their numbers, with a pre-release before its release."""
    numbers = re.match(r"v?([\d.]{0,60})(.*)", version, re.DOTALL)
    assert numbers
    return tuple(int(part) for part in numbers[1].split(".") if part), not numbers[2]
