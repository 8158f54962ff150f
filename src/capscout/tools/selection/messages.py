"""Reads a conversation, in any provider's or framework's form, as a list of plain events.

The content of a tool's result is never read, so it cannot steer the selection.
"""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from capscout.core.errors import UsageError

_USERS = ("user", "human")
_MODELS = ("assistant", "ai", "model")
_TOOLS = ("tool", "function")
_UNREAD_ROLES = ("system", "developer", "remove")
_TEXTS = ("text", "input_text", "output_text")
_CALLS = ("tool_use", "function_call", "tool_call", "custom_tool_call", "tool_search_call")
_RESULTS = ("tool_result", "function_call_output", "custom_tool_call_output", "tool_search_output")
_RETURNS = ("tool-return", "retry-prompt")
# Items of OpenAI's Responses API that are neither a message nor a call of the program's tools.
_OTHER_ITEMS = re.compile(
    r"\w+_(?:call|output|reference|reminder|update)|(?:reasoning|compaction|mcp|program)\w*"
)
# Gemini's parts and Bedrock's blocks have no `type`: the key that they have says what they are.
_CALL_KEYS = ("function_call", "functionCall", "toolUse")
_RESULT_KEYS = ("function_response", "functionResponse", "toolResult")
_UNREAD_KEYS = (
    *("inline_data", "inlineData", "file_data", "fileData", "executable_code", "executableCode"),
    *("code_execution_result", "codeExecutionResult", "thought_signature", "thoughtSignature"),
    *("image", "document", "video", "audio", "cachePoint", "reasoningContent"),
    *("citationsContent", "searchResult"),
)
# Gemini's calls may have no id, and are then answered by name.
_ID_KEYS = ("call_id", "tool_call_id", "tool_use_id", "toolUseId", "id", "name")
SEARCH_TOOL = "search_tools"


class TextMessage(NamedTuple):
    text: str
    by_user: bool


class ToolCall(NamedTuple):
    id: str
    name: str
    query: str | None  # what the model searched for, if this is a call of the search tool


class ToolResult(NamedTuple):
    id: str


Event = TextMessage | ToolCall | ToolResult


def read_events(conversation: Any) -> list[Event]:
    """Return the events in a task, one message, or a list of messages in any known form."""
    if hasattr(conversation, "to_messages"):  # a LangChain prompt value
        conversation = conversation.to_messages()
    if isinstance(conversation, Mapping) and not _get(conversation, "role", "type"):
        inner = _get(conversation, "messages", "contents", "input")  # of a state or a request
        conversation = conversation if inner is None else inner
    if isinstance(conversation, str) or _get(conversation, "role", "type", "parts"):
        conversation = [conversation]
    if not isinstance(conversation, Iterable) or isinstance(conversation, Mapping | bytes):
        kind = type(conversation).__name__
        raise UsageError(f"select needs a task as text, or a list of messages, not {kind}")
    events: list[Event] = []
    before = None
    for message in conversation:
        if isinstance(message, Event):
            events.append(message)
        elif _get(message, "kind") in ("request", "response"):
            events += _from_pydantic_ai(message, before)
        else:
            events += _events(_unwrapped(message))
        before = message
    return events


def read_call(call: Any) -> ToolCall:
    """Read a tool call in any provider's form. Only a search's arguments are looked at."""
    inner = _get(call, "function", "custom") or call
    name = str(_get(inner, "name", "tool_name"))
    if _get(call, "type") == "tool_search_call":
        name = SEARCH_TOOL
    elif (namespace := _get(call, "namespace")) not in (None, name):
        name = f"{namespace}__{name}"
    query = None
    if name == SEARCH_TOOL:
        arguments = _get(inner, "arguments", "args", "input")
        with suppress(ValueError, RecursionError):
            arguments = json.loads(arguments) if isinstance(arguments, str) else arguments
            query = _get(arguments, "query")
    return ToolCall(str(_get(call, *_ID_KEYS)), name, query if isinstance(query, str) else None)


def _unwrapped(message: Any) -> Any:
    if isinstance(message, str):
        return {"role": "user", "content": message}
    if isinstance(message, tuple | list) and len(message) == 2:
        return {"role": message[0], "content": message[1]}
    inner = _get(message, "data", "kwargs")  # LangChain's `messages_to_dict` and `dumpd`
    if isinstance(message, Mapping) and isinstance(inner, Mapping):
        return {"type": message.get("type"), **inner}
    return message


