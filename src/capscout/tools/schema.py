"""Rewrites a tool's JSON Schema so that a validator can follow it and a provider accepts it."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from capscout.core.errors import FormatError

_MAX_DEPTH = 64
_MAX_REFERENCES = 64  # followed while merging, which ends a cycle of them

_TYPES = {
    **{name: name for name in ("object", "array", "string", "number", "integer", "boolean")},
    "dict": "object",
    "list": "array",
    "tuple": "array",
    "str": "string",
    "float": "number",
    "double": "number",
    "int": "integer",
    "bool": "boolean",
    "null": "null",
}
_ONE_SCHEMA = ("items", "additionalProperties", "not", "if", "then", "else", "contains")
_SCHEMA_LISTS = ("anyOf", "oneOf", "allOf", "prefixItems", "items")
_SCHEMA_TABLES = ("properties", "$defs", "definitions", "patternProperties", "dependentSchemas")
_STRUCTURE = frozenset({"type", "title", *_ONE_SCHEMA, *_SCHEMA_TABLES})
# An annotation of the wrong type is dropped, so that it does not invalidate the whole schema.
_ANNOTATIONS = {"description": str, "title": str, "format": str, "examples": list, "required": list}
_COMBINERS = ("allOf", "anyOf", "oneOf")
# Any of these at the top of one tool's schema makes a provider refuse the whole request.
_REFUSED_ON_TOP = frozenset({*_COMBINERS, "$ref", "not", "enum", "const"})
_NAME_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\d_A-Za-z]+")


def name_words(name: str) -> tuple[str, ...]:
    """Split the name of a tool or a parameter into lower-case words."""
    return tuple(part.lower() for part in _NAME_PART.findall(name))


def standard_schema(schema: Mapping[str, Any] | None) -> dict[str, Any]:
    """Return the schema with JSON's own type names, and no `$ref` to another document."""
    # People also write just the table of parameters.
    if schema and not schema.keys() & _STRUCTURE and all(map(_is_parameter, schema.values())):
        schema = {"properties": schema}
    standard: dict[str, Any] = _standard(schema or {}, 0)
    return {"type": "object", **standard}


def _is_parameter(value: object) -> bool:
    return isinstance(value, Mapping) or (isinstance(value, str) and value in _TYPES)


def _standard(schema: Any, depth: int) -> Any:
    """Return a copy of one schema with common non-standard forms corrected."""
    if isinstance(schema, str) and schema in _TYPES:
        return {"type": _TYPES[schema]}
    if not isinstance(schema, Mapping):
        return schema
    if depth > _MAX_DEPTH:
        raise FormatError(f"its schema is nested more than {_MAX_DEPTH} deep")
    result = {key: _member(key, value, depth + 1) for key, value in schema.items()}
    if "type" in result and (named := _standard_type(result.pop("type"), result.get("nullable"))):
        result = {"type": named, **result}
    for flag, limit in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        # OpenAPI 3.0 has a flag where JSON Schema now has the number.
        if isinstance(result.get(flag), bool) and result.pop(flag) and limit in result:
            result[flag] = result.pop(limit)
    if not str(result.get("$ref", "#")).startswith("#"):
        del result["$ref"]
    result = {k: v for k, v in result.items() if isinstance(v, _ANNOTATIONS.get(k, object))}
    # An older style marks each required property in the property itself.
    properties = schema.get("properties")
    for name, part in properties.items() if isinstance(properties, Mapping) else ():
        if isinstance(part, Mapping) and part.get("required") is True:
            result["required"] = list(dict.fromkeys([*result.get("required", ()), name]))
    return result


def _standard_type(named: object, nullable: object) -> object:
    """Return JSON's name for a type, or None if it admits anything, as "any" does."""
    names = named if isinstance(named, list) else [named]
    known = [_TYPES.get(str(name).lower()) for name in names]
    if None in known:
        return None
    if nullable is True and "null" not in known:
        return [*known, "null"]
    return known if isinstance(named, list) else known[0]


