import pytest

from capscout.settings import Settings
from capscout.sources import repos
from capscout.sources.repos import OFFICIAL, ReposSource
from tests.servers.github import GitHubServer, skill_md
from tests.sources.searching import kinds_of_errors, names, search

FILES = {
    "skills/pdf/SKILL.md": skill_md("pdf", "Fill forms"),
    "skills/.curated/maps/SKILL.md": skill_md("maps", "Draw maps"),
    "node_modules/other/SKILL.md": skill_md("vendored", "Not this repository's"),
    "README.md": "# Skills",
}


@pytest.fixture
def github():
    with GitHubServer() as server:
        server.add("ann/skills", FILES, stars=120)
        yield server


def source_for(github, env=(), **table):
    table = {"urls": ["ann/skills"], "official": False, **table}
    settings = Settings(sources={"github": github.table, "repos": table})
    return ReposSource(Settings(sources=settings.sources, env={**settings.env, **dict(env)}))


async def test_each_skill_is_a_candidate_with_its_repositorys_facts(github):
    result = await search(source_for(github), "fill forms")
    pdf = next(candidate for candidate in result.candidates if candidate.name == "pdf")
    assert names(result) == ["maps", "pdf"]
    assert (pdf.id, pdf.description) == ("github:ann/skills/skills/pdf", "Fill forms")
    assert (pdf.stars, pdf.license, pdf.tier) == (120, "MIT", 2)


async def test_official_repositories_cost_one_call_each_and_then_none(github, tmp_path):
    for name in OFFICIAL:
        github.add(name, FILES)
    first = await search(
        source_for(github, urls=[], official=True), "fill forms", cache_dir=tmp_path
    )
    assert {candidate.tier for candidate in first.candidates} == {1}
    assert len(github.hourly_calls) == len(OFFICIAL)
    github.requests.clear()
    github.raw.requests.clear()
    again = await search(
        source_for(github, urls=[], official=True), "fill forms", cache_dir=tmp_path
    )
    assert (again, github.requests, github.raw.requests) == (first, [], [])


async def test_only_changed_files_are_fetched_again(github):
    await search(source_for(github), "forms")
    files = {**FILES, "skills/new/SKILL.md": skill_md("new", "Sign forms")}
    del files["skills/.curated/maps/SKILL.md"]
    github.repos["ann/skills"].push(files)
    github.raw.requests.clear()
    assert names(await search(source_for(github), "forms")) == ["new", "pdf"]
    assert github.raw.paths == ["/ann/skills/HEAD/skills/new/SKILL.md"]


async def test_a_folder_and_a_branch_narrow_a_repository(github):
    github.repos["ann/skills"].push({**FILES, "beta/a/SKILL.md": skill_md("a", "Try")}, "next")
    source = source_for(github, urls=["https://github.com/ann/skills/tree/next/beta"])
    (skill,) = (await search(source, "try")).candidates
    assert (skill.id, skill.distribution.ref) == ("github:ann/skills/beta/a", "next")


async def test_a_private_repository_is_read_with_the_token(github):
    github.add("ann/skills", FILES, private=True)
    assert kinds_of_errors(await search(source_for(github), "forms")) == ["not-found"]
    with_token = source_for(github, env={"GITHUB_TOKEN": github.token})
    assert names(await search(with_token, "forms")) == ["maps", "pdf"]


async def test_a_broken_skill_costs_only_itself_in_every_search(github):
    github.add("ann/skills", {**FILES, "bad/SKILL.md": b"\xff\xfe"})
    for _ in range(2):
        result = await search(source_for(github), "forms")
        assert names(result) == ["maps", "pdf"]
        assert [(e.kind, e.path) for e in result.errors] == [("file", "ann/skills/bad/SKILL.md")]


@pytest.mark.parametrize("fault", [500, "hang", "html"])
async def test_files_that_do_not_come_make_the_search_incomplete(github, fault):
    github.raw.fail(fault, path="maps")
    github.fail(fault, path="maps")
    result = await search(source_for(github), "forms", seconds=2)
    (error,) = result.errors
    assert (names(result), error.is_outage) == (["pdf"], True)
    assert "1 skill of ann/skills not read yet" in error.error


async def test_a_big_repository_is_read_over_several_searches_likeliest_first(github, monkeypatch):
    monkeypatch.setattr(repos, "MAX_DOWNLOADS", 1)
    first = await search(source_for(github), "fill a pdf")
    assert (names(first), len(first.errors)) == (["pdf"], 1)
    second = await search(source_for(github), "fill a pdf")
    assert (names(second), second.errors) == (["maps", "pdf"], ())


async def test_a_truncated_tree_is_told(github):
    github.add("ann/skills", FILES, truncate_at=8)
    assert "only a part" in (await search(source_for(github), "forms")).note


async def test_a_damaged_cache_is_rebuilt(github):
    await search(source_for(github), "forms")
    github.raw.requests.clear()
    next(Settings().cache_dir.glob("repos/*")).write_text("---")
    assert names(await search(source_for(github), "forms")) == ["maps", "pdf"]
    assert len(github.raw.requests) == 1


async def test_its_own_url_names_the_api(github):
    table = {"url": github.url, "urls": ["ann/skills"], "official": False}
    result = await search(ReposSource(Settings(sources={"repos": table})), "forms")
    assert (names(result), result.errors) == (["maps", "pdf"], ())
