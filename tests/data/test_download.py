import hashlib
import io
import socket
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from stillgraph import StillgraphError
from stillgraph.data.benchmarks import download as module
from stillgraph.data.benchmarks.download import download

BODY = bytes(range(256)) * 1000
SHA = hashlib.sha256(BODY).hexdigest()


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(module, "PAUSES", (0, 0))


@pytest.fixture
def server():
    """A loopback server that answers each request with the next step of its `script`."""
    released = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            step = self.server.script.pop(0)
            if step == "silent":
                released.wait(30)
            elif isinstance(step, int):
                self.send_error(step)
            else:
                self.send_response(200)
                self.send_header("Content-Length", "many" if step == "garbled" else len(BODY))
                self.end_headers()
                self.wfile.write({"cut": BODY[:999], "other": BODY[::-1]}.get(step, BODY))

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as http:
        http.address = f"http://127.0.0.1:{http.server_port}/file"
        threading.Thread(target=http.serve_forever, args=[0.01], daemon=True).start()
        yield http
        released.set()
        http.shutdown()


@pytest.mark.parametrize("script", [["whole"], [503, "cut", "whole"], ["other", "whole"]])
def test_passing_failures_are_retried(server, workspace, script):
    server.script = script[:]
    download(server.address, workspace / "file", SHA)
    assert [path.read_bytes() for path in workspace.iterdir()] == [BODY]
    assert not server.script


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        (["cut"] * 3, "truncated"),
        (["other"] * 3, "checksum is wrong"),
        ([500] * 3, "answered 500"),
        ([404], "answered 404"),
        (["garbled"], "the request failed"),
    ],
)
def test_lasting_failures_keep_the_old_file_and_add_none(server, workspace, script, cause):
    server.script = script[:]
    (workspace / "file").write_bytes(b"old")
    with pytest.raises(StillgraphError, match=f"{cause}.*STILLGRAPH_MIRROR"):
        download(server.address, workspace / "file", SHA)
    assert [path.read_bytes() for path in workspace.iterdir()] == [b"old"]
    assert not server.script


def test_a_silent_server_times_out(server, workspace, monkeypatch):
    monkeypatch.setattr(module, "TIMEOUT", (5, 0.1))
    server.script = ["silent"] * 3
    with pytest.raises(StillgraphError, match="did not answer in time"):
        download(server.address, workspace / "file", SHA)


def test_a_refusing_server_puts_the_password_in_no_message_or_log(server, workspace, caplog):
    server.script = [503, 401]
    caplog.set_level("DEBUG")
    caplog.set_level("DEBUG", "stillgraph")  # a command in this process may have raised it
    with pytest.raises(StillgraphError, match="answered 401") as failure:
        download(server.address.replace("//", "//me:secret@"), workspace / "file", SHA)
    assert "retrying" in caplog.text
    assert "secret" not in caplog.text + str(failure.value)


def test_no_network_is_one_message_without_the_password(workspace, monkeypatch, refusal):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"http://me:secret@127.0.0.1:{closed.getsockname()[1]}/"
        monkeypatch.setenv("STILLGRAPH_MIRROR", address)
        message = refusal("fetch cora")
    assert "/geom-gcn/data/ind.cora.allx: there is no network" in message
    assert "secret" not in message
    assert {path.name for path in workspace.rglob("*") if path.is_file()} <= {".cora.lock"}


def test_an_archive_without_a_pinned_sum_must_be_whole(tmp_path, workspace):
    buffer, source = io.BytesIO(), tmp_path / "a b.zip"
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("member", BODY)
    source.write_bytes(buffer.getvalue()[:-30])
    with pytest.raises(StillgraphError, match="truncated"):
        download(str(source), workspace / "a.zip", None)
    assert not list(workspace.iterdir())
    source.write_bytes(buffer.getvalue())
    download(source.as_uri(), workspace / "a.zip", None)
    assert (workspace / "a.zip").read_bytes() == buffer.getvalue()
