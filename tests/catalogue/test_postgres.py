"""What only a database has. The rules themselves are tested on either store."""

import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from capscout import Scout
from capscout.catalogue.postgres.address import StoreAddress, read_address
from capscout.catalogue.reader import CatalogueReader
from capscout.catalogue.source import CatalogueSource
from capscout.files.row_file import catalogue_file, queue_file
from capscout.settings import Settings
from capscout.store import Catalogue, Queue, StoreError
from tests.catalogue.hearings import SAMPLES, heard, store
from tests.catalogue.test_source import TASK, Outside, search
from tests.making import cli, cli_json, run_program
from tests.servers.postgres import PASSWORD, Line, run_sql

pytestmark = pytest.mark.usefixtures("database")
REFUSAL = heard(keep="no", hearing={"verdict": "It drops rows."})


@pytest.fixture
def line(postgres, database, monkeypatch):
    with Line(postgres.port) as line:
        monkeypatch.setenv("CAPSCOUT_STORE", database.replace(f":{line.target}/", f":{line.port}/"))
        yield line
        Queue()._table._database.close()
        line.shutdown()


def copied():
    return [row["name"] for row in CatalogueReader(Settings()).read().rows()]


def test_many_first_writers_make_one_schema_and_one_entry():
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(lambda n: Catalogue().record(heard(rating=n)), range(8)))
    assert [entry.hearings for entry in Catalogue().list().items] == [8]
    assert not Settings().data_dir.exists()


def test_a_claim_passes_over_a_task_that_is_locked():
    queue = Queue()
    first, second = queue.add("one"), queue.add("two")
    with queue._table.editing([first.id]):
        assert queue.claim().id == second.id
    assert queue.claim().id == first.id


def test_a_newer_schema_is_left_alone(database):
    Queue().add("x")
    run_sql(database, "INSERT INTO capscout_schema VALUES (99)")
    assert "upgrade capscout" in run_program("queue", "add", "y").stderr
    assert run_sql(database, "SELECT count(*) FROM capscout_tasks") == [(1,)]


def test_a_write_fails_while_the_server_is_down_and_works_once_it_is_back(postgres):
    queue = Queue()
    queue.add("before")
    with postgres.stopped(), pytest.raises(StoreError, match=r"refused\. Nothing was changed"):
        queue.add("during")
    queue.add("after")
    with postgres.stopped():
        pass
    assert [task.text for task in queue.list().items] == ["after", "before"]


def test_a_write_whose_answer_is_lost_is_confirmed(line):
    task = Queue().add("x")
    line.loses = "answer"
    assert (Queue().claim().id, line.loses) == (task.id, None)
    line.loses = "answer"
    assert (Catalogue().record(heard()).hearings, line.loses) == (1, None)


def test_a_write_whose_commit_is_lost_fails(line):
    task = Queue().add("x")
    line.loses = "commit"
    with pytest.raises(StoreError, match="check whether it was stored"):
        Queue().claim()
    assert Queue().claim(task.id).status == "taken"


async def test_a_refusal_holds_while_the_server_is_down(postgres):
    Catalogue().record(REFUSAL)
    await search(Outside())
    with postgres.stopped():
        report = await search(Outside())
        shown = cli("search", TASK, "--source", "catalogue").output
    assert (report.best, report.complete) == (None, False)
    assert "It drops rows" in report.reason
    assert "a copy of the catalogue that is under a minute old" in shown


async def test_a_refusal_holds_while_the_server_is_silent(line):
    Catalogue().record(REFUSAL)
    await search(Outside())
    line.is_silent = True
    report = await search(Outside(), deadline=5)
    assert "It drops rows" in report.reason
    assert "did not answer in time" in report.source_errors[0].error


async def test_with_no_copy_an_outage_is_not_an_empty_catalogue(postgres):
    with postgres.stopped():
        async with Scout() as scout:
            report = await scout.discover(TASK, sources=["catalogue"])
    assert report.recommendation == "inconclusive"
    assert "no copy" in report.source_errors[0].error


async def test_a_search_fetches_only_what_has_changed(line):
    store(Catalogue()._table, [heard(f"s{n}", id=str(n), description="Draw.") for n in range(300)])
    await search(Outside())
    whole = line.bytes_back
    Catalogue().record(heard())
    Catalogue().forget("7")
    line.bytes_back = 0
    assert (await search(Outside())).recommendation == "install"
    assert line.bytes_back < whole / 20
    assert copied() == [entry.name for entry in Catalogue().list().items]


def test_the_copy_follows_a_database_that_was_restored(database):
    for name in ("kept", "lost"):
        Catalogue().record(heard(name))
    assert copied() == ["lost", "kept"]
    for table in ("entries", "writes"):
        run_sql(database, f"DELETE FROM capscout_{table} WHERE revision = 2")
    Catalogue().record(heard("new"))
    assert copied() == ["new", "kept"]


async def test_a_copy_that_is_damaged_or_has_no_folder_is_made_again():
    Catalogue().record(heard())
    assert copied() == ["csv-merge"]
    (file,) = Settings().cache_dir.glob("store/*")
    file.write_text("junk" * 1000)
    assert copied() == copied() == ["csv-merge"]
    assert (await CatalogueSource(Settings(cache_dir=None)).status()).note.startswith("1 entry in")


def test_the_hook_never_connects(line):
    skill = Path(".claude/skills/csv-merge/SKILL.md")
    skill.parent.mkdir(parents=True)
    skill.write_text("---\nname: csv-merge\ndescription: Merge CSV files\n---\nJoin.")
    line.is_silent = True
    assert "csv-merge" in run_program("hook", input=json.dumps({"prompt": TASK})).stdout
    assert line.connections == 0


