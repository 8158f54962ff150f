"""Transcripts in the shapes that the real harnesses write, cut to the fields that matter."""

import json
import sqlite3
import time
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from uuid import uuid4

SECRET = "the customer list of Initech"


def stamp(days_ago=0):
    return datetime.fromtimestamp(time.time() - days_ago * 86400, UTC).isoformat()


def append(place, *records):
    path = Path(place).expanduser()
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        file.writelines(f"{json.dumps(record)}\n" for record in records)
    return path


def claude_call(name, arguments, days_ago=0, **more):
    block = {"type": "tool_use", "id": f"toolu_{uuid4().hex}", "name": name, "input": arguments}
    message = {"role": "assistant", "content": [block]}
    return {"type": "assistant", "message": message, "timestamp": stamp(days_ago), **more}


def claude(*calls, id="one", cwd="/nowhere", days_ago=0):
    common = {"sessionId": id, "cwd": str(cwd), "timestamp": stamp(days_ago)}
    prompt = {"type": "user", "message": {"role": "user", "content": SECRET}, **common}
    records = (claude_call(*call, **common) for call in calls)
    return append(f"~/.claude/projects/-shop/{id}.jsonl", prompt, *records)


def codex(*items, id="01a2cb86-e2b6-70d1-aeaa-36352908fdcd"):
    start = {"type": "session_meta", "payload": {"id": id, "cwd": "/nowhere"}}
    records = [start, *({"type": "response_item", "payload": item} for item in items)]
    place = f"~/.codex/sessions/2026/06/01/rollout-2026-06-01T09-00-00-{id}.jsonl"
    return append(place, *({"timestamp": stamp(), **record} for record in records))


def codex_call(name, arguments, **more):
    call = {"type": "function_call", "name": name, "arguments": json.dumps(arguments)}
    return {**call, "call_id": uuid4().hex, **more}


def gemini(*calls):
    """Gemini writes each message twice: when its call is scheduled, and when it has ended."""
    records = [{"sessionId": "one", "startTime": stamp(), "kind": "main"}]
    for number, (name, arguments) in enumerate(calls):
        for status in ("scheduled", "success"):
            call = {"id": f"{number}", "name": name, "args": arguments, "status": status}
            records.append({"id": f"m{number}", "timestamp": stamp(), "toolCalls": [call]})
    return append("~/.gemini/tmp/shop/chats/session-2026-06-01T09-00-one.jsonl", *records)


def copilot(*events):
    events = [("session.start", {"sessionId": "one"}), *events]
    records = ({"type": kind, "data": data, "timestamp": stamp()} for kind, data in events)
    return append("~/.copilot/session-state/one/events.jsonl", *records)


def opencode(*calls):
    path = Path("~/.local/share/opencode/opencode.db").expanduser()
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("PRAGMA journal_mode = WAL")
        database.execute(
            "CREATE TABLE IF NOT EXISTS part (id text PRIMARY KEY, message_id text,"
            " session_id text, time_created integer, time_updated integer, data text)"
        )
        for tool, arguments in calls:
            data = {"type": "tool", "tool": tool, "callID": "call_1", "state": {"input": arguments}}
            now = int(time.time() * 1000)
            row = (uuid4().hex, "m", "ses_one", now, now, json.dumps(data))
            database.execute("INSERT INTO part VALUES (?, ?, ?, ?, ?, ?)", row)
    return path
