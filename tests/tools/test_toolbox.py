import asyncio
import dataclasses
import enum
import functools
import json
import os
import pickle
import sys
import uuid
from datetime import date
from pathlib import Path
from typing import Annotated, Literal

import pytest

from capscout import SourceFailure, UsageError
from capscout.sources import Toolbox
from capscout.views import tool_call
from tests.making import cli_json, search

SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
WEATHER = {"name": "get_weather", "description": "Get the weather for a city."}


class Seat(enum.Enum):
    AISLE = "aisle"
    WINDOW = "window"


@dataclasses.dataclass
class Traveller:
    name: str
    age: int = 30


def book_train(
    day: date,
    who: list[Traveller],
    /,
    seat: Seat = Seat.AISLE,
    fare: Literal["saver", "flexible"] | None = None,
    note: Annotated[str, "For the guard."] = "",
    session: "NotImported" = None,  # noqa: F821
):
    """Book a train ticket.

    Args:
        day: When to travel.
    """
    return day, who, seat


async def tools_of(toolbox):
    return (await toolbox.list_all()).candidates


async def test_a_callables_schema_comes_from_its_signature_and_docstring():
    [tool] = await tools_of(Toolbox([book_train]))
    properties = tool.input_schema["properties"]
    assert (tool.description, tool.input_schema["required"]) == (
        "Book a train ticket.",
        ["day", "who"],
    )
    assert properties["day"] == {
        "type": "string",
        "format": "date",
        "description": "When to travel.",
    }
    assert properties["who"]["items"]["required"] == ["name"]
    assert properties["seat"] == {"type": "string", "enum": ["aisle", "window"], "default": "aisle"}
    assert (properties["note"]["description"], properties["session"]) == ("For the guard.", {})


def test_a_new_toolbox_can_be_sent_to_another_process():
    assert pickle.loads(pickle.dumps(Toolbox([WEATHER]))).select_sync("weather").tools == [WEATHER]


async def test_what_a_partial_has_bound_stays_out_of_the_schema():
    def lookup(name: str, token: str): ...

    [tool] = await tools_of(Toolbox([functools.partial(lookup, token="hush")]))
    assert list(tool.input_schema["properties"]) == ["name"]


@pytest.mark.parametrize(
    "spec",
    [
        {"type": "function", "function": {**WEATHER, "parameters": SCHEMA}},
        {"type": "function", **WEATHER, "parameters": SCHEMA},
        {**WEATHER, "input_schema": SCHEMA},
        {**WEATHER, "inputSchema": SCHEMA},
    ],
)
async def test_every_form_of_spec_gives_the_same_tool(spec):
    [tool] = await tools_of(Toolbox([spec]))
    assert (tool.name, tool.kind, tool.input_schema) == ("get_weather", "tool", SCHEMA)


async def test_files_load_as_people_save_them_and_a_bad_one_costs_only_itself(tmp_path):
    (tmp_path / "a.JSON").write_bytes(b'\xef\xbb\xbf// ours\r\n{"tools": [{"name": "a",}, 7]}')
    (tmp_path / "b.yml").write_text("name: b\ndescription: Use when: it rains\nversion: 1.10\n")
    (tmp_path / "c.json").write_text("{")
    found = await Toolbox(folders=[tmp_path, tmp_path / "gone"]).list_all()
    assert [(c.name, c.version) for c in found.candidates] == [("a", None), ("b", "1.10.0")]
    assert found.candidates[1].description == "Use when: it rains"
    assert [Path(error.path).name for error in found.errors] == ["a.JSON", "c.json", "gone"]


async def test_an_edited_file_is_noticed_and_a_clash_of_names_is_reported(tmp_path):
    toolbox = Toolbox([WEATHER], folders=[tmp_path])
    assert len(await tools_of(toolbox)) == 1
    (tmp_path / "more.json").write_text(
        json.dumps([{"name": "b"}, {**WEATHER, "description": "?"}])
    )
    found = await toolbox.list_all()
    assert (len(found.candidates), "also defined" in found.errors[0].error) == (2, True)


