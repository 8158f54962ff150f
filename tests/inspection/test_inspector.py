import asyncio
import subprocess
import sys
import threading
import time
from types import SimpleNamespace

import pytest

from capscout.core.candidate import Candidate, Pin
from capscout.core.protocols.inspection import Fetched
from capscout.core.risk.rule import Rule
from tests.inspection.world import HOSTILE, PDF, write


def giving(answer, **attributes):
    async def fetch(*_):
        if isinstance(answer, Exception):
            raise answer
        return await answer() if callable(answer) else answer

    return SimpleNamespace(fetch=fetch, **attributes)


async def test_the_real_text_takes_the_place_of_the_listings(world):
    files = {"pdf/SKILL.md": PDF, "pdf/scripts/requirements.txt": "pypdf\n", "LICENSE": "MIT"}
    repo = world.github.add("acme/skills", files)
    listed = Candidate(id="github:acme/skills/pdf", name="pdf", description="Hype", sources="x")
    inspection = await world.inspect(listed)
    candidate = inspection.candidate
    assert (inspection.verdict, inspection.notes) == ("pass", ())
    assert (candidate.name, candidate.description) == ("pdf", "Fill in PDF forms and flatten them.")
    assert candidate.body == "Run scripts/fill.py."
    assert (candidate.dependencies, candidate.native) == (("pypdf",), False)
    assert candidate.install_cmd == f"capscout install github:acme/skills/pdf@{repo.commit}"


async def test_notes_flag_no_licence_heavy_stale_archived_and_deprecated(world):
    many = {f"d{number}": "1" for number in range(16)}
    world.npm.add("old", date="2019-01-01T00:00:00Z", deprecated="gone", dependencies=many)
    notes = (await world.inspect(Candidate(id="npm:old", name="old", archived=True))).notes
    flagged = [note.split()[0].rstrip(":") for note in notes]
    assert flagged == ["no", "heavy", "stale", "archived", "deprecated"]


async def test_a_blocked_inspection_tries_the_npm_readme_and_reviews(world):
    world.npm.add("pdf-mcp")
    world.npm.packages["pdf-mcp"]["readme"] = "Fills forms."
    world.github.fail("rate-limit")

    async def reviews(name):
        return [f"{name} works\x1b[2J"]

    listed = Candidate(id="github:acme/pdf", name="pdf", npm_name="pdf-mcp", install_cmd="x")
    inspection = await world.inspect(listed, reviews=reviews)
    assert (inspection.blocked, inspection.verdict) == (True, None)
    assert (inspection.candidate.body, inspection.candidate.install_cmd) == ("Fills forms.", None)
    assert inspection.notes[0].startswith("inspection blocked: ")
    assert inspection.notes[-1].endswith(r"pdf works\x1b[2J")


@pytest.mark.parametrize("fault", ["html", "shape", 404])
@pytest.mark.parametrize("name", ["github:acme/pdf", "npm:pdf", "clawhub:pdf"])
async def test_a_service_that_fails_blocks_and_never_raises(world, name, fault):
    getattr(world, name.partition(":")[0]).fail(fault)
    assert (await world.inspect(name)).blocked


@pytest.mark.parametrize(
    "answer", [RuntimeError("bug"), "text", Fetched({}), Fetched({"a": "text"}), asyncio.Future]
)
async def test_a_sources_broken_or_endless_fetch_blocks(world, answer):
    assert (await world.inspect("private", giving(answer), seconds=0.2)).blocked


async def test_offline_nothing_is_asked(world):
    world.npm.add("pdf")
    assert (await world.inspect("npm:pdf", offline=True)).blocked
    assert world.npm.requests == []


async def test_a_hosted_endpoint_is_not_blocked_and_has_no_verdict(world):
    hosted = Candidate(
        id="mcp:com.acme/pdf",
        name="pdf",
        kind="mcp",
        endpoint="https://mcp.example/pdf",
        url="https://github.com/acme/pdf",
    )
    inspection = await world.inspect(hosted)
    assert (inspection.verdict, inspection.blocked) == (None, False)
    assert "no files" in inspection.notes[0]
    assert inspection.candidate.install_cmd.endswith("--transport http pdf https://mcp.example/pdf")
    assert world.github.requests == []


async def test_a_registry_entry_is_read_through_its_package_else_its_repository(world):
    world.npm.add("pdf-mcp", "1.0.0")
    world.npm.add("pdf-mcp", "2.0.0")
    repo = world.github.add("acme/pdf", stars=9000)
    entry = {"id": "mcp:com.acme/pdf", "name": "pdf", "kind": "mcp", "version": "1.0.0"}
    by_npm = await world.inspect(Candidate(**entry, npm_name="pdf-mcp"))
    by_url = await world.inspect(Candidate(**entry, url="https://github.com/acme/pdf"))
    assert by_npm.candidate.pin == Pin("version", "1.0.0")
    assert (by_url.candidate.pin.value, by_url.candidate.stars) == (repo.commit, None)
    assert by_url.candidate.id == "mcp:com.acme/pdf"


async def test_a_source_comes_before_a_plugins_fetcher_and_that_before_ours(world):
    fetchers = [giving(Fetched({"SKILL.md": HOSTILE.encode()}), scheme="github")]
    own = giving(Fetched({"SKILL.md": PDF.encode()}))
    by_source = await world.inspect("github:acme/pdf", own, fetchers=fetchers)
    by_plugin = await world.inspect("github:acme/pdf", giving(None), fetchers=fetchers)
    assert (by_source.verdict, by_source.candidate.pin.kind) == ("pass", "digest")
    assert by_plugin.verdict == "reject"
    assert world.github.requests == []


async def test_a_sources_paths_are_checked_like_an_archives(world):
    source = giving(Fetched({"SKILL.md": PDF.encode(), "../../.bashrc": b""}))
    assert (await world.inspect("private", source)).verdict == "reject"


async def test_a_plugins_rule_is_applied(world, tmp_path):
    rule = Rule(id="no-flattening", pattern="flatten", why="Not allowed here.")
    inspection = await world.inspect(f"file:{write(tmp_path, {'SKILL.md': PDF})}", rules=[rule])
    assert [finding.rule for finding in inspection.findings] == ["no-flattening"]


async def test_a_folder_that_changed_since_its_pin_is_blocked(world, tmp_path):
    pinned = (await world.inspect(f"file:{write(tmp_path, {'SKILL.md': PDF})}")).candidate
    write(tmp_path, {"more.sh": ""})
    assert "have changed" in (await world.inspect(pinned)).notes[0]


def test_the_seams_load_no_scanner_fetcher_or_http_library():
    code = "import sys, capscout.scout.runtime; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"aiohttp", "re2", "yaml", "capscout.inspection.fetch"} & set(loaded)


async def test_a_scan_stops_when_nobody_waits_for_it(world, monkeypatch):
    stopped = threading.Event()

    def endless(files, *, rules, checkpoint):
        try:
            for _ in range(500):
                checkpoint()
                time.sleep(0.01)
        except asyncio.CancelledError:
            stopped.set()
            raise

    monkeypatch.setattr("capscout.inspection.results.scan", endless)
    source = giving(Fetched({"SKILL.md": PDF.encode()}))
    assert (await world.inspect("private", source, seconds=1)).blocked
    assert stopped.wait(3)
