"""A fault in the cache costs time, and never gives a wrong answer."""

import asyncio
import multiprocessing
import os
import shutil
import signal
import tempfile
from pathlib import Path

import pytest

from capscout.files.cache import DiskCache
from capscout.index import Listing, StoredListing, item_index
from tests.index.pool import Items, ids, made_up, query

pytestmark = pytest.mark.skipif(os.name != "posix", reason="uses signals, limits and owners")

SIZE = 150
NOBODY = 65534
DAMAGE = {
    "cut short": lambda content: content[: len(content) // 2],
    "one bit": lambda content: (int.from_bytes(content) ^ 1 << 4 * len(content)).to_bytes(
        len(content)
    ),
}


def start(cache, mishap=lambda items: None, stamps="1"):
    """Search in another process, after `mishap(items)`, once for each of the stamps."""

    async def search():
        item_index.ITEMS_PER_COMMIT = 100
        items, found = Items(SIZE), []
        await Items(1).ask(StoredListing(None, "imports what a user without rights could not"))
        mishap(items)
        for stamp in stamps:
            items.stamps |= dict.fromkeys(list(items.stamps)[::3], stamp)
            found.append(await items.ask(StoredListing(Path(cache), "things")))
        sending.send(found)

    receiving, sending = multiprocessing.Pipe(duplex=False)
    process = multiprocessing.get_context("fork").Process(target=lambda: asyncio.run(search()))
    process.start()
    return process, receiving


def answers(started):
    process, receiving = started
    process.join()
    assert process.exitcode == 0
    return receiving.recv()


def die(*_):
    os.kill(os.getpid(), signal.SIGKILL)


def killed_at(last_key):
    def mishap(items):
        items.load = lambda key: die() if key == last_key else made_up(key)

    return mishap


def killed_in_a_commit(items):
    DiskCache.write = die


def without_rights(items):
    if os.geteuid() == 0:
        os.setuid(NOBODY)


async def right_answer(stamp="1"):
    items = Items(SIZE)
    items.stamps |= dict.fromkeys(list(items.stamps)[::3], stamp)
    return ids(await Listing(items.candidates()).shortlist(query()))


def files_of(cache):
    return sorted(path for path in cache.rglob("*") if path.is_file() and path.stat().st_size)


@pytest.mark.parametrize("damage", DAMAGE)
async def test_any_one_damaged_file_is_noticed_and_mended(tmp_path, damage):
    items, right = Items(SIZE), await right_answer()
    await items.ask(StoredListing(tmp_path / "sound", "things"))
    files = files_of(tmp_path / "sound")
    assert len(files) > 5
    for number, path in enumerate(files):
        cache = shutil.copytree(tmp_path / "sound", tmp_path / str(number))
        (cache / path.relative_to(tmp_path / "sound")).write_bytes(
            DAMAGE[damage](path.read_bytes())
        )
        assert await items.ask(StoredListing(cache, "things")) == right
        assert (await items.ask(StoredListing(cache, "things")), items.loaded) == (right, [])


@pytest.mark.parametrize("harm", [lambda path: path.write_bytes(b""), Path.unlink])
async def test_files_harmed_under_an_open_listing_are_not_read(tmp_path, harm):
    items, listing = Items(SIZE), StoredListing(tmp_path, "things")
    await items.ask(listing, query("violin"))
    for path in files_of(tmp_path):
        harm(path)
    assert await items.ask(listing) == await right_answer()


@pytest.mark.parametrize(
    ("mishap", "work_kept"),
    [(killed_at("item00070"), False), (killed_at("item00120"), True), (killed_in_a_commit, False)],
)
async def test_a_killed_build_is_finished_by_the_next_search(tmp_path, mishap, work_kept):
    process, _ = start(tmp_path, mishap)
    process.join()
    assert process.exitcode == -signal.SIGKILL
    items = Items(SIZE)
    assert await items.ask(StoredListing(tmp_path, "things")) == await right_answer()
    assert (len(items.loaded) < SIZE) == work_kept


@pytest.mark.parametrize("room", [0, 1500])
async def test_a_disk_that_takes_no_more_leaves_no_litter(tmp_path, room):
    import resource

    def limit(items):
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    assert answers(start(tmp_path, limit)) == [await right_answer()]
    assert list(tmp_path.glob("index/*/*")) == []


@pytest.mark.parametrize("warm", [False, True])
async def test_a_read_only_cache_is_done_without(warm):
    # Not under tmp_path, which only its owner can enter.
    with tempfile.TemporaryDirectory() as cache:
        if warm:
            await Items(SIZE - 1).ask(StoredListing(Path(cache), "things"))
        paths = sorted([Path(cache), *Path(cache).rglob("*")])
        for path in paths:
            path.chmod(0o555)
            if os.geteuid() == 0:
                os.chown(path, NOBODY, NOBODY)
        assert answers(start(cache, without_rights)) == [await right_answer()]
        assert sorted(Path(cache).rglob("*")) == paths[1:]


async def test_a_file_in_the_caches_place_is_left_alone(tmp_path):
    (tmp_path / "cache").write_text("mine")
    items, listing = Items(SIZE), StoredListing(tmp_path / "cache", "things")
    assert await items.ask(listing) == await right_answer()
    await items.ask(listing)
    assert (items.loaded, (tmp_path / "cache").read_text()) == ([], "mine")


async def test_another_users_cache_is_not_trusted(tmp_path):
    if os.geteuid() != 0:
        pytest.skip("only root can give a folder away")
    items = Items(3)
    await items.ask(StoredListing(tmp_path, "things"))
    os.chown(tmp_path / "index", NOBODY, NOBODY)
    await items.ask(StoredListing(tmp_path, "things"))
    assert len(items.loaded) == 3


async def test_processes_that_see_different_edits_each_get_their_own_answer(tmp_path):
    histories = ["1234", "4321", "1234", "5162"]
    processes = [start(tmp_path, stamps=history) for history in histories]
    assert list(map(answers, processes)) == [
        [await right_answer(stamp) for stamp in history] for history in histories
    ]
