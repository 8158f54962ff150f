import pytest

from capscout.agent.setup import applying


@pytest.fixture(autouse=True)
def _no_wait_for_a_running_harness(monkeypatch):
    monkeypatch.setattr(applying, "_SAVE_SECONDS", 0)


@pytest.fixture
def only_settings(monkeypatch):
    """Keep setup from installing capscout's skills, which it would scan each time."""
    monkeypatch.setattr(applying, "SKILLS", [])
