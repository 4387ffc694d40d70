import os
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from servers import PASSWORD, postgres
from support import STILLGRAPH, TINY, composed, mlflow_runs, read, shell

from stillgraph.addresses import without_passwords
from stillgraph.experiments.study import storage, studies

SEARCH = f"search {TINY} n_seeds=1 hydra.sweep.dir=out"


@pytest.fixture(scope="module")
def server():
    with postgres("optuna") as port:
        yield f"postgresql://stillgraph:{PASSWORD}@127.0.0.1:{port}/optuna"


@pytest.fixture(params=["sqlite", "journal", "postgresql"])
def address(request, tmp_path):
    if request.param == "postgresql":
        return request.getfixturevalue("server")
    return f"{request.param}:///{tmp_path}/studies"


def leaks(folder):
    files = [path for path in Path(folder).rglob("*") if path.is_file()]
    return [path for path in files if PASSWORD.encode() in path.read_bytes()]


def test_another_workspace_resumes_a_study_but_not_while_it_runs(
    cli, refusal, address, workspace, monkeypatch
):
    line = f"{SEARCH} hydra.sweeper.storage={address}"
    printed = cli(f"{line} hydra.sweeper.n_trials=2")
    first = read("out/selection.json")
    with studies.open_study(first["study"]["name"], address, "maximize"):
        (workspace / "other").mkdir()
        shutil.copy("mlflow.db", "other")
        monkeypatch.chdir("other")
        assert "another process is running the study" in refusal(line)
    printed += cli(f"{line} hydra.sweeper.n_trials=2")
    assert "2 already done" in printed
    assert read("out/selection.json")["choices"] == first["choices"]
    assert PASSWORD not in printed + cli(f"{line} --cfg hydra")
    assert not leaks(workspace)


def test_a_password_in_the_environment_reaches_no_dump(cli, server, monkeypatch):
    monkeypatch.setenv("STILLGRAPH_STORAGE", server)
    cli(f"{SEARCH} hydra.sweeper.n_trials=1 seed=6 hydra/launcher=submitit_local")
    assert len(mlflow_runs("trial")) == 1
    assert not leaks(".")
    assert not Path("optuna.db").exists()


def test_a_bad_storage_is_one_message_without_its_password(refusal, server):
    wrong = server.replace(PASSWORD, f"{PASSWORD}2")
    for address, cause in {
        wrong: "password authentication failed",
        "optuna.db": "must be sqlite:///FILE",
        f"mysql://me:{PASSWORD}@127.0.0.1:1/optuna": "needs a driver",
        f"{server}(": "store failed",
    }.items():
        message = refusal(SEARCH, f"hydra.sweeper.storage={address}")
        assert cause in message
        assert PASSWORD not in message


@given(st.text("abc:@/%#&=", min_size=1))
def test_any_password_is_left_out(password):
    assert without_passwords(f"see x://me:{password}@host:1/db") == "see x://me@host:1/db"


def test_an_address_without_a_password_is_kept():
    for address in ("sqlite:///a@b.db", "http://host:5000/a", "postgresql://me@host:1/db"):
        assert storage.hide_password(address) == address
    assert without_passwords("x://h/d?password=p&a=1") == "x://h/d?a=1"


def test_a_journal_that_ends_in_half_a_line_goes_on(cli):
    line = f"{SEARCH} hydra.sweeper.storage=journal:///log"
    cli(f"{line} hydra.sweeper.n_trials=2")
    os.truncate("log", Path("log").stat().st_size - 20)
    assert "1 already done" in cli(f"{line} hydra.sweeper.n_trials=3")
    assert "3 already done" in cli(f"{line} hydra.sweeper.n_trials=3")


def test_one_override_makes_a_search_parallel(cli):
    line = f"{SEARCH} hydra.sweeper.n_trials=2 threads=1 hydra.sweeper.storage=null"
    for preset, jobs in (("local", 1), ("joblib", 1), ("slurm", 16)):
        assert composed("search", f"hydra/launcher={preset}").hydra.sweeper.n_jobs == jobs
    shell([*STILLGRAPH, *line.split(), "hydra/launcher=parallel", "hydra.launcher.n_jobs=2"])
    parallel = read("out/selection.json")["choices"]
    cli(f"{line} hydra.sweeper.n_jobs=2")
    assert read("out/selection.json")["choices"] == parallel


@pytest.mark.parametrize("command", ["search", "run -m"])
def test_slurm_where_there_is_none(refusal, monkeypatch, command):
    monkeypatch.setenv("PATH", "")
    assert "Slurm could not run" in refusal(f"{command} {TINY} hydra/launcher=slurm")
