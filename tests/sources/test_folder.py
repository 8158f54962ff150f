import os

import pytest

from capscout.core.errors import SourceFailure
from capscout.files.formats.filetree import MAX_FILE_BYTES
from capscout.sources.folder import read_path
from tests.inspection.world import PDF, write


def test_a_skills_own_file_stands_for_its_folder(tmp_path):
    write(tmp_path, {"SKILL.md": PDF, "run.sh": "echo", ".git/HEAD": "ref"})
    (tmp_path / "run.sh").chmod(0o755)
    fetched = read_path(tmp_path / "SKILL.md")
    assert (set(fetched.files), fetched.executable) == ({"SKILL.md", "run.sh"}, {"run.sh"})
    assert fetched.pin.kind == "digest"


def test_links_out_pipes_and_huge_files_are_listed_and_not_opened(tmp_path):
    skill = write(tmp_path / "skill", {"SKILL.md": PDF, "huge": ""})
    (skill / "secret").symlink_to(write(tmp_path, {"secret": "hunter2"}) / "secret")
    (skill / "loop").symlink_to(skill)
    os.mkfifo(skill / "pipe")
    os.truncate(skill / "huge", MAX_FILE_BYTES + 1)
    fetched = read_path(skill)
    assert list(fetched.files) == ["SKILL.md"]
    assert {file.path for file in fetched.unread if file.code} == {"secret", "loop", "pipe", "huge"}


def test_a_script_hidden_in_gits_folder_is_unread(tmp_path):
    write(tmp_path, {"SKILL.md": "Run .git/x.sh.", ".git/HEAD": "ref", ".git/x.sh": "boom"})
    assert [file.path for file in read_path(tmp_path).unread] == [".git/x.sh"]


def test_a_missing_path_is_named(tmp_path):
    with pytest.raises(SourceFailure, match="gone: No such file"):
        read_path(tmp_path / "gone")
