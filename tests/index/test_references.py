"""A skill's other Markdown files, from the disk to the report."""

import json

import pytest

from capscout import Scout, Settings
from tests.index.pool import pool
from tests.making import write_skill

TASK = "moor a zeppelin"
NOTES = b"# Mooring\n\nTo moor a zeppelin, face the mast into the wind."


@pytest.fixture
def skill(tmp_path):
    for filler in pool(40):
        write_skill(tmp_path / "skills", filler.name, filler.description)
    write_skill(tmp_path / "skills", "ground-crew", "Procedures for the airfield")
    return tmp_path / "skills/ground-crew"


def add(skill, name, content=NOTES):
    (skill / name).parent.mkdir(parents=True, exist_ok=True)
    (skill / name).write_bytes(content)


async def search(skill):
    async with Scout(Settings(roots=[skill.parent])) as scout:
        return await scout.discover(TASK, sources=["skills"])


async def is_found(skill):
    return any(
        "zeppelin" in e.rationale.partition("lacks")[0] for e in (await search(skill)).ranked
    )


@pytest.mark.parametrize("name", ["references/mooring.md", "GUIDE.MD", "docs/deep/er/notes.md"])
async def test_a_reference_is_searched_and_is_not_in_the_report(skill, name):
    add(skill, name, b"\xef\xbb\xbf\xff" + NOTES.replace(b"\n", b"\r\n"))
    report = await search(skill)
    assert report.ranked[0].candidate.name == "ground-crew"
    assert "the wind" not in json.dumps(report.to_dict())


@pytest.mark.parametrize(
    "name", ["evals/a.md", "evals-v2/a.md", "Tests/a.md", "references/tests/a.md", ".git/a.md"]
)
async def test_evals_tests_and_hidden_files_are_not_searched(skill, name):
    add(skill, name)
    assert not await is_found(skill)


async def test_a_link_out_of_the_skill_is_not_followed(skill, tmp_path):
    add(tmp_path, "private/notes.md")
    (skill / "notes.md").symlink_to(tmp_path / "private/notes.md")
    (skill / "references").symlink_to(tmp_path / "private")
    assert not await is_found(skill)


async def test_an_edit_to_a_reference_alone_reaches_the_index(skill):
    add(skill, "references/a.md", b"Nothing yet.")
    assert not await is_found(skill)
    add(skill, "references/a.md")
    assert await is_found(skill)
    (skill / "references/a.md").unlink()
    assert not await is_found(skill)
