import pytest

from capscout import Scout, Settings
from capscout.testing import check_source
from tests.servers.npm import NpmServer
from tests.servers.verdaccio import publish, verdaccio
from tests.sources.searching import search, source_named


@pytest.fixture
def npm(start):
    return start(NpmServer)


@pytest.fixture
def source(npm):
    return source_named("npm", Settings(sources={"npm": npm.table}))


async def test_without_a_registry_it_is_skipped_with_the_way_out():
    source = source_named("npm", Settings(env={}))
    assert "[sources.npm] url" in (await search(source)).skipped == (await source.status()).skipped


async def test_packages_for_agents_are_found_with_their_kinds(npm, source):
    for keyword in ("claude-code", "mcp", "agent-skills", "parser"):
        npm.add(f"p{len(npm.packages)}", description="PDF tables", keywords=[keyword])
    found = (await search(source)).candidates
    assert {c.name: c.kind for c in found} == {"p0": "plugin", "p1": "mcp", "p2": "skill"}
    assert {candidate.mcp_role for candidate in found} == {None}


async def test_a_hit_names_its_repository_and_takes_nothing_from_it(npm, source):
    repository = {"url": "git+https://github.com/a/b.git"}
    npm.add("@a/pdf", "2.0.0", keywords=["mcp"], repository=repository, weekly=70)
    [found] = (await search(source, "pdf")).candidates
    assert (found.id, found.url) == ("npm:@a/pdf", "https://github.com/a/b")
    assert (found.version, found.downloads, found.stars) == ("2.0.0", 70, None)


async def test_a_hit_without_a_description_gets_its_readmes(npm, source):
    npm.add("pdf", keywords=["mcp"])
    npm.packages["pdf"]["readme"] = "# pdf\n\nReads tables.\n\nMore."
    assert (await search(source, "pdf")).candidates[0].description == "Reads tables."


async def test_the_loose_search_leaves_out_plain_libraries(npm, source):
    npm.add("pdf-lib", description="PDF")
    npm.add("pdf-mcp", description="PDF")
    assert [c.name for c in (await search(source, "pdf")).candidates] == ["pdf-mcp"]


async def test_long_words_keep_within_npms_limit(source):
    for words in (["a" * 20, "b" * 20, "c" * 20], ["a" * 32]):
        assert (await search(source, keywords=words)).errors == ()


async def test_pages_are_followed_up_to_a_limit(npm, source):
    for number in range(14):
        npm.add(f"p{number}", description="PDF tables", keywords=["mcp"])
    npm.longest_page = 2
    assert len((await search(source)).candidates) == 10


async def test_a_package_on_verdaccio_is_found_pinned_and_read(tmp_path):
    task, about = "pdf tables", "An MCP server for pdf tables"
    with verdaccio(tmp_path) as url:
        repository = {"url": "git+https://github.com/a/b.git", "directory": "pdf"}
        files = {"index.js": "export const tables = [];\n"}
        publish(url, "@acme/pdf", "1.2.0", files, description=about, keywords=["claude-code"])
        publish(url, "pdf-mcp", description="pdf tables", repository=repository)
        publish(url, "pdf-lib", description="pdf tables")
        settings = Settings(sources={"npm": {"url": url}})
        found = {c.name: c for c in await check_source(source_named("npm", settings), task)}
        async with Scout(settings) as scout:
            report = await scout.discover(task, sources=["npm"], exclude=["pdf-mcp"])
    assert set(found) == {"@acme/pdf", "pdf-mcp"}
    assert found["pdf-mcp"].url == "https://github.com/a/b/tree/HEAD/pdf"
    assert (found["@acme/pdf"].version, bool(found["@acme/pdf"].updated_at)) == ("1.2.0", True)
    best = report.best.candidate
    assert (report.recommendation, best.kind, best.pin.value) == ("install", "mcp", "1.2.0")
