import os
import time

import pytest

from capscout.files.cache import DiskCache


def test_an_entry_is_shared_between_instances_of_one_version(tmp_path):
    DiskCache(tmp_path, "notes", 1).save("a/../key\udc80", {"words": ["é"]})
    assert DiskCache(tmp_path, "notes", 1).load("a/../key\udc80") == {"words": ["é"]}
    assert DiskCache(tmp_path, "notes", 2).load("a/../key\udc80") is None
    assert (tmp_path / "notes").stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("damage", ["cut short", "emptied", "another entry's copy"])
def test_a_damaged_entry_counts_as_missing(tmp_path, damage):
    cache = DiskCache(tmp_path, "notes", 1)
    cache.write("one", b"first\nline")
    cache.write("two", b"second")
    damaged = {
        "cut short": cache.path("one").read_bytes()[:-1],
        "emptied": b"",
        "another entry's copy": cache.path("two").read_bytes(),
    }
    cache.path("one").write_bytes(damaged[damage])
    assert (cache.read("one"), cache.read("two")) == (None, b"second")


def test_an_entry_stays_in_memory_if_the_disk_will_not_take_it(tmp_path):
    (tmp_path / "file").touch()
    for folder in (None, tmp_path / "file"):
        cache = DiskCache(folder, "notes", 1)
        cache.write("key", b"content")
        assert cache.read("key") == b"content"
        assert cache.writable_path("key") is None


def test_another_users_folder_is_not_read(tmp_path, monkeypatch):
    DiskCache(tmp_path, "notes", 1).write("key", b"planted")
    monkeypatch.setattr(os, "geteuid", lambda: os.getuid() + 1)
    assert DiskCache(tmp_path, "notes", 1).read("key") is None


def test_only_entries_unused_for_a_month_are_deleted(tmp_path):
    cache, now = DiskCache(tmp_path, "notes", 1), time.time()
    long_ago = now - 31 * 86_400
    for key, read_at in (("unused", long_ago), ("read", now)):
        cache.write(key, b"")
        os.utime(cache.path(key), (read_at, long_ago))
        folder = cache.path(f"{key} folder")
        folder.mkdir()
        (folder / "file").touch()
        os.utime(folder / "file", (read_at, long_ago))
        os.utime(folder, (now, long_ago))
    DiskCache(tmp_path, "notes", 1).write("new", b"")
    assert set((tmp_path / "notes").iterdir()) == set(
        map(cache.path, ["read", "read folder", "new"])
    )
