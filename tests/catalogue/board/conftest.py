"""The board as a person starts it, and a browser. The browser's tests are not async."""

import shutil
import subprocess
import sys

import pytest

from benchmarks.catalogue import CHROMIUM_FLAGS, CHROMIUM_NAMES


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
    board = Board()
    board.start()
    yield board
    board.stop()


@pytest.fixture
def address(running):
    return running.address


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
        # A notice stays, so that a slow machine cannot miss it.
        context.add_init_script(
            "const later = setTimeout;"
            "window.setTimeout = (act, ms, ...rest) => ms === 6000 || later(act, ms, ...rest);"
        )
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda said: "Security" in said.text and faults.append(said.text))
        page.on("request", lambda sent: sent.url.startswith(address) or faults.append(sent.url))
        yield page
    assert faults == []
