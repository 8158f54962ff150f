import time
from datetime import UTC, datetime

import pytest

from capscout import Scout, Settings
from tests.servers.github import skill_md
from tests.servers.skills_sh import SkillsShServer
from tests.sources.searching import search, source_named


@pytest.fixture
def site(start):
    return start(SkillsShServer)


@pytest.fixture
def source(site, github):
    tables = {"skills-sh": site.table, "github": github.table}
    return lambda **env: source_named("skills-sh", Settings(sources=tables, env=env))


@pytest.mark.parametrize("folder", ["skills/pdf/", "", "pdf/", ".claude/skills/pdf/"])
async def test_a_skill_in_a_usual_place_costs_no_call(site, github, source, folder):
    site.add("pdf", "a/b", installs=900)
    github.add("a/b", {f"{folder}SKILL.md": skill_md("pdf", "Tables")})
    [found] = (await search(source(), "pdf")).candidates
    assert (found.id, found.description) == (f"github:a/b/{folder}".rstrip("/"), "Tables")
    assert (found.downloads, github.requests) == (900, [])


@pytest.mark.parametrize("token", [False, True])
async def test_a_name_that_is_not_the_folders_is_found(site, github, source, token):
    site.add("Acme PDF", "a/b")
    files = {f"{folder}SKILL.md": skill_md("other", "Other") for folder in ("", "x/", "pdf-old/")}
    github.add("a/b", files | {"deep/docs/SKILL.md": skill_md("acme-pdf", "Tables")}, stars=7)
    result = await search(source(GH_TOKEN=github.token if token else ""), "pdf")
    assert [(c.id, c.stars) for c in result.candidates] == [
        ("github:a/b/deep/docs", 7 if token else None)
    ]


async def test_the_budget_goes_to_the_closest_names(site, github, source):
    for number, name in enumerate(["pdf-merge"] * 9 + ["pdf-tables"]):
        site.add(name, f"a/r{number}")
        github.add(f"a/r{number}", {"odd/SKILL.md": skill_md(name, "About")})
    result = await search(source(), "pdf tables", keywords=["pdf"])
    assert result.candidates[0].name == "pdf-tables"
    assert (len(result.candidates), len(github.requests), result.errors) == (3, 3, ())
    assert "GITHUB_TOKEN" in result.note


async def test_hits_that_lead_nowhere_are_counted_and_are_no_outage(site, source):
    site.add("pdf", "gone/away")
    site.add("pdf", "docs.example.com")
    result = await search(source(), "pdf")
    [error] = result.errors
    assert (result.candidates, error.kind) == ((), "record")
    assert "1 hit: pdf (gone/away)" in error.error
    assert "not on GitHub" in result.note


async def test_hits_lost_to_githubs_limit_are_an_outage(site, github, source):
    site.add("pdf", "a/b")
    github.add("a/b", {"odd/SKILL.md": skill_md("pdf", "Tables")})
    github.fail("rate-limit")
    [error] = [error for error in (await search(source(), "pdf")).errors if error.is_outage]
    assert (error.kind, bool(error.retry_after)) == ("rate-limit", True)


@pytest.mark.parametrize(("name", "answer"), [("pdf", "inconclusive"), ("chess", "build-custom")])
async def test_a_promising_hit_with_no_call_left_is_not_taken_for_nothing(
    site, github, name, answer
):
    for number in range(4):
        site.add(name, f"pdf/r{number}")
        github.add(f"pdf/r{number}")
    async with Scout(Settings(sources={"skills-sh": site.table, "github": github.table})) as scout:
        report = await scout.discover("pdf", sources=["skills-sh"])
    assert report.recommendation == answer


async def test_the_report_is_the_same_whichever_search_answers_first(site, github):
    about, now = "Extract PDF tables skill", datetime.now(UTC)
    for number in range(4):
        files = {"odd/SKILL.md": skill_md("pdf-tables", about)}
        github.add(f"a/r{number}", files, description=about)
        github.add(f"b/r{number}", files)
        site.add("pdf-tables", f"b/r{number}")
    settings = Settings(sources={"skills-sh": site.table, "github": github.table}, env={})

    async def report_when_late(server, path):
        server.routes[path] = lambda request: time.sleep(0.4) or server.answer(request)
        async with Scout(settings) as scout:
            report = await scout.discover("pdf tables", sources=["github", "skills-sh"], now=now)
        server.routes.clear()
        return report.to_dict()

    report = await report_when_late(site, "/api/search")
    assert report == await report_when_late(github, "/search/repositories")
    assert [source["count"] for source in report["sources"]] == [2, 1]
    assert len(github.hourly_calls) <= 2 * 8


async def test_with_the_raw_host_down_a_hit_is_read_through_the_api(site, github, source):
    site.add("pdf", "a/b")
    github.add("a/b", {"skills/pdf/SKILL.md": skill_md("pdf", "Tables")})
    github.raw.fail(500)
    result = await search(source(), "pdf")
    assert ([found.description for found in result.candidates], result.errors) == (["Tables"], ())
