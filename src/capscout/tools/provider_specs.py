"""Writes a tool's spec in the form that a provider's API accepts."""

import re
from collections.abc import Mapping
from typing import Any, Literal

from capscout.core.candidate import Candidate
from capscout.tools.schema import plain_copy, provider_schema, with_definitions_on_top
from capscout.tools.tool import SCHEMA_KEYS, Tool, definition_of, host_of, takes_free_text

Form = Literal["openai", "openai-responses", "anthropic", "mcp"]

_SCHEMA_KEY: Mapping[str, str] = {
    "openai": "parameters",
    "openai-responses": "parameters",
    "anthropic": "input_schema",
    "mcp": "inputSchema",
}
FORMS = tuple(_SCHEMA_KEY)
_MCP_NAME = re.compile(r"[A-Za-z0-9_.-]{1,128}")


def write_spec(form: str, tool: Tool, provider_name: str) -> dict[str, Any] | None:
    """Return the spec in this form, or None for a hosted tool that has none in it."""
    given, own_name = tool.spec, tool.candidate.name
    if not tool.has_spec:
        return None
    if host := host_of(given):
        return plain_copy(given) if form == host else None
    if takes_free_text(given) and form.startswith("openai"):
        return _custom_spec(form, {**plain_copy(definition_of(given)), "name": provider_name})
    name = own_name if form == "mcp" and _MCP_NAME.fullmatch(own_name) else provider_name
    spec = _function_spec(form, given, tool.candidate) | {"name": name}
    if form == "openai":
        spec.pop("type", None)
        outer = {k: v for k, v in given.items() if k != "version"} if "function" in given else {}
        spec = {**outer, "type": "function", "function": spec}
    elif form == "openai-responses":
        spec = {"strict": False, **spec, "type": "function"}  # this API alone assumes strict
    return dict(plain_copy(spec))


def _function_spec(form: str, given: Mapping[str, Any], tool: Candidate) -> dict[str, Any]:
    """Return a function's spec. Extra keys are kept only in the form that the spec came in."""
    definition, key = definition_of(given), _SCHEMA_KEY[form]
    has_no_schema = definition.keys().isdisjoint(SCHEMA_KEYS)
    is_own_form = key in definition or (has_no_schema and key == "parameters" and "type" in given)
    spec: dict[str, Any] = {"name": tool.name}
    if is_own_form:
        spec |= {k: v for k, v in definition.items() if k != "version"}
    elif form != "mcp" and "strict" in definition:
        spec["strict"] = definition["strict"]
    if tool.description and spec.keys().isdisjoint({"description", "title"}):
        spec["description"] = tool.description
    schema = with_definitions_on_top(plain_copy(tool.input_schema))
    spec[key] = schema if form == "mcp" else provider_schema(schema, openai=form != "anthropic")
    if spec.get("strict") and has_no_schema:
        spec[key] |= {"required": [], "additionalProperties": False}
    elif spec.get("strict") and schema.keys() - spec[key].keys():
        spec["strict"] = False  # merged alternatives are no longer a strict schema
    return spec


def _custom_spec(form: str, definition: dict[str, Any]) -> dict[str, Any]:
    """Convert a custom tool. Chat Completions nests the definition and its grammar."""
    if (grammar := definition.get("format") or {}).get("type") == "grammar":
        rules = grammar.get("grammar") or {k: v for k, v in grammar.items() if k != "type"}
        definition["format"] = {"type": "grammar"} | (
            {"grammar": rules} if form == "openai" else rules
        )
    if form == "openai":
        kept = ("name", "description", "format")
        return {"type": "custom", "custom": {k: v for k, v in definition.items() if k in kept}}
    return {"type": "custom", **definition}
