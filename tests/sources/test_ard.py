import os
import re
import shutil
import subprocess

import pytest

from capscout.settings import Settings
from capscout.sources.ard import MAX_LINKS, ArdSource
from tests.servers.listings import ArdRegistry, Site, ard_entry
from tests.servers.loopback import Server, json_reply
from tests.sources.searching import kinds_of_errors, names, search

# Read now: the tests run with another home and environment.
HF_DISCOVER = os.environ.get("TEST_HF_DISCOVER") or shutil.which("hf-discover")
CATALOG = "/.well-known/ai-catalog.json"
PDF = ard_entry("pdf", "Fill forms")


def source_for(*urls, **table):
    return ArdSource(Settings(sources={"ard": {"urls": urls, **table}}))


def link(url, what="catalog"):
    return ard_entry("more", "More", f"application/ai-{what}+json", url=url)


@pytest.mark.parametrize("path", ["", CATALOG])
async def test_a_site_needs_only_a_catalog(path):
    with Site({CATALOG: {"entries": [PDF]}}) as site:
        result = await search(source_for(site.url + path), "fill forms")
    assert (names(result), result.errors) == (["pdf"], ())


@pytest.mark.parametrize("path", ["", "/search"])
async def test_a_registry_is_sent_keywords_and_never_the_task(path):
    with ArdRegistry([PDF]) as registry:
        source = source_for(registry.url + path)
        result = await search(source, "fill forms in /home/ann/tax", keywords=("fill", "forms"))
    assert (names(result), result.errors) == (["pdf"], ())
    assert [asked["query"] for asked in registry.searches] == [{"text": "fill forms"}]
    assert result.sent == (f"{registry.url}/search: fill forms",)


async def test_a_query_that_finds_nothing_is_loosened_once():
    with ArdRegistry([PDF]) as registry:
        result = await search(source_for(registry.url), "x", keywords=("fill", "forms", "zebra"))
    assert (names(result), len(result.sent)) == (["pdf"], 2)


async def test_pages_are_followed_up_to_a_limit():
    entries = [ard_entry(f"pdf-{number}", "Fill forms") for number in range(9)]
    with ArdRegistry(entries, page_size=2) as registry:
        assert len((await search(source_for(registry.url), "forms")).candidates) == 6


@pytest.fixture
def federation():
    with ArdRegistry([PDF]) as registry:
        registry.referrals = [link(registry.url, "registry"), link("/more.json")]
        entries = [ard_entry("docx", "Sign forms"), link("/more.json")]
        registry.routes["/more.json"] = json_reply({"entries": entries})
        yield registry


async def test_links_that_go_in_a_circle_are_each_followed_once(federation):
    result = await search(source_for(f"{federation.url}/search"), "forms")
    assert (names(result), federation.paths) == (["docx", "pdf"], ["/search", "/more.json"])


async def test_following_can_be_turned_off(federation):
    assert names(await search(source_for(federation.url, follow=False), "forms")) == ["pdf"]
    assert federation.searches[0]["federation"] == "none"


async def test_a_link_that_hangs_costs_only_itself(federation):
    federation.fail("hang", path="/more.json")
    result = await search(source_for(federation.url), "forms", seconds=1.5)
    assert (names(result), kinds_of_errors(result)) == (["pdf"], ["timeout"])


async def test_links_past_the_limit_are_counted():
    files = {f"/{number}.json": {"entries": []} for number in range(MAX_LINKS + 2)}
    with Site({CATALOG: {"entries": list(map(link, files))}, **files}) as site:
        result = await search(source_for(site.url + CATALOG), "forms")
    assert len(site.requests) == 1 + MAX_LINKS
    assert "did not follow 2 links" in result.note


async def test_a_link_may_not_lead_to_another_loopback_server():
    with ArdRegistry([PDF]) as inside:
        server = ard_entry("server", "Forms", "application/mcp-server-card+json", url=inside.url)
        entries = [link(inside.url, "registry"), link(f"{inside.url}/a.json"), server]
        with Site({CATALOG: {"entries": entries}}) as site:
            result = await search(source_for(site.url), "forms")
    assert not inside.requests
    assert kinds_of_errors(result) == ["record", "record"]
    assert "private address" in result.candidates[0].notes[0]


async def test_a_site_with_neither_catalog_nor_registry_is_an_error():
    with Site() as site:
        (error,) = (await search(source_for(site.url), "forms")).errors
    assert (error.kind, error.path) == ("not-found", f"{site.url}/.well-known/ard.json")


async def test_with_no_place_it_is_skipped_and_says_how_to_add_one():
    assert "[sources.ard]" in (await search(source_for(), "forms")).skipped


async def test_the_real_catalog_is_searched_and_its_links_are_read(shared_data):
    text = (shared_data / "listings/ai-catalog.json").read_text()
    with Site() as site:
        remote = {"type": "streamable-http", "url": f"{site.url}/mcp"}
        site.files = {
            CATALOG: re.sub(r"https://[\w.]+", site.url, text),
            "/catalogs/engineering.json": {"entries": [PDF]},
            "/mcp/weather.json": {"name": "com.acme/weather", "remotes": [remote]},
        }
        result = await search(source_for(site.url), "weather forecast")
    found = {candidate.name: candidate for candidate in result.candidates}
    assert (len(found), result.errors) == (4, ())
    assert found["Weather Data Node"].endpoint == remote["url"]
    assert "wind speed" in found["Weather Data Node"].body
    assert found["Unit Converter"].endpoint is None


@pytest.fixture(scope="module")
def challenge_server():
    if not HF_DISCOVER:
        pytest.skip("needs hf-discover on PATH, or its path in TEST_HF_DISCOVER")
    command = [HF_DISCOVER, "challenge", "serve", "--host", "127.0.0.1", "--port", "0"]
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as server:
        try:
            addresses = (re.search(r"http://127\.0\.0\.1:[1-9]\d*", line) for line in server.stderr)
            yield next(filter(None, addresses))[0]
        finally:
            server.terminate()


@pytest.mark.parametrize("path", ["", "/search", CATALOG])
async def test_every_leaf_of_the_challenge_server_is_reached(challenge_server, path):
    result = await search(source_for(challenge_server + path), "triage issues")
    found = {candidate.name: candidate for candidate in result.candidates}
    assert not result.errors
    assert len(found) == len(result.candidates) == 14
    assert found["deep-skill"].distribution.download.url.endswith(
        "/artifacts/skills/deep-skill/SKILL.md"
    )
    assert found["deep-mcp MCP Server"].endpoint == f"{challenge_server}/artifacts/mcp/deep-mcp"
    assert (found["Bundled Skill"].kind, found["planner A2A Agent"].kind) == ("skill", "agent")


async def test_the_catalog_is_at_ard_json_and_an_entry_needs_only_an_identifier():
    entries = [{"identifier": "urn:air:acme.example:agents:pdf-forms"}]
    with Server({"/.well-known/ard.json": json_reply({"entries": entries})}) as site:
        result = await search(source_for(site.url), "pdf forms")
    assert (names(result), result.errors) == (["pdf-forms"], ())
