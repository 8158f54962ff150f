import asyncio
import os

import pytest

from capscout import Settings, SourceFailure
from capscout.core.values.identity import GitHubFolder
from capscout.sources.github.budget import BudgetExhausted
from capscout.sources.github.client import GitHub
from tests.servers.github import GitHubServer
from tests.servers.loopback import json_reply

ACME = GitHubFolder("acme", "skills")


@pytest.fixture
def server():
    with GitHubServer() as started:
        started.add(ACME.full_name, {"a b/run.sh": "echo"}, modes={"a b/run.sh": "100755"})
        yield started


@pytest.fixture
def github(server, new_http):
    def make(seconds=30, table=server.table, **env):
        return GitHub(Settings(sources={"github": table}, env=env), new_http(seconds))

    return make


@pytest.fixture
def gh(tmp_path):
    """A `gh` whose token is the host that it was asked about."""
    if os.name != "posix":
        pytest.skip("needs a shell")
    (tmp_path / "gh").write_text('#!/bin/sh\necho "$4"\n')
    (tmp_path / "gh").chmod(0o755)
    return str(tmp_path)


async def test_a_ref_becomes_a_commit_whose_tree_has_modes(github, server):
    tagged = server.repos[ACME.full_name].push({"x": "1"}, ref="release/1")
    client = github()
    assert (await client.commit(ACME._replace(ref="release/1"))).sha == tagged
    tree = await _inspect(client, ACME)
    assert [(e.path, e.mode) for e in tree.entries] == [("a b", "040000"), ("a b/run.sh", "100755")]


async def test_a_renamed_repository_is_followed(github, server):
    server.renamed["old/name"] = ACME.full_name
    assert (await github().repository(GitHubFolder("old", "name"))).folder == ACME


async def test_the_token_is_the_first_of_three(github, gh):
    for env, secret in [
        ({"GITHUB_TOKEN": "a", "GH_TOKEN": "b"}, "a"),
        ({"GITHUB_TOKEN": " ", "GH_TOKEN": "b"}, "b"),
        ({}, "127.0.0.1"),
    ]:
        assert (await github(PATH=gh, **env).token()).secret == secret
    assert await github().token() is None


async def test_the_token_goes_to_the_api_and_not_to_the_raw_host(github, server):
    client = github(GH_TOKEN=server.token)
    await client.repository(ACME)
    await client.file(ACME, "a b/run.sh", 99)
    assert server.requests[0].headers["Authorization"] == f"Bearer {server.token}"
    assert "Authorization" not in server.raw.requests[0].headers


async def test_a_refused_token_says_where_it_came_from(github):
    with pytest.raises(SourceFailure, match=r"Bad credentials.*GITHUB_TOKEN"):
        await github(GITHUB_TOKEN="old").repository(ACME)


async def test_a_spent_limit_is_named_and_ends_the_calls(github, server):
    server.fail("rate-limit")
    client = github()
    for call in (client.repository, client.commit):
        with pytest.raises(SourceFailure, match=r"rate limit.*57 minutes.*GITHUB_TOKEN") as raised:
            await call(ACME)
        assert (raised.value.kind, round(raised.value.retry_after, -2)) == ("rate-limit", 3400)
    assert len(server.requests) == 1


@pytest.mark.parametrize("fault", ["rate-limit", "html", "hang", 500])
async def test_a_file_comes_from_the_raw_host_when_the_api_fails(github, server, fault):
    server.fail(fault)
    assert (await github(seconds=1.5).cached_file(ACME, "a b/run.sh")).body == b"echo"
    assert len(server.requests) == len(server.raw.requests) == 1


async def test_files_take_one_call_while_the_raw_host_is_up(github, server):
    client = github()
    await asyncio.gather(*(client.cached_file(ACME, "a b/run.sh") for _ in range(4)))
    assert len(server.requests) == 1
    server.raw.fail(500)
    assert (await client.file(ACME, "a b/run.sh", 99)) == b"echo"


