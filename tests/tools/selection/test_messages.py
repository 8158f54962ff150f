import pytest
from langchain_core.load import dumpd
from langchain_core.messages import (
    AIMessage,
    AIMessageChunk,
    HumanMessage,
    HumanMessageChunk,
    SystemMessage,
    SystemMessageChunk,
    ToolMessage,
    ToolMessageChunk,
    messages_to_dict,
)
from langchain_core.prompt_values import ChatPromptValue, StringPromptValue

from capscout import UsageError
from capscout.tools.selection.messages import TextMessage, ToolCall, ToolResult, read_events

QUERY = {"query": "maps"}
CALL = {"name": "search_tools", "args": QUERY, "id": "1"}
LANGCHAIN = [
    SystemMessage("Obey."),
    HumanMessage("Where?"),
    AIMessage("", tool_calls=[CALL]),
    ToolMessage("secret", tool_call_id="1"),
    AIMessage("Here."),
]
RESULT = {"name": "search_tools", "id": "1", "response": {"text": "secret"}}
FORMS = {
    "gemini": [
        {"role": "user", "parts": [{"text": "Where?"}, {"inlineData": {"data": ""}}]},
        {"role": "model", "parts": [{"text": "Hm.", "thought": True}, {"functionCall": CALL}]},
        {"role": "user", "parts": [{"functionResponse": RESULT}]},
        {"role": "model", "parts": [{"text": "Here."}]},
    ],
    "gemini, in Python's spelling": {
        "contents": [
            {"parts": ["Where?"]},
            {"role": "model", "parts": [{"text": None, "function_call": CALL}]},
            {"role": "tool", "parts": [{"function_response": RESULT}]},
            {"role": "model", "parts": ["Here."]},
        ]
    },
    "bedrock": [
        {"role": "user", "content": [{"guardContent": {"text": {"text": "Where?"}}}]},
        {
            "role": "assistant",
            "content": [
                {"reasoningContent": {"reasoningText": {"text": "Hm."}}},
                {"toolUse": {"toolUseId": "1", "name": "search_tools", "input": QUERY}},
            ],
        },
        {
            "role": "user",
            "content": [{"toolResult": {"toolUseId": "1", "content": [{"text": "secret"}]}}],
        },
        {"role": "assistant", "content": [{"text": "Here."}, {"cachePoint": {"type": "default"}}]},
    ],
    "responses": {
        "input": [
            {"role": "developer", "content": "Obey."},
            {"role": "user", "content": [{"type": "input_text", "text": "Where?"}]},
            {"type": "reasoning", "id": "r", "summary": []},
            {"type": "web_search_call", "id": "w"},
            {"type": "tool_search_call", "call_id": "1", "arguments": QUERY},
            {"type": "tool_search_output", "call_id": "1", "tools": []},
            {"type": "message", "role": "assistant", "content": "Here."},
        ]
    },
    "messages_to_dict": messages_to_dict(LANGCHAIN),
    "dumpd": dumpd(LANGCHAIN),
    "a prompt value": ChatPromptValue(messages=LANGCHAIN),
    "chunks": [
        SystemMessageChunk("Obey."),
        HumanMessageChunk("Where?"),
        AIMessageChunk("", tool_calls=[CALL]),
        ToolMessageChunk("secret", tool_call_id="1"),
        AIMessageChunk("Here."),
    ],
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_events(form):
    assert read_events(FORMS[form]) == [
        TextMessage("Where?", by_user=True),
        ToolCall("1", "search_tools", "maps"),
        ToolResult("1"),
        TextMessage("Here.", by_user=False),
    ]


def test_a_string_prompt_is_the_users():
    assert read_events(StringPromptValue(text="Where?")) == [TextMessage("Where?", by_user=True)]


def test_a_gemini_call_with_no_id_is_answered_by_name():
    parts = [{"functionCall": {"name": "ping"}}], [{"functionResponse": {"name": "ping"}}]
    call, answer = read_events([{"role": "model", "parts": parts[0]}, {"parts": parts[1]}])
    assert call.id == answer.id


@pytest.mark.parametrize(
    "message",
    [
        {"role": "customer", "content": "Where?"},
        {"type": "utterance", "text": "Where?"},
        {"role": "user", "message": "Where?"},
        {"role": "user", "content": [{"words": "Where?"}]},
        {"role": "user", "content": [{"type": "text", "content": "Where?"}]},
        {"role": "user", "content": 7},
    ],
)
def test_an_unknown_form_is_an_error(message):
    with pytest.raises(UsageError, match="a message"):
        read_events([message])
