import json


def names(toolbox, task, **options):
    return list(toolbox.select_sync(task, **options).reasons)


def talk(*texts):
    return [{"role": ("user", "assistant")[at % 2], "content": t} for at, t in enumerate(texts)]


def openai_call(name, result=None, **arguments):
    call = {"id": "c", "function": {"name": name, "arguments": json.dumps(arguments)}}
    answer = [{"role": "tool", "tool_call_id": "c", "content": result}] if result else []
    return [{"role": "assistant", "content": None, "tool_calls": [call]}, *answer]
