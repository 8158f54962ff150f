"""Specs and deferred loading, checked against the types of the providers' own SDKs."""

from collections.abc import Iterator

import anthropic.types as anthropic
import jsonschema
import openai.types.responses as responses
import pytest
from openai.types.chat import ChatCompletionToolUnionParam
from openai.types.responses.response_tool_search_output_item_param_param import (
    ResponseToolSearchOutputItemParamParam,
)
from pydantic import TypeAdapter

from capscout import UsageError
from capscout.sources import Toolbox

TYPES = {
    "openai": TypeAdapter(ChatCompletionToolUnionParam),
    "openai-responses": TypeAdapter(responses.ToolParam),
    "anthropic": TypeAdapter(anthropic.ToolUnionParam),
}
TEXT = {"type": "string"}
WEATHER = {"name": "get_weather", "description": "Get the weather.", "input_schema": {}}
EMAIL = {"name": "send.email", "description": "Send an email.", "inputSchema": {}}


def checked(adapter, value):
    """Assert that the SDK's type takes it, and knows every key: validation drops unknown ones."""

    def plain(part):
        if isinstance(part, dict):
            return {key: plain(member) for key, member in part.items()}
        return list(map(plain, part)) if isinstance(part, list | Iterator) else part

    assert plain(adapter.validate_python(value)) == value
    return value


def spec_of(tool, form):
    [spec] = Toolbox([tool]).select_sync("", always=[tool]).specs(form)
    return checked(TYPES[form], spec)


def schema_of(schema, form):
    spec = spec_of({"name": "a", "inputSchema": schema}, form)
    return spec.get("input_schema") or spec.get("function", spec)["parameters"]


@pytest.mark.parametrize(
    ("hosted", "form", "other"),
    [
        ({"type": "web_search"}, "openai-responses", "anthropic"),
        ({"type": "web_search_20250305", "name": "web_search"}, "anthropic", "openai-responses"),
    ],
)
def test_a_hosted_tool_goes_unchanged_to_its_own_provider_alone(hosted, form, other, caplog):
    chosen = Toolbox([EMAIL, hosted]).select_sync("look up the latest news")
    assert chosen.specs(form) == [checked(TYPES[form], hosted)]
    assert chosen.specs(other) == chosen.specs("openai") == []
    assert "left out web_search" in caplog.text


def test_a_custom_tool_is_converted_between_openais_two_forms():
    grammar = {"syntax": "regex", "definition": r"\d+"}
    flat = {"type": "custom", "name": "count", "format": {"type": "grammar", **grammar}}
    inner = {"name": "count", "format": {"type": "grammar", "grammar": grammar}}
    nested = {"type": "custom", "custom": inner}
    for given in (flat, nested):
        assert (spec_of(given, "openai-responses"), spec_of(given, "openai")) == (flat, nested)
        assert spec_of(given, "anthropic")["input_schema"]["required"] == ["input"]


def test_anthropics_custom_type_is_a_function():
    assert spec_of(WEATHER | {"type": "custom"}, "openai-responses")["type"] == "function"


@pytest.mark.parametrize(
    "given",
    [
        {"toolSpec": {"name": "a", "inputSchema": {"json": {"properties": {"b": TEXT}}}}},
        {"functionDeclarations": [{"name": "a", "parameters": {"properties": {"b": "str"}}}]},
        {"type": "namespace", "name": "n", "tools": [{"name": "a", "parameters": {"b": TEXT}}]},
    ],
)
def test_bedrocks_and_geminis_specs_and_namespaces_are_read(given):
    [spec] = (
        Toolbox([given, {"googleSearch": {}}, {"cachePoint": {}}])
        .select_sync("", always="a")
        .specs("anthropic")
    )
    assert spec == {"name": "a", "input_schema": {"type": "object", "properties": {"b": TEXT}}}


@pytest.mark.parametrize("form", TYPES)
@pytest.mark.parametrize("combiner", ["anyOf", "oneOf"])
def test_alternatives_at_the_top_become_one_object(form, combiner):
    by_id = {"properties": {"by": {"const": "id"}, "id": TEXT}, "required": ["by", "id"]}
    by_url = {"properties": {"by": {"const": "url"}, "url": TEXT}, "required": ["by", "url"]}
    schema = schema_of({combiner: [by_id, {"$ref": "#/$defs/u"}], "$defs": {"u": by_url}}, form)
    assert combiner not in schema
    assert (schema["required"], schema["description"]) == (["by"], "Give id, or url.")
    is_valid = jsonschema.Draft202012Validator(schema).is_valid
    assert is_valid({"by": "id", "id": "1"})
    assert is_valid({"by": "url", "url": "u"})
    assert not is_valid({"by": "url", "url": 1})


def test_all_of_and_a_reference_that_leads_to_itself_are_merged():
    parts = [{"properties": {name: TEXT}, "required": [name]} for name in "ab"]
    assert schema_of({"allOf": [*parts, {"$ref": "#"}]}, "anthropic")["required"] == ["a", "b"]


@pytest.mark.parametrize("form", ["openai", "openai-responses"])
def test_openai_gets_properties_and_items(form):
    assert schema_of({"type": "object"}, form) == {"type": "object", "properties": {}}
    assert schema_of({"properties": {"a": "list"}}, form)["properties"]["a"]["items"] == {}


def test_anthropic_gets_every_tool_deferred_and_references_for_a_search():
    cached = EMAIL | {"input_schema": {}, "cache_control": {"type": "ephemeral"}}
    del cached["inputSchema"]
    toolbox = Toolbox([cached, WEATHER])
    specs = toolbox.deferred_specs("anthropic", always="get_weather")
    assert [(checked(TYPES["anthropic"], s)["name"], "defer_loading" in s) for s in specs] == [
        ("search_tools", False),
        ("get_weather", False),
        ("send_email", True),
    ]
    assert "cache_control" not in specs[-1]

    def answer(query):
        call = {"type": "tool_use", "id": "1", "name": "search_tools", "input": {"query": query}}
        result = toolbox.answer_search(anthropic.ToolUseBlock(**call), always="get_weather")
        return checked(TypeAdapter(anthropic.ToolResultBlockParam), result)

    assert answer("email the weather") == {
        "type": "tool_result",
        "tool_use_id": "1",
        "content": [{"type": "tool_reference", "tool_name": "send_email"}],
    }
    assert answer("xylophone")["content"][0]["type"] == "text"


def test_openai_gets_a_client_search_and_specs_for_its_answer():
    toolbox = Toolbox([EMAIL, WEATHER, {"type": "web_search"}])
    search, hosted = toolbox.deferred_specs("openai-responses")
    assert checked(TYPES["openai-responses"], search)["execution"] == "client"
    assert hosted == {"type": "web_search"}
    call = responses.ResponseToolSearchCall(
        type="tool_search_call",
        id="item",
        call_id="1",
        execution="client",
        status="completed",
        arguments={"query": "the current weather"},
    )
    output = toolbox.answer_search(call)
    checked(TypeAdapter(ResponseToolSearchOutputItemParamParam), output)
    assert output["call_id"] == "1"
    assert [(t["name"], t["defer_loading"]) for t in output["tools"]] == [("get_weather", True)]


def test_deferred_loading_refuses_other_forms_and_other_calls():
    with pytest.raises(UsageError, match="no deferred loading"):
        Toolbox().deferred_specs("openai")
    with pytest.raises(UsageError, match="expected a tool_use block"):
        Toolbox().answer_search({"type": "tool_use", "id": "1", "name": "get_weather"})
