import contextlib
import io
import tarfile
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from capscout.core.errors import FormatError
from capscout.core.risk.findings import ScanResult
from capscout.files.formats.archive import read_archive
from capscout.files.formats.filetree import MAX_FILES, MIB, FileTree, content_digest


def zipped(*entries):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content, *mode in entries:
            info = zipfile.ZipInfo(name)
            info.external_attr = (mode[0] if mode else 0o100644) << 16
            archive.writestr(info, content, zipfile.ZIP_DEFLATED)
    return packed.getvalue()


def tarred(*entries, mode="w:gz"):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode=mode) as archive:
        for name, content, *attributes in entries:
            info = tarfile.TarInfo(name)
            info.size = len(content)
            for key, value in dict(*attributes).items():
                setattr(info, key, value)
            archive.addfile(info, io.BytesIO(content))
    return packed.getvalue()


def test_one_wrapping_folder_is_dropped_and_run_bits_are_kept():
    for packed in (
        zipped(("pdf/SKILL.md", b"a"), ("pdf/run.sh", b"b", 0o100755)),
        tarred(("pdf/SKILL.md", b"a"), ("pdf/run.sh", b"b", {"mode": 0o755})),
    ):
        fetched = read_archive(packed)
        assert fetched.files == {"SKILL.md": b"a", "run.sh": b"b"}
        assert fetched.executable == {"run.sh"}


@pytest.mark.parametrize("pack", [zipped, tarred])
@pytest.mark.parametrize("name", ["../x", "/etc/x", "a/../../x", "..\\x", "C:/x", "a/.. /x"])
def test_a_path_that_escapes_is_a_critical_finding(pack, name):
    fetched = read_archive(pack(("SKILL.md", b"a"), (name, b"b")))
    assert list(fetched.files) == ["SKILL.md"]
    assert ScanResult(fetched.findings).verdict == "reject"


def test_a_link_inside_becomes_a_copy_and_one_leading_out_is_unread():
    links = [
        (name, b"", {"type": tarfile.SYMTYPE, "linkname": target})
        for name, target in (("alias", "SKILL.md"), ("key", "../../.ssh/id_rsa"))
    ]
    fetched = read_archive(tarred(("SKILL.md", b"a"), *links))
    assert fetched.files == {"SKILL.md": b"a", "alias": b"a"}
    assert [(file.path, file.code) for file in fetched.unread] == [("key", True)]


def test_two_files_of_one_name_and_names_that_clash_are_findings():
    fetched = read_archive(tarred(("a", b"1"), ("a", b"2"), ("B", b""), ("b/c", b"")))
    assert {finding.rule for finding in fetched.findings} == {"path-duplicate", "path-collision"}


def test_files_after_a_tar_end_marker_are_read():
    joined = tarred(("a", b"1"), mode="w") + tarred(("hidden", b"2"), mode="w")
    assert set(read_archive(joined).files) == {"a", "hidden"}


@pytest.mark.parametrize("pack", [zipped, tarred])
def test_a_bomb_is_refused(pack):
    with pytest.raises(FormatError, match="over the limit"):
        read_archive(pack(("zeros", bytes(12 * MIB))))


def test_too_many_entries_are_refused():
    with pytest.raises(FormatError, match="entries"):
        read_archive(zipped(*((str(number), b"") for number in range(MAX_FILES + 1))))


@given(
    st.sampled_from([zipped(("a/b", b"text" * 30)), tarred(("a/b", b"text"), mode="w")[:1100]]),
    st.lists(st.tuples(st.integers(0, 1100), st.integers(0, 255)), max_size=6),
    st.integers(0, 1200),
)
def test_a_damaged_archive_is_read_or_refused(packed, edits, length):
    damaged = bytearray(packed)
    for place, byte in edits:
        damaged[place % len(damaged)] = byte
    with contextlib.suppress(FormatError):
        fetched = read_archive(bytes(damaged[:length]))
        assert fetched.files or fetched.unread


@given(st.text(alphabet="ab./\\: \0", min_size=1, max_size=12))
def test_every_name_ends_up_plain_or_unread(name):
    tree = FileTree()
    tree.add(name, b"x")
    fetched = tree.fetched()
    assert len(fetched.files) + len(fetched.unread) == 1
    for path in fetched.files:
        assert not {"", ".", ".."} & set(path.split("/"))


def test_a_digest_tells_names_from_contents():
    assert content_digest({"a": b"bc"}) != content_digest({"ab": b"c"})
    assert content_digest({"a": b"1", "b": b"2"}) == content_digest({"b": b"2", "a": b"1"})