def _events(message: Any) -> Iterator[Event]:
    """Yield the events of one message, by its role or type."""
    role = _get(message, "role", "type")
    if role is None and _get(message, "parts") is None:
        raise UsageError(f"a message needs a role, and this {type(message).__name__} has none")
    # Gemini's default is the user, and a LangChain chunk's type is its class's name.
    role = str(getattr(role, "value", role) or "user").removesuffix("MessageChunk").lower()
    if role in _USERS or role in _MODELS:
        yield from _user_or_model_events(message, by_user=role in _USERS)
    elif role in _CALLS:
        yield read_call(message)
    elif role in _TOOLS or role in _RESULTS:
        parts = (_get(part, *_RESULT_KEYS) for part in _get(message, "parts") or ())
        yield from map(_result, [*filter(None, parts)] or [message])
    elif role not in _UNREAD_ROLES and not _OTHER_ITEMS.fullmatch(role):
        raise UsageError(f"a message has the unknown role or type {role!r:.40}")


def _user_or_model_events(message: Any, *, by_user: bool) -> Iterator[Event]:
    """Yield a message's tool results, then its text, then its tool calls."""
    content = _get(message, "content", "parts")
    if content is None and (by_user or _get(message, "text", "message")):
        raise UsageError("a message needs `content` or `parts`, and this one has neither")
    found = [event for block in _blocks(content) if (event := _read_block(block)) is not None]
    yield from (each for each in found if isinstance(each, ToolResult))
    if text := "\n".join(each for each in found if isinstance(each, str)).strip():
        yield TextMessage(text, by_user)
    if not by_user:
        listed = _get(message, "tool_calls") or _blocks(_get(message, "function_call"))
        yield from (
            map(read_call, listed) if listed else (e for e in found if isinstance(e, ToolCall))
        )


def _read_block(block: Any) -> str | ToolCall | ToolResult | None:
    """Return one block's text, call or result. An image or a thought gives None."""
    if isinstance(block, str):
        return block
    kind = _get(block, "type")
    if call := block if kind in _CALLS else _get(block, *_CALL_KEYS):
        return read_call(call)
    if result := block if kind in _RESULTS else _get(block, *_RESULT_KEYS):
        return _result(result)
    if (kind and kind not in _TEXTS) or _get(block, "thought"):
        return None
    guarded = _get(_get(block, "guardContent"), "text")  # Bedrock nests the text that it guards
    if isinstance(text := _get(guarded or block, "text"), str):
        return text
    if _get(block, "guardContent", *_UNREAD_KEYS) is None:
        shape = sorted(block) if isinstance(block, Mapping) else type(block).__name__
        raise UsageError(f"a message has content in an unknown form: {shape!s:.80}")
    return None


def _from_pydantic_ai(message: Any, before: Any) -> Iterator[Event]:
    """Yield the events of a pydantic-ai message. `before` is the previous message."""
    parts = _get(message, "parts") or ()
    # Within a run, what a tool returns for the model to look at comes as a user's prompt.
    is_from_a_tool = _get(message, "run_id") in (None, _get(before, "run_id")) and any(
        _get(part, "part_kind") in _RETURNS for part in parts
    )
    for part in parts:
        kind = _get(part, "part_kind")
        if kind == "text" or (kind == "user-prompt" and not is_from_a_tool):
            blocks = _blocks(_get(part, "content"))
            texts = (_get(b, "content") if _get(b, "kind") == "text-content" else b for b in blocks)
            if text := "\n".join(each for each in texts if isinstance(each, str)).strip():
                yield TextMessage(text, by_user=kind != "text")
        elif kind == "tool-call":
            yield read_call(part)
        elif kind in _RETURNS:
            yield _result(part)


def _blocks(content: Any) -> list[Any]:
    if content is None:
        return []
    return list(content) if isinstance(content, list | tuple) else [content]


def _result(result: Any) -> ToolResult:
    return ToolResult(str(_get(result, *_ID_KEYS)))


def _get(source: Any, *names: str) -> Any:
    """Return the first of these keys or attributes that is not None."""
    for name in names:
        value = source.get(name) if isinstance(source, Mapping) else getattr(source, name, None)
        if value is not None:
            return value
    return None
