import json
import os
import shlex
from pathlib import Path

import pytest
from attrs import evolve
from mcp import Client

from capscout import Scout, Settings, discover, suggest
from capscout.agent.mcp.server import make_server
from capscout.core.stack.affinity import rival_stack, technologies_in_task
from capscout.core.stack.project import stack_of
from capscout.core.stack.technologies import technologies
from capscout.scout.stack import files
from capscout.scout.stack.reading import read_project
from tests.agent.hook.events import event
from tests.harnesses.machine import skill, write
from tests.making import HOSTILE, cli, cli_json, here, outside, popular, thing

FASTAPI = '[project]\ndependencies = ["FastAPI[all]>=0.1", "initech-billing"]\n'
FASTAPI += '[dependency-groups]\ndev = ["pytest"]\n'
TESTS = "write unit tests for the cart"
JEST = thing("javascript-testing", "Write unit tests with Jest for JavaScript code.")
PYTEST = thing("python-testing", "Write unit tests with pytest, fixtures and mocks.")
POM = "<project><dependencies><dependency>\n<artifactId>x</artifactId><groupId>io.quarkus</groupId>"

MANIFESTS = {
    "pyproject.toml": (FASTAPI, {"FastAPI", "pytest", "Python"}),
    "a/pyproject.toml": ('[tool.poetry.group.x.dependencies]\nFlask = "3"', {"Flask", "Python"}),
    "requirements/dev.txt": ("-r base.txt\n# flask\nDjango==5 # web\n", {"Django", "Python"}),
    "Pipfile": ('[packages]\nflask = "*"\n', {"Flask", "Python"}),
    "setup.py": ('setup(\n install_requires=["flask>=2"],\n)\n', {"Flask", "Python"}),
    "setup.cfg": ("[options]\ninstall_requires =\n  flask\n", {"Flask", "Python"}),
    "environment.yml": ("dependencies:\n- numpy=2\n- pip: [flask]\n", {"Flask", "NumPy", "Python"}),
    "package.json": (
        '{"devDependencies": {"next": "1",}} // x',
        {"Next.js", "React", "JavaScript"},
    ),
    "go.mod": (
        "require (\n github.com/gin-gonic/gin v1.9.0\n github.com/lib/pq v1.0.0 // indirect\n)\n",
        {"Gin", "Go"},
    ),
    "Cargo.toml": ('[workspace.dependencies]\naxum = "1"\nexpress = "1"\n', {"Axum", "Rust"}),
    "pom.xml": (f"{POM}</dependency></dependencies></project>", {"Quarkus", "JVM", "Maven"}),
    "build.gradle.kts": ('implementation("io.ktor:ktor:2")\n', {"Ktor", "Kotlin", "JVM", "Gradle"}),
    "Shop.csproj": (
        '<Project Sdk="Microsoft.NET.Sdk.Web">\n<PackageReference Include="xunit" />',
        {"ASP.NET Core", "xUnit", ".NET"},
    ),
    "Gemfile": ("gem 'rails', '~> 7'\n# gem 'rspec'\n", {"Rails", "Ruby"}),
    "composer.json": ('{"require": {"laravel/framework": "^11"}}', {"Laravel", "PHP"}),
    "compose.yaml": (
        "services:\n  db:\n    image: library/postgres:16\n",
        {"PostgreSQL", "Docker"},
    ),
    "infra/main.tf": ('resource "aws_vpc" "x" {}\n', {"Terraform", "AWS"}),
    ".github/workflows/ci.yml": ("", {"GitHub Actions"}),
}


def stack(**changes):
    return read_project(evolve(Settings(), **changes)).stack


@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
@pytest.mark.parametrize("path", MANIFESTS)
def test_each_manifest_gives_its_technologies_however_it_was_saved(path, saved):
    text, expected = MANIFESTS[path]
    write(path, saved(text))
    assert set(stack()) == expected


def test_every_row_of_the_table_is_built_on_another_row():
    assert {each.requires for each in technologies().values()} <= {"", *technologies()}


def test_other_peoples_code_and_a_few_scripts_are_not_the_stack():
    write("pyproject.toml", FASTAPI)
    for number in range(20):
        write(f"app/m{number}.py", "")
    others = ("node_modules/x", "examples/go", ".claude/skills/x", "skills/x", "env", "nested")
    for folder in others:
        write(f"{folder}/go.mod", "")
    for mark in ("skills/x/SKILL.md", "env/pyvenv.cfg", "nested/.git", "tools/release.rb"):
        write(mark, "")
    assert list(stack()) == ["FastAPI", "Python", "pytest"]
    assert stack()["FastAPI"].text == "fastapi, in pyproject.toml"
    assert stack(cwd=Path.home()) == {}


def test_in_a_monorepo_the_package_at_hand_is_the_main_one():
    write("services/api/pyproject.toml", FASTAPI)
    write("services/api/app/main.py", "")
    write("web/package.json", {"dependencies": {"vue": "3"}})
    write("web/main.js", "")
    assert all(each.is_main for each in stack().values())
    inside = stack(cwd="services/api/app")
    assert (inside["FastAPI"].is_main, inside["Vue"].is_main) == (True, False)


def test_a_broken_or_endless_manifest_is_reported_and_costs_only_itself():
    write("pyproject.toml", FASTAPI)
    write("package.json", "{")
    os.mkfifo("go.mod")
    for _ in ("read", "cached"):
        project = read_project(Settings())
        assert {"FastAPI", "JavaScript"} <= project.stack.keys()
        assert [Path(error.path).name for error in project.errors] == ["go.mod", "package.json"]


