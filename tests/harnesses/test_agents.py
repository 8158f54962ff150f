import pytest

from capscout import discover
from capscout.harnesses.agents import Agents
from capscout.harnesses.skills import Skills
from capscout.settings import Settings
from capscout.testing import check_source
from tests.harnesses.machine import faults, names, page, plugin, skill, write

MANIFEST = "metadata: {autonoetic: {capabilities: [{type: NetworkAccess}]}}\n"


async def listed(**settings):
    return await Agents(Settings(**settings)).list_all()


@pytest.mark.parametrize(
    ("path", "harness"),
    [
        (".claude/agents/a.md", "claude-code"),
        ("~/.claude/agents/category/a.md", "claude-code"),
        (".cursor/agents/a.md", "cursor"),
        (".github/agents/a.agent.md", "github-copilot"),
        (".gemini/agents/a.md", "gemini-cli"),
        (".opencode/agents/a.md", "opencode"),
    ],
)
async def test_each_harnesss_places_are_read(path, harness):
    file = write(path, "---\ndescription: Use when: stuck\n---\n")
    write(file.with_name("README.md"), "# Our agents")
    [agent] = (await listed()).candidates
    assert (agent.id, agent.path, agent.name) == (f"file:{file}", str(file), "a")
    assert (agent.available_in[:1], agent.capabilities) == ((harness,), ("*",))


async def test_in_a_projects_agents_folder_only_manifests_count():
    write("agents/lead/planner/SKILL.md", page("planner", more=MANIFEST))
    write("agents/notes.md", page("notes"))
    skill("agents/plain")
    [agent] = (await listed()).candidates
    assert (agent.name, agent.available_in) == ("planner", ("autonoetic",))


async def test_a_root_is_shared_out_between_skills_and_agents(tmp_path):
    write(skill(tmp_path / "tidy") / "agents/inner.md", page("inner"))
    write(tmp_path / "team/reviewer.md", page("reviewer"))
    write(tmp_path / "planner/SKILL.md", page("planner", more=MANIFEST))
    write(tmp_path / "router.json", {"name": "router", "url": "https://a.invalid", "skills": []})
    write(tmp_path / "plugin.json", {"name": "kit", "skills": ["./tidy"]})
    write(tmp_path / "post.md", "---\ntitle: A post\ndescription: News\n---\n")
    write(tmp_path / "data.json", "{")
    bad_agent = write(tmp_path / "team/bad.md", "---\nname: [bad\n---\n")
    bad_skill = write(tmp_path / "bad/SKILL.md", "---\nautonoetic")
    agents, skills = await listed(roots=tmp_path), await Skills(Settings(roots=tmp_path)).list_all()
    assert (names(agents), list(faults(agents))) == (["planner", "reviewer", "router"], [bad_agent])
    assert (names(skills), list(faults(skills))) == (["tidy"], [bad_skill])


async def test_a_missing_root_is_reported_once_whatever_kinds_are_wanted():
    write(Settings.load().file, 'roots = ["typo"]')
    for kinds in (None, ["agent"], ["skill"]):
        report = await discover("review code", sources=["skills", "agents"], kinds=kinds)
        assert [error.error for error in report.source_errors] == ["no such file or folder"]


async def test_a_plugins_list_of_agents_replaces_its_folder():
    folder = plugin()
    write(folder / "agents/a.md", page("a"))
    write(folder / "custom/b.md", page("b"))
    assert names(await listed()) == ["a"]
    write(folder / ".claude-plugin/plugin.json", {"agents": ["./custom/b.md"]})
    assert names(await listed()) == ["b"]


async def test_it_keeps_the_contract():
    write(".claude/agents/a.md", page("tables", "Extracts tables from a PDF."))
    assert [each.name for each in await check_source(Agents(Settings()))] == ["tables"]


@pytest.mark.parametrize("folder", ["~/.claude/agents", "~/elsewhere"])
async def test_no_real_agent_is_lost(shared_rows, folder):
    rows = shared_rows("agents/files.jsonl")
    files = [write(f"{folder}/{row['origin']}/{row['path']}", row["text"]) for row in rows]
    found = await listed(roots=[folder] if "elsewhere" in folder else [])
    assert found.errors == ()
    assert sorted(each.path for each in found.candidates) == sorted(map(str, files))


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
async def test_a_file_in_a_root_that_is_not_utf8_is_named_and_loses_no_other(tmp_path, encoding):
    write(tmp_path / "odd.md", "---\nname: odd\ndescription: Café\n---\n".encode(encoding))
    write(
        tmp_path / "saved.md", "\ufeff---\r\nname: saved\r\ndescription: Café\r\n---\r\n".encode()
    )
    found = await listed(roots=[tmp_path])
    assert [agent.name for agent in found.candidates] == ["saved"]
    [error] = found.errors
    assert (error.path.endswith("odd.md"), "not UTF-8" in error.error) == (True, True)
