import time
from contextlib import ExitStack

import pytest

from capscout.http import HttpClient
from tests.http.conftest import quick_retries  # noqa: F401
from tests.inspection.world import world  # noqa: F401
from tests.servers.git import git_host, ssh_port  # noqa: F401
from tests.servers.github import GitHubServer


@pytest.fixture
def start():
    with ExitStack() as servers:
        yield lambda server: servers.enter_context(server())


@pytest.fixture
def github(start):
    return start(GitHubServer)


@pytest.fixture
async def new_http(tmp_path):
    """Each call is another search."""
    async with HttpClient(tmp_path / "cache") as client:
        yield lambda seconds=30: client.until(time.monotonic() + seconds)
