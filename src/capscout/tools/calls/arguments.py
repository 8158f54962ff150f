"""A call's arguments: the caller's, then those that the task states, then the defaults."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from capscout.core.errors import FormatError
from capscout.tools.calls.parameter import Parameter
from capscout.tools.calls.stated import stated_values
from capscout.tools.validation import ArgumentCheck


class Filled(NamedTuple):
    arguments: dict[str, Any]
    missing: list[str]
    unused: dict[str, str]  # why, by the name of a value that was given or stated
    unknown: list[str]  # those of the caller's names that the tool has no place for
    defaults: list[str]  # the arguments that nobody gave


def fill(schema: Mapping[str, Any], given: Mapping[str, Any], task: str) -> Filled:
    """Return arguments that are valid but for `missing`. An unusable schema is a FormatError."""
    check = ArgumentCheck(schema)
    whole = Parameter.of("", schema, schema)
    parameters = whole.members
    arguments: dict[str, Any] = {}
    unused: dict[str, str] = {}
    settled: set[str] = set()

    def offer(name: str, value: Any) -> str | None:
        """Take the value, or say why not."""
        before = check.faults(arguments).invalid
        after = check.faults({**arguments, name: value}).invalid
        if fault := after.get(name) or (after.get("") if "" not in before else None):
            return fault
        arguments[name] = value
        return None

    # A tool that names no parameter, or says so, takes others too.
    takes_others = schema.get("additionalProperties", not parameters) is not False
    unknown = [key for key in given if not whole.member_named(str(key)) and not takes_others]
    unused |= dict.fromkeys(unknown, "the tool has no such parameter")
    exact_first = sorted(given.keys() - unknown, key=lambda key: (key not in parameters, str(key)))
    wanted = [(key, whole.member_named(str(key)) or str(key), given[key]) for key in exact_first]
    stated = stated_values(task, list(parameters.values()))
    for key, name, value in [*wanted, *((None, *pair) for pair in stated.items())]:
        if name in settled:
            if key is not None:
                unused[key] = f"{name} was also given"
            continue
        # A value that was asked for and refused is never quietly replaced by a default.
        settled.add(name)
        if fault := offer(name, parameters[name].adapted(value) if name in parameters else value):
            if value is None:  # a model's way to give no value
                settled.remove(name)
            else:
                unused[key or name] = fault
    defaults = {
        name: parameter.adapted(parameter.schema["default"])
        for name, parameter in parameters.items()
        if name not in settled and parameter.schema.get("default") is not None
    }
    if not check.faults(arguments | defaults).invalid:
        arguments |= defaults
    else:
        for name, value in defaults.items():
            offer(name, value)

    faults = check.faults(arguments)
    if faults.invalid:
        raise FormatError(f"its schema refuses these arguments: {faults.invalid.popitem()[1]}")
    order = {name: place for place, name in enumerate(parameters)}
    ordered = dict(sorted(arguments.items(), key=lambda item: order.get(item[0], len(order))))
    return Filled(
        ordered, faults.missing, unused, unknown, [name for name in ordered if name in defaults]
    )
