import asyncio
import time

import pytest

from capscout.core.candidate import Candidate, Pin
from capscout.core.errors import SourceFailure
from capscout.core.locations import Distribution
from capscout.sources.github.fetcher import REPOSITORY_LIMIT
from tests.inspection.world import PDF

FILES = {"pdf/SKILL.md": PDF, "pdf/run.sh": "echo", "pdf-other/x": "", "LICENSE": "MIT License"}


async def test_a_folder_is_read_at_the_resolved_commit(world):
    repo = world.github.add("acme/skills", FILES, modes={"pdf/run.sh": "100755"}, stars=7)
    fetched = await world.fetch("github:acme/skills/pdf")
    assert (set(fetched.files), fetched.executable) == ({"SKILL.md", "run.sh"}, {"run.sh"})
    assert fetched.pin == Pin("commit", repo.commit)
    assert all(f"/{repo.commit}/" in path for path in world.github.raw.paths)
    assert fetched.facts["stars"] == 7


async def test_the_licence_at_the_root_covers_a_folder(world):
    world.github.add("acme/skills", FILES, license=None)
    assert (await world.inspect("github:acme/skills/pdf")).candidate.license == "MIT"


async def test_a_pin_and_a_branch_are_each_read_as_named(world):
    repo = world.github.add("acme/pdf", {"SKILL.md": "old"})
    old = repo.commit
    repo.push({"SKILL.md": "new"})
    branch = repo.push({"SKILL.md": "next"}, "feature/next")
    pinned = await world.fetch(Candidate(id="github:acme/pdf", name="x", pin=Pin("commit", old)))
    named = await world.fetch(
        Candidate(id="github:acme/pdf", name="x", distribution=Distribution(ref="feature/next"))
    )
    assert (pinned.files["SKILL.md"], named.files["SKILL.md"]) == (b"old", b"next")
    assert named.pin.value == branch


async def test_three_inspections_fit_the_calls_of_one_search(world):
    candidates = [Candidate(id=f"github:acme/{name}/pdf", name=name) for name in "abc"]
    for name in "abc":
        world.github.add(f"acme/{name}", FILES)
    inspections = await world.using(
        lambda inspector: asyncio.gather(*(inspector.inspect(each, None) for each in candidates))
    )
    assert [inspection.blocked for inspection in inspections] == [False] * 3
    assert len(world.github.hourly_calls) <= 8


async def test_a_private_repository_is_read_with_a_token_that_the_raw_host_never_sees(
    world, monkeypatch
):
    world.github.add("acme/skills", FILES, private=True)
    assert (await world.inspect("github:acme/skills/pdf")).blocked
    monkeypatch.setenv("GITHUB_TOKEN", world.github.token)
    assert "SKILL.md" in (await world.fetch("github:acme/skills/pdf")).files
    assert not any("Authorization" in request.headers for request in world.github.raw.requests)


@pytest.mark.parametrize("private", [False, True])
async def test_a_link_is_read_as_a_link_from_either_host(world, monkeypatch, private):
    files = {"SKILL.md": PDF, "docs/a.md": "/etc is for settings", "a.md": "docs/a.md"}
    world.github.add("acme/pdf", files, modes={"a.md": "120000"}, private=private)
    monkeypatch.setenv("GITHUB_TOKEN", world.github.token)
    fetched = await world.fetch("github:acme/pdf")
    assert (fetched.files["a.md"], fetched.unread, fetched.findings) == (
        b"/etc is for settings",
        (),
        (),
    )


async def test_a_folder_past_a_truncated_tree_is_still_read_whole(world):
    padding = {f"a/{number}": "" for number in range(9)}
    world.github.add("acme/skills", FILES | padding, truncate_at=4)
    fetched = await world.fetch("github:acme/skills/pdf")
    assert (set(fetched.files), fetched.unread) == ({"SKILL.md", "run.sh"}, ())
    assert (await world.inspect("github:acme/skills")).verdict == "caution"


async def test_what_git_only_points_at_is_unread(world):
    pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n"
    files = {"SKILL.md": PDF, "sub": "", "link": "../../etc/passwd", "model.bin": pointer}
    world.github.add("acme/pdf", files, modes={"sub": "160000", "link": "120000"})
    fetched = await world.fetch("github:acme/pdf")
    assert {file.path for file in fetched.unread} == {"sub", "link", "model.bin"}


async def test_a_big_repository_says_what_was_left(world):
    files = {f"src/{number}.js": "" for number in range(REPOSITORY_LIMIT.files + 5)}
    world.github.add("acme/big", files | {"package.json": '{"main": "z/z/z.js"}', "z/z/z.js": ""})
    fetched = await world.fetch("github:acme/big")
    assert "z/z/z.js" in fetched.files
    assert len(fetched.unread) == 7


async def test_a_lost_script_is_unread_but_lost_instructions_block(world):
    world.github.add("acme/skills", FILES)
    world.github.fail(404, path="/contents/")
    world.github.raw.fail(404, path="run.sh")
    assert (await world.inspect("github:acme/skills/pdf")).verdict == "caution"
    world.github.raw.recover()
    world.github.raw.fail(404, path="SKILL.md")
    assert (await world.inspect("github:acme/skills/pdf")).blocked


async def test_one_file_can_be_named_and_a_missing_folder_is_not_found(world):
    world.github.add("acme/agents", {"agents/reviewer.md": "Reviews code."})
    assert list((await world.fetch("github:acme/agents/agents/reviewer.md")).files) == [
        "reviewer.md"
    ]
    with pytest.raises(SourceFailure, match="no files at 'nope'"):
        await world.fetch("github:acme/agents/nope")


@pytest.mark.parametrize("fault", [500, 404, "rate-limit"])
async def test_the_api_stands_in_for_the_raw_host_without_a_token(world, fault):
    world.github.add("acme/skills", FILES)
    world.github.raw.fail(fault)
    assert set((await world.fetch("github:acme/skills/pdf")).files) == {"SKILL.md", "run.sh"}


@pytest.mark.parametrize(("status", "is_outage"), [(500, True), (401, True), (404, False)])
async def test_a_service_that_is_down_says_nothing_of_the_candidate(world, status, is_outage):
    world.github.fail(status)
    inspection = await world.inspect("github:acme/skills")
    assert (inspection.blocked, inspection.outage is not None) == (True, is_outage)


async def test_the_spare_call_for_stars_goes_to_the_leader_however_slow_its_files(world):
    for name in "ab":
        world.github.add(f"acme/{name}", {"SKILL.md": PDF}, stars=7)
    world.github.raw.fail(503, path="/acme/a/", times=1)
    candidates = [Candidate(id=f"github:acme/{name}", name=name) for name in "ab"]
    inspections = await world.using(
        lambda inspector: asyncio.gather(*(inspector.inspect(each, None) for each in candidates))
    )
    assert inspections[0].candidate.stars == 7


async def test_stars_that_hang_do_not_block_the_inspection(world):
    world.github.add("acme/pdf", {"SKILL.md": PDF})
    world.github.routes["/repos/acme/pdf"] = lambda _: time.sleep(4)
    assert (await world.inspect("github:acme/pdf", seconds=3)).verdict == "pass"