async def test_a_file_that_neither_host_gives_is_one_failure(github, server):
    server.fail("rate-limit")
    server.raw.fail(500)
    with pytest.raises(SourceFailure, match=r"rate limit.*500") as raised:
        await github().cached_file(ACME, "a b/run.sh")
    assert raised.value.kind == "rate-limit"


async def test_a_file_over_a_megabyte_and_one_wrapped_in_json_come_whole(github, server):
    server.repos[ACME.full_name].push({"big": "x" * 1_100_000})
    server.routes["/repos/acme/skills/contents/x"] = json_reply(
        {"encoding": "base64", "content": "aGk=\n"}
    )
    client = github(table={"url": server.url})
    assert len((await client.cached_file(ACME, "big")).body) == 1_100_000
    assert await client.file(ACME, "x", 999) == b"hi"


async def test_a_path_cannot_leave_its_repository(github, server):
    with pytest.raises(SourceFailure, match="leads out"):
        await github().cached_file(ACME, "../../../user")
    assert server.requests == []


async def _inspect(client, folder):
    return await client.tree(folder._replace(ref=(await client.commit(folder)).sha))


async def _successes(calls):
    outcomes = await asyncio.gather(*calls, return_exceptions=True)
    assert all(isinstance(o, BudgetExhausted) for o in outcomes if isinstance(o, Exception))
    return [not isinstance(outcome, Exception) for outcome in outcomes]


@pytest.fixture
def many(server):
    return [GitHubFolder.parse(server.add(f"acme/r{number}").full_name) for number in range(12)]


async def test_a_search_that_spends_all_it_may_can_inspect_three_of_its_finds(github, server, many):
    client = github()
    assert sum(await _successes(client.tree(folder) for folder in many[:6])) == 3
    assert sum(await _successes(client.tree(folder, max_age=300) for folder in many[6:])) == 2
    assert await _successes(_inspect(client, folder) for folder in many[:3]) == [True] * 3
    assert len(server.hourly_calls) == 8


async def test_short_of_calls_the_first_inspections_are_whole(github, server, many):
    client = github()
    done = await _successes(_inspect(client, folder) for folder in many)
    assert (done, len(server.hourly_calls)) == ([True] * 4 + [False] * 8, 8)


async def test_retries_count_against_the_budget(github, server, many):
    server.fail(503)
    client = github()
    await asyncio.gather(*(_inspect(client, f) for f in many), return_exceptions=True)
    assert 4 <= len(server.hourly_calls) <= 8


async def test_with_a_token_there_is_no_budget(github, server, many):
    client = github(GITHUB_TOKEN=server.token)
    assert all(await _successes(_inspect(client, folder) for folder in many))


async def test_a_raw_host_at_its_own_limit_is_asked_no_more(github, server):
    server.raw.fail("rate-limit")
    client = github()
    assert [await client.file(ACME, "a b/run.sh", 99) for _ in range(2)] == [b"echo"] * 2
    assert len(server.raw.requests) == 1


async def test_a_spent_hourly_limit_does_not_stop_searches(github, server):
    server.fail("rate-limit", path="/repos/")
    client = github()
    with pytest.raises(SourceFailure):
        await client.repository(ACME)
    assert len((await client.search("repositories", "acme", 5))[0]) == 1


async def test_a_missing_repository_holds_no_call_back(github, server, many):
    client = github()
    for number in range(2):
        with pytest.raises(SourceFailure, match="404"):
            await client.commit(GitHubFolder("gone", f"r{number}"))
    assert await _successes(_inspect(client, folder) for folder in many[:3]) == [True] * 3


async def test_two_hosts_in_one_search_keep_their_answers_apart(server, new_http):
    http = new_http()
    with GitHubServer() as other:
        other.add(ACME.full_name, stars=9)
        clients = [GitHub(Settings(sources={"github": s.table}), http) for s in (server, other)]
        assert [(await client.repository(ACME)).facts["stars"] for client in clients] == [0, 9]
