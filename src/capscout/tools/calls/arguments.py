"""Fills in a call's arguments, and validates arguments against a tool's schema."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import re2
from jsonschema import Draft7Validator, Draft202012Validator, ValidationError, validators
from referencing import Registry
from referencing.exceptions import Unresolvable

from capscout.core.errors import FormatError
from capscout.core.values.text import shorten
from capscout.tools.calls.parameter import Parameter
from capscout.tools.calls.task_values import values_in_task

_QUIET = re2.Options()
_QUIET.log_errors = False


class FilledArguments(NamedTuple):
    arguments: dict[str, Any]
    missing: list[str]
    unused: dict[str, str]  # why, by the name of a value that was given or stated
    unknown: list[str]  # those of the caller's names that the tool has no place for
    defaults: list[str]  # the arguments that nobody gave


def fill_arguments(
    schema: Mapping[str, Any], given: Mapping[str, Any], task: str
) -> FilledArguments:
    """Take each argument from the caller's values, or else the task, or else the default.

    The result is valid except for what is `missing`. Raises FormatError for an unusable schema.
    """
    validator = ArgumentValidator(schema)
    whole = Parameter.of("", schema, schema)
    parameters = whole.members
    arguments: dict[str, Any] = {}

    def try_value(name: str, value: Any) -> str | None:
        """Add the value to the arguments, or return why the schema refuses it."""
        value = parameters[name].adapted(value) if name in parameters else value
        before = validator.problems(arguments).invalid
        after = validator.problems({**arguments, name: value}).invalid
        if problem := after.get(name) or (after.get("") if "" not in before else None):
            return problem
        arguments[name] = value
        return None

    # A tool that names no parameter, or says so, takes others too.
    allows_others = schema.get("additionalProperties", not parameters) is not False
    unknown = [key for key in given if not whole.member_named(str(key)) and not allows_others]
    unused = dict.fromkeys(unknown, "the tool has no such parameter")
    settled: set[str] = set()  # a value that is refused is never quietly replaced by another
    for key in sorted(given.keys() - unknown, key=lambda key: (key not in parameters, str(key))):
        name = whole.member_named(str(key)) or str(key)
        problem = f"{name} was also given" if name in settled else try_value(name, given[key])
        if problem and given[key] is None:  # a model's way to give no value
            continue
        settled.add(name)
        if problem:
            unused[key] = problem
    for name, value in values_in_task(task, list(parameters.values())).items():
        if name not in settled and (problem := try_value(name, value)):
            unused[name] = problem
        settled.add(name)
    defaults = {
        name: parameter.adapted(parameter.schema["default"])
        for name, parameter in parameters.items()
        if name not in settled and parameter.schema.get("default") is not None
    }
    if not validator.problems(arguments | defaults).invalid:  # the usual case, and much quicker
        arguments |= defaults
    else:
        for name, value in defaults.items():
            try_value(name, value)

    problems = validator.problems(arguments)
    if problems.invalid:
        raise FormatError(f"its schema refuses these arguments: {problems.invalid.popitem()[1]}")
    order = {name: place for place, name in enumerate(parameters)}
    ordered = dict(sorted(arguments.items(), key=lambda item: order.get(item[0], len(order))))
    defaulted = [name for name in ordered if name in defaults]
    return FilledArguments(ordered, problems.missing, unused, unknown, defaulted)


class ArgumentProblems(NamedTuple):
    missing: list[str]  # required names; a dot goes one level down
    invalid: dict[str, str]  # why, by the argument's name; "" is the arguments as a whole


def _check_pattern(_: Any, pattern: str, value: object, __: Any) -> Iterator[ValidationError]:
    """Check a `pattern` with RE2, on which an untrusted one cannot hang. Skip what RE2 lacks."""
    try:
        if isinstance(value, str) and not re2.search(pattern, value, _QUIET):
            yield ValidationError(f"{value!r} does not match {pattern!r}")
    except (re2.error, UnicodeError):
        return


class ArgumentValidator:
    """Validates without fetching any `$ref`. Raises FormatError for an unusable schema."""

    def __init__(self, schema: Mapping[str, Any]) -> None:
        named: Any = Draft202012Validator
        if isinstance(schema.get("$schema"), str):
            named = validators.validator_for(schema, default=named)
        # Generators still write draft 7's forms without saying so.
        for draft in (named, Draft7Validator):
            problem: Any = next(draft(draft.META_SCHEMA).iter_errors(dict(schema)), None)
            if problem is None:
                extended = validators.extend(draft, {"pattern": _check_pattern})  # type: ignore[no-untyped-call]
                self._validator = extended(schema, registry=Registry())
                return
        raise FormatError(f"its schema is not valid: {shorten(problem.message, 120)}")

    def problems(self, arguments: Mapping[str, Any]) -> ArgumentProblems:
        """Return the missing and the invalid arguments."""
        problems = ArgumentProblems([], {})
        try:
            for error in self._validator.iter_errors(dict(arguments)):
                path = [str(step) for step in error.absolute_path]
                missing = _missing_names(error)
                problems.missing.extend(".".join([*path, name]) for name in missing)
                if not missing:
                    problems.invalid.setdefault(
                        path[0] if path else "", shorten(error.message, 120)
                    )
        except (Unresolvable, RecursionError) as error:
            raise FormatError(f"its schema has a $ref that leads nowhere: {error}") from None
        return ArgumentProblems(list(dict.fromkeys(problems.missing)), problems.invalid)


def _missing_names(error: Any) -> list[str]:
    """Return the required names whose absence caused this error, if that is its cause."""
    if error.validator == "required":
        return [name for name in error.validator_value if name not in error.instance]
    if error.validator in ("dependentRequired", "dependencies"):
        needs = (error.validator_value.get(name, ()) for name in error.instance)
        return [name for names in needs for name in names if name not in error.instance]
    # Of alternative schemas, take the one whose only problem is the fewest missing values.
    branches: dict[int, list[list[str]]] = {}
    for inner in error.context or ():
        branches.setdefault(inner.schema_path[0], []).append(
            [] if inner.path else _missing_names(inner)
        )
    options = (
        [name for names in branch for name in names] for branch in branches.values() if all(branch)
    )
    return min(options, key=len, default=[])
