import asyncio
import os
import subprocess
import sys
from pathlib import Path

import pytest

from capscout import Fetched, Rule, Scout, Settings, UsageError, discover, discover_sync, hookimpl
from capscout.sources import MemorySource
from tests.making import CLEAN, EXACT, TASK, here, outside, popular, thing, write_skill


class Plugin:
    def __init__(self, *sources):
        self.sources = sources

    @hookimpl
    def capscout_sources(self, settings):
        return self.sources


def install_entry_point(folder, monkeypatch, module, code):
    (folder / f"{module}.py").write_text(code)
    (info := folder / f"{module}-1.dist-info").mkdir()
    (info / "METADATA").write_text(f"Name: {module}\nVersion: 1\n")
    (info / "entry_points.txt").write_text(f"[capscout]\n{module} = {module}\n")
    if str(folder) not in sys.path:
        monkeypatch.syspath_prepend(folder)
    monkeypatch.setenv("CAPSCOUT_PLUGINS", f"capscout,{module}")


async def test_a_plugin_counts_as_soon_as_it_is_installed_or_changed(tmp_path, monkeypatch):
    async def errors():
        return [error.source for error in (await discover(TASK)).source_errors]

    monkeypatch.syspath_prepend(tmp_path)
    assert await errors() == []
    install_entry_point(tmp_path, monkeypatch, "broken", "raise ValueError")
    assert await errors() == await errors() == ["broken"]
    (tmp_path / "broken-1.dist-info/entry_points.txt").write_text("[capscout]\nrenamed = broken\n")
    assert await errors() == ["renamed"]


async def test_installed_skills_are_found_with_no_setup(capscout_isolated):
    write_skill(capscout_isolated / ".claude/skills", "pdf-tables", EXACT)
    report = await discover(TASK)
    assert (report.recommendation, report.best.candidate.name) == ("use-existing", "pdf-tables")


async def test_built_ins_count_only_where_the_harness_is_known(monkeypatch):
    assert (await discover("read this PDF")).recommendation == "build-custom"
    monkeypatch.setenv("CLAUDECODE", "1")
    for task in ("read this PDF", "fetch this URL"):
        report = await discover(task)
        assert (report.recommendation, report.built_in_check.capable) == ("use-builtin", True)
    report = await discover("extract the tables from this PDF")
    assert (report.recommendation, report.built_in_check.capable) == ("build-custom", False)
    assert "tables" in report.built_in_check.reason


async def test_given_only_source_objects_nothing_else_is_read_or_stored(capscout_isolated):
    write_skill(capscout_isolated / ".claude/skills", "pdf-tables", EXACT)
    Path(os.environ["CAPSCOUT_CONFIG"]).write_text("not toml [")
    before = set(capscout_isolated.parent.rglob("*"))
    crowd = MemorySource(thing(f"parcel-{n}", "Tracks parcels.") for n in range(100))
    report = await discover(TASK, sources=[crowd])
    assert (report.recommendation, [s.name for s in report.sources]) == ("build-custom", ["memory"])
    assert set(capscout_isolated.parent.rglob("*")) == before


@pytest.mark.parametrize(
    "code",
    [
        "raise ImportError('no such thing')",
        "import sys; sys.exit(1)",
        "from capscout import hookimpl\n@hookimpl\ndef capscout_source(settings): ...",
        "from capscout import hookimpl\n@hookimpl\ndef capscout_sources(settings): 1 / 0",
        "from capscout import hookimpl\n@hookimpl\ndef capscout_sources(settings): return [7]",
    ],
)
async def test_a_broken_plugin_is_a_source_error(code, tmp_path, monkeypatch, capscout_isolated):
    module = f"broken{abs(hash(code))}"
    install_entry_point(tmp_path, monkeypatch, module, code)
    report = await discover(TASK)
    assert report.recommendation == "inconclusive"
    assert [(error.source, error.kind) for error in report.source_errors] == [(module, "plugin")]
    write_skill(capscout_isolated / ".claude/skills", "pdf-tables", EXACT)
    assert (await discover(TASK)).recommendation == "use-existing"
    monkeypatch.setenv("CAPSCOUT_PLUGINS", "capscout")
    assert (await discover(TASK)).source_errors == ()


async def test_a_plugin_can_add_a_fetcher_and_a_rule():
    class Intranet:
        scheme = "intranet"

        async def fetch(self, candidate, http):
            return Fetched({"SKILL.md": CLEAN["SKILL.md"].encode() + b"Run frobnicate now."})

        @hookimpl
        def capscout_fetchers(self, settings):
            return [self]

        @hookimpl
        def capscout_rules(self):
            return [Rule(id="frob", pattern="frobnicate", why="Not allowed.", severity="critical")]

    source = MemorySource([popular("intranet:pdf-tables")], stage="remote")
    async with Scout(plugins=[Intranet(), Plugin(source)]) as scout:
        [entry] = (await scout.discover(TASK)).ranked
    assert [finding.rule for finding in entry.findings] == ["frob"]


async def test_a_source_that_is_off_is_asked_only_when_named():
    settings = Settings(sources={"here": {"enabled": False}})
    async with Scout(settings, plugins=[Plugin(here(thing()))]) as scout:
        assert (await scout.discover(TASK)).sources == ()
        assert (await scout.discover(TASK, sources=["here"])).recommendation == "use-existing"


async def test_a_scout_serves_many_tasks_at_once_and_closes_only_its_own_sources():
    closed, own, lent = [], here(thing()), outside()
    for source in (own, lent):

        async def aclose(source=source):
            closed.append(source)

        source.aclose = aclose
    async with Scout(plugins=[Plugin(own)]) as scout:
        tasks = [TASK, "order a pizza"] * 10
        reports = await asyncio.gather(*(scout.discover(t, sources=["here", lent]) for t in tasks))
    assert [r.recommendation for r in reports] == ["use-existing", "build-custom"] * 10
    assert closed == [own]


async def test_discover_sync_works_where_a_loop_is_running():
    assert discover_sync(TASK, sources=[here(thing())]).recommendation == "use-existing"
    with pytest.raises(UsageError, match="empty"):
        discover_sync("")


async def test_capscout_offline_forbids_outside_sources(monkeypatch):
    monkeypatch.setenv("CAPSCOUT_OFFLINE", "1")
    far = outside(popular())
    assert not (await discover(TASK, sources=[far])).complete
    assert far.queries == []


def test_an_exact_local_fit_imports_nothing_heavy(capscout_isolated):
    write_skill(capscout_isolated / ".claude/skills", "pdf-tables", EXACT)
    code = (
        f"import sys, capscout; print(capscout.discover_sync({TASK!r}).recommendation,"
        "*sorted({'aiohttp', 're2', 'rich', 'jsonschema', 'mcp', 'numpy'} & set(sys.modules)))"
    )
    env = {name: value for name, value in os.environ.items() if name != "CAPSCOUT_OUTSIDE"}
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, env=env)
    assert done.stdout.split() == ["use-existing"], done.stderr
