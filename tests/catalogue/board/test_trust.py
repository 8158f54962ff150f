"""What a person relies on: nothing moves, nothing is lost, and every act can be undone."""

import signal

import pytest

from capscout.store import Catalogue, Queue
from tests.catalogue.hearings import LATER_COMMIT, heard, store
from tests.servers.postgres import PASSWORD

expect = pytest.importorskip("playwright.sync_api", reason="needs Playwright").expect
expect.set_options(timeout=20_000)

PHONE, DESK = {"width": 360, "height": 800}, {"width": 1280, "height": 720}


def many(count):
    store(Catalogue()._table, [heard(f"skill-{n}", id=str(n)) for n in range(count)])


def card(page, name="csv-merge"):
    return page.get_by_role("article", name=name, exact=True)


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def ask(page, text):
    page.get_by_role("searchbox").fill(text)
    page.keyboard.press("Enter")


def texts():
    return [task.text for task in Queue().list().items]


def test_a_dismissed_task_is_put_back_with_its_claim(page, address):
    Queue().add("merge CSV files")
    task = Queue().claim(agent="ada")
    page.goto(address)
    button(page, "Dismiss").dblclick()
    expect(page.get_by_role("dialog")).to_contain_text("The agent ada is working on")
    button(page, "Keep the task").click()
    expect(page.get_by_role("dialog")).to_be_hidden()
    assert texts() == ["merge CSV files"]
    button(page, "Dismiss").click()
    button(page, "Dismiss anyway").click()
    expect(page.locator("#tasks")).to_contain_text("Dismissed")
    assert texts() == []
    ask(page, "another")
    expect(page.locator("#tasks")).to_contain_text("another")
    button(page, "Undo").click()
    expect(button(page, "Dismiss")).to_have_count(2)
    assert task in Queue().list().items


def test_a_forgotten_entry_leaves_its_gap_and_is_put_back_whole(page, address):
    many(30)
    Catalogue().record(heard("skill-0", id="0", rating=3))
    entry = Catalogue().adopt("0")
    page.goto(address)
    below = card(page, "skill-1").bounding_box()
    button(card(page, "skill-0"), "Forget").press("Enter")
    expect(page.locator("#shown")).to_have_text("Showing 19 of 29")
    expect(page.locator("#news")).to_be_hidden()
    assert card(page, "skill-1").bounding_box() == below
    page.keyboard.press("Enter")
    expect(page.locator(".removed")).to_be_focused()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(card(page, "skill-0")).to_contain_text("3/10 (2 hearings)")
    assert Catalogue().show("0") == entry


@pytest.mark.parametrize("screen", [DESK, PHONE], ids=["desk", "phone"])
def test_nothing_that_arrives_moves_the_button_under_the_pointer(page, address, screen):
    Catalogue().record(heard("above"))
    Catalogue().record(heard())
    task = Queue().add("merge CSV files")
    page.set_viewport_size(screen)
    page.goto(address + "?sort=name")
    adopt = button(card(page), "Adopt")
    adopt.hover()
    box = adopt.bounding_box()

    Queue().finish(task.id, note="A long note. " * 20)
    Queue().add("another")
    Catalogue().record(heard("above", description="Far longer now. " * 40, rating=1))
    Catalogue().record(heard("aardvark"))
    with Catalogue()._table.editing() as rows:
        rows.append({"id": "faulty"})
    expect(page.locator("#trouble")).to_contain_text("faulty")
    expect(page.locator("#trouble")).to_be_visible()
    expect(page.locator("#news")).to_have_text("Show 1 new entry and 1 new task")
    assert adopt.bounding_box() == box
    assert page.evaluate("document.documentElement.scrollWidth") == screen["width"]

    page.mouse.down()
    page.mouse.up()
    expect(card(page)).to_contain_text("Adopted")
    assert [entry.name for entry in Catalogue().list().items if entry.adopted] == ["csv-merge"]
    page.locator("#news").click()
    expect(card(page, "aardvark")).to_be_focused()
    expect(page.locator("#tasks")).to_contain_text("A long note.")
    expect(page.locator("#news")).to_be_hidden()


def test_a_pin_that_changed_behind_the_card_is_shown_and_not_adopted(page, address):
    Catalogue().record(heard())
    page.goto(address)
    expect(card(page)).to_be_visible()
    Catalogue().record(heard(pin=LATER_COMMIT))
    expect(page.locator("#news")).to_have_text("Show changes")
    button(page, "Adopt").click()
    expect(page.locator("#notice")).to_contain_text("look at it again")
    expect(card(page)).to_contain_text(LATER_COMMIT)
    assert not Catalogue().show("csv-merge").adopted


