import os
import shutil
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from servers import PASSWORD
from support import STILLGRAPH, TINY, composed, mlflow_runs, read, shell

from stillgraph.addresses import concealed, without_passwords
from stillgraph.experiments.overrides import STORAGE

SEARCH = f"search {TINY} n_seeds=1 hydra.sweep.dir=out"


@pytest.fixture(params=["sqlite", "journal", pytest.param("postgresql", marks=pytest.mark.slow)])
def address(request, tmp_path):
    if request.param == "postgresql":
        return request.getfixturevalue("server")
    return f"{request.param}:///{tmp_path}/studies"


def leaks(folder):
    files = [path for path in Path(folder).rglob("*") if path.is_file()]
    return [path for path in files if PASSWORD.encode() in path.read_bytes()]


@pytest.mark.slow
def test_another_workspace_resumes_a_study(cli, address, workspace, monkeypatch):
    line = f"{SEARCH} hydra.sweeper.storage={address}"
    printed = cli(f"{line} hydra.sweeper.n_trials=2")
    first = read("out/selection.json")
    (workspace / "other").mkdir()
    shutil.copy("mlflow.db", "other")
    monkeypatch.chdir("other")
    printed += cli(f"{line} hydra.sweeper.n_trials=2")
    assert "2 already done" in printed
    assert read("out/selection.json")["choices"] == first["choices"]
    assert PASSWORD not in printed + cli(f"{line} --cfg hydra")
    assert not leaks(workspace)


@pytest.mark.slow
def test_long_names_fit_mlflows_tables_in_postgresql(cli, refusal, server, monkeypatch):
    address = server.replace("/optuna", "/mlflow").replace("postgresql", "postgresql+psycopg")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", address)
    penalties = ",".join(f"{i}.125" for i in range(60))
    cli(f"run {TINY} readout.penalties=[{penalties}]")
    (run,) = mlflow_runs("run")
    assert (run.info.status, len(run.info.run_name)) == ("FINISHED", 250)
    assert run.data.tags["full_name"].endswith(f"{penalties}]")
    assert "has 300 characters" in refusal(f"run {TINY} mlflow_experiment={'x' * 300}")
    name = f"hydra.sweeper.study_name={'x' * 600}"
    assert "[1/1]" in cli(f"{SEARCH} hydra.sweeper.n_trials=1 {STORAGE}={server} {name}")


def test_postgresql_without_the_extra_names_it(refusal, monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    assert ".[postgres]" in refusal(f"{SEARCH} {STORAGE}=postgresql://me@127.0.0.1:1/db")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "postgresql+psycopg://me@127.0.0.1:1/db")
    assert ".[postgres]" in refusal(f"run {TINY}")


def test_a_sampler_that_cannot_run_is_refused_before_the_study(refusal, monkeypatch):
    monkeypatch.setitem(sys.modules, "cmaes", None)
    assert "pip install cmaes" in refusal(f"{SEARCH} hydra/sweeper/sampler=cmaes")
    assert not Path("optuna.db").exists()


@pytest.mark.slow
def test_a_password_in_the_environment_reaches_no_dump(cli, server, monkeypatch):
    monkeypatch.setenv("STILLGRAPH_STORAGE", server)
    cli(f"{SEARCH} hydra.sweeper.n_trials=1 seed=6 hydra/launcher=submitit_local")
    assert len(mlflow_runs("trial")) == 1
    assert not leaks(".")
    assert not Path("optuna.db").exists()


@pytest.mark.slow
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
        assert concealed(address, STORAGE) == address
    assert without_passwords("x://h/d?password=p&a=1") == "x://h/d?a=1"


def test_a_journal_that_ends_in_half_a_line_goes_on(cli):
    line = f"{SEARCH} hydra.sweeper.storage=journal:///log"
    cli(f"{line} hydra.sweeper.n_trials=2")
    os.truncate("log", Path("log").read_bytes().rindex(b'"datetime_complete"'))
    assert "1 already done" in cli(f"{line} hydra.sweeper.n_trials=3")
    assert "3 already done" in cli(f"{line} hydra.sweeper.n_trials=3")


@pytest.mark.slow
def test_one_override_makes_a_search_parallel(cli):
    line = f"{SEARCH} hydra.sweeper.n_trials=2 threads=1 hydra.sweeper.storage=null"
    for preset, count in (("local", 1), ("joblib", 1), ("slurm", 16)):
        assert composed("search", f"hydra/launcher={preset}").hydra.sweeper.n_jobs == count
    shell([*STILLGRAPH, *line.split(), "hydra/launcher=parallel", "hydra.launcher.n_jobs=2"])
    parallel = read("out/selection.json")["choices"]
    cli(f"{line} hydra.sweeper.n_jobs=2")
    assert read("out/selection.json")["choices"] == parallel


@pytest.mark.parametrize("command", ["search", "run -m"])
def test_slurm_where_there_is_none(refusal, monkeypatch, command):
    monkeypatch.setenv("PATH", "")
    assert "Slurm could not run" in refusal(f"{command} {TINY} hydra/launcher=slurm")
