"""Getting the default encoder, each time in a new process, from a mock of the hub."""

import hashlib
import shutil
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
from encoding import run_python

PROGRAM = """
from regbayes.corpus.encoders import DEFAULT, EncoderUnavailable, open_encoder
from regbayes.runtime.progress import watched
try:
    with watched(lambda step: step.share_done == 1 and print(step.text, step.detail)):
        print(open_encoder(DEFAULT).checksum)
except EncoderUnavailable as error:
    print(error)
"""


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.requests.append(self.path)
        if self.server.hangs_up:
            return b""
        revision, _, name = self.path.partition("/resolve/")[2].partition("/")
        content = self.server.files.get(name, b"")
        self.send_response(200 if content else 404)
        self.send_header("X-Repo-Commit", revision)
        self.send_header("ETag", hashlib.sha256(content).hexdigest())
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        return content

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(default_files, tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.files = {name: path.read_bytes() for name, path in default_files.items()}
        server.requests, server.hangs_up = [], False
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.setenv("HF_HOME", str(tmp_path))
        monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))
        for name in ("HF_HUB_OFFLINE", "HF_HUB_DISABLE_TELEMETRY", "ORT_DISABLE_TELEMETRY"):
            monkeypatch.delenv(name, raising=False)
        Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()
    shutil.rmtree(tmp_path / "hub", ignore_errors=True)


def test_the_model_is_downloaded_once_and_again_only_if_damaged(hub, default, tmp_path):
    printed = run_python(PROGRAM)
    assert "model_quantized.onnx of Xenova/all-MiniLM-L6-v2 23.0 of 23.0 MB" in printed
    assert printed.endswith(default.checksum + "\n")
    assert all("/resolve/" in path for path in hub.requests), "it asks only for the files"

    hub.requests.clear()
    assert run_python(PROGRAM) == default.checksum + "\n"
    assert hub.requests == []

    next(tmp_path.rglob("tokenizer.json")).write_text("{}")
    assert run_python(PROGRAM).endswith(default.checksum + "\n")
    assert {path.rpartition("/")[2] for path in hub.requests} == {"tokenizer.json"}


def test_a_download_with_another_sum_is_refused(hub):
    hub.files["onnx/model_quantized.onnx"] = b"<html>Sign in to use this network</html>"
    assert "does not have the expected SHA-256 sum" in run_python(PROGRAM)


def test_an_unreachable_hub_is_asked_only_once(hub):
    hub.hangs_up = True
    printed = run_python(PROGRAM)
    assert "could not be downloaded from the Hugging Face hub" in printed
    assert "--encoder DIR" in printed and "--encoder none" in printed
    assert len(hub.requests) == 1


def test_offline_mode_is_named_as_the_cause(hub):
    assert "offline mode" in run_python(PROGRAM, HF_HUB_OFFLINE=1)
    assert hub.requests == []


def test_onnx_runtime_is_imported_with_its_telemetry_off(default, monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY")
    watcher = """
import os, sys
class Watcher:
    def find_spec(self, name, *_):
        if name == "onnxruntime":  # stop here, before the library starts
            sys.exit(f"disabled: {os.environ.get('ORT_DISABLE_TELEMETRY')}")
sys.meta_path.insert(0, Watcher())
"""
    assert run_python(watcher + PROGRAM) == "disabled: 1\n"
