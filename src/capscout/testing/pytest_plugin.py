"""Defines the `capscout_isolated` fixture, which isolates a test from the real machine.

pytest loads this module in every run, so it imports little.
"""

import ipaddress
import os
import socket
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pytest

# These environment variables are cleared, since they could expose real files or credentials.
_CLEARED_PREFIXES = (
    *("CAPSCOUT_", "XDG_", "GH_", "GITHUB_TOKEN", "NPM_", "BRAVE_", "SEARXNG_"),
    *("CLAUDE", "CODEX_", "CURSOR_", "GEMINI_", "OPENCODE", "COPILOT_", "WINDSURF_"),
    *("OPENCLAW_", "HERMES_", "DSH_", "AUTONOETIC_", "AI_AGENT"),
)


@pytest.fixture
def capscout_isolated(
    tmp_path_factory: pytest.TempPathFactory, monkeypatch: pytest.MonkeyPatch
) -> Iterator[Path]:
    """Create an empty home folder and project, and yield the home folder's path.

    Third-party plugins are disabled, and the network is blocked except for loopback. capscout's
    built-in remote sources run only if the test selects or configures them.
    """
    root = tmp_path_factory.mktemp("capscout")
    home, project = root / "home", root / "project"
    home.mkdir()
    (project / ".git").mkdir(parents=True)  # The search for a project's root stops here.
    monkeypatch.chdir(project)
    for name in list(os.environ):
        if name.upper().startswith(_CLEARED_PREFIXES) or name.upper().endswith("_PROXY"):
            monkeypatch.delenv(name)
    for name, value in {
        "HOME": home,
        "USERPROFILE": home,
        "CAPSCOUT_CONFIG": root / "config.toml",
        "CAPSCOUT_HOME": root / "data",
        "CAPSCOUT_CACHE": root / "cache",
        "CAPSCOUT_PLUGINS": "capscout",
        "CAPSCOUT_OUTSIDE": "configured",
    }.items():
        monkeypatch.setenv(name, str(value))

    monkeypatch.setattr(socket, "getaddrinfo", _guard_lookup(socket.getaddrinfo))
    for method in ("connect", "connect_ex"):
        monkeypatch.setattr(socket.socket, method, _guard_connect(getattr(socket.socket, method)))
    # Child processes bypass those patches, so give them a proxy port that is not listening.
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for name in ("http_proxy", "https_proxy"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{closed.getsockname()[1]}")
        monkeypatch.setenv("no_proxy", "127.0.0.1,localhost,::1")
        yield home


def _require_loopback(host: str | bytes | None) -> None:
    name = os.fsdecode(host or "localhost")
    try:
        local = ipaddress.ip_address(name).is_loopback
    except ValueError:
        local = name.lower() == "localhost"
    if not local:
        raise OSError(f"capscout_isolated blocks the network: {name}")


def _guard_lookup(real: Callable[..., Any]) -> Callable[..., Any]:
    def getaddrinfo(host: str | bytes | None, *args: Any, **kwargs: Any) -> Any:
        _require_loopback(host)
        return real(host, *args, **kwargs)

    return getaddrinfo


def _guard_connect(real: Callable[..., Any]) -> Callable[..., Any]:
    def connect(sock: socket.socket, address: Any) -> Any:
        if sock.family in (socket.AF_INET, socket.AF_INET6):
            _require_loopback(address[0])
        return real(sock, address)

    return connect
