"""The page while agents and teammates write to the same store.

The page cannot tell the stores apart, so only test_server.py runs on both.
"""

import pytest

from capscout.store import Catalogue, Queue
from tests.catalogue.board.test_trust import PHONE, button, card, expect
from tests.catalogue.hearings import heard, store

REFUSAL = heard(keep="no", hearing={"verdict": "It drops rows."})


def rated(count):
    """Stores entries whose names, ratings and stars all sort as their numbers do."""
    rows = [
        heard(f"skill-{n:02}", id=str(n), rating=9 - n / 10, stars=100 - n, addedAt="2026-01-01")
        for n in range(count)
    ]
    store(Catalogue()._table, rows)
    return [row["name"] for row in rows]


def refuse():
    Catalogue().record(REFUSAL)


def adopt_anew():
    Catalogue().adopt("csv-merge", adopted=False)
    Catalogue().adopt("csv-merge")


@pytest.mark.parametrize(
    ("act", "teammate"),
    [("Adopt", refuse), ("Undo", adopt_anew), ("Forget", adopt_anew), ("Forget", refuse)],
)
def test_a_write_from_an_outdated_card_is_refused_and_can_be_repeated(page, address, act, teammate):
    Catalogue().adopt(Catalogue().record(heard()).id, adopted=act == "Undo")
    page.goto(address)
    expect(card(page)).to_be_visible()
    teammate()
    theirs = Catalogue().show("csv-merge")
    expect(card(page)).to_contain_text("Out of date")
    button(card(page), act).click()
    expect(page.locator("#notice")).to_contain_text("Not saved: csv-merge has changed")
    expect(card(page)).not_to_contain_text("Out of date")
    expect(card(page)).to_contain_text(theirs.hearing.verdict)
    assert Catalogue().show("csv-merge") == theirs
    if act == "Forget":
        button(card(page), act).click()
        expect(page.locator(".removed")).to_be_visible()


@pytest.mark.parametrize("filters", ["", "?keep=yes"])
def test_a_refusal_hides_the_install_command_at_once_and_moves_nothing(page, address, filters):
    Catalogue().adopt(Catalogue().record(heard()).id)
    page.goto(address + filters)
    expect(card(page).locator("code")).to_be_visible()
    box = card(page).bounding_box()
    refuse()
    expect(card(page)).to_contain_text("a later hearing refused it")
    expect(card(page).locator("code")).to_be_hidden()
    expect(button(page, "Copy")).to_be_hidden()
    assert card(page).bounding_box() == box
    page.locator("#news").click()
    expect(page.locator("article code")).to_have_count(0)


def test_a_finished_task_says_so_in_place(page, address):
    task = Queue().add("merge CSV files")
    for n in range(6):
        Queue().add(f"task {n}")
    Queue().claim(task.id)
    page.set_viewport_size(PHONE)
    page.goto(address)
    first = page.locator("#tasks li").first
    button(first, "Dismiss").focus()
    box = first.bounding_box()
    Catalogue().record(heard(foundBy=task.id))
    Queue().finish(task.id, judged=3, note="A long note. " * 20)
    for shown in ("merge CSV files", "done", "3 judged", "Show 1 find"):
        expect(first).to_contain_text(shown)
    expect(button(first, "Dismiss")).to_be_focused()
    assert first.bounding_box() == box


@pytest.mark.parametrize("sort", ["oldest", "rating"])
def test_show_new_leads_to_the_new_entry_however_far_down_it_sorts(page, address, sort):
    names = rated(45)
    page.goto(f"{address}?sort={sort}")
    expect(page.get_by_role("article")).to_have_count(20)
    Catalogue().record(heard("zebra", rating=1))
    expect(page.locator("#news")).to_have_text("Show 1 new entry")
    page.locator("#news").click()
    expect(card(page, "zebra")).to_be_focused()
    expect(card(page, "zebra")).to_be_in_viewport()
    for count in (42, 45):
        button(page, "Show more entries").click()
        expect(page.locator("h3")).to_have_text([*names[:count], "zebra"])
    expect(page.locator("#news")).to_be_hidden()
    expect(button(page, "Show more entries")).to_be_hidden()


@pytest.mark.parametrize(("number", "rating"), [(3, 5.85), (3, 0), (30, 10)])
def test_show_more_skips_no_entry_after_a_new_rating(page, address, number, rating):
    names = rated(38)
    page.goto(address + "?sort=rating")
    expect(page.get_by_role("article")).to_have_count(20)
    Catalogue().record(heard(names[number], id=str(number), rating=rating))
    button(page, "Show more entries").click()
    expect(page.get_by_role("article")).to_have_count(38)
    assert sorted(page.locator("h3").all_inner_texts()) == names
    expect(page.locator("#news")).to_have_text("Show changes")
