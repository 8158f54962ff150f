import pytest

from capscout import Scout, Settings
from capscout.sources.clawhub import ClawHubSource
from tests.servers.clawhub import ClawHubServer
from tests.servers.loopback import json_reply


@pytest.fixture
def hub(start):
    return start(ClawHubServer)


@pytest.fixture
def source(hub):
    return ClawHubSource(Settings(sources={"clawhub": hub.table}))


async def test_a_hit_has_its_facts_and_suspicious_ones_stay_away(hub, source, search):
    hub.add("pdf", summary="Tables", version="2.1.0", updated_at=1767225600000, downloads=40)
    hub.add("pdf-too", summary="Tables", verdict="suspicious")
    [found] = (await search(source)).candidates
    assert (found.version, f"{found.updated_at:%F}", found.downloads) == ("2.1.0", "2026-01-01", 40)
    assert (found.url, found.distribution.owner) == (f"{hub.url}/ada/skills/pdf", "ada")


async def test_a_hit_without_a_summary_gets_one(hub, source, search):
    hub.add("pdf", summary="Tables")
    copied = {"slug": "copy", "source": "skills-sh"}
    hub.routes["/api/v1/search"] = json_reply({"results": [{"slug": "pdf"}, copied]})
    assert [c.description for c in (await search(source)).candidates] == ["Tables"]


async def test_of_a_shared_slug_the_first_is_kept_whole(hub, source, search):
    hub.add("pdf", summary="Ada's", owner="ada")
    hub.add("pdf", summary="Bob's", owner="bob")
    result = await search(source)
    assert [(c.description, c.distribution.owner) for c in result.candidates] == [("Ada's", "ada")]
    assert "share a slug" in result.note


async def test_it_is_not_asked_for_other_kinds(hub):
    async with Scout(Settings(sources={"clawhub": hub.table})) as scout:
        await scout.discover("pdf tables", sources=["clawhub"], kinds=["mcp"])
    assert hub.requests == []
