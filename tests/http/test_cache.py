import asyncio
import subprocess
import sys
import time

import pytest

from capscout.http import HttpClient, HttpFailure, Token
from tests.servers.loopback import json_reply, with_etag


@pytest.fixture
def listing(server):
    held = ["first"]
    server.routes["/"] = lambda request: with_etag(request, json_reply(held))
    return held


@pytest.fixture
def read(server, listing, tmp_path):
    async def read(seconds=30, folder=tmp_path, **options):
        async with HttpClient(folder) as client:
            return await client.until(time.monotonic() + seconds).get_cached(server.url, **options)

    return read


@pytest.fixture
def later(monkeypatch):
    now = time.time
    return lambda seconds: monkeypatch.setattr(time, "time", lambda: now() + seconds)


async def test_a_copy_is_fresh_for_five_minutes_and_then_revalidated(read, server, later):
    await read()
    later(280)
    await read()
    assert len(server.requests) == 1
    later(301)
    answers = [await read(), await read()]
    assert [(answer.json(), answer.age) for answer in answers] == [(["first"], None)] * 2
    assert ["If-None-Match" in request.headers for request in server.requests] == [False, True]


async def test_a_changed_listing_replaces_the_copy(read, listing):
    await read()
    listing.append("second")
    assert (await read(max_age=0)).json() == (await read()).json() == ["first", "second"]


@pytest.mark.parametrize("fault", [500, "rate-limit", "html", "cut", "hang"])
async def test_when_the_service_is_down_the_old_copy_tells_its_age(
    read, server, listing, later, fault
):
    await read()
    listing.append("second")
    later(3 * 3600)
    server.fail(fault)
    answer = await read(seconds=1)
    assert answer.json() == ["first"]
    assert answer.age == pytest.approx(3 * 3600, abs=60)
    assert "3 hours ago" in answer.note


async def test_a_listing_that_is_gone_is_not_served_old(read, server):
    await read()
    server.fail(404)
    with pytest.raises(HttpFailure, match="404"):
        await read(max_age=0)


@pytest.mark.parametrize(
    "damage",
    [
        lambda copy: b"",
        lambda copy: copy[:-3],
        lambda copy: b"\xff\x00" + copy,
        lambda copy: b"[]\n",
    ],
)
async def test_a_damaged_copy_is_rebuilt(read, server, tmp_path, damage):
    await read()
    [path] = (tmp_path / "http").iterdir()
    path.write_bytes(damage(path.read_bytes()))
    assert (await read()).json() == (await read()).json() == ["first"]
    assert len(server.requests) == 2


async def test_a_cache_that_cannot_be_written_costs_nothing(read, tmp_path):
    (tmp_path / "file").touch()
    assert (await read(folder=tmp_path / "file")).json() == ["first"]


async def test_a_copy_belongs_to_its_token_and_does_not_hold_it(read, server, tmp_path):
    await read(token=Token("s3cret", server.url))
    await read()
    assert len(server.requests) == 2
    assert not any(b"s3cret" in path.read_bytes() for path in (tmp_path / "http").iterdir())


async def test_those_who_ask_at_once_share_a_request_but_live_ones_are_not_kept(http, server):
    await asyncio.gather(*(http.get_cached(server.url) for _ in range(5)))
    await http.get(server.url)
    assert len(server.requests) == 2


async def test_processes_that_write_at_once_leave_one_whole_copy(read, server, listing, tmp_path):
    listing *= 20_000
    code = f"""
import asyncio, pathlib, time
from capscout.http import HttpClient
async def main():
    async with HttpClient(pathlib.Path({str(tmp_path)!r})) as client:
        for _ in range(15):
            http = client.until(time.monotonic() + 60)
            assert len((await http.get_cached({server.url!r}, max_age=0)).json()) == 20_000
asyncio.run(main())"""
    writers = [subprocess.Popen([sys.executable, "-c", code]) for _ in range(2)]
    assert [writer.wait() for writer in writers] == [0, 0]
    assert len((await read()).json()) == 20_000
    assert (len(server.requests), len(list((tmp_path / "http").iterdir()))) == (30, 1)
