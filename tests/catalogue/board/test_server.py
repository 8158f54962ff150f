from urllib.parse import urlsplit

import aiohttp
import pytest

from capscout.catalogue.board.server import serving
from capscout.core.errors import CapscoutError
from capscout.settings import Settings
from capscout.store import Catalogue, Queue
from tests.catalogue.hearings import (
    COMMIT,
    LATER_COMMIT,
    heard,
    on_either_store,
    store,
    use_samples,
)

pytestmark = on_either_store


@pytest.fixture
async def board(either_store):
    async with serving(Settings()) as address:
        origin = address.rstrip("/")
        async with aiohttp.ClientSession(origin, headers={"Origin": origin}) as session:
            yield session


async def shown(board, **query):
    return await (await board.get("/api/collection", params=query)).json()


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "evil.test", "Origin": "http://evil.test"},
        {"Host": "localhost:1", "Origin": "http://localhost:1"},
        {"Origin": "https://evil.test"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ],
)
async def test_other_hosts_and_origins_are_refused(board, headers):
    assert (await board.get("/api/collection", headers=headers)).status == 403
    assert (await board.post("/api/tasks", json={"text": "x"}, headers=headers)).status == 403
    assert Queue().list().items == ()


async def test_a_write_with_no_origin_is_refused(board):
    del board.headers["Origin"]
    assert (await board.post("/api/tasks", json={"text": "x"})).status == 403


@pytest.mark.parametrize("path", ["/", "/missing", "/api/collection"])
async def test_every_answer_forbids_outside_assets_and_framing(board, path):
    policy = (await board.get(path)).headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy
    assert "frame-ancestors 'none'" in policy
    assert "unsafe" not in policy


@pytest.mark.parametrize(
    ("body", "status"),
    [("{", 400), ("[]", 400), ('{"text": 1}', 400), ('{"text": " "}', 400), ("x" * 2**20 * 2, 413)],
    ids=["cut", "list", "number", "blank", "huge"],
)
async def test_a_bad_task_is_refused(board, body, status):
    assert (await board.post("/api/tasks", data=body)).status == status
    assert Queue().list().items == ()


async def test_adopting_is_refused_for_a_pin_that_the_page_did_not_show(board):
    seen = Catalogue().record(heard(pin=COMMIT))
    Catalogue().record(heard(pin=LATER_COMMIT))
    decision = {"id": seen.id, "adopted": True, "version": seen.version}
    assert (await board.post("/api/adoptions", json=decision)).status == 409
    assert not Catalogue().show(seen.id).adopted


@pytest.mark.parametrize(
    ("query", "initials"),
    [
        ({}, "pmrt"),
        ({"sort": "oldest"}, "trmp"),
        ({"sort": "rating"}, "prmt"),
        ({"sort": "name", "entries": 2}, "mp"),
        ({"keep": "yes"}, "pr"),
        ({"runs": "no"}, "rt"),
        ({"keep": "yes", "runs": "no"}, "r"),
        ({"adopted": "no", "sort": "stars"}, "mrt"),
        ({"words": "ROLLBACK sql"}, "m"),
        ({"words": "github:example/databases"}, "m"),
        ({"words": "claims any database"}, "m"),
        ({"words": "1,840 scripts/extract.py"}, "p"),
        ({"words": "prosecutor defence capscout"}, "p"),
    ],
)
async def test_entries_are_filtered_and_sorted(board, query, initials):
    use_samples()
    cards = (await shown(board, **query))["catalogue"]["cards"]
    assert "".join(card["name"][0] for card in cards) == initials


async def test_looking_writes_nothing(board):
    assert (await shown(board))["catalogue"]["total"] == 0
    assert not Settings().data_dir.exists()


async def test_a_port_in_use_is_named():
    async with serving(Settings()) as address:
        port = urlsplit(address).port
        with pytest.raises(CapscoutError, match=f"cannot listen on port {port}"):
            await serving(Settings(), port).__aenter__()


async def test_the_usual_port_gives_way_when_it_is_taken():
    async with serving(Settings(), None) as first, serving(Settings(), None) as second:
        assert first != second


async def test_the_filter_finds_an_npm_name_and_follows_a_new_hearing(board):
    Catalogue().record(heard(npmName="@acme/joiner"))
    assert (await shown(board, words="@acme/joiner"))["catalogue"]["matching"] == 1
    Catalogue().record(heard(hearing={"verdict": "Superb."}))
    assert (await shown(board, words="superb"))["catalogue"]["matching"] == 1


async def test_a_second_try_is_one_task_and_asking_again_later_is_two(board):
    for since in ("2020-01-01T00:00:00Z", "2020-01-01T00:00:00Z", "2999-01-01T00:00:00Z"):
        assert (await board.post("/api/tasks", json={"text": "x ", "since": since})).status == 201
    assert len(Queue().list().items) == 2


async def test_only_what_the_board_removed_is_put_back_and_never_over_a_new_hearing(board):
    entry = Catalogue().record(heard())
    named = {"id": entry.id, "version": entry.version}
    assert (await board.post("/api/entries/put-back", json=named)).status == 409
    assert (await board.post("/api/entries/remove", json=named)).status == 204
    again = Catalogue().record(heard(rating=1))
    assert (await board.post("/api/entries/put-back", json=named)).status == 409
    assert Catalogue().list().items == (again,)


async def test_an_entry_is_not_put_back_beside_a_later_hearing_under_another_id(board):
    store(Catalogue()._table, [heard(id="imported", adopted=True)])
    named = {"id": "imported", "version": Catalogue().show("imported").version}
    assert (await board.post("/api/entries/remove", json=named)).status == 204
    refusal = Catalogue().record(heard(keep="no"))
    assert (await board.post("/api/entries/put-back", json=named)).status == 409
    assert Catalogue().list().items == (refusal,)


async def test_a_task_that_was_claimed_since_it_was_shown_is_not_dismissed(board):
    seen = Queue().add("merge CSV files")
    claimed = Queue().claim()
    named = {"id": seen.id, "version": seen.version}
    assert (await board.post("/api/tasks/remove", json=named)).status == 409
    assert Queue().list().items == (claimed,)


@pytest.mark.parametrize("path", ["adoptions", "entries/remove", "tasks/remove"])
async def test_a_write_that_names_no_version_is_refused(board, path):
    entry = Catalogue().record(heard())
    answer = await board.post(f"/api/{path}", json={"id": entry.id, "adopted": True})
    assert (answer.status, Catalogue().list().items) == (400, (entry,))


@pytest.mark.parametrize("zone", ["Mars/Olympus", "../x", "America"])
async def test_an_unknown_time_zone_does_no_harm(board, zone):
    use_samples()
    assert (await shown(board, zone=zone))["catalogue"]["cards"][0]["entered"][:7] == "2026-11"


async def test_a_faulty_row_is_described_in_our_words(board):
    store(Catalogue()._table, [heard(id="a", earlierHearings=["fine"])])
    (problem,) = (await shown(board))["problems"]
    assert problem.endswith("earlierHearings: expected an object, got 'fine'")
