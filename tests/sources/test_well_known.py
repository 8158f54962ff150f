import hashlib
import time

import pytest

from capscout.core.candidate import Candidate
from capscout.core.errors import SourceFailure
from capscout.core.locations import Distribution, SiteDownload
from capscout.settings import Settings
from capscout.sources.well_known import WellKnownSource
from tests.files.formats.test_archive import tarred
from tests.inspection.world import PDF
from tests.servers.listings import Site
from tests.servers.loopback import Reply, json_reply, redirect, text_reply
from tests.sources.searching import kinds_of_errors, names, search

INDEX = "/.well-known/agent-skills/index.json"
OLD_INDEX = "/.well-known/skills/index.json"
DIGEST = "sha256:" + "a" * 64


def index(*skills):
    entry = {"description": "Fill forms", "type": "skill-md", "digest": DIGEST}
    return {"skills": [{"name": name, "url": f"{name}/SKILL.md", **entry} for name in skills]}


def source_for(*urls):
    return WellKnownSource(Settings(sources={"well-known": {"urls": urls}}))


@pytest.mark.parametrize("path", ["", "/", "/docs", "/.well-known/agent-skills/", INDEX])
async def test_a_site_may_be_named_by_any_address_that_leads_to_its_index(path):
    with Site({INDEX: index("pdf")}) as site:
        (skill,) = (await search(source_for(site.url + path), "fill forms")).candidates
    assert skill.id == f"well-known:{site.url.removeprefix('http://')}/pdf"
    assert skill.pin.value == DIGEST
    assert skill.distribution.download.url == f"{site.url}/.well-known/agent-skills/pdf/SKILL.md"


@pytest.mark.parametrize("fault", [404, 403, "html"])
async def test_the_older_index_is_read_where_the_newer_is_missing(fault):
    entry = {"name": "pdf", "description": "Fill forms", "files": ["SKILL.md", "fill.py"]}
    with Site({OLD_INDEX: {"skills": [entry]}}) as site:
        site.fail(fault, path="agent-skills")
        (skill,) = (await search(source_for(site.url), "fill forms")).candidates
    assert (skill.pin, skill.distribution.download.files) == (None, ("SKILL.md", "fill.py"))
    assert skill.distribution.download.url == f"{site.url}/.well-known/skills/pdf/"


async def test_links_start_from_where_a_redirect_ended():
    with Site({"/v2/index.json": index("pdf")}) as site:
        site.routes[INDEX] = redirect("/v2/index.json")
        (skill,) = (await search(source_for(site.url), "fill forms")).candidates
    assert (skill.distribution.download.url, skill.distribution.download.origin) == (
        f"{site.url}/v2/pdf/SKILL.md",
        site.url,
    )


async def test_a_changed_index_is_read_anew_and_an_unchanged_one_is_not():
    with Site({INDEX: index("pdf")}) as site:
        source = source_for(site.url)
        first, second = [(await search(source, "forms")).candidates[0] for _ in range(2)]
        assert first is second
        site.files[INDEX] = index("docx")
        assert names(await search(source, "forms")) == ["docx"]


async def test_an_old_copy_stands_in_for_a_site_that_is_down(tmp_path, monkeypatch):
    with Site({INDEX: index("pdf")}) as site:
        await search(source_for(site.url), "forms", cache_dir=tmp_path)
        later = time.time() + 3 * 3600
        monkeypatch.setattr(time, "time", lambda: later)
        site.fail(500)
        result = await search(source_for(site.url), "forms", cache_dir=tmp_path)
    assert names(result) == ["pdf"]
    assert "3 hours ago" in result.note


async def test_a_password_in_the_address_is_in_no_result():
    with Site({INDEX: index("pdf")}) as site, Site() as empty:
        source = source_for(*(s.url.replace("//", "//ann:hunter2@") for s in (site, empty)))
        result = await search(source, "forms")
    assert (names(result), kinds_of_errors(result)) == (["pdf"], ["not-found"])
    assert "hunter2" not in repr((result, await source.status()))


@pytest.mark.parametrize("typed", ["http://[", "example", "ftp://127.0.0.1"])
async def test_what_is_no_address_is_named_and_costs_only_itself(typed):
    with Site({INDEX: index("pdf")}) as site:
        result = await search(source_for(typed, site.url), "forms")
    assert (names(result), kinds_of_errors(result)) == (["pdf"], ["settings"])
    assert typed in result.errors[0].error


async def test_with_no_site_it_is_skipped_and_says_how_to_add_one():
    assert "[sources.well-known]" in (await search(source_for(), "forms")).skipped


async def test_reading_stops_where_most_records_are_malformed():
    with Site({INDEX: {"skills": [*index("pdf")["skills"], *[{}] * 300_000]}}) as site:
        [error] = (await search(source_for(site.url), "forms")).errors
    assert (error.kind, "most of its records" in error.error) == ("invalid", True)


def publish(site, form, body):
    digest = f"sha256:{hashlib.sha256(body).hexdigest()}"
    entry = {"name": "pdf", "type": form, "url": "/pdf", "digest": digest}
    site.routes["/.well-known/agent-skills/index.json"] = json_reply({"skills": [entry]})
    site.routes["/pdf"] = Reply(body)
    return f"well-known:{site.url.removeprefix('http://')}/pdf", digest


@pytest.mark.parametrize(
    ("form", "body"),
    [("skill-md", PDF.encode()), ("archive", tarred(("SKILL.md", PDF.encode())))],
    ids=["skill-md", "archive"],
)
async def test_a_well_known_skill_is_checked_against_its_digest(world, form, body):
    name, digest = publish(world.site, form, body)
    fetched = await world.fetch(name)
    assert (fetched.files, fetched.pin.value) == ({"SKILL.md": PDF.encode()}, digest)
    world.site.routes["/pdf"] = Reply(body + b"\n")
    with pytest.raises(SourceFailure, match="does not match"):
        await world.fetch(name)


async def test_the_older_index_lists_files_and_none_is_asked_for_outside_its_folder(world):
    entry = {"name": "pdf", "files": ["SKILL.md", "../../admin"]}
    world.site.routes["/.well-known/skills/index.json"] = json_reply({"skills": [entry]})
    world.site.routes["/.well-known/skills/pdf/SKILL.md"] = text_reply(PDF)
    inspection = await world.inspect(f"well-known:{world.site.url.removeprefix('http://')}/pdf")
    assert (inspection.verdict, inspection.candidate.pin.kind) == ("reject", "digest")
    assert not any("admin" in path for path in world.site.paths)


async def test_a_private_address_is_reached_only_if_the_user_configured_it(world):
    del world.tables["well-known"]
    name, _ = publish(world.site, "skill-md", PDF.encode())
    served = Distribution(download=SiteDownload("skill-md", f"{world.site.url}/pdf"))
    assert (await world.inspect(Candidate(id=name, name="pdf", distribution=served))).blocked
    assert world.site.requests == []
