import stat

import pytest

from capscout.files.private import make_private_folder, protect_existing_folder


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def used_folder(path, permissions=0o755, others=()):
    for name in ("discovers", *others):
        (path / name).mkdir(parents=True)
        (path / name).chmod(0o755)
    path.chmod(permissions)
    return path


def test_only_the_folders_that_are_created_are_private(tmp_path):
    tmp_path.chmod(0o755)
    make_private_folder(tmp_path / "cache/http")
    assert [mode(tmp_path / name) for name in (".", "cache", "cache/http")] == [0o755, 0o700, 0o700]


@pytest.mark.parametrize(("before", "after"), [(0o755, 0o700), (0o555, 0o500), (0o2775, 0o2775)])
def test_an_existing_folder_becomes_private_unless_shared_on_purpose(tmp_path, before, after):
    protect_existing_folder(folder := used_folder(tmp_path / "data", before))
    assert mode(folder) == after


@pytest.mark.parametrize("use", ["home", "temporary", "documents"])
def test_a_folder_with_other_uses_keeps_its_mode_and_our_entries_become_private(tmp_path, use):
    permissions = 0o1777 if use == "temporary" else 0o755
    folder = used_folder(tmp_path / use, permissions, ["git", *["taxes"] * (use == "documents")])
    protect_existing_folder(folder, never=(tmp_path / "home",))
    assert [mode(folder / name) for name in (".", "git", "discovers")] == [
        permissions,
        0o755,
        0o700,
    ]


def test_a_missing_folder_is_not_created(tmp_path):
    protect_existing_folder(tmp_path / "data")
    assert not (tmp_path / "data").exists()