def test_the_stack_is_cached_until_the_project_changes(monkeypatch):
    write("pyproject.toml", FASTAPI)
    first = stack()
    with monkeypatch.context() as patched:
        patched.delattr(files, "_walk")
        assert stack() == first
    write("pyproject.toml", FASTAPI.replace("FastAPI[all]", "django"))
    assert "Django" in stack()
    write("web/package.json", "{}")
    assert "JavaScript" in stack()


@pytest.mark.parametrize(
    ("name", "description", "task", "is_rival"),
    [
        ("javascript-testing", "Jest.", TESTS, True),
        ("django-views", "Views.", "add a view", True),
        ("frontend", "Build React components.", "add a page", True),
        ("go-concurrency", "Master Go concurrency.", "add a worker", True),
        ("go-concurrency", "Master Go concurrency.", "go ahead and add a worker", True),
        ("go-concurrency", "Master Go concurrency.", "add a worker in go", False),
        ("javascript-testing", "Jest.", "write jest tests", False),
        ("javascript-testing", "Jest.", "test cart.ts", False),
        ("go-to-market", "Go to market with a plan.", "plan a launch", False),
        ("docx", "Create Word documents with JavaScript.", "write a letter", False),
        ("testing", "Tests for JavaScript and Python projects.", TESTS, False),
        ("terraform-modules", "Terraform.", "add a module", False),
    ],
)
def test_a_rival_is_for_something_that_the_project_has_another_of(
    name, description, task, is_rival
):
    ours = stack_of(["pyproject.toml"], {"pyproject.toml": ["fastapi"]})
    assert bool(rival_stack(thing(name, description), ours, technologies_in_task(task))) is is_rival


def test_search_and_the_hook_prefer_the_projects_stack_and_say_so():
    write("pyproject.toml", FASTAPI)
    for each in (JEST, PYTEST):
        skill(f"~/.claude/skills/{each.name}", each.description)
    report = cli_json("search", TESTS, "--json", "--offline")
    first, second = report["candidates"][:2]
    assert (first["name"], report["best"], second["strength"]) == ("python-testing", 1, "weak")
    assert "pyproject.toml" in report["reason"]
    assert "it is for JavaScript, and this project uses Python" in second["rationale"]
    said = cli("hook", input=event("write unit tests with fixtures and mocks")).stdout
    assert ("python-testing" in said, "javascript" in said) == (True, False)
    assert "javascript-testing" in cli("hook", input=event("write unit tests with Jest")).stdout


async def test_a_call_with_its_own_sources_reads_no_project_unless_asked(tmp_path):
    write("pyproject.toml", FASTAPI)
    write(tmp_path / "package.json", "{}")
    options = {"task": "write unit tests", "sources": [here(JEST)]}
    assert (await discover(**options)).best
    assert (await Scout().discover(**options)).best
    assert (await discover(**options, project=tmp_path)).best
    assert "Passed over javascript-testing" in (await discover(**options, project=True)).reason


async def test_suggest_lists_what_fits_with_makers_first_and_nothing_refused_or_private():
    write("pyproject.toml", FASTAPI)
    have = here(JEST, PYTEST, thing("python-scala-idioms", "Translate Python to Scala."))
    ours = here(thing("initech-billing-api", "Call Initech's billing service."), name="ours")
    clean = outside(
        popular("github:acme/skills/fastapi-patterns", "FastAPI patterns."),
        popular("github:fastapi/fastapi/skills/fastapi", "Write FastAPI code.", stars=60),
        popular("github:acme/skills/django-patterns", "Django patterns for Python."),
        popular("github:acme/skills/python-testing", "Another on testing Python."),
    )
    bad = outside(popular("github:x/y/fastapi-pro", "FastAPI."), name="bad", files=HOSTILE)
    found = await suggest(sources=[have, ours, clean, bad])
    names = [each.entry.candidate.name for each in found.installed]
    assert names == ["python-testing", "initech-billing-api"]
    assert [each.entry.candidate.name for each in found.to_add] == ["fastapi", "fastapi-patterns"]
    assert found.to_add[0].evidence == "fastapi, in pyproject.toml"
    assert all(each.entry.verdict == "pass" for each in found.to_add)
    targets = [f"{e.entry.candidate.id}@{e.entry.candidate.pin.value}" for e in found.to_add]
    assert shlex.split(found.install_cmd) == ["capscout", "install", *targets]
    assert clean.queries
    assert "initech" not in json.dumps([query.text for query in clean.queries]).lower()


async def test_suggest_is_an_mcp_tool(tmp_path):
    skill("~/.claude/skills/fastapi-templates", "Structure FastAPI projects.")
    write(tmp_path / "pyproject.toml", FASTAPI)
    async with Client(make_server(Settings())) as client:
        result = await client.call_tool("suggest", {"project": str(tmp_path)})
    [row] = result.structured_content["candidates"]
    assert (row["name"], row["evidence"]) == ("fastapi-templates", "fastapi, in pyproject.toml")


def test_a_jvm_package_may_have_any_name():
    write("src/main/java/org/acme/samples/Shop.java", "")
    assert "Java" in stack()


def test_the_suggest_command_shows_evidence_and_says_when_there_is_no_project():
    skill("~/.claude/skills/fastapi-templates", "Structure FastAPI projects.")
    assert "project's folder" in cli("suggest").stderr
    write("pyproject.toml", FASTAPI)
    assert "fastapi, in pyproject.toml" in cli("suggest").stdout
    [row] = cli_json("suggest", "--json")["candidates"]
    assert (row["name"], row["installed"], row["match"]) == ("fastapi-templates", True, "exact")
    write("policy.toml", 'deny = ["*fastapi-templates"]')
    assert cli_json("suggest", "--json", "--policy", "policy.toml")["candidates"] == []
