import random
from pathlib import Path

import pytest
from attrs import evolve

from capscout.core.candidate import Candidate, Judgement, Needs, Pin
from capscout.core.errors import SourceError, SourceFailure
from capscout.core.locations import Installation, Provenance
from capscout.core.relevance import document
from capscout.core.source import SourceResult
from capscout.files.folders import locked
from capscout.index import Listing, StoredListing, item_index
from tests.index.pool import TASK, Items, candidate, ids, made_up, query


@pytest.fixture
def opened(tmp_path):
    """Each call is the listing as a new process would have it."""
    return lambda: StoredListing(tmp_path, "things")


async def test_only_added_and_edited_items_are_loaded(opened):
    items = Items(50)
    best = (await items.ask(opened()))[0]
    await items.ask(opened())
    assert items.loaded == []

    del items.stamps[best]
    items.stamps |= {"item00007": "2", "new": "1"}
    assert best not in await items.ask(opened())
    assert items.loaded == ["item00007", "new"]


async def test_any_history_of_edits_gives_the_shortlist_of_a_fresh_index(opened, tmp_path):
    items, chance, kept = Items(60), random.Random(5), opened()
    await items.ask(kept)
    for step in range(20):
        edited = chance.sample(sorted(items.stamps), chance.choice([1, 1, 2, 5, 35]))
        items.stamps |= dict.fromkeys([*edited, f"new{step}"], f"step {step}")
        del items.stamps[edited[0]]
        found = await items.ask(chance.choice([kept, opened()]))
        assert sorted(items.loaded) == sorted([*edited[1:], f"new{step}"])
        assert found == ids(await Listing(items.candidates()).shortlist(query()))
    assert await items.ask(opened(), query(limit=100)) == sorted(items.stamps)
    assert len(list(tmp_path.glob("index/*/*.store"))) < 16


async def test_a_stored_analysis_equals_a_fresh_one_and_follows_an_edit(opened, monkeypatch):
    def state(analysis):
        return {**vars(analysis), "body": vars(analysis.body)}

    for body in ("Send the invoice. Then update the ledger.", "请求书 für das Teleskop \udcff"):
        skill = candidate("bills", "Writes invoices. Not for receipts.", body=body)
        fresh = document.Document(skill)
        await opened().prepare({"bills": body}, lambda _, skill=skill: skill)
        document._documents.clear()
        with monkeypatch.context() as patch:
            patch.delattr(document, "fields")  # Nothing can be analysed now.
            [found] = (await opened().shortlist(query(), {"bills": body}, None)).candidates
            assert state(document.document_of(found)) == state(fresh)


async def test_every_field_comes_back_from_the_disk(opened):
    full = Candidate(
        id="npm:x",
        name="名前",
        kind="mcp",
        body="one\r\ntwo\n\udcff",
        tags=["a"],
        stars=0,
        verified=False,
        dependencies=[],
        updated_at="2026-01-02T03:04:05+02:00",
        pin=Pin("version", "1.0.0"),
        needs=Needs(programs=["node"]),
        judgement=Judgement(keep="yes", rating=4.5),
        input_schema={"type": "object"},
        extra={"nested": [1, {"a": None}]},
        installation=Installation(copies=("a",), provenance=Provenance("npx", "github:o/r")),
    )
    await opened().prepare({"x": "1"}, lambda key: full)
    assert (await opened().shortlist(query(), {"x": "1"}, pytest.fail)).candidates == (full,)


async def test_an_items_errors_are_repeated_until_it_changes(opened):
    error = SourceError(kind="file", error="not YAML", path="bad")
    stamps = {"bad": "1", "good": "1"}
    await opened().prepare(
        stamps, lambda key: SourceResult(errors=[error]) if key == "bad" else made_up(key)
    )
    found = await opened().shortlist(query(), stamps, pytest.fail)
    assert (ids(found), found.errors) == (["good"], (error,))
    found = await opened().shortlist(query(), stamps | {"bad": "2"}, made_up)
    assert (ids(found), found.errors) == (["bad", "good"], ())


async def test_a_candidate_that_cannot_be_stored_costs_only_itself(opened):
    endless = {}
    endless["again"] = endless
    both = SourceResult([evolve(made_up("endless"), extra=endless), made_up("good")])
    found = await opened().shortlist(query(), {"file": "1"}, lambda key: both)
    assert (ids(found), [error.kind for error in found.errors]) == (["good"], ["record"])


