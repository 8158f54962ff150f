import pytest

from capscout.catalogue.catalogue import Catalogue
from capscout.catalogue.queue import Queue
from capscout.catalogue.transfer import Tally, import_catalogue
from capscout.files.row_file import StoreError, catalogue_file, queue_file
from tests.catalogue.hearings import SAMPLES, heard, on_either_store, store, stored, use_samples

pytestmark = on_either_store


def test_the_files_come_from_dsh_home_and_a_second_import_changes_nothing(monkeypatch):
    monkeypatch.setenv("DSH_HOME", str(SAMPLES))
    first, second = import_catalogue(), import_catalogue()
    assert (first.entries, first.tasks) == (Tally(added=4), Tally(added=4))
    assert (second.entries, second.tasks) == (Tally(unchanged=4), Tally(unchanged=4))
    *ours, plugins = stored(catalogue_file(SAMPLES))["entries"]
    assert Catalogue()._table.rows() == [*ours, plugins | {"harness": "dsh"}]


@pytest.mark.parametrize(("year", "keep"), [(2001, "yes"), (2999, "no")])
def test_the_later_hearing_leads_and_neither_is_lost(tmp_path, year, keep):
    catalogue = Catalogue()
    ours = catalogue.adopt(catalogue.record(heard()).id)
    theirs = heard(id="other-id", keep="no", pin=None, checkedAt=f"{year}-01-01", discussions=2)
    store(catalogue_file(tmp_path), [theirs])
    assert import_catalogue(tmp_path).entries == Tally(updated=1)
    assert import_catalogue(tmp_path).entries == Tally(unchanged=1)
    (entry,) = catalogue.list().items
    assert (entry.id, entry.added_at, entry.keep) == (ours.id, ours.added_at, keep)
    assert (entry.hearings, entry.row["discussions"]) == (2, 2)
    assert (entry.adopted, entry.adoption_stands) == (True, keep == "yes")


def test_files_that_were_copied_in_gain_no_hearing_from_an_import():
    use_samples()
    assert import_catalogue(SAMPLES).entries == Tally(unchanged=4)


def test_another_thing_under_the_same_id_is_added_beside_ours(tmp_path):
    catalogue = Catalogue()
    ours = catalogue.record(heard())
    store(catalogue_file(tmp_path), [heard(id=ours.id, repo="acme/other")])
    import_catalogue(tmp_path)
    import_catalogue(tmp_path)
    assert [entry.repo for entry in catalogue.list().items] == ["acme/skills", "acme/other"]


def test_an_adoption_that_was_undone_here_stays_undone():
    import_catalogue(SAMPLES)
    Catalogue().adopt("example-pdf-tables", adopted=False)
    import_catalogue(SAMPLES)
    assert not Catalogue().show("example-pdf-tables").adopted


def test_the_copy_of_a_task_that_got_further_stands(tmp_path):
    def tasks(*statuses):
        return [{"id": str(n), "text": "x", "status": s} for n, s in enumerate(statuses)]

    store(Queue()._table, tasks("pending", "done"))
    store(queue_file(tmp_path), tasks("done", "pending"))
    import_catalogue(tmp_path)
    assert Queue()._table.rows() == tasks("done", "done")


def test_a_row_with_no_verdict_is_left_behind_and_named(tmp_path):
    store(catalogue_file(tmp_path), [heard(id="bad", hearing=None), heard("b", id="good")])
    imported = import_catalogue(tmp_path)
    assert imported.entries == Tally(added=1)
    assert "(bad): an entry cannot be read without a verdict" in imported.problems[0]


def test_one_damaged_file_stops_the_whole_import(tmp_path):
    store(catalogue_file(tmp_path), [heard(id="x")])
    queue_file(tmp_path).path.write_text("{")
    with pytest.raises(StoreError, match="damaged"):
        import_catalogue(tmp_path)
    assert not Catalogue()._table.rows()


def test_a_folder_without_the_files_is_an_error():
    with pytest.raises(StoreError, match=r"\.dsh: has neither"):
        import_catalogue()
