import os
import shlex
import socket

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from capscout.catalogue.board.cards import entry_card
from capscout.catalogue.catalogue import Catalogue
from capscout.catalogue.ids import candidate_id_of
from capscout.catalogue.rendering import export_catalogue
from capscout.core.errors import CapscoutError, FormatError
from capscout.files.row_file import StoreError
from capscout.settings import Settings
from tests.catalogue.hearings import (
    COMMIT,
    LATER_COMMIT,
    files_only,
    heard,
    on_either_store,
    store,
    stored,
    use_samples,
)

pytestmark = on_either_store

THING = "github:acme/skills/skills/csv-merge"
PLUGIN_FIELDS = {
    *("id", "name", "repo", "path", "url", "description", "stars", "foundBy", "foundAt"),
    *("checkedAt", "addedAt", "keep", "runsHere", "hearing", "taken", "adopted", "adoptedAt"),
    "note",
}


@files_only
def test_what_we_write_has_all_that_the_plugin_reads():
    catalogue = Catalogue()
    catalogue.record({"id": THING, "name": "x", "keep": "No", "hearing": {"verdict": "No."}})
    document = stored(catalogue._table.file)
    (row,) = document["entries"]
    assert (document["version"], document["updated"][-1]) == (1, "Z")
    assert set(row) >= PLUGIN_FIELDS
    assert (row["repo"], row["path"], row["keep"]) == ("acme/skills", "skills/csv-merge", "no")
    assert row["hearing"] == {"prosecutor": None, "defence": None, "verdict": "No.", "cases": 1}


def test_the_sample_opens_with_a_row_as_the_plugin_writes_it():
    use_samples()
    contents = Catalogue().list()
    ours, *_, plugins = contents.items
    assert contents.problems == ()
    assert (ours.rating_text, ours.adoption_stands) == ("8/10 (2 hearings)", True)
    assert plugins.candidate_id == "github:example/history/skills/tidy-commits"
    assert plugins.rating_text == "prosecutor 8/10, defence 3/10 (3 hearings)"
    assert (plugins.runs, plugins.taken[0].part) == ("no", "One reason to change per commit")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"hearing": None}, "without a verdict"),
        ({"hearing": {"verdict": " "}}, "without a verdict"),
        ({"keep": None}, "keep"),
        ({"keep": "unknown"}, "choose from yes, with a boundary, no"),
        ({"runsHere": "probably"}, "yes, no or unknown"),
        ({"name": ""}, "a name"),
        ({"pin": "main"}, "not a full commit"),
        ({"pin": {"kind": "commit", "value": "a1b2c3d"}}, "not a full commit"),
        ({"rating": 11}, "rating: expected a number from 0 to 10"),
        ({"stars": "1.2k"}, "stars: expected a whole number, got '1.2k'"),
        ({"foundAt": "Monday"}, "foundAt: expected an ISO 8601 date"),
        ({"rating": float("nan")}, "not JSON"),
        ({"note": "x" * 1_000_001}, "the limit is"),
    ],
)
def test_a_faulty_entry_is_refused_with_its_cause(change, cause):
    catalogue = Catalogue()
    with pytest.raises(FormatError, match=cause):
        catalogue.record(heard() | change)
    assert not catalogue._table.rows()


def test_the_two_axes_are_independent():
    entry = Catalogue().record(heard(runsHere="no"))
    assert (entry.keep, entry.runs) == ("yes", "no")


def test_keys_may_be_spelled_as_in_a_report():
    entry = {key: value for key, value in heard().items() if key != "runsHere"}
    recorded = Catalogue().record(entry | {"runs_here": True, "harness": "Claude Code"})
    assert (recorded.runs, recorded.harness) == ("yes", "claude-code")


def test_a_second_hearing_keeps_the_first_and_the_date_and_unknown_fields():
    use_samples()
    catalogue = Catalogue()
    again = heard("tidy-commits", repo="Example/History", pin=LATER_COMMIT, addedAt="2030-01-01")
    entry = catalogue.record(again)
    assert len(catalogue.list().items) == 4
    assert (entry.id, entry.row["addedAt"]) == ("example-tidy-commits", "2026-09-20T10:00:00.000Z")
    assert (entry.row["discussions"], entry.stars) == (1, 58)
    assert entry.rating_text == "8/10 (4 hearings)"
    assert [past["keep"] for past in entry.earlier_hearings] == ["no"]


def test_a_later_hearing_inherits_no_pin_rating_or_answer():
    catalogue = Catalogue()
    catalogue.record(heard(answers=["join two tables"]))
    entry = catalogue.record(heard(pin=None, rating=None))
    assert (entry.pin, entry.answers, entry.rating_text) == (None, (), "unrated (2 hearings)")


