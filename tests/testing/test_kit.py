import socket
from pathlib import Path

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from capscout import Pin, SourceResult, discover, discover_sync
from capscout.sources import MemorySource, Toolbox
from capscout.testing import FakeSource, check_source, default_sources
from tests.making import here, outside, popular, thing


@pytest.mark.parametrize(
    "source",
    [
        here(thing()),
        outside(popular()),
        MemorySource([thing()]),
        Toolbox([{"name": "pdf_tables", "description": "Extract tables from a PDF."}]),
    ],
)
async def test_sound_sources_pass_the_contract(source):
    assert len(await check_source(source)) == 1


def searching(search):
    return type("Odd", (), {"name": "odd", "stage": "remote", "tier": 2, "search": search})()


async def leak(self, query):
    return SourceResult(sent=[query.text])


async def need_keywords(self, query):
    return [thing(query.keywords[0])]


async def give_dicts(self, query):
    return [thing(), {"id": "a"}]


@pytest.mark.parametrize(
    ("source", "fault"),
    [
        (object(), "is not a source"),
        (searching(lambda self, query: []), "search is not async"),
        (searching(leak), "sent a task's own text"),
        (searching(need_keywords), "IndexError"),
        (searching(give_dicts), "another type than Candidate"),
        (outside(thing(), thing()), "2 times"),
        (outside(thing("npm:a@1.0.0")), "an id carries no version"),
        (outside(thing(pin=Pin("commit", "abc123"))), "full hash"),
        (outside(delay=60), "TimeoutError"),
    ],
)
async def test_each_broken_promise_is_named(source, fault):
    with pytest.raises(AssertionError, match=fault):
        await check_source(source, deadline=0.5)


async def test_a_leak_that_the_source_does_not_declare_is_found():
    async def answer(request):
        return web.json_response([])

    async def search(self, query):
        await query.http.get(str(server.make_url("/")), params={"q": query.text[:200]})
        return []

    async with RawTestServer(answer) as server:
        with pytest.raises(AssertionError, match="sent a task's own text"):
            await check_source(searching(search))


def test_the_fixture_shuts_out_the_home_folder_and_the_network(capscout_isolated):
    assert Path.home() == capscout_isolated
    assert list(capscout_isolated.iterdir()) == []
    with pytest.raises(OSError, match="blocks the network"):
        socket.getaddrinfo("nowhere.invalid", 443)
    with socket.create_server(("127.0.0.1", 0)) as server:
        socket.create_connection(server.getsockname()).close()


@pytest.mark.parametrize("keep_installed", [False, True])
def test_fakes_can_be_the_default_sources(keep_installed):
    def asked():
        return {source.name for source in discover_sync("extract tables from a PDF").sources}

    with default_sources(FakeSource(), keep_installed=keep_installed):
        assert asked() & {"fake", "skills"} == ({"fake", "skills"} if keep_installed else {"fake"})
    assert "fake" not in asked()


async def test_a_sources_bug_is_logged_with_its_traceback(caplog):
    await discover("extract tables from a PDF", sources=[FakeSource(error=KeyError("title"))])
    [record] = caplog.records
    assert (record.name, record.exc_info[0]) == ("capscout", KeyError)