def _member(key: str, value: Any, depth: int) -> Any:
    if key in _SCHEMA_TABLES and isinstance(value, Mapping):
        return {str(name): _standard(part, depth) for name, part in value.items()}
    if key in _SCHEMA_LISTS and isinstance(value, list):
        return [_standard(part, depth) for part in value]
    if key in _ONE_SCHEMA:
        return _standard(value, depth)
    return list(value) if isinstance(value, tuple) else value


def provider_schema(schema: dict[str, Any], *, openai: bool) -> dict[str, Any]:
    """Return a plain object schema that admits all that `schema` does. It edits the parts."""
    plain = {key: value for key, value in schema.items() if key not in _REFUSED_ON_TOP}
    if len(plain) < len(schema):
        plain |= _merged(schema, schema, [])
    plain["type"] = "object"
    for part in _subschemas(plain):
        if isinstance(part.get("items"), list):  # draft 7's way to write a tuple
            part["prefixItems"] = part.pop("items")
        if openai and "array" in part.get("type", ()):
            part.setdefault("items", {})
    if openai and not isinstance(plain.get("properties"), Mapping):
        plain["properties"] = {}
    return plain


def _merged(schema: Any, root: Mapping[str, Any], followed: list[str]) -> dict[str, Any]:
    """Return the properties of all of a schema's branches, and those that each one requires."""
    if not isinstance(schema, Mapping):
        return {"properties": {}, "required": []}
    branches = {key: schema[key] for key in _COMBINERS if isinstance(schema.get(key), list)}
    if (pointer := schema.get("$ref")) and len(followed) < _MAX_REFERENCES:
        followed.append(pointer)
        branches["$ref"] = [resolve_ref(pointer, root)]
    own = schema.get("properties")
    properties = dict(own) if isinstance(own, Mapping) else {}
    required, notes = list(schema.get("required", ())), []
    for key, members in branches.items():
        parts = [_merged(member, root, followed) for member in members]
        for name in dict.fromkeys(name for part in parts for name in part["properties"]):
            every = [part["properties"][name] for part in parts if name in part["properties"]]
            distinct = [each for at, each in enumerate(every) if each not in every[:at]]
            combiner = "allOf" if key == "allOf" else "anyOf"
            properties.setdefault(name, {combiner: distinct} if distinct[1:] else distinct[0])
        needs = [part["required"] for part in parts]
        quantifier = all if key in ("anyOf", "oneOf") else any
        required += [
            name for names in needs for name in names if quantifier(name in n for n in needs)
        ]
        options = [" and ".join(str(n) for n in names if n not in required) for names in needs]
        if options and all(options):
            notes.append(f"Give {', or '.join(options)}.")
    merged: dict[str, Any] = {"properties": properties, "required": list(dict.fromkeys(required))}
    if notes:
        merged["description"] = " ".join([schema.get("description", ""), *notes]).strip()
    return merged


def with_definitions_on_top(schema: dict[str, Any]) -> dict[str, Any]:
    """Move each pydantic parameter's `$defs` to the root, where providers look for them."""
    for part in list(_subschemas(schema)):
        if str(part.get("$id")).startswith("urn:model:"):
            own, top = part.get("$defs", {}), schema.get("$defs", {})
            if all(top.get(name, each) == each for name, each in own.items()):
                del part["$id"]
                if part.pop("$defs", None):
                    schema["$defs"] = top | own
    return schema


def resolve_ref(pointer: str, root: Any) -> Any:
    """Return what a local `$ref` points to, or None."""
    for step in pointer.split("/")[1:]:
        root = root.get(step) if isinstance(root, Mapping) else None
    return root


def plain_copy(value: Any) -> Any:
    """Return a deep copy made of plain dicts and lists."""
    if isinstance(value, Mapping):
        return {key: plain_copy(member) for key, member in value.items()}
    return list(map(plain_copy, value)) if isinstance(value, list | tuple) else value


def _subschemas(schema: Any) -> Iterator[dict[str, Any]]:
    """Yield the schema and every schema nested in it."""
    if isinstance(schema, dict):
        yield schema
        for key, value in schema.items():
            if key in _SCHEMA_TABLES and isinstance(value, dict):
                members = list(value.values())
            elif key in _SCHEMA_LISTS or key in _ONE_SCHEMA:
                members = value if isinstance(value, list) else [value]
            else:
                continue
            for member in members:
                yield from _subschemas(member)
