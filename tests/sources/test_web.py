import time
from types import SimpleNamespace

import pytest

from capscout import Settings
from capscout.http import HttpClient
from capscout.sources.web import WebSource
from tests.servers.github import skill_md
from tests.servers.npm import NpmServer
from tests.servers.web import BraveServer, SearxngServer
from tests.sources.searching import search

REPOSITORY = "https://github.com/a/pdf-mcp"


@pytest.fixture
def searxng(start):
    return start(SearxngServer)


@pytest.fixture
def web(github, searxng):
    def make(search=None, env=None, **tables):
        tables = {"github": github.table, "web": searxng.table, **tables}
        return WebSource(search, settings=Settings(sources=tables, env=env or {}))

    github.add("a/pdf-mcp", description="An MCP server for PDF tables", stars=80)
    return make


async def test_without_an_engine_it_is_skipped_with_the_way_out():
    source = WebSource()
    assert "BRAVE_API_KEY" in (await search(source)).skipped == (await source.status()).skipped


async def test_a_hit_counts_only_as_the_real_thing(web, searxng, github, start):
    (npm := start(NpmServer)).add("@a/pdf", description="From the registry")
    github.add("a/skills", {"pdf/SKILL.md": skill_md("pdf", "From the file")})
    searxng.add("https://blog.example/best", snippet=f"The best is {REPOSITORY}.")
    searxng.add("https://github.com/a/skills/blob/main/pdf/SKILL.md", snippet="Hype")
    searxng.add("https://npm.example/package/@a/pdf/v/1.0.0")
    for url in ("https://github.com/made/up", "https://npm.example/package/made-up", searxng.url):
        searxng.add(url, "PDF tables")
    result = await search(web(npm=npm.table))
    assert {c.id: c.description for c in result.candidates} == {
        "github:a/pdf-mcp": "An MCP server for PDF tables",
        "github:a/skills/pdf": "From the file",
        "npm:@a/pdf": "From the registry",
    }
    assert (result.errors, searxng.paths) == ((), ["/search"])
    assert "2 hits" in result.note


async def test_past_the_budget_a_readme_resolves_a_hit(web, searxng, github):
    for number in range(6):
        github.add(f"a/r{number}", {"README.md": "# R\n\nReads tables."})
        searxng.add(f"https://github.com/a/r{number}")
    result = await search(web())
    assert [c.description for c in result.candidates] == ["Reads tables."] * 6
    assert (len(github.requests), result.errors) == (3, ())


async def _async_search(text):
    return [{"url": REPOSITORY, "title": text}]


@pytest.mark.parametrize(
    "function",
    [_async_search, lambda _: iter([REPOSITORY]), lambda _: [SimpleNamespace(url=REPOSITORY)]],
)
async def test_a_host_programs_function_is_an_engine(web, searxng, function):
    [found] = (await search(web(function))).candidates
    assert (found.id, found.stars, searxng.requests) == ("github:a/pdf-mcp", 80, [])


async def test_a_function_that_returns_no_list_is_named(web):
    assert "returned str" in (await search(web(lambda _: REPOSITORY))).errors[0].error


async def test_searxng_without_json_says_how_to_enable_it(web, searxng):
    searxng.formats = ["html"]
    assert "search.formats" in (await search(web())).errors[0].error


async def test_searxng_whose_engines_are_down_is_an_outage(web, searxng):
    searxng.unresponsive = [["duckduckgo", "timeout"]]
    assert (await search(web())).errors[0].is_outage


async def test_braves_key_does_not_go_to_searxng(web, searxng):
    await search(web(env={"BRAVE_API_KEY": BraveServer.key}))
    assert "X-Subscription-Token" not in searxng.requests[0].headers


async def test_reviews_are_a_few_printable_lines(web, searxng):
    for number in range(5):
        searxng.add(f"https://blog.example/{number}", snippet="Works\x1b well")
    async with HttpClient() as client:
        lines = await web().reviews('@a/pdf" site:x', client.until(time.monotonic() + 30))
    assert (lines[0], len(lines)) == ("Works\\x1b well (https://blog.example/0)", 3)
    assert searxng.requests[0].query["q"] == '"a pdf site x" review security'
