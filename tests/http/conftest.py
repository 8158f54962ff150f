import time

import pytest

from capscout.http import HttpClient, transport
from tests.servers.loopback import Server, json_reply


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(transport, "_BACKOFF_SECONDS", [0 for _ in transport._BACKOFF_SECONDS])
    monkeypatch.setattr(transport, "_JITTER_SECONDS", 0.001)


@pytest.fixture
def server():
    with Server({"/": json_reply({"ok": True})}) as started:
        yield started


@pytest.fixture
def other():
    with Server({"/": json_reply({"other": True})}) as started:
        yield started


@pytest.fixture
async def client(tmp_path):
    async with HttpClient(tmp_path) as opened:
        yield opened


@pytest.fixture
def http(client):
    return client.until(time.monotonic() + 30)
