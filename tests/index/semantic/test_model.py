import hashlib
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from capscout import CapscoutError
from capscout.core.errors import UsageError
from capscout.index.semantic import download_model, semantic_matcher
from capscout.index.semantic.model import REPOSITORY, REVISION, find_model
from capscout.settings import Settings

FILES = {
    f"/{REPOSITORY}/resolve/{REVISION}/{name}": name.encode()
    for name in ("tokenizer.json", "onnx/model_quantized.onnx")
}


@pytest.fixture
def hub(monkeypatch):
    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            server.asked.append((self.path, self.headers.get("Authorization")))
            content = server.files.get(self.path, b"")
            self.send_response(200 if content else 404)
            self.send_header("X-Repo-Commit", REVISION)
            self.send_header("ETag", hashlib.sha256(content).hexdigest())
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(server.files.get(self.path, b""))

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.asked, server.files = [], FILES
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("HF_TOKEN", "not-a-real-token")
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def sync_model():
    """In a process of its own, since the hub's client reads the environment on import."""
    program = "from capscout.cli import main; main()"
    return subprocess.run(
        [sys.executable, "-c", program, "sync", "--model"], capture_output=True, text=True
    )


def test_sync_fetches_the_two_pinned_files_once_and_sends_no_token(hub):
    assert sync_model().returncode == 0
    assert set(hub.asked) == {(path, None) for path in FILES}
    hub.asked.clear()
    folder = download_model(Settings(offline=True))
    assert hub.asked == []
    assert find_model(Settings(cache_dir=None)).vocabulary == folder / "tokenizer.json"


def test_a_failed_download_names_the_way_out(hub):
    hub.files = {}
    failed = sync_model()
    assert failed.returncode == 1
    assert "name a folder that has the model" in failed.stderr
    assert "Traceback" not in failed.stderr


def test_nothing_is_downloaded_offline(hub):
    with pytest.raises(CapscoutError, match="offline"):
        download_model(Settings(offline=True))
    assert hub.asked == []


def test_a_missing_model_is_not_downloaded_but_the_error_says_how(hub):
    with pytest.raises(UsageError, match="capscout sync --model"):
        semantic_matcher(Settings())
    assert hub.asked == []


def test_a_named_folder_without_a_model_is_named_in_the_error(tmp_path):
    with pytest.raises(UsageError, match="no embedding model here") as raised:
        semantic_matcher(Settings(model=tmp_path))
    assert str(tmp_path) in str(raised.value)


def test_files_that_are_no_model_are_refused(tmp_path):
    for name in ("tokenizer.json", "model.onnx"):
        (tmp_path / name).write_bytes(os.urandom(50))
    with pytest.raises(UsageError, match="cannot load the embedding model"):
        semantic_matcher(Settings(model=tmp_path))


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(UsageError, match=r"pip install '\.\[semantic\]'"):
        semantic_matcher(Settings())
