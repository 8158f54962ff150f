import os

import pytest

from tests.inspection.world import world  # noqa: F401
from tests.servers.git import git_host  # noqa: F401


@pytest.fixture(autouse=True)
def _no_waiting_for_the_disk(monkeypatch):
    """Only a power cut could tell whether a write was flushed."""
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)
