"""Records that MLflow does not take, with a real server behind a proxy that refuses some."""

import json
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import pytest
import requests
from servers import free_port, mlflow_server, proxy
from support import TINY, mlflow_runs, read

from stillgraph.experiments.tracking.delivery import FILES_MISSING, Courier, Entry
from stillgraph.experiments.tracking.outbox import Outbox
from stillgraph.experiments.tracking.store import open_store

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def server(tmp_path_factory, empty_store):
    folder, port = tmp_path_factory.mktemp("server"), free_port()
    with mlflow_server(f"sqlite:///{shutil.copy(empty_store, folder)}", folder / "files", port):
        yield port, folder / "files"


@pytest.fixture
def rules(server, monkeypatch):
    """A list of functions that each may refuse a request to the server."""
    rules = []

    def refuse(*request):
        return next(filter(None, (rule(*request) for rule in rules)), None)

    with proxy(server[0], refuse) as address:
        monkeypatch.setenv("MLFLOW_TRACKING_URI", address)
        yield rules


def left():
    return sorted(path.parents[1].name for path in Path(".stillgraph").rglob("entry.json"))


def check_whole(run):
    assert (run.info.status, FILES_MISSING in run.data.tags) == ("FINISHED", False)
    stored = read(open_store().download_artifacts(run.info.run_id, "result.json", "."))
    assert stored["metrics"]["test_score"] == run.data.metrics["test_score"]


@pytest.mark.parametrize(
    ("status", "part"), [(413, "predictions.csv"), (403, "runs/create"), (400, "log-batch")]
)
def test_a_refused_record_blocks_no_other_and_sync_sends_it_again(
    cli, refusal, rules, status, part
):
    name = f"status{status}"
    rules.append(lambda method, path, body: part in path and status)
    assert "`stillgraph sync` sends them again" in cli(f"run {TINY} mlflow_experiment={name}")
    assert set(left()) == {"refused"}
    assert str(status) in refusal("sync")

    rules.clear()
    assert "MLflow" not in cli(f"run {TINY} mlflow_experiment={name}")
    check_whole(mlflow_runs("run", name)[-1])
    cli("sync")
    first, _ = mlflow_runs("run", name)
    check_whole(first)
    assert not left()


def test_an_ended_jobs_record_that_is_too_large_holds_back_no_other(cli, refusal, rules):
    rules.append(lambda *_: 503)
    with Outbox("large") as outbox:
        outbox.post(Entry("large", "a", {"kind": "large"}), {"file": "x" * 10**5})
        outbox.post(Entry("large", "b", {"kind": "small"}), {"file": "x"})
    assert "refused" not in left()
    assert "503" in refusal("sync")
    rules[:] = [lambda method, path, body: len(body) >= 10**5 and 413]
    cli(f"run {TINY} mlflow_experiment=large")
    assert len(mlflow_runs("small", "large")) == len(mlflow_runs("run", "large")) == 1
    assert left() == ["refused"]


def test_a_passing_400_is_sent_again_and_does_not_reopen_its_run(cli, rules):
    once = iter([400])
    rules.append(lambda method, path, body: "log-batch" in path and next(once, None))
    assert "did not take a record" in cli(f"run {TINY} mlflow_experiment=passing")
    (run,) = mlflow_runs("run", "passing")
    check_whole(run)
    assert not left()


def test_a_dead_jobs_run_is_closed_even_if_its_start_arrives_late(cli, rules):
    rules.append(lambda method, path, body: "runs/create" in path and b"dead" in body and 403)
    with Outbox("late") as outbox:
        entry = Entry("late", "x", {"kind": "dead"}, {"driver": outbox.driver}, status="RUNNING")
        outbox.mark_open(entry)
        outbox.post(entry)
    cli(f"run {TINY} mlflow_experiment=late")
    rules.clear()
    assert "closed 1 dead run" in cli("sync")
    assert [run.info.status for run in mlflow_runs("dead", "late")] == ["KILLED"]


@pytest.mark.parametrize("root", ["s3", "local", "server"])
def test_artifacts_that_cannot_be_stored_cost_no_score(cli, refusal, request, monkeypatch, root):
    monkeypatch.setitem(sys.modules, "boto3", None)  # so that no connection can be attempted
    obstacle = Path("obstacle").absolute()  # a file in a folder's place stops even root
    if root == "server":
        request.getfixturevalue("rules")
        number = open_store().create_experiment(root)
        obstacle = request.getfixturevalue("server")[1] / number
        obstacle.parent.mkdir(exist_ok=True)
    else:
        open_store().create_experiment(root, "s3://bucket" if root == "s3" else obstacle.as_uri())
    obstacle.touch()
    for _ in range(2):
        assert "did not take a record" in cli(f"run {TINY} mlflow_experiment={root}")
    for run in mlflow_runs("run", root):
        assert (run.info.status, run.data.metrics["test_score"] > 0.5) == ("FINISHED", True)
    assert "has no finished result" in refusal(f"report --from-mlflow --experiment {root}")
    message = refusal("sync")
    assert "4 record(s) are left" in message
    if root == "s3":
        assert "boto3" in message
        return
    obstacle.unlink()
    assert "Sent 4 record(s)" in cli("sync")
    first, second = mlflow_runs("run", root)
    check_whole(first)
    check_whole(second)


def test_a_damaged_record_holds_back_no_other(refusal, rules):
    rules.append(lambda *_: 503)
    with Outbox("damaged") as outbox:
        for kind in ("first", "second"):
            outbox.post(Entry("damaged", kind, {"kind": kind}))
    min(Path(".stillgraph").rglob("entry.json")).write_text(json.dumps([]))
    rules.clear()
    assert "entry.json is damaged" in refusal("sync")
    assert len(mlflow_runs("second", "damaged")) == 1


def test_a_driver_that_fails_leaves_the_run_to_the_one_that_took_over():
    courier, first = Courier(), Entry("stillgraph", "x", {"kind": "study"}, {"driver": "1"})
    courier.deliver(replace(first, tags={"driver": "2"}))
    courier.deliver(replace(first, status="FAILED"))
    assert [run.info.status for run in mlflow_runs("study")] == ["FINISHED"]


def test_a_host_name_that_the_server_does_not_allow_gets_the_flag(server, refusal, monkeypatch):
    send = requests.Session.send

    def under_another_name(session, request, **options):
        request.headers["Host"] = "tracking.example.org"
        return send(session, request, **options)

    monkeypatch.setattr(requests.Session, "send", under_another_name)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{server[0]}")
    assert "--allowed-hosts" in refusal(f"run {TINY}")
