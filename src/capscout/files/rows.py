"""Converts the rows of a stored JSON file, such as the catalogue, to attrs values with cattrs.

People and another program edit these files, so this is more lenient than `core.values.jsonable`.
Keys are in camelCase, and a bad optional field is reported and treated as missing. Each value
keeps its original row, so that unknown fields survive a rewrite.
"""

import re
from collections.abc import Callable, Iterable
from datetime import datetime
from enum import StrEnum
from functools import cache
from typing import Any, ClassVar, Generic, NewType, TypeVar

import attrs
import cattrs
from cattrs.gen import make_dict_structure_fn, override

from capscout.core.candidate import Pin, PinKind, aware
from capscout.core.errors import FormatError

T = TypeVar("T")
S = TypeVar("S", bound="StoredRow")

OutOfTen = NewType("OutOfTen", float)

_PIN_FORMS = {
    PinKind.COMMIT: re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}"),
    PinKind.DIGEST: re.compile(r"sha256:[0-9a-f]{64}"),
    PinKind.VERSION: re.compile(r"v?\d+\.\d[\w.+-]{0,100}", re.ASCII),
}


@attrs.frozen(kw_only=True)
class StoredRow:
    """The base class of values read from a row. A row is usable if its `_NEEDED` fields are."""

    _NEEDED: ClassVar[set[str]]

    row: Any = attrs.field(factory=dict, hash=False, repr=False)
    problems: tuple[str, ...] = ()  # a message on each optional field that could not be read


@attrs.frozen
class RowsRead(Generic[T]):
    """A file's usable rows, with a message on each row or field that could not be read."""

    items: tuple[T, ...] = ()
    problems: tuple[str, ...] = ()


def camel_case(name: str) -> str:
    return re.sub(r"_(\w)", lambda found: found[1].upper(), name)


def from_row(row: object, cls: type[S]) -> S:
    """Convert one row, in which a null counts as a missing field. Raises FormatError."""
    if not isinstance(row, dict):
        raise FormatError(f"expected an object, got {row!r:.60}")
    try:
        return _converter().structure(row, cls)
    except cattrs.BaseValidationError as error:
        lines = cattrs.transform_error(error, format_exception=_cause)
    causes = {camel_case(at): cause for cause, _, at in (x.rpartition(" @ $.") for x in lines)}
    problems = tuple(f"{at}: {cause}" for at, cause in causes.items())
    unreadable = {re.split(r"\W", at)[0] for at in causes}
    if unreadable & cls._NEEDED:
        raise FormatError("; ".join(problems))
    rest = {key: value for key, value in row.items() if key not in unreadable}
    return attrs.evolve(_converter().structure(rest, cls), row=row, problems=problems)


def from_rows(rows: Iterable[object], read: Callable[[object], T]) -> RowsRead[T]:
    """Convert each row with `read`, and collect the problems instead of raising them."""
    items, problems = [], []
    for number, row in enumerate(rows, start=1):
        try:
            items.append(item := read(row))
            lines = [f"ignored {line}" for line in getattr(item, "problems", ())]
        except FormatError as error:
            lines = [str(error)]
        if lines:
            named = f" ({row['id']!s:.80})" if isinstance(row, dict) and row.get("id") else ""
            problems.append(f"row {number}{named}: {'; '.join(lines)}")
    return RowsRead(tuple(items), tuple(problems))


@cache
def _converter() -> cattrs.Converter:
    """Return a converter that generates code, because a catalogue has thousands of rows."""
    converter = cattrs.Converter(prefer_attrib_converters=True)
    converter.register_structure_hook_factory(attrs.has, lambda cls: _reader(cls, converter))
    converter.register_structure_hook_factory(
        lambda cls: getattr(cls, "__origin__", None) is tuple,
        lambda cls: _one_or_many(cls, converter),
    )
    converter.register_structure_hook_func(lambda cls: cls is Pin, _pin)
    converter.register_structure_hook_func(lambda cls: cls == dict[str, Any], _object)
    converter.register_structure_hook(datetime, lambda text, _: aware(text))
    converter.register_structure_hook(StrEnum, lambda value, choice: choice(value))
    for cls, hook in {str: _text, bool: _flag, int: _count, OutOfTen: _out_of_ten}.items():
        converter.register_structure_hook(cls, hook)
    return converter


def _reader(cls: type, converter: cattrs.Converter) -> Callable[[Any, Any], Any]:
    names: dict[str, Any] = {
        field.name: override(rename=camel_case(field.name), omit=field.name == "problems")
        for field in attrs.fields(cls)
    }
    structure: Callable[[Any, Any], Any] = make_dict_structure_fn(cls, converter, **names)
    shorthand = getattr(cls, "_SHORTHAND", None)  # the field that bare text stands for

    def read(row: Any, _: Any) -> Any:
        if shorthand and isinstance(row, str):
            row = {shorthand: row}
        if not isinstance(row, dict):
            raise TypeError(f"expected an object, got {row!r:.60}")
        given = {key: value for key, value in row.items() if value is not None}
        given["row"] = row
        return structure(given, cls)

    return read


def _one_or_many(cls: Any, converter: cattrs.Converter) -> Callable[[Any, Any], Any]:
    """Return a hook that reads a list or a single item. cattrs would split text into letters."""
    each = cls.__args__[0]
    read = converter.get_structure_hook(each)
    return lambda given, _: tuple(
        read(item, each) for item in (given if isinstance(given, list) else [given]) if item != ""
    )


def _pin(given: object, _: object) -> Pin:
    """Read a pin from `{kind, value}`, as a report has it, or from the value alone."""
    if isinstance(given, dict):
        pin = Pin(given.get("kind", ""), _text(given.get("value"), str))
        if pin.kind is PinKind.VERSION and re.fullmatch(r"\w[\w.+-]*", pin.value, re.ASCII):
            return pin  # a registry's versions need not be numbers
        given, kinds = pin.value, [pin.kind]
    else:
        kinds = list(_PIN_FORMS)
    for kind in kinds:
        value = str(given) if kind is PinKind.VERSION else str(given).lower()
        if _PIN_FORMS[kind].fullmatch(value):
            return Pin(kind, value)
    raise ValueError(f"{given!r:.80} is not a full commit, an exact version or a sha256: digest")


def _text(value: object, _: object) -> str:
    """Read text, or a whole number, which people often use as an id."""
    if type(value) not in (str, int):
        raise TypeError(f"expected text, got {value!r:.60}")
    return str(value)


def _object(value: object, _: object) -> Any:
    if not isinstance(value, dict):
        raise TypeError(f"expected an object, got {value!r:.60}")
    return dict(value)


def _flag(value: object, _: object) -> bool:
    if not isinstance(value, bool):
        raise TypeError(f"expected true or false, got {value!r:.60}")
    return value


def _count(value: object, _: object) -> int:
    if not (digits := str(value).removesuffix(".0")).isdecimal() or len(digits) > 400:
        raise ValueError(f"expected a whole number, got {value!r:.60}")
    return int(digits)


def _out_of_ten(value: object, _: object) -> float:
    if not re.fullmatch(r"\d(\.\d+)?|10(\.0+)?", str(value)):
        raise ValueError(f"expected a number from 0 to 10, got {value!r:.60}")
    return float(str(value))


def _cause(error: BaseException, _: type | None) -> str:
    return "a value is needed" if isinstance(error, KeyError) else str(error)
