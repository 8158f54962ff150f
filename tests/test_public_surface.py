"""What programs are written against: surface.txt has the names that the docs and schemas show."""

import enum
import importlib
import inspect
import json
from importlib.resources import files
from pathlib import Path

import attrs
import click
import jsonschema
import pytest
from mcp import Client

from capscout import Report, Settings
from capscout.agent.mcp.server import make_server
from capscout.cli import main
from capscout.harnesses.servers.launch import Launch
from capscout.scout.history import OutcomeFile
from capscout.tools.probed import read_probes

SAMPLES = Path(__file__).with_name("samples")
MODULES = (
    "",
    ".duplicates",
    ".http",
    ".install",
    ".sources",
    ".store",
    ".testing",
    ".triage",
    ".views",
)
SCHEMAS = sorted(files("capscout").joinpath("schemas").iterdir(), key=str)


def parameters(label, function):
    named = inspect.signature(function).parameters.values()
    single = (p for p in named if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD))
    for place, parameter in enumerate(p for p in single if p.name not in ("self", "cls")):
        position = "" if parameter.kind is parameter.KEYWORD_ONLY else f" at {place}"
        needed = ", required" if parameter.default is parameter.empty else ""
        yield f"{label}({parameter.name}{position}{needed})"


def members(label, value):
    yield label
    if inspect.isfunction(value):
        yield from parameters(label, value)
    elif inspect.isclass(value) and issubclass(value, enum.Enum):
        yield from (f"{label}: {member.value}" for member in value)
    elif inspect.isclass(value):
        own = {name: m for name, m in vars(value).items() if not name.startswith("_")}
        if "__init__" in vars(value) and not attrs.has(value):
            yield from parameters(label, value.__init__)
        for name, member in own.items():
            yield from members(f"{label}.{name}", getattr(member, "__func__", member))


def python_surface():
    for module in (importlib.import_module(f"capscout{name}") for name in MODULES):
        for name in module.__all__:
            yield from members(f"{module.__name__}.{name}", getattr(module, name))


def command_surface(command=main, label="capscout"):
    yield label
    yield from (f"{label} {name}" for parameter in command.params for name in parameter.opts)
    if isinstance(command, click.Group):
        for name in command.list_commands(None):
            yield from command_surface(command.get_command(None, name), f"{label} {name}")


def schema_surface(schema, label):
    for table in ("properties", "$defs"):
        for name, part in schema.get(table, {}).items():
            yield f"{label}.{name}"
            yield from schema_surface(part, f"{label}.{name}")
    if "items" in schema:
        yield from schema_surface(schema["items"], label)


async def surface():
    lines = [*python_surface(), *command_surface()]
    for file in SCHEMAS:
        lines += schema_surface(json.loads(file.read_text()), file.name.partition(".")[0] + ".json")
    async with Client(make_server(Settings())) as client:
        for tool in (await client.list_tools()).tools:
            lines += [f"mcp {tool.name}", *schema_surface(tool.input_schema, f"mcp {tool.name}")]
    return set(lines)


async def test_every_pinned_public_name_still_exists():
    assert set((SAMPLES / "surface.txt").read_text().splitlines()) - await surface() == set()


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