def test_the_command_line_finds_tools_in_configured_folders():
    config = Path(os.environ["CAPSCOUT_CONFIG"])
    config.write_text('[sources.toolbox]\nfolders = ["tools"]')
    (config.parent / "tools").mkdir()
    (config.parent / "tools/weather.json").write_text(json.dumps({**WEATHER, "parameters": SCHEMA}))
    call = cli_json(
        "search", "get the weather", "--format", "tool", "--arguments", "{City: 'Oslo'}"
    )
    assert (call["tool"], call["arguments"], call["missing"]) == (
        "get_weather",
        {"city": "Oslo"},
        [],
    )


async def test_a_call_runs_only_when_invoked_and_with_the_types_that_the_signature_wants():
    toolbox, ran = Toolbox([book_train]), []
    toolbox.add(lambda: ran.append(1), name="book_ticket")
    report = await search(toolbox, task="book a train ticket for 2026-03-05, by the window")
    call = tool_call(report, {"who": {"name": "Ann"}})
    assert await toolbox.invoke(call) == (date(2026, 3, 5), [Traveller("Ann")], Seat.WINDOW)
    assert ran == []


async def test_each_version_runs_its_own_callable():
    toolbox = Toolbox()
    for version in ("1", "2"):
        toolbox.add(functools.partial(lambda text: text, version), name="which", version=version)
    assert await toolbox.invoke({"tool": "which"}) == "2"
    assert await toolbox.invoke({"tool": "which", "version": "1.0.0"}) == "1"
    with pytest.raises(UsageError, match="already here"):
        toolbox.add(lambda: 3, name="which", version="2")


@pytest.mark.parametrize(
    ("call", "error", "said"),
    [
        ({"handoff": "tool_creator"}, UsageError, "nothing to run"),
        ({"tool": "nope"}, UsageError, "no tool nope"),
        ({"tool": "get_weather"}, UsageError, "only a spec"),
        ({"tool": "wait"}, UsageError, "still needs seconds"),
        ({"tool": "wait", "arguments": {"seconds": "long"}}, UsageError, "not of type"),
        ({"tool": "wait", "arguments": {"seconds": 0}}, SourceFailure, "ZeroDivisionError"),
        ({"tool": "wait", "arguments": {"seconds": 60}}, SourceFailure, "no result within"),
    ],
)
async def test_a_call_that_cannot_be_made_or_fails_says_why(call, error, said):
    async def wait(seconds: int):
        await asyncio.sleep(seconds)
        return 1 / seconds

    with pytest.raises(error, match=said):
        await Toolbox([WEATHER, wait]).invoke(call, timeout=0.5)


async def test_a_pydantic_model_is_described_checked_and_built():
    pydantic = pytest.importorskip("pydantic")

    class Place(pydantic.BaseModel):
        city: str

    class Parcel(pydantic.BaseModel):
        to: Place

    def ship(parcel: Parcel, order: uuid.UUID):
        return parcel.to.city, order.int

    toolbox, order = Toolbox([ship]), str(uuid.UUID(int=7))
    arguments = {"parcel": {"to": {"city": "Oslo"}}, "order": order}
    assert await toolbox.invoke({"tool": "ship", "arguments": arguments}) == ("Oslo", 7)
    with pytest.raises(UsageError, match=r"parcel\.to\.city"):
        await toolbox.invoke({"tool": "ship", "arguments": arguments | {"parcel": {"to": {}}}})


@pytest.mark.parametrize("function", [lambda: sys.exit(3), lambda: next(iter(()))])
async def test_a_tool_that_exits_fails_alone(function):
    toolbox = Toolbox()
    toolbox.add(function, name="quit")
    with pytest.raises(SourceFailure, match="it raised"):
        await toolbox.invoke({"tool": "quit"}, timeout=5)
    with pytest.raises(UsageError, match="timeout must be"):
        await toolbox.invoke({"tool": "quit"}, timeout="5")
