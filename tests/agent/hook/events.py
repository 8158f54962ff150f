"""Sending the hook a harness's events."""

import json

from tests.making import cli

PATIENT = "--timeout=80"  # A test of a real process must not depend on the machine's load.


def event(prompt, **more):
    return json.dumps({"hook_event_name": "UserPromptSubmit", "prompt": prompt, **more})


def hook(harness="claude-code", **fields):
    """Return what the hook prints for an event with these fields."""
    return cli("hook", "--harness", harness, input=json.dumps(fields)).stdout
