import json
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from capscout.store import Catalogue, Queue
from tests.catalogue.hearings import COMMIT, LATER_COMMIT, heard, store, use_samples
from tests.making import cli
from tests.servers.github import GitHubServer, skill_md

expect = pytest.importorskip("playwright.sync_api", reason="needs Playwright").expect
expect.set_options(timeout=20_000)


def capscout(*words, given=None):
    with ThreadPoolExecutor(1) as thread:  # Playwright has an event loop running on this one
        run = thread.submit(cli, *words, "--json", input=json.dumps(given)).result()
    assert run.exit_code == 0, run.stderr
    return json.loads(run.stdout)


def test_all_the_way_round_and_the_same_task_then_needs_no_request(page, address):
    task = "extract tables from PDF files"
    skill = skill_md("pdf-tables", "Extract tables from PDF files into CSV.", "Read each page.")
    with GitHubServer() as github:
        files = {"skills/pdf-tables/SKILL.md": skill}
        repo = github.add("acme/pdf", files, description="A skill for PDF tables", stars=900)
        table = "".join(f'{key} = "{url}"\n' for key, url in github.table.items())
        Path(os.environ["CAPSCOUT_CONFIG"]).write_text(f"[sources.github]\n{table}")

        page.goto(address)
        page.get_by_role("searchbox").fill(task)
        page.keyboard.press("Enter")
        expect(page.locator("#tasks")).to_contain_text("pending")
        assert github.requests == []

        scouted = capscout("scout")
        (dossier,) = scouted["dossiers"]
        expect(page.locator("#tasks")).to_contain_text("1 triaged")
        verdict = {"keep": "yes", "rating": 8, "hearing": {"verdict": "It does the job."}}
        capscout("catalogue", "record", given=dossier["entry"] | verdict)
        capscout("queue", "finish", scouted["task"]["id"], "--judged", "1", "--added", "1")
        expect(page.locator("#tasks")).to_contain_text("1 added")
        page.get_by_role("link", name="Show 1 find").click()
        expect(page.locator("#finds")).to_contain_text(task)

        github.requests.clear()
        github.raw.requests.clear()
        card = page.get_by_role("article", name="pdf-tables")
        card.get_by_role("button", name="Adopt").click()
        install = f"capscout install github:acme/pdf/skills/pdf-tables@{repo.commit}"
        expect(card.locator("code")).to_have_text(install)

        report = capscout("search", task)
        best = report["candidates"][0]
        assert (report["recommendation"], report["match"]) == ("install", "exact")
        assert (best["source"], best["install_cmd"]) == ("catalogue", install)
        assert {s["name"]: s["status"] for s in report["sources"]}["github"] == "not-needed"
        assert github.requests == github.raw.requests == []


def test_the_keyboard_alone_filters_adopts_copies_and_opens_a_hearing(page, address):
    use_samples()
    page.goto(address)
    expect(page.get_by_role("article")).to_have_count(4)
    page.keyboard.press("/")
    page.keyboard.type("postgres")
    card = page.get_by_role("article")
    expect(card).to_have_count(1)
    for shown in ("with a boundary", "6.5/10 (1 hearing)", "Ask for the rollback", "2026-11-12"):
        expect(card).to_contain_text(shown)
    for key in ["Tab"] * 6 + ["Enter"]:
        page.keyboard.press(key)
    expect(card.get_by_role("button", name="Copy")).to_be_focused()
    entry = Catalogue().show("example-migration-review")
    assert entry.adoption_stands
    page.keyboard.press("Enter")
    expect(page.locator("#notice")).to_have_text("Copied.")
    assert page.evaluate("navigator.clipboard.readText()") == entry.install_cmd
    expect(card.get_by_text("claims any database")).to_be_hidden()
    for key in ("Tab", "Enter"):
        page.keyboard.press(key)
    expect(card.get_by_text("claims any database")).to_be_visible()
    page.reload()
    expect(page.locator("#shown")).to_have_text("Showing 1 of 1")


def test_an_agents_writes_appear_without_disturbing_the_reader(page, address):
    catalogue = Catalogue()
    catalogue.adopt(catalogue.record(heard()).id)
    page.goto(address)
    page.locator("article summary").click()
    page.get_by_role("searchbox").fill("half a thou")
    catalogue.record(heard(pin=LATER_COMMIT, rating=4))
    catalogue.record(heard("newer"))
    expect(page.locator("#news")).to_have_text("Show 1 new entry")
    expect(page.get_by_role("searchbox")).to_be_focused()
    page.locator("#news").click()
    expect(page.get_by_role("article")).to_have_count(2)
    card = page.get_by_role("article", name="csv-merge")
    expect(card).to_contain_text("4/10 (2 hearings)")
    expect(card.get_by_text("Correct.", exact=True)).to_be_visible()
    expect(card.locator(".caution")).to_contain_text(COMMIT)
    expect(card.locator("code")).to_have_count(0)
    expect(page.get_by_role("searchbox")).to_have_value("half a thou")

    catalogue._table.file.path.write_text("{")
    expect(page.get_by_role("alert")).to_contain_text("skill-catalogue.json: damaged")
    page.reload()
    expect(page.locator("#no-entries")).to_contain_text("cannot be read")


def test_a_strangers_text_stays_text_and_fits_a_phone_in_either_scheme(page, address):
    hostile = "<img src=x onerror=alert(1)><script>alert(1)</script>" + "w" * 200
    fields = dict.fromkeys(("id", "name", "description", "note", "runsHere", "evidence"), hostile)
    hearing = dict.fromkeys(("prosecutor", "defence", "verdict"), hostile)
    entry = heard(url="javascript:alert(1)", hearing=hearing, taken=[hostile], adopted=True)
    store(Catalogue()._table, [entry | fields])
    Queue().add(hostile)
    page.set_viewport_size({"width": 320, "height": 640})
    page.goto(address)
    page.locator("article summary").click()
    expect(page.locator("h3")).to_have_text(hostile)
    expect(page.locator("#tasks, #entries").locator("img, script, a")).to_have_count(0)
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    backgrounds = set()
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(backgrounds) == 2


def test_a_long_description_is_cut_until_the_hearing_opens_and_is_never_reversed(page, address):
    Catalogue().record(heard(description="safe\u202ehs.exe " * 500))
    page.goto(address)
    description = page.locator(".description")
    expect(description).to_contain_text("safe\ufffdhs.exe")
    assert description.bounding_box()["height"] < 200
    page.locator("article summary").click()
    assert description.bounding_box()["height"] > 1000


def test_a_big_catalogue_is_drawn_in_parts_and_filtered_whole(page, address):
    store(Catalogue()._table, [heard(f"skill-{n}", id=str(n)) for n in range(5000)])
    page.goto(address)
    expect(page.locator("#shown")).to_have_text("Showing 20 of 5,000")
    page.get_by_role("button", name="Show more entries").click()
    expect(page.get_by_role("article", name="skill-20", exact=True)).to_be_focused()
    page.get_by_label("Filter").fill("skill-4999")
    expect(page.get_by_role("article")).to_have_count(1)
