"""Describes a Python callable as a tool spec, and converts JSON arguments for its signature."""

import dataclasses
import functools
import inspect
import json
import types
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from enum import Enum
from pathlib import PurePath
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints
from uuid import UUID

import attrs
import docstring_parser
from cattrs.preconf.json import make_converter

from capscout.tools.frameworks import ToolDescription, is_injected

_SCALARS: Mapping[type, Mapping[str, str]] = {
    bool: {"type": "boolean"},
    int: {"type": "integer"},
    float: {"type": "number"},
    str: {"type": "string"},
    type(None): {"type": "null"},
    datetime: {"type": "string", "format": "date-time"},
    date: {"type": "string", "format": "date"},
    PurePath: {"type": "string"},
    UUID: {"type": "string", "format": "uuid"},
    Decimal: {"type": "number"},
}
_VARIADIC = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)
# These are the program's own types. capscout's converter would give a naive datetime a time zone,
# and has no hooks for dates, unions or pydantic models.
_converter = make_converter()
_converter.register_structure_hook_func(
    lambda cls: cls in (UUID, Decimal), lambda value, cls: cls(str(value))
)
_converter.register_structure_hook_func(
    lambda cls: hasattr(cls, "model_validate"), lambda value, cls: cls.model_validate(value)
)


def describe_function(function: Callable[..., Any]) -> ToolDescription:
    """Return the function's spec and the schema of its result, from its signature and docstring."""
    inner = _unwrapped(function)
    doc = docstring_parser.parse(inspect.getdoc(inner) or "")
    schema = _parameters_schema(function, ())
    for parameter in doc.params:
        if parameter.description and parameter.arg_name in schema["properties"]:
            schema["properties"][parameter.arg_name].setdefault(
                "description", parameter.description
            )
    spec = {
        "name": getattr(inner, "__name__", type(inner).__name__),
        "description": " ".join(filter(None, [doc.short_description, doc.long_description])),
        "input_schema": schema,
    }
    output = {"description": doc.returns.description} if doc.returns else {}
    with suppress(Exception):  # pydantic has no schema for some models, and a result needs none
        output = _schema_of(_hints(function).get("return"), ()) | output
    return ToolDescription(spec, output_schema=output)


def bind_arguments(function: Callable[..., Any], arguments: Mapping[str, Any]) -> Callable[[], Any]:
    """Return the call, with dates, enums and dataclasses built from their JSON."""
    hints, values, leading = _hints(function), dict(arguments), []
    for name, parameter in inspect.signature(function).parameters.items():
        if name in values and _schema_of(hints.get(name), ()):
            values[name] = _converter.structure(values[name], hints[name])
        if parameter.kind is parameter.POSITIONAL_ONLY:
            leading.append(values.pop(name, parameter.default))
    return functools.partial(function, *leading, **values)


def _unwrapped(function: Callable[..., Any]) -> Callable[..., Any]:
    return function.func if isinstance(function, functools.partial) else function


def _hints(function: Callable[..., Any]) -> dict[str, Any]:
    """Resolve the hints one by one, since some names are imported only for type checkers."""
    inner = inspect.unwrap(_unwrapped(function))
    hints: dict[str, Any] = {}
    names = vars(inspect.getmodule(inner) or types) | getattr(inner, "__globals__", {})
    signature = inspect.signature(function)
    written = {name: parameter.annotation for name, parameter in signature.parameters.items()}
    for name, annotation in (written | {"return": signature.return_annotation}).items():
        holder = types.SimpleNamespace(__annotations__={name: annotation})
        with suppress(NameError, TypeError, SyntaxError):
            hints |= get_type_hints(holder, names, include_extras=True)
    return hints


def _parameters_schema(function: Callable[..., Any], enclosing: tuple[type, ...]) -> dict[str, Any]:
    """Return the schema of a signature. `enclosing` has the classes being described."""
    hints, parameters = _hints(function), inspect.signature(function).parameters.values()
    # What a partial has bound, such as a token or a connection, is not the caller's to see.
    hidden = getattr(function, "keywords", {}) if isinstance(function, functools.partial) else {}
    named = [p for p in parameters if p.kind not in _VARIADIC and p.name not in hidden]
    named = [p for p in named if not is_injected(hints.get(p.name, p.annotation))]
    return {
        "type": "object",
        "properties": {
            p.name: _schema_of(hints.get(p.name), enclosing) | _default(p) for p in named
        },
        "required": [p.name for p in named if p.default is p.empty],
        "additionalProperties": any(p.kind is p.VAR_KEYWORD for p in parameters),
    }


def _default(parameter: inspect.Parameter) -> dict[str, Any]:
    if parameter.default is parameter.empty or parameter.default is None:
        return {}
    try:
        return {"default": json.loads(_converter.dumps(parameter.default, allow_nan=False))}
    except (TypeError, ValueError):
        return {}


def _schema_of(hint: Any, enclosing: tuple[type, ...]) -> dict[str, Any]:
    """Return a type's schema. It is empty, and admits anything, if JSON has no form for it."""
    origin, members = get_origin(hint) or hint, get_args(hint)
    if origin is Annotated:
        notes = [{"description": note} for note in members[1:] if isinstance(note, str)]
        return _schema_of(members[0], enclosing) | next(iter(notes), {})
    if origin is Literal:
        return _enum(members)
    if origin in (Union, types.UnionType):
        ways = [_schema_of(member, enclosing) for member in members]
        return {"anyOf": ways} if all(ways) else {}
    if not isinstance(origin, type) or origin in enclosing:
        return {}
    if issubclass(origin, Enum):
        return _enum([member.value for member in origin])
    if scalar := next((form for cls, form in _SCALARS.items() if issubclass(origin, cls)), None):
        return dict(scalar)
    if dataclasses.is_dataclass(origin) or attrs.has(origin):
        return _parameters_schema(origin, (*enclosing, origin))
    if hasattr(origin, "model_json_schema"):  # pydantic's; the id keeps its `$ref`s its own
        return {"$id": f"urn:model:{origin.__name__}", **origin.model_json_schema()}
    if issubclass(origin, Mapping):
        return {"type": "object"}
    if issubclass(origin, Collection) and origin is not bytes:
        alike = len(set(members) - {...}) == 1
        return {"type": "array"} | ({"items": _schema_of(members[0], enclosing)} if alike else {})
    return {}


def _enum(values: Collection[Any]) -> dict[str, Any]:
    kinds = {type(value) for value in values}
    return {**(_SCALARS.get(kinds.pop(), {}) if len(kinds) == 1 else {}), "enum": list(values)}