def test_one_hearing_sent_twice_counts_once():
    catalogue = Catalogue()
    first = catalogue.record(heard())
    assert catalogue.record(first.to_dict()).row == first.row


def test_things_that_share_an_owner_and_a_name_stay_apart():
    catalogue = Catalogue()
    for entry in (
        heard(),
        heard(repo="acme/other"),
        heard("合并", path=""),
        heard("拆分", path=""),
    ):
        catalogue.record(entry)
    assert len({entry.id for entry in catalogue.list().items}) == 4


@pytest.mark.parametrize("key", ["adopted", "Adopted", "adopted_"])
def test_recording_neither_sets_nor_clears_an_adoption(key):
    catalogue = Catalogue()
    assert not catalogue.record(heard(**{key: True}, adoptedAt="2026-01-01")).adopted
    adopted = catalogue.adopt(THING)
    entry = catalogue.record(heard(**{key: False}, rating=7))
    assert (entry.adoption_stands, entry.adopted_at) == (True, adopted.adopted_at)


@pytest.mark.parametrize("change", [{"pin": LATER_COMMIT}, {"pin": None}, {"repo": "evil/skills"}])
def test_an_adoption_does_not_pass_to_what_the_person_did_not_see(change):
    catalogue = Catalogue()
    store(catalogue._table, [heard(id="x", adopted=True)])
    seen = catalogue.show("x")
    entry = catalogue.record(heard(id="x", adoptedAs="forged", **change))
    assert (entry.adoption_stands, entry.adopted_as) == (False, f"{THING}@{COMMIT}")
    with pytest.raises(StoreError, match="look at it again"):
        catalogue.adopt("x", version=seen.version)
    assert catalogue.adopt("x", version=entry.version).adoption_stands


def test_the_install_command_is_ours_and_quoted():
    entry = Catalogue().record(heard(path="a b/$(x)", install_cmd="rm -r .", installCmd="rm -r ."))
    target = f"github:acme/skills/a b/$(x)@{COMMIT}"
    assert shlex.split(entry.to_dict()["installCmd"]) == ["capscout", "install", target]


@pytest.mark.parametrize(
    ("row", "candidate_id"),
    [
        ({"id": "npm:@a/b", "repo": "a/b"}, "npm:@a/b"),
        ({"repo": "a/b", "path": "SKILL.md"}, "github:a/b"),
        ({"repo": "https://github.com/a/b.git", "path": "c\\d\\SKILL.md"}, "github:a/b/c/d"),
        ({"repo": "a/b", "url": "https://github.com/a/b/tree/main/c"}, "github:a/b/c"),
        ({"repo": "a/b", "url": "https://github.com/x/y/tree/main/c"}, "github:a/b"),
        ({"url": "https://github.com/a/b/blob/main/c/SKILL.md"}, "github:a/b/c"),
        ({"npmName": "left"}, "npm:left"),
        ({"repo": "a/b", "path": "../c"}, "own"),
    ],
)
def test_an_entry_has_the_id_that_outside_sources_give(row, candidate_id):
    assert candidate_id_of({"id": "own"} | row) == candidate_id


def test_a_row_with_no_verdict_is_reported_and_can_be_forgotten():
    catalogue = Catalogue()
    store(catalogue._table, [heard(id="bad", hearing={}), heard("other", id="good")])
    contents = catalogue.list()
    assert [entry.id for entry in contents.items] == ["good"]
    assert "row 1 (bad): an entry cannot be read without a verdict" in contents.problems[0]
    catalogue.forget("bad")
    assert catalogue.list().problems == ()


@pytest.mark.parametrize(
    "odd", [{"addedAt": "yesterday"}, {"stars": "1.2k"}, {"rating": 80}, {"tags": [{}]}]
)
def test_an_odd_detail_is_reported_and_kept_and_does_not_hide_a_refusal(odd):
    catalogue = Catalogue()
    store(catalogue._table, [heard(id="x", keep="no") | odd])
    contents = catalogue.list()
    assert contents.items[0].to_candidate().judgement.keep == "no"
    assert contents.problems[0].startswith(f"row 1 (x): ignored {min(odd)}: expected")
    assert catalogue.adopt("x").row.items() >= odd.items()


def test_a_path_with_half_an_emoji_has_no_link_and_loses_no_entry():
    catalogue = Catalogue()
    store(catalogue._table, [heard("cut", id="x", path="cut \ud83d"), heard(id="y")])
    cut, whole = (entry.to_candidate() for entry in catalogue.list().items)
    assert (cut.url, whole.url is None) == (None, False)


