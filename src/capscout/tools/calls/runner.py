"""Runs one call of a toolbox's tool. Searching and selecting never do this."""

import asyncio
import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from capscout.core.errors import ErrorKind, FormatError, SourceFailure, UsageError
from capscout.core.values.text import listed
from capscout.files.formats.versions import choose_version
from capscout.files.threads import run_blocking
from capscout.settings import Settings
from capscout.tools.calls.arguments import ArgumentValidator
from capscout.tools.inventory import Inventory
from capscout.tools.mcp_client import call_tool
from capscout.tools.signature import bind_arguments
from capscout.tools.tool import Tool


async def invoke(
    inventory: Inventory, call: Mapping[str, Any], timeout: float, settings: Settings | None
) -> Any:
    """Look up the tool, check the policy and the arguments, and run the call."""
    if not isinstance(call, Mapping) or not isinstance(call.get("tool"), str):
        raise UsageError('a call needs a "tool"; a handoff has nothing to run')
    if not isinstance(timeout, int | float) or not timeout > 0:
        raise UsageError(f"timeout must be a number of seconds above 0, not {timeout!r}")
    name, arguments = call["tool"], call.get("arguments") or {}
    if not (meant := inventory.with_name(name)) and name in inventory.withheld:
        raise UsageError(f"{name} is withheld: {inventory.withheld[name]}")
    if len(meant) > 1:
        raise UsageError(f"several groups have a tool {name}; call one of {listed(meant)}")
    tool = _tool_for(inventory.versions[meant[0]] if meant else (), name, call.get("version"))
    await run_blocking(inventory.check_allowed, meant[0], settings)
    _check(tool, arguments)
    try:
        if not tool.server:
            return await _run_function(tool.function, arguments, timeout)
        if settings and settings.network_forbidden and not tool.server.launch.command:
            raise SourceFailure("the network is off (offline mode)", kind=ErrorKind.OFFLINE)
        return await call_tool(tool.server.launch, tool.spec["name"], arguments, timeout)
    except SourceFailure as failure:
        raise SourceFailure(f"{name}: {failure}", kind=failure.kind) from failure.__cause__


def _tool_for(versions: Sequence[Tool], name: str, version: str | None) -> Tool:
    """Return the wanted or the latest version. Raises UsageError if it cannot be run."""
    version = version or choose_version(filter(None, (t.candidate.version for t in versions)))
    tools = [tool for tool in versions if tool.candidate.version == version]
    if not tools:
        label = f"{name} {version}" if version else name
        raise UsageError(f"no tool {label} here; add it, or run `capscout sync --probe`")
    if runnable := next((tool for tool in tools if tool.function or tool.server), None):
        return runnable
    if not isinstance(tools[0].given, Mapping):
        raise UsageError(f"{name} is another library's tool object; run it with that library")
    raise UsageError(f"{name} is only a spec; add a callable in its place to run it")


def _check(tool: Tool, arguments: Mapping[str, Any]) -> None:
    """Raise UsageError if an argument is missing or invalid."""
    name = tool.candidate.name
    if not isinstance(arguments, Mapping):
        raise UsageError(f"{name}: its arguments must be a mapping of names to values")
    try:
        problems = ArgumentValidator(tool.candidate.input_schema or {}).problems(arguments)
    except FormatError as error:
        raise FormatError(f"{name}: {error}") from None
    if problems.missing:
        raise UsageError(f"{name} still needs {listed(problems.missing)}")
    for argument, why in problems.invalid.items():
        raise UsageError(": ".join(filter(None, [name, argument, why])))


async def _run_function(function: Any, arguments: Mapping[str, Any], timeout: float) -> Any:
    try:
        async with asyncio.timeout(timeout) as clock:
            result = await run_blocking(_call_in_thread, bind_arguments(function, arguments))
            return await result if inspect.isawaitable(result) else result
    except (Exception, SystemExit) as error:
        if clock.expired():
            raise SourceFailure(f"no result within {timeout:g} s", kind=ErrorKind.TIMEOUT) from None
        raise SourceFailure(f"{type(error).__name__}: {error}") from error


def _call_in_thread(call: Callable[[], Any]) -> Any:
    """Make the call. From a thread, SystemExit would end the loop and StopIteration hang it."""
    try:
        return call()
    except (SystemExit, StopIteration) as error:
        raise RuntimeError(f"it raised {error!r}") from error
