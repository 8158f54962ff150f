"""The names that the docs show, and the stored formats, keep working.

Each line of surface.txt has a module, class, function, command or MCP tool, and then its documented
members, parameters or flags.
"""

import enum
import inspect
import json
import pkgutil
from importlib.resources import files
from pathlib import Path

import jsonschema
import pytest
from mcp import Client

import capscout
from capscout import Report, Settings
from capscout.agent.mcp.server import make_server
from capscout.cli import main
from capscout.harnesses.servers.launch import Launch
from capscout.scout.history import OutcomeFile
from capscout.tools.probed import read_probes

SAMPLES = Path(__file__).with_name("samples")
SCHEMAS = sorted(files("capscout").joinpath("schemas").iterdir(), key=str)


async def members_of(owner):
    if owner.startswith("mcp "):
        async with Client(make_server(Settings())) as client:
            tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        return tools[owner.removeprefix("mcp ")].input_schema["properties"]
    if owner.startswith("capscout "):
        command = main
        for name in owner.split()[1:]:
            command = command.get_command(None, name)
        return [flag for each in command.params for flag in (*each.opts, *each.secondary_opts)]
    value = pkgutil.resolve_name(owner.removesuffix("()"))
    if owner.endswith("()"):
        return inspect.signature(value).parameters
    if isinstance(value, enum.EnumType):
        return list(value)
    return getattr(value, "__all__", None) or dir(value)


async def test_every_documented_name_still_exists():
    missing = []
    for line in (SAMPLES / "surface.txt").read_text().splitlines():
        owner, _, names = line.partition(":")
        members = await members_of(owner)
        missing += [f"{owner}: {name}" for name in names.split() if name not in members]
    assert missing == []


@pytest.mark.parametrize("name", ["discover", "inspect", "suggest"])
def test_a_scout_takes_the_same_options_as_the_functions(name):
    method = inspect.signature(getattr(capscout.Scout(Settings()), name))
    assert method.parameters == inspect.signature(getattr(capscout, name)).parameters


@pytest.mark.parametrize("file", SCHEMAS, ids=lambda file: file.name)
def test_each_published_schema_is_a_valid_one(file):
    jsonschema.Draft202012Validator.check_schema(json.loads(file.read_text()))


def without_later_fields(now, stored):
    if isinstance(stored, dict):
        return {key: without_later_fields(now[key], stored[key]) for key in stored}
    if isinstance(stored, list):
        return [without_later_fields(*pair) for pair in zip(now, stored, strict=True)]
    return now


def test_a_report_of_version_1_opens_whole():
    stored = json.loads((SAMPLES / "report-1.json").read_text())
    assert without_later_fields(Report.from_dict(stored).to_dict(), stored) == stored


def test_outcomes_and_probed_tools_of_version_1_open():
    settings = Settings()
    settings.data_dir.mkdir()
    for name in ("outcomes", "mcp-tools"):
        (settings.data_dir / f"{name}.json").write_bytes((SAMPLES / f"{name}-1.json").read_bytes())
    [outcome], errors = OutcomeFile(settings).current()
    assert (outcome.id, outcome.worked, errors) == ("github:acme/skills/pdf-tables", True, [])
    [probe] = read_probes(settings).items
    assert probe.approves(Launch(transport="stdio", command="adder", args=("--fast",)))
    assert probe.tools[0]["name"] == "add_numbers"
