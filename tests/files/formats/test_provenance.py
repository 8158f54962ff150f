import json
from pathlib import Path

import pytest

from capscout.core.errors import FormatError
from capscout.files.formats.front_matter import read_markdown
from capscout.files.formats.provenance import provenance_in, read_skills_lock, user_locks

GITHUB = {"source": "acme/skills", "sourceType": "github"}
IN_FOLDER = {"skillPath": "skills/pdf/SKILL.md"}


def read(record, name="pdf"):
    return read_skills_lock(json.dumps({"version": 1, "skills": {name: record}}).encode())


@pytest.mark.parametrize(
    ("record", "source", "folder"),
    [
        (GITHUB | IN_FOLDER, "github:acme/skills/skills/pdf", ""),
        (GITHUB | {"skillPath": "SKILL.md"}, "github:acme/skills", ""),
        (GITHUB, "github:acme/skills", None),
        (GITHUB | {"skillPath": "../../SKILL.md"}, "github:acme/skills", None),
        (
            GITHUB | IN_FOLDER | {"sourceUrl": "https://acme.ghe.com/acme/skills.git"},
            "https://acme.ghe.com/acme/skills.git",
            "skills/pdf",
        ),
        (
            IN_FOLDER | {"source": "git@github.com:acme/skills.git", "sourceType": "git"},
            "github:acme/skills/skills/pdf",
            "",
        ),
        (
            IN_FOLDER | {"source": "https://me:s3cret@git.example/a/b.git", "sourceType": "gitlab"},
            "https://git.example/a/b.git",
            "skills/pdf",
        ),
        (
            {"source": "ssh://git:s3cret@git.example:7999/a/b.git", "sourceType": "git"},
            "ssh://git@git.example:7999/a/b.git",
            None,
        ),
        ({"source": "/srv/skills", "sourceType": "local"}, "file:/srv/skills", None),
        ({"source": "@acme/kit", "sourceType": "node_modules"}, "npm:@acme/kit", None),
        ({"source": "a.example", "sourceType": "well-known"}, "well-known:a.example/pdf", ""),
        (
            {"source": "a.example", "sourceType": "well-known"}
            | {"sourceUrl": "https://www.a.example/docs/.well-known/skills/pdf/SKILL.md"},
            "well-known:www.a.example/docs/pdf",
            "",
        ),
    ],
)
def test_each_kind_of_source_becomes_a_place_to_read_from(record, source, folder):
    found, faults = read(record)
    assert (found["pdf"].source.removeprefix("git:"), found["pdf"].folder, faults) == (
        source,
        folder,
        [],
    )


@pytest.mark.parametrize(
    ("ref", "hashed"), [("ref", "computedHash"), ("pinnedRef", "skillFolderHash")]
)
def test_the_ref_and_the_hash_are_read_under_either_name(ref, hashed):
    found = read(GITHUB | {ref: "release/1", hashed: "abc"})[0]["pdf"]
    assert (found.ref, found.files_hash) == ("release/1", "abc")


@pytest.mark.parametrize(("key", "folder"), [("PDF Forms!", "pdf-forms"), ("ada/pdf", "pdf")])
def test_an_entry_is_under_the_name_of_its_folder(key, folder):
    assert list(read(GITHUB, key)[0]) == [folder]


@pytest.mark.parametrize(
    "bad", [None, [], {"source": 5}, {"source": "x", "sourceType": "mintlify"}]
)
def test_a_bad_entry_is_named_and_sinks_no_other(bad):
    data = json.dumps({"version": 3, "skills": {"bad": bad, "pdf": GITHUB}}, indent=2)
    found, (fault,) = read_skills_lock(b"\xef\xbb\xbf" + data.replace("\n", "\r\n").encode())
    assert (list(found), fault[:6]) == (["pdf"], "'bad':")


@pytest.mark.parametrize(
    ("data", "cause"),
    [(b"<<<<<<< HEAD", "JSON"), (b"[]", "no `skills`"), (b'{"version": 4, "skills": {}}', "newer")],
)
def test_a_file_that_cannot_be_read_says_why(data, cause):
    with pytest.raises(FormatError, match=cause):
        read_skills_lock(data)


@pytest.mark.parametrize(
    ("lines", "told"),
    [
        (["github-ref: refs/heads/next"], ("github:acme/skills/skills/pdf", "", "next")),
        (["github-ref: refs/tags/v1"], ("github:acme/skills/skills/pdf", "", None)),
        (["github-ref: v1", "github-pinned: 1.10"], ("github:acme/skills/skills/pdf", "", "1.10")),
        (["local-path: /srv/pdf"], ("file:/srv/pdf", "", None)),
    ],
)
def test_ghs_metadata_names_the_source_and_what_to_follow(lines, told):
    lines = ["github-path: skills/pdf", "github-repo: https://github.com/acme/skills", *lines]
    text = "\n    ".join(["---\nname: pdf\nmetadata:", *lines]) + "\n---\nText"
    found = provenance_in(read_markdown(text.encode()).fields)
    assert (found.installer, found.source, found.folder, found.ref) == ("gh skill", *told)


@pytest.mark.parametrize("fields", [None, {"metadata": "x"}, {"metadata": {"github-repo": "a"}}])
def test_other_metadata_names_no_source(fields):
    assert provenance_in(fields) is None


def test_the_users_lock_is_also_looked_for_in_the_state_folder():
    assert user_locks(Path("/h"), {"XDG_STATE_HOME": "/s"}) == [
        Path("/s/skills/.skill-lock.json"),
        Path("/h/.agents/.skill-lock.json"),
    ]