@pytest.mark.parametrize(
    "form",
    [
        "postgresql://team:{secret}@127.0.0.1:{port}/postgres",
        "postgresql://team@127.0.0.1:{port}/postgres?password={secret}",
        "postgresql://team:{secret}%zz@127.0.0.1:{port}/postgres",
        "postgresql://team:a@{secret}@127.0.0.1:{port}/postgres",
        "postgresql://team:{secret}/a@127.0.0.1:{port}/postgres",
        "postgresql://127.0.0.1:{port}?password={secret}@a",
        "postgresql://team:{secret}",
        "mysql://team:{secret}@127.0.0.1:{port}/postgres",
    ],
)
def test_a_wrong_address_fails_without_showing_its_password(postgres, monkeypatch, form):
    monkeypatch.setenv("CAPSCOUT_STORE", form.format(secret="hunter2", port=postgres.port))
    failed = cli("queue", "add", "x")
    searched = cli("search", TASK, "--source", "catalogue", "--json")
    assert (failed.exit_code, "the store" in searched.output) == (1, True)
    assert "hunter2" not in failed.output + searched.output


def test_the_right_password_is_shown_nowhere(postgres):
    Catalogue().record(heard())
    shown = cli("store", "status").output + cli("sources", "--offline", "--json").output
    assert f"1 entry and 0 tasks in postgresql://127.0.0.1:{postgres.port}/postgres" in shown
    assert (copied(), PASSWORD in shown) == (["csv-merge"], False)
    files = (file for file in Settings().cache_dir.rglob("*") if file.is_file())
    assert not any(PASSWORD.encode() in file.read_bytes() for file in files)


def test_the_files_go_in_and_come_out_whole_and_either_can_be_repeated(tmp_path):
    data = Path(shutil.copytree(SAMPLES, Settings().data_dir))
    for file in (catalogue_file(data), queue_file(data)):
        store(file, [*file.rows(), "junk", None, {"id": "odd", "note": "\0\ud83d"}])
    assert cli_json("store", "push", "--json")["entries"]["added"] == 7
    again = cli_json("store", "push", "--json")
    assert again["entries"] == again["tasks"] == {"added": 0, "updated": 0, "unchanged": 7}
    for _ in range(2):
        assert cli_json("store", "pull", tmp_path, "--json")["kept"] == []
        for file in (catalogue_file, queue_file):
            assert file(tmp_path).rows() == file(data).rows()


def test_a_second_machines_files_are_merged_in(tmp_path):
    Catalogue().record(heard())
    store(catalogue_file(tmp_path), [heard(id="x", rating=1, checkedAt="2020-01-01"), "junk"])
    assert "entries: 1 added, 1 updated" in cli("store", "push", tmp_path).output
    assert "entries: 0 added, 0 updated" in cli("store", "push", tmp_path).output
    assert Catalogue().show("csv-merge").hearings == 2


def test_a_pull_keeps_a_file_that_has_what_the_store_lacks(tmp_path):
    store(catalogue_file(tmp_path), [heard(id="only-here")])
    (kept,) = cli_json("store", "pull", tmp_path, "--json")["kept"]
    assert ("only-here" in Path(kept).read_text(), catalogue_file(tmp_path).rows()) == (True, [])


def test_moving_needs_a_store(monkeypatch):
    monkeypatch.delenv("CAPSCOUT_STORE")
    assert "no store is set" in cli("store", "pull").stderr


@pytest.mark.parametrize(
    "mistyped",
    [
        "postgresql://{host}/postgres&password=SECRET",
        "postgresql://{host}/postgres password=SECRET",
        "postgresql://{host}/postgres?user=me;password=SECRET",
        "postgresql://{host}/postgres?sslmode=disable;password=SECRET",
        "postgresql://me;SECRET@{host}/postgres",
        "postgresql://meSECRET@{host}/postgres",
        "postgresql:///me:SECRET%40{host}/postgres",
        "postgresql:/me:SECRET@{host}/postgres",
    ],
)
def test_a_mistyped_address_is_never_quoted(postgres, mistyped):
    address = mistyped.format(host=f"127.0.0.1:{postgres.port}")
    with pytest.raises(StoreError) as refused:
        Catalogue(Settings(store=address, env={})).list()
    assert "SECRET" not in str(refused.value)


@pytest.mark.parametrize(
    "address",
    [
        "postgresql://",
        "postgres://me:p%40ss@db.example:6432/team%20one?sslmode=require",
        "postgresql://me@[::1]:5432,replica/team?options=-c%20search_path%3Dcaps",
        "postgresql://one,two/team",
        "postgresql://%2Frun%2Fpostgresql/team",
        "postgresql:///team?host=/run/postgresql&user=me&password=a%26b",
    ],
)
def test_an_address_names_the_store_that_libpq_connects_to(address):
    from psycopg.conninfo import conninfo_to_dict

    assert read_address(address).identity == StoreAddress(conninfo_to_dict(address)).identity


def test_the_local_copy_is_read_without_importing_psycopg():
    Catalogue().record(heard())
    CatalogueReader(Settings()).read()
    code = (
        "import sys; from capscout import Settings;"
        "from capscout.catalogue.reader import CatalogueReader;"
        "print(len(CatalogueReader(Settings()).read_copy().rows()), 'psycopg' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "1 False\n"
