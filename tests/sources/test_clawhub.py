import hashlib

import pytest

from capscout import Scout, Settings
from capscout.core.candidate import Candidate, Pin
from capscout.core.errors import SourceFailure
from capscout.core.locations import Distribution
from tests.inspection.world import PDF
from tests.servers.clawhub import ClawHubServer
from tests.servers.loopback import json_reply
from tests.sources.searching import search, source_named


@pytest.fixture
def hub(start):
    return start(ClawHubServer)


@pytest.fixture
def source(hub):
    return source_named("clawhub", Settings(sources={"clawhub": hub.table}))


async def test_a_hit_has_its_facts_and_suspicious_ones_stay_away(hub, source):
    hub.add("pdf", summary="Tables", version="2.1.0", updated_at=1767225600000, downloads=40)
    hub.add("pdf-too", summary="Tables", verdict="suspicious")
    [found] = (await search(source)).candidates
    assert (found.version, f"{found.updated_at:%F}", found.downloads) == ("2.1.0", "2026-01-01", 40)
    assert (found.url, found.distribution.owner) == (f"{hub.url}/ada/skills/pdf", "ada")


async def test_a_hit_without_a_summary_gets_one(hub, source):
    hub.add("pdf", summary="Tables")
    copied = {"slug": "copy", "source": "skills-sh"}
    hub.routes["/api/v1/search"] = json_reply({"results": [{"slug": "pdf"}, copied]})
    assert [c.description for c in (await search(source)).candidates] == ["Tables"]


async def test_of_a_shared_slug_the_first_is_kept_whole(hub, source):
    hub.add("pdf", summary="Ada's", owner="ada")
    hub.add("pdf", summary="Bob's", owner="bob")
    result = await search(source)
    assert [(c.description, c.distribution.owner) for c in result.candidates] == [("Ada's", "ada")]
    assert "share a slug" in result.note


async def test_it_is_not_asked_for_other_kinds(hub):
    async with Scout(Settings(sources={"clawhub": hub.table})) as scout:
        await scout.discover("pdf tables", sources=["clawhub"], kinds=["mcp"])
    assert hub.requests == []


async def test_clawhub_gives_a_version_its_systems_and_its_moderation(world):
    world.clawhub.add("pdf", {"SKILL.md": PDF}, os=["darwin"], verdict="suspicious")
    world.clawhub.add("pdf", {"SKILL.md": "another's"}, owner="eve")
    inspection = await world.inspect(
        Candidate(id="clawhub:pdf", name="x", distribution=Distribution(owner="ada"))
    )
    assert inspection.candidate.install_cmd == "capscout install clawhub:ada/pdf@1.0.0"
    assert inspection.candidate.needs.systems == ("macos",)
    assert inspection.verdict == "caution"


async def test_clawhubs_files_are_checked_against_its_digests(world):
    world.clawhub.add("pdf", {"SKILL.md": PDF})
    record = {"path": "SKILL.md", "sha256": hashlib.sha256(PDF.encode()).hexdigest()}
    world.clawhub.routes["/api/v1/skills/pdf/versions/1.0.0"] = lambda _: json_reply(
        {"version": {"files": [record]}}
    )
    assert "SKILL.md" in (await world.fetch("clawhub:pdf")).files
    record["sha256"] = "0" * 64
    with pytest.raises(SourceFailure, match="digest"):
        await world.fetch("clawhub:pdf")


async def test_the_meta_file_that_clawhub_replaces_fails_no_check(world):
    world.clawhub.add("pdf", {"SKILL.md": PDF, "_meta.json": '{"slug": "as-first-published"}'})
    assert (await world.fetch("clawhub:pdf")).files["SKILL.md"] == PDF.encode()


async def test_a_clawhub_handoff_is_read_from_github(world):
    repo = world.github.add("acme/skills", {"pdf/SKILL.md": PDF})
    handoff = {"repo": "acme/skills", "commit": repo.commit, "path": "pdf"}
    world.clawhub.add("pdf", version=None, handoff=handoff)
    assert (await world.fetch("clawhub:pdf")).pin == Pin("commit", repo.commit)


async def test_clawhub_is_read_at_the_hits_version_where_it_has_no_details(world):
    world.clawhub.add("pdf", files={"SKILL.md": PDF}, version="1.2.0")
    world.clawhub.fail(404, path="/api/v1/skills/")
    fetched = await world.fetch(Candidate(id="clawhub:pdf", name="pdf", version="1.2.0"))
    assert fetched.pin == Pin("version", "1.2.0")


async def test_a_handoff_needs_a_full_commit(world):
    world.clawhub.add("away", version=None, handoff={"repo": "a/b", "commit": "main", "path": "x"})
    with pytest.raises(SourceFailure, match="full commit"):
        await world.fetch("clawhub:away")


async def test_the_owner_settles_a_shared_slug(world):
    world.clawhub.add("pdf", {"SKILL.md": "Ada's"}, owner="ada")
    world.clawhub.add("pdf", {"SKILL.md": "Bob's"}, owner="bob")
    assert (await world.fetch("clawhub:bob/pdf")).files["SKILL.md"] == b"Bob's"
    with pytest.raises(SourceFailure, match="Ambiguous"):
        await world.fetch("clawhub:pdf")


async def test_a_deleted_version_is_not_found(world):
    world.clawhub.add("pdf", deleted=True)
    with pytest.raises(SourceFailure, match="410") as raised:
        await world.fetch("clawhub:pdf")
    assert raised.value.kind == "not-found"
