import socket
import subprocess

import psutil
import pytest
import requests
from support import STILLGRAPH, TINY


@pytest.mark.slow
def test_the_link_leads_to_the_runs_on_loopback_only(cli):
    cli(f"run {TINY}")
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    command = [*STILLGRAPH, "ui", "--port", str(port)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as ui:
        try:
            base, _, route = ui.stdout.readline().removeprefix("Runs: ").partition("/#/")
            assert base == f"http://127.0.0.1:{port}"
            query = {"experiment_ids": [route.split("/")[1]]}
            found = requests.post(f"{base}/api/2.0/mlflow/runs/search", json=query, timeout=60)
            assert found.json()["runs"][0]["info"]["run_name"].startswith("digits_knn gesn")
            children = psutil.Process(ui.pid).children(recursive=True)
            sockets = [c for child in children for c in child.net_connections()]
            assert {c.laddr.ip for c in sockets if c.status == "LISTEN"} == {"127.0.0.1"}
        finally:
            ui.terminate()
    assert ui.returncode == 0
    with socket.create_server(("127.0.0.1", port)):
        pass  # the port is free again


def test_a_busy_port_and_a_missing_store(refusal, workspace):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        assert "pick another with --port" in refusal(f"ui --port {busy.getsockname()[1]}")
    (workspace / "mlflow.db").unlink()
    assert "no runs yet" in refusal("ui")
