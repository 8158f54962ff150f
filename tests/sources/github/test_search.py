import pytest

from capscout import Kind, Scout, Settings
from capscout.core.search.request import Filter
from tests.servers.github import skill_md
from tests.sources.searching import search, source_named

PDF = skill_md("pdf", "Extract tables from a PDF")


@pytest.fixture
def with_token(github):
    return source_named(
        "github", Settings(sources={"github": github.table}, env={"GH_TOKEN": github.token})
    )


@pytest.fixture
def without_token(github):
    return source_named("github", Settings(sources={"github": github.table}, env={}))


def ids(result):
    return sorted(candidate.id for candidate in result.candidates)


async def test_a_code_hit_is_one_skill_with_its_repositorys_facts(github, with_token):
    files = {"a/SKILL.md": PDF, "b/SKILL.md": PDF, "my-skill.md": PDF}
    github.add("acme/skills", files, stars=12, pushed_at="2026-01-02T00:00:00Z", license="ISC")
    result = await search(with_token, keywords=["pdf", "tables"])
    assert ids(result) == ["github:acme/skills/a", "github:acme/skills/b"]
    found = result.candidates[0]
    assert (found.stars, found.license, f"{found.updated_at:%F}") == (12, "ISC", "2026-01-02")
    assert result.sent[0] == "pdf OR tables in:path filename:SKILL.md"
    assert github.hourly_calls == ["/repos/acme/skills"]


async def test_a_private_hit_is_read_through_the_api(github, with_token):
    github.add("acme/inner", {"SKILL.md": PDF}, private=True)
    assert (await search(with_token)).candidates[0].description
    assert github.raw.requests == []


async def test_pages_are_followed_up_to_a_limit(github, with_token):
    github.add("acme/skills", {f"s{number}/SKILL.md": PDF for number in range(14)})
    github.longest_page = 2
    assert len((await search(with_token, limit=5)).candidates) == 5
    assert len((await search(with_token)).candidates) == 10


async def test_a_search_that_timed_out_is_not_an_empty_one(github, with_token):
    github.search_times_out = True
    assert {error.kind for error in (await search(with_token)).errors} == {"timeout"}
    github.add("acme/skills", {"SKILL.md": PDF})
    result = await search(with_token)
    assert (len(result.candidates), [error.kind for error in result.errors]) == (1, ["timeout"])


async def test_a_hung_raw_host_costs_descriptions_and_not_hits(github, with_token):
    github.add("acme/skills", {"pdf/SKILL.md": PDF})
    github.raw.fail("hang")
    result = await search(with_token, seconds=1.5)
    assert (ids(result), [e.kind for e in result.errors]) == (
        ["github:acme/skills/pdf"],
        ["timeout"],
    )


async def test_without_a_token_repositories_are_opened_for_skills(github, without_token):
    about = "A PDF skill"
    github.add("a/one", {"SKILL.md": PDF}, description=about, stars=5)
    github.add("a/many", {"x/y/skill.md": PDF, "bad/SKILL.md": b"\xff\xfe\0"}, description=about)
    github.add("a/none", description=about)
    github.add("a/pdf-mcp", description=about)
    result = await search(without_token, "pdf")
    assert ids(result) == ["github:a/many/x/y", "github:a/one", "github:a/pdf-mcp"]
    assert [error.kind for error in result.errors] == ["record"]
    assert len(github.hourly_calls) == 3


async def test_a_big_repository_is_read_where_the_task_points(github, without_token):
    files = {f"a{number}/SKILL.md": skill_md("other", "Other") for number in range(40)}
    github.add("a/all", files | {"pdf-tables/SKILL.md": PDF}, description="PDF tables skill")
    result = await search(without_token)
    assert "github:a/all/pdf-tables" in ids(result)
    assert "12 of the 41" in result.note


async def test_for_servers_alone_it_searches_repositories(github, with_token):
    github.add("a/tables", description="An MCP server for PDF tables")
    result = await search(with_token, "pdf", filter=Filter(kinds=frozenset({Kind.MCP})))
    assert (ids(result), result.sent) == (["github:a/tables"], ("pdf mcp",))


async def test_a_whole_search_stays_in_budget_and_inspects_three(github):
    for number in range(25):
        files = {"skills/pdf/SKILL.md": PDF}
        github.add(f"a/r{number}", files, description="Extract PDF tables skill", stars=2000)
    async with Scout(Settings(sources={"github": github.table}, env={})) as scout:
        report = await scout.discover("extract tables from a PDF", sources=["github"])
    assert (report.recommendation, report.complete) == ("install", True)
    assert [bool(entry.candidate.pin) for entry in report.ranked] == [True] * 3
    assert "GITHUB_TOKEN" in report.sources[0].note
    assert len(github.requests) <= 8


async def test_an_empty_repository_is_no_outage(github, without_token):
    github.add("a/new", description="A PDF skill")
    github.fail(409, path="/git/trees")
    result = await search(without_token, "pdf")
    assert (result.candidates, result.errors) == ((), ())


async def test_with_the_hourly_limit_spent_a_repository_is_still_a_lead(github):
    files = {"skills/pdf/SKILL.md": PDF}
    github.add("a/b", files, description="A skill to extract PDF tables", stars=2000)
    github.fail("rate-limit", path="/repos/")
    async with Scout(Settings(sources={"github": github.table}, env={})) as scout:
        report = await scout.discover("extract PDF tables", sources=["github"])
    assert (report.recommendation, report.complete) == ("review", False)
    assert report.best.candidate.id == "github:a/b"


async def test_a_promising_repository_with_no_call_left_is_an_outage(github, without_token):
    for number in range(4):
        github.add(f"a/r{number}", {"x/SKILL.md": skill_md("x", "Chess")}, description="PDF skill")
    assert [error.kind for error in (await search(without_token, "pdf")).errors] == ["rate-limit"]


async def test_a_listed_file_that_neither_host_has_is_counted(github, without_token):
    github.add("a/b", {"pdf/SKILL.md": PDF}, description="A PDF skill")
    github.raw.fail(404)
    github.fail(404, path="/contents/")
    assert [error.kind for error in (await search(without_token, "pdf")).errors] == ["record"]


async def test_with_no_raw_host_no_call_is_spent_on_a_guess(github):
    for number in range(6):
        github.add(f"a/r{number}", {"pdf/SKILL.md": PDF}, description="A PDF skill")
    source = source_named("github", Settings(sources={"github": {"url": github.url}}, env={}))
    assert len((await search(source, "pdf")).candidates) == 2


async def test_plugins_alone_are_searched_for_too(github, without_token):
    github.add("acme/kit", description="A Claude plugin with skills for PDF tables")
    [found] = (
        await search(without_token, filter=Filter(kinds=frozenset([Kind.PLUGIN])))
    ).candidates
    assert (found.id, found.kind) == ("github:acme/kit", "plugin")
