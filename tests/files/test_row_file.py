import json
import os
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import pytest

from capscout.catalogue.catalogue import Catalogue
from capscout.catalogue.queue import Queue
from capscout.files.row_file import StoreError, queue_file
from tests.catalogue.hearings import on_either_store, stored

forks = pytest.mark.skipif(not hasattr(os, "fork"), reason="the writers are forked")


def acknowledged(mode):
    command = [sys.executable, "-m", "tests.catalogue.writer", mode]
    run = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    ids = defaultdict(list)
    for kind, written in map(str.split, run.stdout.splitlines()):
        ids[kind].append(written)
    return ids


@forks
@on_either_store
def test_eight_processes_lose_nothing_and_never_claim_a_task_twice():
    ids = acknowledged("together")
    assert len(ids["task"]) == len(ids["entry"]) == 1 + 8 * 15
    assert sorted(task.id for task in Queue().list().items) == sorted(ids["task"])
    assert sorted(entry.id for entry in Catalogue().list().items) == sorted(ids["entry"])
    assert sorted(ids["claim"]) == sorted(ids["task"])


@forks
@on_either_store
def test_writers_killed_100_times_leave_every_acknowledged_write():
    ids = acknowledged("killed")
    tasks, entries = Queue().list(), Catalogue().list()
    assert tasks.problems == entries.problems == ()
    assert len(tasks.items) > 100
    assert {task.id for task in tasks.items} >= set(ids["task"])
    assert {task.id for task in tasks.items if task.status == "taken"} >= set(ids["claim"])
    assert {entry.id for entry in entries.items} >= set(ids["entry"])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "not valid JSON"),
        (b'{"version": 1,\n"tasks": [{"id"', "line 2"),
        (b"[]", "not a JSON object"),
        (b'{"version": 1, "tasks": {}}', 'no "tasks" list'),
        (b'{"version": 2, "tasks": []}', "newer"),
        (b'{"version": "one", "tasks": []}', "its version is 'one'"),
        (b'{"version": 1, "tasks": [NaN]}', "NaN"),
        (b'{"version": 1, "tasks": ["caf\xe9"]}', "not UTF-8"),
        pytest.param(b"[" * 200_000, "nested too deeply", id="deep"),
    ],
)
def test_a_damaged_or_newer_file_is_reported_and_left_untouched(content, cause):
    queue = Queue()
    queue._table.file.path.parent.mkdir()
    queue._table.file.path.write_bytes(content)
    for use in (queue.list, queue.claim, lambda: queue.add("x")):
        with pytest.raises(StoreError, match=f"skill-scout-queue.json.*{cause}.*untouched"):
            use()
    assert queue._table.file.path.read_bytes() == content


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_opens(tmp_path, encoding):
    file = queue_file(tmp_path)
    file.path.write_text('{"version": 1,\r\n"tasks": ["é"]}', encoding)
    assert file.rows() == ["é"]


def test_half_an_emoji_survives_a_rewrite(tmp_path):
    file = queue_file(tmp_path)
    file.path.write_text(json.dumps({"version": 1, "tasks": ["cut \ud83d"]}))
    with file.editing() as rows:
        rows.append("表")
    assert json.loads(file.path.read_text("utf-8"))["tasks"] == ["cut \ud83d", "表"]


def test_what_a_killed_writer_staged_is_swept_up_later(tmp_path):
    old, fresh = tmp_path / f".{'a' * 16}.tmp", tmp_path / f".{'b' * 16}.tmp"
    old.touch()
    fresh.touch()
    os.utime(old, (0, 0))
    with queue_file(tmp_path).editing() as rows:
        rows.append(1)
    assert (old.exists(), fresh.exists()) == (False, True)
    assert stored(queue_file(tmp_path))["tasks"] == [1]
