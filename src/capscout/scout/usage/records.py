"""Extracts uses of skills, subagents and MCP servers from coding agents' conversation logs.

`FORMATS` has a parser for each agent, which turns one log record into tool calls.
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from capscout.core.candidate import Kind
from capscout.files.formats.records import Record, table, tables, text

# For each tool that starts a skill or an agent, the arguments that may hold its name.
_INVOCATION_TOOLS = {
    "skill": (Kind.SKILL, ("skill", "name", "command")),
    "activate_skill": (Kind.SKILL, ("name",)),
    "agent": (Kind.AGENT, ("subagent_type",)),
    "task": (Kind.AGENT, ("subagent_type", "agent_type")),
    "spawn_agent": (Kind.AGENT, ("agent_type",)),
    "invoke_agent": (Kind.AGENT, ("agent_name",)),
    "delegate_to_agent": (Kind.AGENT, ("agent_name",)),
}
_FILE_READERS = frozenset({"read", "read_file", "view"})
_READING_COMMAND = re.compile(
    r"(?i)(?<![\w./-])(?:cat|sed(?! -i)|head|tail|less|more|bat|nl|type|get-content)\s[^;&|>\n]*"
)
_SKILL_FILE = re.compile(r"""(?i)(?<![^/\\\s"'])([^/\\\s"'*]+)[/\\]+SKILL\.md\b""")
_SLASH_COMMAND = re.compile(
    r"\s*(?:<command-message>[^<]*</command-message>\s*)?<command-name>/?([^<\s]+)"
)
_CHOSEN_SKILL = re.compile(r"<skill>\s*<name>([^<]+)</name>")
_GEMINI_SERVER = re.compile(r"\(([^()]+) MCP Server\)$")
_MAX_COMMAND_LENGTH = 20_000


class ToolUse(NamedTuple):
    """A tool call, in the same form for every harness."""

    id: object
    tool: str
    arguments: Record
    servers: Iterable[str] = ()  # The MCP servers that the tool may belong to.


class TranscriptFormat(NamedTuple):
    """How to parse one coding agent's transcripts.

    Only lines that contain one of the `markers` are parsed. A file that never contains `signature`
    is treated as being in an unknown format.
    """

    calls: Callable[[Record], Iterable[ToolUse]]
    signature: bytes
    markers: tuple[bytes, ...]


def uses_in(call: ToolUse) -> Iterator[tuple[Kind, str]]:
    """Yield the kind and the name of each candidate that a call uses."""
    tool, arguments = call.tool.lower(), call.arguments
    if servers := list(call.servers):
        yield from ((Kind.MCP, server) for server in servers)
    elif tool in _INVOCATION_TOOLS:
        kind, keys = _INVOCATION_TOOLS[tool]
        if name := _first_text(arguments, *keys):
            yield kind, name.removeprefix("/")
    elif tool in _FILE_READERS:
        path = _first_text(arguments, "file_path", "filePath", "absolute_path", "path")
        yield from ((Kind.SKILL, name) for name in _SKILL_FILE.findall(path))
    else:
        command = arguments.get("cmd") or arguments.get("command")
        line = " ".join(map(str, command)) if isinstance(command, list) else text(command) or ""
        read = " ".join(_READING_COMMAND.findall(line[:_MAX_COMMAND_LENGTH]))
        yield from ((Kind.SKILL, name) for name in dict.fromkeys(_SKILL_FILE.findall(read)))


def _claude_code(record: Record) -> Iterator[ToolUse]:
    content = table(record.get("message")).get("content")
    if record.get("type") == "user":
        yield from _chosen_by_the_user(record.get("uuid"), _SLASH_COMMAND, content)
    elif record.get("type", "assistant") == "assistant":  # Other types repeat earlier messages.
        for block in tables(content):
            if block.get("type") == "tool_use":
                name = str(block.get("name"))
                yield ToolUse(block.get("id"), name, table(block.get("input")), _server_in(name))


def _codex(record: Record) -> Iterator[ToolUse]:
    item = table(record.get("payload"))
    call_id, name = item.get("call_id"), str(item.get("name"))
    match item.get("type"):
        case "function_call":
            servers = _server_in(text(item.get("namespace")) or name)
            yield ToolUse(call_id, name, _arguments(item.get("arguments")), servers)
        case "local_shell_call":
            yield ToolUse(call_id, "shell", table(item.get("action")))
        case "custom_tool_call" if name != "apply_patch":  # Its input is code that calls tools.
            code = text(item.get("input")) or ""
            yield ToolUse(call_id, "shell", {"command": code})
            yield ToolUse(call_id, name, {}, set(re.findall(r"\btools\.mcp__(\w+?)__", code)))
        case "message" if item.get("role") == "user":
            yield from _chosen_by_the_user(item.get("id"), _CHOSEN_SKILL, item.get("content"))


def _gemini(record: Record) -> Iterator[ToolUse]:
    for call in tables(record.get("toolCalls")):
        name = str(call.get("name"))
        servers = _GEMINI_SERVER.findall(text(call.get("displayName")) or "")
        if not servers and name.startswith("mcp_"):
            servers = _prefixes(name.removeprefix("mcp_"), "_")
        yield ToolUse(call.get("id"), name, table(call.get("args")), servers)


def _copilot(record: Record) -> Iterator[ToolUse]:
    data = table(record.get("data"))
    if record.get("type") == "tool.execution_start":
        name, server = str(data.get("toolName")), text(data.get("mcpServerName"))
        servers = [server] if server else _prefixes(name, "-")
        yield ToolUse(data.get("toolCallId"), name, _arguments(data.get("arguments")), servers)
    elif record.get("type") == "skill.invoked" and data.get("trigger") == "user-invoked":
        yield ToolUse(record.get("id"), "skill", data)


def _opencode(record: Record) -> Iterator[ToolUse]:
    if name := text(record.get("tool")):
        arguments = table(table(record.get("state")).get("input"))
        yield ToolUse(record.get("callID"), name, arguments, _prefixes(name, "_"))


def _chosen_by_the_user(id: object, pattern: re.Pattern[str], content: object) -> Iterator[ToolUse]:
    for each in [content, *(block.get("text") for block in tables(content))]:
        if found := pattern.match(text(each) or ""):
            yield ToolUse(id, "skill", {"skill": found[1]})


def _server_in(tool: str) -> list[str]:
    return tool.split("__")[1:2] if tool.startswith("mcp__") else []


def _prefixes(tool: str, separator: str) -> list[str]:
    """Return the possible server names in a tool name of the form `<server><separator><tool>`."""
    return [tool[:at] for at, character in enumerate(tool[:128]) if character == separator and at]


def _arguments(value: object) -> Record:
    if isinstance(value, str):
        with suppress(ValueError, RecursionError):
            return table(json.loads(value))
    return table(value)


def _first_text(record: Record, *keys: str) -> str:
    return next(filter(None, (text(record.get(key)) for key in keys)), "")


FORMATS: Mapping[str, TranscriptFormat] = {
    "claude-code": TranscriptFormat(_claude_code, b'"message"', (b'"tool_use"', b"<command-name>")),
    "codex": TranscriptFormat(_codex, b'"payload"', (b'_call"', b"<skill>")),
    "gemini-cli": TranscriptFormat(_gemini, b'"sessionId"', (b'"toolCalls"',)),
    "github-copilot": TranscriptFormat(
        _copilot, b'"data"', (b'"tool.execution_start"', b'"skill.invoked"')
    ),
    "opencode": TranscriptFormat(_opencode, b"", ()),  # Its records are rows of a database.
}