async def test_all_of_an_items_candidates_are_replaced_together(opened):
    def load(key):
        count = 5 if key != "a" or stamps["a"] == "1" else 1
        return SourceResult(candidate(f"{key}{number}", TASK) for number in range(count))

    stamps = dict.fromkeys("abc", "1")
    await opened().prepare(stamps, load)
    stamps["a"] = "2"
    found = await opened().shortlist(query(limit=11), stamps, load)
    assert (len(found.candidates), ids(found)[:2]) == (11, ["a0", "b0"])


async def test_stamps_are_not_made_while_the_etag_stands(opened):
    items = Items(30)
    first = await opened().shortlist(query(), lambda: items.stamps, items.load, etag="1")
    assert await opened().shortlist(query(), pytest.fail, pytest.fail, etag="1") == first

    items.stamps["new"], items.loaded = "1", []
    await opened().shortlist(query(), lambda: items.stamps, items.load, etag="2")
    assert items.loaded == ["new"]


async def test_preparing_leaves_the_index_warm(opened):
    items = Items(3)
    await opened().prepare(items.stamps, items.load)
    assert (len(await items.ask(opened())), items.loaded) == (3, [])


async def test_a_build_that_outlasts_its_deadline_is_taken_up_where_it_stopped(opened):
    items, loaded = Items(20), []
    for _ in range(3):
        with pytest.raises(SourceFailure, match="search again"):
            await items.ask(opened(), query(deadline=0))
        loaded += items.loaded
    assert await items.ask(opened()) == ids(await Listing(items.candidates()).shortlist(query()))
    assert loaded + items.loaded == sorted(items.stamps)


async def test_a_loaders_own_failure_is_not_taken_for_the_disks(opened):
    def load(key):
        if key == "item00002":
            raise ValueError("the source's own")
        return made_up(key)

    items = Items(4)
    with pytest.raises(ValueError, match="the source's own"):
        await opened().shortlist(query(), items.stamps, load)
    await items.ask(opened())
    assert items.loaded == ["item00002", "item00003"]


async def test_another_version_makes_its_own_index(opened, monkeypatch):
    items = Items(3)
    await items.ask(opened())
    monkeypatch.setattr(item_index, "TANTIVY_VERSION", "next")
    await items.ask(opened())
    assert len(items.loaded) == 3


async def test_two_projects_take_turns_without_indexing_again(opened):
    one, other = Items(30), Items(30)
    one.stamps["only in one"], other.stamps["only in the other"] = "1", "1"
    for turn, items in enumerate([one, other, one, other]):
        assert await items.ask(opened(), query(limit=31)) == sorted(items.stamps)
        assert len(items.loaded) == [31, 1, 0, 0][turn]


async def test_unlisted_items_are_deleted_once_they_are_many(opened, monkeypatch):
    monkeypatch.setattr(item_index, "MAX_HIDDEN_ITEMS", 5)
    many, few = Items(10), Items(4)
    for items in (many, few, many):
        await items.ask(opened())
    assert len(many.loaded) == 6


async def test_a_hidden_items_errors_are_hidden_too(opened):
    flawed = SourceResult(errors=[SourceError(kind="file", error="not YAML")])
    await opened().prepare({"bad": "1"}, lambda key: flawed)
    assert (await opened().shortlist(query(), {"good": "1"}, made_up)).errors == ()


async def test_a_new_etag_leaves_none_of_the_last_ones_items(opened):
    await opened().prepare({"old": "1"}, made_up, etag="1")
    await opened().prepare({"new": "1"}, made_up, etag="2")
    assert ids(await opened().shortlist(query(), pytest.fail, pytest.fail, etag="2")) == ["new"]


async def test_a_lock_that_is_never_released_does_not_stop_a_search(opened, tmp_path):
    items = Items(3)
    await items.ask(opened())
    [folder] = filter(Path.is_dir, tmp_path.glob("index/*"))
    with locked(str(folder)):
        assert len(await items.ask(opened())) == 3
        items.stamps["new"], listing = "1", opened()
        with pytest.raises(SourceFailure, match="search again"):
            await items.ask(listing, query(deadline=0))
        assert len(await items.ask(listing)) == 4
