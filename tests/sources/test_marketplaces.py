import json

import pytest

from capscout.settings import Settings
from capscout.sources.marketplaces import OFFICIAL, MarketplacesSource
from tests.servers.github import GitHubServer
from tests.servers.listings import Site
from tests.sources.searching import kinds_of_errors, names, search

FILE = ".claude-plugin/marketplace.json"


def marketplace(**descriptions):
    plugins = [
        {"name": name, "description": description, "source": f"./plugins/{name}"}
        for name, description in descriptions.items()
    ]
    return json.dumps({"name": "market", "owner": {"name": "Ann"}, "plugins": plugins})


@pytest.fixture
def github():
    with GitHubServer() as server:
        server.add(OFFICIAL[0], {FILE: marketplace(charts="Draw charts")})
        server.add("ann/market", {FILE: marketplace(plots="Draw plots")})
        yield server


def source_for(github, **table):
    return MarketplacesSource(Settings(sources={"github": github.table, "marketplaces": table}))


async def test_official_plugins_are_tier_one_and_the_users_own_tier_two(github):
    result = await search(source_for(github, urls=["ann/market"]), "draw")
    assert {c.id: c.tier for c in result.candidates} == {
        f"github:{OFFICIAL[0]}/plugins/charts": 1,
        "github:ann/market/plugins/plots": 2,
    }
    assert len(github.hourly_calls) == 1
    assert (result.sent, result.errors) == ((), ())


@pytest.mark.parametrize(
    "typed",
    [
        " ann/market/ ",
        "ann/market@main",
        "ann/market#main",
        "github:ann/market",
        "github.com/ann/market",
        "git@github.com:ann/market.git",
        "https://github.com/ann/market/tree/main",
        "https://github.com/ann/market/tree/main/.claude-plugin",
        f"https://github.com/ann/market/blob/main/{FILE}",
        f"https://raw.githubusercontent.com/ann/market/refs/heads/main/{FILE}",
    ],
)
async def test_a_marketplace_on_github_may_be_named_in_any_usual_way(github, typed):
    (plugin,) = (await search(source_for(github, url=typed, official=False), "draw")).candidates
    assert plugin.id == "github:ann/market/plugins/plots"


@pytest.mark.parametrize("path", ["", f"/{FILE}"])
async def test_a_marketplace_elsewhere_keeps_github_out_unless_asked(github, path):
    with Site({f"/{FILE}": marketplace(maps="Draw maps")}) as site:
        assert names(await search(source_for(github, urls=[site.url + path]), "draw")) == ["maps"]
        assert not github.requests
        both = source_for(github, urls=[site.url + path], official=True)
        assert names(await search(both, "draw")) == ["charts", "maps"]


async def test_an_official_repository_at_another_commit_is_not_official(github):
    commit = github.repos[OFFICIAL[0]].push({FILE: marketplace(forked="Draw")}, "fork")
    result = await search(source_for(github, urls=[f"{OFFICIAL[0]}@{commit}"]), "draw")
    assert [(c.name, c.tier) for c in result.candidates] == [("forked", 2)]


async def test_the_raw_host_stands_in_for_a_spent_api(github):
    github.fail("rate-limit")
    result = await search(source_for(github), "draw")
    assert (names(result), result.errors) == (["charts"], ())


async def test_places_that_fail_or_hang_leave_the_others_standing(github):
    with Site() as hung:
        hung.fail("hang")
        urls = ["ann/market", "ann/gone", "not a place", hung.url]
        result = await search(source_for(github, urls=urls), "draw", seconds=2)
    assert names(result) == ["plots"]
    assert [(error.path, error.kind) for error in result.errors] == [
        ("ann/gone", "not-found"),
        ("not a place", "settings"),
        (hung.url, "timeout"),
    ]


async def test_of_plugins_that_share_a_folder_the_best_fit_stands(github):
    plugins = [
        {"name": "documents", "description": "Edit spreadsheets", "source": "./"},
        {"name": "art", "description": "Paint posters", "source": "./"},
    ]
    github.add("ann/market", {FILE: json.dumps({"name": "market", "plugins": plugins})})
    source = source_for(github, urls=["ann/market"], official=False)
    (plugin,) = (await search(source, "paint posters")).candidates
    assert plugin.distribution.plugin == "art"
    assert "documents" in plugin.notes[0]


async def test_a_github_without_the_official_marketplace_is_no_outage(github):
    del github.repos[OFFICIAL[0]]
    result = await search(source_for(github, urls=["ann/market"]), "draw")
    assert (names(result), kinds_of_errors(result)) == (["plots"], [])
    assert OFFICIAL[0] in result.note


async def test_with_no_place_it_is_skipped_and_says_how_to_add_one(github):
    assert "urls" in (await search(source_for(github, official=False), "draw")).skipped


async def test_the_real_marketplace_is_searched(github, shared_data):
    github.add(OFFICIAL[0], {FILE: (shared_data / "listings/claude-marketplace.json").read_bytes()})
    result = await search(source_for(github), "audit OpenAPI specs for vulnerabilities")
    best = result.candidates[0]
    assert best.id == "github:42Crunch-AI/claude-plugins/plugins/api-security-testing"
    assert (best.pin.value, best.tier) == ("30287f5e3f122a646d1ac5ca3ab96e130c52a3ad", 1)
    assert not result.errors


async def test_a_second_search_within_five_minutes_asks_for_no_listing(github, tmp_path):
    source = source_for(github, urls=["ann/market"])
    for _ in range(2):
        assert names(await search(source, "draw", cache_dir=tmp_path)) == ["charts", "plots"]
    assert len(github.requests) + len(github.raw.requests) == 2


async def test_a_url_that_is_the_users_github_means_the_official_one_there(github):
    (plugin,) = (await search(source_for(github, url=github.url), "draw")).candidates
    assert (plugin.name, plugin.tier) == ("charts", 1)