@pytest.mark.skipif(not hasattr(signal, "SIGSTOP"), reason="needs signals")
@pytest.mark.parametrize("reloaded", [False, True])
def test_a_task_asked_of_a_suspended_board_is_kept_and_queued_once(page, running, reloaded):
    many(20)
    page.goto(running.address)
    expect(page.locator("#live")).to_have_text("Live")
    running.process.send_signal(signal.SIGSTOP)
    ask(page, "merge CSV files")
    page.keyboard.press("Enter")
    card(page, "skill-19").scroll_into_view_if_needed()
    expect(page.locator("#live")).to_have_text("Not connected")
    expect(page.locator("#trouble")).to_be_in_viewport()
    expect(page.locator("#notice")).to_contain_text("Not saved yet")
    expect(page.get_by_role("searchbox")).to_have_value("merge CSV files")
    if reloaded:
        page.goto("about:blank")
    running.process.send_signal(signal.SIGCONT)
    if reloaded:
        page.go_back()
        expect(page.get_by_role("searchbox")).to_have_value("merge CSV files")
        button(page, "Ask").click()
    expect(page.locator("#notice")).to_have_text("Queued for an agent.")
    expect(page.get_by_role("searchbox")).to_have_value("")
    expect(page.locator("#live")).to_have_text("Live")
    assert texts() == ["merge CSV files"]


@pytest.mark.skipif(not hasattr(signal, "SIGSTOP"), reason="needs signals")
def test_a_second_task_asked_of_a_suspended_board_is_queued_too(page, running):
    page.goto(running.address)
    expect(page.locator("#live")).to_have_text("Live")
    running.process.send_signal(signal.SIGSTOP)
    ask(page, "first")
    ask(page, "second")
    expect(page.locator("#unsent")).to_have_text("Waiting to queue “first”")
    running.process.send_signal(signal.SIGCONT)
    expect(page.locator("#tasks li")).to_have_count(2)
    expect(page.locator("#unsent")).to_be_hidden()
    assert sorted(texts()) == ["first", "second"]


def test_tasks_asked_while_the_store_is_down_are_kept(database, postgres, page, address):
    page.goto(address)
    with postgres.stopped():
        ask(page, "first")
        ask(page, "second")
        expect(page.locator("#unsent")).to_contain_text("Not queued: “first”")
        page.get_by_role("searchbox").fill("third")
        expect(page.locator("#unsent")).to_contain_text("Not queued: “second”")
    page.reload()
    button(page, "Try again").last.click()
    expect(page.locator("#notice")).to_have_text("Queued “second”.")
    button(page, "Discard").click()
    expect(page.locator("#unsent")).to_be_hidden()
    page.get_by_role("searchbox").press("Escape")
    expect(page.get_by_role("searchbox")).to_have_value("third")
    assert texts() == ["second"]


def test_undo_outlasts_links_and_filters_and_buries_no_result(page, address):
    many(3)
    task = Queue().finish(Queue().add("merge CSV files").id)
    Catalogue().record(heard(foundBy=task.id))
    page.goto(address)
    for name in ("skill-0", "skill-1"):
        button(card(page, name), "Forget").click()
    expect(page.locator(".removed")).to_have_count(2)
    page.get_by_label("Filter").fill("skill-2")
    expect(page.locator("#entries > *")).to_have_count(1)
    page.get_by_role("link", name="Show 1 find").click()
    page.get_by_role("link", name="Show all entries").click()
    page.get_by_text("Undo removals (2)").click()
    button(page.get_by_role("listitem").filter(has_text="Forgot skill-0"), "Undo").click()
    expect(card(page, "skill-0")).to_be_visible()
    expect(page.get_by_text("Undo removals (1)")).to_be_visible()
    assert {entry.name for entry in Catalogue().list().items} == {"skill-0", "skill-2", "csv-merge"}


def test_an_open_tab_recovers_from_a_restart(page, running):
    page.goto(running.address)
    expect(page.locator("#live")).to_have_text("Live")
    running.stop()
    ask(page, "merge CSV files")
    expect(page.locator("#notice")).to_contain_text("Not saved: The board is not running")
    expect(page.locator("#live")).to_have_text("Not connected")
    running.start()
    expect(page.locator("#live")).to_have_text("Live")
    button(page, "Ask").click()
    expect(page.locator("#tasks")).to_contain_text("merge CSV files")
    assert texts() == ["merge CSV files"]


