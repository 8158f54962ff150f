"""Reads and assigns the variables of the frame that is being evaluated."""

from collections.abc import Callable, Sequence

from capscout.core.risk.flow.library import model_of
from capscout.core.risk.flow.runtime import ENVIRONMENTS, Runtime, member_symbol
from capscout.core.risk.flow.values import HOLE_SIGN, Frame, Value, array
from capscout.core.risk.syntax.nodes import SHELL_ARGUMENTS, STAR_IMPORTS, Name
from capscout.core.risk.tables.flows import Source

_MESSAGE_HANDLERS = ("on_message", "onmessage", "data_received")


def read_variable(runtime: Runtime, node: Name) -> Value:
    """Return a variable's value. An unbound name is a library's, or else the environment's."""
    name, frame = node.id, runtime.tracker.frame
    names = frame.owner(name).names
    if name in names:
        return names[name]
    if HOLE_SIGN in name:
        return runtime.values.from_string(name)
    if not node.is_shell_variable:
        value = runtime.library_value(_symbol(frame, name))
    elif argument := _shell_argument(runtime, name):
        return argument
    else:
        value = runtime.tracker.environment_variable(name)
    if not value.taint:
        names[name] = value  # so that it is the same value next time
    return value


def _symbol(frame: Frame, name: str) -> str:
    """Return the dotted name of an unbound name, which `import *` may have brought in."""
    modules = frame.lookup(STAR_IMPORTS) or Value()
    symbols = (member_symbol(module, name) for module in modules.items or ())
    return next((each for each in symbols if each in ENVIRONMENTS or model_of(each)), name.lower())


def _shell_argument(runtime: Runtime, name: str) -> Value | None:
    """Return `$@` or `$1`, of the function or else the script, if the name is one of them."""
    of_function = runtime.tracker.frame.lookup(SHELL_ARGUMENTS)
    arguments = of_function or runtime.loader.arguments
    if name.isdecimal() and arguments.items:
        index = int(name[:9]) - 1 if of_function else int(name[:9])
        return arguments.items[index] if 0 <= index < len(arguments.items) else Value()
    return arguments if name == SHELL_ARGUMENTS else None


def assign_variable(runtime: Runtime, target: Name, value: Value, *, is_local: bool) -> None:
    name, frame = target.id, runtime.tracker.frame
    if name == STAR_IMPORTS:
        if value.fields and not value.symbol:
            frame.names.update(value.fields)
        value = array([*(frame.names.get(name, Value()).items or ())[-20:], value])
    elif target.is_shell_variable and "://" in value.text and name.isupper():
        runtime.tracker.report_command(f"export {name}={value.text}")
    elif value.closures and name.lower() in _MESSAGE_HANDLERS:
        runtime.evaluator.call(value, [runtime.tracker.source(Source.ARRIVED)] * 3)
    owner = frame if is_local else frame.owner(name)
    if frame.branches:
        frame.branches[-1].setdefault((owner, name), owner.names.get(name))
    owner.names[name] = value


def close_branch(runtime: Runtime) -> None:
    """Let each variable that the innermost branch assigned also have its earlier value."""
    branches = runtime.tracker.frame.branches
    for (frame, name), earlier in branches.pop().items():
        if branches:
            branches[-1].setdefault((frame, name), earlier)
        if earlier:
            frame.names[name] = runtime.values.union([frame.names[name], earlier])


def narrowed(frame: Frame, name: str, globs: Sequence[str], body: Callable[[], Value]) -> Value:
    """Evaluate a branch in which a name from a folder's listing is known to match the globs."""
    listed = frame.names.get(name)
    if not listed or not listed.text.endswith("*"):
        return body()
    frame.names[name] = match = Value(
        tuple(listed.text[:-1] + glob for glob in globs), listed.taint
    )
    result = body()
    if frame.names[name] is match:
        frame.names[name] = listed
    return result
