"""One parameter of a tool, as far as finding and adapting its value needs to know it."""

import json
import math
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Self

from attrs import field, frozen

from capscout.core.values.jsonable import to_jsonable
from capscout.tools.schema import target_of

LIMIT_NAMES = frozenset({"limit", "maxresults", "topk", "topn", "pagesize", "perpage"})
_MOST_STEPS = 16
_NAME_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\d_A-Za-z]+")
_BETWEEN_WORDS = re.compile(
    r"(?<=[^\W\d_])[\s,/_-]+(?=\w)|(?<=\d)[\s_-]+(?=[^\W\d])|(?<=[a-z])(?=[A-Z])"
)
_TRUTHS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def name_words(name: str) -> tuple[str, ...]:
    return tuple(part.lower() for part in _NAME_PART.findall(name))


def choice_parts(choice: str) -> list[str]:
    """An enum's value in words. Signs stay, since C++ is not C and -date is not date."""
    return _BETWEEN_WORDS.split(choice)


@frozen
class Parameter:
    name: str
    schema: Mapping[str, Any] = field(hash=False)  # with its `$ref`s and alternatives folded in
    types: frozenset[str]
    root: Mapping[str, Any] = field(hash=False, repr=False)

    @classmethod
    def of(cls, name: str, schema: Any, root: Mapping[str, Any]) -> Self:
        folded: dict[str, Any] = {}
        types: set[str] = set()
        choices: list[Any] = []
        parts = [schema]
        for part in parts:
            if not isinstance(part, Mapping) or len(parts) > _MOST_STEPS:
                continue
            root = part if "$id" in part else root
            choices += [part["const"]] if "const" in part else part.get("enum", ())
            properties = {**part.get("properties", {}), **folded.get("properties", {})}
            folded = {**part, **folded, **({"properties": properties} if properties else {})}
            named = part.get("type", [])
            types.update([named] if isinstance(named, str) else named)
            parts += [each for key in ("allOf", "anyOf", "oneOf") for each in part.get(key, ())]
            parts += [target_of(part["$ref"], root)] if "$ref" in part else []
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
        """Its member of this name, or its only near one, as `page_size` is for `pageSize`."""
        names = list(self.schema.get("properties", {}))
        near = [name for name in names if _bare(name) == _bare(given)]
        if not near and "".join(name_words(given)) in LIMIT_NAMES:
            near = [name for name in names if "".join(name_words(name)) in LIMIT_NAMES]
        return given if given in names else near[0] if len(near) == 1 else None

    def adapted(self, value: Any) -> Any:
        """The same value in the form that the schema wants, where that loses nothing."""
        if value is None:
            return None
        if (
            isinstance(value, str)
            and self.types & {"array", "object"}
            and "string" not in self.types
        ):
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
        near = [c for c in choices if _spelling(c) == _spelling(value)]
        if isinstance(value, str) and value not in choices and len(near) == 1:
            return near[0]
        return self._retyped(value)

    def _retyped(self, value: Any) -> Any:
        numeric = self.types & {"integer", "number"}
        if isinstance(value, str) and "string" not in self.types:
            text = value.strip().lower()
            if "boolean" in self.types and text in _TRUTHS:
                return _TRUTHS[text]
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


def _bare(name: str) -> str:
    return "".join(name_words(name)).removesuffix("s")
