"""A running board, and a browser. The browser's tests are not async."""

import asyncio
import shutil
import subprocess
import sys
import threading
from contextlib import AsyncExitStack

import pytest

from benchmarks.catalogue import CHROMIUM_FLAGS, CHROMIUM_NAMES
from capscout import Settings
from capscout.catalogue.board.server import serving


class Board:
    def start(self):
        command = [sys.executable, "-m", "capscout", "board"]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        self.address = self.process.stdout.readline().strip()

    def stop(self):
        with self.process:
            self.process.kill()


@pytest.fixture
def running():
    """The board as a person starts it, in a process that a test can suspend or kill."""
    board = Board()
    board.start()
    yield board
    board.stop()


@pytest.fixture
def address(request):
    """The address of `running` if the test uses that, or else of a board on a thread."""
    if "running" in request.fixturenames:
        yield request.getfixturevalue("running").address
        return
    loop, stack = asyncio.new_event_loop(), AsyncExitStack()
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    starting = stack.enter_async_context(serving(Settings()))
    yield asyncio.run_coroutine_threadsafe(starting, loop).result()
    asyncio.run_coroutine_threadsafe(stack.aclose(), loop).result()
    loop.call_soon_threadsafe(loop.stop)
    thread.join()
    loop.close()


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api", reason="needs Playwright")
    if not (chromium := next(filter(None, map(shutil.which, CHROMIUM_NAMES)), None)):
        pytest.skip("needs Chromium on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=CHROMIUM_FLAGS)


@pytest.fixture
def page(browser, address):
    """No test may cause a script error, a breach of the CSP, or a request to another place."""
    faults = []
    permissions = ["clipboard-read", "clipboard-write"]
    with browser.new_context(permissions=permissions, timezone_id="America/Los_Angeles") as context:
        # A notice stays, so that a slow machine cannot miss it, and the page polls sooner.
        context.add_init_script(
            "const later = setTimeout;"
            "window.setTimeout = (act, ms, ...rest) =>"
            " ms === 6000 || later(act, ms === 1000 ? 200 : ms, ...rest);"
        )
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda said: "Security" in said.text and faults.append(said.text))
        page.on("request", lambda sent: sent.url.startswith(address) or faults.append(sent.url))
        yield page
    assert faults == []
