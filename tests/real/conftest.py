"""These tests run the real harnesses, at the versions in package.json. To install them:

cp tests/real/package.json FOLDER && npm install --ignore-scripts --prefix FOLDER
export TEST_HARNESSES=FOLDER
"""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.real.sandbox import UNSHARE, Sandbox


@pytest.fixture(scope="session")
def node_modules():
    if not (folder := os.environ.get("TEST_HARNESSES")):
        pytest.skip("needs the harnesses in TEST_HARNESSES; see tests/real/conftest.py")
    if not shutil.which("unshare") or subprocess.run([*UNSHARE, "true"]).returncode:
        pytest.skip("needs Linux's user and network namespaces")
    modules = Path(folder, "node_modules").resolve()
    pinned = json.loads(Path(__file__).with_name("package.json").read_text())["dependencies"]
    installed = {
        n: json.loads((modules / n / "package.json").read_text())["version"] for n in pinned
    }
    assert installed == pinned
    return modules


@pytest.fixture
def sandbox(harness, node_modules, tmp_path):
    """A sandbox for the harness that the test's `harness` parameter names."""
    yield Sandbox(tmp_path / "box", harness, node_modules)
    shutil.rmtree(tmp_path / "box", ignore_errors=True)  # Copilot unpacks itself into each home.