@pytest.mark.parametrize("way", ["reload", "back"])
def test_the_place_and_an_unsent_task_survive(page, address, way):
    many(100)
    page.goto(address)
    page.get_by_role("searchbox").fill("half a thou")
    for shown in (40, 80):
        button(page, "Show more entries").click()
        expect(page.get_by_role("article")).to_have_count(shown)
    card(page, "skill-60").locator("summary").click()
    top = card(page, "skill-60").bounding_box()["y"]
    for n in range(25):
        Catalogue().record(heard(f"newer-{n}"))
    if way == "reload":
        page.reload()
    else:
        page.goto("about:blank")
        page.go_back()
    expect(card(page, "skill-60").get_by_text("Correct.")).to_be_visible()
    assert card(page, "skill-60").bounding_box()["y"] == pytest.approx(top, abs=1)
    expect(page.get_by_role("searchbox")).to_have_value("half a thou")


def test_an_adoption_of_an_earlier_pin_is_not_counted_and_can_be_undone(page, address):
    Catalogue().adopt(Catalogue().record(heard()).id)
    Catalogue().record(heard(pin=LATER_COMMIT, keep="no"))
    page.goto(address + "?adopted=no")
    expect(page.locator("#totals")).to_contain_text("0 adopted")
    button(card(page), "Undo").click()
    expect(card(page).locator(".caution")).to_have_count(0)
    assert not Catalogue().show("csv-merge").adopted


def test_a_card_adopted_under_not_yet_stays_and_enter_twice_does_not_undo(page, address):
    Catalogue().record(heard())
    page.goto(address + "?adopted=no")
    button(page, "Adopt").press("Enter")
    expect(page.locator("#totals")).to_contain_text("1 adopted")
    page.keyboard.press("Enter")
    expect(page.locator("#notice")).to_have_text("Copied.")
    expect(card(page).locator("code")).to_be_visible()
    expect(page.locator("#news")).to_be_hidden()
    assert Catalogue().show("csv-merge").adopted


def test_the_task_in_hand_comes_first_and_a_long_one_can_be_read(page, address):
    Queue().add("word " * 300)
    for n in range(25):
        Queue().add(f"task {n}")
    Queue().claim()
    page.goto(address)
    first = page.locator("#tasks li").first
    expect(first).to_contain_text("taken")
    cut = "(node) => node.scrollHeight > node.clientHeight"
    assert first.locator(".task").evaluate(cut)
    first.get_by_text("Whole task").click()
    assert not first.locator(".task").evaluate(cut)
    button(page, "Show more tasks").press("Enter")
    expect(page.locator("#tasks li").nth(20)).to_be_focused()


def test_a_finished_task_leads_to_its_finds_and_back(page, address):
    task = Queue().finish(Queue().add("merge CSV files").id)
    Catalogue().record(heard(foundBy=task.id))
    Catalogue().record(heard("joiner", answers=[task.text]))
    Catalogue().record(heard("unrelated"))
    page.goto(address)
    page.get_by_role("link", name="Show 2 finds").click()
    expect(page.locator("h3")).to_have_text(["joiner", "csv-merge"])
    page.get_by_role("link", name="Show all entries").click()
    expect(page.get_by_role("article")).to_have_count(3)


def test_dates_are_the_readers_and_a_bad_address_leaves_the_menus_whole(page, address):
    night = "2026-03-02T03:00:00.000Z"  # the evening of the 1st in the browser's zone
    earlier = [{"checkedAt": "2026-02-02T03:00:00.000Z", "keep": "no"}]
    entry = heard(id="a", addedAt="2026-01-15", checkedAt=night, earlierHearings=earlier)
    store(Catalogue()._table, [entry])
    page.goto(address + "?keep=perhaps&sort=size&runs=yes")
    for shown in ("entered 2026-01-15", "Hearing of 2026-03-01", "2026-02-01, worth keeping"):
        expect(card(page)).to_contain_text(shown)
    expect(page.locator("option:checked")).to_have_text(["Any", "Yes", "Any", "Newest"])
    expect(page).to_have_url(address + "?runs=yes")


def test_the_cards_outlast_an_outage_of_the_store(database, postgres, page, address):
    Catalogue().record(heard())
    page.goto(address)
    expect(card(page)).to_be_visible()
    with postgres.stopped():
        expect(page.locator("#trouble")).to_contain_text("cannot be used")
        expect(page.locator("#live")).to_have_text("Store unavailable")
        button(page, "Adopt").click()
        expect(page.locator("#notice")).to_contain_text("Not saved")
        assert PASSWORD not in page.content()
    expect(page.locator("#trouble")).to_be_hidden()
    expect(page.locator("#live")).to_have_text("Live")
    button(page, "Adopt").click()
    expect(card(page).locator("code")).to_be_visible()