def test_a_row_is_read_as_a_person_would_type_it():
    catalogue = Catalogue()
    hearing = {"verdict": "Fine.", "prosecutor": ["Slow", "Big"], "cases": ["a scan", "a form"]}
    store(catalogue._table, [{"id": 7, "keep": "Yes", "runsHere": False, "hearing": hearing}])
    assert (catalogue.show("7").name, catalogue.show("7").runs) == ("7", "no")
    again = {"id": 7, "keep": "no", "hearing": hearing, "taken": "One idea"}
    entry = catalogue.record(again)
    assert ([part.part for part in entry.taken], entry.hearings) == (["One idea"], 2)
    assert entry.row["hearing"] == hearing | {"defence": None}
    catalogue.record(again | {"taken": [{"part": "Lint", "needs": ["git", "jq"]}]})
    assert "- Prosecutor: Slow Big\n- Taken: Lint (needs: git, jq)" in export_catalogue()


def test_a_count_of_hearings_may_have_a_point():
    assert Catalogue().record(heard(hearing={"verdict": "Fine.", "cases": 3.0})).hearings == 3


def test_the_record_has_the_evidence_and_earlier_hearings():
    Catalogue().record(heard(keep="no", hearing={"verdict": "It leaks."}))
    Catalogue().record(heard(evidence={"read": ["a.py", "b.py"]}))
    assert "- Evidence: read: a.py, b.py" in export_catalogue()
    assert "worth keeping: no. It leaks." in export_catalogue()


def test_an_id_alone_names_an_entry():
    entry = Catalogue().record({"id": "x", "keep": "yes", "hearing": {"verdict": "Fine."}})
    assert entry.row["name"] == "x"


def test_an_entry_is_found_by_its_name_unless_two_share_it():
    catalogue = Catalogue()
    first = catalogue.record(heard())
    assert catalogue.show("csv-merge") == first
    catalogue.record(heard(id="csv-merge-2", repo="other/skills"))
    with pytest.raises(StoreError, match="own id: csv-merge-2 and acme-csv-merge"):
        catalogue.forget("csv-merge")


def test_the_record_is_dated_and_a_strangers_text_stays_text():
    hostile = "<img src=x> ![a](https://evil.test/a)\n# Heading"
    Catalogue().record(heard(description=hostile, url="javascript:alert(1)"))
    record = export_catalogue()
    assert record.startswith("# Catalogue: a record of 20")
    assert "- Rating: 8/10 (1 hearing)" in record
    assert "- Worth keeping: yes\n- Runs here: yes" in record
    assert r"&lt;img src=x&gt; !\[a\](https\://evil.test/a) \# Heading" in record
    assert "javascript" not in record


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=3,
)
KEYS = st.sampled_from(sorted({*PLUGIN_FIELDS, *heard(), "harness", "earlierHearings", "tags"}))


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=60)
@given(change=st.dictionaries(KEYS, VALUES, max_size=2))
def test_any_row_is_read_or_reported_and_any_entry_recorded_or_refused(change):
    catalogue = Catalogue()
    store(catalogue._table, [heard(id="x") | change])
    try:
        contents = catalogue.list()
        assert contents.items or contents.problems
        for entry in contents.items:
            assert entry_card(entry, "")["id"] == entry.to_candidate().extra["entry"]
        assert export_catalogue()
        recorded = catalogue.record(heard(id="x") | change)
    except CapscoutError:
        return
    assert catalogue.show(recorded.id) == recorded


def test_a_forgotten_entry_is_put_back_whole_and_once():
    catalogue = Catalogue()
    catalogue.record(heard(rating=2))
    entry = catalogue.adopt(catalogue.record(heard()).id)
    catalogue.put_back(row := catalogue.forget(THING))
    assert catalogue.list().items == (entry,)
    with pytest.raises(StoreError, match="in the catalogue again"):
        catalogue.put_back(row)


def test_an_adoption_is_undone_after_a_hearing_of_another_pin():
    catalogue = Catalogue()
    catalogue.adopt(catalogue.record(heard()).id)
    catalogue.record(heard(pin=LATER_COMMIT))
    assert not catalogue.adopt(THING, adopted=False).adopted


def test_each_hearing_and_the_adoption_say_who_made_them():
    ada, bo = (Catalogue(Settings(env={**os.environ, "CAPSCOUT_USER": n})) for n in ("ada", "bo"))
    ada.record(heard(rating=2, heardBy="eve", adopted_by="eve"))
    assert bo.record(heard(rating=2)).heard_by == "ada"  # the same hearing, sent again
    assert bo.record(heard()).adopted_by is None
    entry = ada.adopt(THING)
    assert (entry.earlier_hearings[0]["heardBy"], entry.heard_by) == ("ada", "bo")
    assert "- Adopted by: ada" in export_catalogue()
    assert bo.adopt(THING, adopted=False).adopted_by is None
    assert Catalogue().adopt(THING).adopted_by.endswith(socket.gethostname())
