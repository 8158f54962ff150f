import pytest

from capscout.core.candidate import Kind
from capscout.core.search.request import Filter
from capscout.settings import Settings
from capscout.sources import services
from tests.servers.github import GitHubServer
from tests.servers.listings import Site
from tests.sources.searching import kinds_of_errors, names, search, source_named


@pytest.fixture
def github():
    with GitHubServer() as server:
        server.add("ann/dsh-csv", description="Parse CSV", topics=["dsh-plugin"], stars=7)
        server.add("ann/other-csv", description="Parse CSV")
        yield server


def dsh_source(name, tables):
    return source_named(name, Settings(sources=tables))


def test_the_four_sources_are_for_deepseeks_harness():
    assert {
        source.name: source.harnesses for source in services.dsh.capscout_sources(Settings())
    } == dict.fromkeys(("dsh-topic", "dsh-plugins", "dsh-harness-list", "dsh-registry"), ("dsh",))


async def test_the_topic_search_finds_only_plugins_and_loosens_once(github):
    source = dsh_source("dsh-topic", {"dsh-topic": {"url": github.url}})
    result = await search(source, "x", keywords=("csv", "zebra"))
    (plugin,) = result.candidates
    assert (plugin.id, plugin.stars, plugin.available_in) == ("github:ann/dsh-csv", 7, ("dsh",))
    assert list(result.sent) == github.searches
    assert [sent.partition(" topic:")[0] for sent in result.sent] == ["csv zebra", "csv OR zebra"]


async def test_a_topic_search_that_github_cut_short_is_incomplete(github):
    github.search_times_out = True
    result = await search(dsh_source("dsh-topic", {"github": github.table}), "parse csv")
    assert (names(result), kinds_of_errors(result)) == (["dsh-csv"], ["timeout"])


async def test_the_real_data_script_is_searched_in_chinese(github, shared_data):
    script = (shared_data / "listings/awesome-dsh-plugins.txt").read_bytes()
    github.add("kejixiaoliang/awesome-dsh-plugins", {"web/data.js": script})
    result = await search(dsh_source("dsh-plugins", {"github": github.table}), "数学表达式求值")
    assert (result.candidates[0].name, result.errors) == ("dsh-tool-calculator", ())


async def test_the_real_harness_list_is_searched_by_kind(github, shared_data):
    page = (shared_data / "listings/awesome-deepseek-harness.txt").read_bytes()
    github.add("Dominic789654/awesome-deepseek-harness", {"README.md": page})
    source = dsh_source("dsh-harness-list", {"github": github.table})
    wanted = Filter(kinds=frozenset([Kind.PROFILE]))
    result = await search(source, "clone, diff and share profiles", filter=wanted)
    assert result.candidates[0].id == "github:asdf17128/dshp"
    assert {candidate.kind for candidate in result.candidates} == {Kind.PROFILE}


@pytest.mark.parametrize(
    ("typed", "served"), [("", "/plugins.json"), ("/l.txt", "/l.txt"), ("/l", "/l")]
)
async def test_url_is_a_prefix_or_the_file_itself(typed, served):
    with Site({served: [{"name": "csv", "url": "https://github.com/ann/csv"}]}) as site:
        source = dsh_source("dsh-registry", {"dsh-registry": {"url": site.url + typed}})
        assert names(await search(source, "csv")) == ["csv"]


async def test_a_url_that_is_the_users_github_means_the_usual_list_there():
    with GitHubServer() as github:
        page = "## Skills\n- [a/csv](https://github.com/a/csv) Reads CSV"
        github.add("Dominic789654/awesome-deepseek-harness", {"README.md": page})
        tables = {"github": github.table, "dsh-harness-list": {"url": github.url}}
        assert names(await search(dsh_source("dsh-harness-list", tables), "csv")) == ["csv"]
