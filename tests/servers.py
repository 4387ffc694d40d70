"""Real servers on loopback and other processes, for the tests to start and stop."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import psutil
import pytest
import requests

PASSWORD = "s3cret-w0rd"
# An encoder that never returns once the path `after` exists. Its process then holds no store's lock
# and cannot end by itself, so a test may signal it at leisure.
STALLING = """
import pathlib, time
from stillgraph import Encoder

class Stalling(Encoder):
    def __init__(self, after=".", scale=1.0):
        self.after, self.scale = after, scale

    def fit(self, data, y=None):
        return self

    def transform(self, data):
        while pathlib.Path(self.after).exists():
            pathlib.Path("stalled").touch()
            time.sleep(0.1)
        return self.scale * data.x.numpy()
"""
STALLING_MODEL = "dataset=digits_knn dataset.n_splits=2 model=custom model.encoder=stall.Stalling"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as spare:
        return spare.getsockname()[1]


def wait_for(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, f"gave up on {condition}"
        time.sleep(0.02)
    return found


def kill_tree(process):
    """kill -9 a process that a test started, with its children."""
    with suppress(psutil.NoSuchProcess):
        for member in [process, *psutil.Process(process.pid).children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                member.kill()
    process.wait()


@contextmanager
def stalled(command, **options):
    """Yields the process of a command with STALLING_MODEL, once that has stalled."""
    Path("stall.py").write_text(STALLING)
    with subprocess.Popen(command, text=True, **options) as process:
        try:
            wait_for(lambda: Path("stalled").exists() or process.poll() is not None)
            assert process.poll() is None
            yield process
        finally:
            if process.poll() is None:
                kill_tree(process)


def answers(address):
    with suppress(requests.RequestException):
        return requests.get(f"{address}/health", timeout=2).ok


@contextmanager
def mlflow_server(database, artifacts, port):
    command = [sys.executable, "-m", "mlflow", "server", "--host=127.0.0.1", f"--port={port}"]
    command += ["--workers=1", f"--backend-store-uri={database}"]
    settings = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", "MLFLOW_DISABLE_TELEMETRY": "true"}
    server = subprocess.Popen(
        [*command, f"--artifacts-destination={artifacts}"],
        env=os.environ | settings | {"MLFLOW_MODEL_CATALOG_URI": ""},
        stdout=subprocess.DEVNULL,
    )
    try:
        wait_for(lambda: answers(f"http://127.0.0.1:{port}"))
        yield server
    finally:
        kill_tree(server)


@contextmanager
def proxy(port, refuse):
    """Yields the address of a proxy for the server at `port`. `refuse(method, path, body)` returns
    a status to answer with, or None to pass the request on."""

    class Handler(BaseHTTPRequestHandler):
        def answer(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, content = refuse(self.command, self.path, body), b"<html>Refused</html>"
            if status is None:
                address = f"http://127.0.0.1:{port}{self.path}"
                headers = {"Content-Type": self.headers.get("Content-Type")}
                reply = requests.request(self.command, address, data=body, headers=headers)
                status, content = reply.status_code, reply.content
            self.send_response(status)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

        do_GET = do_POST = do_PUT = answer

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@contextmanager
def postgres(*databases):
    """Yields the port. The user is stillgraph, and the password is PASSWORD."""
    debian = os.pathsep.join(map(str, Path("/usr/lib/postgresql").glob("*/bin")))
    initdb = shutil.which("initdb") or shutil.which("initdb", path=debian)
    if not initdb:
        pytest.skip("needs PostgreSQL's server programs")
    user, port = "nobody" if os.geteuid() == 0 else None, free_port()  # it refuses to run as root
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)
        Path(folder, "password").write_text(PASSWORD)

        def run(program, *arguments):
            subprocess.run(
                [Path(initdb).resolve().with_name(program), *arguments],
                cwd=folder,
                user=user,
                env=os.environ | {"PGPASSWORD": PASSWORD},
                stdout=subprocess.DEVNULL,
                check=True,
            )

        run("initdb", "-Ddata", "-Ustillgraph", "--pwfile=password", "-Ascram-sha-256", "-EUTF8")
        options = f"-h 127.0.0.1 -p {port} -k {folder}"
        run("pg_ctl", "start", "-Ddata", "-llog", "-o", options)
        try:
            for name in databases:
                run("createdb", "-h127.0.0.1", f"-p{port}", "-Ustillgraph", name)
            yield port
        finally:
            run("pg_ctl", "stop", "-Ddata", "-mimmediate")
