from datetime import UTC, datetime, timedelta

import pytest

from capscout.catalogue.queue import Queue
from capscout.catalogue.task import TaskStatus
from capscout.core.errors import UsageError
from capscout.files.row_file import StoreError
from tests.catalogue.hearings import files_only, on_either_store, store, stored, use_samples

pytestmark = on_either_store


def taken(minutes_ago):
    moment = datetime.now(UTC) - timedelta(minutes=minutes_ago)
    return {"id": "t", "text": "x", "status": "taken", "takenAt": moment.isoformat()}


def test_a_new_task_has_the_plugins_fields():
    queue = Queue()
    task = queue.add("  merge CSV files ", by="agent")
    (row,) = queue._table.rows()
    assert row.pop("createdAt").endswith("Z")
    assert row == {
        "id": task.id,
        "text": "merge CSV files",
        "by": "agent",
        "status": "pending",
        "takenAt": None,
        "doneAt": None,
        **dict.fromkeys(("found", "triaged", "judged", "added"), 0),
        "note": "",
    }


def test_the_sample_opens():
    use_samples()
    contents = Queue().list()
    assert contents.problems == ()
    assert [task.status for task in contents.items] == ["pending", "pending", "done", "done"]
    assert (contents.items[2].found, contents.items[2].taken_by) == (24, "a-91c2e07b")


def test_tasks_are_claimed_oldest_first_and_once():
    queue = Queue()
    first, second = queue.add("one"), queue.add("two")
    assert [queue.claim().id, queue.claim().id, queue.claim()] == [first.id, second.id, None]
    with pytest.raises(StoreError, match="already taken"):
        queue.claim(first.id)


def test_a_task_that_was_given_back_waits_behind_the_others():
    queue = Queue()
    store(queue._table, [{"id": n, "text": "x", "createdAt": f"2020-01-0{n}"} for n in "12"])
    queue.update(queue.claim().id, TaskStatus.PENDING)
    assert [queue.claim().id, queue.claim().id] == ["2", "1"]


@files_only
def test_claiming_from_no_queue_writes_nothing():
    queue = Queue()
    assert queue.claim() is None
    assert not queue._table.file.path.parent.exists()


@pytest.mark.parametrize(("minutes", "status"), [(59, "taken"), (61, "pending")])
def test_a_claim_expires_after_an_hour(minutes, status):
    queue = Queue()
    store(queue._table, [taken(minutes)])
    assert queue.list().items[0].to_dict()["status"] == status
    assert (queue.claim() is not None) == (status == "pending")


def test_an_agent_whose_claim_passed_to_another_cannot_finish():
    queue = Queue()
    store(queue._table, [taken(90) | {"takenBy": "slow"}])
    queue.claim(agent="quick")
    with pytest.raises(StoreError, match="not claimed by slow"):
        queue.finish("t", agent="slow")
    assert queue.finish("t", agent="quick").status == "done"


def test_finishing_keeps_earlier_counts_and_unknown_fields():
    queue = Queue()
    store(queue._table, [taken(1) | {"colour": "red"}])
    queue.update("t", TaskStatus.TAKEN, found=9, triaged=2)
    task = queue.finish("t", judged=2, added=1, note="one kept")
    assert (task.found, task.triaged, task.judged, task.added) == (9, 2, 2, 1)
    assert task.done_at is not None
    assert queue._table.rows()[0]["colour"] == "red"


def test_a_finished_task_is_never_reopened():
    queue = Queue()
    task = queue.finish(queue.add("x").id)
    assert queue.update(task.id, TaskStatus.PENDING).status == "done"


@pytest.mark.parametrize("count", [-1, 1.5, True, "3"])
def test_a_count_is_a_whole_number(count):
    queue = Queue()
    with pytest.raises(UsageError, match="found is a count"):
        queue.finish(queue.add("x").id, found=count)


@pytest.mark.parametrize("text", [" ", None, 7, "x" * 50_001], ids=["blank", "none", "7", "long"])
def test_a_task_is_text_of_a_sane_length(text):
    with pytest.raises(UsageError):
        Queue().add(text)


def test_nothing_is_pruned_but_what_is_dismissed():
    queue = Queue()
    store(queue._table, [{"id": f"t{n}", "text": "x", "status": "done"} for n in range(300)])
    queue.add("one more")
    queue.dismiss("t7")
    assert len(queue.list().items) == 300
    with pytest.raises(StoreError, match="no task 't7'"):
        queue.dismiss("t7")


def test_a_bad_row_is_reported_and_kept_and_sinks_no_other():
    queue = Queue()
    bad = ["junk", {"id": "odd", "text": "x", "status": "paused"}]
    store(queue._table, bad)
    task = queue.add("good")
    assert queue.claim().id == task.id
    assert "row 3 (odd): status: unknown task status 'paused'" in queue.list().problems[1]
    assert queue._table.rows()[1:] == bad


def test_a_task_with_a_numbered_id_and_an_odd_date_is_still_served():
    queue = Queue()
    store(queue._table, [{"id": 3, "text": "x", "createdAt": 1700000000000, "by": "me"}])
    assert "ignored createdAt: expected a date" in queue.list().problems[0]
    assert queue.finish(queue.claim().id).row["createdAt"] == 1700000000000


@files_only
def test_a_write_keeps_the_files_unknown_fields():
    queue = Queue()
    store(queue._table, [], owner="me")
    queue.add("x")
    assert stored(queue._table.file)["owner"] == "me"


def test_a_dismissed_task_is_put_back_whole_and_once():
    queue = Queue()
    queue.add("x")
    task = queue.claim(agent="me")
    queue.put_back(row := queue.dismiss(task.id))
    assert queue.list().items == (task,)
    with pytest.raises(StoreError, match="already in the queue"):
        queue.put_back(row)


def test_any_text_is_kept_as_it_is():
    text, queue = "a\0b \ud83d 合并 %s '", Queue()
    store(queue._table, [{"id": text * 2000, "text": text}])
    assert queue.finish(queue.claim().id).text == queue.list().items[0].text == text
