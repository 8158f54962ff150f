"""Write a tool's spec as each provider wants it, under a name that the provider accepts."""

import json
import re
import zlib
from collections import Counter
from collections.abc import Collection, Mapping
from typing import Any, Literal

from capscout.core.candidate import Candidate
from capscout.tools.schema import copied, provider_schema, with_definitions_on_top
from capscout.tools.spec import SCHEMA_KEYS, definition_of, host_of, takes_free_text

Form = Literal["openai", "openai-responses", "anthropic", "mcp"]

_SCHEMA_KEY: Mapping[str, str] = {
    "openai": "parameters",
    "openai-responses": "parameters",
    "anthropic": "input_schema",
    "mcp": "inputSchema",
}
FORMS = tuple(_SCHEMA_KEY)
_REFUSED = re.compile(r"[^A-Za-z0-9_-]")
_LONGEST_NAME = 64
_MCP_NAME = re.compile(r"[A-Za-z0-9_.-]{1,128}")
_BYTES_A_TOKEN = 4


def accepted_names(names: Collection[str]) -> dict[str, str]:
    """Map each name to a unique one that OpenAI and Anthropic accept."""
    plain = {name: _REFUSED.sub("_", name) for name in names}
    uses = Counter(plain.values())
    return {
        name: new
        if len(new) <= _LONGEST_NAME and (new == name or uses[new] == 1)
        else f"{new[: _LONGEST_NAME - 9]}_{zlib.crc32(name.encode(errors='replace')):08x}"
        for name, new in plain.items()
    }


def spec_in(
    form: str, given: Mapping[str, Any], tool: Candidate, accepted: str
) -> dict[str, Any] | None:
    """Return the spec in this form, or None for another API's hosted tool."""
    if host := host_of(given):
        return copied(given) if form == host else None
    if takes_free_text(given) and form.startswith("openai"):
        return _custom_spec(form, {**copied(definition_of(given)), "name": accepted})
    name = tool.name if form == "mcp" and _MCP_NAME.fullmatch(tool.name) else accepted
    spec = _function_spec(form, given, tool) | {"name": name}
    if form == "openai":
        spec.pop("type", None)
        outer = {k: v for k, v in given.items() if k != "version"} if "function" in given else {}
        spec = {**outer, "type": "function", "function": spec}
    elif form == "openai-responses":
        spec = {"strict": False, **spec, "type": "function"}  # this API alone assumes strict
    return dict(copied(spec))


def tokens_in(spec: Mapping[str, Any]) -> int:
    text = json.dumps(spec, separators=(",", ":"), ensure_ascii=False, default=str)
    return -(-len(text.encode(errors="replace")) // _BYTES_A_TOKEN)


def _function_spec(form: str, given: Mapping[str, Any], tool: Candidate) -> dict[str, Any]:
    """Keep every key in the form that the spec came in. Providers refuse one another's keys."""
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
    schema = with_definitions_on_top(copied(tool.input_schema))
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
