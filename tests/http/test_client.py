import asyncio
import gzip
import json
import threading
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from email.utils import formatdate

import pytest
from hypothesis import given
from hypothesis import strategies as st
from multidict import CIMultiDict

from capscout.core.errors import SourceFailure
from capscout.http import HttpClient, HttpFailure, Token
from capscout.http.response import HttpResponse
from tests.servers.loopback import Reply, Server, json_reply, redirect, text_reply


async def failure_of(request):
    with pytest.raises(HttpFailure) as raised:
        await request
    return raised.value


async def test_parameters_stay_text(http, server):
    answer = await http.get(server.url, params={"q": "a&b=c +#é"})
    assert answer.json() == {"ok": True}
    assert server.requests[0].query == {"q": "a&b=c +#é"}
    assert server.requests[0].headers["User-Agent"].startswith("capscout/")


async def test_a_post_carries_json(http, server):
    await http.post(server.url, json={"text": "é"})
    assert json.loads(server.requests[0].body) == {"text": "é"}


@pytest.mark.parametrize("fault", [429, 502, 503, 504, "reset", "cut"])
async def test_a_passing_failure_is_retried_twice_and_no_more(http, server, other, fault):
    server.fail(fault, times=2)
    other.fail(fault)
    answer, _ = await asyncio.gather(http.get(server.url), failure_of(http.get(other.url)))
    assert answer.status == 200
    assert (len(server.requests), len(other.requests)) == (3, 3)


@pytest.mark.parametrize(
    ("status", "kind"), [(400, "error"), (401, "auth"), (404, "not-found"), (500, "error")]
)
async def test_other_refusals_are_final(http, server, status, kind):
    server.fail(json_reply({"message": "no\x1b[2J way"}, status))
    failure = await failure_of(http.get(server.url))
    assert (failure.kind, failure.status, len(server.requests)) == (kind, status, 1)
    assert "no\\x1b[2J way" in str(failure)


async def test_retries_print_nothing(http, server, capfd, caplog):
    server.fail(503, times=1)
    await http.get(server.url)
    assert (*capfd.readouterr(), caplog.records) == ("", "", [])


async def test_a_retry_after_that_fits_is_waited_for(http, server):
    moments = []

    def limited_at_first(_):
        moments.append(time.monotonic())
        return json_reply({}) if moments[1:] else text_reply("", 429, {"Retry-After": "1"})

    server.routes["/"] = limited_at_first
    await http.get(server.url)
    assert moments[1] - moments[0] >= 1


@pytest.mark.parametrize(
    "reply",
    [
        lambda: text_reply("", 429, {"Retry-After": "3600"}),
        lambda: text_reply("", 429, {"Retry-After": formatdate(time.time() + 3600, usegmt=True)}),
        lambda: text_reply("", 403, {"Retry-After": "3600"}),
        lambda: Reply(
            b"", 403, {"x-ratelimit-remaining": 0, "x-ratelimit-reset": int(time.time()) + 3600}
        ),
    ],
)
async def test_a_wait_past_the_deadline_fails_at_once_and_says_when(http, server, reply):
    server.fail(reply())
    failure = await failure_of(http.get(server.url))
    assert (failure.kind, len(server.requests)) == ("rate-limit", 1)
    assert failure.retry_after == pytest.approx(3600, abs=30)
    assert "try again in 60 minutes" in str(failure)


async def test_an_error_on_the_last_allowed_call_is_not_a_rate_limit(http, server):
    headers = {"x-ratelimit-remaining": 0, "x-ratelimit-reset": int(time.time()) + 3600}
    server.fail(Reply(b"", 404, headers))
    failure = await failure_of(http.get(server.url))
    assert (failure.kind, failure.retry_after) == ("not-found", None)


async def test_a_hang_ends_at_the_deadline(client, server):
    server.fail("hang")
    failure = await failure_of(client.until(time.monotonic() + 0.2).get(server.url))
    assert failure.kind == "timeout"


async def test_a_closed_port_is_a_network_failure(http):
    with Server() as gone:
        pass
    assert (await failure_of(http.get(gone.url))).kind == "network"


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        ("html", "an HTML page in place of JSON"),
        (text_reply('{"a": '), "broken JSON"),
        (text_reply("[" * 100_000), "nested too deeply"),
    ],
)
async def test_what_is_not_json_is_named(http, server, reply, words):
    server.fail(reply)
    with pytest.raises(HttpFailure, match=words):
        (await http.get(server.url)).json()


async def test_a_body_may_reach_its_limit_and_not_pass_it(http, server):
    server.routes["/"] = Reply(b"x" * 1000)
    assert len((await http.get(server.url, limit=1000)).body) == 1000
    assert "limit of 999 bytes" in str(await failure_of(http.get(server.url, limit=999)))


