"""A scripted model behind the four APIs that the harnesses speak. It keeps every request.

It holds no state: the number of tool results in a request says which call comes next. A request
that lacks the script's prompt, such as one for a title or from a subagent, is answered in words.
"""

import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PORT = 18080
URL = f"http://127.0.0.1:{PORT}"
WORDS = "That is all."


def nodes(value):
    """Yield a JSON value and everything inside it."""
    yield value
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from nodes(inner)


def text_of(value):
    return "\n".join(node for node in nodes(value) if isinstance(node, str))


def tool_results(request):
    conversation = [request.get(key) for key in ("messages", "input", "contents")]
    return [
        text_of(node)
        for node in nodes(conversation)
        if isinstance(node, dict)
        and (
            node.get("type") in ("tool_result", "function_call_output", "tool_search_output")
            or node.get("role") == "tool"
            or "functionResponse" in node
        )
    ]


def anthropic_messages(name, arguments, id):
    if name:
        block = {"type": "tool_use", "id": id, "name": name, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(arguments)}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": WORDS}
    usage = {"input_tokens": 10, "output_tokens": 10}
    message = {"id": f"msg_{id}", "type": "message", "role": "assistant", "model": "scripted"}
    yield {"type": "message_start", "message": {**message, "content": [], "usage": usage}}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    reason = "tool_use" if name else "end_turn"
    yield {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}
    yield {"type": "message_stop"}


def openai_responses(name, arguments, id):
    if name:
        namespace, _, name = name.rpartition(".")
        item = {"type": "function_call", "call_id": id, "name": name}
        item |= {"arguments": json.dumps(arguments), "namespace": namespace or None}
    else:
        content = [{"type": "output_text", "text": WORDS}]
        item = {"type": "message", "id": id, "role": "assistant", "content": content}
    yield {"type": "response.created", "response": {"id": id}}
    yield {"type": "response.output_item.done", "item": item}
    usage = {"input_tokens": 10, "output_tokens": 10, "total_tokens": 20}
    yield {"type": "response.completed", "response": {"id": id, "usage": usage}}


def openai_chat(name, arguments, id):
    function = {"name": name, "arguments": json.dumps(arguments)}
    call = {"index": 0, "id": id, "type": "function", "function": function}
    said = {"tool_calls": [call]} if name else {"content": WORDS}
    reason = "tool_calls" if name else "stop"
    for delta, finish in (({"role": "assistant", **said}, None), ({}, reason)):
        choice = {"index": 0, "delta": delta, "finish_reason": finish}
        chunk = {"id": id, "object": "chat.completion.chunk", "model": "m", "choices": [choice]}
        yield chunk | {"usage": {"prompt_tokens": 10, "completion_tokens": 10, "total_tokens": 20}}
    yield "[DONE]"


def gemini_content(name, arguments, id):
    part = {"functionCall": {"name": name, "args": arguments}} if name else {"text": WORDS}
    yield {"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}


APIS = {
    "/messages": anthropic_messages,
    "/responses": openai_responses,
    "/chat/completions": openai_chat,
    ":streamGenerateContent": gemini_content,
}


class Model(ThreadingHTTPServer):
    def __init__(self, prompt, calls):
        super().__init__(("127.0.0.1", PORT), _Handler)
        self.prompt, self.calls, self.requests = prompt, calls, []

    def next_call(self, request):
        if not (request.get("tools") and self.prompt in text_of(request)):
            return None, None
        self.requests.append(request)
        done = len(tool_results(request))
        return self.calls[done] if done < len(self.calls) else (None, None)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path = self.path.partition("?")[0]
        api = next((api for ending, api in APIS.items() if path.endswith(ending)), None)
        if api is None:
            return self.send_error(404)
        name, arguments = self.server.next_call(json.loads(body))
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in api(name, arguments, f"call_{len(self.server.requests)}_{len(body)}"):
            if isinstance(event, dict) and "type" in event:
                self.wfile.write(f"event: {event['type']}\n".encode())
            data = event if isinstance(event, str) else json.dumps(event)
            self.wfile.write(f"data: {data}\n\n".encode())
        return None

    def do_GET(self):
        self.send_error(404)

    def log_message(self, *arguments):
        pass
