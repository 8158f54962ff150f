import asyncio
import time
from datetime import UTC, datetime, timedelta

import pytest

from capscout.core.errors import SourceFailure, UsageError
from capscout.http import HttpClient
from capscout.settings import Settings
from capscout.sources.mcp_registry import McpRegistrySource
from tests.servers.listings import RegistryServer
from tests.servers.loopback import json_reply
from tests.sources.searching import kinds_of_errors, names, search


@pytest.fixture
def registry():
    with RegistryServer() as server:
        server.publish("com.acme/skyview", "Weather forecasts for any city")
        server.publish("io.github.ann/postgres", "Query a database")
        yield server


def source_for(registry, **settings):
    return McpRegistrySource(Settings(sources={"mcp-registry": {"url": registry.url}}, **settings))


async def sync(registry, progress=lambda done, total: None, **settings):
    async with HttpClient() as client:
        http = client.until(time.monotonic() + 30)
        return await source_for(registry, **settings).sync(http, progress)


def fill(registry, count):
    for number in range(count):
        registry.publish(f"org.filler/widget-{number:04}", "Counts sheep")


async def test_without_a_copy_it_searches_by_name_and_says_so(registry):
    result = await search(
        source_for(registry), "query postgres", keywords=("db", "postgres", "weather")
    )
    assert [candidate.id for candidate in result.candidates] == ["mcp:io.github.ann/postgres"]
    assert result.sent == ("postgres",)
    assert "by name only" in result.note
    assert "capscout sync" in result.blind_spot


async def test_a_search_by_name_is_loosened_once(registry):
    result = await search(source_for(registry), "x", keywords=("zebra", "yak", "postgres"))
    assert (result.sent, result.candidates, result.errors) == (("zebra", "yak"), (), ())


async def test_a_search_by_name_reads_further_pages(registry):
    fill(registry, 120)
    registry.publish("org.filler/widget-zzz", "Paints fences")
    result = await search(source_for(registry), "widget that paints fences", keywords=("widget",))
    assert result.candidates[0].name == "widget-zzz"


async def test_the_first_page_counts_when_the_second_fails(registry):
    fill(registry, 120)
    registry.refused_cursors.add("org.filler/widget-0099:1.0.0")
    result = await search(source_for(registry), "widget that counts sheep", keywords=("widget",))
    assert result.candidates
    assert [error.is_outage for error in result.errors] == [True]


async def test_a_copy_is_searched_by_description_with_no_request(registry):
    fill(registry, 150)
    steps = []
    line = await sync(registry, lambda *step: steps.append(step))
    assert line.startswith("152 servers")
    assert steps == [(100, None), (152, None), (152, 152)]
    registry.requests.clear()
    result = await search(source_for(registry), "weather forecast")
    assert (names(result), result.sent, registry.requests) == (["skyview"], (), [])
    assert "152 servers" in (await source_for(registry).status()).note


async def test_an_interrupted_sync_goes_on_where_it_stopped(registry):
    fill(registry, 250)
    with pytest.raises(SourceFailure, match="run `capscout sync` again") as failure:
        await sync(registry, lambda *_: registry.fail("rate-limit"))
    assert failure.value.retry_after
    assert "unfinished" in (await source_for(registry).status()).note
    registry.recover()
    assert (await sync(registry)).startswith("252 servers")
    assert registry.served == 252


async def test_a_sync_starts_again_if_its_saved_cursor_is_refused(registry):
    fill(registry, 250)
    with pytest.raises(SourceFailure):
        await sync(registry, lambda *_: registry.fail("rate-limit"))
    registry.recover()
    registry.refused_cursors.add(":".join(sorted(registry.versions)[99]))
    registry.publish("com.acme/added-since", "Moves every page's end")
    assert (await sync(registry)).startswith("253 servers")


async def test_a_later_sync_fetches_only_changes_and_drops_the_deleted(registry):
    fill(registry, 120)
    await sync(registry)
    source = source_for(registry)
    assert names(await search(source, "weather")) == ["skyview"]
    registry.set_status("com.acme/skyview", "1.0.0", "deleted")
    registry.publish("io.github.ann/postgres", "Tune slow indexes", "2.0.0")
    registry.served = 0
    assert await sync(registry) == "121 servers: 1 new or changed, 1 dropped"
    assert registry.served == 2
    assert names(await search(source, "weather")) == []
    assert [c.version for c in (await search(source, "slow indexes")).candidates] == ["2.0.0"]
    assert await sync(registry) == "121 servers: 0 new or changed, 0 dropped"
    assert registry.served == 2


@pytest.mark.parametrize(("deleted", "left"), [("2.0.0", "1.0.0"), ("1.0.0", "2.0.0")])
async def test_deleting_one_version_leaves_the_other(registry, deleted, left):
    registry.publish("com.acme/skyview", "Weather forecasts", "2.0.0")
    await sync(registry)
    registry.set_status("com.acme/skyview", deleted, "deleted")
    await sync(registry)
    found = (await search(source_for(registry), "weather")).candidates
    assert [c.version for c in found if c.name == "skyview"] == [left]


async def test_a_change_behind_the_cursor_is_caught_by_the_next_sync(registry):
    fill(registry, 150)

    def change(done, total):
        if done == 100:
            registry.clock = datetime.now(UTC) + timedelta(seconds=5)
            registry.set_status("com.acme/skyview", "1.0.0", "deleted")
            registry.publish("org.zoo/last", "Published later still")

    await sync(registry, change)
    assert (await sync(registry)).endswith("1 dropped")


async def test_a_malformed_server_costs_only_itself(registry):
    registry.publish("com.acme/postgres-broken", 7)
    live = await search(source_for(registry), "postgres")
    assert (names(live), kinds_of_errors(live)) == (["postgres"], ["record"])
    assert (await sync(registry)).endswith("1 malformed record left out")


@pytest.mark.parametrize("kept", [0, 0.5])
async def test_a_damaged_copy_falls_back_to_names_until_a_sync_rebuilds_it(registry, kept):
    fill(registry, 90)
    await sync(registry)
    (path,) = Settings().cache_dir.glob("mcp-registry/*.sqlite")
    content = path.read_bytes()
    path.write_bytes(content[: int(len(content) * kept)] + b"rubbish" * 100)
    result = await search(source_for(registry), "postgres")
    assert names(result) == ["postgres"]
    assert "damaged" in result.note
    assert (await sync(registry)).startswith("92 servers: 92 new")


async def test_each_registry_has_its_own_copy(registry):
    await sync(registry)
    with RegistryServer() as other:
        assert "no local copy" in (await source_for(other).status()).note


async def test_a_cursor_that_comes_round_again_ends_the_sync(registry):
    registry.fail(json_reply({"servers": [], "metadata": {"nextCursor": "same"}}))
    with pytest.raises(SourceFailure, match="circle"):
        await sync(registry)


async def test_a_second_sync_is_refused_while_one_runs(registry):
    registry.fail("hang")
    first = asyncio.create_task(sync(registry))
    while not registry.requests:
        await asyncio.sleep(0.01)
    with pytest.raises(SourceFailure, match="another sync"):
        await sync(registry)
    first.cancel()
    await asyncio.wait([first])


async def test_sync_needs_a_cache_folder(registry):
    with pytest.raises(UsageError, match="cache folder"):
        await sync(registry, cache_dir=None)
