"""Describes one parameter of a tool, and converts a value to the type that its schema asks for."""

import json
import math
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Self

from attrs import field, frozen

from capscout.core.values.jsonable import to_jsonable
from capscout.tools.schema import name_words, resolve_ref

LIMIT_NAMES = frozenset({"limit", "maxresults", "topk", "topn", "pagesize", "perpage"})
_MAX_PARTS = 16
_BETWEEN_WORDS = re.compile(
    r"(?<=[^\W\d_])[\s,/_-]+(?=\w)|(?<=\d)[\s_-]+(?=[^\W\d])|(?<=[a-z])(?=[A-Z])"
)
_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def choice_parts(choice: str) -> list[str]:
    """Split an enum's value into words. Signs stay, since C++ is not C and -date is not date."""
    return _BETWEEN_WORDS.split(choice)


@frozen
class Parameter:
    name: str
    schema: Mapping[str, Any] = field(hash=False)  # with its `$ref`s and alternatives folded in
    types: frozenset[str]
    root: Mapping[str, Any] = field(hash=False, repr=False)

    @classmethod
    def of(cls, name: str, schema: Any, root: Mapping[str, Any]) -> Self:
        """Read a parameter's schema, merging its `$ref`s and alternatives into one."""
        folded: dict[str, Any] = {}
        types: set[str] = set()
        choices: list[Any] = []
        parts = [schema]
        for part in parts:
            if not isinstance(part, Mapping) or len(parts) > _MAX_PARTS:
                continue
            root = part if "$id" in part else root
            choices += [part["const"]] if "const" in part else part.get("enum", ())
            properties = {**part.get("properties", {}), **folded.get("properties", {})}
            folded = {**part, **folded, **({"properties": properties} if properties else {})}
            named = part.get("type", [])
            types.update([named] if isinstance(named, str) else named)
            parts += [each for key in ("allOf", "anyOf", "oneOf") for each in part.get(key, ())]
            parts += [resolve_ref(part["$ref"], root)] if "$ref" in part else []
        return cls(name, folded | ({"enum": choices} if choices else {}), frozenset(types), root)

    @property
    def words(self) -> tuple[str, ...]:
        return name_words(self.name)

    @property
    def members(self) -> dict[str, "Parameter"]:
        properties = self.schema.get("properties", {})
        return {name: Parameter.of(name, part, self.root) for name, part in properties.items()}

    @property
    def item(self) -> "Parameter":
        return Parameter.of(self.name, self.schema.get("items"), self.root)

    def member_named(self, given: str) -> str | None:
        """Return the member with this name, or the only similar one: `page_size` for `pageSize`."""
        names = list(self.schema.get("properties", {}))
        if given in names:
            return given
        similar = [name for name in names if _name_key(name) == _name_key(given)]
        if not similar and "".join(name_words(given)) in LIMIT_NAMES:
            similar = [name for name in names if "".join(name_words(name)) in LIMIT_NAMES]
        return similar[0] if len(similar) == 1 else None

    def adapted(self, value: Any) -> Any:
        """Return the value in the form that the schema wants, where that loses nothing."""
        if value is None:
            return None
        wants_container = self.types & {"array", "object"} and "string" not in self.types
        if isinstance(value, str) and wants_container:
            with suppress(ValueError, RecursionError):  # models often send these as JSON text
                value = json.loads(value) if value.lstrip().startswith(("[", "{")) else value
        if isinstance(value, list | tuple | set | frozenset):
            return [self.item.adapted(item) for item in to_jsonable(value)]
        if self.types - {"null"} == {"array"}:
            return [value if self.item.types == self.types else self.item.adapted(value)]
        if isinstance(value, Mapping):
            members = self.members
            names = {key: self.member_named(str(key)) or str(key) for key in value}
            return {
                name: members[name].adapted(value[key]) if name in members else value[key]
                for key, name in names.items()
            }
        value = to_jsonable(value)
        choices = self.schema.get("enum", ())
        similar = [c for c in choices if _spelling(c) == _spelling(value)]
        if isinstance(value, str) and value not in choices and len(similar) == 1:
            return similar[0]
        return self._retyped(value)

    def _retyped(self, value: Any) -> Any:
        """Convert between text, numbers and booleans, where the schema asks for another type."""
        numeric = self.types & {"integer", "number"}
        if isinstance(value, str) and "string" not in self.types:
            text = value.strip().lower()
            if "boolean" in self.types and text in _BOOLEANS:
                return _BOOLEANS[text]
            with suppress(ValueError):
                if numeric and math.isfinite(float(text)):
                    value = int(text) if text.lstrip("+-").isdigit() else float(text)
        if isinstance(value, float) and numeric == {"integer"} and value.is_integer():
            return int(value)
        if type(value) in (int, float) and not numeric and "string" in self.types:
            return str(value)
        return value


def _spelling(choice: object) -> str:
    return "".join(choice_parts(str(choice).strip())).casefold()


def _name_key(name: str) -> str:
    return "".join(name_words(name)).removesuffix("s")
