"""Reads and assigns the variables of the scope that is being evaluated."""

from collections.abc import Callable, Sequence

from capscout.core.risk.flow.emulator import ENVIRONMENTS, Emulator, member_symbol
from capscout.core.risk.flow.library import model_of
from capscout.core.risk.flow.values import HOLE_SIGN, Scope, Value, array
from capscout.core.risk.syntax.nodes import SHELL_ARGUMENTS, STAR_IMPORTS, Name
from capscout.core.risk.tables.flows import TaintSource

_MESSAGE_HANDLERS = ("on_message", "onmessage", "data_received")


def read_variable(emulator: Emulator, node: Name) -> Value:
    """Return a variable's value. An unbound name is a library's, or else the environment's."""
    name, scope = node.id, emulator.tracker.scope
    names = scope.owner(name).names
    if name in names:
        return names[name]
    if HOLE_SIGN in name:
        return emulator.values.from_string(name)
    if not node.is_shell_variable:
        value = emulator.library_value(_symbol(scope, name))
    elif argument := _shell_argument(emulator, name):
        return argument
    else:
        value = emulator.tracker.environment_variable(name)
    if not value.taint:
        names[name] = value  # so that it is the same value next time
    return value


def _symbol(scope: Scope, name: str) -> str:
    """Return the dotted name of an unbound name, which `import *` may have brought in."""
    modules = scope.lookup(STAR_IMPORTS) or Value()
    symbols = (member_symbol(module, name) for module in modules.items or ())
    return next((each for each in symbols if each in ENVIRONMENTS or model_of(each)), name.lower())


def _shell_argument(emulator: Emulator, name: str) -> Value | None:
    """Return `$@` or `$1`, of the function or else the script, if the name is one of them."""
    of_function = emulator.tracker.scope.lookup(SHELL_ARGUMENTS)
    arguments = of_function or emulator.loader.arguments
    if name.isdecimal() and arguments.items:
        index = int(name[:9]) - 1 if of_function else int(name[:9])
        return arguments.items[index] if 0 <= index < len(arguments.items) else Value()
    return arguments if name == SHELL_ARGUMENTS else None


def assign_variable(emulator: Emulator, target: Name, value: Value, *, is_local: bool) -> None:
    name, scope = target.id, emulator.tracker.scope
    if name == STAR_IMPORTS:
        if value.fields and not value.symbol:
            scope.names.update(value.fields)
        value = array([*(scope.names.get(name, Value()).items or ())[-20:], value])
    elif target.is_shell_variable and "://" in value.text and name.isupper():
        emulator.tracker.report_command(f"export {name}={value.text}")
    elif value.closures and name.lower() in _MESSAGE_HANDLERS:
        emulator.evaluator.call(value, [emulator.tracker.source(TaintSource.ARRIVED)] * 3)
    owner = scope if is_local else scope.owner(name)
    if scope.branches:
        scope.branches[-1].setdefault((owner, name), owner.names.get(name))
    owner.names[name] = value


def close_branch(emulator: Emulator) -> None:
    """Let each variable that the innermost branch assigned also have its earlier value."""
    branches = emulator.tracker.scope.branches
    for (scope, name), earlier in branches.pop().items():
        if branches:
            branches[-1].setdefault((scope, name), earlier)
        if earlier:
            scope.names[name] = emulator.values.union([scope.names[name], earlier])


def narrowed(scope: Scope, name: str, globs: Sequence[str], body: Callable[[], Value]) -> Value:
    """Evaluate a branch in which a name from a folder's listing is known to match the globs."""
    listed = scope.names.get(name)
    if not listed or not listed.text.endswith("*"):
        return body()
    match = Value(tuple(listed.text[:-1] + glob for glob in globs), listed.taint)
    scope.names[name] = match
    result = body()
    if scope.names[name] is match:
        scope.names[name] = listed
    return result
