"""Converts capscout's values to and from JSON values, with cattrs."""

import json
import re
from collections.abc import Iterable, Mapping
from datetime import date, datetime
from enum import StrEnum
from functools import cache
from math import isfinite
from typing import TYPE_CHECKING, Any, TypeVar

from capscout.core.candidate import aware
from capscout.core.errors import FormatError

if TYPE_CHECKING:
    import cattrs

T = TypeVar("T")

_MAX_DEPTH = 64
_MAX_VALUES = 200_000


@cache
def _converter() -> "cattrs.BaseConverter":
    """Return the converter. `cattrs.Converter` generates code, which would slow start-up."""
    import cattrs

    converter = cattrs.BaseConverter()
    converter.register_structure_hook(datetime, lambda text, _: aware(text))
    converter.register_unstructure_hook(datetime, datetime.isoformat)
    converter.register_structure_hook(str, _require_type)
    converter.register_structure_hook(bool, _require_type)
    converter.register_structure_hook(StrEnum, lambda value, choice: choice(value))
    return converter


def _require_type(value: object, expected: type) -> object:
    """Return the value, or raise TypeError. By default, cattrs would turn None into "None"."""
    if not isinstance(value, expected):
        raise TypeError(f"expected {expected.__name__}, got {value!r:.60}")
    return value


def _to_json_types(value: object) -> Any:
    """Convert a value to JSON types. Anything that has no JSON form becomes a string."""
    if value is None or type(value) is str:  # a fast path, since the Mapping check is slow
        return value
    if isinstance(value, Mapping):
        return {str(key): _to_json_types(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_to_json_types(item) for item in value]
    if isinstance(value, set | frozenset):
        return sorted((_to_json_types(item) for item in value), key=str)
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, int) or (isinstance(value, float) and isfinite(value)):
        return value
    return str(value)


def to_jsonable(value: object) -> Any:
    return _to_json_types(_converter().unstructure(value))


def check_jsonable(value: object) -> None:
    """Raise FormatError if a plugin's data is too large, too deep or not serialisable."""
    level, count = [value], 0
    for _ in range(_MAX_DEPTH):
        inner: list[object] = []
        for item in level:
            if type(item) is not str:
                inner += _contents(item)
                if count + len(inner) > _MAX_VALUES:
                    raise FormatError(f"holds itself, or more than {_MAX_VALUES:,} values")
        if not inner:
            return
        level, count = inner, count + len(inner)
    raise FormatError(f"holds itself, or is nested more than {_MAX_DEPTH} deep")


def _contents(item: object) -> Iterable[object]:
    if item is None or (isinstance(item, int | float) and abs(item) < 2**64):
        return ()
    if isinstance(item, list | tuple | set | frozenset):
        return item
    if isinstance(item, Mapping):
        return (*item, *item.values())
    try:
        json.dumps(to_jsonable(item))
    except Exception:
        raise FormatError(f"holds a value of type {type(item).__name__} with no text") from None
    return ()


def from_jsonable(data: object, cls: type[T]) -> T:
    import cattrs

    try:
        return _converter().structure(data, cls)
    except (cattrs.BaseValidationError, TypeError, ValueError, KeyError, AttributeError) as error:
        causes = "; ".join(cattrs.transform_error(error, format_exception=_cause))
        raise FormatError(causes.replace(" @ $.", " at ").replace(" @ $", "")) from None


def _cause(error: BaseException, _: type | None) -> str:
    if isinstance(error, KeyError):
        return f"missing {error}"
    return re.sub(r".*__init__\(\) missing .*?: ", "missing ", str(error))