async def test_the_limit_holds_after_decompression_and_spares_memory(http, server):
    server.routes["/big"] = Reply(
        gzip.compress(bytes(60_000_000)), 200, {"Content-Encoding": "gzip"}
    )
    await http.get(server.url)
    tracemalloc.start()
    try:
        failure = await failure_of(http.get(f"{server.url}/big", limit=1_000_000))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert "over the limit" in str(failure)
    assert peak < 20_000_000


async def test_redirects_are_limited(http, server):
    server.routes["/loop"] = redirect("/loop")
    assert "more than 5 times" in str(await failure_of(http.get(f"{server.url}/loop")))
    assert len(server.requests) == 6


async def test_a_redirect_leads_only_to_http(http, server):
    server.routes["/"] = redirect("file:///notes.txt")
    assert (await failure_of(http.get(server.url))).kind == "invalid"


async def test_secrets_follow_a_redirect_only_within_their_origin(http, server, other):
    server.routes |= {"/a": redirect("/b"), "/b": redirect(other.url)}
    token = Token("s3cret", server.url)
    answer = await http.get(f"{server.url}/a", token=token, headers={"X-Key": "k"})
    assert answer.json() == {"other": True}
    assert [r.headers["Authorization"] for r in server.requests] == ["Bearer s3cret"] * 2
    assert not {"Authorization", "X-Key"} & set(other.requests[0].headers)


async def test_a_token_for_one_origin_is_not_sent_to_another(http, server, other):
    await http.get(other.url, token=Token("s3cret", server.url))
    assert "Authorization" not in other.requests[0].headers


async def test_no_secret_gets_into_a_failure(http, server):
    server.fail(json_reply({"message": "s3cret is no good"}, 401))
    token = Token("s3cret", server.url)
    assert "s3cret" not in str(await failure_of(http.get(f"{server.url}?k=s3cret", token=token)))
    assert "s3cret" not in repr(token)


async def test_a_token_with_a_line_break_is_refused_unsent(http, server):
    failure = await failure_of(http.get(server.url, token=Token("a\nb", server.url)))
    assert (failure.kind, server.requests) == ("settings", [])


async def test_the_meter_counts_retries_and_can_end_them(http, server):
    server.fail(503)
    allowed = [1, 2]

    def meter():
        if not allowed:
            raise SourceFailure("spent")
        allowed.pop()

    assert (await failure_of(http.get(server.url, meter=meter))).status == 503
    assert len(server.requests) == 2


async def test_offline_sends_nothing(server):
    async with HttpClient(offline=True) as client:
        failure = await failure_of(client.until(time.monotonic() + 5).get(server.url))
    assert (failure.kind, server.requests) == ("offline", [])


async def test_work_done_once_outlives_the_first_who_asked(http, server):
    server.delay = 0.05
    first, second = (
        asyncio.create_task(http.once("key", lambda: http.get(server.url))) for _ in range(2)
    )
    await asyncio.sleep(0)
    first.cancel()
    assert (await second).status == 200
    assert len(server.requests) == 1


_WAITS = st.text() | st.floats().map(str) | st.datetimes().map("{:%a, %d %b %Y %X}".format)


@given(st.sampled_from([403, 429, 503]), _WAITS, _WAITS, st.binary())
def test_any_refusal_is_one_printable_line(status, retry_after, reset, body):
    headers = {"Retry-After": retry_after, "X-RateLimit-Reset": reset, "X-RateLimit-Remaining": "0"}
    headers = CIMultiDict(headers | {"Content-Type": "text/plain"})
    response = HttpResponse(status=status, url="http://h/", headers=headers, body=body)
    failure = response.as_failure(())
    assert str(failure).isprintable()
    assert failure.retry_after is None or failure.retry_after >= 0


async def test_a_name_is_resolved_while_the_loops_own_threads_are_all_taken(client, server):
    loop, released = asyncio.get_running_loop(), threading.Event()
    loop.set_default_executor(ThreadPoolExecutor(1))
    loop.run_in_executor(None, released.wait)
    try:
        http = client.until(time.monotonic() + 10)
        assert (await http.get(server.url.replace("127.0.0.1", "localhost"))).json()["ok"]
    finally:
        released.set()


@pytest.mark.parametrize("value", [b"{}", b"[]", b"0"])
async def test_a_flood_of_values_is_refused_as_an_answer_and_as_a_listing(http, server, value):
    server.routes["/"] = Reply(b"[%s0]" % ((value + b",") * 2_000_000))
    with pytest.raises(HttpFailure, match="more than 1,000,000 values"):
        (await http.get(server.url)).json()
    assert "over the limit" in str(await failure_of(http.get_cached(server.url)))
